/* Qwen3: Llama's block with QK-norm. Its heads together may be wider than the model. */
#include "models/families/family.h"

const mgi_family mgi_qwen3 = {
    .defaults = {.activation = MGPT_SWIGLU, .qk_norm = MGPT_ON},
    .model_type = "qwen3",
    .classes = {"Qwen3ForCausalLM", "Qwen3Model"},
    .config_defaults = {.vocabulary = 151936,
                        .context = 32768,
                        .width = 4096,
                        .blocks = 32,
                        .heads = 32,
                        .head_size = 128,
                        .hidden = 22016,
                        .norm_epsilon = 1e-6,
                        .head = MGPT_HEAD_OWN},
    .keys = {mgi_llama_keys},
    .activation_key = "hidden_act",
    .activations = mgi_llama_activations,
    .idle_keys = {"sliding_window", "max_window_layers"}, /* They need "use_sliding_window", which is refused. */
    .body_prefix = "model.",
    .block_prefix = "model.layers.",
    .layers = {mgi_llama_layers},
    .gguf_name = "qwen3",
};
