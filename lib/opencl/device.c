/* The OpenCL device: opens it, and fills the table. */
#include "opencl/operations.h"

static mgpt_status start(opencl_device *self, size_t index) {
    cl_device_id id = NULL;
    MGPT_TRY(mgpt_cl_find(index, &id));
    MGPT_TRY(mgpt_cl_get_program(id, &self->program));
    cl_int code = CL_SUCCESS;
    self->commands = clCreateCommandQueue(self->program->context, id, 0, &code);
    return mgpt_cl_check(code, "make a command queue");
}

static mgpt_status open_device(mgpt_context *context, const mgpt_context_options *options, void **device) {
    opencl_device *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    mgpt_cl_enter(self);
    const mgpt_status status = start(self, options->device_index);
    mgpt_cl_leave(self);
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

const mgpt_device_type *mgpt_opencl_device(void) {
    static const mgpt_device_type type = {
        .size = sizeof type,
        .name = "opencl",
        .open = open_device,
        .close = close_device,
        .describe = describe,
        .enter = mgpt_cl_enter,
        .leave = mgpt_cl_leave,
        .create_buffer = mgpt_cl_create_buffer,
        .destroy_buffer = mgpt_cl_destroy_buffer,
        .map = mgpt_cl_map,
        .unmap = mgpt_cl_unmap,
        .create_queue = mgpt_cl_create_queue,
        .destroy_queue = mgpt_cl_destroy_queue,
        .multiply = mgpt_cl_multiply,
        .combine = mgpt_cl_combine,
        .clear = mgpt_cl_clear,
        .add_row_sums = mgpt_cl_add_row_sums,
        .collect = mgpt_cl_collect,
        .activate = mgpt_cl_activate,
        .activate_gradient = mgpt_cl_activate_gradient,
        .drop = mgpt_cl_drop,
        .normalize = mgpt_cl_normalize,
        .normalize_gradient = mgpt_cl_normalize_gradient,
        .add_gain_gradient = mgpt_cl_add_gain_gradient,
        .rotate = mgpt_cl_rotate,
        .attend = mgpt_cl_attend,
        .attend_gradient = mgpt_cl_attend_gradient,
        .gather = mgpt_cl_gather,
        .scatter_add = mgpt_cl_scatter_add,
        .score = mgpt_cl_score,
        .apply_adam = mgpt_cl_apply_adam,
    };
    return &type;
}
