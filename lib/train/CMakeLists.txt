target_sources(minigpt_objects PRIVATE
  all_reduce.c
  checkpoint.c
  evaluate.c
  job.c
  language_task.c
  loop.c
  recipe.c
  replicas.c
  slice.c
  trainer.c
  tuning.c
  workload.c
)

add_subdirectory(labelled)
if(MINIGPT_MPI)
  add_subdirectory(mpi)
endif()
