/* Activations and dropout. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ACTIVATION_H
#define MINIGPT_DEVICES_CPU_KERNELS_ACTIVATION_H

#include "devices/cpu/kernels/rows.h"

#include <minigpt/random.h>

typedef struct activation_job {
    mgpt_activation f;
    mgpt_tensor x, y; /* In the backward pass, `y` is dy. */
    mgpt_tensor dx;
} activation_job;

FORMULA void forward_row(int f, const real *x, real *y, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        const vec value = activation_value(f, load(x + i, n - i));
        store(y + i, is_gated(f) ? value * load(x + n + i, n - i) : value, n - i);
    }
}

FORMULA void backward_row(int f, const real *x, const real *dy, real *dx, size_t n) {
    for (size_t i = 0; i < n; i += LANES) {
        const vec input = load(x + i, n - i), gradient = load(dy + i, n - i);
        vec slope = activation_slope(f, input);
        if (is_gated(f)) {
            slope *= load(x + n + i, n - i);
            store(dx + n + i, gradient * activation_value(f, input), n - i);
        }
        store(dx + i, gradient * slope, n - i);
    }
}

/* Calls `row_function` with `f` as a constant, which gives each activation a loop with its own formula inlined. */
#define WITH_CONSTANT(f, row_function, ...)                                                                            \
    switch (f) {                                                                                                       \
    case MGPT_IDENTITY: row_function(MGPT_IDENTITY, __VA_ARGS__); break;                                               \
    case MGPT_TANH: row_function(MGPT_TANH, __VA_ARGS__); break;                                                       \
    case MGPT_SIGMOID: row_function(MGPT_SIGMOID, __VA_ARGS__); break;                                                 \
    case MGPT_RELU: row_function(MGPT_RELU, __VA_ARGS__); break;                                                       \
    case MGPT_RELU_SQUARED: row_function(MGPT_RELU_SQUARED, __VA_ARGS__); break;                                       \
    case MGPT_GELU: row_function(MGPT_GELU, __VA_ARGS__); break;                                                       \
    case MGPT_SWISH: row_function(MGPT_SWISH, __VA_ARGS__); break;                                                     \
    case MGPT_GELU_ERF: row_function(MGPT_GELU_ERF, __VA_ARGS__); break;                                               \
    case MGPT_GEGLU: row_function(MGPT_GEGLU, __VA_ARGS__); break;                                                     \
    case MGPT_SWIGLU: row_function(MGPT_SWIGLU, __VA_ARGS__); break;                                                   \
    }

static void activate_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const activation_job job = *(const activation_job *)shared;
    for (size_t r = first; r < end; r++) {
        WITH_CONSTANT(job.f, forward_row, row_of(&job.x, r), row_of(&job.y, r), job.y.cols);
    }
}

static mgpt_status activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    return mgi_cpu_split(queue, x.rows, 2 * x.cols, activate_rows, &(activation_job){.f = f, .x = x, .y = y});
}

static void activate_gradient_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const activation_job job = *(const activation_job *)shared;
    for (size_t r = first; r < end; r++) {
        WITH_CONSTANT(job.f, backward_row, row_of(&job.x, r), row_of(&job.y, r), row_of(&job.dx, r), job.y.cols);
    }
}

static mgpt_status activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                     mgpt_tensor dx) {
    return mgi_cpu_split(queue, x.rows, 2 * x.cols, activate_gradient_rows, &(activation_job){f, x, dy, dx});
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
