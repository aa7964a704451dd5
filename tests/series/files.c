/* Saved learners and forecasters whose checksums are right, but whose parts do not fit each other. */
#include "signals.h"

#include <stdio.h>
#include <string.h>

/* What a forged file has in place of one attachment. */
typedef struct forgery {
    const char *name;
    double value;    /* The number, or every double of the bytes. */
    ptrdiff_t bytes; /* If not 0, the bytes keep their values and are this many more. */
} forgery;

static const char *const texts[] = {"series.kind", "series.note"};
static const char *const integers[] = {"series.rows",       "series.channels",    "series.horizon",
                                       "series.context",    "series.split.train", "series.split.validation",
                                       "series.split.test", "series.series",      "series.season"};
static const char *const reals[] = {
    "series.validation.model", "series.validation.linear", "series.validation.last_value",
    "series.test.model",       "series.test.linear",       "series.test.last_value",
    "series.block_share",      "series.simple_share",      "series.level",
    "series.spread_factor",    "series.threshold"};
static const char *const arrays[] = {"series.stream", "series.long_weights", "series.scales", "series.band"};

/* The members of a learner's tracks are attachments too. */
static const char *const track_members[] = {"channel.gate.last",
                                            "channel.gate.reach",
                                            "channel.gate.count",
                                            "channel.gate.in_leap",
                                            "channel.level",
                                            "channel.mean",
                                            "channel.gap",
                                            "channel.count",
                                            "channel.variance",
                                            "channel.recent_variance",
                                            "channel.error_variance",
                                            "channel.changes",
                                            "features",
                                            "opinions",
                                            "short_weights",
                                            "short_residual",
                                            "short_gram",
                                            "mix_weights",
                                            "mix_residual",
                                            "mix_gram",
                                            "alarms.count",
                                            "alarms.values",
                                            "alarms.means",
                                            "alarms.variances",
                                            "alarms.highs",
                                            "alarms.lows",
                                            "alarms.last",
                                            "alarms.still",
                                            "alarms.longest_still",
                                            "alarms.missing",
                                            "alarms.longest_missing",
                                            "alarms.is_stuck",
                                            "alarms.shock_hold",
                                            "alarms.event_hold",
                                            "alarms.waited",
                                            "alarms.before",
                                            "alarms.jump"};

enum { CONTEXT = 4, HORIZON = 2, LARGEST_ARRAY = 4096 };

static void copy_header(const mgpt_file *file, forgery change, mgpt_file_writer *writer) {
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = NULL;
        assert_ok(mgpt_file_get_text(file, texts[i], &text));
        assert_ok(mgpt_file_put_text(writer, texts[i], text));
    }
    for (size_t i = 0; i < COUNT_OF(integers); i++) {
        uint64_t value = 0;
        if (mgpt_file_get_integer(file, integers[i], &value) != MGPT_OK) continue;
        if (strcmp(integers[i], change.name) == 0) value = (uint64_t)change.value;
        assert_ok(mgpt_file_put_integer(writer, integers[i], value));
    }
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        double value = 0;
        if (mgpt_file_get_real(file, reals[i], &value) != MGPT_OK && strcmp(reals[i], change.name) != 0) continue;
        assert_ok(mgpt_file_put_real(writer, reals[i], strcmp(reals[i], change.name) == 0 ? change.value : value));
    }
}

static void copy_arrays(const mgpt_file *file, forgery change, mgpt_file_writer *writer) {
    static double forged[LARGEST_ARRAY];
    for (size_t i = 0; i < COUNT_OF(arrays) + COUNT_OF(track_members); i++) {
        char name[64];
        const bool is_member = i >= COUNT_OF(arrays);
        snprintf(name, sizeof name, is_member ? "series.tracks.%s" : "%s",
                 is_member ? track_members[i - COUNT_OF(arrays)] : arrays[i]);
        mgpt_bytes bytes;
        if (mgpt_file_get_bytes(file, name, &bytes) != MGPT_OK) continue;
        if (strcmp(name, change.name) == 0) {
            assert_true(bytes.size + change.bytes <= sizeof forged);
            for (size_t at = 0; at < LARGEST_ARRAY; at++) forged[at] = change.value;
            if (change.bytes) memcpy(forged, bytes.data, bytes.size);
            bytes = (mgpt_bytes){(const void *)forged, bytes.size + change.bytes};
        }
        assert_ok(mgpt_file_put_bytes(writer, name, bytes.data, bytes.size));
    }
}

/* Saves the fixture's file again with one change, and with `other` for its model unless that is NULL. */
static void forge(const fixture *shared, forgery change, const mgpt_model *other) {
    mgpt_file *file = NULL;
    mgpt_model *model = NULL;
    mgpt_optimizer *optimizer = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_tensor linear = {0};
    assert_ok(mgpt_file_open(shared->context, shared->path, NULL, &file));
    if (other) {
        const mgpt_model_info info = mgpt_model_get_info(other);
        assert_ok(mgpt_model_create(info.layers, &(mgpt_model_options){.input = info.input}, &model));
    } else {
        assert_ok(mgpt_file_load_model(file, &model));
    }
    assert_ok(mgpt_optimizer_create(model, &(mgpt_optimizer_options){0}, &optimizer));
    assert_ok(mgpt_tensor_create(shared->context, MGPT_F32, CONTEXT, HORIZON, &linear));
    assert_ok(mgpt_file_writer_create(model, NULL, &writer));
    assert_ok(mgpt_file_put_training(writer, optimizer));
    assert_ok(mgpt_file_put_tensor(writer, "series.linear", linear));
    copy_header(file, change, writer);
    copy_arrays(file, change, writer);
    assert_ok(mgpt_file_save(writer, shared->path, NULL));
    mgpt_file_writer_destroy(writer);
    mgpt_buffer_destroy(linear.buffer);
    mgpt_optimizer_destroy(optimizer);
    mgpt_model_destroy(model);
    mgpt_file_destroy(file);
}

static mgpt_learner *create_learner(const fixture *shared, size_t channels, size_t window) {
    const mgpt_learner_options options = {channels, window, .width = 8, .heads = 2, .blocks = 1};
    mgpt_learner *learner = NULL;
    assert_ok(mgpt_learner_create(shared->context, &options, &learner));
    return learner;
}

static mgpt_status load_forged_learner(const fixture *shared, forgery change, const mgpt_model *other) {
    mgpt_learner *learner = create_learner(shared, 1, 4);
    assert_ok(mgpt_learner_push(learner, &(double){1}, NULL, NULL));
    assert_ok(mgpt_learner_save(learner, shared->path));
    mgpt_learner_destroy(learner);
    forge(shared, change, other);
    const mgpt_status status = mgpt_learner_load(shared->context, shared->path, &learner);
    mgpt_learner_destroy(learner);
    return status;
}

static void a_forged_learner_is_refused(void **state) {
    static const forgery changes[] = {{"series.tracks.features", 0, -8},
                                      {"series.tracks.channel.level", 0, 8},
                                      {"series.tracks.short_gram", NAN, 0},
                                      {"series.tracks.channel.variance", -1, 0},
                                      {"series.tracks.alarms.variances", -1, 0},
                                      {"series.threshold", -1, 0},
                                      {"series.stream", 0, -8},
                                      {"series.stream", 0, 8},
                                      {"series.stream", 1, 0},
                                      {"series.long_weights", 0, -1},
                                      {"series.long_weights", INFINITY, 0}};
    assert_ok(load_forged_learner(*state, (forgery){.name = ""}, NULL));
    /* A file may lack the two gauges of the cycle. */
    assert_ok(load_forged_learner(*state, (forgery){"series.tracks.alarms.highs", 0, -16}, NULL));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_fails(load_forged_learner(*state, changes[i], NULL), MGPT_ERROR_FORMAT, "damaged");
    }
    mgpt_learner *others[] = {create_learner(*state, 2, 4), create_learner(*state, 1, 10000)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_fails(load_forged_learner(*state, (forgery){.name = ""}, mgpt_learner_get_info(others[i]).model),
                     MGPT_ERROR_FORMAT, "damaged");
        mgpt_learner_destroy(others[i]);
    }
}

static mgpt_status load_forged_forecaster(const fixture *shared, forgery change) {
    double values[20];
    for (size_t row = 0; row < COUNT_OF(values); row++) values[row] = wave(row);
    const mgpt_forecaster_options options = {HORIZON, CONTEXT, .linear_only = true};
    mgpt_forecaster *forecaster = NULL;
    assert_ok(mgpt_forecaster_fit(shared->context, (mgpt_series){values, COUNT_OF(values), 1}, &options, &forecaster));
    assert_ok(mgpt_forecaster_save(forecaster, shared->path));
    mgpt_forecaster_destroy(forecaster);
    forge(shared, change, NULL);
    const mgpt_status status = mgpt_forecaster_load(shared->context, shared->path, &forecaster);
    mgpt_forecaster_destroy(forecaster);
    return status;
}

static void a_forged_forecaster_is_refused(void **state) {
    static const forgery changes[] = {
        {"series.channels", 0, 0},    {"series.channels", 2, 0},       {"series.channels", 0x1p63, 0},
        {"series.horizon", 0, 0},     {"series.horizon", 0x1p63, 0},   {"series.context", 0, 0},
        {"series.context", 5, 0},     {"series.context", 0x1p63, 0},   {"series.block_share", NAN, 0},
        {"series.block_share", 2, 0}, {"series.simple_share", 2, 0},   {"series.level", 1, 0},
        {"series.season", 0x1p63, 0}, {"series.spread_factor", -1, 0}, {"series.scales", -1, 0},
        {"series.scales", NAN, 0},    {"series.scales", 0, -8},        {"series.band", 0, 8},
        {"series.band", INFINITY, 0}};
    assert_ok(load_forged_forecaster(*state, (forgery){.name = ""}));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_fails(load_forged_forecaster(*state, changes[i]), MGPT_ERROR_FORMAT, "series-");
    }
}

/* Row `row` of the series that version 0.1.0 was given, up to row 239, before it wrote the two files below. */
static double released_reading(size_t row) { return 100 + 10 * wave(row) + (double)(row * 7 % 5); }

static void a_learner_of_version_1_goes_on(void **state) {
    /* What 0.1.0 itself forecast after rows 239 to 242. */
    static const double expected[] = {100.131486, 106.994073, 112.682745, 111.055514};
    const fixture *shared = *state;
    mgpt_learner *learner = NULL;
    assert_ok(mgpt_learner_load(shared->context, SOURCE_DIR "/version1_learner.safetensors", &learner));
    assert_int_equal(mgpt_learner_get_info(learner).rows, 240);
    assert_non_null(strstr(mgpt_learner_get_info(learner).note, "load"));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_near(*mgpt_learner_get_info(learner).next, expected[i], 1e-3);
        assert_ok(mgpt_learner_push(learner, &(double){released_reading(240 + i)}, NULL, NULL));
        assert_ok(mgpt_learner_save(learner, shared->path));
        mgpt_learner_destroy(learner);
        assert_ok(mgpt_learner_load(shared->context, shared->path, &learner));
    }
    mgpt_learner_destroy(learner);
}

static void a_forecaster_of_version_1_gives_its_forecast(void **state) {
    /* The forecast, low and high that 0.1.0 printed. */
    static const double expected[3][3] = {{100.00021, 106.999997, 112.660126},
                                          {100.000024, 106.999812, 112.659961},
                                          {100.000408, 107.000171, 112.660283}};
    const fixture *shared = *state;
    double values[240], results[3][3];
    for (size_t row = 0; row < COUNT_OF(values); row++) values[row] = round(1e4 * released_reading(row)) / 1e4;
    mgpt_forecaster *forecaster = NULL;
    assert_ok(mgpt_forecaster_load(shared->context, SOURCE_DIR "/version1_forecaster.safetensors", &forecaster));
    assert_ok(mgpt_forecaster_predict(forecaster, (mgpt_series){values, 240, 1}, results[0], results[1], results[2]));
    for (size_t i = 0; i < 9; i++) assert_near(results[i / 3][i % 3], expected[i / 3][i % 3], 2e-5);
    mgpt_forecaster_destroy(forecaster);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forged_learner_is_refused),
        cmocka_unit_test(a_forged_forecaster_is_refused),
        cmocka_unit_test(a_learner_of_version_1_goes_on),
        cmocka_unit_test(a_forecaster_of_version_1_gives_its_forecast),
    };
    return cmocka_run_group_tests(tests, open_fixture, close_fixture);
}
