target_sources(minigpt_objects PRIVATE
  builder.c characters.c chat.c chat_template.c containers.c decode.c encode.c exchange.c normalize.c special.c
  tokenizer_json.c vocabulary.c
  jinja/builtins.c jinja/interpreter.c jinja/lexer.c jinja/operators.c jinja/parser.c jinja/value.c)

if(MINIGPT_BPE)
  target_sources(minigpt_objects PRIVATE
    bpe.c bpe_encode.c bpe_json.c bpe_train.c lookup.c split.c stages_read.c stages_write.c wordpiece.c)
  minigpt_use_package(libpcre2-8)
  minigpt_use_package(libxxhash)
endif()
