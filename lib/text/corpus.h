/* How a corpus is laid out. Examples lie one after another, with one end-of-text token before, between and after. */
#ifndef MINIGPT_TEXT_CORPUS_H
#define MINIGPT_TEXT_CORPUS_H

#include "text/packed.h"

#include <minigpt/corpus.h>

struct mgpt_corpus {
    mgpt_context *context;
    mgpt_corpus_info info;
    mgpt_tokenizer *own_tokenizer;
    mgpt_packed ids;
    mgpt_packed ends;        /* The position of the end-of-text token after each example. */
    mgpt_packed completions; /* The position where each pair's completion starts. */
    double validation_share;
    size_t validation_examples;
    uint64_t split_key;
    char name[MGPT_MESSAGE_SIZE / 2];
};

/* Reads the sources, and builds the tokenizer unless the corpus has one. */
mgpt_status mgpt_corpus_fill(mgpt_corpus *corpus, const mgpt_source *sources, size_t count,
                             const mgpt_tokenizer_options *tokenizer_options);

const char *mgpt_source_name(const mgpt_source *source);
bool mgpt_is_json_lines(const mgpt_source *source);

/* A stretch of ids. The tokens from `scored` to `last` are predicted, from those as far back as `first`. */
typedef struct mgpt_span {
    size_t first, scored, last;
} mgpt_span;

typedef enum mgpt_part_of_corpus { MGPT_TRAINING_PART, MGPT_VALIDATION_PART, MGPT_WHOLE_CORPUS } mgpt_part_of_corpus;

/* A part has a span for each example; of plain text it is one span, if it has two tokens. */
size_t mgpt_span_count(const mgpt_corpus *corpus, mgpt_part_of_corpus part);
mgpt_span mgpt_span_at(const mgpt_corpus *corpus, mgpt_part_of_corpus part, size_t index);

/* Fails, with the count and the minimum, unless there is something to learn in windows of `context` and to validate. */
mgpt_status mgpt_corpus_check_size(const mgpt_corpus *corpus, size_t context);

/* Where `index` goes in a random order of 0 to `count` − 1. It needs no table, so any step's batch is known at once. */
size_t mgpt_shuffled(uint64_t key, size_t index, size_t count);

#endif
