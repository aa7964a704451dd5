minigpt_add_test(sampler sampler.c)
minigpt_add_test(generation_text text.c models.c)
minigpt_add_test(generation_window window.c models.c)
minigpt_add_test(generation_session session.c models.c ../formats/scratch.c)
minigpt_add_test(generation_conversation conversation.c models.c ../formats/scratch.c)
minigpt_add_test(generation_pattern pattern.c models.c)
minigpt_add_test(generation_schema schema.c models.c)
target_link_libraries(test_generation_schema PRIVATE MinigptDependency::jansson)
minigpt_add_test(generation_threads threads.c models.c)
set_tests_properties(generation_threads PROPERTIES LABELS threads)

# Both examples use the model of names of villages.
if(TARGET name_generator AND NOT MINIGPT_NAMES_MODEL)
  string(REPEAT "Oak[^\n]*\n" 20 twenty_names)
  add_test(NAME example_name_generator COMMAND name_generator Oak)
  set_tests_properties(example_name_generator PROPERTIES PASS_REGULAR_EXPRESSION "^${twenty_names}$" LABELS threads)

  add_test(NAME example_generate COMMAND generate ${PROJECT_SOURCE_DIR}/examples/villages.safetensors Wi)
  set_tests_properties(example_generate PROPERTIES PASS_REGULAR_EXPRESSION "^Wi[A-Za-z]+\n$")
endif()

if(MINIGPT_BPE AND MINIGPT_PEER_TESTS)
  add_test(NAME chat_peer
    COMMAND ${MINIGPT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/peer.py $<TARGET_FILE:minigpt_cli> ${MINIGPT_MODELS_DIR})
  set_tests_properties(chat_peer PROPERTIES LABELS "slow;native")
endif()
