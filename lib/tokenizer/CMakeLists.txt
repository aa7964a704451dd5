target_sources(minigpt_objects PRIVATE builder.c characters.c containers.c json.c tokenizer.c)

if(MINIGPT_BPE)
  target_sources(minigpt_objects PRIVATE bpe.c bpe_encode.c bpe_json.c bpe_split.c bpe_train.c)
  minigpt_use_package(libpcre2-8)
  minigpt_use_package(libxxhash)
endif()
