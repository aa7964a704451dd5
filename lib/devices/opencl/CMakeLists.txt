minigpt_find_dependency(OpenCL)
minigpt_find_dependency(clblast)
if(NOT TARGET MinigptDependency::OpenCL OR NOT TARGET MinigptDependency::clblast)
  message(STATUS "minigpt-opencl is left out: it needs OpenCL and CLBlast")
  return()
endif()

# One program, in this order.
set(kernels kernels/prelude.cl ../../core/formulas.h ../../core/splitmix.h kernels/elements.cl kernels/rows.cl
  kernels/kv_cache.cl kernels/tiles.cl kernels/attention.cl)
add_custom_command(OUTPUT source.c
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${kernels}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/source.c -P embed.cmake
  DEPENDS ${kernels} embed.cmake WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)

minigpt_add_library(minigpt-opencl "The OpenCL device of libminigpt")
target_sources(minigpt-opencl_objects PRIVATE attention.c buffers.c device.c discovery.c elements.c errors.c
  host_state.c product.c product_check.c program.c queue.c rope.c rows.c ${CMAKE_CURRENT_BINARY_DIR}/source.c)
target_compile_definitions(minigpt-opencl_objects PRIVATE CL_TARGET_OPENCL_VERSION=120)
minigpt_use_package(OpenCL minigpt-opencl)
minigpt_use_package(clblast minigpt-opencl)
minigpt_link(minigpt-opencl -pthread -lm)
