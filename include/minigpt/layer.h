/* What a layer is, and what its methods may call. The built-in layers use nothing else.
 *
 * A layer maps a matrix x to a matrix y with as many rows: one for each example, or for each position of a sequence.
 * Only pooling changes their number. */
#ifndef MINIGPT_LAYER_H
#define MINIGPT_LAYER_H

#include <minigpt/ops.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_layer mgpt_layer;
typedef struct mgpt_run mgpt_run;
typedef struct mgpt_optimizer mgpt_optimizer;
typedef struct mgpt_plan mgpt_plan;

enum {
    MGPT_NAME_SIZE = 128,    /**< Bytes in the full name of a layer or a parameter, with its terminator. */
    MGPT_MAX_DEPTH = 32,     /**< Layers within layers. */
    MGPT_MAX_LAYERS = 65536, /**< Layers in a model, counting parts. */
    MGPT_MAX_SIZE = 1 << 30  /**< Any one dimension. */
};

/** What one row holds. */
typedef struct mgpt_shape {
    size_t width;   /**< How many numbers or ids there are in a row. */
    size_t symbols; /**< 0 for real numbers. Otherwise the row holds int32 ids, from 0 to `symbols` − 1. */
} mgpt_shape;

typedef enum mgpt_setting_kind {
    MGPT_SETTING_SIZE,   /**< size_t, at most MGPT_MAX_SIZE */
    MGPT_SETTING_REAL,   /**< double, finite */
    MGPT_SETTING_FLAG,   /**< bool */
    MGPT_SETTING_CHOICE, /**< an enum; `choices` names its values from 1, and ends with NULL */
    MGPT_SETTING_NAME,   /**< char[MGPT_NAME_SIZE] */
    MGPT_SETTING_COUNT   /**< uint64_t; in a layer, at most INT64_MAX */
} mgpt_setting_kind;

/** One member of a layer's settings, so that a model file can store it and rebuild the layer. */
typedef struct mgpt_setting {
    const char *name;           /**< What a model file calls it. */
    mgpt_setting_kind kind;     /**< The member's C type. */
    size_t offset;              /**< Where it lies in the settings, from offsetof. */
    const char *const *choices; /**< The names of a choice's values; NULL for the other kinds. */
} mgpt_setting;

/** The vtable. It must outlive its layers. `plan`, `destroy`, and for a layer with no parameters or parts
 *  `calc_delta_weights` and `update_weights`, may be NULL. Methods may run on several threads at once, each with its
 *  own run, so all but `declare` leave the layer unchanged. */
typedef struct mgpt_layer_type {
    size_t size;      /**< Set it to sizeof(mgpt_layer_type), so that a later library knows which members it has. */
    const char *name; /**< What model files and messages call the type. */

    /** A layer's data is `data_size` bytes: first its settings, which hold no pointers, then zeros for `declare`. */
    size_t data_size, settings_size;
    /** Lists every member of the settings, and ends with an entry that has no name. A model whose layer sets a member
     *  that is not listed is refused; bytes that could be padding are saved as they are. NULL will do for a layer that
     *  has no settings, or is never saved. */
    const mgpt_setting *settings;

    /** Checks the settings and the input, fills in defaults, declares parameters and parts, and gives the output. */
    mgpt_status (*declare)(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output);
    /** Asks for the tensors that the methods need besides their arguments, and plans the parts. */
    mgpt_status (*plan)(const mgpt_layer *layer, mgpt_plan *plan);

    /** Overwrites y. */
    mgpt_status (*forward)(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y);
    /** Overwrites dx, unless it is absent, and changes no parameter's gradient. */
    mgpt_status (*calc_hidden_gradient)(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx);
    /** Adds to the parameters' gradients. It follows `calc_hidden_gradient`. */
    mgpt_status (*calc_delta_weights)(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy);
    /** Hands each parameter to mgpt_update_parameter. */
    mgpt_status (*update_weights)(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer);

    /** Frees what `declare` allocated. Also called if `declare` failed or never ran. */
    void (*destroy)(mgpt_layer *layer);
} mgpt_layer_type;

/* ---- Trees of layers ---- */

/** Appends a part to `parent`, which owns it. `settings` is copied; NULL means zeros. `name` holds letters, digits,
 *  `_` and `.`, and prefixes the names of the part's parameters; "" adds no prefix, and NULL uses the part's index. */
MGPT_API mgpt_status mgpt_add_layer(mgpt_layer *parent, const char *name, const mgpt_layer_type *type,
                                    const void *settings);

MGPT_API size_t mgpt_part_count(const mgpt_layer *layer);
MGPT_API mgpt_layer *mgpt_part(const mgpt_layer *layer, size_t index);
MGPT_API mgpt_layer *mgpt_last_part(const mgpt_layer *layer);

/** The layer's settings, and after them whatever `declare` stored. */
MGPT_API void *mgpt_layer_data(const mgpt_layer *layer);
MGPT_API mgpt_context *mgpt_layer_context(const mgpt_layer *layer);

typedef struct mgpt_layer_info {
    const mgpt_layer_type *type; /**< The vtable that it was added with. */
    const char *name;            /**< Its name within its parent. */
    const char *path;            /**< Its full name. This and the shapes are known once the layer is in a model. */
    mgpt_shape input, output;    /**< What one row of x and one row of y hold. */
    size_t given_parts;          /**< How many of its parts were added from outside; `declare` made the rest. */
} mgpt_layer_info;

MGPT_API mgpt_layer_info mgpt_layer_get_info(const mgpt_layer *layer);

/* ---- For declare ---- */

/** Names a parameter within its model. 0 is none: its weight and gradient are absent, and updating it does nothing. */
typedef size_t mgpt_parameter;

/** What a parameter does, for optimizers that treat the kinds differently. */
typedef enum mgpt_role {
    MGPT_ROLE_MATRIX,    /**< Maps one hidden vector to another. */
    MGPT_ROLE_EMBEDDING, /**< A table of rows. */
    MGPT_ROLE_HEAD,      /**< Gives the model's output. */
    MGPT_ROLE_VECTOR     /**< A bias or a gain. It never decays. */
} mgpt_role;

typedef struct mgpt_parameter_spec {
    const char *name;       /**< Its name within the layer. */
    size_t rows, cols;      /**< Its shape. */
    mgpt_role role;         /**< Decides its learning rate and whether it decays. */
    double mean, deviation; /**< The normal distribution that its values start from. */
    bool may_be_narrow;     /**< It is used only as `b` of a product or as a table, so it can stay quantized. */
    MGPT_RESERVED;
} mgpt_parameter_spec;

MGPT_API mgpt_status mgpt_declare_parameter(mgpt_layer *layer, const mgpt_parameter_spec *spec,
                                            mgpt_parameter *parameter);

/** Shares the (rows, cols) parameter that an earlier layer declared, by its full name. */
MGPT_API mgpt_status mgpt_declare_tied(mgpt_layer *layer, const char *name, size_t rows, size_t cols,
                                       mgpt_parameter *parameter);

/** Gives the layer a KV cache in every stream: a ring buffer of the last `window` keys and values, each of `heads`
 *  heads. 0 is a window with no limit. `ring` gets the cache's number, for mgpt_attention. */
MGPT_API mgpt_status mgpt_declare_kv_cache(mgpt_layer *layer, size_t window, size_t heads, size_t head_size,
                                           size_t *ring);

/** The same for a layer that gives only the whole width. Its streams can be copied only at the same capacity. */
MGPT_API mgpt_status mgpt_declare_ring(mgpt_layer *layer, size_t window, size_t width, size_t *ring);

/** Says that a row's output depends on later rows too, so that batches with streams are refused. */
MGPT_API mgpt_status mgpt_declare_whole_sequences(mgpt_layer *layer);

/** Says that, and also that y has one row for each sequence. The layer must be in the model's own sequence. */
MGPT_API mgpt_status mgpt_declare_pooling(mgpt_layer *layer);

/** Calls the `declare` of one of the layer's parts. */
MGPT_API mgpt_status mgpt_declare_part(mgpt_layer *part, mgpt_shape input, mgpt_shape *output);

/* ---- For plan ---- */

typedef enum mgpt_lifetime {
    MGPT_FOR_CALL,     /**< Scratch: valid within one method. */
    MGPT_FOR_BACKWARD, /**< From `forward` to the end of the backward pass. Scratch in a run that only infers. */
    MGPT_FOR_DELTA     /**< From `calc_hidden_gradient` to `calc_delta_weights`. Absent in a run that only infers. */
} mgpt_lifetime;

/** Asks for a tensor with `width` columns and a row for each row of the layer's x. The layer numbers its slots from 0,
 *  and asks for them before it plans its parts. */
MGPT_API mgpt_status mgpt_plan_slot(mgpt_plan *plan, const mgpt_layer *layer, size_t slot, size_t width,
                                    mgpt_lifetime lifetime);
MGPT_API mgpt_status mgpt_plan_part(mgpt_plan *plan, const mgpt_layer *part);

/** Whether the run has a backward pass. */
MGPT_API bool mgpt_plan_trains(const mgpt_plan *plan);

/* ---- For the four methods ---- */

MGPT_API mgpt_queue *mgpt_run_queue(const mgpt_run *run);
MGPT_API bool mgpt_run_trains(const mgpt_run *run); /**< What mgpt_plan_trains said. */
MGPT_API mgpt_tensor mgpt_slot(const mgpt_run *run, const mgpt_layer *layer, size_t slot);
MGPT_API mgpt_tensor mgpt_weight(const mgpt_run *run, mgpt_parameter parameter);

/** How the rows form sequences, for a layer that takes only one length. It then fails on a batch with `lengths`. */
MGPT_API mgpt_sequences mgpt_run_sequences(const mgpt_run *run);

/** Consecutive sequences of one length. A batch with no `lengths` is a single bucket. */
typedef struct mgpt_bucket {
    mgpt_sequences sequences;         /**< Their count, length and streams, as the operations take them. */
    size_t first_sequence, first_row; /**< Where they start in the batch. */
} mgpt_bucket;

/** Steps to the sequences that follow: `for (mgpt_bucket bucket = {0}; mgpt_next_bucket(run, &bucket);)`. */
MGPT_API bool mgpt_next_bucket(const mgpt_run *run, mgpt_bucket *bucket);

/** The rows of `x` that belong to a bucket. */
static inline mgpt_tensor mgpt_bucket_rows(mgpt_bucket bucket, mgpt_tensor x) {
    return mgpt_rows(x, bucket.first_row, bucket.sequences.count * bucket.sequences.length);
}

/** The gradient of the summed loss since the last update. Absent if the parameter is frozen. */
MGPT_API mgpt_tensor mgpt_gradient(const mgpt_run *run, mgpt_parameter parameter);

/** Whether this pass trains. If so, `noise` is this layer's for this pass: the same forwards and backwards. */
MGPT_API bool mgpt_run_noise(const mgpt_run *run, const mgpt_layer *layer, mgpt_noise *noise);

/** Has the optimizer move one parameter and clear its gradient. A tied one moves once a step, a frozen one never. */
MGPT_API mgpt_status mgpt_update_parameter(mgpt_optimizer *optimizer, mgpt_run *run, mgpt_parameter parameter);

/** Call a layer's method through its vtable, and time it if the run keeps a profile. */
MGPT_API mgpt_status mgpt_layer_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y);
MGPT_API mgpt_status mgpt_layer_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x,
                                                     mgpt_tensor dy, mgpt_tensor dx);
MGPT_API mgpt_status mgpt_layer_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x,
                                                   mgpt_tensor dy);
MGPT_API mgpt_status mgpt_layer_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer);

MGPT_END_DECLS

#endif
