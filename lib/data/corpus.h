/* How a corpus is laid out. Examples lie one after another, with one end-of-text token before, between and after. */
#ifndef MINIGPT_DATA_CORPUS_H
#define MINIGPT_DATA_CORPUS_H

#include "data/packed.h"

#include <minigpt/corpus.h>

struct mgpt_corpus {
    mgpt_context *context;
    mgpt_corpus_info info;
    mgpt_tokenizer *own_tokenizer;
    mgi_packed ids;
    mgi_packed ends;        /* The position of the end-of-text token after each example. */
    mgi_packed completions; /* The position where each pair's completion starts. */
    double validation_share;
    size_t validation_examples;
    uint64_t split_key;
    char name[MGPT_MESSAGE_SIZE / 2];
};

/* Reads the sources, and builds the tokenizer unless the corpus has one. */
mgpt_status mgi_corpus_fill(mgpt_corpus *corpus, const mgpt_source *sources, size_t count,
                            const mgpt_tokenizer_options *tokenizer_options);

const char *mgi_source_name(const mgpt_source *source);
bool mgi_is_json_lines(const mgpt_source *source);

/* A stretch of ids. The tokens from `scored` to `last` are predicted, from those as far back as `first`. */
typedef struct mgi_span {
    size_t first, scored, last;
} mgi_span;

typedef enum mgi_part_of_corpus { MGI_TRAINING_PART, MGI_VALIDATION_PART, MGI_WHOLE_CORPUS } mgi_part_of_corpus;

/* A part has a span for each example; of plain text it is one span, if it has two tokens. */
size_t mgi_span_count(const mgpt_corpus *corpus, mgi_part_of_corpus part);
mgi_span mgi_span_at(const mgpt_corpus *corpus, mgi_part_of_corpus part, size_t index);

/* Fails, with the count and the minimum, unless there is something to learn in windows of `context` and to validate. */
mgpt_status mgi_corpus_check_size(const mgpt_corpus *corpus, size_t context);

/* Where `index` goes in a random order of 0 to `count` − 1. It needs no table, so any step's batch is known at once. */
size_t mgi_shuffled(uint64_t key, size_t index, size_t count);

#endif
