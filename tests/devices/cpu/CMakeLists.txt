add_executable(test_cpu_ops ops.c)
target_link_libraries(test_cpu_ops PRIVATE op_tests)

# add_op_test(ops|emulated_ops KERNELS THREADS PRODUCTS LABEL...). A CPU that lacks the instruction set skips it.
function(add_op_test program kernels threads products)
  set(name ${program}_${kernels}_${products}_on_${threads})
  add_test(NAME ${name} COMMAND test_cpu_${program} ${kernels} ${threads} ${products})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS "${ARGN}")
endfunction()

add_op_test(ops reference 1 whole slow)
add_op_test(ops float64 3 whole blas)
add_op_test(ops baseline 1 whole)
add_op_test(ops baseline 4 tiles threads)
add_op_test(ops baseline 42 built-in) # One thread more than the 41 that OpenBLAS is said to serve.
add_op_test(ops neon-dot 2 whole)
add_op_test(ops avx2 3 whole threads)
add_op_test(ops avx2 1 tiles)
add_op_test(ops avx2 2 built-in)
add_op_test(ops avx2-vnni 1 whole)
add_op_test(ops avx512 1 whole)
add_op_test(ops avx512-vnni 2 tiles)
add_op_test(ops avx512-bf16 2 built-in)

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT MINIGPT_SANITIZE) # A sanitizer cannot work in a small address space.
  minigpt_add_test(cpu_blas blas.c)
  target_link_libraries(test_cpu_blas PRIVATE ${CMAKE_DL_LIBS})
  set_tests_properties(cpu_blas PROPERTIES LABELS "blas;native")
endif()

# The library once more, with the kernels that few CPUs can run compiled over emulated/immintrin.h.
if(MINIGPT_X86_64 AND NOT MINIGPT_ONLY_PORTABLE_TESTS)
  set(cpu ${minigpt_SOURCE_DIR}/lib/devices/cpu)
  add_executable(test_cpu_emulated_ops ops.c emulated/features.c)
  function(emulate source)
    target_sources(test_cpu_emulated_ops PRIVATE ${cpu}/${source})
    set_source_files_properties(${cpu}/${source} PROPERTIES
      COMPILE_DEFINITIONS "EMULATED_INTRINSICS;${ARGN}" COMPILE_OPTIONS "-O0;-Wno-psabi")
  endfunction()
  emulate(kernels_avx512.c __AVX512F__)
  emulate(products/avx2_vnni.c __AVX2__ __AVXVNNI__)
  emulate(products/avx512.c __AVX512F__)
  emulate(products/avx512_vnni.c __AVX512F__ __AVX512VNNI__)
  emulate(products/avx512_bf16.c __AVX512F__ __AVX512VNNI__ __AVX512BF16__)
  target_include_directories(test_cpu_emulated_ops PRIVATE emulated ../.. ${minigpt_SOURCE_DIR}/lib)
  # Not by their targets, which would bring the shared library.
  add_dependencies(test_cpu_emulated_ops op_tests)
  target_link_libraries(test_cpu_emulated_ops PRIVATE $<TARGET_FILE:op_tests> $<TARGET_FILE:test_support>
    minigpt::minigpt-static MinigptDependency::cmocka m)

  add_op_test(emulated_ops avx2-vnni 2 whole slow)
  add_op_test(emulated_ops avx512 2 built-in slow)
  add_op_test(emulated_ops avx512-vnni 2 tiles slow)
  add_op_test(emulated_ops avx512-bf16 2 whole slow)
endif()
