/* The tests of the operations on OpenCL. With an argument, on a device that allows only 100 items in a work-group. */
#include "devices/ops/ops.h"
#include "devices/opencl/driver.h"

#include <stdlib.h>

/* The kernels are built at the first opening that succeeds. CLBlast, which is tuned for the real limits, sees those. */
static bool builds_for_small_groups(const mgpt_context_options *options) {
    mgpt_context *context = NULL;
    spy = (driver_spy){.largest_group = 100, .build_options = "-DSIDE=nonsense"};
    const bool heeds_device = mgpt_context_create(options, &context) != MGPT_OK && spy.side == 8;
    spy = (driver_spy){.largest_kernel_group = 100};
    const bool heeds_kernels = mgpt_context_create(options, &context) == MGPT_OK && spy.side == 8;
    spy = (driver_spy){0};
    mgpt_context_destroy(context);
    if (!heeds_device || !heeds_kernels) print_error("the groups do not have 64 items: %s\n", mgpt_last_error());
    return heeds_device && heeds_kernels;
}

int main(int argc, char **argv) {
    (void)argv;
    require_a_device();
    const mgpt_context_options options = opencl_options();
    if (argc > 1 && !builds_for_small_groups(&options)) return EXIT_FAILURE;
    return run_op_tests("opencl", &options, MGPT_F32);
}
