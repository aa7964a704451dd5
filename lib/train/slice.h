/* Cutting a batch into shares for ranks and replicas, and a share into micro-batches that fit a run. */
#ifndef MINIGPT_TRAIN_SLICE_H
#define MINIGPT_TRAIN_SLICE_H

#include <minigpt/run.h>

/* Consecutive sequences of a batch. */
typedef struct mgi_slice {
    mgpt_batch batch;
    size_t rows;
    size_t first_row, first_sequence; /* Counted from the start of the step's first batch. */
    size_t input_bytes, target_bytes; /* The size of one row's input, and of one output row's targets. */
    bool pools;                       /* The model has one output row for each sequence. */
} mgi_slice;

/* Share `index` of `count`, which have about as many rows each. It may be empty. */
mgi_slice mgi_slice_share(mgi_slice whole, size_t count, size_t index);

/* Takes the next micro-batch, of at most `capacity` rows, off the front of `rest`. No sequence is longer than that. */
mgi_slice mgi_slice_take(mgi_slice *rest, size_t capacity);

#endif
