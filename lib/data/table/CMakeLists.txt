target_sources(minigpt_objects PRIVATE
  cells.c
  columns.c
  dates.c
  records.c
  sample.c
  several_series.c
  table.c
  table_rows.c
)

# libcsv has no pkg-config file. Naming it by flag keeps this machine's path out of the installed ones.
find_library(MINIGPT_CSV_LIBRARY csv REQUIRED)
get_filename_component(csv_folder ${MINIGPT_CSV_LIBRARY} DIRECTORY)
if(NOT csv_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  minigpt_link(minigpt -L${csv_folder})
endif()
minigpt_link(minigpt -lcsv)
