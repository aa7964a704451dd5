/* The loops that limits.c times. limits_probe.c is compiled once for each instruction set. */
#ifndef MINIGPT_BENCH_LIMITS_PROBE_H
#define MINIGPT_BENCH_LIMITS_PROBE_H

#include <stddef.h>

/* Independent sums: enough to fill every multiply-add unit, and few enough to stay in registers. */
enum { PROBE_CHAINS = 12 };

typedef struct probe {
    int lanes;
    float (*multiply_add)(float seed, int rounds);
    float (*sum)(const float *data, size_t count);
} probe;

extern const probe probe_baseline, probe_avx2, probe_avx512;

#endif
