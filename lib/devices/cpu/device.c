/* The CPU device: chooses the kernels, owns their memory, and divides their work between threads. */
#include "core/context.h"
#include "core/sizes.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/thread_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A few microseconds of work: handing less than this to another thread costs more than it saves. */
enum { COST_PER_THREAD = 32768 };

typedef struct cpu {
    const mgpt_device_type *kernels;
    char description[96];
    size_t helpers;
    void *scratch[]; /* For each of the pool's own threads. The caller's is its queue's handle. */
} cpu;

typedef struct instruction_set {
    const char *name;
    const mgpt_device_type *kernels;
    bool available;
} instruction_set;

static mgpt_status choose_instruction_set(const char *wanted, instruction_set *chosen) {
#ifdef __x86_64__
    __builtin_cpu_init();
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool has_avx512 =
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    const instruction_set sets[] = {{"avx512", &mgi_kernels_avx512, has_avx512},
                                    {"avx2", &mgi_kernels_avx2, has_avx2},
                                    {"baseline", &mgi_kernels_baseline, true}};
#else
    const instruction_set sets[] = {
        {"avx512", NULL, false}, {"avx2", NULL, false}, {"baseline", &mgi_kernels_baseline, true}};
#endif
    if (!wanted) wanted = getenv("MINIGPT_ISA");
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        if (wanted && *wanted ? strcmp(wanted, sets[i].name) != 0 : !sets[i].available) continue;
        *chosen = sets[i];
        return chosen->available ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "this CPU lacks %s", chosen->name);
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "the instruction set \"%s\" is unknown; choose baseline, avx2 or avx512",
                     wanted);
}

static void cpu_close(void *device) {
    cpu *self = device;
    for (size_t i = 0; i < self->helpers; i++) mgpt_free(self->scratch[i]);
    mgpt_free(self);
}

static mgpt_status cpu_open(mgpt_context *context, const mgpt_context_options *options, void **device) {
    MGPT_REQUIRE(options->device_index == 0, "device_index is %zu, but there is one CPU device", options->device_index);
    instruction_set set;
    MGPT_TRY(choose_instruction_set(options->isa, &set));
    cpu *self = mgpt_allocate(context, 1, sizeof *self + options->threads * sizeof *self->scratch);
    if (!self) return MGPT_ERROR_MEMORY;
    for (; self->helpers + 1 < options->threads; self->helpers++) {
        self->scratch[self->helpers] = mgpt_allocate(context, 1, MGI_SCRATCH_BYTES);
        if (!self->scratch[self->helpers]) {
            cpu_close(self);
            return MGPT_ERROR_MEMORY;
        }
    }
    char blas[64];
    mgi_blas_start();
    mgi_blas_describe(blas, sizeof blas);
    snprintf(self->description, sizeof self->description, "%s, %s", set.name, blas);
    self->kernels = set.kernels;
    *device = self;
    return MGPT_OK;
}

static const char *cpu_describe(const void *device) { return ((const cpu *)device)->description; }

static void cpu_enter(void *device) {
    (void)device;
    mgi_thread_enter(true);
}

static void cpu_leave(void *device) {
    (void)device;
    mgi_thread_leave(true);
}

static mgpt_status cpu_create_buffer(void *device, mgpt_buffer *buffer, const void *host) {
    (void)device;
    buffer->handle = host ? (void *)host : mgpt_allocate(buffer->context, 1, buffer->bytes);
    return buffer->handle ? MGPT_OK : MGPT_ERROR_MEMORY;
}

static void cpu_destroy_buffer(void *device, mgpt_buffer *buffer) {
    (void)device;
    if (!buffer->borrowed) mgpt_free(buffer->handle);
}

static mgpt_status cpu_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access,
                           void **host) {
    (void)device, (void)bytes, (void)access;
    *host = (char *)buffer->handle + offset;
    return MGPT_OK;
}

static mgpt_status cpu_unmap(void *device, mgpt_buffer *buffer, void *host) {
    (void)device, (void)buffer, (void)host;
    return MGPT_OK;
}

static mgpt_status cpu_create_queue(mgpt_queue *queue) {
    queue->handle = mgpt_allocate(queue->context, 1, MGI_SCRATCH_BYTES);
    return queue->handle ? MGPT_OK : MGPT_ERROR_MEMORY;
}

static void cpu_destroy_queue(mgpt_queue *queue) { mgpt_free(queue->handle); }

typedef struct split {
    mgi_cpu_work work;
    const void *job;
    size_t count, parts;
    void *caller_scratch, *const *helper_scratch;
} split;

static void do_part(void *user, size_t part, size_t member) {
    const split *self = user;
    mgi_thread_enter(false);
    self->work(self->job, size_share(self->count, self->parts, part), size_share(self->count, self->parts, part + 1),
               member ? self->helper_scratch[member - 1] : self->caller_scratch);
    mgi_thread_leave(false);
}

size_t mgi_cpu_threads_for(const mgpt_queue *queue, size_t cost) {
    return size_max(size_min(queue->threads, cost / COST_PER_THREAD), 1);
}

mgpt_status mgi_cpu_split(mgpt_queue *queue, size_t count, size_t item_cost, mgi_cpu_work work, const void *job) {
    const size_t cost = size_multiply(count, item_cost), threads = mgi_cpu_threads_for(queue, cost);
    /* More parts than threads even out the load, but any of the pool's threads may then join in. */
    const bool uses_all = threads > 1 && threads == queue->context->options.threads;
    const size_t parts = size_min(count, uses_all ? threads * size_min(cost / threads / COST_PER_THREAD, 6) : threads);
    if (parts <= 1) {
        work(job, 0, count, queue->handle);
    } else {
        split shared = {work, job, count, parts, queue->handle, ((const cpu *)queue->device)->scratch};
        mgi_pool_run(queue->context->pool, parts, do_part, &shared);
    }
    return MGPT_OK;
}

/* Each operation goes to the kernels for the type of its result. */
static const mgpt_device_type *kernels(const mgpt_queue *queue, mgpt_tensor result) {
    return result.dtype == MGPT_F64 ? &mgi_kernels_float64 : ((const cpu *)queue->device)->kernels;
}

static mgpt_status cpu_multiply(mgpt_queue *queue, const mgpt_product *product) {
    return kernels(queue, product->c)->multiply(queue, product);
}

static mgpt_status cpu_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b,
                               mgpt_tensor y) {
    return kernels(queue, y)->combine(queue, alpha, a, beta, b, y);
}

static mgpt_status cpu_clear(mgpt_queue *queue, mgpt_tensor y) { return kernels(queue, y)->clear(queue, y); }

static mgpt_status cpu_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums) {
    return kernels(queue, sums)->add_row_sums(queue, x, sums);
}

static mgpt_status cpu_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                               double *sum_of_squares) {
    return kernels(queue, total)->collect(queue, total, others, count, sum_of_squares);
}

static mgpt_status cpu_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    return kernels(queue, y)->activate(queue, f, x, y);
}

static mgpt_status cpu_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                         mgpt_tensor dx) {
    return kernels(queue, dx)->activate_gradient(queue, f, x, dy, dx);
}

static mgpt_status cpu_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y) {
    return kernels(queue, y)->drop(queue, probability, noise, x, y);
}

static mgpt_status cpu_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    return kernels(queue, y)->normalize(queue, norm, y);
}

static mgpt_status cpu_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                          mgpt_tensor dx) {
    return kernels(queue, dx)->normalize_gradient(queue, norm, dy, dx);
}

static mgpt_status cpu_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                         mgpt_tensor dgain) {
    return kernels(queue, dgain)->add_gain_gradient(queue, norm, dy, dgain);
}

static mgpt_status cpu_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y) {
    return kernels(queue, y)->rotate(queue, rotation, x, y);
}

static mgpt_status cpu_attend(mgpt_queue *queue, const mgpt_attention *attention) {
    return kernels(queue, attention->output)->attend(queue, attention);
}

static mgpt_status cpu_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                       mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    return kernels(queue, dq)->attend_gradient(queue, attention, doutput, dq, dk, dv);
}

static mgpt_status cpu_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y) {
    return kernels(queue, y)->gather(queue, table, ids, y);
}

static mgpt_status cpu_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable) {
    return kernels(queue, dtable)->scatter_add(queue, ids, dy, dtable);
}

static mgpt_status cpu_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                             mgpt_tensor dy) {
    return kernels(queue, losses)->score(queue, loss, y, targets, losses, dy);
}

static mgpt_status cpu_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update) {
    return kernels(queue, update->weight)->apply_adam(queue, update);
}

const mgpt_device_type *mgpt_cpu_device(void) {
    static const mgpt_device_type type = {
        .size = sizeof type,
        .name = "cpu",
        .runs_on_host = true,
        .open = cpu_open,
        .close = cpu_close,
        .describe = cpu_describe,
        .enter = cpu_enter,
        .leave = cpu_leave,
        .create_buffer = cpu_create_buffer,
        .destroy_buffer = cpu_destroy_buffer,
        .map = cpu_map,
        .unmap = cpu_unmap,
        .create_queue = cpu_create_queue,
        .destroy_queue = cpu_destroy_queue,
        .multiply = cpu_multiply,
        .combine = cpu_combine,
        .clear = cpu_clear,
        .add_row_sums = cpu_add_row_sums,
        .collect = cpu_collect,
        .activate = cpu_activate,
        .activate_gradient = cpu_activate_gradient,
        .drop = cpu_drop,
        .normalize = cpu_normalize,
        .normalize_gradient = cpu_normalize_gradient,
        .add_gain_gradient = cpu_add_gain_gradient,
        .rotate = cpu_rotate,
        .attend = cpu_attend,
        .attend_gradient = cpu_attend_gradient,
        .gather = cpu_gather,
        .scatter_add = cpu_scatter_add,
        .score = cpu_score,
        .apply_adam = cpu_apply_adam,
    };
    return &type;
}
