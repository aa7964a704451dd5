/* Activations and dropout. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ACTIVATION_H
#define MINIGPT_DEVICES_CPU_KERNELS_ACTIVATION_H

#include "devices/cpu/kernels/rows.h"

#include <minigpt/random.h>

/* With `dx` absent, y = f(x). Otherwise `y` is dy, and dx = dy ⊙ f′(x). */
typedef struct activation_job {
    mgpt_activation f;
    mgpt_tensor x, y, dx;
} activation_job;

FORMULA void forward_row(int f, const real *x, real *y, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        const vec value = activation_value(f, load(x + i, n - i));
        store(y + i, f == MGPT_SWIGLU ? value * load(x + n + i, n - i) : value, n - i);
    }
}

FORMULA void backward_row(int f, const real *x, const real *dy, real *dx, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        const vec input = load(x + i, n - i), gradient = load(dy + i, n - i);
        vec slope = activation_slope(f, input);
        if (f == MGPT_SWIGLU) {
            slope *= load(x + n + i, n - i);
            store(dx + n + i, gradient * activation_value(f, input), n - i);
        }
        store(dx + i, gradient * slope, n - i);
    }
}

FORMULA void activate_rows_with(int f, activation_job job, size_t first, size_t end) {
    for (size_t r = first; r < end; r++) {
        if (job.dx.buffer) {
            backward_row(f, row_of(&job.x, r), row_of(&job.y, r), row_of(&job.dx, r), job.y.cols);
        } else {
            forward_row(f, row_of(&job.x, r), row_of(&job.y, r), job.y.cols);
        }
    }
}

/* A constant `f` gives each function loops of its own, with the formula inlined. */
static void activate_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const activation_job job = *(const activation_job *)shared;
    if (job.f == MGPT_IDENTITY) activate_rows_with(MGPT_IDENTITY, job, first, end);
    if (job.f == MGPT_TANH) activate_rows_with(MGPT_TANH, job, first, end);
    if (job.f == MGPT_SIGMOID) activate_rows_with(MGPT_SIGMOID, job, first, end);
    if (job.f == MGPT_RELU) activate_rows_with(MGPT_RELU, job, first, end);
    if (job.f == MGPT_RELU_SQUARED) activate_rows_with(MGPT_RELU_SQUARED, job, first, end);
    if (job.f == MGPT_GELU) activate_rows_with(MGPT_GELU, job, first, end);
    if (job.f == MGPT_SWISH) activate_rows_with(MGPT_SWISH, job, first, end);
    if (job.f == MGPT_SWIGLU) activate_rows_with(MGPT_SWIGLU, job, first, end);
}

static mgpt_status activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                     mgpt_tensor dx) {
    return mgi_cpu_split(queue, x.rows, 2 * x.cols, activate_rows, &(activation_job){f, x, dy, dx});
}

static mgpt_status activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    return activate_gradient(queue, f, x, y, mgpt_absent());
}

typedef struct drop_job {
    real probability;
    mgpt_noise noise;
    mgpt_tensor x, y;
} drop_job;

static void drop_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const drop_job job = *(const drop_job *)shared;
    for (size_t r = first, n = job.y.cols; r < end; r++) {
        const unsigned key = (unsigned)mgpt_random(job.noise.key, job.noise.first_row + r);
        const real *x = row_of(&job.x, r);
        real *y = row_of(&job.y, r);
        for (size_t i = 0; i < n; i += LANES) {
            store(y + i, dropped(load(x + i, n - i), key, lane_numbers() + (uint32_t)i, job.probability), n - i);
        }
    }
}

static mgpt_status drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y) {
    return mgi_cpu_split(queue, y.rows, 2 * y.cols, drop_rows, &(drop_job){(real)probability, noise, x, y});
}

#endif
