target_sources(minigpt_objects PRIVATE
  activation.c
  block.c
  built_in.c
  dropout.c
  embedding.c
  feed_forward.c
  linear.c
  mha.c
  norm.c
  pooling.c
  positions.c
  residual.c
)
