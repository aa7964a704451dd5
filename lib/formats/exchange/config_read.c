/* Reads config.json. Each step takes its keys out of a copy, so that what is left is what nothing has read. */
#include "formats/exchange/config.h"
#include "formats/exchange/refusals.h"
#include "models/families/family.h"
#include "runtime/schema.h"

#include <stdio.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct reader {
    const json_t *config;
    json_t *unread; /* A shallow copy of `config`. */
    const mgi_family *family;
    mgpt_gpt_options gpt;
    mgi_refusals refusals;
} reader;

/* NULL if the key is absent or null. */
static json_t *take(reader *self, const char *key) {
    json_t *value = json_object_get(self->config, key);
    json_object_del(self->unread, key);
    return json_is_null(value) ? NULL : value;
}

static mgpt_status read_family(reader *self) {
    const json_t *type = take(self, "model_type");
    if (!type) return MGPT_FAIL(MGPT_ERROR_FORMAT, "\"model_type\" is missing");
    char known[MGPT_NAME_SIZE] = "";
    for (mgpt_architecture architecture = MGPT_MODERN;; architecture++) {
        self->family = mgi_family_of(&(mgpt_gpt_options){.architecture = architecture});
        if (!self->family) break;
        if (!self->family->model_type) continue;
        self->gpt = self->family->config_defaults;
        self->gpt.architecture = architecture;
        if (mgi_json_is_text(type, self->family->model_type)) return MGPT_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", self->family->model_type);
    }
    mgi_refuse_unsupported(&self->refusals, "model_type", type);
    const mgpt_status status = mgi_refusals_status(&self->refusals);
    return MGPT_FAIL(status, "%s; these are:%s", mgpt_last_error(), known);
}

/* Another class, such as a classifier, has another head. */
static void check_class(reader *self) {
    const json_t *classes = take(self, "architectures"), *first = json_array_get(classes, 0);
    bool fits = !first;
    for (const char *const *name = self->family->classes; *name; name++) fits |= mgi_json_is_text(first, *name);
    if (!fits) mgi_refuse_unsupported(&self->refusals, "architectures", classes);
}

/* Reads a size or a real number into its member of `record`, which stays as it is if there is no value. */
static void read_number(reader *self, const mgpt_setting *key, const json_t *value, void *record) {
    if (!value) return;
    size_t size = 0;
    if (key->kind == MGPT_SETTING_SIZE && (!mgi_json_get_size(value, MGPT_MAX_SIZE, &size) || size == 0)) {
        mgi_refuse_malformed(&self->refusals, key->name, value, "a whole number from 1 to 2^30");
    } else if (json_number_value(value) <= 0) {
        mgi_refuse_malformed(&self->refusals, key->name, value, "a number above 0");
    } else {
        mgi_member_set(key, record, (mgi_value){.whole = size, .real = json_number_value(value)});
    }
}

static void read_activation(reader *self) {
    const json_t *value = take(self, self->family->activation_key);
    if (!value) return;
    for (const mgi_activation_name *known = self->family->activations; known->name; known++)
        if (mgi_json_is_text(value, known->name)) self->gpt.activation = known->function;
    if (!self->gpt.activation) mgi_refuse_unsupported(&self->refusals, self->family->activation_key, value);
}

static void read_head(reader *self) {
    const json_t *tied = take(self, "tie_word_embeddings");
    if (!tied || self->family->defaults.head == MGPT_HEAD_NONE) return;
    if (!json_is_boolean(tied)) mgi_refuse_malformed(&self->refusals, "tie_word_embeddings", tied, "true or false");
    self->gpt.head = json_is_true(tied) ? MGPT_HEAD_TIED : MGPT_HEAD_OWN;
}

/* ---- RoPE. transformers 4 writes rope_theta and rope_scaling; version 5 puts both in rope_parameters. ---- */

/* `group` is the value of `key`, or a part of it. The blocks with a sliding window have no scaling. */
static void read_rope_group(reader *self, const char *key, const json_t *group, bool for_window) {
    static const mgpt_setting bases[] = {MGI_CONFIG_KEY("rope_theta", rotary_base, REAL),
                                         MGI_CONFIG_KEY("rope_theta", window_rotary_base, REAL)};
    if (!group || json_is_null(group)) return;
    const json_t *base = json_object_get(group, "rope_theta");
    const json_t *new_type = json_object_get(group, "rope_type"), *old_type = json_object_get(group, "type");
    const json_t *type = new_type ? new_type : old_type;
    const bool linear = !for_window && mgi_json_is_text(type, "linear");
    const bool llama3 = !for_window && mgi_json_is_text(type, "llama3");
    bool valid = json_is_object(group) && (!type || mgi_json_is_text(type, "default") || linear || llama3);
    size_t understood = (size_t)(base != NULL) + (new_type != NULL) + (old_type != NULL) +
                        (json_number_value(json_object_get(group, "partial_rotary_factor")) == 1);

    read_number(self, &bases[for_window], base, &self->gpt);
    for (const mgpt_setting *member = mgi_rope_scaling_keys; member->name && (linear || llama3); member++) {
        const json_t *value = json_object_get(group, member->name);
        read_number(self, member, value, &self->gpt.rope_scaling);
        valid &= value != NULL;
        understood++;
        if (linear) break;
    }
    if (!valid || understood != json_object_size(group)) mgi_refuse_unsupported(&self->refusals, key, group);
}

static void read_rope(reader *self, const char *key) {
    const json_t *all = take(self, key);
    const json_t *full = json_object_get(all, "full_attention"), *sliding = json_object_get(all, "sliding_attention");
    const bool by_layer_type = self->family->defaults.window && (full || sliding);
    read_rope_group(self, key, by_layer_type ? full : all, false);
    if (by_layer_type) read_rope_group(self, key, sliding, true);
}

/* ---- Sliding windows ---- */

static bool has_layer_types(const mgpt_gpt_options *gpt, const json_t *types) {
    bool same = json_array_size(types) == gpt->blocks;
    for (size_t block = 0; same && block < gpt->blocks; block++)
        same = mgi_json_is_text(json_array_get(types, block), mgi_layer_type(gpt, block));
    return same;
}

/* "layer_types" says of each block whether it has the window. They must follow one pattern. */
static void read_layer_types(reader *self) {
    mgpt_gpt_options *gpt = &self->gpt;
    const json_t *types = take(self, "layer_types");
    if (!gpt->full_every) gpt->full_every = self->family->defaults.full_every;
    if (!types || has_layer_types(gpt, types)) return;
    for (gpt->full_every = 1; mgi_json_is_text(json_array_get(types, gpt->full_every - 1), "sliding_attention");)
        gpt->full_every++;
    if (!has_layer_types(gpt, types)) mgi_refuse_unsupported(&self->refusals, "layer_types", types);
}

/* ---- The rest ---- */

static void check_fixed(reader *self, mgi_fixed_key fixed) {
    const json_t *value = take(self, fixed.key);
    char text[MGPT_NAME_SIZE] = "";
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
    if (value && strcmp(text, fixed.value) != 0) mgi_refuse_unsupported(&self->refusals, fixed.key, value);
}

static bool contains_any(const char *key, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(key, words[i])) return true;
    return false;
}

/* transformers ignores a key that its model does not read, and tools leave many such notes. But a later version may
 * read more keys, so one that speaks of the network's arithmetic is not taken for a note. */
static bool may_change_logits(const char *key) {
    static const char *const arithmetic[] = {
        "activation",      "alibi",  "attention", "attn",  "auto_map", "bias", "clip",    "embed",
        "encoder_decoder", "expert", "head",      "layer", "logit",    "mlp",  "norm",    "position",
        "multiplier",      "quant",  "residual",  "rope",  "rotary",   "scal", "softcap", "window"};
    static const char *const bookkeeping[] = {"drop", "implementation", "output_"};
    return key[0] != '_' && contains_any(key, arithmetic, COUNT_OF(arithmetic)) &&
           !contains_any(key, bookkeeping, COUNT_OF(bookkeeping));
}

static void check_unread(reader *self) {
    const mgi_family *family = self->family;
    for (const mgi_fixed_key *fixed = family->fixed_keys; fixed->key; fixed++) check_fixed(self, *fixed);
    check_fixed(self, (mgi_fixed_key){"is_causal", family->defaults.causal == MGPT_OFF ? "false" : "true"});
    for (const char *const *idle = family->idle_keys; *idle; idle++) take(self, *idle);
    if (json_number_value(json_object_get(self->config, "partial_rotary_factor")) == 1)
        take(self, "partial_rotary_factor");
    const char *key;
    json_t *value;
    json_object_foreach(self->unread, key, value) {
        if (mgi_json_is_set(value) && may_change_logits(key)) mgi_refuse_unsupported(&self->refusals, key, value);
    }
}

static mgpt_status read_all(reader *self) {
    MGPT_TRY(read_family(self));
    check_class(self);
    for (size_t list = 0; list < COUNT_OF(self->family->keys); list++)
        for (const mgpt_setting *key = self->family->keys[list]; key && key->name; key++)
            read_number(self, key, take(self, key->name), &self->gpt);
    read_activation(self);
    read_head(self);
    if (self->family->defaults.positions != MGPT_POSITIONS_LEARNED) {
        read_rope(self, "rope_parameters");
        read_rope(self, "rope_scaling");
    }
    read_layer_types(self);
    check_unread(self);
    MGPT_TRY(mgi_refusals_status(&self->refusals));
    return mgpt_gpt_fill_defaults(&self->gpt);
}

mgpt_status mgi_config_read(const json_t *config, mgpt_gpt_options *gpt) {
    reader self = {.config = config, .unread = json_copy((json_t *)config)};
    const mgpt_status status = json_object_size(self.unread) == json_object_size(config)
                                   ? read_all(&self)
                                   : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for its settings");
    json_decref(self.unread);
    if (status == MGPT_OK) *gpt = self.gpt;
    return status;
}
