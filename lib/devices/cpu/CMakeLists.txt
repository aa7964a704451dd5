target_sources(minigpt_objects PRIVATE device.c features.c float64.c thread_state.c products/blocking.c
  products/packing.c)
if(MINIGPT_BLAS STREQUAL none)
  target_sources(minigpt_objects PRIVATE blas_none.c)
else()
  target_sources(minigpt_objects PRIVATE blas.c)
endif()

# The kernels in kernels/ and the microkernels in products/ are written once, and compiled for each instruction set.
function(add_kernels file)
  target_sources(minigpt_objects PRIVATE ${file})
  set_source_files_properties(${file} TARGET_DIRECTORY minigpt_objects
    PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-fno-math-errno;$<$<BOOL:${MINIGPT_SANITIZE}>:-DMINIGPT_SANITIZED>;${ARGN}")
endfunction()

add_kernels(kernels_baseline.c)
add_kernels(products/baseline.c)

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" MINIGPT_X86_64)
check_symbol_exists(__aarch64__ "" MINIGPT_AARCH64)
if(MINIGPT_X86_64)
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_kernels(kernels_avx2.c ${avx2})
  add_kernels(kernels_avx512.c ${avx512})
  add_kernels(products/avx2.c ${avx2})
  add_kernels(products/avx2_vnni.c ${avx2} -mavxvnni)
  add_kernels(products/avx512.c ${avx512})
  add_kernels(products/avx512_vnni.c ${avx512} -mavx512vnni)
  add_kernels(products/avx512_bf16.c ${avx512} -mavx512vnni -mavx512bf16)
elseif(MINIGPT_AARCH64)
  add_kernels(products/neon_dot.c -march=armv8.2-a+dotprod)
endif()
