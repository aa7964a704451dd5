function(minigpt_add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE minigpt::minigpt m ${ARGN})
endfunction()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
  add_subdirectory(cli)
endif()

