/* Stands between the library and the OpenCL driver, to watch the calls and to make them fail. It sees CLBlast's too.
 * And it is as strict as a GPU where PoCL forgives: a mapping is a copy, and a launch needs items. */
#ifndef MINIGPT_TESTS_DRIVER_H
#define MINIGPT_TESTS_DRIVER_H

#include "support/support.h"

#include <minigpt/opencl.h>
#include <stdatomic.h>

typedef struct driver_spy {
    atomic_size_t uploads, uploaded_bytes, downloads, downloaded_bytes;
    atomic_size_t buffers_made, buffers_released, launches;
    size_t failing_buffer, failing_launch; /* The one that fails, as the counts above go. 0: none. */
    size_t largest_group, memory;          /* Limits to report in place of the device's own. 0: the truth. */
    size_t largest_kernel_group;           /* The same, for each kernel. */
    size_t side;                           /* The SIDE that the last build of our kernels asked for. */
    const char *build_options;             /* To use in place of the caller's. */
} driver_spy;

extern driver_spy spy;

/* The first OpenCL device. */
mgpt_context_options opencl_options(void);

/* Ends the program as skipped if there is no device. */
void require_a_device(void);

#endif
