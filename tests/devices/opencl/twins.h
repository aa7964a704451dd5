/* One model on the CPU and on the OpenCL device, with the same weights. */
#ifndef MINIGPT_TESTS_TWINS_H
#define MINIGPT_TESTS_TWINS_H

#include "devices/opencl/driver.h"
#include "support/networks.h"

enum { CPU, OPENCL, SIDES };

/* A test's state. */
typedef struct twins {
    mgpt_context *contexts[SIDES];
    mgpt_layer *layers[SIDES];
    mgpt_model *models[SIDES];
} twins;

int open_twins(void **state);
int close_twins(void **state);
#define twins_test(name) cmocka_unit_test_setup_teardown(name, open_twins, close_twins)

#define FOR_BOTH(side) for (size_t side = 0; (side) < SIDES; (side)++)

/* Destroys the models, and empties both sequences. */
void clear_twins(twins *pair);

/* Makes the models from the sequences, with weights that are nowhere zero. The device's is in float32. */
void make_twins(twins *pair, mgpt_shape input, mgpt_dtype on_cpu);

/* Random inputs, and real targets from 0 to 1, in the model's type. The caller frees `inputs` and `targets`. */
mgpt_batch random_batch(const mgpt_model *model, size_t sequences, size_t length, uint64_t seed);
void free_batch(mgpt_batch batch);

/* The largest difference, as a share of the largest element of `expected`. */
double relative_error(mgpt_tensor actual, mgpt_tensor expected);

#endif
