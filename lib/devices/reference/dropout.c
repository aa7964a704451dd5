/* Dropout. The backward pass is the same operation on dy, since the same noise gives the same mask. */
#include "devices/reference/reference.h"

#include <minigpt/random.h>

/* Uniform in [0, 1), from a hash of the element's place, so that no thread or device changes the mask. */
static double draw(mgpt_noise noise, size_t row, size_t col) {
    uint32_t bits = (uint32_t)mgpt_random(noise.key, noise.first_row + row) + (uint32_t)col * 0x9E3779B9U;
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return ldexp((bits ^ (bits >> 16)) >> 8, -24);
}

/* What is kept is scaled up, so that the mean of y is that of x. */
mgpt_status mgi_reference_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y) {
    (void)queue;
    for (size_t row = 0; row < y.rows; row++)
        for (size_t i = 0; i < y.cols; i++)
            set(y, row, i, draw(noise, row, i) < probability ? 0 : get(x, row, i) / (1 - probability));
    return MGPT_OK;
}
