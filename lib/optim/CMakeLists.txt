target_sources(minigpt_objects PRIVATE adam.c muon.c schedule.c sgd.c)
