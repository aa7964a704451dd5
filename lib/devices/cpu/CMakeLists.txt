# The kernels in kernels/ are written once, and compiled once by each kernels_*.c.
function(add_kernels name)
  target_sources(minigpt_objects PRIVATE kernels_${name}.c)
  set_source_files_properties(kernels_${name}.c TARGET_DIRECTORY minigpt_objects
    PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-fno-math-errno;${ARGN}")
endfunction()

target_sources(minigpt_objects PRIVATE blas.c device.c float64.c thread_state.c)
add_kernels(baseline)

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" MINIGPT_X86_64)
if(MINIGPT_X86_64)
  add_kernels(avx2 -mavx2 -mfma -mf16c)
  add_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
endif()
