/* Hugging Face's tokenizer.json. Every setting that could change an id is implemented or refused by name. */
#include "tokenizer/bpe.h"

#include <string.h>

/* ---- Settings ---- */

static mgpt_status unsupported(const char *section, const char *key, const json_t *value) {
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

static bool is_off(const json_t *value) {
    return !value || json_is_null(value) || json_is_false(value) || mgi_json_is_text(value, "") ||
           (json_is_number(value) && json_number_value(value) == 0);
}

/* Refuses any member that is on, other than those in `known`, which ends with NULL. */
static mgpt_status check_others_off(json_t *object, const char *section, const char *const *known) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const char *const *name = known;
        while (*name && strcmp(*name, key) != 0) name++;
        if (!*name && !is_off(value)) return unsupported(section, key, value);
    }
    return MGPT_OK;
}

static mgpt_status read_pre_tokenizer(json_t *step, bool *single_digits) {
    const json_t *steps = has_type(step, "Sequence") ? json_object_get(step, "pretokenizers") : NULL;
    const size_t count = json_array_size(steps);
    for (size_t i = 0; i + 1 < count; i++) {
        const json_t *digits = json_array_get(steps, i), *individual = json_object_get(digits, "individual_digits");
        if (!has_type(digits, "Digits")) return unsupported("", "pre_tokenizer", digits);
        if (!json_is_true(individual)) return unsupported("pre_tokenizer.", "individual_digits", individual);
    }
    *single_digits = count > 1;
    if (count > 0) step = json_array_get(steps, count - 1);
    if (!has_type(step, "ByteLevel")) return unsupported("", "pre_tokenizer", step);
    const json_t *use_regex = json_object_get(step, "use_regex");
    if (use_regex && !json_is_true(use_regex)) return unsupported("pre_tokenizer.", "use_regex", use_regex);
    return check_others_off(step, "pre_tokenizer.", (const char *[]){"type", "trim_offsets", "use_regex", NULL});
}

/* Takes those that add no tokens to a single text. */
static mgpt_status check_post_processor(const json_t *step) {
    if (is_off(step) || has_type(step, "ByteLevel")) return MGPT_OK;
    const json_t *single = json_object_get(step, "single"), *steps = json_object_get(step, "processors");
    if (has_type(step, "TemplateProcessing") && json_array_size(single) == 1 &&
        json_object_get(json_array_get(single, 0), "Sequence")) {
        return MGPT_OK;
    }
    if (!has_type(step, "Sequence")) return unsupported("", "post_processor", step);
    for (size_t i = 0; i < json_array_size(steps); i++) MGPT_TRY(check_post_processor(json_array_get(steps, i)));
    return MGPT_OK;
}

static mgpt_status check_settings(json_t *root, json_t *model) {
    const json_t *type = json_object_get(model, "type"), *decoder = json_object_get(root, "decoder");
    if (type && !mgi_json_is_text(type, "BPE")) return unsupported("model.", "type", type);
    if (!is_off(json_object_get(root, "truncation")) || !is_off(json_object_get(root, "padding"))) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the tokenizer's truncation and padding are not implemented; they are "
                                                 "left over from earlier calls, so set both to null");
    }
    MGPT_TRY(check_others_off(
        root, "",
        (const char *[]){"version", "added_tokens", "pre_tokenizer", "post_processor", "decoder", "model", NULL}));
    MGPT_TRY(check_others_off(
        model, "model.", (const char *[]){"type", "vocab", "merges", "unk_token", "fuse_unk", "end_of_text", NULL}));
    if (!is_off(decoder) && !has_type(decoder, "ByteLevel")) return unsupported("", "decoder", decoder);
    return check_post_processor(json_object_get(root, "post_processor"));
}

/* ---- Reading ---- */

static mgpt_status check_name(const char *name) {
    const size_t size = strlen(name);
    if (size > 0 && size <= MGPT_MAX_TOKEN_NAME) return MGPT_OK;
    return MGI_DAMAGED_TOKENIZER("a token's name has %zu bytes; it must have from 1 to %d", size, MGPT_MAX_TOKEN_NAME);
}

/* Ids may have gaps, but not so many that a small file makes a large table. */
static mgpt_status read_id(const json_t *value, const char *name, size_t tokens, size_t *id) {
    const size_t limit = 2 * tokens + 256 < MGPT_MAX_VOCABULARY ? 2 * tokens + 256 : MGPT_MAX_VOCABULARY;
    if (mgi_json_get_size(value, limit - 1, id)) return MGPT_OK;
    return MGI_DAMAGED_TOKENIZER("the id of \"%s\" is not a whole number below %zu", name, limit);
}

static mgpt_status read_vocabulary(mgpt_tokenizer *tokenizer, json_t *vocabulary) {
    const size_t count = json_object_size(vocabulary);
    if (count == 0) return MGI_DAMAGED_TOKENIZER("model.vocab has no tokens");
    const char *name;
    json_t *value;
    json_object_foreach(vocabulary, name, value) {
        size_t id;
        MGPT_TRY(check_name(name));
        MGPT_TRY(read_id(value, name, count, &id));
        if (mgpt_tokenizer_token(tokenizer, (int32_t)id).size > 0)
            return MGI_DAMAGED_TOKENIZER("two tokens have the id %zu", id);
        MGPT_TRY(mgi_bpe_set_name(tokenizer, id, name, strlen(name)));
    }
    return MGPT_OK;
}

/* A merge is "left right" or ["left", "right"]. Writes both names one after the other, or gives false. */
static bool spell_merge(const json_t *merge, char joined[MGPT_MAX_TOKEN_NAME + 1], size_t *left_size) {
    const char *left = json_string_value(merge), *right = NULL;
    if (left) {
        *left_size = strcspn(left, " ");
        if (left[*left_size]) right = left + *left_size + 1;
    } else if (json_array_size(merge) == 2) {
        left = json_string_value(json_array_get(merge, 0));
        right = json_string_value(json_array_get(merge, 1));
        *left_size = json_string_length(json_array_get(merge, 0));
    }
    if (!left || !right || *left_size + strlen(right) > MGPT_MAX_TOKEN_NAME) return false;
    memcpy(joined, left, *left_size);
    memcpy(joined + *left_size, right, strlen(right) + 1);
    return true;
}

static mgpt_status find_merged(const json_t *vocabulary, const char *name, size_t rank, int32_t *id) {
    const json_t *value = json_object_get(vocabulary, name);
    if (!value) return MGI_DAMAGED_TOKENIZER("merge %zu needs \"%s\", which is not in model.vocab", rank, name);
    *id = (int32_t)json_integer_value(value);
    return MGPT_OK;
}

static mgpt_status read_merges(mgpt_tokenizer *tokenizer, const json_t *merges, const json_t *vocabulary) {
    if (!json_is_array(merges)) return MGI_DAMAGED_TOKENIZER("model.merges is not a list");
    for (size_t rank = 0; rank < json_array_size(merges); rank++) {
        char joined[MGPT_MAX_TOKEN_NAME + 1];
        size_t left_size = 0;
        mgi_merge merge;
        int32_t result;
        if (!spell_merge(json_array_get(merges, rank), joined, &left_size)) {
            return MGI_DAMAGED_TOKENIZER("merge %zu is not a pair of tokens", rank);
        }
        MGPT_TRY(find_merged(vocabulary, joined, rank, &result));
        MGPT_TRY(find_merged(vocabulary, joined + left_size, rank, &merge.right));
        joined[left_size] = '\0';
        MGPT_TRY(find_merged(vocabulary, joined, rank, &merge.left));
        MGPT_TRY(mgi_bpe_append_merge(tokenizer, merge, result));
    }
    return MGPT_OK;
}

static mgpt_status read_marker(mgpt_tokenizer *tokenizer, json_t *marker, const json_t *vocabulary, size_t tokens) {
    const mgi_bpe *bpe = tokenizer->data;
    const char *name = json_string_value(json_object_get(marker, "content"));
    size_t id;
    if (!name) return MGI_DAMAGED_TOKENIZER("an added token has no content");
    MGPT_TRY(check_name(name));
    MGPT_TRY(read_id(json_object_get(marker, "id"), name, tokens, &id));
    MGPT_TRY(
        check_others_off(marker, "added_tokens.", (const char *[]){"id", "content", "special", "normalized", NULL}));

    const json_t *listed = json_object_get(vocabulary, name);
    const bool is_free = id >= bpe->first_added && mgpt_tokenizer_token(tokenizer, (int32_t)id).size == 0;
    if (listed ? json_integer_value(listed) != (json_int_t)id : !is_free) {
        return MGI_DAMAGED_TOKENIZER("the added token \"%s\" cannot have the id %zu", name, id);
    }
    for (size_t pass = 0; pass < MGI_MARKER_PASSES; pass++) {
        if (mgi_splitter_find_marker(&bpe->splitter, name, pass) >= 0)
            return MGI_DAMAGED_TOKENIZER("\"%s\" is added twice", name);
    }
    const mgpt_token_type type =
        json_is_true(json_object_get(marker, "special")) ? MGPT_TOKEN_SPECIAL : MGPT_TOKEN_ADDED;
    return mgi_bpe_set_marker(tokenizer, id, name, type, json_is_true(json_object_get(marker, "normalized")));
}

/* The token for unknown bytes does nothing if every byte is known. */
static mgpt_status check_unknown_token(const mgi_bpe *bpe, const json_t *unknown) {
    for (size_t byte = 0; byte < 256 && !is_off(unknown); byte++) {
        if (bpe->byte_ids[byte] == MGPT_NO_TOKEN) return unsupported("model.", "unk_token", unknown);
    }
    return MGPT_OK;
}

mgpt_status mgi_bpe_read(mgpt_tokenizer *tokenizer, json_t *root) {
    json_t *model = json_object_get(root, "model"), *vocabulary = json_object_get(model, "vocab");
    bool single_digits = false;
    MGPT_TRY(check_settings(root, model));
    MGPT_TRY(read_pre_tokenizer(json_object_get(root, "pre_tokenizer"), &single_digits));
    MGPT_TRY(mgi_bpe_init(tokenizer, single_digits));
    MGPT_TRY(read_vocabulary(tokenizer, vocabulary));
    MGPT_TRY(check_unknown_token(tokenizer->data, json_object_get(model, "unk_token")));
    MGPT_TRY(read_merges(tokenizer, json_object_get(model, "merges"), vocabulary));

    const json_t *markers = json_object_get(root, "added_tokens"), *end_of_text = json_object_get(model, "end_of_text");
    if (!is_off(markers) && !json_is_array(markers)) return MGI_DAMAGED_TOKENIZER("added_tokens is not a list");
    const size_t tokens = json_object_size(vocabulary) + json_array_size(markers);
    for (size_t i = 0; i < json_array_size(markers); i++) {
        MGPT_TRY(read_marker(tokenizer, json_array_get(markers, i), vocabulary, tokens));
    }
    if (!end_of_text) return MGPT_OK;
    size_t id;
    MGPT_TRY(read_id(end_of_text, "end_of_text", tokens, &id));
    if (mgpt_tokenizer_token(tokenizer, (int32_t)id).size == 0)
        return MGI_DAMAGED_TOKENIZER("end_of_text is %zu, an unused id", id);
    tokenizer->info.end_of_text = (int32_t)id;
    return MGPT_OK;
}

/* ---- Writing. Jansson takes NULL for a value, and fails in turn. ---- */

static json_t *unless_failed(json_t *value, int failed) {
    if (failed) json_decref(value);
    return failed ? NULL : value;
}

static json_t *write_markers(const mgpt_tokenizer *tokenizer) {
    const mgi_bpe *bpe = tokenizer->data;
    json_t *markers = json_array();
    int failed = 0;
    for (int32_t id = 0; (size_t)id < tokenizer->info.vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        if (token.type != MGPT_TOKEN_SPECIAL && token.type != MGPT_TOKEN_ADDED) continue;
        const bool normalized = mgi_splitter_find_marker(&bpe->splitter, token.name, 1) == id;
        failed |= json_array_append_new(markers, json_pack("{si ss sb sb sb sb sb}", "id", id, "content", token.name,
                                                           "single_word", 0, "lstrip", 0, "rstrip", 0, "normalized",
                                                           normalized, "special", token.type == MGPT_TOKEN_SPECIAL));
    }
    return unless_failed(markers, failed);
}

static json_t *write_model(const mgpt_tokenizer *tokenizer) {
    const mgi_bpe *bpe = tokenizer->data;
    json_t *vocabulary = json_object(), *merges = json_array();
    int failed = 0;
    for (int32_t id = 0; (size_t)id < bpe->first_added; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        if (token.size > 0) failed |= json_object_set_new(vocabulary, token.name, json_integer(id));
    }
    for (size_t rank = 0; rank < tokenizer->merges.count; rank++) {
        const mgi_merge merge = ((const mgi_merge *)tokenizer->merges.items)[rank];
        const char *left = mgpt_tokenizer_token(tokenizer, merge.left).name;
        const char *right = mgpt_tokenizer_token(tokenizer, merge.right).name;
        /* Every version of `tokenizers` reads the string form, and it is the quicker to parse. */
        failed |=
            json_array_append_new(merges, strchr(left, ' ') || strchr(right, ' ') ? json_pack("[ss]", left, right)
                                                                                  : json_pack("s++", left, " ", right));
    }
    json_t *model = json_pack("{ss so so}", "type", "BPE", "vocab", vocabulary, "merges", merges);

    /* Our own member, which `tokenizers` skips. */
    const int32_t end = tokenizer->info.end_of_text;
    if (end != MGPT_NO_TOKEN) failed |= json_object_set_new(model, "end_of_text", json_integer(end));
    return unless_failed(model, failed);
}

static json_t *write_byte_level(void) {
    return json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", 0, "trim_offsets", 1, "use_regex", 1);
}

json_t *mgi_bpe_write(const mgpt_tokenizer *tokenizer) {
    const mgi_bpe *bpe = tokenizer->data;
    json_t *pre_tokenizer = write_byte_level();
    if (bpe->splitter.single_digits) {
        pre_tokenizer = json_pack("{ss s[{ss sb} o]}", "type", "Sequence", "pretokenizers", "type", "Digits",
                                  "individual_digits", 1, pre_tokenizer);
    }
    return json_pack("{ss sn sn so sn so sn so so}", "version", "1.0", "truncation", "padding", "added_tokens",
                     write_markers(tokenizer), "normalizer", "pre_tokenizer", pre_tokenizer, "post_processor",
                     "decoder", write_byte_level(), "model", write_model(tokenizer));
}
