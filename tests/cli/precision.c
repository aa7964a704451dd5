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

static void eval_does_not_ignore_quantize_on_a_predictor(void **state) {
    (void)state;
    succeeds("seq 40 | awk 'BEGIN { print \"x,y\" } { print $1 * 7 %% 13 \",\" $1 %% 2 }' > t.csv && "
             "minigpt train --data t.csv --target y --steps 2 --threads 1 --out p.safetensors");
    refuses(2, "export this one with it", "minigpt eval p.safetensors --data t.csv --quantize q8");
}

static mgpt_dtype type_of(const mgpt_model *network, const char *name) {
    return mgpt_model_parameter(network, mgpt_model_find(network, name)).weight.dtype;
}

static void the_last_of_many_blocks_keeps_8_bits_when_saved_and_when_loaded(void **state) {
    (void)state;
    succeeds(
        "minigpt train --data story.txt --out deep.safetensors --steps 2 --embed 32 --heads 2 --blocks 8 --context 8 "
        "--batch 2 --threads 1");
    succeeds("minigpt export deep.safetensors --format minigpt --quantize q4 --out q4.safetensors");
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    for (int on_load = 0; on_load <= 1; on_load++) {
        const mgpt_load_options options = {.quantize = on_load, .bits = on_load ? 4 : 0};
        mgpt_language_model *model = NULL;
        assert_ok(mgpt_language_model_open(context, on_load ? "deep.safetensors" : "q4.safetensors", &options, &model));
        const mgpt_model *network = mgpt_language_model_get_info(model).network;
        assert_int_equal(type_of(network, "block6.attention.qkv.weight"), MGPT_Q4_0);
        assert_int_equal(type_of(network, "block7.attention.qkv.weight"), MGPT_Q8_0);
        mgpt_language_model_destroy(model);
    }
    mgpt_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_device_trains_the_mlp_as_the_cpu_does),
        cmocka_unit_test(quantize_rounds_the_weights_and_precision_f32_nothing_more),
        cmocka_unit_test(eval_does_not_ignore_quantize_on_a_predictor),
        cmocka_unit_test(the_last_of_many_blocks_keeps_8_bits_when_saved_and_when_loaded)};
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
