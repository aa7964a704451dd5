#include "device_flag.h"

#include <minigpt/device.h>
#include <minigpt/opencl.h>

#include <stdlib.h>
#include <string.h>

static mgpt_status choose_opencl(const char *device, mgpt_context_options *options) {
    const char *rest = strncmp(device, "opencl", strlen("opencl")) == 0 ? device + strlen("opencl") : "?";
    const size_t digits = *rest == ':' ? strspn(rest + 1, "0123456789") : 0;
    MGPT_REQUIRE(!*rest || (digits >= 1 && digits <= 9 && !rest[1 + digits]),
                 "--device takes cpu, reference, opencl or opencl:N, not '%s'; `minigpt devices` lists them", device);
    options->device_index = digits ? strtoul(rest + 1, NULL, 10) : 0;
#ifdef MINIGPT_OPENCL
    options->device = mgpt_opencl_device();
    return MGPT_OK;
#else
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s", CLI_BUILT_WITHOUT_OPENCL);
#endif
}

mgpt_status cli_create_context_with(const char *device, mgpt_context_options options, mgpt_context **context) {
    if (device && strcmp(device, "reference") == 0) {
        options.device = mgpt_reference_device();
    } else if (device && strcmp(device, "cpu") != 0) {
        MGPT_TRY(choose_opencl(device, &options));
    }
    return mgpt_context_create(&options, context);
}
