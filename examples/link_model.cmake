# minigpt_link_model(TARGET NAME MODEL): links a model file into a program as the array NAME. `minigpt export --format c`
# writes the same, but a build that ran the command would fail wherever the command cannot run.
function(minigpt_link_model target name model)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
  file(READ ${model} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.c @ONLY CONTENT "#include <stddef.h>
_Alignas(64) const unsigned char ${name}[] = {@bytes@};
const size_t ${name}_size = sizeof ${name};
")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()
