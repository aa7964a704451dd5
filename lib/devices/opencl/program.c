/* Builds the kernels for a device, once in a process. */
#include "core/os.h"
#include "devices/opencl/queue.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SIDE = 16 };

extern const char mgi_cl_source[];

/* The size of `staging` in tiles.cl, which is the most local memory that a kernel takes. */
static size_t local_bytes(size_t side) { return 6 * side * (side + 1) * sizeof(cl_float4); }

static mgpt_status choose_side(opencl_program *self) {
    size_t group = 0, items[16] = {0};
    cl_ulong local = 0;
    cl_int code = clGetDeviceInfo(self->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
    if (!code) code = clGetDeviceInfo(self->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL);
    if (!code) code = clGetDeviceInfo(self->id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
    MGPT_TRY(mgi_cl_check(code, "read a device's limits"));
    size_t side = LARGEST_SIDE;
    while (side > 1 && (side * side > size_min(group, items[0]) || local_bytes(side) > local)) side /= 2;
    self->side = side;
    return MGPT_OK;
}

static mgpt_status explain_build(const opencl_program *self) {
    size_t size = 0;
    clGetProgramBuildInfo(self->program, self->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log) clGetProgramBuildInfo(self->program, self->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    mgpt_set_error("the OpenCL kernels did not build for %s: %.300s", self->info.name, log ? log : "");
    free(log);
    return MGPT_ERROR_DEVICE;
}

static mgpt_status compile(opencl_program *self) {
    char options[512];
#define DEFINE(name) #name, (int)(name)
    snprintf(options, sizeof options,
             "-cl-std=CL1.2 -cl-single-precision-constant -w -DSIDE=%zu -D%s=%d -D%s=%d -D%s=%d -D%s=%d -D%s=%d "
             "-D%s=%d -D%s=%d -D%s=%d -D%s=%d -D%s=%d -D%s=%d -D%s=%d",
             self->side, DEFINE(MGPT_TANH), DEFINE(MGPT_SIGMOID), DEFINE(MGPT_RELU), DEFINE(MGPT_RELU_SQUARED),
             DEFINE(MGPT_GELU), DEFINE(MGPT_SWISH), DEFINE(MGPT_SWIGLU), DEFINE(MGPT_GELU_ERF), DEFINE(MGPT_GEGLU),
             DEFINE(MGPT_MSE), DEFINE(MGPT_MAE), DEFINE(MGPT_RING_BLOCK));
    cl_int code = CL_SUCCESS;
    self->program = clCreateProgramWithSource(self->context, 1, (const char *[]){mgi_cl_source}, NULL, &code);
    if (!code) code = clBuildProgram(self->program, 1, &self->id, options, NULL, NULL);
    return code == CL_BUILD_PROGRAM_FAILURE ? explain_build(self) : mgi_cl_check(code, "build the kernels");
}

/* The largest work-group that every kernel can run in. */
static mgpt_status find_largest_group(const opencl_program *self, size_t *largest) {
    cl_kernel kernels[MAX_KERNELS];
    cl_uint count = 0;
    cl_int code = clCreateKernelsInProgram(self->program, MAX_KERNELS, kernels, &count);
    MGPT_TRY(mgi_cl_check(code, "load the kernels"));
    *largest = SIZE_MAX;
    for (cl_uint i = 0; i < count; i++) {
        size_t most = 0;
        if (!code)
            code = clGetKernelWorkGroupInfo(kernels[i], self->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
        *largest = size_min(*largest, most);
        clReleaseKernel(kernels[i]);
    }
    return mgi_cl_check(code, "read a kernel's limits");
}

/* A kernel that needs many registers may allow a smaller group than the device does, which only compiling it shows. */
static mgpt_status compile_to_fit(opencl_program *self) {
    cl_int code = CL_SUCCESS;
    self->context = clCreateContext(NULL, 1, &self->id, NULL, NULL, &code);
    MGPT_TRY(mgi_cl_check(code, "open the device"));
    for (;; self->side /= 2) {
        size_t largest = 0;
        MGPT_TRY(compile(self));
        MGPT_TRY(find_largest_group(self, &largest));
        if (self->side * self->side <= largest || self->side == 1) return MGPT_OK;
        clReleaseProgram(self->program);
    }
}

static mgpt_status build(opencl_program *self, cl_device_id id) {
    self->id = id;
    mgpt_status status = mgi_cl_describe(id, &self->info);
    if (status == MGPT_OK) status = choose_side(self);
    if (status == MGPT_OK) status = compile_to_fit(self);
    if (status == MGPT_OK) status = mgi_cl_check_products(self);
    if (status == MGPT_OK) {
        snprintf(self->description, sizeof self->description, "%s (%s, through OpenCL)", self->info.name,
                 self->info.kind);
        return MGPT_OK;
    }
    if (self->program) clReleaseProgram(self->program);
    if (self->context) clReleaseContext(self->context);
    *self = (opencl_program){.id = NULL};
    return status;
}

mgpt_status mgi_cl_get_program(cl_device_id id, opencl_program **program) {
    static opencl_program programs[MAX_DEVICES];
    static mgi_mutex lock = MGI_MUTEX_INIT;
    mgi_mutex_lock(&lock);
    opencl_program *found = programs;
    while (found < programs + MAX_DEVICES - 1 && found->id && found->id != id) found++;
    const mgpt_status status = found->id == id ? MGPT_OK : build(found, id);
    mgi_mutex_unlock(&lock);
    *program = found;
    return status;
}
