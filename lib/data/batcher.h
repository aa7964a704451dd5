/* Cuts a corpus into windows, and lays windows out as a batch that a trainer takes. */
#ifndef MINIGPT_DATA_BATCHER_H
#define MINIGPT_DATA_BATCHER_H

#include "data/corpus.h"

#include <minigpt/run.h>

/* A window is what one sequence of a batch holds: the `length` predictions that follow position `start` of a span. */
typedef struct mgi_window {
    mgi_span span;
    size_t start, length;
} mgi_window;

typedef struct mgi_batcher {
    /* The owner sets these before it allocates. */
    const mgpt_corpus *corpus;
    size_t capacity;     /* The most windows that are laid out at a time. */
    size_t length;       /* The most predictions in a window. */
    size_t row_context;  /* The ids in each prediction's row, or 0 for a GPT, which takes a window as a sequence. */
    int32_t start_token; /* It fills a row where the span has nothing earlier. */

    mgpt_batch batch; /* The windows that were laid out last. */

    mgi_window *windows, *sorted;
    size_t window_count;
    size_t *ranks;   /* The counts of the sort by length. */
    size_t *lengths; /* The length of each sorted window. */
    int32_t *inputs, *targets;
} mgi_batcher;

mgpt_status mgi_batcher_allocate(mgi_batcher *batcher);
void mgi_batcher_free(mgi_batcher *batcher);

/* Lays out the batch of a training step. It depends on the key and the step alone, and every pass over the training
 * part takes each of its windows or examples once, in a new order. */
void mgi_batcher_draw(mgi_batcher *batcher, uint64_t key, uint64_t step);

/* A sweep goes through the consecutive windows of a part, for scoring. Start with its last three members at zero. */
typedef struct mgi_sweep {
    mgi_part_of_corpus part;
    size_t stride;  /* It takes one window in so many. */
    bool ends_only; /* It scores only the token that ends each example. */
    size_t span, window;
    double share; /* How much of the part has been laid out; 1 only once all of it has. */
} mgi_sweep;

/* Lays out the sweep's next windows, or returns false if there are none. */
bool mgi_batcher_next(mgi_batcher *batcher, mgi_sweep *sweep);

#endif
