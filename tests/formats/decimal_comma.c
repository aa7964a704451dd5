/* A host whose locale writes 0,5 gets the same files, and reads them back to the same results. */
#include "formats/scratch.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 80 };

/* A job that writes the file "result", then loads it and writes it again. */
typedef void (*file_job)(mgpt_context *context);

static void expect_the_same_file(mgpt_context *context, file_job job) {
    job(context);
    assert_int_equal(rename("result", "plain"), 0);
    use_a_decimal_comma();
    job(context);
    setlocale(LC_NUMERIC, "C");
    assert_true(same_contents("result", "plain"));
}

static void train_and_resume(mgpt_context *context) {
    char text[400];
    for (size_t i = 0; i < sizeof text; i++) text[i] = "abc cab "[i % 8];
    mgpt_training_options options = {
        .sources = &(mgpt_source){.text = text, .size = sizeof text},
        .settings = {.model.gpt = {.context = 8, .width = 8, .blocks = 1, .dropout = 0.125},
                     .validation_share = 0.25,
                     .steps = 2,
                     .batch = 2,
                     .optimizer.learning_rate = 0.015},
        .output = "result",
    };
    assert_ok(mgpt_train(context, &options, NULL, NULL));
    options.resume = true;
    options.settings.steps = 4;
    assert_ok(mgpt_train(context, &options, NULL, NULL));
}

static void learn_and_go_on(mgpt_context *context) {
    mgpt_learner *learner = NULL;
    assert_ok(mgpt_learner_create(context, &(mgpt_learner_options){.channels = 1, .learning_rate = 0.0015}, &learner));
    for (int row = 1; row <= 10; row++) {
        assert_ok(mgpt_learner_push(learner, &(double){sin(row)}, NULL, NULL));
        if (row % 5 != 0) continue;
        assert_ok(mgpt_learner_save(learner, "result"));
        mgpt_learner_destroy(learner);
        assert_ok(mgpt_learner_load(context, "result", &learner));
    }
    mgpt_learner_destroy(learner);
}

static void fit_and_copy(mgpt_context *context) {
    double values[ROWS];
    for (int row = 0; row < ROWS; row++) values[row] = sin(row) + mgpt_random_uniform(1, (uint64_t)row);
    mgpt_forecaster *fitted = NULL, *loaded = NULL;
    const mgpt_forecaster_options options = {.horizon = 2, .steps = 2};
    assert_ok(mgpt_forecaster_fit(context, (mgpt_series){values, ROWS, 1}, &options, &fitted));
    assert_ok(mgpt_forecaster_save(fitted, "result"));
    assert_ok(mgpt_forecaster_load(context, "result", &loaded));
    assert_ok(mgpt_forecaster_save(loaded, "result"));
    mgpt_forecaster_destroy(fitted);
    mgpt_forecaster_destroy(loaded);
}

static void a_resumed_checkpoint_is_the_same(void **state) { expect_the_same_file(*state, train_and_resume); }
static void a_learner_is_the_same(void **state) { expect_the_same_file(*state, learn_and_go_on); }
static void a_forecaster_is_the_same(void **state) { expect_the_same_file(*state, fit_and_copy); }

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_resumed_checkpoint_is_the_same),
        scratch_test(a_learner_is_the_same),
        scratch_test(a_forecaster_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
