minigpt_add_test(context context.c)
minigpt_add_test(numbers numbers.c)
minigpt_add_test(tensors tensors.c)
set_tests_properties(context PROPERTIES LABELS threads)

minigpt_add_test(claims claims.c)
target_link_libraries(test_claims PRIVATE test_files)

# The shared library hides this reader, so the test has its own copy.
set(posix ${PROJECT_SOURCE_DIR}/lib/core/posix)
minigpt_add_test(group_limits group_limits.c ${posix}/control_groups.c ${posix}/mounts.c)
target_include_directories(test_group_limits PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(test_group_limits PRIVATE test_files)

if(NOT MINIGPT_THREADS)
  target_compile_definitions(test_context PRIVATE MINIGPT_NO_THREADS)
endif()
