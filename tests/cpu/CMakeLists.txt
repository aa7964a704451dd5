add_executable(test_cpu_ops ops.c)
target_link_libraries(test_cpu_ops PRIVATE op_tests)

function(add_op_test kernels threads)
  add_test(NAME ops_${kernels}_on_${threads} COMMAND test_cpu_ops ${kernels} ${threads})
  set_tests_properties(ops_${kernels}_on_${threads} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS "${ARGN}")
endfunction()

add_op_test(baseline 1)
add_op_test(avx2 3 threads)
add_op_test(avx512 1)
add_op_test(avx512 2)
add_op_test(float64 3 blas)
