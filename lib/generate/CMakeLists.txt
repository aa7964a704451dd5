target_sources(minigpt_objects PRIVATE
  answers.c
  batch.c
  conversation.c
  draw.c
  generate.c
  passes.c
  prompt.c
  sampler.c
  score.c
  session.c
  session_file.c
  transcript.c
  turns.c
  writer.c
)

if(MINIGPT_BPE)
  target_sources(minigpt_objects PRIVATE constraint.c grammar.c json_schema.c pattern.c)
else()
  target_sources(minigpt_objects PRIVATE no_constraints.c)
endif()

add_kernels(logits_baseline.c)
if(MINIGPT_X86_64)
  add_kernels(logits_avx2.c -mavx2 -mfma -mf16c)
endif()
