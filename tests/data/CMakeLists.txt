minigpt_add_test(data_corpus corpus.c)
