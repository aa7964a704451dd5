#include "core/context.h"

#include "core/checks.h"
#include "core/operations.h"
#include "core/os.h"
#include "core/sizes.h"
#include "core/tensor.h"

#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 1024, CONTEXT_BYTES = (sizeof(mgpt_context) + 63) / 64 * 64 };

static mgpt_status fill_defaults(mgpt_context_options *options) {
    MGPT_REQUIRE(options->threads <= MAX_THREADS, "threads is %zu, but the most is %d", options->threads, MAX_THREADS);
    MGPT_REQUIRE(!options->allocator.allocate == !options->allocator.release,
                 "an allocator needs both `allocate` and `release`");
    MGPT_REQUIRE(options->layer_types || !options->layer_type_count, "layer_types is NULL, but layer_type_count is %zu",
                 options->layer_type_count);
    MGPT_TRY(mgi_check_precision(options->precision));
    if (!options->threads) options->threads = mgi_has_threads() ? size_min(mgi_os_cores(), MAX_THREADS) : 1;
    if (!options->memory_limit) options->memory_limit = mgi_os_memory();
    if (!options->allocator.allocate) options->allocator = (mgpt_allocator){mgi_os_allocate, mgi_os_release, NULL};
    return MGPT_OK;
}

mgpt_status mgi_context_create(const mgpt_context_options *options, mgpt_context **context) {
    MGPT_REQUIRE(context, "context is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_context_options chosen = *options;
    mgpt_device_type device_type;
    MGPT_TRY(fill_defaults(&chosen));
    MGPT_TRY(mgi_copy_vtable("the device type", chosen.device, &device_type, sizeof device_type));
    MGPT_TRY(mgi_check_device_type(&device_type));

    mgpt_context *self = chosen.allocator.allocate(chosen.allocator.user, CONTEXT_BYTES);
    if (!self) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for a context");
    *self = (mgpt_context){.options = chosen, .device_type = device_type};
    self->options.device = &self->device_type;
    mgpt_status status = mgi_pool_create(self, chosen.threads, &self->pool);
    if (status == MGPT_OK) status = device_type.open(self, &self->options, &self->device);
    if (status != MGPT_OK) {
        self->device = NULL;
        mgpt_context_destroy(self);
        return status;
    }
    *context = self;
    return MGPT_OK;
}

void mgpt_context_destroy(mgpt_context *context) {
    if (!context) return;
    mgi_pool_destroy(context->pool);
    if (context->device) context->options.device->close(context->device);
    context->options.allocator.release(context->options.allocator.user, context, CONTEXT_BYTES);
}

void mgpt_context_get_info(const mgpt_context *context, mgpt_context_info *info) {
    *info = (mgpt_context_info){.device = context->options.device->name,
                                .description = context->options.device->describe(context->device),
                                .threads = context->options.threads,
                                .runs_on_host = context->options.device->runs_on_host,
                                .memory_used = context->memory_used,
                                .memory_peak = context->memory_peak,
                                .memory_limit = context->options.memory_limit,
                                .layer_types = context->options.layer_types,
                                .layer_type_count = context->options.layer_type_count,
                                .precision = context->options.precision,
                                .has_fast_bf16 = context->device_type.has_fast_bf16 &&
                                                 context->device_type.has_fast_bf16(context->device)};
}

typedef struct parallel_job {
    mgpt_task task;
    void *user;
    atomic_int status;
    char *message; /* Of the first task to fail, which may have run on another thread. */
} parallel_job;

static void run_task(void *user, size_t index, size_t member) {
    (void)member;
    parallel_job *job = user;
    const mgpt_status status = job->task(job->user, index);
    int none = MGPT_OK;
    if (status != MGPT_OK && atomic_compare_exchange_strong(&job->status, &none, (int)status)) {
        snprintf(job->message, MGPT_MESSAGE_SIZE, "%s", mgpt_last_error());
    }
}

mgpt_status mgpt_parallel(mgpt_context *context, size_t count, mgpt_task task, void *user) {
    MGPT_REQUIRE(context && task, "context or task is NULL");
    char message[MGPT_MESSAGE_SIZE];
    parallel_job job = {task, user, MGPT_OK, message};
    mgi_pool_run(context->pool, count, run_task, &job);
    const mgpt_status status = (mgpt_status)job.status;
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "%s", message);
}
