pkg_check_modules(cli_packages REQUIRED IMPORTED_TARGET jansson libutf8proc)
find_package(Iconv REQUIRED)

# The meaning of --device, which the benchmarks share.
add_library(minigpt_device_flag STATIC device_flag.c)
target_include_directories(minigpt_device_flag PUBLIC .)
target_link_libraries(minigpt_device_flag PUBLIC minigpt::minigpt)
if(TARGET minigpt::minigpt-opencl)
  target_compile_definitions(minigpt_device_flag PUBLIC MINIGPT_OPENCL)
  target_link_libraries(minigpt_device_flag PUBLIC minigpt::minigpt-opencl)
endif()

# All but main(), so that other programs can offer the same commands.
add_library(minigpt_commands STATIC
  command.c
  compare.c
  devices.c
  embeddings.c
  eval.c
  export.c
  files.c
  flags.c
  generate.c
  info.c
  input.c
  job.c
  manual.c
  model.c
  output.c
  phrases.c
  plot.c
  profile.c
  progress.c
  projection.c
  sources.c
  system_posix.c
  tokenize.c
  train.c
  train_flags.c
)
add_subdirectory(series)
target_link_libraries(minigpt_commands PUBLIC minigpt_device_flag PkgConfig::cli_packages Iconv::Iconv ${MINIGPT_CSV_LIBRARY} m)

add_executable(minigpt_cli main.c)
target_link_libraries(minigpt_cli PRIVATE minigpt_commands)
set_target_properties(minigpt_cli PROPERTIES OUTPUT_NAME minigpt)
set(programs minigpt_cli)

if(TARGET minigpt_with_mpi)
  add_executable(minigpt_mpi_cli mpi_main.c)
  target_link_libraries(minigpt_mpi_cli PRIVATE minigpt_commands minigpt_with_mpi)
  set_target_properties(minigpt_mpi_cli PROPERTIES OUTPUT_NAME minigpt-mpi)
  list(APPEND programs minigpt_mpi_cli)
endif()
set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

if(MINIGPT_INSTALL)
  file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH "$ORIGIN/${library_dir}")
  install(TARGETS ${programs})
endif()

# The command prints its own man page. A cross build cannot run it, and a sanitized one may not start.
if(MINIGPT_INSTALL AND NOT CMAKE_CROSSCOMPILING AND NOT MINIGPT_SANITIZE)
  add_custom_command(OUTPUT minigpt.1 COMMAND minigpt_cli manual > minigpt.1 DEPENDS minigpt_cli)
  add_custom_target(minigpt_man_page ALL DEPENDS minigpt.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/minigpt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
