/* Qwen2 and Qwen2.5: Llama's block with biases on q, k and v, which no key of the config states. */
#include "models/families/family.h"

const mgi_family mgi_qwen2 = {
    .defaults = {.activation = MGPT_SWIGLU, .biases = MGPT_BIASES_QKV},
    .model_type = "qwen2",
    .classes = {"Qwen2ForCausalLM", "Qwen2Model"},
    .config_defaults = {.vocabulary = 151936,
                        .context = 32768,
                        .width = 4096,
                        .blocks = 32,
                        .heads = 32,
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
    .gguf_name = "qwen2",
};
