/* Builders for the two networks that predict the next token: the character MLP and the GPT. */
#ifndef MINIGPT_GPT_H
#define MINIGPT_GPT_H

#include <minigpt/layers.h>
#include <minigpt/model.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_mlp_options {
    size_t vocabulary;          /**< The number of different tokens. Required. */
    size_t context;             /**< How many tokens a prediction sees. Default: 8. */
    size_t width;               /**< The length of one token's vector. Default: 24. */
    size_t hidden;              /**< The width of the hidden layer. Default: 128. */
    mgpt_activation activation; /**< The hidden layer's function. Default: MGPT_TANH. */
    double dropout;             /**< The share of the hidden layer that is dropped in training. */
    MGPT_RESERVED;
} mgpt_mlp_options;

/** Checks the options and replaces each zero by its default. */
MGPT_API mgpt_status mgpt_mlp_fill_defaults(mgpt_mlp_options *options);

/** The MLP of Bengio et al. (2003): a row of `context` ids, oldest first, to the logits of the next token.
 *  Parameters: embedding.table, hidden.weight, hidden.bias, head.weight, head.bias.
 *  `model_options` may be NULL, and its `input` is ignored. */
MGPT_API mgpt_status mgpt_mlp_create(mgpt_context *context, const mgpt_mlp_options *options,
                                     const mgpt_model_options *model_options, mgpt_model **model);

/** A family of models. There is one block, and a family only gives the defaults of the features below.
 *
 *   modern   RMSNorm with no gain, also on q and k; RoPE; ReLU²; its own head. It learns fastest from nothing.
 *   gpt2     LayerNorm; learned positions; GELU; biases; a tied head.
 *   llama    RMSNorm; RoPE; SwiGLU; a tied head. Also Llama 2 and 3, TinyLlama and SmolLM2.
 *   qwen2    As llama, with biases on q, k and v. Also Qwen2.5.
 *   qwen3    As llama, with QK-norm.
 *   gemma3   Gains of 1 + w, before and after each half of a block; QK-norm; GeGLU; scaled embeddings; sliding windows.
 *   bert     An encoder: as gpt2, but not causal, with its norms after, the exact GELU and no head. */
typedef enum mgpt_architecture {
    MGPT_MODERN = 1,
    MGPT_GPT2,
    MGPT_LLAMA,
    MGPT_QWEN2,
    MGPT_QWEN3,
    MGPT_GEMMA3,
    MGPT_BERT
} mgpt_architecture;

/** The names of the families from MGPT_MODERN on ("modern", "gpt2", "llama", …), ending with NULL. */
MGPT_API extern const char *const mgpt_architecture_names[];

/** A feature that a model has or lacks. Zero leaves it to the family. */
typedef enum mgpt_switch { MGPT_ON = 1, MGPT_OFF } mgpt_switch;

typedef enum mgpt_head {
    MGPT_HEAD_TIED = 1, /**< The head's weight is the embedding table. */
    MGPT_HEAD_OWN,      /**< The head has a weight of its own. */
    MGPT_HEAD_NONE      /**< The model gives its last hidden states in place of logits. */
} mgpt_head;

typedef enum mgpt_norm_kind {
    MGPT_LAYER_NORM = 1,   /**< LayerNorm, with a gain, and a bias if the biases are MGPT_BIASES_ALL. */
    MGPT_RMS_NORM,         /**< RMSNorm with a gain. */
    MGPT_RMS_NORM_NO_GAIN, /**< RMSNorm with no parameter. */
    MGPT_RMS_NORM_OFFSET   /**< RMSNorm that multiplies by 1 + gain. */
} mgpt_norm_kind;

/** Where the norms stand around f, which is attention or the feed-forward layer. */
typedef enum mgpt_norm_place {
    MGPT_PRE_NORM = 1, /**< x + f(norm(x)), and one more norm after the last block. */
    MGPT_POST_NORM,    /**< norm(x + f(x)), and one more norm before the first block. */
    MGPT_SANDWICH_NORM /**< x + norm(f(norm(x))), and one more norm after the last block. */
} mgpt_norm_place;

typedef enum mgpt_biases {
    MGPT_BIASES_NONE = 1, /**< No layer has a bias. */
    MGPT_BIASES_QKV,      /**< Only the queries, keys and values have one. */
    MGPT_BIASES_ALL       /**< Every LayerNorm and every Linear layer but the head has one. */
} mgpt_biases;

typedef enum mgpt_position_kind {
    MGPT_POSITIONS_ROTARY = 1, /**< RoPE: each query and key is rotated by angles that grow with its position. */
    MGPT_POSITIONS_LEARNED     /**< A learned vector for each position is added to the embeddings. */
} mgpt_position_kind;

/** A member that is zero takes the default that its comment gives, or else the family's. */
typedef struct mgpt_gpt_options {
    mgpt_architecture architecture; /**< The family. Default: MGPT_MODERN. */
    size_t vocabulary;              /**< The number of different tokens. Required. */
    size_t context;                 /**< The most tokens that attention sees. Default: 64. */
    size_t width;                   /**< The length of the vector that stands for a token. Default: 128. */
    size_t blocks;                  /**< The number of blocks. Default: 4. */
    size_t heads;                   /**< The number of query heads. Default: what makes a head closest to 32 wide. */
    size_t kv_heads;            /**< The number of key and value heads; fewer than `heads` is GQA. Default: `heads`. */
    size_t head_size;           /**< The width of one head. Default: width / heads, which must then be whole. */
    size_t hidden;              /**< The inputs of feed_forward.down. Default: 4·width, or 8/3·width if gated. */
    mgpt_activation activation; /**< The function in the feed-forward layers. */
    mgpt_head head;             /**< What turns the last hidden states into logits. */
    bool no_bias;               /**< Leaves out every bias, whatever `biases` says. */
    double rotary_base;         /**< The base of RoPE's frequencies. Learned positions have none. */
    double norm_epsilon;        /**< What a norm adds to the variance. Default: 1e-5. */
    double dropout;             /**< The share dropped from the embeddings and from each half of a block. */
    mgpt_lora_options lora;     /**< Adapters on the four matrices of every block; all else is then frozen. */

    mgpt_norm_kind norm;            /**< The kind of every norm. */
    mgpt_norm_place norm_place;     /**< Where a block has its norms. */
    mgpt_biases biases;             /**< Which layers have a bias. */
    mgpt_position_kind positions;   /**< How the model knows a token's position. */
    mgpt_switch qk_norm;            /**< RMSNorm on each head's query and key, with a gain like that of `norm`. */
    mgpt_switch scale_embeddings;   /**< Multiplies the embeddings by √width. */
    mgpt_switch causal;             /**< Hides later tokens from attention. An encoder has it off. */
    mgpt_rope_scaling rope_scaling; /**< Stretches RoPE for long texts, in the blocks with no sliding window. */
    size_t query_scalar;            /**< Attention divides its scores by the root of this. Default: `head_size`. */
    size_t window;                  /**< A sliding window: how many tokens attention sees in most blocks. */
    size_t full_every;              /**< With a window, the last of every so many blocks sees the whole context. */
    double window_rotary_base;      /**< RoPE's base in the blocks with a window. Default: `rotary_base`. */
    size_t token_types;             /**< With learned positions, the rows of BERT's table of segments. */
    MGPT_RESERVED;
} mgpt_gpt_options;

/** Checks the options and replaces each zero by its default. */
MGPT_API mgpt_status mgpt_gpt_fill_defaults(mgpt_gpt_options *options);

/** A GPT: one id in each row, to the logits of the next token. `model_options` may be NULL, and its `input` is ignored.
 *  With V the vocabulary, E the width, D the head size, H `hidden` and N a block from 0, its parameters are:
 *
 *      embedding.table                    (V, E)
 *      positions.table                    (context, E)                  if positions are learned
 *      blockN.attention_norm.gain         (1, E)                        unless norms have no gain
 *      blockN.attention.qkv.weight        ((heads + 2·kv_heads)·D, E)   the rows of q, then k, then v
 *      blockN.attention.output.weight     (E, heads·D)
 *      blockN.feed_forward_norm.gain      (1, E)
 *      blockN.feed_forward.up.weight      (H, E)                        if gated (2·H, E), the gate's rows first
 *      blockN.feed_forward.down.weight    (E, H)
 *      norm.gain                          (1, E)                        embedding_norm.gain with MGPT_POST_NORM
 *      head.weight                        (V, E)                        with MGPT_HEAD_OWN
 *
 *  A `bias` stands beside its gain or weight, and so do LoRA's `lora_down` and `lora_up`. layers.h names the parameters
 *  of QK-norm, of sandwich norms and of token types. */
MGPT_API mgpt_status mgpt_gpt_create(mgpt_context *context, const mgpt_gpt_options *options,
                                     const mgpt_model_options *model_options, mgpt_model **model);

MGPT_END_DECLS

#endif
