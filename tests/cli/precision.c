/* --device reference, --quantize and --precision, as a user gives them. */
#include "cli/shell.h"

static double loss_with(const char *flags) {
    return number_at(json_from("minigpt eval m.safetensors --data story.txt --threads 1 --json %s", flags), "loss");
}

static void the_reference_device_trains_the_mlp_as_the_cpu_does(void **state) {
    (void)state;
#define TRAIN "minigpt train --data story.txt --model mlp --embed 4 --hidden 8 --steps 20 --threads 1 --force --json "
    const double fast = number_at(json_from(TRAIN "--out a.safetensors"), "val_loss");
    assert_near(number_at(json_from(TRAIN "--out b.safetensors --device reference"), "val_loss"), fast, 1e-4);
}

static void quantize_rounds_the_weights_and_precision_f32_nothing_more(void **state) {
    (void)state;
    succeeds("minigpt train --data story.txt --out m.safetensors --steps 60 " TINY);
    const double whole = loss_with(""), q8 = loss_with("--quantize q8"), q4 = loss_with("--quantize q4");
    assert_true(q8 != whole && q4 != q8);
    assert_near(q8, whole, 0.01);
    assert_near(q4, whole, 0.2);

    const double exact = loss_with("--quantize q4 --precision f32");
    assert_true(exact != q4);
    assert_near(exact, loss_with("--quantize q4 --precision f32 --device reference"), 2e-6);
    succeeds("minigpt generate m.safetensors --quantize q4 --precision f32 --length 20");
    refuses(2, "--precision takes f32", "minigpt generate m.safetensors --precision f16");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_reference_device_trains_the_mlp_as_the_cpu_does),
                                       cmocka_unit_test(quantize_rounds_the_weights_and_precision_f32_nothing_more)};
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
