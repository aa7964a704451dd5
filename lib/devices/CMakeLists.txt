add_subdirectory(cpu)
if(MINIGPT_OPENCL)
  add_subdirectory(opencl)
endif()
