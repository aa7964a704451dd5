/* GPT-2, in all its sizes, and DistilGPT2. */
#include "models/families/family.h"

static const mgpt_setting keys[] = {
    MGI_CONFIG_KEY("vocab_size", vocabulary, SIZE),
    /* n_ctx is the older name, which llama.cpp's converter reads. n_positions overrides it. */
    MGI_CONFIG_KEY("n_ctx", context, SIZE),
    MGI_CONFIG_KEY("n_positions", context, SIZE),
    MGI_CONFIG_KEY("n_embd", width, SIZE),
    MGI_CONFIG_KEY("n_layer", blocks, SIZE),
    MGI_CONFIG_KEY("n_head", heads, SIZE),
    MGI_CONFIG_KEY("n_inner", hidden, SIZE),
    MGI_CONFIG_KEY("layer_norm_epsilon", norm_epsilon, REAL),
    {0},
};

static const mgi_activation_name activations[] = {
    {"gelu_new", MGPT_GELU},
    {"gelu_pytorch_tanh", MGPT_GELU},
    {"gelu_fast", MGPT_GELU},
    {"gelu", MGPT_GELU_ERF},
    {"relu", MGPT_RELU},
    {"relu2", MGPT_RELU_SQUARED},
    {"silu", MGPT_SWISH},
    {"tanh", MGPT_TANH},
    {"sigmoid", MGPT_SIGMOID},
    {"linear", MGPT_IDENTITY},
    {0},
};

static const mgi_layer_names layers[] = {
    {"embedding", "wte", "token_embd"},
    {"positions", "wpe", "position_embd"},
    {"attention_norm", "ln_1", "attn_norm"},
    {"attention.qkv", "attn.c_attn", "attn_qkv"},
    {"attention.output", "attn.c_proj", "attn_output"},
    {"feed_forward_norm", "ln_2", "ffn_norm"},
    {"feed_forward.up", "mlp.c_fc", "ffn_up"},
    {"feed_forward.down", "mlp.c_proj", "ffn_down"},
    {"norm", "ln_f", "output_norm"},
    {"head", "lm_head", "output"},
    {0},
};

const mgi_family mgi_gpt2 = {
    .defaults = {.norm = MGPT_LAYER_NORM,
                 .biases = MGPT_BIASES_ALL,
                 .positions = MGPT_POSITIONS_LEARNED,
                 .activation = MGPT_GELU},
    .model_type = "gpt2",
    .classes = {"GPT2LMHeadModel", "GPT2Model"},
    .config_defaults = {.vocabulary = 50257, .context = 1024, .width = 768, .blocks = 12, .heads = 12},
    .keys = {keys},
    .activation_key = "activation_function",
    .activations = activations,
    .fixed_keys = {{"scale_attn_weights", "true"}},
    .idle_keys = {"reorder_and_upcast_attn", "summary_activation"},
    .extra_config = "{\"embd_pdrop\": 0.0, \"resid_pdrop\": 0.0, \"attn_pdrop\": 0.0}", /* Each would be 0.1. */
    .body_prefix = "transformer.",
    .block_prefix = "transformer.h.",
    .layers = {layers},
    .unused_tensors = {".attn.bias", ".attn.masked_bias"}, /* These are the causal mask. */
    .transposed = true,
    .gguf_name = "gpt2",
};
