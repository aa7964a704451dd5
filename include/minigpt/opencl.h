/* The OpenCL device, in the library minigpt-opencl. Nothing starts OpenCL before a call that lists or opens a device.
 *
 * It computes in float32, and reads bfloat16 weights; float64 and Q8_0 give MGPT_ERROR_UNSUPPORTED. */
#ifndef MINIGPT_OPENCL_H
#define MINIGPT_OPENCL_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

/** For `device` in a context's options, where `device_index` says which. With no driver, mgpt_context_create gives
 *  MGPT_ERROR_DEVICE. */
MGPT_API const struct mgpt_device_type *mgpt_opencl_device(void);

/** Counts the devices of every driver, which may be none. GPUs have the lowest indices. */
MGPT_API mgpt_status mgpt_opencl_count(size_t *count);

typedef struct mgpt_opencl_info {
    char name[128], driver[128];
    const char *kind; /**< "GPU", "CPU" or "accelerator". */
    size_t compute_units;
    size_t memory, largest_buffer; /**< In bytes. */
    MGPT_RESERVED;
} mgpt_opencl_info;

MGPT_API mgpt_status mgpt_opencl_get_info(size_t index, mgpt_opencl_info *info);

MGPT_END_DECLS

#endif
