minigpt_add_test(sampler sampler.c)
minigpt_add_test(generation_text text.c models.c)
minigpt_add_test(generation_window window.c models.c)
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
