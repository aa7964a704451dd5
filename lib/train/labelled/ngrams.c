/* A text as a bag of hashed n-grams, as in fastText (Joulin et al., 2016). It needs no vocabulary, and a word that is
 * new or misspelled still shares runs of letters with known ones. The hash is part of the file format. */
#include "train/labelled/predictor.h"

#include <minigpt/random.h>
#include <stdlib.h>
#include <utf8proc.h>

enum {
    SHORTEST_RUN = 3, /* Runs of letters count the edge of a word as one. */
    LONGEST_RUN = 5,
    LONGEST_WORD = 32,
    FIRST_IDEOGRAPH = 0x2E80, /* Scripts from here on mostly have no blanks, so each character is taken as a word. */
    EDGE = ' '
};

typedef struct bag {
    mgpt_context *context;
    mgi_array *ids;
    size_t buckets;
    int32_t word[LONGEST_WORD + 2]; /* The word so far, after an edge. */
    size_t length;
    uint64_t last_word; /* The hash of the word before it. */
} bag;

static uint64_t hash_run(const int32_t *letters, size_t count) {
    uint64_t hash = count;
    for (size_t at = 0; at < count; at++) hash = mgpt_random(hash, (uint64_t)letters[at]);
    return hash;
}

static mgpt_status add_hash(const bag *self, uint64_t hash) {
    const int32_t id = (int32_t)(1 + hash % (self->buckets - 1));
    return mgi_array_append(self->context, self->ids, &id, 1, sizeof id);
}

static mgpt_status end_word(bag *self) {
    if (self->length == 0) return MGPT_OK;
    const size_t size = self->length + 2;
    self->word[size - 1] = EDGE;
    self->length = 0;
    const uint64_t word = hash_run(self->word, size);
    MGPT_TRY(add_hash(self, word));
    MGPT_TRY(add_hash(self, mgpt_random(self->last_word, word)));
    self->last_word = word;
    for (size_t run = SHORTEST_RUN; run <= LONGEST_RUN && run < size; run++) {
        for (size_t at = 0; at + run <= size; at++) MGPT_TRY(add_hash(self, hash_run(self->word + at, run)));
    }
    return MGPT_OK;
}

/* Letters, marks and digits join into words. Any other sign is a word by itself. */
static mgpt_status add_character(bag *self, int32_t code) {
    const utf8proc_category_t category = utf8proc_category(code);
    const bool is_space = category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
    const bool joins = category <= UTF8PROC_CATEGORY_NO && code < FIRST_IDEOGRAPH;
    if (!joins || self->length == LONGEST_WORD) MGPT_TRY(end_word(self));
    if (!is_space) self->word[++self->length] = code;
    return joins ? MGPT_OK : end_word(self);
}

mgpt_status mgi_append_ngrams(mgpt_context *context, const char *text, size_t buckets, size_t most, mgi_array *ids,
                              bool *cut) {
    /* Letter case, full-width forms and the two ways to type an accent make no difference. */
    utf8proc_uint8_t *folded = utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
    if (!folded) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for normalising a text");
    bag self = {.context = context, .ids = ids, .buckets = buckets, .word = {EDGE}};
    const size_t end = ids->count + most;
    mgpt_status status = mgi_array_append(context, ids, &(int32_t){0}, 1, sizeof(int32_t));
    const utf8proc_uint8_t *at = folded;
    while (status == MGPT_OK && *at && ids->count < end) {
        utf8proc_int32_t code = 0;
        at += utf8proc_iterate(at, -1, &code);
        status = add_character(&self, code);
    }
    *cut = *at != 0;
    free(folded);
    return status == MGPT_OK ? end_word(&self) : status;
}
