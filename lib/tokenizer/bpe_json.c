/* The "model" of a tokenizer.json, for BPE. */
#include "tokenizer/bpe.h"
#include "tokenizer/stages_json.h"

#include <string.h>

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

/* In byte-level BPE the unknown token would hide bytes that the vocabulary lacks, so it is taken only if all are there.
 * It is then never used. */
static mgpt_status check_unknown_token(const mgi_bpe *bpe, const json_t *unknown) {
    for (size_t byte = 0; byte < 256 && !bpe->byte_fallback && mgi_json_is_set(unknown); byte++) {
        if (bpe->byte_ids[byte] == MGPT_NO_TOKEN) return mgi_refuse_setting("model.", "unk_token", unknown);
    }
    return MGPT_OK;
}

mgpt_status mgi_bpe_read(mgpt_tokenizer *tokenizer, json_t *root) {
    json_t *model = json_object_get(root, "model");
    const json_t *type = json_object_get(model, "type"), *fallback = json_object_get(model, "byte_fallback");
    if (type && !mgi_json_is_text(type, "BPE")) return mgi_refuse_setting("model.", "type", type);
    const mgi_split_rule *rule;
    MGPT_TRY(mgi_read_stages(tokenizer, root, &rule));
    MGPT_TRY(mgi_bpe_init(tokenizer, rule));

    /* Byte fallback goes with ▁ for spaces, and ignore_merges with byte-level words. */
    mgi_bpe *bpe = tokenizer->data;
    bpe->byte_fallback = tokenizer->normalizer.kind == MGI_NORMALIZE_SPACES;
    bpe->ignore_merges = json_is_true(json_object_get(model, "ignore_merges"));
    if (json_is_true(fallback) != bpe->byte_fallback) return mgi_refuse_setting("model.", "byte_fallback", fallback);
    const char *option = bpe->byte_fallback ? "byte_fallback" : "ignore_merges";
    MGPT_TRY(mgi_refuse_other_settings(
        model, "model.", (const char *[]){"type", "vocab", "merges", "unk_token", "fuse_unk", option, NULL}));

    MGPT_TRY(mgi_read_tokens(tokenizer, root, mgi_bpe_set_name));
    MGPT_TRY(check_unknown_token(bpe, json_object_get(model, "unk_token")));
    if (!bpe->byte_fallback) tokenizer->unknown_token = MGPT_NO_TOKEN;
    return read_merges(tokenizer, json_object_get(model, "merges"), json_object_get(model, "vocab"));
}

static json_t *write_merges(const mgpt_tokenizer *tokenizer) {
    json_t *merges = json_array();
    int failed = 0;
    for (size_t rank = 0; rank < tokenizer->merges.count; rank++) {
        const mgi_merge merge = ((const mgi_merge *)tokenizer->merges.items)[rank];
        const char *left = mgpt_tokenizer_token(tokenizer, merge.left).name;
        const char *right = mgpt_tokenizer_token(tokenizer, merge.right).name;
        /* Every version of `tokenizers` reads the string form, and it is the quicker to parse. */
        failed |=
            json_array_append_new(merges, strchr(left, ' ') || strchr(right, ' ') ? json_pack("[ss]", left, right)
                                                                                  : json_pack("s++", left, " ", right));
    }
    return mgi_json_unless_failed(merges, failed);
}

json_t *mgi_bpe_write(const mgpt_tokenizer *tokenizer) {
    const mgi_bpe *bpe = tokenizer->data;
    json_t *model = json_pack("{ss so so}", "type", "BPE", "vocab", mgi_write_vocabulary(tokenizer), "merges",
                              write_merges(tokenizer));
    int failed = 0;
    if (bpe->ignore_merges) failed |= json_object_set_new(model, "ignore_merges", json_true());
    if (bpe->byte_fallback) failed |= json_object_set_new(model, "byte_fallback", json_true());
    if (tokenizer->unknown_token != MGPT_NO_TOKEN) {
        const char *unknown = mgpt_tokenizer_token(tokenizer, tokenizer->unknown_token).name;
        failed |= json_object_update_new(model, json_pack("{ss sb}", "unk_token", unknown, "fuse_unk", 1));
    }
    return mgi_write_stages(tokenizer, bpe->splitter.rule, mgi_json_unless_failed(model, failed));
}
