/* The gradient check: a layer's backward methods against finite differences of its forward method. */
#ifndef MINIGPT_GRADCHECK_H
#define MINIGPT_GRADCHECK_H

#include <minigpt/layer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_gradcheck_options {
    mgpt_shape input; /**< Required. Keep it narrow: the check runs two forward passes for every element. */
    size_t sequences; /**< How many sequences the batch has. Default: 2. */
    size_t length;    /**< The rows in each sequence. Default: 3; with `streaming`, 1. */
    mgpt_loss loss;   /**< The loss to differentiate. Default: a random linear function of the output. */
    bool streaming;   /**< Checks one row of each sequence, against a KV cache. */
    size_t past;      /**< With `streaming`, how many rows each KV cache has already taken. */
    uint64_t seed;    /**< The seed of the weights, inputs, targets and dropout masks. */
    double tolerance; /**< The largest relative error. Default: 1e-5. An absolute error below 1e-8 always passes. */
    const size_t *lengths; /**< In place of `length`: the rows in each of the sequences. */
    MGPT_RESERVED;
} mgpt_gradcheck_options;

/** The element whose error is largest beside what it is allowed. */
typedef struct mgpt_gradcheck_report {
    char tensor[MGPT_NAME_SIZE]; /**< A parameter's name, or "input". */
    size_t index;                /**< The element's place in that tensor, counted row by row. */
    double analytic, numeric;    /**< Its gradient by the layer's methods, and by finite differences. */
    double relative_error;       /**< Their difference, over the larger of the two. */
    size_t checked;              /**< How many elements were compared. */
    MGPT_RESERVED;
} mgpt_gradcheck_report;

/** Builds `layers` (a sequence, or a model's layers) in float64 with random weights and input, and compares every
 *  element of every gradient with a central difference of step 1e-6. The layers' context must be on the CPU.
 *  `report` may be NULL.
 *  @return MGPT_ERROR_NUMERIC if an element fails, or if the methods overwrite where they must add, or the reverse. */
MGPT_API mgpt_status mgpt_check_gradients(const mgpt_layer *layers, const mgpt_gradcheck_options *options,
                                          mgpt_gradcheck_report *report);

MGPT_END_DECLS

#endif
