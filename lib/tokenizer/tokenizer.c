/* The table of tokens, and the calls that are the same for every kind of tokenizer. */
#include "core/utf8.h"
#include "tokenizer/vocabulary.h"

#include <string.h>

mgpt_status mgi_find_tokenizer_type(mgpt_tokenizer_kind kind, const mgi_tokenizer_type **type) {
    switch (kind) {
    case MGPT_TOKENIZER_CHAR: *type = &mgi_char_tokenizer; return MGPT_OK;
    case MGPT_TOKENIZER_BYTE: *type = &mgi_byte_tokenizer; return MGPT_OK;
    case MGPT_TOKENIZER_WORDPIECE: break;
    case MGPT_TOKENIZER_BPE:
#ifdef MINIGPT_BPE
        *type = &mgi_bpe_tokenizer;
        return MGPT_OK;
#else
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
    self->info = (mgpt_tokenizer_info){.kind = type->kind, .name = type->name, .end_of_text = MGPT_NO_TOKEN};
    *tokenizer = self;
    return MGPT_OK;
}

void mgpt_tokenizer_destroy(mgpt_tokenizer *tokenizer) {
    if (!tokenizer) return;
    if (tokenizer->data) tokenizer->type->free_data(tokenizer->data);
    mgpt_free(tokenizer->entries.items);
    mgpt_free(tokenizer->strings.items);
    mgpt_free(tokenizer->merges.items);
    mgpt_free(tokenizer);
}

static mgpt_status keep_string(mgpt_tokenizer *self, const char *bytes, size_t size, uint32_t *offset) {
    *offset = (uint32_t)self->strings.count;
    MGPT_TRY(mgi_array_append(self->context, &self->strings, bytes, size, 1));
    return mgi_array_append(self->context, &self->strings, "", 1, 1);
}

mgpt_status mgi_tokenizer_set_token(mgpt_tokenizer *tokenizer, size_t id, mgpt_token token) {
    mgi_token_entry entry = {.size = (uint32_t)token.size, .type = token.type};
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

mgpt_status mgpt_tokenizer_encode_piece(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin,
                                        int32_t *ids, size_t *count) {
    MGPT_REQUIRE(tokenizer && count && (size == 0 || (text && ids)), "encoding needs a tokenizer, a text and ids");
    if (size == 0) {
        *count = 0;
        return MGPT_OK;
    }
    if (!tokenizer->type->takes_any_bytes) MGPT_TRY(mgpt_utf8_check(text, size, origin));
    return tokenizer->type->encode(tokenizer, text, size, origin, ids, count);
}

mgpt_status mgpt_tokenizer_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size, int32_t **ids,
                                  size_t *count) {
    MGPT_REQUIRE(tokenizer && ids, "encoding needs a tokenizer, a text and ids");
    int32_t *room = mgpt_allocate(tokenizer->context, size + 1, sizeof *room);
    if (!room) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgpt_tokenizer_encode_piece(tokenizer, text, size, 0, room, count);
    if (status == MGPT_OK) {
        *ids = room;
    } else {
        mgpt_free(room);
    }
    return status;
}

size_t mgpt_tokenizer_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    if (tokenizer && tokenizer->type->cut) return tokenizer->type->cut(tokenizer, text, size);
    return mgi_utf8_finished(text, size);
}

mgpt_status mgpt_tokenizer_decode(const mgpt_tokenizer *tokenizer, const int32_t *ids, size_t count, char **text,
                                  size_t *size) {
    MGPT_REQUIRE(tokenizer && text && (ids || count == 0), "decoding needs a tokenizer, ids and a place for the text");
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(ids[i] >= 0 && (size_t)ids[i] < tokenizer->info.vocabulary,
                     "id %d, at index %zu, is outside the vocabulary; ids run from 0 to %zu", (int)ids[i], i,
                     tokenizer->info.vocabulary - 1);
        total += mgpt_tokenizer_token(tokenizer, ids[i]).size;
    }
    char *joined = mgpt_allocate(tokenizer->context, total + 1, 1);
    if (!joined) return MGPT_ERROR_MEMORY;
    for (size_t i = 0, at = 0; i < count; i++) {
        const mgpt_token token = mgpt_tokenizer_token(tokenizer, ids[i]);
        memcpy(joined + at, token.bytes, token.size);
        at += token.size;
    }
    *text = joined;
    if (size) *size = total;
    return MGPT_OK;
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
