minigpt_add_test(context context.c)
minigpt_add_test(numbers numbers.c)
minigpt_add_test(tensors tensors.c)
set_tests_properties(context PROPERTIES LABELS threads)
