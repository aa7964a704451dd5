/* The last stage: ids back to text. Each token's bytes were worked out from its name when it was read. */
#include "core/sizes.h"
#include "tokenizer/vocabulary.h"

#include <string.h>

mgpt_status mgpt_tokenizer_decode(const mgpt_tokenizer *tokenizer, const int32_t *ids, size_t count, char **text,
                                  size_t *size) {
    MGPT_REQUIRE(tokenizer && text && (ids || count == 0), "decoding needs a tokenizer, ids and a place for the text");
    const mgi_token_entry *entries = tokenizer->entries.items;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(ids[i] >= 0 && (size_t)ids[i] < tokenizer->info.vocabulary,
                     "id %d, at index %zu, is outside the vocabulary; ids run from 0 to %zu", (int)ids[i], i,
                     tokenizer->info.vocabulary - 1);
        total = size_add(total, entries[ids[i]].size);
    }
    char *joined = mgpt_allocate(tokenizer->context, size_add(total, 1), 1);
    if (!joined) return MGPT_ERROR_MEMORY;
    for (size_t i = 0, at = 0; i < count; i++) {
        const mgi_token_entry token = entries[ids[i]];
        memcpy(joined + at, (const char *)tokenizer->strings.items + token.bytes, token.size);
        at += token.size;
    }
    if (tokenizer->strips_first_space && joined[0] == ' ') memmove(joined, joined + 1, total--);
    *text = joined;
    if (size) *size = total;
    return MGPT_OK;
}
