#include "tokenizer/stages_json.h"

#include <string.h>

/* ---- Settings ---- */

mgpt_status mgi_refuse_setting(const char *section, const char *key, const json_t *value) {
    const json_t *type = json_object_get(value, "type");
    char shown[64] = "";
    const size_t size = json_dumpb(type ? type : value, shown, sizeof shown - 1, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the tokenizer's setting %s%s is %s, which is not implemented", section,
                     key,
                     size == 0             ? "missing"
                     : size < sizeof shown ? shown
                                           : "set");
}

static bool has_type(const json_t *object, const char *type) {
    return mgi_json_is_text(json_object_get(object, "type"), type);
}

mgpt_status mgi_refuse_other_settings(json_t *object, const char *section, const char *const *known) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const char *const *name = known;
        while (*name && strcmp(*name, key) != 0) name++;
        if (!*name && mgi_json_is_set(value)) return mgi_refuse_setting(section, key, value);
    }
    return MGPT_OK;
}

/* A stage is one step, or a Sequence of them under `key`. Gives NULL past the last. */
static json_t *step_of(json_t *stage, const char *key, size_t index) {
    if (has_type(stage, "Sequence")) return json_array_get(json_object_get(stage, key), index);
    return index == 0 && mgi_json_is_set(stage) ? stage : NULL;
}

static bool has_text(const json_t *object, const char *key, const char *text) {
    return mgi_json_is_text(json_object_get(object, key), text);
}

static bool replaces(const json_t *step, const char *from, const char *to) {
    return has_type(step, "Replace") && has_text(json_object_get(step, "pattern"), "String", from) &&
           has_text(step, "content", to);
}

static bool flag_or(const json_t *object, const char *key, bool fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

/* ---- The normalizer ---- */

static mgpt_status read_normalizer(json_t *stage, mgi_normalizer *self) {
    size_t index = 0;
    const json_t *step = step_of(stage, "normalizers", 0);
    if (has_type(step, "Prepend") && has_text(step, "prepend", MGI_SPACE_SIGN) &&
        replaces(step_of(stage, "normalizers", 1), " ", MGI_SPACE_SIGN)) {
        self->prefix = MGI_PREFIX_ALWAYS;
        step = step_of(stage, "normalizers", ++index);
    }
    if (replaces(step, " ", MGI_SPACE_SIGN)) {
        self->kind = MGI_NORMALIZE_SPACES;
    } else if (has_type(step, "NFC")) {
        self->kind = MGI_NORMALIZE_NFC;
    } else if (has_type(step, "BertNormalizer")) {
        self->kind = MGI_NORMALIZE_BERT;
        self->clean_text = flag_or(step, "clean_text", true);
        self->handle_chinese_chars = flag_or(step, "handle_chinese_chars", true);
        self->lowercase = flag_or(step, "lowercase", true);
        self->strip_accents = flag_or(step, "strip_accents", self->lowercase);
    }
    step = step_of(stage, "normalizers", index + (self->kind != MGI_NORMALIZE_NOTHING));
    return step ? mgi_refuse_setting("", "normalizer", step) : MGPT_OK;
}

/* ---- The pre-tokenizer ---- */

static mgpt_status read_metaspace(const json_t *step, mgi_normalizer *normalizer, mgi_split_kind *kind) {
    const json_t *scheme = json_object_get(step, "prepend_scheme");
    if (!has_text(step, "replacement", MGI_SPACE_SIGN))
        return mgi_refuse_setting("pre_tokenizer.", "replacement", json_object_get(step, "replacement"));
    *normalizer = (mgi_normalizer){.kind = MGI_NORMALIZE_SPACES, .prefix = MGI_PREFIX_ALWAYS, .is_metaspace = true};
    while (scheme && !mgi_json_is_text(scheme, mgi_prepend_schemes[normalizer->prefix])) {
        if (normalizer->prefix == MGI_PREFIX_NEVER)
            return mgi_refuse_setting("pre_tokenizer.", "prepend_scheme", scheme);
        normalizer->prefix--;
    }
    if (!flag_or(step, "add_prefix_space", true)) normalizer->prefix = MGI_PREFIX_NEVER;
    *kind = flag_or(step, "split", true) ? MGI_SPLIT_SPACES : MGI_SPLIT_UNJOINED;
    return MGPT_OK;
}

/* Only known patterns are taken: another might mean something else to PCRE2, or take exponential time. */
static mgpt_status read_split(json_t *step, mgi_split_kind *kind) {
    const json_t *pattern = json_object_get(step, "pattern");
    if (!has_text(step, "behavior", "Isolated"))
        return mgi_refuse_setting("pre_tokenizer.", "behavior", json_object_get(step, "behavior"));
    MGPT_TRY(mgi_refuse_other_settings(step, "pre_tokenizer.", (const char *[]){"type", "pattern", "behavior", NULL}));
    for (*kind = 0; *kind < MGI_SPLIT_KINDS; ++*kind) {
        const char *known = mgi_split_rules[*kind].file_pattern;
        if (known && has_text(pattern, "Regex", known)) return MGPT_OK;
    }
    return mgi_refuse_setting("pre_tokenizer.", "pattern", pattern);
}

/* ByteLevel comes last. It splits as GPT-2 does, after Digits if that is there; after a Split it only spells bytes. */
static mgpt_status read_byte_level(json_t *stage, mgi_split_kind *kind) {
    json_t *first = step_of(stage, "pretokenizers", 0);
    *kind = MGI_SPLIT_GPT2;
    if (has_type(first, "Split")) MGPT_TRY(read_split(first, kind));
    if (has_type(first, "Digits")) {
        if (!flag_or(first, "individual_digits", false))
            return mgi_refuse_setting("pre_tokenizer.", "individual_digits",
                                      json_object_get(first, "individual_digits"));
        *kind = MGI_SPLIT_SMOLLM;
    }
    const size_t index = *kind != MGI_SPLIT_GPT2;
    json_t *step = step_of(stage, "pretokenizers", index), *extra = step_of(stage, "pretokenizers", index + 1);
    if (!has_type(step, "ByteLevel")) return mgi_refuse_setting("", "pre_tokenizer", step ? step : first);
    if (extra) return mgi_refuse_setting("", "pre_tokenizer", extra);
    if (flag_or(step, "use_regex", true) == has_type(first, "Split"))
        return mgi_refuse_setting("pre_tokenizer.", "use_regex", json_object_get(step, "use_regex"));
    return mgi_refuse_other_settings(step, "pre_tokenizer.",
                                     (const char *[]){"type", "trim_offsets", "use_regex", NULL});
}

static mgpt_status read_pre_tokenizer(mgpt_tokenizer *tokenizer, json_t *stage, mgi_split_kind *kind) {
    mgi_normalizer *normalizer = &tokenizer->normalizer;
    const json_t *only = step_of(stage, "pretokenizers", 1) ? stage : step_of(stage, "pretokenizers", 0);
    if (tokenizer->info.kind == MGPT_TOKENIZER_WORDPIECE) {
        *kind = MGI_SPLIT_BERT;
        return has_type(only, "BertPreTokenizer") ? MGPT_OK : mgi_refuse_setting("", "pre_tokenizer", only);
    }
    if (normalizer->kind == MGI_NORMALIZE_SPACES) {
        /* Gemma splits at spaces, of which its normalizer has left none. */
        const bool is_idle = has_type(only, "Split") && has_text(json_object_get(only, "pattern"), "String", " ") &&
                             !flag_or(only, "invert", false);
        *kind = MGI_SPLIT_UNJOINED;
        return !only || is_idle ? MGPT_OK : mgi_refuse_setting("", "pre_tokenizer", only);
    }
    if (normalizer->kind == MGI_NORMALIZE_NOTHING && has_type(only, "Metaspace"))
        return read_metaspace(only, normalizer, kind);
    return read_byte_level(stage, kind);
}

/* ---- The decoder. A token's bytes follow from the model, so this only checks that the file agrees. ---- */

static mgpt_status read_decoder(mgpt_tokenizer *tokenizer, json_t *stage, mgi_split_kind kind) {
    const bool has_space_signs = tokenizer->normalizer.kind == MGI_NORMALIZE_SPACES;
    tokenizer->strips_first_space = kind == MGI_SPLIT_BERT;
    const json_t *step;
    for (size_t i = 0; (step = step_of(stage, "decoders", i)); i++) {
        const bool strips = has_type(step, "Strip") && has_text(step, "content", " ") &&
                            json_integer_value(json_object_get(step, "start")) == 1 &&
                            !mgi_json_is_set(json_object_get(step, "stop"));
        const bool is_metaspace = has_type(step, "Metaspace");
        const bool agrees = has_space_signs ? strips || is_metaspace || replaces(step, MGI_SPACE_SIGN, " ") ||
                                                  has_type(step, "ByteFallback") || has_type(step, "Fuse")
                                            : has_type(step, kind == MGI_SPLIT_BERT ? "WordPiece" : "ByteLevel");
        if (!agrees) return mgi_refuse_setting("", "decoder", step);
        if (strips || (is_metaspace && !has_text(step, "prepend_scheme", "never")))
            tokenizer->strips_first_space = true;
    }
    return MGPT_OK;
}

mgpt_status mgi_read_stages(mgpt_tokenizer *tokenizer, json_t *root, const mgi_split_rule **rule) {
    /* Truncation and padding are left over from the calls made before the file was saved; transformers ignores them. */
    MGPT_TRY(
        mgi_refuse_other_settings(root, "",
                                  (const char *[]){"version", "truncation", "padding", "added_tokens", "normalizer",
                                                   "pre_tokenizer", "post_processor", "decoder", "model", NULL}));
    json_t *normalizer = json_object_get(root, "normalizer");
    MGPT_TRY(read_normalizer(normalizer, &tokenizer->normalizer));
    const mgi_normalizer_kind foreign =
        tokenizer->info.kind == MGPT_TOKENIZER_BPE ? MGI_NORMALIZE_BERT : MGI_NORMALIZE_SPACES;
    if (tokenizer->normalizer.kind == foreign) return mgi_refuse_setting("", "normalizer", normalizer);
    mgi_split_kind kind = MGI_SPLIT_GPT2;
    MGPT_TRY(read_pre_tokenizer(tokenizer, json_object_get(root, "pre_tokenizer"), &kind));
    *rule = &mgi_split_rules[kind];
    return read_decoder(tokenizer, json_object_get(root, "decoder"), kind);
}

/* ---- The post-processor, which may put one token before a text and one after it ---- */

static mgpt_status read_wrapping_id(const mgpt_tokenizer *tokenizer, const json_t *value, int32_t *id) {
    size_t number;
    if (*id != MGPT_NO_TOKEN)
        return MGPT_FAIL(
            MGPT_ERROR_UNSUPPORTED,
            "the tokenizer's post_processor adds two tokens at one end of a text, which is not implemented");
    if (!mgi_json_get_size(value, INT32_MAX, &number) || mgpt_tokenizer_token(tokenizer, (int32_t)number).size == 0)
        return MGI_DAMAGED_TOKENIZER("its post_processor adds a token that is not in the vocabulary");
    *id = (int32_t)number;
    return MGPT_OK;
}

static mgpt_status read_wrapping_template(mgpt_tokenizer *tokenizer, const json_t *step) {
    const json_t *single = json_object_get(step, "single"), *specials = json_object_get(step, "special_tokens");
    size_t texts = 0;
    for (size_t i = 0; i < json_array_size(single); i++) {
        const json_t *item = json_array_get(single, i);
        if (json_object_get(item, "Sequence")) {
            texts++;
            continue;
        }
        const char *name = json_string_value(json_object_get(json_object_get(item, "SpecialToken"), "id"));
        const json_t *ids = json_object_get(json_object_get(specials, name), "ids");
        if (json_array_size(ids) != 1) return mgi_refuse_setting("", "post_processor", step);
        MGPT_TRY(read_wrapping_id(tokenizer, json_array_get(ids, 0),
                                  texts ? &tokenizer->closing_token : &tokenizer->info.start_token));
    }
    return texts == 1 ? MGPT_OK : mgi_refuse_setting("", "post_processor", step);
}

static mgpt_status read_post_processor(mgpt_tokenizer *tokenizer, json_t *stage) {
    const json_t *step;
    for (size_t i = 0; (step = step_of(stage, "processors", i)); i++) {
        if (has_type(step, "TemplateProcessing")) {
            MGPT_TRY(read_wrapping_template(tokenizer, step));
        } else if (has_type(step, "BertProcessing")) {
            MGPT_TRY(read_wrapping_id(tokenizer, json_array_get(json_object_get(step, "cls"), 1),
                                      &tokenizer->info.start_token));
            MGPT_TRY(read_wrapping_id(tokenizer, json_array_get(json_object_get(step, "sep"), 1),
                                      &tokenizer->closing_token));
        } else if (!has_type(step, "ByteLevel")) {
            return mgi_refuse_setting("", "post_processor", step);
        }
    }
    tokenizer->info.adds_start_token = tokenizer->info.start_token != MGPT_NO_TOKEN;
    return MGPT_OK;
}

/* ---- Tokens ---- */

/* Ids may have gaps, but not so many that a small file makes a large table. */
static mgpt_status read_id(const json_t *value, const char *name, size_t tokens, size_t *id) {
    const size_t limit = 2 * tokens + 256 < MGPT_MAX_VOCABULARY ? 2 * tokens + 256 : MGPT_MAX_VOCABULARY;
    if (mgi_json_get_size(value, limit - 1, id)) return MGPT_OK;
    return MGI_DAMAGED_TOKENIZER("the id of \"%s\" is not a whole number below %zu", name, limit);
}

static mgpt_status read_vocabulary(mgpt_tokenizer *tokenizer, json_t *vocabulary, mgi_token_setter set) {
    const size_t count = json_object_size(vocabulary);
    if (count == 0) return MGI_DAMAGED_TOKENIZER("model.vocab has no tokens");
    const char *name;
    json_t *value;
    json_object_foreach(vocabulary, name, value) {
        size_t id;
        MGPT_TRY(mgi_check_token_name(name));
        MGPT_TRY(read_id(value, name, count, &id));
        if (mgpt_tokenizer_token(tokenizer, (int32_t)id).size > 0)
            return MGI_DAMAGED_TOKENIZER("two tokens have the id %zu", id);
        MGPT_TRY(set(tokenizer, id, name, strlen(name)));
    }
    tokenizer->first_added = tokenizer->info.vocabulary;
    return MGPT_OK;
}

static mgpt_status read_marker(mgpt_tokenizer *tokenizer, json_t *marker, const json_t *vocabulary, size_t tokens) {
    const char *name = json_string_value(json_object_get(marker, "content"));
    size_t id;
    if (!name) return MGI_DAMAGED_TOKENIZER("an added token has no content");
    MGPT_TRY(read_id(json_object_get(marker, "id"), name, tokens, &id));
    MGPT_TRY(mgi_refuse_other_settings(marker, "added_tokens.",
                                       (const char *[]){"id", "content", "special", "normalized", NULL}));

    const json_t *listed = json_object_get(vocabulary, name);
    const mgpt_token_type present = mgpt_tokenizer_token(tokenizer, (int32_t)id).type;
    const bool fits = listed ? json_integer_value(listed) == (json_int_t)id && present == MGPT_TOKEN_NORMAL
                             : id >= tokenizer->first_added && present == MGPT_TOKEN_UNUSED;
    if (!fits) return MGI_DAMAGED_TOKENIZER("the added token \"%s\" cannot have the id %zu", name, id);
    return mgi_set_marker(tokenizer, id, name,
                          flag_or(marker, "special", false) ? MGPT_TOKEN_SPECIAL : MGPT_TOKEN_ADDED,
                          flag_or(marker, "normalized", false));
}

mgpt_status mgi_read_tokens(mgpt_tokenizer *tokenizer, json_t *root, mgi_token_setter set) {
    json_t *model = json_object_get(root, "model"), *vocabulary = json_object_get(model, "vocab");
    const json_t *markers = json_object_get(root, "added_tokens");
    MGPT_TRY(read_vocabulary(tokenizer, vocabulary, set));
    if (mgi_json_is_set(markers) && !json_is_array(markers)) return MGI_DAMAGED_TOKENIZER("added_tokens is not a list");
    const size_t tokens = json_object_size(vocabulary) + json_array_size(markers);
    for (size_t i = 0; i < json_array_size(markers); i++) {
        MGPT_TRY(read_marker(tokenizer, json_array_get(markers, i), vocabulary, tokens));
    }
    const json_t *unknown = json_object_get(vocabulary, json_string_value(json_object_get(model, "unk_token")));
    if (unknown) tokenizer->unknown_token = (int32_t)json_integer_value(unknown);
    return read_post_processor(tokenizer, json_object_get(root, "post_processor"));
}
