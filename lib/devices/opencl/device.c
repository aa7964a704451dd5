/* The OpenCL device: opens it, and fills the table. */
#include "devices/opencl/queue.h"

static mgpt_status start(opencl_device *self, size_t index) {
    cl_device_id id = NULL;
    MGPT_TRY(mgi_cl_find(index, &id));
    MGPT_TRY(mgi_cl_get_program(id, &self->program));
    cl_int code = CL_SUCCESS;
    self->commands = clCreateCommandQueue(self->program->context, id, 0, &code);
    return mgi_cl_check(code, "make a command queue");
}

static mgpt_status open_device(mgpt_context *context, const mgpt_context_options *options, void **device) {
    opencl_device *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    mgi_cl_enter(self);
    const mgpt_status status = start(self, options->device_index);
    mgi_cl_leave(self);
    if (status == MGPT_OK) *device = self;
    if (status != MGPT_OK) mgpt_free(self);
    return status;
}

static void close_device(void *device) {
    opencl_device *self = device;
    clFinish(self->commands);
    clReleaseCommandQueue(self->commands);
    mgpt_free(self);
}

static const char *describe(const void *device) { return ((const opencl_device *)device)->program->description; }

#define OPERATION(name, ...) .name = mgi_cl_##name,

const mgpt_device_type *mgpt_opencl_device(void) {
    static const mgpt_device_type type = {.size = sizeof type,
                                          .name = "opencl",
                                          .open = open_device,
                                          .close = close_device,
                                          .describe = describe,
                                          .enter = mgi_cl_enter,
                                          .leave = mgi_cl_leave,
                                          .create_buffer = mgi_cl_create_buffer,
                                          .destroy_buffer = mgi_cl_destroy_buffer,
                                          .map = mgi_cl_map,
                                          .unmap = mgi_cl_unmap,
                                          .create_queue = mgi_cl_create_queue,
                                          .destroy_queue = mgi_cl_destroy_queue,
                                          MGI_EACH_OPERATION(OPERATION)};
    return &type;
}
