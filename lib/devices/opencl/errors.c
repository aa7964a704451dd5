/* Turns the codes of OpenCL and CLBlast into statuses and messages. */
#include "devices/opencl/device.h"

mgpt_status mgi_cl_check(int code, const char *doing) {
    if (code == CL_SUCCESS) return MGPT_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) {
        return MGPT_FAIL(MGPT_ERROR_MEMORY, "OpenCL failed to %s: the %s is out of memory", doing,
                         code == CL_OUT_OF_HOST_MEMORY ? "host" : "device");
    }
    const char *cause = code == CL_OUT_OF_RESOURCES         ? "the device is out of memory or registers, or has faulted"
                        : code == CL_DEVICE_NOT_AVAILABLE   ? "the device is not available"
                        : code == CL_COMPILER_NOT_AVAILABLE ? "the driver has no compiler"
                        : code == CL_BUILD_PROGRAM_FAILURE  ? "a kernel did not build"
                        : code == CL_INVALID_WORK_GROUP_SIZE ? "the device cannot run a work-group of that size"
                                                             : "the driver refused";
    return MGPT_FAIL(MGPT_ERROR_DEVICE, "OpenCL failed to %s: %s (error %d)", doing, cause, code);
}

mgpt_status mgi_cl_lacks(mgpt_dtype dtype) {
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the OpenCL device has no %s %s; use the CPU, or a model in float32",
                     mgpt_dtype_name(dtype),
                     dtype == MGPT_F64 ? "arithmetic" : "weights (8-bit and 4-bit ones are for the CPU)");
}
