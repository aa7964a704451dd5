target_sources(minigpt_objects PRIVATE
  activation.c
  block.c
  dropout.c
  embedding.c
  feed_forward.c
  linear.c
  mha.c
  norm.c
  positions.c
  residual.c
  sequence.c
  types.c
)
