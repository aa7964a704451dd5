target_sources(minigpt_objects PRIVATE
  config.c
  export.c
  export_gguf.c
  export_hugging_face.c
  folder.c
  import.c
  pieces.c
)
