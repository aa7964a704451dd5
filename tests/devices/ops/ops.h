/* Every operation against the reference device in float64. Any device can take these tests. */
#ifndef MINIGPT_TESTS_OPS_H
#define MINIGPT_TESTS_OPS_H

#include "support/tensors.h"

/* Runs them all in a context made from `options`, in float32 or float64. Returns the number that failed. */
int run_op_tests(const char *name, const mgpt_context_options *options, mgpt_dtype dtype);

/* Each file's tests. Their state is a bench. */
typedef struct op_tests {
    const struct CMUnitTest *tests;
    size_t count;
} op_tests;

extern const op_tests product_tests, low_precision_tests, sum_tests, elementwise_tests, norm_tests, attention_tests,
    loss_tests;

/* Shapes on both sides of every vector width, and last two that are large enough to be split between threads. */
typedef struct op_shape {
    size_t rows, cols;
} op_shape;

enum { OP_SHAPE_COUNT = 20 };
extern const op_shape op_shapes[OP_SHAPE_COUNT];

/* A loop that gives each pass an empty bench. */
#define FOR_EACH_SHAPE(on, shape)                                                                                      \
    for (const op_shape *(shape) = op_shapes; (shape) < op_shapes + OP_SHAPE_COUNT; bench_clear(on), (shape)++)

/* Within FOR_BOTH_SIDES(side), on the bench `on`. */
#define QUEUE queue_on(on, side)
#define ON(m) tensor_on(m, side)

/* Skips a test of what only float32 on the host can do. */
void require_host_float32(const bench *on);

#define FOR_EACH_ELEMENT(m, row, col)                                                                                  \
    for (size_t row = 0; (row) < (m).rows; (row)++)                                                                    \
        for (size_t col = 0; (col) < (m).cols; (col)++)

#endif
