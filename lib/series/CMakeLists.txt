target_sources(minigpt_objects PRIVATE
  alarms.c
  band.c
  channel.c
  correction.c
  cycle.c
  forecaster.c
  forecaster_file.c
  held_out.c
  learner.c
  learner_file.c
  linear_path.c
  moments.c
  readings.c
  regression.c
  row_checks.c
  scaling.c
  season.c
  series_file.c
  series_network.c
  smoothing.c
  spacing.c
  time_grid.c
  timed_rows.c
  window_batch.c
)

# A host may trap floating-point exceptions. Unlike gcc, clang would divide before the test that guards against 0 / 0.
if(CMAKE_C_COMPILER_ID MATCHES Clang AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB sources *.c)
  set_property(SOURCE ${sources} TARGET_DIRECTORY minigpt_objects APPEND PROPERTY COMPILE_OPTIONS
    -ffp-exception-behavior=maytrap)
endif()
