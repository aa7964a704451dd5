/* Encoding with BPE: a heap merges each word, a long one in parts, and a word that was seen before is copied. */
#include "core/sizes.h"
#include "core/utf8.h"
#include "tokenizer/bpe.h"

#include <string.h>
#include <xxhash.h>

/* A text that would get less than the smallest cache repeats too few words to gain from one. */
enum { SMALLEST_CACHE = 16, LARGEST_CACHE = 1 << 16, WORD_PART = 256 };

/* An earlier word of this text. */
typedef struct cached_word {
    size_t word, ids; /* Where its bytes are in the merger's `words`, and its ids in the output. */
    uint32_t hash;
    uint16_t size, count;
} cached_word;

typedef struct merger {
    mgi_encoder *encoder;
    const mgi_bpe *bpe;
    int32_t *first, *end; /* The bounds of the ids so far. */
    mgi_array symbols;
    mgi_array heap;    /* It holds rank·2³² + index, so that among equal pairs the leftmost is first. */
    mgi_array words;   /* Copies of the cached words, since normalised text does not outlast its stretch. */
    size_t cache_size; /* This is a power of two. */
    cached_word cache[];
} merger;

/* The merge of the symbol at `at` with the next, or NULL. */
static const mgi_pair_slot *find_merge(const merger *self, int32_t at) {
    const mgi_symbol *symbols = self->symbols.items;
    if (at < 0 || symbols[at].id == MGPT_NO_TOKEN || symbols[at].next < 0) return NULL;
    return mgi_pair_map_find(&self->bpe->merges, symbols[at].id, symbols[symbols[at].next].id);
}

static void offer(merger *self, int32_t at) {
    const mgi_pair_slot *merge = find_merge(self, at);
    if (merge) mgi_heap_push(&self->heap, (uint64_t)merge->index << 32 | (uint32_t)at);
}

/* Under byte fallback, the token of the character of several bytes at `*at`, which it then moves past. */
static int32_t take_character(const merger *self, const char *word, size_t size, size_t *at) {
    int32_t character;
    const size_t length = mgi_utf8_read(word + *at, size - *at, &character);
    const int32_t id = mgi_lookup_find(self->encoder->tokenizer, &self->bpe->lookup, word + *at, length, 0);
    if (id != MGPT_NO_TOKEN) *at += length;
    return id;
}

static mgpt_status spell_word(merger *self, const char *word, size_t size) {
    mgi_symbol *symbols = self->symbols.items;
    int32_t count = 0;
    for (size_t at = 0; at < size; count++) {
        const unsigned char byte = (unsigned char)word[at];
        int32_t id = self->bpe->byte_fallback && byte >= 0xC0 ? take_character(self, word, size, &at) : MGPT_NO_TOKEN;
        if (id == MGPT_NO_TOKEN) id = self->bpe->byte_ids[(unsigned char)word[at++]];
        if (id == MGPT_NO_TOKEN) {
            self->encoder->unknown = word + at - 1;
            return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "it has no token for the byte 0x%02X", byte);
        }
        symbols[count] = (mgi_symbol){id, count - 1, at < size ? count + 1 : -1};
    }
    self->symbols.count = (size_t)count;
    return MGPT_OK;
}

static mgpt_status merge_word(merger *self, const char *word, size_t size) {
    mgpt_context *context = self->encoder->tokenizer->context;
    MGPT_REQUIRE(size <= INT32_MAX, "the text has a word of %zu bytes, and the limit is %d", size, INT32_MAX);
    MGPT_TRY(mgi_array_reserve(context, &self->symbols, size, sizeof(mgi_symbol)));
    /* A merge takes one pair out of the heap, and puts at most two in. */
    MGPT_TRY(mgi_array_reserve(context, &self->heap, 2 * size, sizeof(uint64_t)));
    MGPT_TRY(spell_word(self, word, size));

    mgi_symbol *symbols = self->symbols.items;
    for (int32_t at = 0; (size_t)at < self->symbols.count; at++) offer(self, at);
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

/* Keeps the heap in cache. Whether a merge ever crosses between two tokens depends on those two alone, so a sequence is
 * right if each of its adjacent pairs is from a right one. Each part therefore starts a few tokens back, and is
 * accepted if it starts with the token that stood there. If not, it starts twice as far back. */
static mgpt_status merge_long_word(merger *self, const char *word, size_t size) {
    const int32_t *first = self->end;
    for (size_t done = 0, start = 0, back = 2; done < size;) {
        for (size_t i = 0; i < back && self->end > first; i++)
            start -= mgpt_tokenizer_token(self->encoder->tokenizer, *--self->end).size;
        int32_t *joint = self->end;
        const int32_t before = joint > first ? *joint : MGPT_NO_TOKEN;
        size_t end = size_min(done + WORD_PART + (done - start), size);
        while (end < size && mgi_utf8_continues(word[end])) end++;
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

static mgpt_status merge_unless_whole(merger *self, const char *word, size_t size) {
    const int32_t whole = self->bpe->ignore_merges
                              ? mgi_lookup_find(self->encoder->tokenizer, &self->bpe->lookup, word, size, 0)
                              : MGPT_NO_TOKEN;
    if (whole == MGPT_NO_TOKEN)
        return size > WORD_PART ? merge_long_word(self, word, size) : merge_word(self, word, size);
    *self->end++ = whole;
    return MGPT_OK;
}

static mgpt_status encode_word(void *user, const char *word, size_t size) {
    merger *self = user;
    if (size == 1 && self->bpe->byte_ids[(unsigned char)*word] != MGPT_NO_TOKEN) {
        *self->end++ = self->bpe->byte_ids[(unsigned char)*word];
        return MGPT_OK;
    }
    if (size > WORD_PART || self->cache_size < SMALLEST_CACHE) return merge_unless_whole(self, word, size);

    const uint32_t hash = (uint32_t)XXH3_64bits(word, size);
    cached_word *cached = &self->cache[hash & (self->cache_size - 1)];
    if (cached->hash == hash && cached->size == size &&
        memcmp((const char *)self->words.items + cached->word, word, size) == 0) {
        for (size_t i = 0; i < cached->count; i++) *self->end++ = self->first[cached->ids + i];
        return MGPT_OK;
    }
    const int32_t *ids = self->end;
    MGPT_TRY(merge_unless_whole(self, word, size));
    *cached = (cached_word){self->words.count, (size_t)(ids - self->first), hash, (uint16_t)size,
                            (uint16_t)(self->end - ids)};
    return mgi_array_append(self->encoder->tokenizer->context, &self->words, word, size, 1);
}

static mgpt_status create_merger(mgi_encoder *encoder) {
    size_t cache_size = 1;
    while (cache_size < LARGEST_CACHE && cache_size < encoder->text_size / 16) cache_size *= 2;
    merger *self = mgpt_allocate(encoder->tokenizer->context, 1, sizeof *self + cache_size * sizeof *self->cache);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (merger){.encoder = encoder, .bpe = encoder->tokenizer->data, .cache_size = cache_size};
    encoder->scratch = self;
    return MGPT_OK;
}

void mgi_bpe_free_scratch(void *scratch) {
    merger *self = scratch;
    mgpt_free(self->symbols.items);
    mgpt_free(self->heap.items);
    mgpt_free(self->words.items);
    mgpt_free(self);
}

mgpt_status mgi_bpe_encode(mgi_encoder *encoder, const char *text, size_t size) {
    if (!encoder->scratch) MGPT_TRY(create_merger(encoder));
    merger *self = encoder->scratch;
    self->first = encoder->ids->items;
    self->end = self->first + encoder->ids->count;
    MGPT_TRY(mgi_split(encoder->tokenizer, &self->bpe->splitter, text, size, encode_word, self));
    encoder->ids->count = (size_t)(self->end - self->first);
    return MGPT_OK;
}
