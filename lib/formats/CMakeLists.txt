target_sources(minigpt_objects PRIVATE
  architecture.c
  c_array.c
  checksum.c
  file_reader.c
  file_save.c
  file_struct.c
  file_training.c
  file_writer.c
  gguf.c
  language_model_file.c
  safetensors.c
  weights.c
)
minigpt_use_package(libxxhash)

add_subdirectory(exchange)
