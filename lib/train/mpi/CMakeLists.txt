# Debian's name for whichever MPI is the default, then Open MPI's and MPICH's own.
if(PKG_CONFIG_FOUND)
  pkg_search_module(mpi_package QUIET mpi-c ompi-c mpich)
endif()
if(NOT mpi_package_FOUND)
  message(STATUS "minigpt-mpi is left out: it needs MPI")
  return()
endif()

minigpt_add_library(minigpt-mpi "Data-parallel training over MPI for libminigpt")
target_sources(minigpt-mpi_objects PRIVATE mpi_team.c)
minigpt_use_package(${mpi_package_MODULE_NAME} minigpt-mpi)
minigpt_link(minigpt-mpi -pthread)

# Users call MPI themselves, so they link their own; this is for the programs of this project.
add_library(minigpt_with_mpi INTERFACE)
target_link_libraries(minigpt_with_mpi INTERFACE minigpt::minigpt-mpi MinigptDependency::${mpi_package_MODULE_NAME})
