/* The inside of layers and models. */
#ifndef MINIGPT_RUNTIME_MODEL_H
#define MINIGPT_RUNTIME_MODEL_H

#include "core/array.h"
#include "core/context.h"
#include "core/tensor.h"

#include <minigpt/model.h>

struct mgpt_layer {
    const mgpt_layer_type *type;
    mgpt_layer_type vtable; /* A copy of `*type`, in which the members that an older header lacked are zero. */
    void *data;
    mgi_array parts; /* Pointers to the layers within it. */
    mgpt_shape input, output;
    size_t number; /* From 0 in its model, in the order of declaration. */

    mgpt_context *context;
    mgpt_model *model; /* NULL in a sequence that only describes a model. */
    mgpt_layer *parent;
    size_t given_parts;
    size_t tree_size; /* Counts itself and every layer below it. */
    enum { UNDECLARED, DECLARING, DECLARED } state;
    mgpt_parameter first_parameter, end_parameter; /* The range that it and its parts declared. */
    bool mixes_rows; /* It, or a part of it, computes one row from others of its sequence, as attention does. */
    char name[MGPT_NAME_SIZE], path[MGPT_NAME_SIZE];
};

/* The root of every model. */
extern const mgpt_layer_type mgi_sequence_type;

typedef struct model_parameter {
    mgpt_tensor weight;
    mgpt_role role;
    bool frozen, may_be_narrow;
    bool shared; /* Its buffer belongs to another model, so it is neither written nor freed through this one. */
    double mean, deviation;
    char name[MGPT_NAME_SIZE];
} model_parameter;

typedef struct kv_cache_shape {
    size_t window, width;
    size_t heads; /* 0 if the layer did not say. */
} kv_cache_shape;

struct mgpt_model {
    mgpt_context *context;
    mgpt_layer *root;
    mgpt_dtype dtype;
    mgi_array parameter_array;
    model_parameter *parameters; /* The items of that array. Number 0 is "none", and has an absent weight. */
    size_t parameter_count;
    mgpt_parameter *by_name; /* A hash table, with twice the array's capacity. */
    mgi_array kv_caches;     /* A kv_cache_shape for each attention layer. */
    size_t layer_count;
    const mgpt_layer *pooling;               /* The part of the root that pools, or NULL. */
    const mgpt_layer *needs_whole_sequences; /* A layer that cannot work from a KV cache, or NULL. */
    size_t weights, trainable_weights;
    uint64_t freezes; /* Counts changes to what is frozen, which outdate runs and optimizers. */
    bool explained;   /* Whether the message of a failed declaration names its layer yet. */
    void (*release)(void *owner);
    void *owner;
};

/* Makes room for one more parameter. */
mgpt_status mgi_reserve_parameter(mgpt_model *model);

/* Fails unless each setting is in range, and a model file would keep every byte that is set. */
mgpt_status mgi_check_settings(const mgpt_layer *layer);

/* The bytes after a listed member, fewer than eight, that may be padding. They may as well be a small member that the
 * table omits, and C gives no way to tell. */
typedef struct mgi_padding {
    size_t offset, size;
} mgi_padding;

mgi_padding mgi_padding_after(const mgpt_setting *table, size_t settings_size, const mgpt_setting *member);

/* Copies a layer's settings and the parts that were given to it, for `model`. */
mgpt_status mgi_layer_copy(const mgpt_layer *source, mgpt_model *model, mgpt_layer **copy);
void mgi_layer_destroy(mgpt_layer *layer);

/* Joins two names with a dot, unless one is empty. */
mgpt_status mgi_join_names(const char *prefix, const char *name, char joined[MGPT_NAME_SIZE]);
uint64_t mgi_hash_name(const char *name);

/* Fails unless every parameter has values. */
mgpt_status mgi_model_check_weights(const mgpt_model *model);

/* Whether the parameter has values that its model may change in place. */
static inline bool parameter_is_writable(const model_parameter *parameter) {
    return parameter->weight.buffer && !parameter->weight.buffer->borrowed && !parameter->shared;
}

/* mgpt_model_write for values that `fill` writes straight into place. The target has `dtype`, or else the model's type.
 */
typedef mgpt_status (*mgi_filler)(const void *source, mgpt_view target);
mgpt_status mgi_model_fill(mgpt_model *model, mgpt_parameter parameter, mgpt_dtype dtype, mgi_filler fill,
                           const void *source);

/* Has a parameter use `weight`, which another model on the same context holds, with no copy. That model must outlive
 * this one, or be given to mgi_model_inherit. Training works on a copy. */
void mgi_model_share(mgpt_model *model, mgpt_parameter parameter, mgpt_tensor weight);

/* Destroys `donor`, after `heir` has taken over the weights that it shares with it, and the memory behind them. */
void mgi_model_inherit(mgpt_model *heir, mgpt_model *donor);

/* Gives each trainable weight a buffer of its own, in the model's type. The second gives the bytes that takes. */
mgpt_status mgi_model_own_weights(mgpt_model *model);
size_t mgi_model_unowned_bytes(const mgpt_model *model);

/* A slab holds one tensor for each trainable parameter, in order, each at a multiple of the cache line. */
typedef struct mgi_slab {
    mgpt_tensor all; /* One row. */
    size_t *starts;  /* Of each parameter, and then the end. A frozen one is empty. */
    const mgpt_model *model;
    uint64_t freezes;
} mgi_slab;

size_t mgi_slab_bytes(const mgpt_model *model);
mgpt_status mgi_slab_create(const mgpt_model *model, mgi_slab *slab);
void mgi_slab_destroy(mgi_slab *slab);
mgpt_status mgi_slab_check(const mgi_slab *slab);

/* Absent for a frozen parameter, for none, and in a slab that was never created. */
static inline mgpt_tensor slab_tensor(const mgi_slab *slab, mgpt_parameter parameter) {
    if (!slab->starts || parameter > slab->model->parameter_count ||
        slab->starts[parameter] == slab->starts[parameter + 1]) {
        return mgpt_absent();
    }
    const mgpt_tensor *weight = &slab->model->parameters[parameter].weight;
    return mgpt_carve(slab->all, slab->starts[parameter], weight->rows, weight->cols);
}

/* The part of a slab that belongs to a layer and its parts, as one row. */
static inline mgpt_tensor slab_of_layer(const mgi_slab *slab, const mgpt_layer *layer) {
    const size_t start = slab->starts[layer->first_parameter];
    return mgpt_carve(slab->all, start, 1, slab->starts[layer->end_parameter] - start);
}

#endif
