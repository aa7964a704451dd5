/* Encoding with BPE: a heap merges each word, a long one in parts, and a word that was seen before is copied. */
#include "core/sizes.h"
#include "tokenizer/bpe.h"

#include <string.h>
#include <xxhash.h>

enum { LARGEST_CACHE = 1 << 16, WORD_PART = 256 };

/* An earlier word of this text, and where its ids were written. */
typedef struct cached_word {
    const char *word;
    const int32_t *ids;
    uint32_t hash;
    uint16_t size, count;
} cached_word;

typedef struct encoder {
    mgpt_context *context;
    const mgpt_tokenizer *tokenizer;
    const mgi_bpe *bpe;
    int32_t *end; /* Of the ids so far. */
    cached_word *cache;
    size_t cache_size; /* A power of two. */
    mgi_array symbols;
    mgi_array heap; /* Of rank·2³² + index, so that among equal pairs the leftmost is first. */
} encoder;

/* The merge of the symbol at `at` with the next, or NULL. */
static const mgi_pair_slot *find_merge(const encoder *self, int32_t at) {
    const mgi_symbol *symbols = self->symbols.items;
    if (at < 0 || symbols[at].id == MGPT_NO_TOKEN || symbols[at].next < 0) return NULL;
    return mgi_pair_map_find(&self->bpe->merges, symbols[at].id, symbols[symbols[at].next].id);
}

static void offer(encoder *self, int32_t at) {
    const mgi_pair_slot *merge = find_merge(self, at);
    if (merge) mgi_heap_push(&self->heap, (uint64_t)merge->index << 32 | (uint32_t)at);
}

static mgpt_status merge_word(encoder *self, const char *word, size_t size) {
    MGPT_REQUIRE(size <= INT32_MAX, "the text has a word of %zu bytes, and the limit is %d", size, INT32_MAX);
    MGPT_TRY(mgi_array_reserve(self->context, &self->symbols, size, sizeof(mgi_symbol)));
    MGPT_TRY(mgi_array_reserve(self->context, &self->heap, 2 * size, sizeof(uint64_t))); /* A merge: 1 out, 2 in. */

    mgi_symbol *symbols = self->symbols.items;
    int32_t count = 0;
    for (size_t i = 0; i < size; i++) {
        const int32_t id = self->bpe->byte_ids[(unsigned char)word[i]];
        if (id == MGPT_NO_TOKEN) continue; /* As `tokenizers` does. */
        symbols[count] = (mgi_symbol){id, count - 1, count + 1};
        count++;
    }
    if (count == 0) return MGPT_OK;
    symbols[count - 1].next = -1;

    for (int32_t at = 0; at < count; at++) offer(self, at);
    while (self->heap.count > 0) {
        const uint64_t offered = mgi_heap_pop(&self->heap);
        const int32_t at = (int32_t)(offered & UINT32_MAX);
        const mgi_pair_slot *merge = find_merge(self, at);
        if (!merge || merge->index != offered >> 32) continue; /* One of the two has been merged since. */
        mgi_join_symbols(symbols, at, merge->id);
        offer(self, symbols[at].previous);
        offer(self, at);
    }
    for (int32_t at = 0; at >= 0; at = symbols[at].next) *self->end++ = symbols[at].id;
    return MGPT_OK;
}

/* Removes the last id, whose bytes end at `end` in the word, and gives where they start. */
static size_t take_back(encoder *self, const char *word, size_t end) {
    for (size_t left = mgpt_tokenizer_token(self->tokenizer, *--self->end).size; left > 0;) {
        left -= self->bpe->byte_ids[(unsigned char)word[--end]] != MGPT_NO_TOKEN;
    }
    return end;
}

/* Keeps the heap in cache. Whether a merge ever crosses between two tokens depends on those two alone, so a sequence is
 * right if each of its adjacent pairs is from a right one. Each part therefore starts a few tokens back, and is
 * accepted if it starts with the token that stood there. If not, it starts twice as far back. */
static mgpt_status merge_long_word(encoder *self, const char *word, size_t size) {
    const int32_t *first = self->end;
    for (size_t done = 0, start = 0, back = 2; done < size;) {
        for (size_t i = 0; i < back && self->end > first; i++) start = take_back(self, word, start);
        int32_t *joint = self->end;
        const int32_t before = joint > first ? *joint : MGPT_NO_TOKEN;
        const size_t reach = done + WORD_PART + (done - start), end = size_min(reach, size);
        MGPT_TRY(merge_word(self, word + start, end - start));
        if (joint == first || *joint == before) {
            done = start = end;
            back = 2;
        } else {
            self->end = joint;
            back *= 2;
        }
    }
    return MGPT_OK;
}

static mgpt_status encode_word(void *user, const char *word, size_t size, int32_t marker) {
    encoder *self = user;
    const int32_t single = marker == MGPT_NO_TOKEN && size == 1 ? self->bpe->byte_ids[(unsigned char)*word] : marker;
    if (single != MGPT_NO_TOKEN) {
        *self->end++ = single;
        return MGPT_OK;
    }
    if (size > WORD_PART) return merge_long_word(self, word, size);

    const uint32_t hash = (uint32_t)XXH3_64bits(word, size);
    cached_word *cached = &self->cache[hash & (self->cache_size - 1)];
    if (cached->hash == hash && cached->size == size && memcmp(cached->word, word, size) == 0) {
        for (size_t i = 0; i < cached->count; i++) *self->end++ = cached->ids[i];
        return MGPT_OK;
    }
    const int32_t *ids = self->end;
    MGPT_TRY(merge_word(self, word, size));
    *cached = (cached_word){word, ids, hash, (uint16_t)size, (uint16_t)(self->end - ids)};
    return MGPT_OK;
}

mgpt_status mgi_bpe_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin,
                           int32_t *ids, size_t *count) {
    (void)origin;
    encoder self = {
        .context = tokenizer->context, .tokenizer = tokenizer, .bpe = tokenizer->data, .end = ids, .cache_size = 1};
    while (self.cache_size < LARGEST_CACHE && self.cache_size < size / 16) self.cache_size *= 2;
    self.cache = mgpt_allocate(self.context, self.cache_size, sizeof *self.cache);
    if (!self.cache) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgpt_split(&self.bpe->splitter, text, size, encode_word, &self);
    if (status == MGPT_OK) *count = (size_t)(self.end - ids);
    mgpt_free(self.cache);
    mgpt_free(self.symbols.items);
    mgpt_free(self.heap.items);
    return status;
}
