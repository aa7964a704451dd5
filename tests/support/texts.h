/* Small texts and jobs for the tests of language models, and a slow way to score them that shares no batching code. */
#ifndef MINIGPT_TESTS_TEXTS_H
#define MINIGPT_TESTS_TEXTS_H

#include "support/support.h"

/* A context with one thread, which these make and destroy for a group of tests. */
extern mgpt_context *context;
int open_context(void **state);
int close_context(void **state);

mgpt_source source_of(const char *text);

/* Lines of one to four words, from a short list. The caller frees them. */
char *random_lines(size_t count, uint64_t seed);

/* A job of a few steps on a GPT of a few thousand weights. */
mgpt_training_options tiny_job(const mgpt_source *source);

/* Runs a job that must succeed. `report` may be NULL. */
mgpt_language_model *trained(const mgpt_training_options *options, mgpt_training_report *report);

/* −log P(ids[count] | the `count` ids before it), from a forward pass over those alone. */
double loss_of_next(const mgpt_language_model *model, const int32_t *ids, size_t count);

/* A parameter's values, which the caller frees. */
float *weights_of(const mgpt_language_model *model, const char *name, size_t *count);

/* The largest difference between the weights of two models with the same parameters. */
double weight_distance(const mgpt_language_model *a, const mgpt_language_model *b);

bool same_files(const char *a, const char *b);

/* A progress callback that stops the job at the step that `user` points to. */
bool stop_at(void *user, const mgpt_progress *progress);

#endif
