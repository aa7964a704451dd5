#include "limits_probe.h"

enum { STREAMS = 4 };

typedef float vec __attribute__((vector_size(LANES * sizeof(float))));

static float total_of(const vec *vectors, int count) {
    float total = 0;
    for (int i = 0; i < count; i++)
        for (int lane = 0; lane < LANES; lane++) total += vectors[i][lane];
    return total;
}

static float multiply_add(float seed, int rounds) {
    const vec shift = (vec){0} + seed, scale = 1 - shift;
    vec chains[PROBE_CHAINS];
    for (int c = 0; c < PROBE_CHAINS; c++) chains[c] = shift * (float)c;
    for (int round = 0; round < rounds; round++) {
#pragma GCC unroll 12
        for (int c = 0; c < PROBE_CHAINS; c++) chains[c] = chains[c] * scale + shift;
    }
    return total_of(chains, PROBE_CHAINS);
}

/* Several streams at once keep more cache misses in flight. */
static float sum(const float *data, size_t count) {
    const vec *vectors = (const vec *)data;
    const size_t span = count / LANES / STREAMS;
    vec sums[STREAMS] = {{0}};
    for (size_t i = 0; i < span; i++)
        for (size_t s = 0; s < STREAMS; s++) sums[s] += vectors[s * span + i];
    return total_of(sums, STREAMS);
}

const probe PROBE = {LANES, multiply_add, sum};
