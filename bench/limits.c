/* This machine's two ceilings, as one line of JSON: limits [THREADS]
 *
 * They are the rate of float32 multiply-adds, with the vectors that the library would use, and of reading memory.
 * It also says whether the CPU can train in bfloat16. */
#include "limits_probe.h"

#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 20000000, TRIALS = 7, FLOATS = 128 << 20 };

typedef struct trial {
    const probe *probe;
    const float *data;
    size_t share; /* Of the data, for each thread. */
} trial;

static mgpt_status multiply_add(void *user, size_t index) {
    const trial *t = user;
    const volatile float result = t->probe->multiply_add(t->data[index], ROUNDS);
    (void)result;
    return MGPT_OK;
}

static mgpt_status read_memory(void *user, size_t index) {
    const trial *t = user;
    const volatile float result = t->probe->sum(t->data + index * t->share, t->share);
    (void)result;
    return MGPT_OK;
}

static double best_seconds(mgpt_context *context, size_t threads, mgpt_task task, trial *t) {
    double best = INFINITY;
    for (int i = 0; i < TRIALS; i++) {
        const double start = mgpt_seconds();
        mgpt_parallel(context, threads, task, t);
        best = fmin(best, mgpt_seconds() - start);
    }
    return best;
}

static const probe *probe_for(const char *description) {
#ifdef __x86_64__
    if (strstr(description, "avx512")) return &probe_avx512;
    if (strstr(description, "avx2")) return &probe_avx2;
#endif
    (void)description;
    return &probe_baseline;
}

int main(int argc, char **argv) {
    mgpt_context *context = NULL;
    float *data = NULL;
    const mgpt_context_options options = {.threads = argc > 1 ? strtoul(argv[1], NULL, 10) : 0};
    if (mgpt_context_create(&options, &context) != MGPT_OK || !(data = mgpt_allocate(context, FLOATS, sizeof *data))) {
        fprintf(stderr, "limits: %s\n", mgpt_last_error());
        return 1;
    }
    for (size_t i = 0; i < FLOATS; i++) data[i] = 1e-3F;

    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    trial t = {probe_for(info.description), data, FLOATS / info.threads / 1024 * 1024};
    const double flops = 2.0 * ROUNDS * PROBE_CHAINS * t.probe->lanes, bytes = (double)(t.share * sizeof *data);
    printf("{\"threads\": %zu, \"lanes\": %d, \"gflops\": %.1f, \"gbytes\": %.1f, \"bf16\": %s}\n", info.threads,
           t.probe->lanes, 1e-9 * flops * (double)info.threads / best_seconds(context, info.threads, multiply_add, &t),
           1e-9 * bytes * (double)info.threads / best_seconds(context, info.threads, read_memory, &t),
           info.has_fast_bf16 ? "true" : "false");
    mgpt_free(data);
    mgpt_context_destroy(context);
    return 0;
}
