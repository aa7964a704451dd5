# The tests that every device takes: link op_tests, and call run_op_tests.
add_library(op_tests STATIC ops.c products.c low_precision.c sums.c elementwise.c norms.c attention.c losses.c)
target_link_libraries(op_tests PUBLIC test_support)
