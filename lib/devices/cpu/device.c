/* The CPU device: chooses the kernels, owns their memory, and divides their work between threads. */
#include "core/context.h"
#include "core/operations.h"
#include "core/sizes.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/thread_state.h"
#include "devices/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A few microseconds of work: handing less than this to another thread costs more than it saves. */
enum { COST_PER_THREAD = 32768 };

typedef struct cpu {
    const mgpt_device_type *kernels;
    mgpt_device_type float64;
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
    self->float64 = *mgpt_reference_device();
    self->float64.multiply = mgi_cpu_multiply_float64;
    *device = self;
    return MGPT_OK;
}

static const char *cpu_describe(const void *device) { return ((const cpu *)device)->description; }

static mgpt_status cpu_create_queue(mgpt_queue *queue) {
    queue->handle = mgpt_allocate(queue->context, 1, MGI_SCRATCH_BYTES + MGI_SHARED_BYTES);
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

/* Each operation goes to the kernels of the chosen instruction set or, in float64, to the reference loops. */
static const mgpt_device_type *kernels(const mgpt_queue *queue, mgpt_tensor result) {
    const cpu *self = queue->device;
    return result.dtype == MGPT_F64 ? &self->float64 : self->kernels;
}

#define FORWARD(name, result, parameters, arguments)                                                                   \
    static mgpt_status cpu_##name parameters { return kernels(queue, result)->name arguments; }
MGI_EACH_OPERATION(FORWARD)

#define OPERATION(name, ...) .name = cpu_##name,

const mgpt_device_type *mgpt_cpu_device(void) {
    static const mgpt_device_type type = {.size = sizeof type,
                                          .name = "cpu",
                                          .runs_on_host = true,
                                          .open = cpu_open,
                                          .close = cpu_close,
                                          .describe = cpu_describe,
                                          .enter = mgi_host_enter,
                                          .leave = mgi_host_leave,
                                          .create_buffer = mgi_host_create_buffer,
                                          .destroy_buffer = mgi_host_destroy_buffer,
                                          .map = mgi_host_map,
                                          .unmap = mgi_host_unmap,
                                          .create_queue = cpu_create_queue,
                                          .destroy_queue = cpu_destroy_queue,
                                          MGI_EACH_OPERATION(OPERATION)};
    return &type;
}
