/* Buffers. Mapping one is the only way that data crosses between the host and the device after it is made. */
#include "devices/opencl/device.h"

static size_t megabytes(size_t bytes) { return size_divide_up(bytes, 1000000); }

static mgpt_status reserve(opencl_program *program, size_t bytes) {
    const mgpt_opencl_info *info = &program->info;
    if (bytes > info->largest_buffer) {
        return MGPT_FAIL(MGPT_ERROR_MEMORY,
                         "the job needs %zu MB of device memory in one buffer, but the most on %s is %zu MB",
                         megabytes(bytes), info->name, megabytes(info->largest_buffer));
    }
    const size_t used = atomic_fetch_add(&program->memory_used, bytes);
    if (used + bytes <= info->memory) return MGPT_OK;
    program->memory_used -= bytes;
    return MGPT_FAIL(MGPT_ERROR_MEMORY,
                     "the job needs %zu MB more of device memory, but %s has %zu MB, with %zu in use", megabytes(bytes),
                     info->name, megabytes(info->memory), megabytes(used));
}

mgpt_status mgi_cl_create_buffer(void *device, mgpt_buffer *buffer, const void *host) {
    const opencl_device *self = device;
    MGPT_TRY(reserve(self->program, buffer->bytes));
    cl_int code = CL_SUCCESS;
    const cl_mem_flags flags = host ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    buffer->handle = clCreateBuffer(self->program->context, flags, buffer->bytes, (void *)host, &code);
    if (!code && !host) {
        const cl_uint zero = 0;
        const size_t unit = buffer->bytes % sizeof zero == 0 ? sizeof zero : 1;
        code = clEnqueueFillBuffer(self->commands, buffer->handle, &zero, unit, 0, buffer->bytes, 0, NULL, NULL);
    }
    /* A driver finds the memory only when it is first used, and a failure belongs here, not in a step. */
    if (!code) code = clFinish(self->commands);
    if (code) mgi_cl_destroy_buffer(device, buffer);
    return mgi_cl_check(code, "allocate a buffer");
}

void mgi_cl_destroy_buffer(void *device, mgpt_buffer *buffer) {
    const opencl_device *self = device;
    if (buffer->handle) clReleaseMemObject(buffer->handle); /* It lives on until the work that uses it is done. */
    self->program->memory_used -= buffer->bytes;
    buffer->handle = NULL;
    buffer->bytes = 0;
}

mgpt_status mgi_cl_map(void *device, mgpt_buffer *buffer, size_t offset, size_t bytes, mgpt_access access,
                       void **host) {
    const opencl_device *self = device;
    const cl_map_flags flags = access == MGPT_READ    ? CL_MAP_READ
                               : access == MGPT_WRITE ? CL_MAP_WRITE_INVALIDATE_REGION
                                                      : CL_MAP_READ | CL_MAP_WRITE;
    cl_int code = CL_SUCCESS;
    *host = clEnqueueMapBuffer(self->commands, buffer->handle, CL_TRUE, flags, offset, bytes, 0, NULL, NULL, &code);
    return mgi_cl_check(code, "map a buffer");
}

mgpt_status mgi_cl_unmap(void *device, mgpt_buffer *buffer, void *host) {
    const opencl_device *self = device;
    return mgi_cl_check(clEnqueueUnmapMemObject(self->commands, buffer->handle, host, 0, NULL, NULL), "unmap a buffer");
}
