/* Finds the devices of every driver, and describes them. */
#include "devices/opencl/device.h"

#include <CL/cl_ext.h>
#include <stdio.h>

enum { MAX_PLATFORMS = 16, MAX_TEXT = 1024 };

typedef struct device_list {
    cl_device_id ids[MAX_DEVICES];
    size_t count;
} device_list;

static mgpt_status ask_drivers(device_list *list) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR) return MGPT_OK;
    MGPT_TRY(mgi_cl_check(code, "list its drivers"));

    const cl_device_type kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        for (size_t i = 0; i < size_min(platform_count, MAX_PLATFORMS) && list->count < MAX_DEVICES; i++) {
            const cl_uint room = (cl_uint)(MAX_DEVICES - list->count);
            cl_uint found = 0;
            const cl_int asked = clGetDeviceIDs(platforms[i], kinds[kind], room, list->ids + list->count, &found);
            if (asked == CL_DEVICE_NOT_FOUND) continue;
            /* To pass over a broken driver would quietly give its index to another device. */
            MGPT_TRY(mgi_cl_check(asked, "list a driver's devices"));
            list->count += size_min(found, room);
        }
    }
    return MGPT_OK;
}

static mgpt_status list_devices(device_list *list) {
    list->count = 0;
    mgi_cl_enter(NULL);
    const mgpt_status status = ask_drivers(list);
    mgi_cl_leave(NULL);
    return status;
}

mgpt_status mgi_cl_find(size_t index, cl_device_id *id) {
    device_list list;
    MGPT_TRY(list_devices(&list));
    if (list.count == 0) {
        return MGPT_FAIL(MGPT_ERROR_DEVICE, "no OpenCL driver offers a device; install the GPU's driver, and check "
                                            "that a file in /etc/OpenCL/vendors names it");
    }
    MGPT_REQUIRE(index < list.count, "there is no OpenCL device %zu; they are numbered from 0 to %zu", index,
                 list.count - 1);
    *id = list.ids[index];
    return MGPT_OK;
}

mgpt_status mgi_cl_describe(cl_device_id id, mgpt_opencl_info *info) {
    char name[MAX_TEXT], driver[MAX_TEXT], version[MAX_TEXT];
    cl_platform_id platform = NULL;
    cl_device_type kind = 0;
    cl_uint units = 0;
    cl_ulong memory = 0, largest = 0;
    cl_int code = clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof version, version, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof kind, &kind, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
    if (!code) code = clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    if (!code) code = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof driver, driver, NULL);
    MGPT_TRY(mgi_cl_check(code, "describe a device"));

    const cl_ulong indexable = (cl_ulong)INT32_MAX * sizeof(float); /* CLBlast's offsets are ints. */
    *info = (mgpt_opencl_info){.kind = kind & CL_DEVICE_TYPE_GPU   ? "GPU"
                                       : kind & CL_DEVICE_TYPE_CPU ? "CPU"
                                                                   : "accelerator",
                               .compute_units = units,
                               .memory = (size_t)memory,
                               .largest_buffer = (size_t)(largest < indexable ? largest : indexable)};
    snprintf(info->name, sizeof info->name, "%.127s", name);
    snprintf(info->driver, sizeof info->driver, "%.63s %.63s", driver, version);
    return MGPT_OK;
}

mgpt_status mgpt_opencl_count(size_t *count) {
    MGPT_REQUIRE(count, "count is NULL");
    device_list list;
    MGPT_TRY(list_devices(&list));
    *count = list.count;
    return MGPT_OK;
}

mgpt_status mgpt_opencl_get_info(size_t index, mgpt_opencl_info *info) {
    MGPT_REQUIRE(info, "info is NULL");
    cl_device_id id = NULL;
    MGPT_TRY(mgi_cl_find(index, &id));
    return mgi_cl_describe(id, info);
}
