/* Llama 2 and 3, TinyLlama and SmolLM2. Llama 3.1 and later differ only in their "rope_scaling". */
#include "models/families/family.h"

const mgpt_setting mgi_llama_keys[] = {
    MGI_CONFIG_KEY("vocab_size", vocabulary, SIZE),
    MGI_CONFIG_KEY("max_position_embeddings", context, SIZE),
    MGI_CONFIG_KEY("hidden_size", width, SIZE),
    MGI_CONFIG_KEY("num_hidden_layers", blocks, SIZE),
    MGI_CONFIG_KEY("num_attention_heads", heads, SIZE),
    MGI_CONFIG_KEY("num_key_value_heads", kv_heads, SIZE),
    MGI_CONFIG_KEY("head_dim", head_size, SIZE),
    MGI_CONFIG_KEY("intermediate_size", hidden, SIZE),
    MGI_CONFIG_KEY("rms_norm_eps", norm_epsilon, REAL),
    MGI_CONFIG_KEY("rope_theta", rotary_base, REAL),
    {0},
};

const mgi_activation_name mgi_llama_activations[] = {{"silu", MGPT_SWIGLU}, {"swish", MGPT_SWIGLU}, {0}};

const mgi_layer_names mgi_llama_layers[] = {
    {"embedding", "embed_tokens", "token_embd"},
    {"attention_norm", "input_layernorm", "attn_norm"},
    {"attention.qkv", "self_attn.q_proj", "attn_q"},
    {"attention.qkv", "self_attn.k_proj", "attn_k"},
    {"attention.qkv", "self_attn.v_proj", "attn_v"},
    {"attention.q_norm", "self_attn.q_norm", "attn_q_norm"},
    {"attention.k_norm", "self_attn.k_norm", "attn_k_norm"},
    {"attention.output", "self_attn.o_proj", "attn_output"},
    {"feed_forward_norm", "post_attention_layernorm", "ffn_norm"},
    {"feed_forward.up", "mlp.gate_proj", "ffn_gate"},
    {"feed_forward.up", "mlp.up_proj", "ffn_up"},
    {"feed_forward.down", "mlp.down_proj", "ffn_down"},
    {"norm", "norm", "output_norm"},
    {"head", "lm_head", "output"},
    {0},
};

const mgi_family mgi_llama = {
    .defaults = {.activation = MGPT_SWIGLU},
    .model_type = "llama",
    .classes = {"LlamaForCausalLM", "LlamaModel"},
    .config_defaults = {.vocabulary = 32000,
                        .context = 2048,
                        .width = 4096,
                        .blocks = 32,
                        .heads = 32,
                        .hidden = 11008,
                        .norm_epsilon = 1e-6,
                        .head = MGPT_HEAD_OWN},
    .keys = {mgi_llama_keys},
    .activation_key = "hidden_act",
    .activations = mgi_llama_activations,
    .body_prefix = "model.",
    .block_prefix = "model.layers.",
    .layers = {mgi_llama_layers},
    .unused_tensors = {".rotary_emb.inv_freq"}, /* The frequencies follow from the config. */
    .gguf_name = "llama",
    .gguf_interleaves_rope = true,
    .gguf_has_rope_table = true,
};
