/* Muon (Jordan et al., 2024): a matrix steps along its momentum, with every singular value brought near 1. */
#include "core/sizes.h"

#include <minigpt/optimizer.h>

#include <math.h>
#include <stdatomic.h>

enum { ITERATIONS = 5, MAX_WORKERS = 16 };

/* Threads orthogonalise different matrices side by side. */
typedef struct worker {
    mgpt_queue *queue;
    mgpt_tensor space;
} worker;

typedef struct muon {
    mgpt_context *context;
    size_t worker_count;
    worker workers[MAX_WORKERS];
    const mgpt_update *updates; /* This and what follows are for one step. */
    size_t update_count;
    atomic_size_t next;
} muon;

static void fill_defaults(mgpt_optimizer_options *options) {
    if (options->learning_rate == 0) options->learning_rate = 0.02;
    if (options->embedding_rate == 0) options->embedding_rate = 5 * options->learning_rate;
    if (options->head_rate == 0) options->head_rate = 0.3 * options->learning_rate;
    if (options->vector_rate == 0) options->vector_rate = 0.3 * options->learning_rate;
    if (options->momentum == 0) options->momentum = 0.85;
    if (options->beta1 == 0) options->beta1 = 0.8;
    if (options->beta2 == 0) options->beta2 = 0.95;
}

static size_t shorter_side(mgpt_tensor x) { return size_min(x.rows, x.cols); }

static void destroy(void *state) {
    muon *self = state;
    for (size_t i = 0; i < self->worker_count; i++) {
        mgpt_buffer_destroy(self->workers[i].space.buffer);
        mgpt_queue_destroy(self->workers[i].queue);
    }
    mgpt_free(self);
}

static mgpt_status create(const mgpt_model *model, void **state) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    size_t matrices = 0, space = 0;
    for (mgpt_parameter p = 1; p <= info.parameter_count; p++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(model, p);
        if (parameter.frozen || parameter.role != MGPT_ROLE_MATRIX) continue;
        const size_t side = shorter_side(parameter.weight);
        const size_t needed = parameter.weight.rows * parameter.weight.cols + 2 * side * side + 2;
        space = size_max(needed, space);
        matrices++;
    }
    mgpt_context_info device;
    mgpt_context_get_info(info.context, &device);
    const bool side_by_side = device.runs_on_host && device.threads <= MAX_WORKERS && device.threads <= matrices / 2;

    muon *self = mgpt_allocate(info.context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = info.context;
    self->worker_count = side_by_side ? device.threads : 1;
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < self->worker_count && status == MGPT_OK; i++) {
        status = mgpt_queue_create(info.context, side_by_side ? 1 : 0, &self->workers[i].queue);
        if (status == MGPT_OK) status = mgpt_tensor_create(info.context, info.dtype, 1, space, &self->workers[i].space);
    }
    if (status == MGPT_OK) {
        *state = self;
    } else {
        destroy(self);
    }
    return status;
}

/* One Newton-Schulz iteration: next = (a + b·G + c·G²)·x with G = x·xᵀ, or its mirror image if x is tall. It maps each
 * singular value s to a·s + b·s³ + c·s⁵. */
static mgpt_status iterate(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor gram, mgpt_tensor factor, mgpt_tensor next) {
    const double a = 3.4445, b = -4.775, c = 2.0315;
    const bool tall = x.rows >= x.cols;
    MGPT_TRY(mgpt_matmul(queue, tall ? mgpt_transposed(x) : x, tall ? x : mgpt_transposed(x), gram));
    MGPT_TRY(mgpt_copy(queue, gram, factor));
    MGPT_TRY(mgpt_multiply(queue, &(mgpt_product){.a = gram, .b = gram, .c = factor, .alpha = c, .beta = b}));
    MGPT_TRY(mgpt_copy(queue, x, next));
    return mgpt_multiply(
        queue, &(mgpt_product){.a = tall ? x : factor, .b = tall ? factor : x, .c = next, .alpha = 1, .beta = a});
}

/* Replaces a matrix's gradient by the direction of its step. */
static mgpt_status find_direction(const worker *self, const mgpt_update *step) {
    const mgpt_tensor gradient = step->gradient, momentum = step->moments[0];
    const size_t size = gradient.rows * gradient.cols, side = shorter_side(gradient);
    const mgpt_tensor spare = mgpt_carve(self->space, 0, gradient.rows, gradient.cols);
    const mgpt_tensor gram = mgpt_carve(self->space, size, side, side);
    const mgpt_tensor factor = mgpt_carve(self->space, size + side * side, side, side);
    const double keep = step->options->momentum, take = (1 - keep) * step->gradient_scale;
    MGPT_TRY(mgpt_combine(self->queue, keep, momentum, take, gradient, momentum));
    MGPT_TRY(mgpt_combine(self->queue, keep, momentum, take, gradient, spare)); /* Nesterov's look ahead. */

    /* A Frobenius norm of 1 keeps every singular value at most 1. */
    const mgpt_normalization norm = {.x = mgpt_carve(spare, 0, 1, size),
                                     .statistics = mgpt_carve(self->space, size + 2 * side * side, 1, 2),
                                     .groups = 1,
                                     .epsilon = 1e-14 / (double)size};
    MGPT_TRY(mgpt_normalize(self->queue, &norm, norm.x));
    MGPT_TRY(mgpt_combine(self->queue, 1 / sqrt((double)size), spare, 0, mgpt_absent(), spare));

    _Static_assert(ITERATIONS % 2 == 1, "the last iteration must write to the gradient");
    for (size_t i = 0; i < ITERATIONS; i++)
        MGPT_TRY(iterate(self->queue, i % 2 ? gradient : spare, gram, factor, i % 2 ? spare : gradient));
    return MGPT_OK;
}

static mgpt_status find_directions(void *state, size_t worker_index) {
    muon *self = state;
    for (size_t i = self->next++; i < self->update_count; i = self->next++) {
        if (self->updates[i].role == MGPT_ROLE_MATRIX)
            MGPT_TRY(find_direction(&self->workers[worker_index], &self->updates[i]));
    }
    return MGPT_OK;
}

static mgpt_status begin_step(void *state, mgpt_queue *queue, const mgpt_update *updates, size_t count) {
    (void)queue;
    muon *self = state;
    self->updates = updates;
    self->update_count = count;
    self->next = 0;
    return mgpt_parallel(self->context, self->worker_count, find_directions, self);
}

static mgpt_status update(void *state, mgpt_queue *queue, const mgpt_update *step) {
    (void)state;
    if (step->role != MGPT_ROLE_MATRIX) {
        mgpt_update undecayed = *step;
        undecayed.weight_decay = 0;
        return mgpt_adam()->update(NULL, queue, &undecayed);
    }
    const double tallness = sqrt(fmax(1, (double)step->weight.rows / (double)step->weight.cols));
    MGPT_TRY(mgpt_combine(queue, 1 - step->rate * step->weight_decay, step->weight, -step->rate * tallness,
                          step->gradient, step->weight));
    return mgpt_clear(queue, step->gradient);
}

const mgpt_optimizer_type *mgpt_muon(void) {
    static const mgpt_optimizer_type type = {.size = sizeof type,
                                             .name = "muon",
                                             .moments = 2,
                                             .fill_defaults = fill_defaults,
                                             .create = create,
                                             .destroy = destroy,
                                             .begin_step = begin_step,
                                             .update = update,
                                             .clears_gradient = true};
    return &type;
}
