function(minigpt_add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE minigpt::minigpt m ${ARGN})
endfunction()

minigpt_add_example(chat)
minigpt_add_example(custom_layer)
minigpt_add_example(finetune)
minigpt_add_example(generate)
minigpt_add_example(regression)
minigpt_add_example(search)
minigpt_add_example(stream_forecast)
minigpt_add_example(train_gpt)
minigpt_add_example(train_mlp)
minigpt_add_example(tune_json)

include(link_model.cmake)
minigpt_add_example(classifier)
minigpt_link_model(classifier tickets_model ${CMAKE_CURRENT_SOURCE_DIR}/tickets.safetensors) # From scripts/train_tickets.

set(MINIGPT_NAMES_MODEL "" CACHE FILEPATH "The model, trained with --lines, to link into examples/name_generator")
set(names_model ${MINIGPT_NAMES_MODEL})
if(NOT names_model)
  set(names_model ${CMAKE_CURRENT_SOURCE_DIR}/villages.safetensors) # From scripts/train_villages.
endif()

# This one starts threads of its own. It has the library linked in, without the functions that it never calls.
if(NOT EMSCRIPTEN)
  add_executable(name_generator name_generator.c)
  minigpt_link_model(name_generator names_model ${names_model})
  target_link_libraries(name_generator PRIVATE minigpt::minigpt-static -pthread)
  target_link_options(name_generator PRIVATE LINKER:$<IF:$<PLATFORM_ID:Darwin>,-dead_strip,--gc-sections>)
endif()

add_subdirectory(web)
