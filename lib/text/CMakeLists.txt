target_sources(minigpt_objects PRIVATE
  batcher.c bigram.c checkpoint.c corpus.c evaluate.c fields.c gpt.c job.c language_model.c lora.c mlp.c network.c
  packed.c reader.c recipe.c training.c workload.c)
minigpt_use_package(jansson)
minigpt_use_package(libxxhash)

foreach(folder tokenizer generation)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
