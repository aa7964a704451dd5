#include "devices/opencl/queue.h"

#include <string.h>

enum {
    WARP = 32,         /* Items whose neighbouring reads become one access. */
    COLS_FOR_LANE = 8, /* Beyond a warp, another lane must have this many to pay for its part in the sum. */
};

mgpt_status mgi_cl_create_queue(mgpt_queue *queue) {
    queue->handle = mgpt_allocate(queue->context, 1, sizeof(opencl_queue));
    return queue->handle ? MGPT_OK : MGPT_ERROR_MEMORY;
}

void mgi_cl_destroy_queue(mgpt_queue *queue) {
    opencl_queue *self = queue->handle;
    for (size_t i = 0; i < MAX_KERNELS && self->kernels[i].object; i++) clReleaseKernel(self->kernels[i].object);
    for (size_t i = 0; i < SCRATCH_USES; i++) mgi_cl_destroy_buffer(queue->device, &self->scratch[i]);
    while (self->turn_tables) {
        turn_table *table = self->turn_tables;
        self->turn_tables = table->next;
        mgi_cl_destroy_buffer(queue->device, &table->buffer);
        mgpt_free(table);
    }
    mgpt_free(self);
}

mgpt_status mgi_cl_scratch(mgpt_queue *queue, scratch_use use, size_t rows, size_t cols, mgpt_tensor *tensor) {
    mgpt_buffer *scratch = &((opencl_queue *)queue->handle)->scratch[use];
    const size_t bytes = mgpt_dtype_bytes(MGPT_F32, size_multiply(rows, cols));
    if (bytes > scratch->bytes) {
        mgpt_buffer larger = {.context = queue->context, .bytes = bytes};
        mgi_cl_destroy_buffer(queue->device, scratch);
        MGPT_TRY(mgi_cl_create_buffer(queue->device, &larger, NULL));
        *scratch = larger;
    }
    *tensor = (mgpt_tensor){.buffer = scratch, .rows = rows, .cols = cols, .stride = cols, .dtype = MGPT_F32};
    return MGPT_OK;
}

static mgpt_status find_kernel(mgpt_queue *queue, const char *name, cl_kernel *kernel) {
    opencl_queue *self = queue->handle;
    size_t i = 0;
    while (self->kernels[i].object && strcmp(self->kernels[i].name, name) != 0) i++;
    cl_int code = CL_SUCCESS;
    if (!self->kernels[i].object) {
        self->kernels[i].name = name;
        self->kernels[i].object = clCreateKernel(program_of(queue)->program, name, &code);
    }
    *kernel = self->kernels[i].object;
    return mgi_cl_check(code, "load a kernel");
}

static mgpt_status set_value(cl_kernel kernel, cl_uint *index, argument value) {
    return mgi_cl_check(clSetKernelArg(kernel, (*index)++, value.size, &value.value), "pass a kernel its arguments");
}

static mgpt_status set_arguments(cl_kernel kernel, cl_uint *index, const argument *arguments) {
    for (const argument *next = arguments; next && next->kind != END; next++) {
        if (next->kind == VALUE) {
            MGPT_TRY(set_value(kernel, index, *next));
            continue;
        }
        const mgpt_tensor *tensor = &next->tensor;
        const bool is_known = tensor->dtype == MGPT_F32 || tensor->dtype == MGPT_I32 || tensor->dtype == MGPT_BF16;
        if (!is_known) return mgi_cl_lacks(tensor->dtype);
        MGPT_TRY(set_value(kernel, index, pointer(tensor->buffer)));
        MGPT_TRY(set_value(kernel, index, u32(tensor->offset)));
        MGPT_TRY(set_value(kernel, index, u32(tensor->stride)));
    }
    return MGPT_OK;
}

static mgpt_status run(mgpt_queue *queue, const char *name, size_t groups, const argument *shape,
                       const argument *arguments) {
    cl_kernel kernel = NULL;
    cl_uint index = 0;
    MGPT_TRY(find_kernel(queue, name, &kernel));
    MGPT_TRY(set_arguments(kernel, &index, shape));
    MGPT_TRY(set_arguments(kernel, &index, arguments));
    const size_t group = group_size(queue), items = groups * group;
    cl_command_queue commands = ((const opencl_device *)queue->device)->commands;
    return mgi_cl_check(clEnqueueNDRangeKernel(commands, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
                        "run a kernel");
}

mgpt_status mgi_cl_run_groups(mgpt_queue *queue, const char *name, size_t groups, const argument *arguments) {
    return run(queue, name, groups, NULL, arguments);
}

mgpt_status mgi_cl_run_elements(mgpt_queue *queue, const char *name, size_t rows, size_t cols,
                                const argument *arguments) {
    return run(queue, name, size_divide_up(rows * cols, group_size(queue)), ARGUMENTS(u32(rows), u32(cols)), arguments);
}

mgpt_status mgi_cl_run_rows(mgpt_queue *queue, const char *name, size_t rows, size_t cols, const argument *arguments) {
    const size_t wanted = size_max(size_min(cols, WARP), cols / COLS_FOR_LANE);
    size_t lanes = 1;
    while (lanes < wanted && lanes < group_size(queue)) lanes *= 2;
    return run(queue, name, size_divide_up(rows, group_size(queue) / lanes),
               ARGUMENTS(u32(rows), u32(cols), u32(lanes)), arguments);
}
