/* The on-line learner. */
#include "signals.h"

#include "support/allocator.h"

#include <stdio.h>
#include <string.h>

static mgpt_learner_options small(size_t channels) {
    return (mgpt_learner_options){.channels = channels, .window = 8, .width = 16, .heads = 2, .blocks = 1};
}

static mgpt_learner *create(void **state, mgpt_learner_options options) {
    mgpt_learner *learner = NULL;
    assert_ok(mgpt_learner_create(((fixture *)*state)->context, &options, &learner));
    return learner;
}

typedef struct stretch {
    double mse, top_score;
} stretch;

/* Pushes rows `first` to `end` − 1 of a noisy wave around `level`. The error is against the wave without its noise. */
static stretch push_wave(mgpt_learner *learner, size_t first, size_t end, double level) {
    stretch result = {0};
    uint64_t seed = first + 1;
    for (size_t row = first; row < end; row++) {
        const double reading = level + wave(row) + 0.05 * noise(&seed);
        double next = 0;
        double score = 0;
        assert_ok(mgpt_learner_push(learner, &reading, &next, &score));
        result.mse += square(next - level - wave(row + 1)) / (double)(end - first);
        result.top_score = fmax(result.top_score, score);
    }
    return result;
}

static void forecasts_are_in_each_channels_own_units(void **state) {
    static const double levels[] = {1e8, 0, -3e12, 42};
    static const double sizes[] = {0.01, 1e-9, 1e11, 0};
    mgpt_learner *learner = create(state, (mgpt_learner_options){.channels = 4});
    double next[4];
    for (size_t row = 0; row < 400; row++) {
        double readings[4];
        for (size_t c = 0; c < 4; c++) {
            readings[c] = levels[c] + sizes[c] * wave(row + c);
            if (row > 300) assert_near(next[c], readings[c], 0.05 * sizes[c]);
        }
        assert_ok(mgpt_learner_push(learner, readings, next, NULL));
    }
    mgpt_learner_destroy(learner);
}

/* The next value of the second channel is the square of the first, which no linear expert can learn. */
static double push_squares(mgpt_learner *learner, uint64_t seed, size_t rows, double *history) {
    double row[2] = {0, 1};
    double mse = 0;
    for (size_t i = 0; i < rows; i++) {
        row[1] = square(row[0]);
        row[0] = noise(&seed);
        if (history) memcpy(history + 2 * i, row, sizeof row);
        double next[2] = {0};
        if (learner) assert_ok(mgpt_learner_push(learner, row, next, NULL));
        if (i + 200 >= rows) mse += square(next[1] - square(row[0])) / 200;
    }
    return mse;
}

static void the_blocks_learn_what_is_not_linear(void **state) {
    mgpt_learner_options options = small(2);
    options.learning_rate = 0.003;
    mgpt_learner *learner = create(state, options);
    /* The square of the noise has a variance of 0.8. */
    assert_true(push_squares(learner, 1, 3000, NULL) < 0.3);
    mgpt_learner_destroy(learner);
}

static void weights_trained_on_sequences_go_on_learning(void **state) {
    enum { ROWS = 1500 };
    static double history[2 * ROWS];
    push_squares(NULL, 1, ROWS, history);
    double errors[2];
    for (int trained = 0; trained < 2; trained++) {
        /* On-line learning is too slow at this rate to find the square in so few rows. */
        mgpt_learner_options options = small(2);
        options.learning_rate = 1e-5;
        options.history = history;
        options.history_rows = trained ? ROWS : 0;
        mgpt_learner *learner = create(state, options);
        if (!trained) push_squares(learner, 1, ROWS, NULL);
        const mgpt_model *model = mgpt_learner_get_info(learner).model;
        float before[2];
        float after[2];
        assert_int_equal(mgpt_learner_get_info(learner).rows, ROWS);
        assert_ok(mgpt_model_read(model, mgpt_model_find(model, "head.bias"), MGPT_F32, before));
        errors[trained] = push_squares(learner, 2, 220, NULL);
        assert_ok(mgpt_model_read(model, mgpt_model_find(model, "head.bias"), MGPT_F32, after));
        assert_true(before[1] != after[1]);
        mgpt_learner_destroy(learner);
    }
    assert_true(errors[1] < errors[0] / 2);
}

static void a_season_longer_than_the_window_is_learned(void **state) {
    enum { SEASON = 168, ROWS = 12 * SEASON };
    double pattern[SEASON];
    uint64_t seed = 1;
    for (size_t i = 0; i < SEASON; i++) pattern[i] = noise(&seed);
    mgpt_learner *learner = create(state, small(1));
    double mse = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double next = 0;
        assert_ok(mgpt_learner_push(learner, &pattern[row % SEASON], &next, NULL));
        if (row >= ROWS - SEASON) mse += square(next - pattern[(row + 1) % SEASON]) / SEASON;
    }
    assert_true(mse < 0.5); /* The pattern's mean would give 1. */
    mgpt_learner_destroy(learner);
}

static void a_faulty_reading_is_flagged_and_ignored(void **state) {
    mgpt_learner *learner = create(state, small(1));
    assert_true(push_wave(learner, 0, 400, 20).top_score < MGPT_ANOMALY_THRESHOLD);
    double next = 0;
    double score = 0;
    assert_ok(mgpt_learner_push(learner, &(double){20000}, &next, &score));
    assert_true(score > 100 * MGPT_ANOMALY_THRESHOLD);
    assert_near(next, 20 + wave(401), 0.3);
    const stretch after = push_wave(learner, 401, 450, 20);
    assert_true(after.mse < 0.005 && after.top_score < MGPT_ANOMALY_THRESHOLD);
    mgpt_learner_destroy(learner);
}

static void a_fault_in_the_first_rows_is_outlived(void **state) {
    for (size_t fault = 0; fault < 5; fault += 2) {
        mgpt_learner *learner = create(state, small(1));
        push_wave(learner, 0, fault, 20);
        assert_ok(mgpt_learner_push(learner, &(double){20000}, NULL, NULL));
        push_wave(learner, fault + 1, 1500, 20);
        assert_true(push_wave(learner, 1500, 1600, 20).mse < 0.01);
        assert_true(push_wave(learner, 1600, 1601, 25).top_score > MGPT_ANOMALY_THRESHOLD);
        mgpt_learner_destroy(learner);
    }
}

static void a_change_of_level_is_flagged_and_followed(void **state) {
    static const double jumps[] = {3, 5000};
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        mgpt_learner *learner = create(state, small(1));
        push_wave(learner, 0, 400, 20);
        assert_true(push_wave(learner, 400, 401, 20 + jumps[i]).top_score > MGPT_ANOMALY_THRESHOLD);
        push_wave(learner, 401, 450, 20 + jumps[i]);
        const stretch after = push_wave(learner, 450, 550, 20 + jumps[i]);
        assert_true(after.mse < 0.02 && after.top_score < MGPT_ANOMALY_THRESHOLD);
        mgpt_learner_destroy(learner);
    }
}

static void missing_readings_are_not_learned(void **state) {
    mgpt_learner *learner = create(state, small(2));
    uint64_t seed = 1;
    double mse = 0;
    for (size_t row = 0; row < 800; row++) {
        const bool lost = row > 0 && (test_uniform(&seed) > 0.6 || (row > 300 && row < 350));
        double next[2];
        double score = 0;
        assert_ok(mgpt_learner_push(learner, (double[]){lost ? (double)NAN : 100 + wave(row), NAN}, next, &score));
        assert_near(next[0], 100, 2.5);
        assert_true(isnan(next[1]) && (!lost || score == 0));
        if (row >= 700) mse += square(next[0] - 100 - wave(row + 1)) / 100;
    }
    assert_true(mse < 0.01);
    mgpt_learner_destroy(learner);
}

static void a_loaded_learner_goes_on_with_the_same_bits(void **state) {
    const fixture *shared = *state;
    static const size_t stops[] = {0, 1, 5, 100};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        mgpt_learner_options options = small(1);
        options.note = "tank °C";
        mgpt_learner *learner = create(state, options);
        mgpt_learner *loaded = NULL;
        push_wave(learner, 0, stops[i], 20);
        assert_ok(mgpt_learner_save(learner, shared->path));
        assert_ok(mgpt_learner_load(shared->context, shared->path, &loaded));
        assert_string_equal(mgpt_learner_get_info(loaded).note, "tank °C");
        const stretch expected = push_wave(learner, stops[i], 150, 20);
        const stretch actual = push_wave(loaded, stops[i], 150, 20);
        assert_near(actual.mse, expected.mse, 0);
        assert_near(actual.top_score, expected.top_score, 0);
        mgpt_learner_destroy(loaded);
        mgpt_learner_destroy(learner);
    }
}

/* Changes the reading of a row, `since` rows after an event has begun. */
typedef double (*event)(double reading, double since);

static double nothing(double reading, double since) { return (void)since, reading; }
static double spike(double reading, double since) { return reading + (since == 0 ? 3 : 0); }
static double two_glitches(double reading, double since) {
    return since == 0 ? 1000 * reading : since == 200 ? 0 : reading;
}
static double step(double reading, double since) { return (void)since, reading + 3; }
static double drift(double reading, double since) { return reading + 0.004 * since; }
static double sticking(double reading, double since) { return since < 200 ? 20 + wave(600) : reading; }
static double jump_and_stick(double reading, double since) { return since < 200 ? 0 : reading; }
static double silence(double reading, double since) { return since < 200 ? (double)NAN : reading; }
static double two_outages(double reading, double since) {
    return since < 100 || (since >= 200 && since < 280) ? (double)NAN : reading;
}
static double step_and_gap(double reading, double since) { return since == 1 ? (double)NAN : reading + 3; }
static double leap_and_spike(double reading, double since) { return reading + 30 + (since == 300 ? 1.5 : 0); }
static double one_gap(double reading, double since) { return since == 0 ? (double)NAN : reading; }

/* Lists the alarms of the second of two noisy waves, to which the event happens at row 600. The first raises none. */
static const char *alarms_of(void **state, event change, double threshold, size_t *first_row) {
    static char list[256];
    mgpt_learner_options options = small(2);
    options.threshold = threshold;
    mgpt_learner *learner = create(state, options);
    uint64_t seed = 1;
    list[0] = '\0';
    for (size_t row = 0; row < 1000; row++) {
        double readings[] = {wave(row + 3) + 0.05 * noise(&seed), 20 + wave(row) + 0.05 * noise(&seed)};
        if (row >= 600) readings[1] = change(readings[1], (double)row - 600);
        assert_ok(mgpt_learner_push(learner, readings, NULL, NULL));
        const mgpt_alarm *alarms = mgpt_learner_get_info(learner).alarms;
        assert_true(threshold < MGPT_ANOMALY_THRESHOLD || alarms[0] == MGPT_ALARM_NONE);
        if (alarms[1] && !*list) *first_row = row;
        if (alarms[1]) snprintf(list + strlen(list), sizeof list - strlen(list), "%s ", mgpt_alarm_name(alarms[1]));
    }
    mgpt_learner_destroy(learner);
    return list;
}

static void each_event_raises_one_alarm_that_names_its_kind(void **state) {
    static const struct {
        event change;
        const char *alarms;
        size_t latest_row;
    } cases[] = {{nothing, "", 600},
                 {one_gap, "", 600},
                 {spike, "spike ", 601},
                 {two_glitches, "spike spike ", 601},
                 {step, "level ", 603},
                 {drift, "drift ", 750},
                 {sticking, "stuck ", 612},
                 {jump_and_stick, "stuck ", 612},
                 {silence, "silent ", 604},
                 {two_outages, "silent silent ", 604},
                 {step_and_gap, "level ", 604},
                 {leap_and_spike, "level spike ", 603}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t row = 600;
        assert_string_equal(alarms_of(state, cases[i].change, MGPT_ANOMALY_THRESHOLD, &row), cases[i].alarms);
        assert_in_range(row, 600, cases[i].latest_row);
    }
}

/* One hourly feed loses a day, and the other closes every night and weekend. */
static void absent_rows_are_silent_unless_they_are_a_habit(void **state) {
    for (int is_office = 0; is_office < 2; is_office++) {
        mgpt_learner *learner = create(state, small(1));
        uint64_t seed = 1;
        for (size_t hour = 0; hour < 1000; hour++) {
            if (is_office ? hour % 168 >= 120 || hour % 24 < 9 || hour % 24 >= 17 : hour / 24 == 35) continue;
            mgpt_learner_set_time(learner, (double)hour);
            assert_ok(mgpt_learner_push(learner, &(double){noise(&seed)}, NULL, NULL));
            assert_int_equal(*mgpt_learner_get_info(learner).alarms,
                             !is_office && hour == 864 ? MGPT_ALARM_SILENT : MGPT_ALARM_NONE);
        }
        mgpt_learner_destroy(learner);
    }
}

/* Lists the alarms of a load that peaks each evening but on Sundays, from its ninth day on. The event happens from
 * Thursday, day 17. The learner is saved and loaded just before. */
static const char *alarms_of_load(void **state, int minutes, double peak_on_day_17, double fall_per_day) {
    static char list[256];
    const fixture *shared = *state;
    mgpt_learner *learner = create(state, small(1));
    uint64_t seed = 1;
    list[0] = '\0';
    for (int minute = 0; minute < 19 * 1440; minute += minutes) {
        const int day = minute / 1440;
        const double peak = day == 17 ? peak_on_day_17 : day % 7 == 6 ? 0 : 50, hours = minute % 1440 / 60.0 - 18;
        const double load = 100 + peak * exp(-hours * hours / 4) - fall_per_day * fmax(minute / 1440.0 - 17, 0);
        if (minute == 17 * 1440) {
            assert_ok(mgpt_learner_save(learner, shared->path));
            mgpt_learner_destroy(learner);
            assert_ok(mgpt_learner_load(shared->context, shared->path, &learner));
        }
        mgpt_learner_set_time(learner, 1704067200 + 60.0 * minute);
        assert_ok(mgpt_learner_push(learner, &(double){load + 2 * noise(&seed)}, NULL, NULL));
        const mgpt_alarm alarm = *mgpt_learner_get_info(learner).alarms;
        if (alarm && day > 7)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s on %d ", mgpt_alarm_name(alarm), day);
    }
    mgpt_learner_destroy(learner);
    return list;
}

static void a_daily_peak_raises_an_alarm_only_when_it_fails(void **state) {
    assert_string_equal(alarms_of_load(state, 60, 50, 0), "");
    assert_string_equal(alarms_of_load(state, 60, 0, 0), "level on 17 ");
    assert_string_equal(alarms_of_load(state, 5, 50, 0), "");
    assert_string_equal(alarms_of_load(state, 5, 0, 0), "drift on 17 "); /* In such small steps it creeps. */
}

static void a_daily_cycle_hides_no_drift(void **state) {
    assert_string_equal(alarms_of_load(state, 5, 50, 6), "drift on 17 ");
}

/* Lists the days, from `first_day` on, on which any of the channels raises an alarm in five weeks of readings
 * that start on a Monday. */
static const char *days_with_alarms(void **state, double (*load)(int day, int hour), int first_day, size_t channels) {
    static char list[256];
    mgpt_learner *learner = create(state, small(channels));
    uint64_t seed = 1;
    list[0] = '\0';
    for (int quarter = 0; quarter < 35 * 96; quarter++) {
        double row[MGPT_MAX_CHANNELS];
        for (size_t c = 0; c < channels; c++) {
            row[c] = load(quarter / 96, quarter % 96 / 4);
            /* A sum has tails, as real noise does. */
            for (int term = 0; term < 6; term++) row[c] += noise(&seed);
        }
        mgpt_learner_set_time(learner, 1704067200 + 900.0 * quarter);
        assert_ok(mgpt_learner_push(learner, row, NULL, NULL));
        bool any = false;
        for (size_t c = 0; c < channels; c++) any |= mgpt_learner_get_info(learner).alarms[c] != MGPT_ALARM_NONE;
        if (any && quarter / 96 >= first_day)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%d ", quarter / 96);
    }
    mgpt_learner_destroy(learner);
    return list;
}

static double office(int day, int hour) { return day % 7 < 5 && hour >= 8 && hour < 18 ? 80 : 20; }
static double office_with_holiday(int day, int hour) { return day == 21 ? 20 : office(day, hour); }
static double office_with_fault(int day, int hour) { return day == 21 && hour == 12 ? 9999 : office(day, hour); }
static double weekly_backup(int day, int hour) { return day % 7 == 3 && hour / 2 == 1 ? 80 : 20; }
static double no_load(int day, int hour) { return 0 * (day + hour); }

static void what_came_last_week_raises_no_alarm(void **state) {
    assert_string_equal(days_with_alarms(state, weekly_backup, 0, 1), "3 ");
}

static void an_event_does_not_become_the_next_days_habit(void **state) {
    assert_string_equal(days_with_alarms(state, office_with_holiday, 1, 1), "21 ");
    assert_string_equal(days_with_alarms(state, office_with_fault, 1, 1), "21 ");
}

static void noise_has_no_peaks_to_miss(void **state) {
    assert_string_equal(days_with_alarms(state, no_load, 0, 48), "");
}

static void rare_counts_are_not_stuck(void **state) {
    for (uint64_t trial = 1; trial <= 6; trial++) {
        mgpt_learner *learner = create(state, small(1));
        uint64_t seed = trial;
        for (size_t row = 0; row < 500; row++) {
            assert_ok(mgpt_learner_push(learner, &(double){test_uniform(&seed) > 0.8}, NULL, NULL));
            assert_int_not_equal(*mgpt_learner_get_info(learner).alarms, MGPT_ALARM_STUCK);
        }
        mgpt_learner_destroy(learner);
    }
}

static double small_spike(double reading, double since) { return reading + (since == 0 ? 0.3 : 0); }

static void the_threshold_sets_how_rare_alarms_are(void **state) {
    size_t row = 0;
    assert_string_equal(alarms_of(state, spike, 100, &row), "");
    assert_string_equal(alarms_of(state, small_spike, 8, &row), "");
    assert_string_not_equal(alarms_of(state, small_spike, 3.5, &row), "");
}

static void a_push_allocates_nothing(void **state) {
    (void)state;
    test_heap heap = {0};
    mgpt_context *context = NULL;
    mgpt_learner *learner = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.allocator = test_allocator(&heap)}, &context));
    assert_ok(mgpt_learner_create(context, &(mgpt_learner_options){.channels = 1}, &learner));
    const size_t calls = heap.calls;
    push_wave(learner, 0, 100, 0);
    assert_int_equal(heap.calls, calls);
    mgpt_learner_destroy(learner);
    mgpt_context_destroy(context);
}

static void bad_input_is_refused_and_changes_nothing(void **state) {
    const fixture *shared = *state;
    mgpt_learner *learner = NULL;
    assert_fails(mgpt_learner_create(shared->context, &(mgpt_learner_options){0}, &learner), MGPT_ERROR_ARGUMENT,
                 "channels is 0");
    assert_fails(mgpt_learner_create(shared->context, &(mgpt_learner_options){.channels = 1, .heads = 5}, &learner),
                 MGPT_ERROR_ARGUMENT, "heads");
    learner = create(state, small(2));
    assert_fails(mgpt_learner_push(learner, (double[]){1, INFINITY}, NULL, NULL), MGPT_ERROR_ARGUMENT, "channel 1");
    assert_int_equal(mgpt_learner_get_info(learner).rows, 0);

    mgpt_forecaster *forecaster = NULL;
    assert_ok(mgpt_learner_save(learner, shared->path));
    assert_fails(mgpt_forecaster_load(shared->context, shared->path, &forecaster), MGPT_ERROR_FORMAT,
                 "holds a learner, not a forecaster");
    assert_ok(mgpt_model_save(mgpt_learner_get_info(learner).model, shared->path, NULL));
    mgpt_learner_destroy(learner);
    assert_fails(mgpt_learner_load(shared->context, shared->path, &learner), MGPT_ERROR_FORMAT, "not a learner");
}

static void a_channel_that_mostly_lies_still_has_usual_moves(void **state) {
    mgpt_learner *learner = create(state, small(1));
    uint64_t seed = 1;
    size_t alarms = 0;
    for (size_t row = 0; row < 4000; row++) {
        double score = 0;
        assert_ok(mgpt_learner_push(learner, &(double){test_uniform(&seed) > 0.98}, NULL, &score));
        alarms += row >= 3000 && score > MGPT_ANOMALY_THRESHOLD;
    }
    assert_int_equal(alarms, 0);
    assert_true(push_wave(learner, 0, 1, 10).top_score > MGPT_ANOMALY_THRESHOLD);
    mgpt_learner_destroy(learner);
}

static void wild_readings_give_finite_forecasts(void **state) {
    mgpt_learner *learner = create(state, small(2));
    uint64_t seed = 1;
    for (size_t row = 0; row < 600; row++) {
        const double readings[] = {test_uniform(&seed) * pow(10, 200 * test_uniform(&seed) - 100), row % 97 == 96};
        double next[2];
        double score = 0;
        assert_ok(mgpt_learner_push(learner, readings, next, &score));
        assert_true(isfinite(next[0]) && isfinite(next[1]) && isfinite(score));
    }
    mgpt_learner_destroy(learner);
}

static void gaps_and_constants_raise_no_floating_point_exception(void **state) {
    clear_exceptions();
    mgpt_learner *learner = create(state, small(3));
    for (size_t row = 0; row < 60; row++) {
        assert_ok(
            mgpt_learner_push(learner, (double[]){row % 7 ? wave(row) : (double)NAN, row == 50, NAN}, NULL, NULL));
    }
    assert_no_exceptions();
    mgpt_learner_destroy(learner);
}

static mgpt_status whole_life(mgpt_context *context, void *path) {
    mgpt_learner_options options = small(1);
    options.history = (const double[]){1, 3, 2, 4};
    options.history_rows = 4;
    mgpt_learner *learner = NULL;
    MGPT_TRY(mgpt_learner_create(context, &options, &learner));
    const mgpt_status status = mgpt_learner_save(learner, path);
    assert_ok(mgpt_learner_push(learner, &(double){5}, NULL, NULL));
    mgpt_learner_destroy(learner);
    MGPT_TRY(status);
    MGPT_TRY(mgpt_learner_load(context, path, &learner));
    mgpt_learner_destroy(learner);
    return MGPT_OK;
}

static void each_failed_allocation_is_survived(void **state) {
    assert_true(fail_each_allocation(NULL, whole_life, ((fixture *)*state)->path) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forecasts_are_in_each_channels_own_units),
        cmocka_unit_test(the_blocks_learn_what_is_not_linear),
        cmocka_unit_test(weights_trained_on_sequences_go_on_learning),
        cmocka_unit_test(a_season_longer_than_the_window_is_learned),
        cmocka_unit_test(a_faulty_reading_is_flagged_and_ignored),
        cmocka_unit_test(a_fault_in_the_first_rows_is_outlived),
        cmocka_unit_test(a_change_of_level_is_flagged_and_followed),
        cmocka_unit_test(missing_readings_are_not_learned),
        cmocka_unit_test(a_loaded_learner_goes_on_with_the_same_bits),
        cmocka_unit_test(each_event_raises_one_alarm_that_names_its_kind),
        cmocka_unit_test(absent_rows_are_silent_unless_they_are_a_habit),
        cmocka_unit_test(a_daily_peak_raises_an_alarm_only_when_it_fails),
        cmocka_unit_test(a_daily_cycle_hides_no_drift),
        cmocka_unit_test(what_came_last_week_raises_no_alarm),
        cmocka_unit_test(an_event_does_not_become_the_next_days_habit),
        cmocka_unit_test(noise_has_no_peaks_to_miss),
        cmocka_unit_test(rare_counts_are_not_stuck),
        cmocka_unit_test(the_threshold_sets_how_rare_alarms_are),
        cmocka_unit_test(a_push_allocates_nothing),
        cmocka_unit_test(bad_input_is_refused_and_changes_nothing),
        cmocka_unit_test(a_channel_that_mostly_lies_still_has_usual_moves),
        cmocka_unit_test(wild_readings_give_finite_forecasts),
        cmocka_unit_test(gaps_and_constants_raise_no_floating_point_exception),
        cmocka_unit_test(each_failed_allocation_is_survived),
    };
    return cmocka_run_group_tests(tests, open_fixture, close_fixture);
}
