target_sources(minigpt_objects PRIVATE context.c dtype.c memory.c ops.c os.c pool.c random.c status.c tensor.c)
