/* The OpenCL device, in the library minigpt-opencl. Nothing starts OpenCL before a call that lists or opens a device.
 *
 * It computes in float32, and widens a model's bfloat16 weights as they are loaded. Float64 and quantized weights give
 * MGPT_ERROR_UNSUPPORTED. */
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
    char name[128], driver[128];   /**< The name of the device, and that of its driver with the version. */
    const char *kind;              /**< The kind of device: "GPU", "CPU" or "accelerator". */
    size_t compute_units;          /**< How many compute units, which are like cores, it has. */
    size_t memory, largest_buffer; /**< The bytes of its memory, and the most that one buffer may take. */
    MGPT_RESERVED;
} mgpt_opencl_info;

MGPT_API mgpt_status mgpt_opencl_get_info(size_t index, mgpt_opencl_info *info);

MGPT_END_DECLS

#endif
