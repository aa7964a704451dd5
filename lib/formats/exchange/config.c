#include "formats/exchange/config.h"

#include <minigpt/tokenizer.h>
#include <stdio.h>
#include <string.h>

typedef struct size_setting {
    const char *name;
    size_t offset;
    size_t standard; /* What transformers takes if it is absent or null. 0: it follows from the others. */
} size_setting;

typedef struct activation_name {
    const char *name;
    mgpt_activation function;
} activation_name;

/* The lists of words have a space on each side of each word. */
typedef struct dialect {
    mgpt_architecture architecture;
    const char *model_type, *model_class, *body_class;
    size_setting sizes[9];
    const char *epsilon, *activation;
    double standard_epsilon;
    activation_name
        activations[10]; /* The first is the default. Of two names for one function, the first is written. */
    bool tied;
    const char *always_true, *always_false, *harmless;
} dialect;

#define AT(member) offsetof(mgpt_gpt_options, member)

static const dialect DIALECTS[] = {
    {.architecture = MGPT_GPT2,
     .model_type = "gpt2",
     .model_class = "GPT2LMHeadModel",
     .body_class = "GPT2Model",
     .sizes = {{"vocab_size", AT(vocabulary), 50257},
               {"n_positions", AT(context), 1024},
               {"n_embd", AT(width), 768},
               {"n_layer", AT(blocks), 12},
               {"n_head", AT(heads), 12},
               {"n_inner", AT(hidden), 0}},
     .epsilon = "layer_norm_epsilon",
     .standard_epsilon = 1e-5,
     .activation = "activation_function",
     .activations = {{"gelu_new", MGPT_GELU},
                     {"gelu_pytorch_tanh", MGPT_GELU},
                     {"gelu_fast", MGPT_GELU},
                     {"relu", MGPT_RELU},
                     {"relu2", MGPT_RELU_SQUARED},
                     {"silu", MGPT_SWISH},
                     {"tanh", MGPT_TANH},
                     {"sigmoid", MGPT_SIGMOID},
                     {"linear", MGPT_IDENTITY}},
     .tied = true,
     .always_true = " scale_attn_weights ",
     .always_false = " scale_attn_by_inverse_layer_idx ",
     .harmless = " n_ctx attn_pdrop embd_pdrop resid_pdrop reorder_and_upcast_attn summary_activation"
                 " summary_first_dropout summary_proj_to_labels summary_type summary_use_proj "},
    {.architecture = MGPT_LLAMA,
     .model_type = "llama",
     .model_class = "LlamaForCausalLM",
     .body_class = "LlamaModel",
     .sizes = {{"vocab_size", AT(vocabulary), 32000},
               {"max_position_embeddings", AT(context), 2048},
               {"hidden_size", AT(width), 4096},
               {"num_hidden_layers", AT(blocks), 32},
               {"num_attention_heads", AT(heads), 32},
               {"num_key_value_heads", AT(kv_heads), 0},
               {"head_dim", AT(head_size), 0},
               {"intermediate_size", AT(hidden), 11008}},
     .epsilon = "rms_norm_eps",
     .standard_epsilon = 1e-6,
     .activation = "hidden_act",
     .activations = {{"silu", MGPT_SWIGLU}, {"swish", MGPT_SWIGLU}},
     .always_true = " ",
     .always_false = " attention_bias mlp_bias rope_interleaved ",
     .harmless = " attention_dropout is_llama_config pretraining_tp "},
};

static const char ALWAYS_FALSE[] = " add_cross_attention is_encoder_decoder tie_encoder_decoder ";

/* Notes on the model's origin, and defaults for other programs' training and generation. */
static const char HARMLESS[] =
    " bad_words_ids begin_suppress_tokens bos_token_id chunk_size_feed_forward diversity_penalty do_sample dtype"
    " early_stopping encoder_no_repeat_ngram_size finetuning_task forced_bos_token_id forced_eos_token_id"
    " gradient_checkpointing id2label initializer_range is_decoder label2id length_penalty max_length"
    " max_sequence_length min_length name_or_path no_repeat_ngram_size num_beam_groups num_beams num_labels"
    " num_return_sequences output_attentions output_hidden_states output_past output_scores pad_token_id prefix"
    " problem_type remove_invalid_values repetition_penalty return_dict return_dict_in_generate sep_token_id"
    " suppress_tokens task_specific_params temperature tf_legacy_loss tokenizer_class top_k top_p torch_dtype"
    " torchscript transformers.js_config transformers_version typical_p unk_token_id unsloth_fixed unsloth_version"
    " use_bfloat16 use_cache ";

/* ---- Reading. Each step takes its settings out of the object, so that what is left is what nothing read. ---- */

static bool among(const char *words, const char *name) {
    char word[64];
    return !strchr(name, ' ') && snprintf(word, sizeof word, " %s ", name) < (int)sizeof word && strstr(words, word);
}

static mgpt_status refuse(mgpt_status status, const char *name, const json_t *value, const char *reason) {
    char shown[120] = "";
    const size_t size = json_dumpb(value, shown, sizeof shown - 1, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    return MGPT_FAIL(status, "\"%.100s\" is %s%s, %s", name, shown, size >= sizeof shown ? "..." : "", reason);
}

/* `unread` is a shallow copy of `all`, which keeps the values alive. */
typedef struct reader {
    const json_t *all;
    json_t *unread;
} reader;

/* NULL if the setting is absent or null. */
static json_t *take(reader from, const char *name) {
    json_t *value = json_object_get(from.all, name);
    json_object_del(from.unread, name);
    return json_is_null(value) ? NULL : value;
}

static mgpt_status read_dialect(reader from, const dialect **found) {
    const json_t *type = take(from, "model_type"), *classes = take(from, "architectures");
    if (!type) return MGPT_FAIL(MGPT_ERROR_FORMAT, "\"model_type\" is missing");
    const dialect *kind = &DIALECTS[mgi_json_is_text(type, DIALECTS[1].model_type)];
    if (!mgi_json_is_text(type, kind->model_type))
        return refuse(MGPT_ERROR_UNSUPPORTED, "model_type", type, "and only gpt2 and llama are implemented");
    const json_t *first = json_array_get(classes, 0);
    if (first && !mgi_json_is_text(first, kind->model_class) && !mgi_json_is_text(first, kind->body_class))
        return refuse(MGPT_ERROR_UNSUPPORTED, "architectures", classes, "which is not a plain language model");
    *found = kind;
    return MGPT_OK;
}

static mgpt_status read_sizes(reader from, const dialect *kind, mgpt_gpt_options *gpt) {
    for (const size_setting *setting = kind->sizes; setting->name; setting++) {
        const json_t *value = take(from, setting->name);
        size_t *size = (size_t *)((char *)gpt + setting->offset);
        *size = setting->standard;
        if (value && (!mgi_json_get_size(value, MGPT_MAX_SIZE, size) || *size == 0))
            return refuse(MGPT_ERROR_FORMAT, setting->name, value, "and should be a whole number from 1 to 2^30");
    }
    return MGPT_OK;
}

/* Leaves `real` as it is if there is no value. */
static mgpt_status read_real(const char *name, const json_t *value, double *real) {
    if (!value) return MGPT_OK;
    *real = json_number_value(value);
    return *real > 0 ? MGPT_OK : refuse(MGPT_ERROR_FORMAT, name, value, "and should be a number above 0");
}

static mgpt_status read_activation(reader from, const dialect *kind, mgpt_activation *function) {
    const json_t *value = take(from, kind->activation);
    for (const activation_name *known = kind->activations; known->name; known++) {
        *function = known->function;
        if (!value || mgi_json_is_text(value, known->name)) return MGPT_OK;
    }
    return refuse(MGPT_ERROR_UNSUPPORTED, kind->activation, value, "which is not implemented");
}

/* transformers 4 writes rope_theta and rope_scaling; version 5 puts both in rope_parameters. */
static mgpt_status read_rotary(reader from, const char *name, double *base) {
    const json_t *group = take(from, name);
    if (!group) return MGPT_OK;
    const json_t *theta = json_object_get(group, "rope_theta");
    const size_t understood = (size_t)(theta != NULL) +
                              mgi_json_is_text(json_object_get(group, "rope_type"), "default") +
                              mgi_json_is_text(json_object_get(group, "type"), "default");
    if (!json_is_object(group) || json_object_size(group) != understood)
        return refuse(MGPT_ERROR_UNSUPPORTED, name, group, "and only plain rotary positions are implemented");
    return read_real("rope_theta", theta, base);
}

static mgpt_status read_end_token(reader from, size_t vocabulary, int32_t *token) {
    const json_t *value = take(from, "eos_token_id");
    if (json_array_size(value) > 1)
        return refuse(MGPT_ERROR_UNSUPPORTED, "eos_token_id", value, "and only one token can end a text; keep one");
    size_t id = 0;
    if (value && !mgi_json_get_size(json_is_array(value) ? json_array_get(value, 0) : value, INT32_MAX, &id))
        return refuse(MGPT_ERROR_FORMAT, "eos_token_id", value, "and should be a token's id");
    /* transformers writes GPT-2's own id into any gpt2 config that was made without one. */
    if (id >= vocabulary)
        return refuse(MGPT_ERROR_FORMAT, "eos_token_id", value,
                      "which is past vocab_size; correct it, or make it null");
    *token = value ? (int32_t)id : MGPT_NO_TOKEN;
    return MGPT_OK;
}

static mgpt_status check_unread(reader from, const dialect *kind) {
    const char *name;
    json_t *value;
    json_object_foreach(from.unread, name, value) {
        if (among(kind->always_true, name)) {
            if (json_is_true(value)) continue;
            return refuse(MGPT_ERROR_UNSUPPORTED, name, value, "and only true is implemented");
        }
        const bool is_unset = json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0);
        if (is_unset || name[0] == '_' || among(HARMLESS, name) || among(kind->harmless, name)) continue;
        if (!among(ALWAYS_FALSE, name) && !among(kind->always_false, name))
            return refuse(MGPT_ERROR_UNSUPPORTED, name, value,
                          "and that setting is not implemented; if the logits do not depend on it, remove it");
        if (!json_is_false(value)) return refuse(MGPT_ERROR_UNSUPPORTED, name, value, "and only false is implemented");
    }
    return MGPT_OK;
}

static mgpt_status read_settings(reader from, mgi_config *config) {
    const dialect *kind = NULL;
    MGPT_TRY(read_dialect(from, &kind));
    mgpt_gpt_options *gpt = &config->gpt;
    *gpt = (mgpt_gpt_options){.architecture = kind->architecture, .norm_epsilon = kind->standard_epsilon};
    MGPT_TRY(read_sizes(from, kind, gpt));
    MGPT_TRY(read_real(kind->epsilon, take(from, kind->epsilon), &gpt->norm_epsilon));
    MGPT_TRY(read_activation(from, kind, &gpt->activation));
    if (kind->architecture == MGPT_LLAMA) {
        gpt->rotary_base = 10000;
        MGPT_TRY(read_real("rope_theta", take(from, "rope_theta"), &gpt->rotary_base));
        MGPT_TRY(read_rotary(from, "rope_parameters", &gpt->rotary_base));
        MGPT_TRY(read_rotary(from, "rope_scaling", &gpt->rotary_base));
    }
    const json_t *tied = take(from, "tie_word_embeddings");
    if (tied && !json_is_boolean(tied))
        return refuse(MGPT_ERROR_FORMAT, "tie_word_embeddings", tied, "and should be true or false");
    gpt->head = (tied ? json_is_true(tied) : kind->tied) ? MGPT_HEAD_TIED : MGPT_HEAD_OWN;
    MGPT_TRY(read_end_token(from, gpt->vocabulary, &config->end_token));
    MGPT_TRY(check_unread(from, kind));
    return mgpt_gpt_fill_defaults(gpt);
}

mgpt_status mgi_config_read(const json_t *settings, mgi_config *config) {
    const reader from = {settings, json_copy((json_t *)settings)};
    const mgpt_status status = json_object_size(from.unread) == json_object_size(settings)
                                   ? read_settings(from, config)
                                   : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for its settings");
    json_decref(from.unread);
    return status;
}

/* ---- Writing ---- */

static mgpt_status write_activation(const dialect *kind, mgpt_activation function, json_t *settings) {
    for (const activation_name *known = kind->activations; known->name; known++)
        if (known->function == function) return mgi_json_set_text(settings, kind->activation, known->name);
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "Hugging Face's %s has no activation %s", kind->model_type,
                     mgpt_activation_names[function - MGPT_IDENTITY]);
}

mgpt_status mgi_config_write(const mgi_config *config, json_t *settings) {
    const mgpt_gpt_options *gpt = &config->gpt;
    const dialect *kind = &DIALECTS[gpt->architecture == DIALECTS[1].architecture];
    if (gpt->width % gpt->heads != 0)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "transformers needs heads that divide the width, and %zu do not divide %zu", gpt->heads,
                         gpt->width);
    MGPT_TRY(mgi_json_set_text(settings, "model_type", kind->model_type));
    MGPT_TRY(mgi_json_set(settings, "architectures", json_pack("[s]", kind->model_class)));
    MGPT_TRY(mgi_json_set_text(settings, "torch_dtype", "float32"));
    for (const size_setting *setting = kind->sizes; setting->name; setting++) {
        const size_t size = *(const size_t *)((const char *)gpt + setting->offset);
        MGPT_TRY(mgi_json_set(settings, setting->name, json_integer((json_int_t)size)));
    }
    MGPT_TRY(mgi_json_set(settings, kind->epsilon, json_real(gpt->norm_epsilon)));
    MGPT_TRY(write_activation(kind, gpt->activation, settings));
    MGPT_TRY(mgi_json_set(settings, "tie_word_embeddings", json_boolean(gpt->head == MGPT_HEAD_TIED)));
    json_t *end = config->end_token == MGPT_NO_TOKEN ? json_null() : json_integer(config->end_token);
    MGPT_TRY(mgi_json_set(settings, "bos_token_id", end));
    MGPT_TRY(mgi_json_set(settings, "eos_token_id", json_incref(end)));
    if (gpt->architecture == MGPT_LLAMA) return mgi_json_set(settings, "rope_theta", json_real(gpt->rotary_base));
    /* llama.cpp's converter reads the context under its older name. */
    MGPT_TRY(mgi_json_set(settings, "n_ctx", json_integer((json_int_t)gpt->context)));
    MGPT_TRY(mgi_json_set(settings, "embd_pdrop", json_real(gpt->dropout)));
    MGPT_TRY(mgi_json_set(settings, "resid_pdrop", json_real(gpt->dropout)));
    return mgi_json_set(settings, "attn_pdrop", json_real(0));
}
