target_sources(minigpt_commands PRIVATE forecast.c report.c table_file.c watch.c)
