target_sources(minigpt_objects PRIVATE
  batcher.c
  corpus.c
  document.c
  encoder.c
  examples.c
  layouts.c
  packed.c
  reader.c
  records.c
  sources.c
  split.c
  texts.c
)

add_subdirectory(table)
