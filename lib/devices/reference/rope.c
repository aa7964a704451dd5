/* Rotary positions (RoPE). x and y are (rows, heads·head_size). Queries and keys are turned by angles that grow with
 * their positions, so q·k depends only on the distance between them. */
#include "devices/reference/reference.h"

static double position_of(mgpt_sequences sequences, size_t row) {
    const uint64_t start =
        sequences.streams ? mgpt_view_of_stream(sequences.streams[row / sequences.length])->position : 0;
    return (double)(start + row % sequences.length);
}

/* The transpose of a rotation is the opposite rotation, so the backward pass turns dy back by the same angles. */
mgpt_status mgi_reference_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y) {
    (void)queue;
    const size_t half = rotation->head_size / 2;
    double frequencies[MGPT_MAX_HEAD_SIZE / 2];
    mgi_rope_frequencies(rotation, frequencies);
    for (size_t row = 0; row < y.rows; row++) {
        for (size_t i = 0; i < half; i++) {
            const double angle =
                (rotation->backwards ? -1 : 1) * position_of(rotation->sequences, row) * frequencies[i];
            const double cosine = cos(angle), sine = sin(angle);
            for (size_t head = 0; head < y.cols; head += rotation->head_size) {
                const double first = get(x, row, head + i), second = get(x, row, head + half + i);
                set(y, row, head + i, first * cosine - second * sine);
                set(y, row, head + half + i, first * sine + second * cosine);
            }
        }
    }
    return MGPT_OK;
}
