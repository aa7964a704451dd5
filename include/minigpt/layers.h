/* The built-in layers. Each function appends one to `parent`, as mgpt_add_layer does. A layer takes the width of its
 * input from the layer before it, and its options are checked when a model is made. */
#ifndef MINIGPT_LAYERS_H
#define MINIGPT_LAYERS_H

#include <minigpt/sequence.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_embedding_options {
    size_t width;     /**< Of one id's vector. Required. */
    double deviation; /**< Of the starting values. Default: 0.1. */
    MGPT_RESERVED;
} mgpt_embedding_options;

/** Replaces each id of a row by its vector: (rows, n) ids to (rows, n·width). Parameter: table (symbols, width). */
MGPT_API mgpt_status mgpt_add_embedding(mgpt_layer *parent, const char *name, const mgpt_embedding_options *options);

typedef struct mgpt_positions_options {
    size_t length;    /**< The longest sequence. Required. */
    double deviation; /**< Default: 0.02. */
    MGPT_RESERVED;
} mgpt_positions_options;

/** Adds a learned vector for each position. Parameter: table (length, width). */
MGPT_API mgpt_status mgpt_add_positions(mgpt_layer *parent, const char *name, const mgpt_positions_options *options);

/** A low-rank adapter (LoRA) beside a weight W: the layer computes with W + scale·lora_up·lora_down. */
typedef struct mgpt_lora_options {
    size_t rank;  /**< Default: no adapter. */
    double scale; /**< Default: 1. */
} mgpt_lora_options;

typedef struct mgpt_linear_options {
    size_t outputs; /**< Required. */
    bool no_bias;
    bool is_head;                 /**< Gives the weight MGPT_ROLE_HEAD. */
    double deviation;             /**< Default: 1/√inputs. MGPT_ZERO starts the weight at zero. */
    char tied_to[MGPT_NAME_SIZE]; /**< The full name of an earlier parameter to use as the weight. */
    mgpt_lora_options lora;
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
    bool rms; /**< RMSNorm, which neither centres nor has a bias. Default: LayerNorm. */
    bool no_gain;
    bool no_bias;
    double epsilon; /**< Default: 1e-5. */
    MGPT_RESERVED;
} mgpt_norm_options;

/** Normalises each row. Parameters: gain and bias (1, width). */
MGPT_API mgpt_status mgpt_add_norm(mgpt_layer *parent, const char *name, const mgpt_norm_options *options);

/** Adds an empty sequence f that computes x + f(x); mgpt_last_part then gives it. */
MGPT_API mgpt_status mgpt_add_residual(mgpt_layer *parent, const char *name);

/** The two Linear layers of attention or of a feed-forward layer: one leads in, and one leads out. */
typedef struct mgpt_projection_options {
    bool no_bias;
    double input_deviation, output_deviation; /**< As in mgpt_linear_options. */
    mgpt_lora_options lora;
} mgpt_projection_options;

typedef struct mgpt_mha_options {
    size_t heads;       /**< Default: 1. */
    size_t kv_heads;    /**< Heads of keys and values; it divides `heads`. Default: `heads`. */
    size_t head_size;   /**< Default: width / heads, which must then be whole. */
    size_t window;      /**< How many positions a query sees, its own included. Default: all. */
    double rotary_base; /**< Turns on rotary positions, over split halves of a head; 10,000 is usual. */
    bool norm_qk;       /**< RMSNorm, with no gain, on each head's query and key. */
    mgpt_projection_options projections;
    MGPT_RESERVED;
} mgpt_mha_options;

/** Causal multi-head attention. Parts: qkv (Linear; its outputs are all q, then k, then v) and output (Linear). */
MGPT_API mgpt_status mgpt_add_mha(mgpt_layer *parent, const char *name, const mgpt_mha_options *options);

typedef struct mgpt_feed_forward_options {
    size_t hidden;              /**< Default: 4·width. */
    mgpt_activation activation; /**< Default: MGPT_GELU. */
    mgpt_projection_options projections;
    MGPT_RESERVED;
} mgpt_feed_forward_options;

/** Parts: up (Linear; for MGPT_SWIGLU its outputs are the gate, then the value), activation, down (Linear). */
MGPT_API mgpt_status mgpt_add_feed_forward(mgpt_layer *parent, const char *name,
                                           const mgpt_feed_forward_options *options);

typedef struct mgpt_block_options {
    mgpt_mha_options attention;
    mgpt_feed_forward_options feed_forward;
    mgpt_norm_options norm;
    bool norm_after; /**< norm(x + f(x)). Default: x + f(norm(x)). */
    double dropout;  /**< On the output of attention and of the feed-forward layer. */
    MGPT_RESERVED;
} mgpt_block_options;

/** The GPT block. Its parameters are under attention_norm, attention, feed_forward_norm and feed_forward. */
MGPT_API mgpt_status mgpt_add_block(mgpt_layer *parent, const char *name, const mgpt_block_options *options);

/** The layer type with this name, among the context's own and then the built-in ones, or NULL. */
MGPT_API const mgpt_layer_type *mgpt_find_layer_type(const mgpt_context *context, const char *name);

MGPT_END_DECLS

#endif
