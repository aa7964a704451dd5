/* Predictors that learn from arrays of numbers: what they predict, what they hold out, and their files. */
#include "labelled.h"

#include <math.h>
#include <stdio.h>

enum { ROWS = 4000, TRAINING_ROWS = 2000 };

/* Two inputs in very different units, u and v once they are scaled to (−1, 1), and a third that is constant. */
static float numbers[ROWS][3], values[ROWS];

static void fill_rows(double (*target)(double u, double v, double noise)) {
    for (size_t row = 0; row < ROWS; row++) {
        const double u = 2 * mgpt_random_uniform(1, row) - 1, v = 2 * mgpt_random_uniform(2, row) - 1;
        numbers[row][0] = (float)(5e6 + 1e5 * u);
        numbers[row][1] = (float)(1e-4 * v);
        numbers[row][2] = 7;
        values[row] = (float)target(u, v, mgpt_random_uniform(3, row));
    }
}

static mgpt_dataset rows_from(size_t first, size_t count) {
    return (mgpt_dataset){.count = count, .numbers = numbers[first], .width = 3, .values = values + first};
}

static double noisy_side(double u, double v, double noise) { return noise < 1 / (1 + exp(-3 * (u + v))); }
static double plane(double u, double v, double noise) { return 1e6 + 300 * u - 400 * v + 10 * noise; }

static void probabilities_are_those_that_made_the_labels(void **state) {
    (void)state;
    fill_rows(noisy_side);
    const mgpt_predictor_options options = brief(rows_from(0, TRAINING_ROWS));
    const mgpt_dataset test = rows_from(TRAINING_ROWS, ROWS - TRAINING_ROWS);
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    assert_true(info.task == MGPT_TARGET_CLASSES && info.validation_rows == 200 && info.training_rows == 1800);
    assert_string_equal(info.classes.items[1], "1");

    mgpt_predictions *predictions = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &test, &predictions));
    double gap = 0, right = 0;
    for (size_t row = 0; row < test.count; row++) {
        const float *x = numbers[TRAINING_ROWS + row];
        gap += fabs(predictions->probabilities[2 * row + 1] - 1 / (1 + exp(-3 * ((x[0] - 5e6) / 1e5 + x[1] / 1e-4))));
        right += (float)predictions->classes[row] == test.values[row];
    }
    assert_true(gap / (double)test.count < 0.04);
    const mgpt_predictor_score score = score_of(predictor, &test);
    assert_near(score.accuracy, right / (double)test.count, 1e-12);
    assert_near(score.baseline_accuracy, 0.5, 0.04);
    assert_near(score.calibration_error, 0, 0.04);
    assert_int_equal(score.confusions[2].count, 0);
    assert_int_equal(score.confusions[0].count + score.confusions[1].count, test.count - (size_t)right);
    mgpt_free(predictions);
    mgpt_predictor_destroy(predictor);
}

static void a_number_comes_back_in_its_own_units_from_the_file(void **state) {
    (void)state;
    fill_rows(plane);
    values[3] = numbers[5][1] = NAN;
    mgpt_predictor_options options = brief(rows_from(0, 500));
    options.training.output = "number.safetensors";
    options.training.overwrite = true;
    mgpt_training_report report;
    mgpt_predictor *predictor = learned(&options, &report), *loaded = NULL;
    assert_ok(mgpt_predictor_load(context, options.training.output, NULL, &loaded));
    assert_true(mgpt_predictor_get_info(loaded).task == MGPT_TARGET_NUMBER &&
                mgpt_predictor_get_info(loaded).skipped_rows == 1);
    const mgpt_dataset test = rows_from(TRAINING_ROWS, 1000);
    const mgpt_predictor_score score = score_of(loaded, &test);
    assert_near(score.baseline_rmse, 500 / sqrt(3), 15);
    assert_true(score.rmse < 40 && report.val_metric < 60);
    assert_near(score.rmse, score_of(predictor, &test).rmse, 0);
    mgpt_predictor_destroy(loaded);
    mgpt_predictor_destroy(predictor);
    remove(options.training.output);
}

static void a_stopped_run_ends_with_the_file_of_an_unbroken_one(void **state) {
    (void)state;
    fill_rows(noisy_side);
    mgpt_predictor_options options = brief(rows_from(0, 200));
    options.training.settings.steps = 40;
    options.training.output = "labelled_whole.safetensors";
    options.training.overwrite = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    uint64_t stop = 13;
    options.training.output = "labelled_broken.safetensors";
    options.training.progress = stop_at;
    options.training.user = &stop;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    options.training.resume = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    assert_true(same_files("labelled_whole.safetensors", options.training.output));
    options.rows.count--;
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "the table is not");
    remove("labelled_whole.safetensors");
    remove(options.training.output);
}

static void equal_rows_fall_on_one_side_and_every_class_trains(void **state) {
    (void)state;
    /* Two classes of ten different rows, six times each, and one class that has only copies of one row. */
    for (size_t row = 0; row < 150; row++) {
        numbers[row][0] = numbers[row][1] = numbers[row][2] = (float)(row < 120 ? row % 20 : 99);
        values[row] = (float)(row < 120 ? row % 2 : 2);
    }
    for (uint64_t seed = 0; seed < 5; seed++) {
        mgpt_predictor_options options = brief(rows_from(0, 150));
        options.training.settings.seed = seed;
        mgpt_training *job = NULL;
        assert_ok(mgpt_predictor_training_create(context, &options, &job));
        const size_t held_out = mgpt_predictor_get_info(mgpt_training_get_predictor(job)).validation_rows;
        assert_true(held_out == 12 || held_out == 6);
        mgpt_training_destroy(job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probabilities_are_those_that_made_the_labels),
        cmocka_unit_test(a_number_comes_back_in_its_own_units_from_the_file),
        cmocka_unit_test(a_stopped_run_ends_with_the_file_of_an_unbroken_one),
        cmocka_unit_test(equal_rows_fall_on_one_side_and_every_class_trains),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
