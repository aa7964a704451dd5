foreach(name block_options layers gradcheck_layers gradcheck_faults gradcheck_stacks)
  minigpt_add_test(${name} ${name}.c)
endforeach()
