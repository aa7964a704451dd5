target_sources(minigpt_objects PRIVATE
  bert.c
  family.c
  gemma3.c
  gpt2.c
  llama.c
  modern.c
  qwen2.c
  qwen3.c
)
