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
  chat.c
  command.c
  compare.c
  csv_cells.c
  devices.c
  embed.c
  embeddings.c
  eval.c
  eval_target.c
  export.c
  files.c
  flags.c
  generate.c
  info.c
  input.c
  job.c
  lines.c
  manual.c
  model.c
  output.c
  phrases.c
  plot.c
  predict.c
  profile.c
  progress.c
  projection.c
  sources.c
  tokenize.c
  train.c
  train_flags.c
  train_report.c
  train_target.c
  writing.c
)
add_subdirectory(series)
target_link_libraries(minigpt_commands PUBLIC minigpt_device_flag m
  MinigptDependency::jansson MinigptDependency::libcsv MinigptDependency::libutf8proc)
if(WIN32)
  target_sources(minigpt_commands PRIVATE windows/iconv.c windows/input.c windows/system.c)
  target_include_directories(minigpt_commands PRIVATE windows)
else()
  find_package(Iconv REQUIRED)
  target_sources(minigpt_commands PRIVATE system_posix.c)
  target_link_libraries(minigpt_commands PUBLIC Iconv::Iconv)
endif()

# minigpt_add_command(TARGET NAME SOURCE LIBRARY...): makes build/examples/NAME. The copy to install is linked apart,
# since it looks for its libraries differently; see cmake/compiler.cmake.
function(minigpt_add_command target name source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE minigpt_commands ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  if(MINIGPT_INSTALL)
    file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    add_executable(${target}_installed ${source})
    target_link_libraries(${target}_installed PRIVATE minigpt_commands ${ARGN})
    set_target_properties(${target}_installed PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY to_install
      INSTALL_RPATH "${MINIGPT_ORIGIN}/${library_dir}" BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${target}_installed)
  endif()
endfunction()

minigpt_add_command(minigpt_cli minigpt main.c)
if(TARGET minigpt_with_mpi)
  minigpt_add_command(minigpt_mpi_cli minigpt-mpi mpi_main.c minigpt_with_mpi)
endif()

# The command prints its own man page. A cross build cannot run it, and a sanitized one may not start.
if(MINIGPT_INSTALL AND NOT CMAKE_CROSSCOMPILING AND NOT MINIGPT_SANITIZE)
  add_custom_command(OUTPUT minigpt.1 COMMAND minigpt_cli manual > minigpt.1 DEPENDS minigpt_cli)
  add_custom_target(minigpt_man_page ALL DEPENDS minigpt.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/minigpt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
