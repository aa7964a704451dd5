#include "train/slice.h"

#include "runtime/run.h"

/* Takes off the front of `rest` the sequences that come closest to `wanted` rows without passing `most`. */
static mgi_slice cut(mgi_slice *rest, size_t wanted, size_t most) {
    mgi_slice front = *rest;
    size_t count = 0, rows = 0;
    while (count < rest->batch.sequences) {
        const size_t length = sequence_length(&rest->batch, count);
        if (rows + length / 2 >= wanted || rows + length > most) break;
        rows += length;
        count++;
    }
    front.batch.sequences = count;
    front.rows = rows;

    mgpt_batch *batch = &rest->batch;
    batch->sequences -= count;
    batch->inputs = (const char *)batch->inputs + rows * rest->input_bytes;
    if (batch->targets)
        batch->targets = (const char *)batch->targets + (rest->pools ? count : rows) * rest->target_bytes;
    if (batch->lengths) batch->lengths += count;
    if (batch->streams) batch->streams += count;
    rest->rows -= rows;
    rest->first_row += rows;
    rest->first_sequence += count;
    return front;
}

/* A sequence belongs to the share in which its middle row lies, so each belongs to exactly one. */
mgi_slice mgi_slice_share(mgi_slice whole, size_t count, size_t index) {
    const size_t start = size_share(whole.rows, count, index), end = size_share(whole.rows, count, index + 1);
    const size_t skipped = cut(&whole, start, SIZE_MAX).rows;
    return cut(&whole, end - size_min(end, skipped), SIZE_MAX);
}

/* The micro-batches are of about equal size, since a small last one would be slow for its rows. */
mgi_slice mgi_slice_take(mgi_slice *rest, size_t capacity) {
    const size_t even = size_even_part(rest->rows, capacity);
    return cut(rest, size_max(even, sequence_length(&rest->batch, 0)), capacity);
}
