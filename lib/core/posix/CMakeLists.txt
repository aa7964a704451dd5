target_sources(minigpt_objects PRIVATE
  control_groups.c date.c
  locks.c
  machine.c
  mounts.c
  paths.c
  reading.c
  writing.c
)
