/* How a corpus is laid out. Examples lie one after another, with one end token before, between and after them. */
#ifndef MINIGPT_DATA_CORPUS_H
#define MINIGPT_DATA_CORPUS_H

#include "data/packed.h"

#include <minigpt/corpus.h>

typedef enum mgi_part_of_corpus { MGI_TRAINING_PART, MGI_VALIDATION_PART, MGI_WHOLE_CORPUS } mgi_part_of_corpus;

struct mgpt_corpus {
    mgpt_context *context;
    mgpt_corpus_info info;
    mgpt_tokenizer *own_tokenizer; /* The tokenizer that the corpus built or adapted, or NULL. */
    mgi_packed ids;
    mgi_packed ends;    /* The position of each example's end token. */
    mgi_packed answers; /* The position of each example's first scored token. It is empty if all follow an end token. */
    /* Later stretches that are not scored, such as a user's second turn: the first position of each, and the one after
     * its last. */
    mgi_packed gaps;
    mgi_packed parts[MGI_WHOLE_CORPUS]; /* The numbers of the examples that train, and of those that validate. */
    double validation_share;            /* The share that is taken from each source; 0 if none is. */
    bool validates;                     /* Whether a share or sources were given for validation. */
    bool reads_as_0_1;                  /* See mgi_corpus_create. */
    /* A hash of where the split falls. It is 0 if the ids alone say that, as when the end of one text validates. */
    uint64_t split_identity;
    char name[MGPT_MESSAGE_SIZE / 2];
};

/* `given` names the validation data that the caller supplied, such as "rows", or is NULL if there is none. */
mgpt_status mgi_check_validation_share(double share, const char *given);

/* mgpt_corpus_create. A run that version 0.1 began needs the ids that it had then. So with `reads_as_0_1`, a marker in
 * a line is a token, and a pair's "system" is ignored. */
mgpt_status mgi_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                              const mgpt_corpus_options *options, bool reads_as_0_1, mgpt_corpus **corpus);

/* Reads `count` files into the ids, and builds or adapts the tokenizer as the options say. `source_ends` gets the
 * running count of tokens, or of examples, after each file. */
mgpt_status mgi_corpus_fill(mgpt_corpus *corpus, const mgpt_source *files, size_t count,
                            const mgpt_corpus_options *options, size_t *source_ends);

/* Divides the first `count` sources between the two parts. Whatever follows them validates. */
mgpt_status mgi_corpus_split(mgpt_corpus *corpus, const size_t *source_ends, size_t count, uint64_t seed);

/* A stretch of ids. The tokens from `scored` to `last` are predicted, from those as far back as `first`. */
typedef struct mgi_span {
    size_t first, scored, last;
} mgi_span;

/* A part has a span for each example. A part of plain text is one span, or none if it has fewer than two tokens. */
size_t mgi_span_count(const mgpt_corpus *corpus, mgi_part_of_corpus part);
mgi_span mgi_span_at(const mgpt_corpus *corpus, mgi_part_of_corpus part, size_t index);

/* Whether the token at a position within the span counts in the loss. */
bool mgi_is_scored(const mgpt_corpus *corpus, mgi_span span, size_t position);

/* Fails, with the count and the minimum, unless there is something to learn in windows of `context` tokens and, if
 * validation was asked for, something to validate. */
mgpt_status mgi_corpus_check_size(const mgpt_corpus *corpus, size_t context);

/* Where `index` goes in a random order of 0 to `count` − 1. It needs no table, so any step's batch is known at once. */
size_t mgi_shuffled(uint64_t key, size_t index, size_t count);

#endif
