target_sources(minigpt_objects PRIVATE
  backward.c
  batch.c
  declare.c
  forward.c
  gradcheck.c
  layer.c
  methods.c
  model.c
  plan.c
  run.c
  schema.c
  slab.c
  snapshot.c
  stream.c
  team.c
  weights.c
)
