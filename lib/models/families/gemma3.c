/* Gemma 3, for text alone. Five blocks of every six see only a sliding window, and have a RoPE base of their own. */
#include "models/families/family.h"

static const mgpt_setting keys[] = {
    MGI_CONFIG_KEY("query_pre_attn_scalar", query_scalar, SIZE),
    MGI_CONFIG_KEY("sliding_window", window, SIZE),
    MGI_CONFIG_KEY("sliding_window_pattern", full_every, SIZE),
    MGI_CONFIG_KEY("rope_local_base_freq", window_rotary_base, REAL),
    {0},
};

static const mgi_activation_name activations[] = {{"gelu_pytorch_tanh", MGPT_GEGLU}, {"gelu_new", MGPT_GEGLU}, {0}};

/* In Llama, post_attention_layernorm is the feed-forward layer's norm. Here it is what its name says. */
static const mgi_layer_names layers[] = {
    {"attention_output_norm", "post_attention_layernorm", "post_attention_norm"},
    {"feed_forward_norm", "pre_feedforward_layernorm", "ffn_norm"},
    {"feed_forward_output_norm", "post_feedforward_layernorm", "post_ffw_norm"},
    {0},
};

const mgi_family mgi_gemma3 = {
    .defaults = {.norm = MGPT_RMS_NORM_OFFSET,
                 .norm_place = MGPT_SANDWICH_NORM,
                 .qk_norm = MGPT_ON,
                 .scale_embeddings = MGPT_ON,
                 .activation = MGPT_GEGLU,
                 .rotary_base = 1e6,
                 .window = 512,
                 .full_every = 6,
                 .window_rotary_base = 1e4},
    .model_type = "gemma3_text",
    .classes = {"Gemma3ForCausalLM", "Gemma3TextModel"},
    .config_defaults = {.vocabulary = 262208,
                        .context = 131072,
                        .width = 2304,
                        .blocks = 26,
                        .heads = 8,
                        .kv_heads = 4,
                        .head_size = 256,
                        .hidden = 9216,
                        .norm_epsilon = 1e-6,
                        .query_scalar = 256,
                        .window = 4096},
    .keys = {mgi_llama_keys, keys},
    .activation_key = "hidden_activation",
    .activations = activations,
    .body_prefix = "model.",
    .block_prefix = "model.layers.",
    .layers = {layers, mgi_llama_layers},
    .gguf_name = "gemma3",
};
