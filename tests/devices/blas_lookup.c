/* With MINIGPT_BLAS=blas, the build is not told that its BLAS is OpenBLAS. This program's copy of blas.c is not told
 * either, and must still keep OpenBLAS's threads from nesting in ours. */
#include "devices/cpu/blas.h"
#include "support/support.h"

#include <cblas.h>

static void openblas_is_found_at_run_time_and_held_to_one_thread(void **state) {
    (void)state;
    openblas_set_num_threads(2);
    if (openblas_get_parallel() != OPENBLAS_THREAD) {
        print_message("skipped: this OpenBLAS has no threads of its own\n");
        skip();
    }
    mgi_blas_start();
    const int entered = mgi_blas_enter(true);
    assert_int_equal(openblas_get_num_threads(), 1);
    mgi_blas_leave(entered);
    assert_int_equal(openblas_get_num_threads(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(openblas_is_found_at_run_time_and_held_to_one_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
