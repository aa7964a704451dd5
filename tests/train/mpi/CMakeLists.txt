find_program(MINIGPT_MPIEXEC mpiexec)
if(NOT MINIGPT_MPIEXEC)
  message(STATUS "The tests of MPI are left out: they need mpiexec")
  return()
endif()

# Open MPI must be told that it may run as root, with more ranks than cores, and on this host alone. It never frees
# much of its own memory, so the leak checker is off; team.c counts ours.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
  OMPI_MCA_plm_rsh_agent=false HWLOC_COMPONENTS=-gl,-opencl ASAN_OPTIONS=detect_leaks=0)

add_executable(test_mpi_team team.c)
target_link_libraries(test_mpi_team PRIVATE test_support minigpt_with_mpi)
foreach(ranks 2 3)
  add_test(NAME mpi_team_of_${ranks} COMMAND ${MINIGPT_MPIEXEC} -n ${ranks} $<TARGET_FILE:test_mpi_team>)
endforeach()

minigpt_add_test(mpi_commands commands.c)
target_compile_definitions(test_mpi_commands PRIVATE MPIEXEC="${MINIGPT_MPIEXEC}")
target_link_libraries(test_mpi_commands PRIVATE test_shell)
add_dependencies(test_mpi_commands minigpt_mpi_cli)

set_tests_properties(mpi_team_of_2 mpi_team_of_3 mpi_commands PROPERTIES
  LABELS "mpi;native" RUN_SERIAL ON TIMEOUT 300 ENVIRONMENT "${environment}")
