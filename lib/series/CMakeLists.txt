target_sources(minigpt_objects PRIVATE
  channel.c
  correction.c
  forecaster.c
  forecaster_file.c
  held_out.c
  learner.c
  learner_file.c
  linear_path.c
  moments.c
  network.c
  readings.c
  regression.c
  scaling.c
  spacing.c
  time_grid.c
  window_batch.c
)
