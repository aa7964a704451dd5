target_sources(minigpt_objects PRIVATE
  batcher.c
  corpus.c
  document.c
  encoder.c
  examples.c
  holdout.c
  layouts.c
  packed.c
  reader.c
  records.c
  sources.c
  texts.c
)

add_subdirectory(table)
