# Writes a model as the array that name_generator links in. `minigpt export --format c` does the same, but a build that
# ran the command would fail wherever the command cannot run.
set(MINIGPT_NAMES_MODEL "" CACHE FILEPATH "The model, trained with --lines, to link into examples/name_generator")

set(model ${MINIGPT_NAMES_MODEL})
if(NOT model)
  set(model ${CMAKE_CURRENT_SOURCE_DIR}/villages.safetensors) # Made by scripts/train_villages.
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
file(READ ${model} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(CONFIGURE OUTPUT names_model.c @ONLY CONTENT "#include <stddef.h>
_Alignas(64) const unsigned char names_model[] = {@bytes@};
const size_t names_model_size = sizeof names_model;
")
