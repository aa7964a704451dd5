/* LayerNorm and RMSNorm. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_NORM_H
#define MINIGPT_DEVICES_CPU_KERNELS_NORM_H

#include "devices/cpu/kernels/rows.h"

typedef struct norm_job {
    mgpt_normalization norm;
    mgpt_tensor y; /* Or dy. */
    mgpt_tensor result;
} norm_job;

/* The mean, and 1/deviation. Measuring from x[0] gives a constant row a variance of exactly 0, however large it is. */
FORMULA void measure(const real *x, size_t n, const mgpt_normalization *norm, real *statistics) {
    const real share = 1 / (real)n;
    real mean = 0;
    vec sum = {0}, squares = {0};
    if (norm->centred) {
        for (size_t i = 0; i < n; i += LANES) sum += fill_tail(load(x + i, n - i) - x[0], n - i, 0);
        mean = x[0] + vec_sum(sum) * share;
    }
    for (size_t i = 0; i < n; i += LANES) {
        const vec offset = fill_tail(load(x + i, n - i) - mean, n - i, 0);
        squares += offset * offset;
    }
    statistics[0] = mean;
    statistics[1] = 1 / sqrtf(vec_sum(squares) * share + (real)norm->epsilon);
}

/* The part of a gain or a bias for the group that starts at `col`, or NULL. */
FORMULA const real *optional_row(const mgpt_tensor *tensor, size_t col) {
    return tensor->buffer ? row_of(tensor, 0) + (col < tensor->cols ? col : 0) : NULL;
}

static void normalize_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const norm_job job = *(const norm_job *)shared;
    const size_t n = job.y.cols / job.norm.groups;
    for (size_t r = first; r < end; r++) {
        for (size_t group = 0, col = 0; group < job.norm.groups; group++, col += n) {
            const real *x = row_of(&job.norm.x, r) + col;
            const real *gain = optional_row(&job.norm.gain, col), *bias = optional_row(&job.norm.bias, col);
            real *y = row_of(&job.y, r) + col, *statistics = row_of(&job.norm.statistics, r) + 2 * group;
            measure(x, n, &job.norm, statistics);
            const real mean = statistics[0], scale = statistics[1];
            for (size_t i = 0; i < n; i += LANES) {
                vec value = (load(x + i, n - i) - mean) * scale;
                if (gain) value *= load(gain + i, n - i) + (real)job.norm.gain_offset;
                if (bias) value += load(bias + i, n - i);
                store(y + i, value, n - i);
            }
        }
    }
}

static mgpt_status normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    return mgi_cpu_split(queue, y.rows, 2 * y.cols, normalize_rows, &(norm_job){.norm = *norm, .y = y});
}

FORMULA vec gained(const real *dy, const real *gain, real offset, size_t i, size_t n) {
    return gain ? load(dy + i, n - i) * (load(gain + i, n - i) + offset) : load(dy + i, n - i);
}

static void normalize_gradient_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const norm_job job = *(const norm_job *)shared;
    const size_t n = job.y.cols / job.norm.groups;
    const real share = 1 / (real)n, offset = (real)job.norm.gain_offset;
    for (size_t r = first; r < end; r++) {
        for (size_t group = 0, col = 0; group < job.norm.groups; group++, col += n) {
            const real *x = row_of(&job.norm.x, r) + col, *dy = row_of(&job.y, r) + col;
            const real *gain = optional_row(&job.norm.gain, col),
                       *statistics = row_of(&job.norm.statistics, r) + 2 * group;
            const real mean = statistics[0], scale = statistics[1];
            real *dx = row_of(&job.result, r) + col;
            vec sum = {0}, sum_gx = {0};
            for (size_t i = 0; i < n; i += LANES) {
                const vec g = gained(dy, gain, offset, i, n);
                sum += g;
                sum_gx += g * (load(x + i, n - i) - mean);
            }
            const real mean_g = job.norm.centred ? vec_sum(sum) * share : 0, mean_gx = vec_sum(sum_gx) * scale * share;
            for (size_t i = 0; i < n; i += LANES) {
                const vec normal = (load(x + i, n - i) - mean) * scale;
                store(dx + i, (gained(dy, gain, offset, i, n) - mean_g - normal * mean_gx) * scale, n - i);
            }
        }
    }
}

static mgpt_status normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                      mgpt_tensor dx) {
    return mgi_cpu_split(queue, dy.rows, 2 * dy.cols, normalize_gradient_rows, &(norm_job){*norm, dy, dx});
}

static void gain_gradient_strips(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const norm_job job = *(const norm_job *)shared;
    real *dgain = row_of(&job.result, 0);
    for (size_t r = 0; r < job.y.rows; r++) {
        const real *x = row_of(&job.norm.x, r), *dy = row_of(&job.y, r), *statistics = row_of(&job.norm.statistics, r);
        const real mean = statistics[0], scale = statistics[1];
        for (size_t i = first * STRIP, n = size_min(end * STRIP, job.y.cols); i < n; i += LANES) {
            const vec normal = (load(x + i, n - i) - mean) * scale;
            store(dgain + i, load(dgain + i, n - i) + load(dy + i, n - i) * normal, n - i);
        }
    }
}

static mgpt_status add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                     mgpt_tensor dgain) {
    return mgi_cpu_split(queue, size_divide_up(dy.cols, STRIP), dy.rows * STRIP, gain_gradient_strips,
                         &(norm_job){*norm, dy, dgain});
}

#endif
