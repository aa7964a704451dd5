/* Byte-pair encoding. A word starts as symbols, and the adjacent pair of the lowest rank is merged until no pair has a
 * rank. In byte-level BPE (GPT-2, Qwen, Llama 3) the symbols are bytes. With byte fallback (Llama 2, Gemma) they are
 * characters, and only a character that the vocabulary lacks becomes bytes. */
#ifndef MINIGPT_TOKENIZER_BPE_H
#define MINIGPT_TOKENIZER_BPE_H

#include "tokenizer/lookup.h"
#include "tokenizer/split.h"

#include <stdlib.h>
#include <string.h>

typedef struct mgi_bpe {
    mgi_splitter splitter;
    int32_t byte_ids[256]; /* The symbol for each byte, or MGPT_NO_TOKEN if the vocabulary lacks it. */
    mgi_pair_map merges;   /* Maps a pair of ids to its rank and the id that it becomes. */
    mgi_pair_map lookup;   /* Finds tokens by their bytes, if one of the next two needs that. */
    bool byte_fallback;    /* Words start as characters. */
    bool ignore_merges;    /* A word that is a token is taken whole, whatever the merges would make of it. */
} mgi_bpe;

/* Gives an empty tokenizer its mgi_bpe. */
mgpt_status mgi_bpe_init(mgpt_tokenizer *tokenizer, const mgi_split_rule *rule);

/* Add a token by its bytes (byte-level only) or by its name; the other follows from it. */
mgpt_status mgi_bpe_set_bytes(mgpt_tokenizer *tokenizer, size_t id, const char *bytes, size_t size);
mgpt_status mgi_bpe_set_name(mgpt_tokenizer *tokenizer, size_t id, const char *name, size_t size);

mgpt_status mgi_bpe_append_merge(mgpt_tokenizer *tokenizer, mgi_merge merge, int32_t result);

/* The byte that a name such as <0x0A> stands for under byte fallback, or −1. */
static inline int mgi_bpe_fallback_byte(const char *name) {
    const bool is_byte =
        strncmp(name, "<0x", 3) == 0 && strspn(name + 3, "0123456789ABCDEF") == 2 && strcmp(name + 5, ">") == 0;
    return is_byte ? (int)strtol(name + 3, NULL, 16) : -1;
}

/* A token within a word, linked to its neighbours by their indices. */
typedef struct mgi_symbol {
    int32_t id;             /* This is MGPT_NO_TOKEN once it has been merged into the one before. */
    int32_t previous, next; /* These are −1 at the ends of the word. */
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

mgpt_status mgi_bpe_start(mgpt_tokenizer *draft);
mgpt_status mgi_bpe_learn(mgpt_tokenizer_builder *builder, const char *text, size_t size);
mgpt_status mgi_bpe_finish(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer);
void mgi_bpe_free_builder_data(void *data);
mgpt_status mgi_bpe_read(mgpt_tokenizer *tokenizer, json_t *root);
json_t *mgi_bpe_write(const mgpt_tokenizer *tokenizer);
mgpt_status mgi_bpe_encode(mgi_encoder *encoder, const char *text, size_t size);
void mgi_bpe_free_scratch(void *scratch);

#endif
