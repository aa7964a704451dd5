function(minigpt_add_bench name)
  add_executable(bench_${name} ${name}.c)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE minigpt::minigpt m ${ARGN})
endfunction()

