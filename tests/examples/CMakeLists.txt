# The noise in regression's data has a variance of 0.01, so a loss far below that would be a leak of the targets.
add_test(NAME example_regression COMMAND regression)
set_tests_properties(example_regression PROPERTIES PASS_REGULAR_EXPRESSION "held-out loss 0\\.0(09|10|11|12)[0-9]\n$")

add_test(NAME example_custom_layer COMMAND custom_layer)
set_tests_properties(example_custom_layer PROPERTIES
  PASS_REGULAR_EXPRESSION "gradients pass.*step 1000  loss 0\\.00[0-9][0-9]\n$")

minigpt_add_test(example_trainers trainers.c)
target_link_libraries(test_example_trainers PRIVATE test_shell)
add_dependencies(test_example_trainers train_gpt train_mlp)
set_tests_properties(example_trainers PROPERTIES LABELS native)

add_test(NAME example_classifier COMMAND classifier "my parcel has not arrived" "REFUND me" "I forgot the pasword")
set_tests_properties(example_classifier PROPERTIES PASS_REGULAR_EXPRESSION "^shipping .*\nbilling .*\naccount ")
