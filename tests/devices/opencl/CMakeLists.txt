add_library(opencl_test_support OBJECT driver.c twins.c)
target_compile_definitions(opencl_test_support PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(opencl_test_support PUBLIC
  test_support minigpt::minigpt-opencl MinigptDependency::OpenCL ${CMAKE_DL_LIBS})

set(tests "")
foreach(name ops layers training faults commands tuning)
  minigpt_add_test(opencl_${name} ${name}.c)
  target_link_libraries(test_opencl_${name} PRIVATE opencl_test_support)
  list(APPEND tests opencl_${name})
endforeach()
target_link_libraries(test_opencl_tuning PRIVATE MinigptDependency::clblast)
target_link_libraries(test_opencl_ops PRIVATE op_tests)
target_link_libraries(test_opencl_commands PRIVATE test_shell)
add_test(NAME opencl_ops_in_small_groups COMMAND test_opencl_ops small)

# Most of the time goes to PoCL's compiler, so the tests take turns and share its cache. That compiler leaks, from
# stacks that no suppression can name, so the leak checker is off; faults.c counts our memory and OpenCL objects.
set(environment POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl-cache ASAN_OPTIONS=detect_leaks=0)
set_tests_properties(${tests} opencl_ops_in_small_groups PROPERTIES
  LABELS "opencl;native" RESOURCE_LOCK opencl SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
set_tests_properties(opencl_ops_in_small_groups PROPERTIES LABELS "opencl;native;slow" TIMEOUT 600)
