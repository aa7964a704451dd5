target_sources(minigpt_objects PRIVATE
  batcher.c
  corpus.c
  packed.c
  reader.c
)

add_subdirectory(table)
