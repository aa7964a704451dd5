/* The command on OpenCL. */
#include "cli/shell.h"
#include "devices/opencl/driver.h"

#include <string.h>

/* Both of the usual loaders then find no driver. */
#define NO_DRIVER "mkdir -p empty && env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS=$PWD/empty "

static void devices_lists_the_cpu_and_opencl(void **state) {
    (void)state;
    mgpt_opencl_info info;
    assert_ok(mgpt_opencl_get_info(0, &info));
    const outcome listed = succeeds("MINIGPT_ISA=baseline minigpt devices");
    assert_contains(listed.out, "baseline");
    assert_contains(listed.out, "opencl:0");
    assert_contains(listed.out, info.name);
    const json_t *first = json_array_get(json_object_get(json_from("minigpt devices --json"), "devices"), 1);
    assert_near(number_at(first, "cores"), (double)info.compute_units, 0);
}

static void a_missing_device_is_an_error_and_never_the_cpu(void **state) {
    (void)state;
    const char *train = "minigpt train --data story.txt --out never.safetensors --steps 1 " TINY;
    refuses(1, "no OpenCL driver", NO_DRIVER "%s --device opencl", train);
    refuses(2, "there is no OpenCL device 99", "%s --device opencl:99", train);
    const char *wrong[] = {"gpu", "opencl:", "opencl:-1", "opencl:0x", "opencl0", "opencl:99999999999999999999", "''"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        refuses(2, "cpu, reference, opencl or opencl:N", "%s --device %s", train, wrong[i]);
    succeeds("test ! -e never.safetensors");
    const outcome listed = succeeds(NO_DRIVER "minigpt devices");
    assert_contains(listed.out, "cpu");
    assert_contains(listed.err, "No OpenCL driver");
}

/* glibc's loader lists every library that is opened while the program runs, as a driver is. */
static void opencl_starts_only_when_it_is_named(void **state) {
    (void)state;
    const char *train = "minigpt train --data story.txt --out quiet.safetensors --force --steps 1 " TINY;
    if (!strstr(succeeds("LD_DEBUG=files minigpt devices").err, "dynamically loaded by")) {
        print_message("skipped: this loader does not list what it opens\n");
        skip();
    }
    assert_int_equal(count_of(succeeds("LD_DEBUG=files %s", train).err, "dynamically loaded by"), 0);
}

static void series_agree_with_the_cpu(void **state) {
    (void)state;
    succeeds(
        "awk 'BEGIN { print \"a\"; for (i = 0; i < 120; i++) print i * i %% 7 + i * i * i %% 101 / 50 }' > series.csv");
    const char *forecast = "minigpt forecast --data series.csv --horizon 1 --steps 2 --json";
    const double on_cpu = number_at(json_from("%s", forecast), "test_mse");
    assert_near(number_at(json_from("%s --device opencl", forecast), "test_mse"), on_cpu, 1e-4);
    succeeds(
        "minigpt watch < series.csv > cpu.csv && minigpt watch --device opencl < series.csv | paste -d, cpu.csv - | "
        "awk -F, 'NR > 1 && ($3 - $8) ^ 2 > 1e-8 { exit 1 } END { if (NR != 121 || NF != 10) exit 1 }'");
}

static void files_move_between_devices(void **state) {
    (void)state;
    const char *train = "minigpt train --data story.txt --json " TINY;
    const double on_cpu = number_at(json_from("%s --steps 20 --out cpu.safetensors", train), "val_loss");
    const json_t *result = json_from("%s --steps 20 --out device.safetensors --device opencl:0", train);
    assert_near(number_at(result, "val_loss"), on_cpu, 1e-3);

    const char *generate = "minigpt generate device.safetensors --prompt 'the ' --length 40 --temp 0 --threads 1";
    succeeds("%s > cpu.txt && %s --device opencl > device.txt && cmp cpu.txt device.txt", generate, generate);
    assert_near(number_at(json_from("%s --steps 25 --out device.safetensors --resume", train), "steps"), 25, 0);
    result = json_from("%s --steps 25 --out cpu.safetensors --resume --device opencl", train);
    assert_near(number_at(result, "steps"), 25, 0);

    succeeds("minigpt export cpu.safetensors --format minigpt --quantize q8 --out q8.safetensors");
    refuses(1, "8-bit", "minigpt generate q8.safetensors --device opencl");
}

static void it_trains_on_shakespeare_and_the_cpu_generates(void **state) {
    (void)state;
    const json_t *result =
        json_from("minigpt train --data '%s' --out bard.safetensors --device opencl --json --embed 32 "
                  "--heads 1 --blocks 1 --context 32 --batch 8 --steps 150 --eval-every 0",
                  data_path("tinyshakespeare.txt"));
    assert_true(number_at(result, "val_loss") < number_at(result, "bigram_loss"));
    assert_near(number_at(json_from("minigpt generate bard.safetensors --length 50 --json"), "tokens"), 50, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_lists_the_cpu_and_opencl),
        cmocka_unit_test(a_missing_device_is_an_error_and_never_the_cpu),
        cmocka_unit_test(opencl_starts_only_when_it_is_named),
        cmocka_unit_test(files_move_between_devices),
        cmocka_unit_test(series_agree_with_the_cpu),
        cmocka_unit_test(it_trains_on_shakespeare_and_the_cpu_generates),
    };
    require_a_device();
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
