target_sources(minigpt_objects PRIVATE
  generate.c
  predictor.c
  sampler.c
  transcript.c
)
