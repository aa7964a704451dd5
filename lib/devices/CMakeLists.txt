target_sources(minigpt_objects PRIVATE host.c)
add_subdirectory(reference)
add_subdirectory(cpu)
if(MINIGPT_OPENCL)
  add_subdirectory(opencl)
endif()

target_sources(minigpt_objects PRIVATE default_device.c)
