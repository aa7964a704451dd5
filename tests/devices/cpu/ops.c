/* The tests of the operations on the CPU: test_cpu_ops ISA|float64 THREADS tiles|whole */
#include "devices/ops/ops.h"

#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

/* The library cuts products into tiles only for some of OpenBLAS's kernels. This stands in for the function that it
 * asks, so that both ways are tested on every machine; OpenBLAS itself runs the kernel that it chose. */
static const char *kernel;
MGPT_API const char *openblas_get_corename(void) { return kernel; }

int main(int argc, char **argv) {
    if (argc != 4) return EXIT_FAILURE;
    kernel = strcmp(argv[3], "tiles") == 0 ? "SkylakeX" : "Haswell";
    const bool is_float64 = strcmp(argv[1], "float64") == 0;
    const mgpt_context_options options = {.isa = is_float64 ? NULL : argv[1], .threads = strtoul(argv[2], NULL, 10)};

    mgpt_context *context = NULL;
    if (mgpt_context_create(&options, &context) == MGPT_ERROR_UNSUPPORTED) {
        print_message("skipped: %s\n", mgpt_last_error());
        return SKIPPED;
    }
    mgpt_context_destroy(context);
    return run_op_tests(argv[1], &options, is_float64 ? MGPT_F64 : MGPT_F32);
}
