/* Keeps the host's floating-point mode away from the driver, and gives it back. */
#include "devices/opencl/device.h"

#include <fenv.h>

static _Thread_local size_t depth;
static _Thread_local fenv_t host_mode;

void mgi_cl_enter(void *device) {
    (void)device;
    if (depth++ > 0) return;
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);
}

void mgi_cl_leave(void *device) {
    (void)device;
    if (--depth == 0) fesetenv(&host_mode);
}
