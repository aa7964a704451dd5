/* Byte-level BPE. A text is split at its markers (special and added tokens), and then into words. Each word starts as
 * bytes, and the adjacent pair of the lowest rank is merged until no pair has a rank. */
#ifndef MINIGPT_TOKENIZER_BPE_H
#define MINIGPT_TOKENIZER_BPE_H

#include "tokenizer/vocabulary.h"

/* ---- bpe_split.c ---- */

/* `tokenizers` finds the markers that are not "normalized" first, and the others in what lies between. */
enum { MGI_MARKER_PASSES = 2 };

typedef struct mgi_splitter {
    void *pattern;      /* PCRE2's, for one word. */
    void *allocator;    /* PCRE2's, which leads to the context. */
    bool single_digits; /* Each digit is a word. */
    mgi_pair_map trie;  /* (node, byte) to the next node and the marker that ends there. Each pass has a root. */
    bool starts_marker[MGI_MARKER_PASSES][256];
    bool precedes_space[256]; /* Within some marker. */
} mgi_splitter;

mgpt_status mgi_splitter_init(mgpt_context *context, bool single_digits, mgi_splitter *splitter);
void mgi_splitter_free(mgi_splitter *splitter);
mgpt_status mgi_splitter_add_marker(mgpt_context *context, mgi_splitter *splitter, const char *name, size_t pass,
                                    int32_t id);

/* The marker with this name in this pass, or MGPT_NO_TOKEN. */
int32_t mgi_splitter_find_marker(const mgi_splitter *splitter, const char *name, size_t pass);

/* `marker` is MGPT_NO_TOKEN for a word. */
typedef mgpt_status (*mgi_word_visitor)(void *user, const char *word, size_t size, int32_t marker);

/* Visits the words and markers of valid UTF-8, in order. */
mgpt_status mgpt_split(const mgi_splitter *splitter, const char *text, size_t size, mgi_word_visitor visit, void *user);

/* As mgpt_tokenizer_cut. */
size_t mgi_splitter_cut(const mgi_splitter *splitter, const char *text, size_t size);

/* ---- bpe.c ---- */

typedef struct mgi_bpe {
    mgi_splitter splitter;
    int32_t byte_ids[256]; /* MGPT_NO_TOKEN for a byte that the vocabulary lacks. */
    mgi_pair_map merges;   /* A pair of ids to its rank and the id that it becomes. */
    size_t first_added;    /* Ids from here on are markers that tokenizer.json lists outside its "vocab". */
} mgi_bpe;

/* Gives an empty tokenizer its mgi_bpe. */
mgpt_status mgi_bpe_init(mgpt_tokenizer *tokenizer, bool single_digits);

/* Names spell each byte as one printable character. Give a token's bytes or its name, and the other follows. */
mgpt_status mgi_bpe_set_bytes(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size);
mgpt_status mgi_bpe_set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size);

/* Makes `name` a marker. If the id has a token already, that must be its name. */
mgpt_status mgi_bpe_set_marker(mgpt_tokenizer *tokenizer, size_t id, const char *name, mgpt_token_type type,
                               size_t pass);
mgpt_status mgi_bpe_append_merge(mgpt_tokenizer *tokenizer, mgi_merge merge, int32_t result);

/* A token within a word, linked to its neighbours by their indices. */
typedef struct mgi_symbol {
    int32_t id;             /* MGPT_NO_TOKEN once it has been merged into the one before. */
    int32_t previous, next; /* −1 at the ends of the word. */
} mgi_symbol;

/* Replaces the symbol at `at` and the one after it by `id`. */
static inline void mgi_join_symbols(mgi_symbol *symbols, int32_t at, int32_t id) {
    mgi_symbol *left = &symbols[at], *right = &symbols[left->next];
    left->id = id;
    left->next = right->next;
    if (right->next >= 0) symbols[right->next].previous = at;
    right->id = MGPT_NO_TOKEN;
}

/* ---- The functions of mgi_bpe_tokenizer, in bpe_train.c, bpe_json.c and bpe_encode.c ---- */

mgpt_status mgi_bpe_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size);
mgpt_status mgi_bpe_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer);
void mgi_bpe_free_builder_data(void *data);
mgpt_status mgi_bpe_read(mgpt_tokenizer *tokenizer, json_t *root);
json_t *mgi_bpe_write(const mgpt_tokenizer *tokenizer);
mgpt_status mgi_bpe_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin,
                           int32_t *ids, size_t *count);

#endif
