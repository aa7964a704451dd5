if(EMSCRIPTEN)
  add_compile_options(-Wno-shorten-64-to-32) # The tests' own numbers are small.
endif()
add_subdirectory(support)

# Every other test is portable. The first kind runs commands through a POSIX shell; the second tests forks, signals,
# named pipes, permissions or Linux's own limits.
set(shell_tests "cli_.*|example_trainers|series_(commands|public_data|real_feeds|real_tables)")
set(posix_tests "claims|cpu_blas|formats_(interruption|io)|group_limits|hosts")
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(MINIGPT_ONLY_PORTABLE_TESTS ON)
endif()

# minigpt_add_test(NAME SOURCE...): a cmocka program, test_NAME, that links the shared library and support/.
function(minigpt_add_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
  if(MINIGPT_ONLY_PORTABLE_TESTS AND name MATCHES "^(${shell_tests}|${posix_tests})$")
    set_target_properties(test_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

foreach(folder core devices runtime layers optim tokenizer data models formats generate train series cli examples package
    platforms)
  add_subdirectory(${folder})
endforeach()
if(NOT MINIGPT_ONLY_PORTABLE_TESTS)
  add_subdirectory(fuzz)
endif()
