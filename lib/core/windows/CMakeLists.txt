target_sources(minigpt_objects PRIVATE date.c machine.c names.c paths.c reading.c writing.c)
