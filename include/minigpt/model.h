/* A model: a tree of layers and their named parameters. Any number of threads may use it while none changes it. */
#ifndef MINIGPT_MODEL_H
#define MINIGPT_MODEL_H

#include <minigpt/layer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_model mgpt_model;

typedef struct mgpt_model_options {
    mgpt_shape input; /**< What one row of the input holds. Required. */
    uint64_t seed;    /**< The seed of the starting weights. */
    mgpt_dtype dtype; /**< MGPT_F32, or MGPT_F64, in which case all real data given to the model are doubles. */
    /** Allocates no weights: for learning a model's size, or for a loader that will set every parameter. */
    bool no_weights;
    MGPT_RESERVED;
} mgpt_model_options;

/** Makes a model from a copy of `layers`: a sequence from mgpt_sequence_create, or another model's layers. */
MGPT_API mgpt_status mgpt_model_create(const mgpt_layer *layers, const mgpt_model_options *options, mgpt_model **model);
MGPT_API void mgpt_model_destroy(mgpt_model *model);

/** Makes a model with the same layers, weights and frozen parameters, which shares no memory with `model`. */
MGPT_API mgpt_status mgpt_model_copy(const mgpt_model *model, mgpt_model **copy);

/** Copies all the weights to a model with the same parameters, which no other thread may be using. The target's runs
 *  stay valid. Between a model and its copy it allocates nothing, unless they have bfloat16 or quantized weights. */
MGPT_API mgpt_status mgpt_model_copy_weights(const mgpt_model *source, mgpt_model *target);

typedef struct mgpt_model_info {
    mgpt_context *context;             /**< The context that its layers were made in. */
    const mgpt_layer *layers;          /**< The sequence at the root. */
    mgpt_shape input, output;          /**< What one row of the input and one row of the output hold. */
    mgpt_dtype dtype;                  /**< The type that it computes in: MGPT_F32 or MGPT_F64. */
    size_t parameter_count;            /**< Parameters are numbered from 1 to this. */
    size_t weights, trainable_weights; /**< How many numbers all parameters hold, and those not frozen. */
    bool pools; /**< The output has one row for each sequence, and not one for each row of the input. */
    MGPT_RESERVED;
} mgpt_model_info;

MGPT_API mgpt_model_info mgpt_model_get_info(const mgpt_model *model);

typedef struct mgpt_parameter_info {
    const char *name; /**< The full name, such as "block0.attention.qkv.weight". NULL if there is no such parameter. */
    mgpt_tensor weight; /**< Its shape is right even before it has a buffer. Change it with mgpt_model_write. */
    mgpt_role role;     /**< What it does, which optimizers go by. */
    bool frozen;        /**< Training leaves it as it is. */
} mgpt_parameter_info;

MGPT_API mgpt_parameter_info mgpt_model_parameter(const mgpt_model *model, mgpt_parameter parameter);

/** The parameter with this full name, or 0. */
MGPT_API mgpt_parameter mgpt_model_find(const mgpt_model *model, const char *name);

/** Copies a parameter's values out, converting them to `dtype`. */
MGPT_API mgpt_status mgpt_model_read(const mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, void *values);

/** Copies values in. The weight of a Linear or Embedding layer stays quantized until it is trained, and on the CPU it
 *  stays in bfloat16 too. All else takes the model's type. */
MGPT_API mgpt_status mgpt_model_write(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype,
                                      const void *values);

/** As mgpt_model_write, but uses `values` in place where it can, so they must outlive the model. It never writes
 *  to them: training works on a copy. */
MGPT_API mgpt_status mgpt_model_borrow(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype,
                                       const void *values);

/** Has mgpt_model_destroy call `release(owner)` last: for the memory behind borrowed weights. One for each model. */
MGPT_API mgpt_status mgpt_model_on_destroy(mgpt_model *model, void (*release)(void *owner), void *owner);

/** Gives a parameter its starting values. */
MGPT_API mgpt_status mgpt_model_initialize(mgpt_model *model, mgpt_parameter parameter, uint64_t seed);

/** Freezes or thaws the parameter with this name, or all those of the layer with this name; "" is the whole model.
 *  Do it before making the runs, optimizers or trainers that train the model. */
MGPT_API mgpt_status mgpt_model_freeze(mgpt_model *model, const char *name, bool frozen);

MGPT_END_DECLS

#endif
