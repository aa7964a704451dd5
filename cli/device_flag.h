/* The context that --device and --threads ask for. */
#ifndef CLI_DEVICE_FLAG_H
#define CLI_DEVICE_FLAG_H

#include <minigpt/context.h>

#define CLI_BUILT_WITHOUT_OPENCL "this program was built without OpenCL; install OpenCL and CLBlast, and build it again"

/** `device` is "cpu", "reference", "opencl", "opencl:N" or NULL. OpenCL is started only if it is named. */
mgpt_status cli_create_context_with(const char *device, mgpt_context_options options, mgpt_context **context);

static inline mgpt_status cli_create_context(const char *device, size_t threads, mgpt_context **context) {
    return cli_create_context_with(device, (mgpt_context_options){.threads = threads}, context);
}

#endif
