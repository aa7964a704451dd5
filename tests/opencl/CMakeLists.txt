minigpt_add_test(opencl_ops ops.c)
target_link_libraries(test_opencl_ops PRIVATE op_tests minigpt::minigpt-opencl)
