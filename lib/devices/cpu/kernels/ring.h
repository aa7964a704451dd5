/* Attention from one query to a stream's ring, which is stored transposed so that vectors run along its slots. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_RING_H
#define MINIGPT_DEVICES_CPU_KERNELS_RING_H

#include "devices/cpu/kernels/rows.h"

enum { BLOCK = MGPT_RING_BLOCK, BLOCK_VECS = BLOCK / LANES };

/* Component 0 of one slot of a head; component i is i·BLOCK further on. */
FORMULA real *ring_slot(const real *head, size_t head_size, size_t slot) {
    return (real *)head + slot / BLOCK * BLOCK * head_size + slot % BLOCK;
}

/* Writes `count` rows of x to the slots from `slot` on. */
static void write_ring(real *head, size_t head_size, size_t slot, const real *x, size_t stride, size_t count) {
    if (count == 1) {
        real *column = ring_slot(head, head_size, slot);
        for (size_t i = 0; i < head_size; i++) column[i * BLOCK] = x[i];
        return;
    }
    for (size_t done = 0, now = 0; done < count; done += now) {
        now = size_min(count - done, BLOCK - (slot + done) % BLOCK);
        transpose(ring_slot(head, head_size, slot + done), BLOCK, x + done * stride, stride, now, head_size);
    }
}

/* dots[s] = scale · x · (slot s), for whole blocks. */
static void dot_slots(real *dots, const real *head, size_t head_size, size_t filled, const real *x, real scale) {
    for (size_t slot = 0; slot < filled; slot += BLOCK) {
        vec sums[BLOCK_VECS] = {{0}};
        for (size_t i = 0; i < head_size; i++, head += BLOCK) {
#pragma GCC unroll 8
            for (size_t v = 0; v < BLOCK_VECS; v++) sums[v] += x[i] * load(head + v * LANES, LANES);
        }
#pragma GCC unroll 8
        for (size_t v = 0; v < BLOCK_VECS; v++) store(dots + slot + v * LANES, scale * sums[v], LANES);
    }
}

/* y = scale · Σ weights[s] · (slot s), for LANES components at a time. Slots that are not filled may hold anything. */
static void mix_slots(real *y, const real *head, size_t head_size, size_t filled, const real *weights, real scale) {
    for (size_t first = 0; first < head_size; first += LANES) {
        const size_t count = head_size - first;
        vec sums[LANES] = {{0}};
        for (size_t slot = 0; slot < filled; slot += LANES) {
            const real *values = ring_slot(head, head_size, slot) + first * BLOCK;
            const vec weight = load(weights + slot, filled - slot);
#pragma GCC unroll 16
            for (size_t i = 0; i < LANES; i++) {
                if (i < count) sums[i] += weight * load(values + i * BLOCK, filled - slot);
            }
        }
        store(y + first, scale * sum_each(sums), count);
    }
}

#endif
