/* The inside of a context. */
#ifndef MINIGPT_CORE_CONTEXT_H
#define MINIGPT_CORE_CONTEXT_H

#include "core/pool.h"

#include <minigpt/device.h>
#include <stdatomic.h>

struct mgpt_context {
    mgpt_context_options options;           /* The caller's options, with the defaults filled in. */
    mgpt_device_type device_type;           /* A copy of the device's vtable, to which `options.device` points. */
    atomic_size_t memory_used, memory_peak; /* The bytes that are allocated now, and the most that ever were. */
    mgi_pool *pool;                         /* The threads. */
    void *device;                           /* The state that the device's `open` made. */
};

/* mgpt_context_create, for options that name their device. Core knows no device, so it cannot supply the default. */
mgpt_status mgi_context_create(const mgpt_context_options *options, mgpt_context **context);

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
