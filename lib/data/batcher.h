/* Cuts a corpus into windows, and lays windows out as the batches that a trainer takes. */
#ifndef MINIGPT_DATA_BATCHER_H
#define MINIGPT_DATA_BATCHER_H

#include "data/corpus.h"

#include <minigpt/language_model.h>
#include <minigpt/trainer.h>

/* The `length` predictions that follow position `start` of a span. */
typedef struct mgi_window {
    mgi_span span;
    size_t start, length;
} mgi_window;

typedef struct mgi_batcher {
    /* Set by the owner. */
    const mgpt_corpus *corpus;
    size_t capacity;     /* Windows. */
    size_t length;       /* Of the longest window. */
    size_t row_context;  /* 0 for a GPT, which takes a window as a sequence. Else the ids in each prediction's row. */
    int32_t start_token; /* Fills a row where the span has nothing earlier. */
    mgpt_scoring_callback watch; /* May be NULL. */
    void *user;

    mgi_window *windows, *sorted;
    size_t *ranks;
    int32_t *inputs, *targets;
    mgpt_batch *batches;
    size_t window_count, batch_count;
    bool stopped; /* `watch` cut the last scoring short. */
} mgi_batcher;

mgpt_status mgi_batcher_allocate(mgi_batcher *batcher);
void mgi_batcher_free(mgi_batcher *batcher);

/* Lays out the batches of a training step. They depend on the key and the step alone, and every pass over the training
 * part takes each of its windows or examples once, in a new order. */
void mgi_batcher_draw(mgi_batcher *batcher, uint64_t key, uint64_t step);

/* Adds the loss of consecutive windows to `total`: of all in the part, or of every `stride`-th. */
mgpt_status mgi_batcher_score(mgi_batcher *batcher, mgpt_trainer *trainer, mgi_part_of_corpus part, size_t stride,
                              mgpt_loss_total *total);

#endif
