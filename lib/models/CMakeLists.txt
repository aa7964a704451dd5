target_sources(minigpt_objects PRIVATE
  bigram.c
  description.c
  gpt.c
  language_model.c
  mlp.c
  network.c
  rebuild.c
)
