minigpt_add_test(tokenizer characters.c)

if(MINIGPT_BPE)
  minigpt_add_test(bpe bpe.c)
  minigpt_add_test(bpe_json bpe_json.c)
endif()

if(MINIGPT_BPE AND MINIGPT_PEER_TESTS)
  add_test(NAME tokenizer_peer
    COMMAND ${MINIGPT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/peer.py $<TARGET_FILE:minigpt_shared> ${MINIGPT_MODELS_DIR})
  set_tests_properties(tokenizer_peer PROPERTIES LABELS "slow;native")
endif()
