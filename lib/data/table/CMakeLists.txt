target_sources(minigpt_objects PRIVATE
  cells.c
  column_names.c
  columns.c
  dates.c
  csv_records.c
  sample.c
  several_series.c
  table.c
  table_rows.c
  trend.c
)

minigpt_use_package(libcsv)
