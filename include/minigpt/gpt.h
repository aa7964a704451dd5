/* Builders for the two networks that predict the next token: the character MLP and the GPT. */
#ifndef MINIGPT_GPT_H
#define MINIGPT_GPT_H

#include <minigpt/layers.h>
#include <minigpt/model.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_mlp_options {
    size_t vocabulary;          /**< Required. */
    size_t context;             /**< Tokens that it sees. Default: 8. */
    size_t width;               /**< Of one token's vector. Default: 24. */
    size_t hidden;              /**< Default: 128. */
    mgpt_activation activation; /**< Default: MGPT_TANH. */
    double dropout;             /**< On the hidden layer. */
    MGPT_RESERVED;
} mgpt_mlp_options;

/** Checks the options and replaces each zero by its default. */
MGPT_API mgpt_status mgpt_mlp_fill_defaults(mgpt_mlp_options *options);

/** The MLP of Bengio et al. (2003): a row of `context` ids, oldest first, to the logits of the next token.
 *  Parameters: embedding.table, hidden.weight, hidden.bias, head.weight, head.bias.
 *  `model_options` may be NULL, and its `input` is ignored. */
MGPT_API mgpt_status mgpt_mlp_create(mgpt_context *context, const mgpt_mlp_options *options,
                                     const mgpt_model_options *model_options, mgpt_model **model);

/**                 modern                       gpt2               llama
 *   norm           RMSNorm with no gain,        LayerNorm          RMSNorm
 *                  also on q and k
 *   positions      rotary                       learned            rotary
 *   feed-forward   ReLU², 4·width               GELU, 4·width      SwiGLU, about 8/3·width
 *   biases         no                           yes                no
 *   head           its own, starting at zero    tied               tied */
typedef enum mgpt_architecture { MGPT_MODERN = 1, MGPT_GPT2, MGPT_LLAMA } mgpt_architecture;

/** The names of the architectures from MGPT_MODERN on ("modern", "gpt2", "llama"), ending with NULL. */
MGPT_API extern const char *const mgpt_architecture_names[];

/** Whether the head's weight is the embedding table. */
typedef enum mgpt_head { MGPT_HEAD_TIED = 1, MGPT_HEAD_OWN } mgpt_head;

typedef struct mgpt_gpt_options {
    mgpt_architecture architecture; /**< Default: MGPT_MODERN. */
    size_t vocabulary;              /**< Required. */
    size_t context;                 /**< Attention's window, and gpt2's count of positions. Default: 64. */
    size_t width;                   /**< Default: 128. */
    size_t blocks;                  /**< Default: 4. */
    size_t heads;                   /**< Default: the count that makes heads closest to 32 wide. */
    size_t kv_heads;                /**< Default: `heads`. */
    size_t head_size;               /**< Default: width / heads, which must then be whole. */
    size_t hidden;                  /**< The inputs of feed_forward.down. Default: the architecture's. */
    mgpt_activation activation;     /**< Default: the architecture's. */
    mgpt_head head;                 /**< Default: the architecture's. */
    bool no_bias;                   /**< Leaves gpt2 without biases. */
    double rotary_base;             /**< Default: 1,000 for modern, 10,000 for llama. gpt2 has none. */
    double norm_epsilon;            /**< Default: 1e-5. */
    double dropout;                 /**< On the embeddings, and on the output of each half of a block. */
    mgpt_lora_options lora;         /**< Adapters on the four matrices of every block; all else is then frozen. */
    MGPT_RESERVED;
} mgpt_gpt_options;

/** Checks the options and replaces each zero by its default. */
MGPT_API mgpt_status mgpt_gpt_fill_defaults(mgpt_gpt_options *options);

/** A GPT: one id in each row, to the logits of the next token. `model_options` may be NULL, and its `input` is ignored.
 *  With V the vocabulary, E the width, D the head size, H `hidden` and N a block from 0, its parameters are:
 *
 *      embedding.table                    (V, E)
 *      positions.table                    (context, E)                  gpt2 only
 *      blockN.attention_norm.gain         (1, E)                        modern has no gains
 *      blockN.attention.qkv.weight        ((heads + 2·kv_heads)·D, E)   the rows of q, then k, then v
 *      blockN.attention.output.weight     (E, heads·D)
 *      blockN.feed_forward_norm.gain      (1, E)
 *      blockN.feed_forward.up.weight      (H, E)                        SwiGLU: (2·H, E), the gate's rows first
 *      blockN.feed_forward.down.weight    (E, H)
 *      norm.gain                          (1, E)
 *      head.weight                        (V, E)                        unless it is tied
 *
 *  gpt2 has a `bias` beside each gain and each block's weight. LoRA puts `lora_down` and `lora_up` beside those
 *  weights. */
MGPT_API mgpt_status mgpt_gpt_create(mgpt_context *context, const mgpt_gpt_options *options,
                                     const mgpt_model_options *model_options, mgpt_model **model);

MGPT_END_DECLS

#endif
