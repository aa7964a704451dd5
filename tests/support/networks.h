/* Small networks, their batches, and ways to compare what they learn. */
#ifndef MINIGPT_TESTS_NETWORKS_H
#define MINIGPT_TESTS_NETWORKS_H

#include "support/tensors.h"

/* A test's state: a context with one thread, and an empty sequence. */
typedef struct workshop {
    mgpt_context *context;
    mgpt_layer *layers;
} workshop;

int open_workshop(void **state);
int close_workshop(void **state);
#define workshop_test(name) cmocka_unit_test_setup_teardown(name, open_workshop, close_workshop)

/* Replaces the sequence by an empty one. */
mgpt_layer *fresh_layers(workshop *shop);

mgpt_context *new_context(size_t threads);

enum { TINY_VOCABULARY = 11, TINY_LENGTH = 9 };

/* Two blocks over TINY_VOCABULARY ids and up to TINY_LENGTH positions. Its head is tied to "embedding.table". */
mgpt_status create_tiny_gpt(mgpt_context *context, size_t width, double dropout, mgpt_dtype dtype, mgpt_model **model);
mgpt_model *tiny_gpt(mgpt_context *context, size_t width, double dropout, mgpt_dtype dtype);

/* Adds a classifier of TINY_VOCABULARY ids into as many classes, whose layers use every option that a family needs. */
void add_every_block_option(mgpt_layer *layers);

/* The `declare` of a test's own layer, whose output has the shape of its input. */
mgpt_status declare_same_shape(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output);

/* A float64 model with random weights, none of them zero. */
mgpt_model *exact_model(const mgpt_layer *layers, mgpt_shape input);
void randomize_weights(mgpt_model *model, double scale);

/* Random ids and targets for a tiny GPT. */
enum { MAX_BATCH_ROWS = 1024 };
typedef struct id_batch {
    int32_t inputs[MAX_BATCH_ROWS], targets[MAX_BATCH_ROWS];
    mgpt_batch batch;
} id_batch;

const mgpt_batch *fill_batch(id_batch *ids, size_t sequences, size_t length, uint64_t seed);

/* Numbers that belong to the caller: all of a model's weights, or of a run's gradients, in order. */
typedef struct numbers {
    double *values;
    size_t count;
} numbers;

numbers all_weights(const mgpt_model *model);
numbers all_gradients(const mgpt_model *model, const mgpt_run *run);
numbers all_moments(const mgpt_model *model, const mgpt_optimizer *optimizer);

/* The largest difference between two elements, or NaN. Frees both. */
double distance(numbers a, numbers b);

/* The parameter with this name, which must exist. */
mgpt_parameter parameter_named(const mgpt_model *model, const char *name);

#endif
