target_sources(minigpt_objects PRIVATE
  bigram.c
  description.c
  embedder.c
  gpt.c
  gpt_options.c
  language_model.c
  mlp.c
  network.c
  rebuild.c
  text_runner.c
)

add_subdirectory(families)
