target_sources(minigpt_commands PRIVATE csv_cells.c forecast.c report.c table_file.c watch.c)
