/* The built-in layers. Each function appends one to `parent`, as mgpt_add_layer does. A layer takes the width of its
 * input from the layer before it, and its options are checked when a model is made. */
#ifndef MINIGPT_LAYERS_H
#define MINIGPT_LAYERS_H

#include <minigpt/sequence.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_embedding_options {
    size_t width;     /**< The width of one id's vector. Required. */
    double deviation; /**< The standard deviation of the starting values. Default: 0.1. */
    double scale;     /**< Multiplies the vectors, but not a head that is tied to the table. Default: 1. */
    MGPT_RESERVED;
} mgpt_embedding_options;

/** Replaces each id of a row by its vector: (rows, n) ids to (rows, n·width). Parameter: table (symbols, width). */
MGPT_API mgpt_status mgpt_add_embedding(mgpt_layer *parent, const char *name, const mgpt_embedding_options *options);

typedef struct mgpt_positions_options {
    size_t length;    /**< The length of the longest sequence. Required. */
    double deviation; /**< The standard deviation of the starting values. Default: 0.02. */
    size_t types; /**< Adds BERT's token types, as type_table (types, width). Every row has type 0. Default: none. */
    MGPT_RESERVED;
} mgpt_positions_options;

/** Adds a learned vector for each position. Parameter: table (length, width). */
MGPT_API mgpt_status mgpt_add_positions(mgpt_layer *parent, const char *name, const mgpt_positions_options *options);

/** A low-rank adapter (LoRA) beside a weight W: the layer computes with W + scale·lora_up·lora_down. */
typedef struct mgpt_lora_options {
    size_t rank;  /**< The inner size of the two matrices. Default: no adapter. */
    double scale; /**< Multiplies their product; other libraries give it as alpha / rank. Default: 1. */
} mgpt_lora_options;

typedef struct mgpt_linear_options {
    size_t outputs; /**< The width of y. Required. */
    bool no_bias;   /**< Leaves out b. */
    bool is_head;   /**< Gives the weight MGPT_ROLE_HEAD, which optimizers may move at a rate of its own. */
    /** The standard deviation of the starting weights. Default: 1/√inputs. MGPT_ZERO starts them at zero. */
    double deviation;
    char tied_to[MGPT_NAME_SIZE]; /**< The full name of an earlier parameter to use as the weight. */
    mgpt_lora_options lora;       /**< An adapter beside the weight. Default: none. */
    MGPT_RESERVED;
} mgpt_linear_options;

/** y = x·Wᵀ + b. Parameters: weight (outputs, inputs), bias (1, outputs); with an adapter, also
 *  lora_down (rank, inputs) and lora_up (outputs, rank), which starts at zero. */
MGPT_API mgpt_status mgpt_add_linear(mgpt_layer *parent, const char *name, const mgpt_linear_options *options);

MGPT_API mgpt_status mgpt_add_activation(mgpt_layer *parent, const char *name, mgpt_activation function);

/** The names of the activations from MGPT_IDENTITY on ("identity", "tanh", …), ending with NULL. */
MGPT_API extern const char *const mgpt_activation_names[];

/** While training, zeroes each element with a probability below 1, and scales the rest to keep the mean. */
MGPT_API mgpt_status mgpt_add_dropout(mgpt_layer *parent, const char *name, double probability);

typedef struct mgpt_norm_options {
    bool rms;       /**< Chooses RMSNorm, which neither centres nor has a bias. Default: LayerNorm. */
    bool no_gain;   /**< Leaves out the gain. */
    bool no_bias;   /**< Leaves out the bias. */
    double epsilon; /**< Is added to the variance. Default: 1e-5. */
    size_t groups;  /**< Cuts each row into equal groups, normalised apart, that share the gain and bias. Default: 1. */
    bool offset_gain; /**< Multiplies by 1 + gain, with a gain that starts at 0. */
    MGPT_RESERVED;
} mgpt_norm_options;

/** Normalises each row. Parameters: gain and bias (1, width / groups). */
MGPT_API mgpt_status mgpt_add_norm(mgpt_layer *parent, const char *name, const mgpt_norm_options *options);

/** Adds an empty sequence f that computes x + f(x); mgpt_last_part then gives it. */
MGPT_API mgpt_status mgpt_add_residual(mgpt_layer *parent, const char *name);

typedef enum mgpt_pooling {
    MGPT_POOL_LAST = 1, /**< Takes the last row: under causal attention, only that one has seen all the others. */
    MGPT_POOL_FIRST,    /**< Takes the first row, where BERT has its [CLS] token. */
    MGPT_POOL_MEAN      /**< Takes the mean of all the rows. */
} mgpt_pooling;

/** The names of the kinds from MGPT_POOL_LAST on ("last", "first", "mean"), ending with NULL. */
MGPT_API extern const char *const mgpt_pooling_names[];

/** Turns each sequence into one row. Later layers, the model's output and its targets then have one row for each
 *  sequence. `parent` must be the model's own sequence, and batches cannot have streams. */
MGPT_API mgpt_status mgpt_add_pooling(mgpt_layer *parent, const char *name, mgpt_pooling kind);

/** The two Linear layers of attention or of a feed-forward layer: one leads in, and one leads out. */
typedef struct mgpt_projection_options {
    bool no_bias;                             /**< Leaves out the biases of both. */
    double input_deviation, output_deviation; /**< Each one's `deviation`, as in mgpt_linear_options. */
    mgpt_lora_options lora;                   /**< An adapter beside each of the two weights. Default: none. */
} mgpt_projection_options;

typedef struct mgpt_mha_options {
    size_t heads;       /**< The number of query heads. Default: 1. */
    size_t kv_heads;    /**< The number of key and value heads; fewer than `heads`, and dividing it, is GQA. */
    size_t head_size;   /**< The width of one head. Default: width / heads, which must then be whole. */
    size_t window;      /**< A sliding window: how many positions a query sees, its own included. Default: all. */
    double rotary_base; /**< Turns on rotary positions (RoPE), over split halves of a head; 10,000 is usual. */
    bool norm_qk;       /**< Turns on QK-norm: RMSNorm on each head's query and key, before RoPE. */
    mgpt_projection_options projections; /**< The options of the parts qkv and output. */
    bool no_output_bias;                 /**< Leaves out the bias of the output, and keeps those of q, k and v. */
    bool qk_gain;        /**< Gives QK-norm the parameters q_norm.gain and k_norm.gain (1, head_size). */
    bool qk_offset_gain; /**< The `offset_gain` of QK-norm. */
    bool bidirectional;  /**< Each row sees its whole sequence, as in an encoder. It rules out a window, and streams. */
    double scale;        /**< Multiplies the scores q·k. Default: 1/√head_size. */
    mgpt_rope_scaling rope_scaling; /**< Stretches RoPE over a longer context. Default: none. */
    double qk_epsilon;              /**< The `epsilon` of QK-norm. Default: 1e-6. */
    MGPT_RESERVED;
} mgpt_mha_options;

/** Multi-head attention, causal by default. Parts: qkv (Linear; its outputs are all q, then k, then v), output (Linear)
 *  and, with QK-norm, q_norm and k_norm. */
MGPT_API mgpt_status mgpt_add_mha(mgpt_layer *parent, const char *name, const mgpt_mha_options *options);

typedef struct mgpt_feed_forward_options {
    size_t hidden;                       /**< The width after the activation. Default: 4·width. */
    mgpt_activation activation;          /**< The function between the two Linear layers. Default: MGPT_GELU. */
    mgpt_projection_options projections; /**< The options of the parts up and down. */
    MGPT_RESERVED;
} mgpt_feed_forward_options;

/** Parts: up (Linear; for a gated activation its outputs are the gate, then the value), activation, down (Linear). */
MGPT_API mgpt_status mgpt_add_feed_forward(mgpt_layer *parent, const char *name,
                                           const mgpt_feed_forward_options *options);

typedef struct mgpt_block_options {
    mgpt_mha_options attention;             /**< The first half's f. */
    mgpt_feed_forward_options feed_forward; /**< The second half's f. */
    mgpt_norm_options norm;                 /**< The options of each of the block's own norms. */
    bool norm_after;                        /**< Each half computes norm(x + f(x)). Default: x + f(norm(x)). */
    double dropout;                         /**< The probability of dropout on each f's output. */
    bool norm_both;                         /**< Each half computes x + output_norm(f(norm(x))). */
    MGPT_RESERVED;
} mgpt_block_options;

/** The transformer block. Its parameters are under attention_norm, attention, feed_forward_norm and feed_forward; with
 *  `norm_both`, also under attention_output_norm and feed_forward_output_norm. */
MGPT_API mgpt_status mgpt_add_block(mgpt_layer *parent, const char *name, const mgpt_block_options *options);

/** The layer type with this name, among the context's own and then the built-in ones, or NULL. */
MGPT_API const mgpt_layer_type *mgpt_find_layer_type(const mgpt_context *context, const char *name);

MGPT_END_DECLS

#endif
