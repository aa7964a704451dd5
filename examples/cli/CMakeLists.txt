pkg_check_modules(cli_packages REQUIRED IMPORTED_TARGET jansson libutf8proc)
find_package(Iconv REQUIRED)

# All but main(), so that other programs can offer the same commands.
add_library(minigpt_commands STATIC
  command.c
  device.c
  flags.c
  input.c
  interrupt.c
  output.c
  plot.c
)
target_include_directories(minigpt_commands PUBLIC .)
target_link_libraries(minigpt_commands PUBLIC minigpt::minigpt PkgConfig::cli_packages Iconv::Iconv m)

add_executable(minigpt_cli main.c)
target_link_libraries(minigpt_cli PRIVATE minigpt_commands)
set_target_properties(minigpt_cli PROPERTIES OUTPUT_NAME minigpt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/lib/runtime/CMakeLists.txt)
  set_target_properties(minigpt_cli PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
