/* Writes config.json, with the keys that both transformers 4 and 5 read. */
#include "formats/architecture.h"
#include "formats/exchange/config.h"
#include "models/families/family.h"
#include "models/gpt.h"

const mgpt_setting mgi_rope_scaling_keys[] = {
    {"factor", MGPT_SETTING_REAL, offsetof(mgpt_rope_scaling, factor), NULL},
    {"low_freq_factor", MGPT_SETTING_REAL, offsetof(mgpt_rope_scaling, low_frequency_factor), NULL},
    {"high_freq_factor", MGPT_SETTING_REAL, offsetof(mgpt_rope_scaling, high_frequency_factor), NULL},
    {"original_max_position_embeddings", MGPT_SETTING_SIZE, offsetof(mgpt_rope_scaling, original_context), NULL},
    {0},
};

const char *mgi_layer_type(const mgpt_gpt_options *gpt, size_t block) {
    return mgi_block_has_window(gpt, block) ? "sliding_attention" : "full_attention";
}

static mgpt_status write_activation(const mgpt_gpt_options *gpt, json_t *config) {
    const mgi_family *family = mgi_family_of(gpt);
    for (const mgi_activation_name *known = family->activations; known->name; known++)
        if (known->function == gpt->activation) return mgi_json_set_text(config, family->activation_key, known->name);
    return MGPT_OK;
}

static mgpt_status write_rope_scaling(const mgpt_rope_scaling *scaling, json_t *config) {
    json_t *group = json_pack("{ss}", "rope_type", scaling->original_context ? "llama3" : "linear");
    MGPT_TRY(mgi_json_set(config, "rope_scaling", group));
    return mgi_print_settings(mgi_rope_scaling_keys, scaling, group);
}

static mgpt_status write_layer_types(const mgpt_gpt_options *gpt, json_t *config) {
    json_t *types = json_array();
    MGPT_TRY(mgi_json_set(config, "layer_types", types));
    for (size_t block = 0; block < gpt->blocks; block++)
        MGPT_TRY(mgi_json_append(types, json_string(mgi_layer_type(gpt, block))));
    return MGPT_OK;
}

mgpt_status mgi_config_write(const mgpt_gpt_options *gpt, json_t *config) {
    const mgi_family *family = mgi_family_of(gpt);
    MGPT_TRY(mgi_json_set_text(config, "model_type", family->model_type));
    MGPT_TRY(mgi_json_set(config, "architectures", json_pack("[s]", family->classes[0])));
    MGPT_TRY(mgi_json_set_text(config, "torch_dtype", "float32"));
    for (size_t list = 0; list < sizeof family->keys / sizeof *family->keys; list++)
        MGPT_TRY(mgi_print_settings(family->keys[list], gpt, config));
    MGPT_TRY(write_activation(gpt, config));
    if (gpt->head != MGPT_HEAD_NONE)
        MGPT_TRY(mgi_json_set(config, "tie_word_embeddings", json_boolean(gpt->head == MGPT_HEAD_TIED)));
    if (gpt->rope_scaling.factor != 0) MGPT_TRY(write_rope_scaling(&gpt->rope_scaling, config));
    if (family->defaults.window) MGPT_TRY(write_layer_types(gpt, config));
    if (!family->extra_config || json_object_update_new(config, json_loads(family->extra_config, 0, NULL)) == 0)
        return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for the config");
}
