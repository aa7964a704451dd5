target_sources(minigpt_objects PRIVATE os.c)
