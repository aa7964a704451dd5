/* What the benchmarks share: medians, peak memory, and timing a step over and over. */
#ifndef MINIGPT_BENCH_TIMING_H
#define MINIGPT_BENCH_TIMING_H

#include <minigpt/minigpt.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static inline void exit_on_failure(mgpt_status status) {
    if (status == MGPT_OK) return;
    fprintf(stderr, "%s\n", mgpt_last_error());
    exit(1);
}

static inline long peak_megabytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

static inline int compare_doubles(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

typedef struct timed_work {
    const char *name;
    double flops; /* Of one step's matrix arithmetic. */
    size_t warm_up_steps;
    mgpt_task step;
    void *user;
} timed_work;

/* Prints the median time of a step, over at least five steps and `seconds`. */
static inline mgpt_status time_steps(const mgpt_context *context, timed_work work, double seconds) {
    enum { MAX_TIMES = 1 << 18 };
    static double times[MAX_TIMES];
    for (size_t i = 0; i < work.warm_up_steps; i++) MGPT_TRY(work.step(work.user, i));

    const double deadline = mgpt_seconds() + seconds;
    size_t count = 0;
    for (; count < 5 || (count < MAX_TIMES && mgpt_seconds() < deadline); count++) {
        const double start = mgpt_seconds();
        MGPT_TRY(work.step(work.user, work.warm_up_steps + count));
        times[count] = mgpt_seconds() - start;
    }
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    printf("{\"workload\": \"%s\", \"ms\": %.4f, \"gflop\": %.4f, \"rss_mb\": %ld, \"device\": \"%s\"}\n", work.name,
           median(times, count) * 1e3, work.flops / 1e9, peak_megabytes(), info.description);
    return MGPT_OK;
}

#endif
