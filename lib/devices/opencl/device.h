/* The inside of the OpenCL device. */
#ifndef MINIGPT_DEVICES_OPENCL_DEVICE_H
#define MINIGPT_DEVICES_OPENCL_DEVICE_H

#include "core/operations.h"
#include "core/sizes.h"

#include <CL/cl.h>
#include <minigpt/device.h>
#include <minigpt/opencl.h>
#include <stdatomic.h>

enum { MAX_DEVICES = 64 };

/* The kernels, built for one device. CLBlast keeps its own for each OpenCL context and never lets go of them, so
 * there is one of these for each device, which lasts as long as the process. */
typedef struct opencl_program {
    cl_device_id id;
    cl_context context;
    cl_program program;
    size_t side; /* A work-group has side × side items. */
    mgpt_opencl_info info;
    char description[300];
    atomic_size_t memory_used;
} opencl_program;

/* A context's device. Its queues share one in-order command queue, since each takes up where another left off. */
typedef struct opencl_device {
    opencl_program *program;
    cl_command_queue commands;
} opencl_device;

/* errors.c: the status for an OpenCL or CLBlast code. `doing` completes "failed to". */
mgpt_status mgi_cl_check(int code, const char *doing);
mgpt_status mgi_cl_lacks(mgpt_dtype dtype);

/* discovery.c */
mgpt_status mgi_cl_find(size_t index, cl_device_id *id);
mgpt_status mgi_cl_describe(cl_device_id id, mgpt_opencl_info *info);

/* host_state.c: masks floating-point traps on this thread, which a driver's compiler and threads would set off. */
void mgi_cl_enter(void *device);
void mgi_cl_leave(void *device);

/* program.c: builds the kernels, the first time that a device is asked for. */
mgpt_status mgi_cl_get_program(cl_device_id id, opencl_program **program);

/* product_check.c: fails if CLBlast gets a large product wrong on the device. */
mgpt_status mgi_cl_check_products(const opencl_program *program);

/* buffers.c */
mgpt_status mgi_cl_create_buffer(void *device, mgpt_buffer *buffer, const void *host);
void mgi_cl_destroy_buffer(void *device, mgpt_buffer *buffer);
mgpt_status mgi_cl_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access, void **host);
mgpt_status mgi_cl_unmap(void *device, mgpt_buffer *buffer, void *host);

/* The operations, each as mgi_cl_NAME. In mgi_cl_combine `a` may be absent too, and in mgi_cl_gather absent ids mean
 * every row. */
#define DECLARE(name, result, parameters, arguments) mgpt_status mgi_cl_##name parameters;
MGI_EACH_OPERATION(DECLARE)
#undef DECLARE

#endif
