/* Adam's update, in one pass that also clears the gradient. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ADAM_H
#define MINIGPT_DEVICES_CPU_KERNELS_ADAM_H

#include "devices/cpu/kernels/rows.h"

typedef struct adam_job {
    adam_rule rule;
    real *weight, *gradient, *mean, *square;
    size_t size;
} adam_job;

static void adam_strips(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const adam_job job = *(const adam_job *)shared;
    for (size_t i = first * STRIP, n = size_min(end * STRIP, job.size); i < n; i += LANES) {
        vec mean = load(job.mean + i, n - i), square = load(job.square + i, n - i);
        const vec weight =
            adam_step(job.rule, load(job.weight + i, n - i), load(job.gradient + i, n - i), &mean, &square);
        store(job.weight + i, weight, n - i);
        store(job.gradient + i, splat(0), n - i);
        store(job.mean + i, mean, n - i);
        store(job.square + i, square, n - i);
    }
}

static mgpt_status apply_adam(mgpt_queue *queue, const mgpt_adam_update *update) {
    const adam_job job = {.rule = {.gradient_scale = (real)update->gradient_scale,
                                   .rest1 = (real)(1 - update->beta1),
                                   .rest2 = (real)(1 - update->beta2),
                                   .epsilon = (real)update->epsilon,
                                   .rate = (real)update->rate,
                                   .keep = (real)update->keep},
                          .weight = row_of(&update->weight, 0),
                          .gradient = row_of(&update->gradient, 0),
                          .mean = row_of(&update->mean, 0),
                          .square = row_of(&update->square, 0),
                          .size = update->weight.rows * update->weight.cols};
    return mgi_cpu_split(queue, size_divide_up(job.size, STRIP), 2 * STRIP, adam_strips, &job);
}

#endif
