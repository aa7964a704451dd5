/* The table of tokens. */
#include "tokenizer/vocabulary.h"
#include "tokenizer/jinja/jinja.h"

#include <string.h>

mgpt_status mgi_find_tokenizer_type(mgpt_tokenizer_kind kind, const mgi_tokenizer_type **type) {
    switch (kind) {
    case MGPT_TOKENIZER_CHAR: *type = &mgi_char_tokenizer; return MGPT_OK;
    case MGPT_TOKENIZER_BYTE: *type = &mgi_byte_tokenizer; return MGPT_OK;
#ifdef MINIGPT_BPE
    case MGPT_TOKENIZER_BPE: *type = &mgi_bpe_tokenizer; return MGPT_OK;
    case MGPT_TOKENIZER_WORDPIECE: *type = &mgi_wordpiece_tokenizer; return MGPT_OK;
#else
    case MGPT_TOKENIZER_BPE:
    case MGPT_TOKENIZER_WORDPIECE:
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "this build has no BPE tokenizer; build with -DMINIGPT_BPE=ON");
#endif
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the tokenizer's kind is %d; use MGPT_TOKENIZER_CHAR, _BYTE or _BPE",
                     (int)kind);
}

mgpt_status mgi_tokenizer_create_empty(mgpt_context *context, const mgi_tokenizer_type *type,
                                       mgpt_tokenizer **tokenizer) {
    mgpt_tokenizer *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = context;
    self->type = type;
    self->info = (mgpt_tokenizer_info){.kind = type->kind,
                                       .name = type->name,
                                       .end_of_text = MGPT_NO_TOKEN,
                                       .start_token = MGPT_NO_TOKEN,
                                       .end_tokens = self->end_tokens};
    self->closing_token = self->unknown_token = self->padding_token = MGPT_NO_TOKEN;
    *tokenizer = self;
    return MGPT_OK;
}

void mgpt_tokenizer_destroy(mgpt_tokenizer *tokenizer) {
    if (!tokenizer) return;
    if (tokenizer->data) tokenizer->type->free_data(tokenizer->data);
    mgpt_free(tokenizer->entries.items);
    mgpt_free(tokenizer->strings.items);
    mgpt_free(tokenizer->merges.items);
    mgpt_free(tokenizer->markers.trie.slots);
    mgpt_free(tokenizer->chat_source);
    mgi_jinja_destroy(tokenizer->chat_template);
    mgpt_free(tokenizer);
}

mgpt_status mgi_tokenizer_hand_over(mgpt_status status, mgpt_tokenizer *made, mgpt_tokenizer **tokenizer) {
    if (status == MGPT_OK) {
        *tokenizer = made;
    } else {
        mgpt_tokenizer_destroy(made);
    }
    return status;
}

static mgpt_status keep_string(mgpt_tokenizer *self, const char *bytes, size_t size, uint32_t *offset) {
    *offset = (uint32_t)self->strings.count;
    MGPT_TRY(mgi_array_append(self->context, &self->strings, bytes, size, 1));
    return mgi_array_append(self->context, &self->strings, "", 1, 1);
}

mgpt_status mgi_tokenizer_set_token(mgpt_tokenizer *tokenizer, size_t id, mgpt_token token) {
    mgi_token_entry entry = {.size = (uint32_t)token.size, .type = (uint8_t)token.type};
    MGPT_TRY(mgi_array_reserve(tokenizer->context, &tokenizer->entries, id + 1, sizeof entry));
    MGPT_TRY(keep_string(tokenizer, token.bytes, token.size, &entry.bytes));
    entry.name = entry.bytes;
    if (token.name) MGPT_TRY(keep_string(tokenizer, token.name, strlen(token.name), &entry.name));
    ((mgi_token_entry *)tokenizer->entries.items)[id] = entry;
    if (id >= tokenizer->info.vocabulary) tokenizer->info.vocabulary = tokenizer->entries.count = id + 1;
    if (token.size > tokenizer->info.longest_token) tokenizer->info.longest_token = token.size;
    return MGPT_OK;
}

void mgpt_tokenizer_get_info(const mgpt_tokenizer *tokenizer, mgpt_tokenizer_info *info) { *info = tokenizer->info; }

mgpt_token mgpt_tokenizer_token(const mgpt_tokenizer *tokenizer, int32_t id) {
    const mgi_token_entry *entries = tokenizer->entries.items;
    if (id < 0 || (size_t)id >= tokenizer->entries.count || entries[id].size == 0) {
        return (mgpt_token){MGPT_TOKEN_UNUSED, "", 0, ""};
    }
    const char *strings = tokenizer->strings.items;
    return (mgpt_token){entries[id].type, strings + entries[id].bytes, entries[id].size, strings + entries[id].name};
}

int32_t mgpt_tokenizer_find(const mgpt_tokenizer *tokenizer, const char *bytes, size_t size) {
    for (int32_t id = 0; size > 0 && (size_t)id < tokenizer->info.vocabulary; id++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
        if (token.size == size && memcmp(token.bytes, bytes, size) == 0) return id;
    }
    return MGPT_NO_TOKEN;
}

int32_t mgi_tokenizer_find_name(const mgpt_tokenizer *tokenizer, const char *name) {
    for (int32_t id = 0; *name && (size_t)id < tokenizer->info.vocabulary; id++) {
        if (strcmp(mgpt_tokenizer_token(tokenizer, id).name, name) == 0) return id;
    }
    return MGPT_NO_TOKEN;
}

void mgi_tokenizer_join(mgpt_tokenizer *tokenizer, const char *bytes, size_t size) {
    for (size_t i = 1; i < size; i++) {
        const unsigned char before = (unsigned char)bytes[i - 1], after = (unsigned char)bytes[i];
        tokenizer->joined[before][after / 8] |= (uint8_t)(1U << after % 8);
    }
}

mgpt_status mgpt_tokenizer_merge(const mgpt_tokenizer *tokenizer, size_t rank, int32_t *left, int32_t *right) {
    MGPT_REQUIRE(tokenizer && left && right, "a merge needs a tokenizer and places for two ids");
    MGPT_REQUIRE(rank < tokenizer->merges.count, "there is no merge %zu: the tokenizer has %zu", rank,
                 tokenizer->merges.count);
    const mgi_merge merge = ((const mgi_merge *)tokenizer->merges.items)[rank];
    *left = merge.left;
    *right = merge.right;
    return MGPT_OK;
}
