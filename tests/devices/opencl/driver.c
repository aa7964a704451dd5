#define _GNU_SOURCE /* RTLD_NEXT */
#include "devices/opencl/driver.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

driver_spy spy;

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

mgpt_context_options opencl_options(void) {
    return (mgpt_context_options){.device = mgpt_opencl_device(), .threads = 1};
}

void require_a_device(void) {
    size_t count = 0;
    if (mgpt_opencl_count(&count) != MGPT_OK || count > 0) return;
    print_message("skipped: no OpenCL driver offers a device; PoCL would do\n");
    exit(SKIPPED);
}

static void count_upload(size_t bytes) {
    spy.uploads++;
    spy.uploaded_bytes += bytes;
}

static void count_download(size_t bytes) {
    spy.downloads++;
    spy.downloaded_bytes += bytes;
}

/* What the host sees of a device that has its own memory. */
typedef struct mapping {
    void *shared;
    size_t bytes_to_write;
    _Alignas(max_align_t) unsigned char copy[];
} mapping;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names differ between OpenCL's headers. */

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, void *value, size_t *full_size) {
    const cl_int code = REAL(clGetDeviceInfo)(id, name, size, value, full_size);
    if (value && name == CL_DEVICE_MAX_WORK_GROUP_SIZE && spy.largest_group) *(size_t *)value = spy.largest_group;
    if (value && name == CL_DEVICE_GLOBAL_MEM_SIZE && spy.memory) *(cl_ulong *)value = spy.memory;
    return code;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name, size_t size,
                                void *value, size_t *full_size) {
    const cl_int code = REAL(clGetKernelWorkGroupInfo)(kernel, id, name, size, value, full_size);
    if (value && name == CL_KERNEL_WORK_GROUP_SIZE && spy.largest_kernel_group)
        *(size_t *)value = spy.largest_kernel_group;
    return code;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *user) {
    const char *side = options ? strstr(options, "-DSIDE=") : NULL;
    if (side) spy.side = strtoul(side + strlen("-DSIDE="), NULL, 10);
    return REAL(clBuildProgram)(program, count, ids, spy.build_options ? spy.build_options : options, notify, user);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *code) {
    if (++spy.buffers_made == spy.failing_buffer) {
        spy.buffers_released++;
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    if (host) count_upload(bytes);
    return REAL(clCreateBuffer)(context, flags, bytes, host, code);
}

cl_int clReleaseMemObject(cl_mem buffer) {
    spy.buffers_released++;
    return REAL(clReleaseMemObject)(buffer);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, cl_map_flags flags, size_t offset,
                         size_t bytes, cl_uint count, const cl_event *after, cl_event *event, cl_int *code) {
    if (flags != CL_MAP_READ) count_upload(bytes);
    if (flags != CL_MAP_WRITE_INVALIDATE_REGION) count_download(bytes);
    void *shared = REAL(clEnqueueMapBuffer)(queue, buffer, waits, flags, offset, bytes, count, after, event, code);
    if (!shared) return NULL;
    mapping *map = malloc(sizeof *map + bytes);
    if (!map) abort();
    map->shared = shared;
    map->bytes_to_write = flags == CL_MAP_READ ? 0 : bytes;
    if (flags == CL_MAP_WRITE_INVALIDATE_REGION) return memset(map->copy, 0xFF, bytes); /* NaNs. */
    return memcpy(map->copy, shared, bytes);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *host, cl_uint count, const cl_event *after,
                               cl_event *event) {
    mapping *map = (mapping *)((char *)host - offsetof(mapping, copy));
    void *shared = memcpy(map->shared, map->copy, map->bytes_to_write);
    free(map);
    return REAL(clEnqueueUnmapMemObject)(queue, buffer, shared, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset, size_t bytes,
                           void *host, cl_uint count, const cl_event *after, cl_event *event) {
    count_download(bytes);
    return REAL(clEnqueueReadBuffer)(queue, buffer, waits, offset, bytes, host, count, after, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset, size_t bytes,
                            const void *host, cl_uint count, const cl_event *after, cl_event *event) {
    count_upload(bytes);
    return REAL(clEnqueueWriteBuffer)(queue, buffer, waits, offset, bytes, host, count, after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *items, const size_t *group, cl_uint count, const cl_event *after,
                              cl_event *event) {
    if (++spy.launches == spy.failing_launch) return CL_OUT_OF_RESOURCES;
    if (items[0] == 0) return CL_INVALID_GLOBAL_WORK_SIZE;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, count, after, event);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
