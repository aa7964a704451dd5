target_sources(minigpt_objects PRIVATE
  activation.c
  adam.c
  attention.c
  device.c
  dropout.c
  embedding.c
  loss.c
  multiply.c
  norm.c
  rope.c
  sums.c
)
