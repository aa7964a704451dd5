/* Finding a token by its bytes, through a hash table. */
#ifndef MINIGPT_TOKENIZER_LOOKUP_H
#define MINIGPT_TOKENIZER_LOOKUP_H

#include "tokenizer/vocabulary.h"

/* A hash of 62 bits, as a key of an mgi_pair_map. */
typedef struct mgi_word_key {
    uint32_t high, low;
} mgi_word_key;

mgi_word_key mgi_hash_word(const char *bytes, size_t size, uint64_t seed);

/* A token is filed under its bytes without the first `skip`, and found only with the same `skip`. WordPiece skips the
 * space that starts a word. A special token is never found, since its spelling may be literal text. */
mgpt_status mgi_lookup_add(const mgpt_tokenizer *tokenizer, mgi_pair_map *lookup, int32_t id, size_t skip);
int32_t mgi_lookup_find(const mgpt_tokenizer *tokenizer, const mgi_pair_map *lookup, const char *bytes, size_t size,
                        size_t skip);

#endif
