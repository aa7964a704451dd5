target_sources(minigpt_objects PRIVATE
  cells.c
  columns.c
  dates.c
  csv_records.c
  sample.c
  several_series.c
  table.c
  table_rows.c
)

minigpt_use_package(libcsv)
