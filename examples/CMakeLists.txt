function(minigpt_add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE minigpt::minigpt m ${ARGN})
endfunction()

minigpt_add_example(custom_layer)
minigpt_add_example(generate)
minigpt_add_example(regression)
minigpt_add_example(stream_forecast)
minigpt_add_example(train_gpt)
minigpt_add_example(train_mlp)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
  add_subdirectory(cli)
endif()

minigpt_add_example(finetune)

include(names_model.cmake)
minigpt_add_example(name_generator -pthread)
target_sources(name_generator PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/names_model.c)
