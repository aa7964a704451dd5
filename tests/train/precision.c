/* Mixed precision, on the reference device, which rounds as bfloat16 instructions do on any CPU. */
#include "support/texts.h"

#include <math.h>
#include <minigpt/device.h>
#include <stdio.h>
#include <stdlib.h>

static const char path[] = "precision.safetensors";

static mgpt_context *new_context_with(mgpt_context_options options) {
    mgpt_context *made = NULL;
    options.threads = 1;
    assert_ok(mgpt_context_create(&options, &made));
    return made;
}

static mgpt_context *reference_context(void) {
    return new_context_with((mgpt_context_options){.device = mgpt_reference_device()});
}

/* y = w·x with w = x = 1 + 2⁻¹⁰, which bfloat16 rounds to 1. Under the loss (y − 0)², dw = 2·y·x. */
static void products_round_their_operands_while_the_weights_stay_float32(void **state) {
    (void)state;
    const float near_one = 1 + 0x1p-10F, rate = 0x1p-15F;
    mgpt_context *reference = reference_context();
    mgpt_layer *layers = NULL;
    assert_ok(mgpt_sequence_create(reference, &layers));
    assert_ok(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = 1, .no_bias = true}));
    for (mgpt_precision precision = MGPT_PRECISION_AUTO; precision <= MGPT_PRECISION_BF16; precision++) {
        const mgpt_trainer_options options = {
            .loss = MGPT_MSE, .optimizer = {.type = mgpt_sgd(), .learning_rate = rate}, .precision = precision};
        const mgpt_batch batch = {.inputs = &near_one, .targets = (float[]){0}, .sequences = 1};
        mgpt_model *model = NULL;
        mgpt_trainer *trainer = NULL;
        mgpt_step_report report;
        float weight = near_one;
        assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input.width = 1}, &model));
        assert_ok(mgpt_model_write(model, 1, MGPT_F32, &weight));
        assert_ok(mgpt_trainer_create(model, &options, &trainer));
        assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
        assert_ok(mgpt_model_read(model, 1, MGPT_F32, &weight));

        const double seen = precision == MGPT_PRECISION_BF16 ? 1 : near_one;
        assert_near(report.loss, pow(seen, 4), 1e-6);
        assert_near(report.gradient_norm, 2 * pow(seen, 3), 1e-6);
        assert_near(weight, near_one - rate * report.gradient_norm, 1e-7);
        mgpt_trainer_destroy(trainer);
        mgpt_model_destroy(model);
    }
    mgpt_sequence_destroy(layers);
    mgpt_context_destroy(reference);
}

static mgpt_precision planned(mgpt_context *on, const mgpt_training_options *options) {
    mgpt_training *job = NULL;
    assert_ok(mgpt_training_create(on, options, &job));
    const mgpt_precision precision = mgpt_training_get_plan(job)->precision;
    mgpt_training_destroy(job);
    return precision;
}

static bool always(const void *device) {
    (void)device;
    return true;
}

static void only_fine_tuning_takes_bfloat16_by_default_and_only_where_it_is_fast(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_device_type fast = *mgpt_reference_device();
    fast.has_fast_bf16 = always;
    const struct {
        mgpt_context_options context;
        mgpt_precision tuning;
    } cases[] = {{{.isa = "baseline"}, MGPT_PRECISION_AUTO},
                 {{.device = &fast}, MGPT_PRECISION_BF16},
                 {{.device = &fast, .precision = MGPT_PRECISION_F32}, MGPT_PRECISION_AUTO}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_context *on = new_context_with(cases[i].context);
        mgpt_training_options options = tiny_job(&source);
        mgpt_language_model *model = NULL;
        options.settings.steps = 1;
        assert_int_equal(planned(on, &options), MGPT_PRECISION_AUTO);
        assert_ok(mgpt_train(on, &options, &model, NULL));
        options.from = model;
        assert_int_equal(planned(on, &options), cases[i].tuning);
        options.settings.precision = MGPT_PRECISION_F32;
        assert_int_equal(planned(on, &options), MGPT_PRECISION_F32);
        mgpt_language_model_destroy(model);
        mgpt_context_destroy(on);
    }
    free(text);
}

static void a_bfloat16_run_is_refused_on_a_cpu_without_it_but_resumes_there(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_context *reference = reference_context(), *old = new_context_with((mgpt_context_options){.isa = "baseline"});
    mgpt_training_options options = tiny_job(&source);
    mgpt_training_report exact, mixed;
    assert_ok(mgpt_train(reference, &options, NULL, &exact));
    options.settings.precision = MGPT_PRECISION_BF16;
    assert_fails(mgpt_train(old, &options, NULL, NULL), MGPT_ERROR_UNSUPPORTED, "AVX512-BF16");

    uint64_t stop = options.settings.steps - 2;
    options.output = path;
    options.overwrite = true;
    options.progress = stop_at;
    options.user = &stop;
    assert_ok(mgpt_train(reference, &options, NULL, NULL));
    options.resume = true;
    stop++;
    assert_int_equal(planned(old, &options), MGPT_PRECISION_AUTO);
    assert_ok(mgpt_train(old, &options, NULL, NULL));

    options.settings.precision = MGPT_PRECISION_AUTO;
    assert_int_equal(planned(reference, &options), MGPT_PRECISION_BF16);
    assert_ok(mgpt_train(reference, &options, NULL, &mixed));
    assert_true(!mixed.stopped && mixed.val_loss != exact.val_loss);
    assert_near(mixed.val_loss, exact.val_loss, 0.01);
    remove(path);
    mgpt_context_destroy(old);
    mgpt_context_destroy(reference);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_round_their_operands_while_the_weights_stay_float32),
        cmocka_unit_test(only_fine_tuning_takes_bfloat16_by_default_and_only_where_it_is_fast),
        cmocka_unit_test(a_bfloat16_run_is_refused_on_a_cpu_without_it_but_resumes_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
