/* The tests of the operations on OpenCL. With an argument, on a device that allows only 100 items in a work-group. */
#include "ops/ops.h"
#include "opencl/driver.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    (void)argv;
    require_a_device();
    const mgpt_context_options options = opencl_options();
    if (argc > 1) {
        /* The kernels are built at the first opening. CLBlast, which is tuned for the real limit, sees that. */
        mgpt_context *context = NULL;
        spy.largest_group = 100;
        if (mgpt_context_create(&options, &context) != MGPT_OK) return EXIT_FAILURE;
        spy.largest_group = 0;
        mgpt_context_destroy(context);
    }
    return run_op_tests("opencl", &options, MGPT_F32);
}
