/* The context that --device and --threads ask for. */
#ifndef CLI_DEVICE_FLAG_H
#define CLI_DEVICE_FLAG_H

#include <minigpt/context.h>

#define CLI_BUILT_WITHOUT_OPENCL "this program was built without OpenCL; install OpenCL and CLBlast, and build it again"

/** `device` is "cpu", "opencl", "opencl:N" or NULL. OpenCL is started only if it is named. */
mgpt_status cli_create_context(const char *device, size_t threads, mgpt_context **context);

#endif
