/* A device on which CLBlast multiplies wrongly does not open. This has a process of its own, since a tuning stays. */
#include "devices/opencl/driver.h"

#include <clblast_c.h>

/* The kind of tuning that CLBlast has for some of Intel's GPUs: its second kernel, with tiles that are not square. */
static void force_a_faulty_tuning(cl_device_id device) {
    const char *names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                           "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};
    const size_t values[] = {1, 1, 1, 1, 4, 4, 16, 4, 4, 32, 0, 0, 0, 0, 1, 1};
    assert_int_equal(CLBlastOverrideParameters(device, "Xgemm", CLBlastPrecisionSingle, COUNT_OF(names), names, values),
                     0);
    assert_int_equal(CLBlastOverrideParameters(device, "GemmRoutine", CLBlastPrecisionSingle, 1,
                                               (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, (const size_t[]){200}),
                     0);
}

static void wrong_products_are_found_when_the_device_opens(void **state) {
    (void)state;
    if (CLBLAST_VERSION_MAJOR * 10000 + CLBLAST_VERSION_MINOR * 100 + CLBLAST_VERSION_PATCH >= 10603) {
        print_message("skipped: this CLBlast no longer has the fault\n");
        skip();
    }
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    assert_int_equal(clGetPlatformIDs(COUNT_OF(platforms), platforms, &platform_count), CL_SUCCESS);
    for (cl_uint p = 0; p < platform_count && p < COUNT_OF(platforms); p++) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, COUNT_OF(devices), devices, &count);
        for (cl_uint i = 0; i < count && i < COUNT_OF(devices); i++) force_a_faulty_tuning(devices[i]);
    }
    const mgpt_context_options options = opencl_options();
    mgpt_context *context = NULL;
    assert_fails(mgpt_context_create(&options, &context), MGPT_ERROR_DEVICE, "CLBlast gives wrong products");
}

int main(void) {
    require_a_device();
    const struct CMUnitTest tests[] = {cmocka_unit_test(wrong_products_are_found_when_the_device_opens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
