target_sources(minigpt_objects PRIVATE
  calibration.c
  fitting.c
  frame.c
  inputs.c
  labelled_recipe.c
  labelled_task.c
  networks.c
  ngrams.c
  predict.c
  predictor.c
  survey.c
  values.c
)
