function(minigpt_add_bench name)
  add_executable(bench_${name} ${name}.c)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE minigpt::minigpt m ${ARGN})
endfunction()

function(minigpt_add_probe isa lanes)
  add_library(probe_${isa} OBJECT limits_probe.c)
  target_compile_definitions(probe_${isa} PRIVATE PROBE=probe_${isa} LANES=${lanes})
  target_compile_options(probe_${isa} PRIVATE -O3 -ffp-contract=fast ${ARGN})
  target_link_libraries(bench_limits PRIVATE probe_${isa})
endfunction()

minigpt_add_bench(sampler)
minigpt_add_bench(tokenizer)

minigpt_add_bench(limits)
minigpt_add_probe(baseline 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  minigpt_add_probe(avx2 8 -mavx2 -mfma)
  minigpt_add_probe(avx512 16 -mavx512f)
endif()

minigpt_add_bench(stream)
