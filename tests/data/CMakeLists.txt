minigpt_add_test(data_corpus corpus.c)
minigpt_add_test(data_examples examples.c)
minigpt_add_test(data_split split.c)
