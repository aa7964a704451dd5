#include "tokenizer/lookup.h"

#include <string.h>
#include <xxhash.h>

mgi_word_key mgi_hash_word(const char *bytes, size_t size, uint64_t seed) {
    const uint64_t hash = XXH3_64bits_withSeed(bytes, size, seed);
    return (mgi_word_key){(uint32_t)(hash >> 33), (uint32_t)hash & INT32_MAX};
}

/* The seed differs widely with `skip`: XXH3 mixes it into the first byte of a short word by a mere exclusive or. */
static mgi_word_key key_of(const char *bytes, size_t size, size_t skip) {
    return mgi_hash_word(bytes, size, skip * 0x9E3779B97F4A7C15U);
}

mgpt_status mgi_lookup_add(const mgpt_tokenizer *tokenizer, mgi_pair_map *lookup, int32_t id, size_t skip) {
    const mgpt_token token = mgpt_tokenizer_token(tokenizer, id);
    const mgi_word_key key = key_of(token.bytes + skip, token.size - skip, skip);
    mgi_pair_slot *slot;
    MGPT_TRY(mgi_pair_map_insert(tokenizer->context, lookup, key.high, key.low, 0, &slot));
    slot->id = id;
    return MGPT_OK;
}

int32_t mgi_lookup_find(const mgpt_tokenizer *tokenizer, const mgi_pair_map *lookup, const char *bytes, size_t size,
                        size_t skip) {
    const mgi_word_key key = key_of(bytes, size, skip);
    const mgi_pair_slot *slot = mgi_pair_map_find(lookup, key.high, key.low);
    if (!slot) return MGPT_NO_TOKEN;
    const mgpt_token token = mgpt_tokenizer_token(tokenizer, slot->id);
    const bool is_equal = token.size == skip + size && memcmp(token.bytes + skip, bytes, size) == 0;
    return is_equal && token.type != MGPT_TOKEN_SPECIAL ? slot->id : MGPT_NO_TOKEN;
}
