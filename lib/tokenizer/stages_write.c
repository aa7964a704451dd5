/* Each stage is written in one form, whichever form it was read from, so that equal tokenizers give equal files. */
#include "tokenizer/stages_json.h"

const char *const mgi_prepend_schemes[3] = {"never", "first", "always"};

static json_t *write_replacement(const char *from, const char *to) {
    return json_pack("{ss s{ss} ss}", "type", "Replace", "pattern", "String", from, "content", to);
}

static json_t *write_normalizer(const mgi_normalizer *self) {
    if (self->kind == MGI_NORMALIZE_NOTHING || self->is_metaspace) return json_null();
    if (self->kind == MGI_NORMALIZE_NFC) return json_pack("{ss}", "type", "NFC");
    if (self->kind == MGI_NORMALIZE_BERT) {
        return json_pack("{ss sb sb sb sb}", "type", "BertNormalizer", "clean_text", self->clean_text,
                         "handle_chinese_chars", self->handle_chinese_chars, "strip_accents", self->strip_accents,
                         "lowercase", self->lowercase);
    }
    json_t *replacement = write_replacement(" ", MGI_SPACE_SIGN);
    if (self->prefix == MGI_PREFIX_NEVER) return replacement;
    return json_pack("{ss s[{ss ss} o]}", "type", "Sequence", "normalizers", "type", "Prepend", "prepend",
                     MGI_SPACE_SIGN, replacement);
}

static json_t *write_byte_level(bool splits) {
    return json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", 0, "trim_offsets", 1, "use_regex",
                     splits);
}

static json_t *write_pre_tokenizer(const mgi_normalizer *normalizer, const mgi_split_rule *rule) {
    if (normalizer->is_metaspace) {
        return json_pack("{ss ss ss sb}", "type", "Metaspace", "replacement", MGI_SPACE_SIGN, "prepend_scheme",
                         mgi_prepend_schemes[normalizer->prefix], "split", rule->kind == MGI_SPLIT_SPACES);
    }
    if (rule->kind == MGI_SPLIT_UNJOINED) return json_null();
    if (rule->kind == MGI_SPLIT_BERT) return json_pack("{ss}", "type", "BertPreTokenizer");
    if (rule->kind == MGI_SPLIT_GPT2) return write_byte_level(true);
    json_t *first = rule->file_pattern ? json_pack("{ss s{ss} ss sb}", "type", "Split", "pattern", "Regex",
                                                   rule->file_pattern, "behavior", "Isolated", "invert", 0)
                                       : json_pack("{ss sb}", "type", "Digits", "individual_digits", 1);
    return json_pack("{ss s[oo]}", "type", "Sequence", "pretokenizers", first, write_byte_level(!rule->file_pattern));
}

static json_t *write_decoder(const mgpt_tokenizer *tokenizer) {
    if (tokenizer->info.kind == MGPT_TOKENIZER_WORDPIECE)
        return json_pack("{ss ss sb}", "type", "WordPiece", "prefix", "##", "cleanup", 0);
    if (tokenizer->normalizer.kind != MGI_NORMALIZE_SPACES) return write_byte_level(true);
    json_t *steps =
        json_pack("[o {ss} {ss}]", write_replacement(MGI_SPACE_SIGN, " "), "type", "ByteFallback", "type", "Fuse");
    const int failed =
        tokenizer->strips_first_space && json_array_append_new(steps, json_pack("{ss ss si si}", "type", "Strip",
                                                                                "content", " ", "start", 1, "stop", 0));
    return json_pack("{ss so}", "type", "Sequence", "decoders", mgi_json_unless_failed(steps, failed));
}

static int append_item(json_t *items, const char *kind, const char *name, int type_id) {
    return json_array_append_new(items, json_pack("{s{ss si}}", kind, "id", name, "type_id", type_id));
}

static int append_special(const mgpt_tokenizer *tokenizer, int32_t id, int type_id, json_t *items, json_t *specials) {
    if (id == MGPT_NO_TOKEN) return 0;
    const char *name = mgpt_tokenizer_token(tokenizer, id).name;
    return append_item(items, "SpecialToken", name, type_id) |
           json_object_set_new(specials, name, json_pack("{ss s[i] s[s]}", "id", name, "ids", id, "tokens", name));
}

static json_t *write_post_processor(const mgpt_tokenizer *tokenizer) {
    const int32_t start = tokenizer->info.adds_start_token ? tokenizer->info.start_token : MGPT_NO_TOKEN;
    const int32_t closing = tokenizer->closing_token;
    if (start == MGPT_NO_TOKEN && closing == MGPT_NO_TOKEN) return json_null();
    json_t *single = json_array(), *specials = json_object();
    int failed = append_special(tokenizer, start, 0, single, specials);
    failed |= append_item(single, "Sequence", "A", 0);
    failed |= append_special(tokenizer, closing, 0, single, specials);

    /* The file must also say how two texts are joined: as BERT does, or else with a start token for each. */
    json_t *pair = json_copy(single);
    if (closing == MGPT_NO_TOKEN) failed |= append_special(tokenizer, start, 1, pair, specials);
    failed |= append_item(pair, "Sequence", "B", 1);
    failed |= append_special(tokenizer, closing, 1, pair, specials);
    return mgi_json_unless_failed(json_pack("{ss so so so}", "type", "TemplateProcessing", "single", single, "pair",
                                            pair, "special_tokens", specials),
                                  failed);
}

static json_t *write_markers(const mgpt_tokenizer *tokenizer) {
    const mgi_token_entry *entries = tokenizer->entries.items;
    json_t *markers = json_array();
    int failed = 0;
    for (int32_t id = 0; (size_t)id < tokenizer->info.vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        if (token.type != MGPT_TOKEN_SPECIAL && token.type != MGPT_TOKEN_ADDED) continue;
        failed |= json_array_append_new(markers,
                                        json_pack("{si ss sb sb sb sb sb}", "id", id, "content", token.name,
                                                  "single_word", 0, "lstrip", 0, "rstrip", 0, "normalized",
                                                  entries[id].normalized, "special", token.type == MGPT_TOKEN_SPECIAL));
    }
    return mgi_json_unless_failed(markers, failed);
}

json_t *mgi_write_vocabulary(const mgpt_tokenizer *tokenizer) {
    json_t *vocabulary = json_object();
    int failed = 0;
    for (int32_t id = 0; (size_t)id < tokenizer->first_added; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        if (token.size > 0) failed |= json_object_set_new(vocabulary, token.name, json_integer(id));
    }
    return mgi_json_unless_failed(vocabulary, failed);
}

json_t *mgi_write_stages(const mgpt_tokenizer *tokenizer, const mgi_split_rule *rule, json_t *model) {
    return json_pack("{ss sn sn so so so so so so}", "version", "1.0", "truncation", "padding", "added_tokens",
                     write_markers(tokenizer), "normalizer", write_normalizer(&tokenizer->normalizer), "pre_tokenizer",
                     write_pre_tokenizer(&tokenizer->normalizer, rule), "post_processor",
                     write_post_processor(tokenizer), "decoder", write_decoder(tokenizer), "model", model);
}
