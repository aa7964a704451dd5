minigpt_add_test(optimizers optimizers.c)
