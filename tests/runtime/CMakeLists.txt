foreach(name lengths models wrong_answers streams threads hosts)
  minigpt_add_test(${name} ${name}.c)
endforeach()
target_link_libraries(test_hosts PRIVATE ${CMAKE_DL_LIBS})

if(TARGET minigpt_shared AND NOT MINIGPT_ONLY_PORTABLE_TESTS)
  add_executable(test_unload unload.c)
  target_include_directories(test_unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(test_unload PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(test_unload minigpt_shared)
  add_test(NAME unload COMMAND test_unload $<TARGET_FILE:minigpt_shared>)
  set_tests_properties(unload PROPERTIES LABELS "blas;native" TIMEOUT 600)
endif()

set_tests_properties(threads PROPERTIES LABELS threads)
# qemu-user cannot start threads in the child of a process that has some.
set_tests_properties(hosts PROPERTIES LABELS "blas;native" TIMEOUT 600)

if(MINIGPT_PEER_TESTS)
  add_executable(test_record record.c)
  target_link_libraries(test_record PRIVATE test_support)
  add_test(NAME steps_agree_with_pytorch
    COMMAND ${MINIGPT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/peer.py $<TARGET_FILE:test_record>)
  set_tests_properties(steps_agree_with_pytorch PROPERTIES LABELS slow TIMEOUT 600)
endif()
