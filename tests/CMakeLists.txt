add_subdirectory(support)

# minigpt_add_test(NAME SOURCE...): a cmocka program, test_NAME, that links the shared library and support/.
function(minigpt_add_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
endfunction()

foreach(folder core devices runtime layers optim tokenizer data models formats generate train series cli examples package
    fuzz)
  add_subdirectory(${folder})
endforeach()
