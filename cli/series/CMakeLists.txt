# The table reader is listed apart, so that its fuzzer can compile it.
set(reader cells.c columns.c dates.c history.c records.c sample.c table.c)
list(TRANSFORM reader PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY MINIGPT_TABLE_SOURCES ${reader})

target_sources(minigpt_commands PRIVATE ${reader} forecast.c report.c table_file.c watch.c)
