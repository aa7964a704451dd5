/* Training BPE: count the distinct words, and then merge the most frequent pair again and again. Each pair lists where
 * it occurs, so a merge costs only as much as it changes. */
#include "core/sizes.h"
#include "tokenizer/bpe.h"

#include <string.h>

enum {
    WORD_BYTES_KEPT = 1 << 24, /* Bounds the memory: once distinct words fill this, only they are counted. */
    LONGEST_WORD = 1 << 12,    /* A longer one counts as several. */
    LONGEST_TOKEN = 128,
    PAIR_BITS = 26 /* Enough for the 3 pairs that each kept byte can give rise to. */
};

_Static_assert(2 * LONGEST_TOKEN <= MGPT_MAX_TOKEN_NAME, "a byte takes up to two in a name");

/* ---- Counting words ---- */

typedef struct word {
    uint32_t start, size;
    uint64_t count;
} word;

typedef struct word_counts {
    mgpt_context *context;
    mgi_array bytes, words;
    mgi_pair_map index; /* Keyed by 62 bits of a word's hash; two words that share them merely count as one. */
} word_counts;

static mgpt_status count_word(word_counts *self, const char *bytes, size_t size) {
    const mgi_word_key key = mgi_hash_word(bytes, size, 0);
    const mgi_pair_slot *known = mgi_pair_map_find(&self->index, key.high, key.low);
    if (known) {
        ((word *)self->words.items)[known->index].count++;
        return MGPT_OK;
    }
    if (self->bytes.count + size > WORD_BYTES_KEPT) return MGPT_OK;

    /* Room is made first, so that a failure leaves the three tables in step. */
    MGPT_TRY(mgi_pair_map_reserve(self->context, &self->index, self->words.count + 1));
    MGPT_TRY(mgi_array_reserve(self->context, &self->words, self->words.count + 1, sizeof(word)));
    const word added = {(uint32_t)self->bytes.count, (uint32_t)size, 1};
    mgi_pair_slot *slot;
    MGPT_TRY(mgi_array_append(self->context, &self->bytes, bytes, size, 1));
    MGPT_TRY(mgi_pair_map_insert(self->context, &self->index, key.high, key.low, (uint32_t)self->words.count, &slot));
    return mgi_array_append(self->context, &self->words, &added, 1, sizeof added);
}

static mgpt_status visit_word(void *user, const char *bytes, size_t size) {
    for (size_t at = 0; at + 1 < size; at += LONGEST_WORD) {
        MGPT_TRY(count_word(user, bytes + at, size_min(size - at, LONGEST_WORD)));
    }
    return MGPT_OK;
}

void mgi_bpe_free_builder_data(void *data) {
    word_counts *self = data;
    mgpt_free(self->bytes.items);
    mgpt_free(self->words.items);
    mgpt_free(self->index.slots);
    mgpt_free(self);
}

/* A new tokenizer normalises to NFC, and splits words as GPT-2 does. */
static mgpt_status set_stages(mgpt_tokenizer *tokenizer) {
    tokenizer->normalizer.kind = MGI_NORMALIZE_NFC;
    return mgi_bpe_init(tokenizer, &mgi_split_rules[MGI_SPLIT_GPT2]);
}

mgpt_status mgi_bpe_start(mgpt_tokenizer *draft) {
    MGPT_TRY(set_stages(draft));
    return mgi_append_special_token(draft, MGI_END_OF_TEXT_NAME);
}

mgpt_status mgi_bpe_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size) {
    const mgpt_tokenizer *draft = builder->draft;
    if (!builder->data) builder->data = mgpt_allocate(draft->context, 1, sizeof(word_counts));
    word_counts *self = builder->data;
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = draft->context;
    const mgi_bpe *bpe = draft->data;
    const mgi_marked_text marked = {.bytes = text, .size = size};
    for (size_t at = 0; at < size;) {
        const mgi_marker next = mgi_find_marker(draft, MGI_RAW_MARKERS, &marked, at);
        MGPT_TRY(mgi_split(draft, &bpe->splitter, text + at, next.start - at, visit_word, self));
        at = next.end;
    }
    return MGPT_OK;
}

/* ---- Merging pairs ---- */

/* All the occurrences of a pair arise in one sweep from left to right, the one that makes the newer of its tokens. So
 * its list is in order, and after that sweep its count can only fall. */
typedef struct pair {
    mgi_merge tokens;
    uint64_t count;
    int32_t first, last; /* The ends of its list of occurrences. */
} pair;

typedef struct occurrence {
    int32_t symbol, next;
} occurrence;

typedef struct trainer {
    mgpt_context *context;
    mgpt_tokenizer *tokenizer;
    const word *words;
    mgi_symbol *symbols; /* One for each byte of each distinct word. */
    uint32_t *word_of_symbol;
    mgi_array pairs, occurrences;
    mgi_pair_map pair_index;
    mgi_array heap;
    size_t queued; /* Pairs from here on have not been in the heap. */
} trainer;

/* Counts the pair that starts at symbol `at`, if there is one. */
static mgpt_status add_occurrence(trainer *self, int32_t at) {
    if (at < 0 || self->symbols[at].next < 0) return MGPT_OK;
    const mgi_merge tokens = {self->symbols[at].id, self->symbols[self->symbols[at].next].id};
    const int32_t index = (int32_t)self->occurrences.count;
    mgi_pair_slot *slot;
    MGPT_TRY(mgi_array_append(self->context, &self->occurrences, &(occurrence){at, -1}, 1, sizeof(occurrence)));
    MGPT_TRY(mgi_pair_map_insert(self->context, &self->pair_index, tokens.left, tokens.right,
                                 (uint32_t)self->pairs.count, &slot));
    const uint64_t count = self->words[self->word_of_symbol[at]].count;
    if (slot->index == self->pairs.count) {
        return mgi_array_append(self->context, &self->pairs, &(pair){tokens, count, index, index}, 1, sizeof(pair));
    }
    pair *known = (pair *)self->pairs.items + slot->index;
    ((occurrence *)self->occurrences.items)[known->last].next = index;
    known->last = index;
    known->count += count;
    return MGPT_OK;
}

/* Uncounts the pair at `at`. It stays in its list, where the sweep will find it changed. */
static void remove_occurrence(trainer *self, int32_t at) {
    if (at < 0 || self->symbols[at].next < 0) return;
    const uint64_t key = mgi_pair_key(self->symbols[at].id, self->symbols[self->symbols[at].next].id);
    pair *known = (pair *)self->pairs.items + mgi_pair_map_probe(&self->pair_index, key)->index;
    known->count -= self->words[self->word_of_symbol[at]].count;
}

static mgpt_status merge_everywhere(trainer *self, pair merged, int32_t id) {
    mgi_symbol *symbols = self->symbols;
    for (occurrence place = {.next = merged.first}; place.next >= 0;) {
        place = ((const occurrence *)self->occurrences.items)[place.next];
        const int32_t at = place.symbol, next = symbols[at].next;
        if (symbols[at].id != merged.tokens.left || next < 0 || symbols[next].id != merged.tokens.right) continue;
        remove_occurrence(self, symbols[at].previous);
        remove_occurrence(self, next);
        mgi_join_symbols(symbols, at, id);
        MGPT_TRY(add_occurrence(self, symbols[at].previous));
        MGPT_TRY(add_occurrence(self, at));
    }
    return MGPT_OK;
}

/* The highest count is the least key; among equal counts, the pair that arose first. */
static uint64_t heap_key(const trainer *self, size_t index) {
    return ~((const pair *)self->pairs.items)[index].count << PAIR_BITS | index;
}

static void enqueue(trainer *self, size_t index) {
    const pair *candidate = (const pair *)self->pairs.items + index;
    const size_t size = mgpt_tokenizer_token(self->tokenizer, candidate->tokens.left).size +
                        mgpt_tokenizer_token(self->tokenizer, candidate->tokens.right).size;
    if (candidate->count >= 2 && size <= LONGEST_TOKEN) mgi_heap_push(&self->heap, heap_key(self, index));
}

/* Gives NULL when no pair occurs twice. */
static mgpt_status take_best_pair(trainer *self, const pair **best) {
    const size_t most = self->heap.count + self->pairs.count - self->queued;
    MGPT_TRY(mgi_array_reserve(self->context, &self->heap, most, sizeof(uint64_t)));
    while (self->queued < self->pairs.count) enqueue(self, self->queued++);
    for (*best = NULL; !*best && self->heap.count > 0;) {
        const uint64_t key = mgi_heap_pop(&self->heap);
        const size_t index = key & ((1U << PAIR_BITS) - 1);
        if (key == heap_key(self, index)) {
            *best = (const pair *)self->pairs.items + index;
        } else {
            enqueue(self, index); /* Its count has fallen. */
        }
    }
    return MGPT_OK;
}

static mgpt_status append_merged_token(mgpt_tokenizer *tokenizer, mgi_merge tokens) {
    const mgpt_token left = mgpt_tokenizer_token(tokenizer, tokens.left);
    const mgpt_token right = mgpt_tokenizer_token(tokenizer, tokens.right);
    char bytes[LONGEST_TOKEN];
    memcpy(bytes, left.bytes, left.size);
    memcpy(bytes + left.size, right.bytes, right.size);
    const size_t id = tokenizer->info.vocabulary;
    MGPT_TRY(mgi_bpe_set_bytes(tokenizer, id, bytes, left.size + right.size));
    return mgi_bpe_append_merge(tokenizer, tokens, (int32_t)id);
}

static mgpt_status spell_words(trainer *self, const word_counts *counts) {
    const unsigned char *bytes = counts->bytes.items;
    self->symbols = mgpt_allocate(self->context, counts->bytes.count + 1, sizeof *self->symbols);
    if (!self->symbols) return MGPT_ERROR_MEMORY;
    self->word_of_symbol = mgpt_allocate(self->context, counts->bytes.count + 1, sizeof *self->word_of_symbol);
    if (!self->word_of_symbol) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < counts->words.count; i++) {
        const int32_t first = (int32_t)self->words[i].start, last = first + (int32_t)self->words[i].size - 1;
        for (int32_t at = first; at <= last; at++) {
            self->symbols[at] = (mgi_symbol){bytes[at], at > first ? at - 1 : -1, at < last ? at + 1 : -1};
            self->word_of_symbol[at] = (uint32_t)i;
        }
        for (int32_t at = first; at < last; at++) MGPT_TRY(add_occurrence(self, at));
    }
    return MGPT_OK;
}

static mgpt_status train(trainer *self, const word_counts *counts, size_t vocabulary) {
    mgpt_tokenizer *tokenizer = self->tokenizer;
    MGPT_TRY(set_stages(tokenizer));
    for (size_t byte = 0; byte < 256; byte++) MGPT_TRY(mgi_bpe_set_bytes(tokenizer, byte, &(char){(char)byte}, 1));
    MGPT_TRY(spell_words(self, counts));
    while (tokenizer->info.vocabulary + 1 < vocabulary) {
        const pair *best;
        MGPT_TRY(take_best_pair(self, &best));
        if (!best) break;
        MGPT_TRY(append_merged_token(tokenizer, best->tokens));
        MGPT_TRY(merge_everywhere(self, *best, (int32_t)tokenizer->info.vocabulary - 1));
    }
    const size_t end = tokenizer->info.vocabulary;
    MGPT_TRY(mgi_bpe_set_bytes(tokenizer, end, MGI_END_OF_TEXT_NAME, strlen(MGI_END_OF_TEXT_NAME)));
    tokenizer->first_added = end + 1;
    return mgi_set_marker(tokenizer, end, MGI_END_OF_TEXT_NAME, MGPT_TOKEN_SPECIAL, false);
}

mgpt_status mgi_bpe_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer) {
    const word_counts *counts = builder->data;
    trainer self = {.context = tokenizer->context, .tokenizer = tokenizer, .words = counts->words.items};
    const mgpt_status status = train(&self, counts, builder->options.vocabulary);
    mgpt_free(self.symbols);
    mgpt_free(self.word_of_symbol);
    mgpt_free(self.pairs.items);
    mgpt_free(self.occurrences.items);
    mgpt_free(self.pair_index.slots);
    mgpt_free(self.heap.items);
    return status;
}
