#include "tokenizer/exchange.h"
#include "tokenizer/bpe.h"

#include <string.h>

/* ---- tokenizer_config.json ---- */

/* A token is given by its name, or as an object with the name in "content". One that the vocabulary lacks is left out:
 * transformers would append it, past the rows that the model has learned. */
static int32_t read_named_token(const mgpt_tokenizer *tokenizer, const json_t *config, const char *key) {
    const json_t *value = json_object_get(config, key);
    const char *name = json_string_value(json_is_object(value) ? json_object_get(value, "content") : value);
    return name ? mgi_tokenizer_find_name(tokenizer, name) : MGPT_NO_TOKEN;
}

/* There is one template, or a list of named ones. */
static const char *read_template(const json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *named = json_array_get(value, i);
        if (mgi_json_is_text(json_object_get(named, "name"), "default"))
            return json_string_value(json_object_get(named, "template"));
    }
    return json_string_value(value);
}

mgpt_status mgi_tokenizer_read_config(mgpt_tokenizer *tokenizer, const json_t *config) {
    const int32_t start = read_named_token(tokenizer, config, "bos_token"),
                  end = read_named_token(tokenizer, config, "eos_token");
    const int32_t padding = read_named_token(tokenizer, config, "pad_token");
    if (start != MGPT_NO_TOKEN && !tokenizer->info.adds_start_token) tokenizer->info.start_token = start;
    if (padding != MGPT_NO_TOKEN) tokenizer->padding_token = padding;
    if (end != MGPT_NO_TOKEN) MGPT_TRY(mgi_set_end_of_text(tokenizer, end));
    const char *source = read_template(json_object_get(config, "chat_template"));
    return source ? mgpt_tokenizer_set_chat_template(tokenizer, source) : MGPT_OK;
}

static mgpt_status write_named_token(const mgpt_tokenizer *tokenizer, json_t *config, const char *key, int32_t id) {
    return id == MGPT_NO_TOKEN ? MGPT_OK : mgi_json_set_text(config, key, mgpt_tokenizer_token(tokenizer, id).name);
}

mgpt_status mgi_tokenizer_write_config(const mgpt_tokenizer *tokenizer, json_t *config) {
    const mgpt_tokenizer_info *info = &tokenizer->info;
    MGPT_TRY(write_named_token(tokenizer, config, "bos_token", info->start_token));
    MGPT_TRY(write_named_token(tokenizer, config, "eos_token", info->end_of_text));
    MGPT_TRY(write_named_token(tokenizer, config, "pad_token", tokenizer->padding_token));
    MGPT_TRY(write_named_token(tokenizer, config, "unk_token", tokenizer->unknown_token));
    return info->chat_template ? mgi_json_set_text(config, "chat_template", info->chat_template) : MGPT_OK;
}

/* ---- GGUF ---- */

static bool has_byte_fallback(const mgpt_tokenizer *tokenizer) {
    return tokenizer->normalizer.kind == MGI_NORMALIZE_SPACES;
}

mgi_gguf_vocabulary mgi_tokenizer_gguf_vocabulary(const mgpt_tokenizer *tokenizer) {
    const char *model = has_byte_fallback(tokenizer) ? "llama" : "gpt2";
    return (mgi_gguf_vocabulary){tokenizer->info.pre_tokenizer ? model : NULL,
                                 tokenizer->normalizer.prefix != MGI_PREFIX_NEVER, tokenizer->unknown_token};
}

uint32_t mgi_tokenizer_gguf_type(const mgpt_tokenizer *tokenizer, int32_t id) {
    enum { NORMAL = 1, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE };
    static const uint32_t types[] = {[MGPT_TOKEN_NORMAL] = NORMAL,
                                     [MGPT_TOKEN_SPECIAL] = CONTROL,
                                     [MGPT_TOKEN_ADDED] = USER_DEFINED,
                                     [MGPT_TOKEN_UNUSED] = UNUSED};
    const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
    if (id == tokenizer->unknown_token) return UNKNOWN;
    if (!has_byte_fallback(tokenizer)) return types[token.type];
    if (mgi_bpe_fallback_byte(token.name) >= 0) return BYTE;
    /* llama.cpp prints a user-defined token as it is named, so Gemma's runs of ▁ would not come out as spaces. */
    return token.type == MGPT_TOKEN_ADDED && strstr(token.name, MGI_SPACE_SIGN) ? NORMAL : types[token.type];
}

/* llama.cpp merges the pair whose result scores highest, so a token scores minus the rank of its first merge. */
void mgi_tokenizer_gguf_scores(const mgpt_tokenizer *tokenizer, float *scores, size_t count) {
    const mgi_merge *merges = tokenizer->merges.items;
    for (size_t id = 0; id < count; id++) scores[id] = -(float)tokenizer->merges.count;
    for (size_t rank = tokenizer->merges.count; rank-- > 0;) {
        const mgi_bpe *bpe = tokenizer->data;
        const mgi_pair_slot *merge = mgi_pair_map_find(&bpe->merges, merges[rank].left, merges[rank].right);
        if (merge && (size_t)merge->id < count) scores[merge->id] = -(float)rank;
    }
}
