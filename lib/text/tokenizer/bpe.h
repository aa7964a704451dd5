/* Byte-level BPE. A text is split at its markers (special and added tokens), and then into words. Each word starts as
 * bytes, and the adjacent pair of the lowest rank is merged until no pair has a rank. */
#ifndef MINIGPT_TEXT_TOKENIZER_BPE_H
#define MINIGPT_TEXT_TOKENIZER_BPE_H

#include "vocabulary.h"

/* ---- bpe_split.c ---- */

/* `tokenizers` finds the markers that are not "normalized" first, and the others in what lies between. */
enum { MGPT_MARKER_PASSES = 2 };

typedef struct mgpt_splitter {
    void *pattern;      /* PCRE2's, for one word. */
    void *allocator;    /* PCRE2's, which leads to the context. */
    bool single_digits; /* Each digit is a word. */
    mgpt_pair_map trie; /* (node, byte) to the next node and the marker that ends there. Each pass has a root. */
    bool starts_marker[MGPT_MARKER_PASSES][256];
    bool precedes_space[256]; /* Within some marker. */
} mgpt_splitter;

mgpt_status mgpt_splitter_init(mgpt_context *context, bool single_digits, mgpt_splitter *splitter);
void mgpt_splitter_free(mgpt_splitter *splitter);
mgpt_status mgpt_splitter_add_marker(mgpt_context *context, mgpt_splitter *splitter, const char *name, size_t pass,
                                     int32_t id);

/* The marker with this name in this pass, or MGPT_NO_TOKEN. */
int32_t mgpt_splitter_find_marker(const mgpt_splitter *splitter, const char *name, size_t pass);

/* `marker` is MGPT_NO_TOKEN for a word. */
typedef mgpt_status (*mgpt_word_visitor)(void *user, const char *word, size_t size, int32_t marker);

/* Visits the words and markers of valid UTF-8, in order. */
mgpt_status mgpt_split(const mgpt_splitter *splitter, const char *text, size_t size, mgpt_word_visitor visit,
                       void *user);

/* As mgpt_tokenizer_cut. */
size_t mgpt_splitter_cut(const mgpt_splitter *splitter, const char *text, size_t size);

/* ---- bpe.c ---- */

typedef struct mgpt_bpe {
    mgpt_splitter splitter;
    int32_t byte_ids[256]; /* MGPT_NO_TOKEN for a byte that the vocabulary lacks. */
    mgpt_pair_map merges;  /* A pair of ids to its rank and the id that it becomes. */
    size_t first_added;    /* Ids from here on are markers that tokenizer.json lists outside its "vocab". */
} mgpt_bpe;

/* Gives an empty tokenizer its mgpt_bpe. */
mgpt_status mgpt_bpe_init(mgpt_tokenizer *tokenizer, bool single_digits);

/* Names spell each byte as one printable character. Give a token's bytes or its name, and the other follows. */
mgpt_status mgpt_bpe_set_bytes(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size);
mgpt_status mgpt_bpe_set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size);

/* Makes `name` a marker. If the id has a token already, that must be its name. */
mgpt_status mgpt_bpe_set_marker(mgpt_tokenizer *tokenizer, size_t id, const char *name, mgpt_token_type type,
                                size_t pass);
mgpt_status mgpt_bpe_append_merge(mgpt_tokenizer *tokenizer, mgpt_merge merge, int32_t result);

/* A token within a word, linked to its neighbours by their indices. */
typedef struct mgpt_symbol {
    int32_t id;             /* MGPT_NO_TOKEN once it has been merged into the one before. */
    int32_t previous, next; /* −1 at the ends of the word. */
} mgpt_symbol;

/* Replaces the symbol at `at` and the one after it by `id`. */
static inline void mgpt_join_symbols(mgpt_symbol *symbols, int32_t at, int32_t id) {
    mgpt_symbol *left = &symbols[at], *right = &symbols[left->next];
    left->id = id;
    left->next = right->next;
    if (right->next >= 0) symbols[right->next].previous = at;
    right->id = MGPT_NO_TOKEN;
}

/* ---- The functions of mgpt_bpe_tokenizer, in bpe_train.c, bpe_json.c and bpe_encode.c ---- */

mgpt_status mgpt_bpe_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size);
mgpt_status mgpt_bpe_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer);
void mgpt_bpe_free_builder_data(void *data);
mgpt_status mgpt_bpe_read(mgpt_tokenizer *tokenizer, json_t *root);
json_t *mgpt_bpe_write(const mgpt_tokenizer *tokenizer);
mgpt_status mgpt_bpe_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin,
                            int32_t *ids, size_t *count);

#endif
