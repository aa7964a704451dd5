target_sources(minigpt_objects PRIVATE
  cells.c
  clock_numbers.c
  column_names.c
  columns.c
  csv_records.c
  dates.c
  label_columns.c
  sample.c
  several_series.c
  table.c
  table_rows.c
  trend.c
)

minigpt_use_package(libcsv)
