/* Losses, each with its gradient in the same pass. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_LOSS_H
#define MINIGPT_DEVICES_CPU_KERNELS_LOSS_H

#include "devices/cpu/kernels/rows.h"

typedef struct loss_job {
    mgpt_loss loss;
    mgpt_tensor y, targets, losses, dy;
} loss_job;

/* −log softmax(y)[target], and dy = softmax(y) − onehot(target). */
FORMULA real cross_entropy(const real *y, int32_t target, real *dy, size_t n) {
    if (target < 0 || (size_t)target >= n) {
        if (dy) fill_row(dy, 0, n);
        return 0;
    }
    const real largest = largest_of_row(y, n), gap = largest - y[target], sum = exp_row(dy, y, largest, n);
    if (dy) {
        scale_row(dy, 1 / sum, dy, n);
        dy[target] -= 1;
    }
    return gap + logf(sum);
}

FORMULA real elementwise_loss(int loss, const real *y, const real *targets, real *dy, size_t n) {
    vec sum = {0};
    for (size_t i = 0; i < n; i += LANES) {
        const vec output = load(y + i, n - i), target = fill_tail(load(targets + i, n - i), n - i, NAN);
        const mask scored = (mask)(target <= (real)INFINITY);
        sum += pick(scored, loss_value(loss, output, target), splat(0));
        if (dy) store(dy + i, pick(scored, loss_slope(loss, output, target), splat(0)), n - i);
    }
    return vec_sum(sum);
}

static void loss_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const loss_job job = *(const loss_job *)shared;
    for (size_t r = first; r < end; r++) {
        const real *y = row_of(&job.y, r);
        real *dy = job.dy.buffer ? row_of(&job.dy, r) : NULL;
        *row_of(&job.losses, r) = job.loss == MGPT_CROSS_ENTROPY
                                      ? cross_entropy(y, *ids_of(&job.targets, r), dy, job.y.cols)
                                      : elementwise_loss((int)job.loss, y, row_of(&job.targets, r), dy, job.y.cols);
    }
}

static mgpt_status score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                         mgpt_tensor dy) {
    return mgi_cpu_split(queue, y.rows, 3 * y.cols, loss_rows, &(loss_job){loss, y, targets, losses, dy});
}

#endif
