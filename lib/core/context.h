/* The inside of a context. */
#ifndef MINIGPT_CORE_CONTEXT_H
#define MINIGPT_CORE_CONTEXT_H

#include "core/pool.h"

#include <minigpt/device.h>
#include <stdatomic.h>

struct mgpt_context {
    mgpt_context_options options; /* With the defaults filled in. */
    atomic_size_t memory_used, memory_peak;
    mgi_pool *pool;
    void *device;
};

/* Bracket a thread's work on the device. They nest, and only the outermost pair costs anything. */
static inline void mgi_enter(const mgpt_context *context) {
    if (context->options.device->enter) context->options.device->enter(context->device);
}

static inline mgpt_status mgi_leave(const mgpt_context *context, mgpt_status status) {
    if (context->options.device->leave) context->options.device->leave(context->device);
    return status;
}

/* The status of `call`, made between mgi_enter and mgi_leave. */
#define MGI_ON_DEVICE(context, call) (mgi_enter(context), mgi_leave(context, call))

#endif
