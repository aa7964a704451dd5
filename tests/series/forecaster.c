/* The forecaster. */
#include "signals.h"

#include "support/allocator.h"

#include <pthread.h>
#include <string.h>

enum { ROWS = 400, HORIZON = 6, MAX_CHANNELS = 4 };

typedef struct outcome {
    mgpt_forecaster_info info;
    double forecast[HORIZON * MAX_CHANNELS], low[HORIZON * MAX_CHANNELS], high[HORIZON * MAX_CHANNELS];
} outcome;

static outcome predict(const mgpt_forecaster *forecaster, mgpt_series history) {
    outcome result = {.info = mgpt_forecaster_get_info(forecaster)};
    assert_ok(mgpt_forecaster_predict(forecaster, history, result.forecast, result.low, result.high));
    return result;
}

static mgpt_forecaster *fit(void **state, mgpt_series history, mgpt_forecaster_options options) {
    mgpt_forecaster *forecaster = NULL;
    if (!options.horizon) options.horizon = HORIZON;
    assert_ok(mgpt_forecaster_fit(((fixture *)*state)->context, history, &options, &forecaster));
    return forecaster;
}

static outcome fit_and_predict(void **state, mgpt_series history, mgpt_forecaster_options options) {
    mgpt_forecaster *forecaster = fit(state, history, options);
    const outcome result = predict(forecaster, history);
    mgpt_forecaster_destroy(forecaster);
    return result;
}

static mgpt_series noisy_wave(double *values, size_t rows, double deviation) {
    uint64_t seed = 1;
    for (size_t row = 0; row < rows; row++) values[row] = 20 + wave(row) + deviation * noise(&seed);
    return (mgpt_series){values, rows, 1};
}

static void expect_wave(outcome result, size_t rows, double level, double tolerance) {
    for (size_t h = 0; h < HORIZON; h++) assert_near(result.forecast[h], level + wave(rows + h), tolerance);
}

static void forecasts_are_in_each_channels_own_units(void **state) {
    static const double levels[] = {1e8, 0, -3e12, 42};
    static const double sizes[] = {0.01, 1e-9, 1e11, 0};
    double values[ROWS * 4];
    for (size_t i = 0; i < COUNT_OF(values); i++) values[i] = levels[i % 4] + sizes[i % 4] * wave(i / 4 + i % 4);
    const outcome result =
        fit_and_predict(state, (mgpt_series){values, ROWS, 4}, (mgpt_forecaster_options){.steps = 10});
    for (size_t i = 0; i < HORIZON * 4; i++) {
        assert_near(result.forecast[i], levels[i % 4] + sizes[i % 4] * wave(ROWS + i / 4 + i % 4),
                    0.001 * sizes[i % 4]);
    }
}

static void sixty_rows_with_a_trend_are_enough(void **state) {
    double values[60];
    for (size_t row = 0; row < 60; row++) values[row] = 0.1 * (double)row + wave(row);
    const outcome result = fit_and_predict(state, (mgpt_series){values, 60, 1}, (mgpt_forecaster_options){0});
    for (size_t h = 0; h < HORIZON; h++) assert_near(result.forecast[h], 0.1 * (double)(60 + h) + wave(60 + h), 0.02);
}

/* Each has one validation window, which a regression too short to see the season can win by luck. */
static void short_seasons_survive_a_lucky_validation(void **state) {
    uint64_t seed = 1;
    double mse = 0;
    for (int trial = 0; trial < 20; trial++) {
        double values[120];
        for (size_t row = 0; row < 120; row++) values[row] = wave(row) + 0.5 * noise(&seed);
        const outcome result = fit_and_predict(state, (mgpt_series){values, 120, 1},
                                               (mgpt_forecaster_options){.split = {114, HORIZON, 0}});
        for (size_t h = 0; h < HORIZON; h++) mse += square(result.forecast[h] - wave(120 + h)) / 20 / HORIZON;
    }
    assert_true(mse < 0.1);
}

static void a_history_that_never_moves_is_continued(void **state) {
    double values[2 * 30];
    for (size_t i = 0; i < COUNT_OF(values); i++) values[i] = i % 2 ? (double)NAN : 7;
    const outcome result = fit_and_predict(state, (mgpt_series){values, 30, 2}, (mgpt_forecaster_options){0});
    assert_near(result.forecast[10], 7, 0);
    assert_near(result.info.test.model, 0, 0);
    assert_true(isnan(result.forecast[11]));
}

static void the_errors_are_those_of_its_forecasts(void **state) {
    enum { TRAIN = 280, TEST = 40 };
    double values[ROWS];
    const mgpt_series history = noisy_wave(values, ROWS, 0.2);
    mgpt_forecaster *forecaster =
        fit(state, history, (mgpt_forecaster_options){.split = {TRAIN, ROWS - TRAIN - TEST, TEST}, .steps = 10});
    double mean = 0, variance = 0, model = 0, last_value = 0;
    for (size_t row = 0; row < TRAIN; row++) mean += values[row] / TRAIN;
    for (size_t row = 0; row < TRAIN; row++) variance += square(values[row] - mean) / TRAIN;
    for (size_t origin = ROWS - TEST; origin + HORIZON <= ROWS; origin++) {
        const outcome result = predict(forecaster, (mgpt_series){values, origin, 1});
        for (size_t h = 0; h < HORIZON; h++) {
            model += square(result.forecast[h] - values[origin + h]);
            last_value += square(values[origin - 1] - values[origin + h]);
        }
    }
    const double scale = variance * HORIZON * (TEST - HORIZON + 1);
    assert_near(mgpt_forecaster_get_info(forecaster).test.model, model / scale, 1e-5);
    assert_near(mgpt_forecaster_get_info(forecaster).test.last_value, last_value / scale, 1e-9);
    mgpt_forecaster_destroy(forecaster);
}

static void the_test_rows_choose_nothing(void **state) {
    double values[ROWS];
    const mgpt_series history = noisy_wave(values, ROWS, 0.2);
    outcome results[2];
    for (int i = 0; i < 2; i++) {
        mgpt_forecaster *forecaster =
            fit(state, history, (mgpt_forecaster_options){.split = {240, 80, 80}, .steps = 10});
        results[i] = predict(forecaster, (mgpt_series){values, 320, 1});
        mgpt_forecaster_destroy(forecaster);
        for (size_t row = 320; row < ROWS; row++) values[row] = row % 3 ? 1000 * values[row] : (double)NAN;
    }
    for (size_t h = 0; h < HORIZON; h++) assert_near(results[1].forecast[h], results[0].forecast[h], 0);
    assert_near(results[1].info.validation.model, results[0].info.validation.model, 0);
    assert_true(results[1].info.test.model > 100 * results[0].info.test.model);
}

static void missing_readings_are_not_targets(void **state) {
    double values[2 * ROWS];
    const mgpt_series history = noisy_wave(values, COUNT_OF(values), 0);
    uint64_t seed = 1;
    for (size_t row = 0; row < history.rows; row++) {
        if (test_uniform(&seed) > 0.4 || row < 3) values[row] = NAN;
    }
    /* Had the repeated values been learned, the forecast would lag. */
    const outcome result =
        fit_and_predict(state, history, (mgpt_forecaster_options){.context = 96, .linear_only = true});
    assert_true(result.info.test.model < 0.025);
}

static void faults_and_changes_of_level_do_no_harm(void **state) {
    static const size_t places[] = {0, 100, 300, ROWS - 3, ROWS - 1};
    const mgpt_forecaster_options options = {.linear_only = true};
    double values[ROWS];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const mgpt_series history = noisy_wave(values, ROWS, 0.05);
        values[places[i]] *= 1000;
        expect_wave(fit_and_predict(state, history, options), ROWS, 20, 0.2);
    }
    const mgpt_series history = noisy_wave(values, ROWS, 0.05);
    for (size_t row = 200; row < ROWS; row++) values[row] += 5000;
    expect_wave(fit_and_predict(state, history, options), ROWS, 5020, 0.2);
}

static void the_band_holds_four_fifths_of_the_noise(void **state) {
    static double values[3000];
    const outcome result = fit_and_predict(state, noisy_wave(values, COUNT_OF(values), 0.2),
                                           (mgpt_forecaster_options){.context = 96, .linear_only = true});
    for (size_t h = 0; h < HORIZON; h++) {
        assert_near(result.high[h] - result.forecast[h], 0.8 * sqrt(3) * 0.2, 0.03);
        assert_near(result.forecast[h] - result.low[h], 0.8 * sqrt(3) * 0.2, 0.03);
    }
}

static mgpt_series logistic_map(double *values, size_t rows) {
    values[0] = 0.3;
    for (size_t row = 1; row < rows; row++) values[row] = 3.99 * values[row - 1] * (1 - values[row - 1]);
    return (mgpt_series){values, rows, 1};
}

static void the_blocks_learn_what_is_not_linear(void **state) {
    static double values[1000];
    const outcome result = fit_and_predict(state, logistic_map(values, COUNT_OF(values)),
                                           (mgpt_forecaster_options){.horizon = 1, .context = 16, .steps = 200});
    assert_true(result.info.test.linear > 0.7);
    assert_true(result.info.test.model < 0.4);
}

static bool stop_at_once(void *calls, size_t step, size_t steps, double validation_mse) {
    assert_true(step == 5 && steps == 50 && validation_mse > 0);
    ++*(int *)calls;
    return false;
}

static void a_loaded_forecaster_gives_the_same_bits(void **state) {
    const fixture *shared = *state;
    double values[ROWS];
    int calls = 0;
    const mgpt_series history = logistic_map(values, ROWS);
    const mgpt_forecaster_options options = {.steps = 50, .note = "map", .progress = stop_at_once, .user = &calls};
    mgpt_forecaster *forecaster = fit(state, history, options);
    const outcome expected = predict(forecaster, history);
    assert_int_equal(calls, 1);
    assert_ok(mgpt_forecaster_save(forecaster, shared->path));
    mgpt_forecaster_destroy(forecaster);

    assert_ok(mgpt_forecaster_load(shared->context, shared->path, &forecaster));
    const outcome actual = predict(forecaster, history);
    for (size_t h = 0; h < HORIZON; h++) {
        assert_near(actual.forecast[h], expected.forecast[h], 0);
        assert_near(actual.high[h], expected.high[h], 0);
    }
    assert_true(actual.info.block_share > 0);
    assert_near(actual.info.test.linear, expected.info.test.linear, 0);
    assert_string_equal(actual.info.note, "map");
    assert_true(isfinite(predict(forecaster, (mgpt_series){values, 1, 1}).forecast[0]));
    assert_fails(mgpt_forecaster_predict(forecaster, (mgpt_series){values, 10, 2}, values, NULL, NULL),
                 MGPT_ERROR_ARGUMENT, "10 rows of 2 channels");
    mgpt_forecaster_destroy(forecaster);
}

typedef struct caller {
    const mgpt_forecaster *forecaster;
    mgpt_series history;
    double forecast[HORIZON];
    mgpt_status status;
} caller;

static void *call_predict(void *user) {
    caller *self = user;
    self->status = mgpt_forecaster_predict(self->forecaster, self->history, self->forecast, NULL, NULL);
    return NULL;
}

static void threads_share_one_forecaster(void **state) {
    skip_without_threads();
    double values[100];
    mgpt_forecaster *forecaster = fit(state, logistic_map(values, 100), (mgpt_forecaster_options){.steps = 5});
    caller callers[4];
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++) {
        callers[i] = (caller){forecaster, .history = {values, 90 + i, 1}};
        assert_int_equal(pthread_create(&threads[i], NULL, call_predict, &callers[i]), 0);
    }
    for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < 4; i++) {
        assert_ok(callers[i].status);
        assert_near(callers[i].forecast[0], predict(forecaster, callers[i].history).forecast[0], 0);
    }
    mgpt_forecaster_destroy(forecaster);
}

static void any_few_rows_get_a_forecast_with_a_band(void **state) {
    static const double values[] = {50, 54, 57, 62, 64, 69, 71, 77, 79, 84, 86, 91, 95, 97, 103};
    for (size_t rows = 1; rows <= COUNT_OF(values); rows++) {
        const outcome result =
            fit_and_predict(state, (mgpt_series){values, rows, 1}, (mgpt_forecaster_options){.season = 12});
        assert_near(result.forecast[0], values[rows - 1] + 2.5, 4);
        assert_true(rows < 5 || result.forecast[HORIZON - 1] > values[rows - 1] + 12);
        assert_true(result.low[0] < result.forecast[0] && result.forecast[0] < result.high[0]);
        assert_true(result.high[5] - result.low[5] > result.high[0] - result.low[0]);
    }
}

static void the_season_is_found_or_given_and_always_seen(void **state) {
    double values[48];
    uint64_t seed = 1;
    for (size_t row = 0; row < 48; row++) values[row] = (row % 12 == 2 ? 200 : 100) + 2 * noise(&seed);
    for (size_t season = 0; season <= 12; season += 12) {
        const outcome result =
            fit_and_predict(state, (mgpt_series){values, 48, 1}, (mgpt_forecaster_options){.season = season});
        assert_int_equal(result.info.season, 12);
        assert_true(result.info.context >= 12);
        for (size_t h = 0; h < HORIZON; h++) assert_near(result.forecast[h], h == 2 ? 200 : 100, 6);
    }
    for (size_t row = 1; row < 48; row++) values[row] = values[row - 1] + noise(&seed);
    assert_int_equal(fit_and_predict(state, (mgpt_series){values, 48, 1}, (mgpt_forecaster_options){0}).info.season, 1);
}

static void only_a_series_that_was_negative_goes_below_zero(void **state) {
    double values[20];
    for (size_t row = 0; row < 20; row++) values[row] = 40 - 2 * (double)row + (double)(row % 2);
    const outcome positive = fit_and_predict(state, (mgpt_series){values, 20, 1}, (mgpt_forecaster_options){0});
    assert_near(positive.forecast[HORIZON - 1], 0, 0);
    assert_near(positive.low[HORIZON - 1], 0, 0);
    for (size_t row = 0; row < 20; row++) values[row] -= 5;
    assert_true(fit_and_predict(state, (mgpt_series){values, 20, 1}, (mgpt_forecaster_options){0}).forecast[5] < -8);
}

static void errors_are_also_given_in_the_readings_units(void **state) {
    double values[60];
    for (size_t row = 0; row < 60; row++) values[row] = 1000 + 3 * (double)row + 50 * wave(row);
    mgpt_forecaster *forecaster = fit(state, (mgpt_series){values, 60, 1}, (mgpt_forecaster_options){.season = 12});
    const mgpt_absolute_errors errors = *mgpt_forecaster_get_info(forecaster).absolute_errors;
    assert_near(errors.seasonal_naive, 3 * 12, 1e-9);
    assert_true(errors.model < 1);
    mgpt_forecaster_destroy(forecaster);
}

enum { SERIES = 120, LONGEST = 60 };

/* Series of many lengths and sizes, each followed in memory by its next HORIZON rows. */
static const mgpt_series *many_series(double (*next)(const double *last, size_t row, uint64_t *seed)) {
    static double values[SERIES][LONGEST + HORIZON];
    static mgpt_series series[SERIES];
    uint64_t seed = 1;
    for (size_t i = 0; i < SERIES; i++) {
        series[i] = (mgpt_series){values[i], LONGEST - i % 30, 1};
        values[i][0] = 0.3 + 0.1 * test_uniform(&seed);
        for (size_t row = 1; row < LONGEST + HORIZON; row++) values[i][row] = next(&values[i][row - 1], row, &seed);
        for (size_t row = 0; row < LONGEST + HORIZON; row++) values[i][row] *= pow(10, (double)(i % 7));
    }
    return series;
}

static double random_walk(const double *last, size_t row, uint64_t *seed) {
    (void)row;
    return *last + noise(seed) + noise(seed) + noise(seed);
}

static double share_held(const mgpt_series *series, const double *low, const double *high) {
    double held = 0;
    for (size_t i = 0; i < SERIES * HORIZON; i++) {
        const double truth = series[i / HORIZON].values[series[i / HORIZON].rows + i % HORIZON];
        held += low[i] <= truth && truth <= high[i];
    }
    return held / (SERIES * HORIZON);
}

static void bands_of_short_series_hold_what_they_say(void **state) {
    static const double levels[] = {0.5, 0.8, 0.95};
    static double forecast[SERIES * HORIZON], low[SERIES * HORIZON], high[SERIES * HORIZON];
    const mgpt_series *series = many_series(random_walk);
    for (size_t l = 0; l < COUNT_OF(levels); l++) {
        const mgpt_forecaster_options options = {HORIZON, .linear_only = true, .season = 1, .level = levels[l]};
        for (size_t group = 1; group <= SERIES; group *= SERIES) {
            for (size_t i = 0; i < SERIES; i += group) {
                mgpt_forecaster *forecaster = NULL;
                assert_ok(
                    mgpt_forecaster_fit_many(((fixture *)*state)->context, series + i, group, &options, &forecaster));
                assert_ok(mgpt_forecaster_predict_many(forecaster, series + i, group, 0, forecast + i * HORIZON,
                                                       low + i * HORIZON, high + i * HORIZON));
                mgpt_forecaster_destroy(forecaster);
            }
            /* The steps of one series err together, so this is under three standard errors. */
            assert_near(share_held(series, low, high), levels[l], 0.25 * sqrt(levels[l] * (1 - levels[l])));
        }
    }
}

/* The seasonal indices then rest on one reading each, and fit the history almost exactly. */
static void bands_hold_on_little_more_than_one_season(void **state) {
    enum { SEASON = 12, TRIALS = 60 };
    uint64_t seed = 1;
    for (size_t rows = SEASON + 1; rows <= SEASON + 2; rows++) {
        double held = 0, values[SEASON + 2];
        for (size_t trial = 0; trial < TRIALS; trial++) {
            for (size_t row = 0; row < rows; row++) values[row] = 100 + 10 * noise(&seed);
            const outcome result =
                fit_and_predict(state, (mgpt_series){values, rows, 1}, (mgpt_forecaster_options){.season = SEASON});
            for (size_t h = 0; h < HORIZON; h++) {
                const double truth = 100 + 10 * noise(&seed);
                held += result.low[h] <= truth && truth <= result.high[h];
            }
        }
        assert_near(held / (TRIALS * HORIZON), 0.8, 0.12);
    }
}

static void a_phase_that_is_zero_by_chance_is_not_closed(void **state) {
    /* A part is sold in two months out of three, and has happened to miss each January. */
    double values[36];
    for (size_t row = 0; row < COUNT_OF(values); row++) values[row] = row % 12 && (row + row / 12) % 3 ? 2 : 0;
    const outcome result =
        fit_and_predict(state, (mgpt_series){values, COUNT_OF(values), 1}, (mgpt_forecaster_options){.season = 12});
    assert_true(result.high[0] > 0.5);
}

static double chaos(const double *last, size_t row, uint64_t *seed) {
    (void)row, (void)seed;
    return 3.99 * *last * (1 - *last);
}

/* No series alone has the rows to learn the map, and no linear path can. */
static void the_blocks_learn_across_many_series(void **state) {
    const fixture *shared = *state;
    const mgpt_series *series = many_series(chaos);
    double errors[2] = {0}, forecast[SERIES], again[SERIES];
    for (int blocks = 0; blocks < 2; blocks++) {
        const mgpt_forecaster_options options = {1, .steps = 120, .linear_only = !blocks, .season = 1};
        mgpt_forecaster *forecaster = NULL;
        assert_ok(mgpt_forecaster_fit_many(shared->context, series, SERIES, &options, &forecaster));
        assert_ok(mgpt_forecaster_predict_many(forecaster, series, SERIES, 0, forecast, NULL, NULL));
        assert_ok(mgpt_forecaster_save(forecaster, shared->path));
        mgpt_forecaster_destroy(forecaster);
        for (size_t i = 0; i < SERIES; i++) {
            errors[blocks] += fabs(forecast[i] - series[i].values[series[i].rows]) / pow(10, (double)(i % 7));
        }
    }
    assert_true(errors[1] < 0.7 * errors[0]);
    mgpt_forecaster *loaded = NULL;
    assert_ok(mgpt_forecaster_load(shared->context, shared->path, &loaded));
    assert_ok(mgpt_forecaster_predict_many(loaded, series + 5, SERIES - 5, 0, again, NULL, NULL));
    for (size_t i = 5; i < SERIES; i++) assert_near(again[i - 5], forecast[i], 1e-4 * fabs(forecast[i]));
    mgpt_forecaster_destroy(loaded);
}

static void many_series_may_be_tiny_constant_or_empty(void **state) {
    double values[ROWS], forecast[4 * HORIZON];
    const mgpt_series series[] = {noisy_wave(values, ROWS, 0.05),
                                  {(double[]){7}, 1, 1},
                                  {(double[]){3, 3, 3, 3, 3}, 5, 1},
                                  {(double[]){NAN, NAN}, 2, 1}};
    mgpt_forecaster *forecaster = NULL;
    assert_ok(mgpt_forecaster_fit_many(((fixture *)*state)->context, series, 4,
                                       &(mgpt_forecaster_options){HORIZON, .steps = 4}, &forecaster));
    assert_ok(mgpt_forecaster_predict_many(forecaster, series, 4, 0, forecast, NULL, NULL));
    for (size_t h = 0; h < HORIZON; h++) {
        assert_near(forecast[h], 20 + wave(ROWS + h), 0.15);
        assert_true(forecast[HORIZON + h] == 7 && forecast[2 * HORIZON + h] == 3 && isnan(forecast[3 * HORIZON + h]));
    }
    mgpt_forecaster_destroy(forecaster);
}

static void expect_refusal(void **state, size_t rows, mgpt_forecaster_options options, const char *words) {
    double values[ROWS];
    mgpt_forecaster *forecaster = NULL;
    assert_fails(mgpt_forecaster_fit(((fixture *)*state)->context, noisy_wave(values, rows, 0), &options, &forecaster),
                 MGPT_ERROR_ARGUMENT, words);
}

static void sizes_that_cannot_work_are_refused_with_the_minimum(void **state) {
    double values[26];
    expect_refusal(state, 25, (mgpt_forecaster_options){.horizon = 6, .level = 95}, "level is 95");
    fit_and_predict(state, noisy_wave(values, 26, 0), (mgpt_forecaster_options){.steps = 2});
    fit_and_predict(state, noisy_wave(values, 8, 0), (mgpt_forecaster_options){.horizon = 1, .context = 1, .steps = 2});
    expect_refusal(state, 99, (mgpt_forecaster_options){.horizon = 6, .context = 90}, "at least 112");
    expect_refusal(state, 99, (mgpt_forecaster_options){.horizon = 6, .split = {80, 10, 10}}, "has only 99");
    expect_refusal(state, 99, (mgpt_forecaster_options){.horizon = 6, .split = {80, 5, 10}}, "at least 14, 6 and 6");
    expect_refusal(state, 99, (mgpt_forecaster_options){0}, "horizon is 0");
    expect_refusal(state, 99, (mgpt_forecaster_options){.horizon = 1, .context = SIZE_MAX}, "at most 2048");
}

static void gaps_and_constants_raise_no_floating_point_exception(void **state) {
    double values[3 * 60];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = i % 7 == 0 || i % 3 == 2 ? (double)NAN : i % 3 ? 5 : wave(i / 3);
    clear_exceptions();
    fit_and_predict(state, (mgpt_series){values, 60, 3}, (mgpt_forecaster_options){.steps = 2});
    assert_no_exceptions();
}

static mgpt_status whole_life(mgpt_context *context, void *path) {
    double values[14];
    const mgpt_series history = logistic_map(values, COUNT_OF(values));
    mgpt_forecaster *forecaster = NULL;
    MGPT_TRY(mgpt_forecaster_fit(context, history, &(mgpt_forecaster_options){.horizon = 1, .steps = 1}, &forecaster));
    mgpt_status status = mgpt_forecaster_save(forecaster, path);
    mgpt_forecaster_destroy(forecaster);
    MGPT_TRY(status);
    MGPT_TRY(mgpt_forecaster_load(context, path, &forecaster));
    status = mgpt_forecaster_predict(forecaster, history, &(double){0}, NULL, NULL);
    mgpt_forecaster_destroy(forecaster);
    return status;
}

static void each_failed_allocation_is_survived(void **state) {
    assert_true(fail_each_allocation(NULL, whole_life, ((fixture *)*state)->path) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forecasts_are_in_each_channels_own_units),
        cmocka_unit_test(sixty_rows_with_a_trend_are_enough),
        cmocka_unit_test(short_seasons_survive_a_lucky_validation),
        cmocka_unit_test(a_history_that_never_moves_is_continued),
        cmocka_unit_test(the_errors_are_those_of_its_forecasts),
        cmocka_unit_test(the_test_rows_choose_nothing),
        cmocka_unit_test(missing_readings_are_not_targets),
        cmocka_unit_test(faults_and_changes_of_level_do_no_harm),
        cmocka_unit_test(the_band_holds_four_fifths_of_the_noise),
        cmocka_unit_test(the_blocks_learn_what_is_not_linear),
        cmocka_unit_test(a_loaded_forecaster_gives_the_same_bits),
        cmocka_unit_test(any_few_rows_get_a_forecast_with_a_band),
        cmocka_unit_test(the_season_is_found_or_given_and_always_seen),
        cmocka_unit_test(only_a_series_that_was_negative_goes_below_zero),
        cmocka_unit_test(errors_are_also_given_in_the_readings_units),
        cmocka_unit_test(bands_of_short_series_hold_what_they_say),
        cmocka_unit_test(bands_hold_on_little_more_than_one_season),
        cmocka_unit_test(a_phase_that_is_zero_by_chance_is_not_closed),
        cmocka_unit_test(the_blocks_learn_across_many_series),
        cmocka_unit_test(many_series_may_be_tiny_constant_or_empty),
        cmocka_unit_test(threads_share_one_forecaster),
        cmocka_unit_test(sizes_that_cannot_work_are_refused_with_the_minimum),
        cmocka_unit_test(gaps_and_constants_raise_no_floating_point_exception),
        cmocka_unit_test(each_failed_allocation_is_survived),
    };
    return cmocka_run_group_tests(tests, open_fixture, close_fixture);
}
