target_sources(minigpt_objects PRIVATE
  config_read.c
  config_write.c
  export.c
  export_adapter.c
  export_gguf.c
  export_hugging_face.c
  folder.c
  folder_output.c
  gguf_metadata.c
  import.c
  import_adapter.c
  import_sentence.c
  import_tokenizer.c
  mapping.c
  refusals.c
)
