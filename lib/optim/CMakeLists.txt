target_sources(minigpt_objects PRIVATE
  adam.c
  muon.c
  optimizer.c
  schedule.c
  sgd.c
)
