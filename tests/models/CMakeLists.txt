foreach(name embedder gradcheck networks language_model)
  minigpt_add_test(models_${name} ${name}.c)
endforeach()
set_tests_properties(models_embedder PROPERTIES LABELS threads)

if(MINIGPT_PEER_TESTS AND MINIGPT_BPE)
  add_test(NAME embed_peer COMMAND ${MINIGPT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/embed.py
    $<TARGET_FILE:minigpt_cli> $<TARGET_FILE:search> ${MINIGPT_MODELS_DIR})
  set_tests_properties(embed_peer PROPERTIES LABELS slow TIMEOUT 1800)
endif()
