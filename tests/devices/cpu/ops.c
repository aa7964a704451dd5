/* The tests of the operations on the host: test_cpu_ops ISA|float64|reference THREADS tiles|whole|built-in */
#include "devices/ops/ops.h"

#include <minigpt/device.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

/* The library cuts products into tiles only for some of OpenBLAS's kernels, and has its own microkernel do them where
 * OpenBLAS chose a poor one or has too few buffers. These stand in for the functions that it asks, so that every way is
 * tested on every machine; OpenBLAS itself runs the kernel that it chose. */
static const char *kernel;
MGPT_API const char *openblas_get_corename(void) { return kernel; }
MGPT_API const char *openblas_get_config(void) { return "OpenBLAS MAX_THREADS=8"; }

int main(int argc, char **argv) {
    if (argc != 4) return EXIT_FAILURE;
    const bool is_float64 = strcmp(argv[1], "float64") == 0, is_reference = strcmp(argv[1], "reference") == 0;
    const bool is_built_in = strcmp(argv[3], "built-in") == 0;
    kernel = strcmp(argv[3], "tiles") == 0 ? "SkylakeX" : is_built_in ? "Prescott" : "Haswell";
    const mgpt_context_options options = {.device = is_reference ? mgpt_reference_device() : NULL,
                                          .isa = is_float64 || is_reference ? NULL : argv[1],
                                          .threads = strtoul(argv[2], NULL, 10)};

    mgpt_context *context = NULL;
    if (mgpt_context_create(&options, &context) == MGPT_ERROR_UNSUPPORTED) {
        print_message("skipped: %s\n", mgpt_last_error());
        return SKIPPED;
    }
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    print_message("%s\n", info.description);
    const bool kept_openblas = strstr(info.description, "OpenBLAS with") != NULL;
    mgpt_context_destroy(context);
    if (is_built_in && kept_openblas) return EXIT_FAILURE;
    return run_op_tests(argv[1], &options, is_float64 ? MGPT_F64 : MGPT_F32);
}
