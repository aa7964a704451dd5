/* Many separate texts as token ids, for a model that gives one result for each: encoding them, ordering them by length,
 * and packing some into a batch with no padding. */
#ifndef MINIGPT_DATA_TEXTS_H
#define MINIGPT_DATA_TEXTS_H

#include "core/array.h"

#include <minigpt/tokenizer.h>

/* Starts as zeros. */
typedef struct mgi_texts {
    mgi_array ids;  /* Of int32_t: the texts, one after another. */
    mgi_array ends; /* Of size_t: where in `ids` each text ends. Its count is the number of texts. */
    size_t cut;     /* How many texts lost their end. */
    size_t longest; /* The most ids that one text has. */
} mgi_texts;

void mgi_texts_clear(mgi_texts *texts);

typedef struct mgi_text_encoding {
    const mgpt_tokenizer *tokenizer;
    size_t max_tokens;   /* A longer text is cut to this many ids, with its [SEP] if the tokenizer adds one. */
    int32_t empty_token; /* Stands for a text that has no ids at all. */
} mgi_text_encoding;

/* Appends one text, with whatever the tokenizer puts around it. A marker that it spells stays text. */
mgpt_status mgi_texts_add(mgpt_context *context, mgi_texts *texts, mgi_text_encoding encoding, const char *text,
                          size_t size);

size_t mgi_text_length(const mgi_texts *texts, size_t index);

/* Sorts `count` indices of texts from the shortest text to the longest, and equal lengths by their index. Attention
 * takes neighbours of equal length together. */
mgpt_status mgi_texts_sort(mgpt_context *context, const mgi_texts *texts, size_t *indices, size_t count);

/* Fills in a batch's `inputs` and `lengths` with the texts at `count` indices. */
void mgi_texts_pack(const mgi_texts *texts, const size_t *indices, size_t count, int32_t *inputs, size_t *lengths);

#endif
