/* The CPU device: chooses the kernels, owns their memory, and divides their work between threads. */
#include "core/context.h"
#include "core/operations.h"
#include "core/sizes.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/features.h"
#include "devices/cpu/products/packing.h"
#include "devices/cpu/thread_state.h"
#include "devices/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A few microseconds of work: handing less than this to another thread costs more than it saves. */
enum { COST_PER_THREAD = 32768 };

typedef struct cpu {
    mgi_cpu_products products;
    const mgpt_device_type *kernels;
    mgpt_device_type float64;
    char description[128];
    size_t helpers;
    void *scratch[]; /* For each of the pool's own threads. The caller's is its queue's handle. */
} cpu;

typedef struct instruction_set {
    const char *name;
    unsigned needs;
    const mgpt_device_type *kernels;
    const mgi_microkernels *microkernels;
} instruction_set;

#if defined(__x86_64__)
#define ON_X86(table) &(table)
#else
#define ON_X86(table) NULL
#endif
#if defined(__aarch64__)
#define ON_ARM(table) &(table)
#else
#define ON_ARM(table) NULL
#endif

enum { AVX512 = MGI_HAS_AVX2 | MGI_HAS_AVX512, AVX512_VNNI = AVX512 | MGI_HAS_AVX512_VNNI };

/* The best come first. */
static const instruction_set SETS[] = {
    {"avx512-bf16", AVX512_VNNI | MGI_HAS_AVX512_BF16, ON_X86(mgi_kernels_avx512),
     ON_X86(mgi_microkernels_avx512_bf16)},
    {"avx512-vnni", AVX512_VNNI, ON_X86(mgi_kernels_avx512), ON_X86(mgi_microkernels_avx512_vnni)},
    {"avx512", AVX512, ON_X86(mgi_kernels_avx512), ON_X86(mgi_microkernels_avx512)},
    {"avx2-vnni", MGI_HAS_AVX2 | MGI_HAS_AVX_VNNI, ON_X86(mgi_kernels_avx2), ON_X86(mgi_microkernels_avx2_vnni)},
    {"avx2", MGI_HAS_AVX2, ON_X86(mgi_kernels_avx2), ON_X86(mgi_microkernels_avx2)},
    {"neon-dot", MGI_HAS_NEON_DOT, &mgi_kernels_baseline, ON_ARM(mgi_microkernels_neon_dot)},
    {"baseline", 0, &mgi_kernels_baseline, &mgi_microkernels_baseline},
};

static mgpt_status choose_instruction_set(const char *wanted, instruction_set *chosen) {
    const unsigned features = mgi_cpu_features();
    if (!wanted) wanted = getenv("MINIGPT_ISA");
    for (size_t i = 0; i < sizeof SETS / sizeof *SETS; i++) {
        const bool is_available = (features & SETS[i].needs) == SETS[i].needs;
        if (wanted && *wanted ? strcmp(wanted, SETS[i].name) != 0 : !is_available) continue;
        *chosen = SETS[i];
        return is_available ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "this CPU lacks %s", chosen->name);
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                     "the instruction set \"%s\" is unknown; choose baseline, avx2, avx2-vnni, avx512, avx512-vnni, "
                     "avx512-bf16 or neon-dot",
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
    char blas[96];
    mgi_blas_start();
    mgi_blas_describe(blas, sizeof blas);
    const char *objection = mgi_blas_objection(options->threads, set.needs & MGI_HAS_AVX2);
    if (objection) snprintf(blas, sizeof blas, "built-in products (%s)", objection);
    snprintf(self->description, sizeof self->description, "%s, %s", set.name, blas);
    self->products = (mgi_cpu_products){set.microkernels, .uses_blas = !objection};
    self->kernels = set.kernels;
    self->float64 = *mgpt_reference_device();
    if (!objection) self->float64.multiply = mgi_cpu_multiply_float64;
    *device = self;
    return MGPT_OK;
}

static const char *cpu_describe(const void *device) { return ((const cpu *)device)->description; }

static const mgi_microkernels *microkernels_of(const void *device) {
    return ((const cpu *)device)->products.microkernels;
}

static bool cpu_has_fast_bf16(const void *device) { return microkernels_of(device)->has_fast_bf16; }

static mgpt_status cpu_pack_weights(void *device, mgpt_tensor weights) {
    return mgi_pack_in_place(microkernels_of(device), weights);
}

/* A reader of packed weights gets a plain copy, since other threads may be using them. A writer has them unpacked. */
static mgpt_status cpu_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access,
                           void **host) {
    if (mgpt_present(buffer->packed) && access != MGPT_READ)
        MGPT_TRY(mgi_unpack_in_place(microkernels_of(device), buffer));
    if (!mgpt_present(buffer->packed)) return mgi_host_map(device, buffer, offset, bytes, access, host);
    *host = mgpt_allocate(buffer->context, 1, bytes);
    if (!*host) return MGPT_ERROR_MEMORY;
    mgi_read_unpacked(microkernels_of(device), buffer, offset, bytes, *host);
    return MGPT_OK;
}

static mgpt_status cpu_unmap(void *device, mgpt_buffer *buffer, void *host) {
    (void)device;
    if ((uintptr_t)host - (uintptr_t)buffer->handle >= buffer->bytes) mgpt_free(host);
    return MGPT_OK;
}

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
    mgi_thread_leave();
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
                                          .map = cpu_map,
                                          .unmap = cpu_unmap,
                                          .create_queue = cpu_create_queue,
                                          .destroy_queue = cpu_destroy_queue,
                                          .pack_weights = cpu_pack_weights,
                                          .has_fast_bf16 = cpu_has_fast_bf16,
                                          MGI_EACH_OPERATION(OPERATION)};
    return &type;
}
