minigpt_add_library(minigpt "${PROJECT_DESCRIPTION}")

target_compile_options(minigpt_objects PRIVATE -pthread)
minigpt_link(minigpt -pthread -lm)
if(CMAKE_DL_LIBS)
  minigpt_link(minigpt -l${CMAKE_DL_LIBS})
endif()

if(IS_ABSOLUTE "${MINIGPT_BLAS}")
  minigpt_link(minigpt ${MINIGPT_BLAS})
else()
  minigpt_use_package(${MINIGPT_BLAS})
endif()
if(MINIGPT_BLAS MATCHES openblas)
  target_compile_definitions(minigpt_objects PRIVATE MINIGPT_OPENBLAS)
endif()

if(MINIGPT_BPE)
  target_compile_definitions(minigpt_objects PRIVATE MINIGPT_BPE)
endif()

foreach(folder core devices runtime layers optim tokenizer data models formats generate train series)
  add_subdirectory(${folder})
endforeach()
