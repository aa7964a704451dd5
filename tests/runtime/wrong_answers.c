/* Calls that could only give a wrong answer must fail, and name the cause. */
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { EXAMPLES = 4 };

static const float inputs[EXAMPLES][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};

/* One Linear layer, with both ways to score it. */
typedef struct subject {
    mgpt_model *model;
    mgpt_trainer *trainer;
    mgpt_run *run;
    mgpt_loss loss;
} subject;

static mgpt_model *linear_model(workshop *shop, size_t outputs) {
    mgpt_model *model = NULL;
    assert_ok(mgpt_add_linear(fresh_layers(shop), "head", &(mgpt_linear_options){.outputs = outputs}));
    assert_ok(mgpt_model_create(shop->layers, &(mgpt_model_options){.input.width = 2}, &model));
    return model;
}

static subject new_subject(workshop *shop, size_t outputs, mgpt_loss loss) {
    subject s = {.model = linear_model(shop, outputs), .loss = loss};
    assert_ok(mgpt_trainer_create(s.model, &(mgpt_trainer_options){.loss = loss, .length = 2}, &s.trainer));
    assert_ok(mgpt_run_create(s.model, &(mgpt_run_options){.sequences = EXAMPLES}, &s.run));
    return s;
}

static void free_subject(subject s) {
    mgpt_run_destroy(s.run);
    mgpt_trainer_destroy(s.trainer);
    mgpt_model_destroy(s.model);
}

static void assert_no_loss(subject s, const void *targets, mgpt_status status, const char *words) {
    const mgpt_batch batch = {.inputs = inputs, .targets = targets, .sequences = EXAMPLES};
    mgpt_loss_total total = {7, 7};
    assert_fails(mgpt_trainer_evaluate(s.trainer, &batch, &total), status, words);
    assert_ok(mgpt_forward(s.run, &batch));
    assert_fails(mgpt_calc_loss(s.run, s.loss, &batch, &total), status, words);
    assert_true(total.sum == 7 && total.count == 7);
    assert_fails(mgpt_trainer_step(s.trainer, &batch, 1, NULL), status, words);
}

static void no_call_gives_a_nan_or_an_infinity_as_a_success(void **state) {
    const float spoilers[] = {NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        const subject s = new_subject(*state, 1, MGPT_MSE);
        const mgpt_batch batch = {.inputs = inputs, .sequences = EXAMPLES};
        float outputs[EXAMPLES];
        assert_ok(mgpt_model_write(s.model, parameter_named(s.model, "head.bias"), MGPT_F32, &spoilers[i]));
        assert_no_loss(s, (float[]){0, 1, 1, 0}, MGPT_ERROR_NUMERIC, "a NaN or an infinity in the loss");
        assert_fails(mgpt_trainer_predict(s.trainer, &batch, outputs), MGPT_ERROR_NUMERIC, "output");
        assert_fails(mgpt_predict(s.run, &batch, outputs), MGPT_ERROR_NUMERIC, "output");
        free_subject(s);
    }
}

static void integers_are_refused_as_real_targets_and_floats_as_ids(void **state) {
    for (mgpt_loss loss = MGPT_MSE; loss <= MGPT_BINARY_CROSS_ENTROPY; loss++) {
        const subject s = new_subject(*state, 1, loss);
        assert_no_loss(s, (int32_t[]){0, 1, 1, 0}, MGPT_ERROR_ARGUMENT, "look like integers");
        mgpt_batch batch = {.inputs = inputs, .targets = (float[]){0, 0, 0, 0}, .sequences = EXAMPLES};
        assert_ok(mgpt_trainer_step(s.trainer, &batch, 1, NULL));
        batch.targets = (float[]){0, 1e-44F, 0.5F, 0}; /* A tail that has underflowed. */
        assert_ok(mgpt_trainer_step(s.trainer, &batch, 1, NULL));
        free_subject(s);
    }
    const subject s = new_subject(*state, 2, MGPT_CROSS_ENTROPY);
    assert_no_loss(s, (float[]){0, 1, 1, 0}, MGPT_ERROR_ARGUMENT, "not floats");
    free_subject(s);
}

static void doubles_are_refused_as_targets_where_the_values_show_it(void **state) {
    const subject s = new_subject(*state, 2, MGPT_MSE);
    assert_no_loss(s, (double[]){0, 1, 1, 0, 3, 0, 0, 2}, MGPT_ERROR_ARGUMENT, "look like doubles");
    assert_no_loss(s, (double[]){0.1, 0.7, -25.3, 0, 0, 0, 0, 0}, MGPT_ERROR_ARGUMENT, "look like doubles");

    /* A size settles it, either way. */
    const float by_chance[2 * EXAMPLES] = {0, 1.875F};
    mgpt_loss_total total = {0};
    mgpt_batch batch = {.inputs = inputs, .targets = by_chance, .sequences = EXAMPLES};
    const size_t right = sizeof by_chance, sizes[] = {0, right / 2, 2 * right, right};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        batch.targets_size = sizes[i];
        assert_int_equal(mgpt_trainer_evaluate(s.trainer, &batch, &total),
                         sizes[i] == right ? MGPT_OK : MGPT_ERROR_ARGUMENT);
    }

    /* So does a batch of plain floats, so that no chance stops a run in its middle. */
    batch.targets_size = 0;
    batch.targets = (float[2 * EXAMPLES]){0.5F, 1.25F, 0, 1};
    assert_ok(mgpt_trainer_evaluate(s.trainer, &batch, &total));
    batch.targets = by_chance;
    assert_ok(mgpt_trainer_evaluate(s.trainer, &batch, &total));
    free_subject(s);
}

static void floats_are_not_mistaken_for_doubles(void **state) {
    const float honest[][2 * EXAMPLES] = {{0},
                                          {0, 1, 0, 1, 0, 0, 0, 1},
                                          {0, 2, 0, 3, 0, 4, 0, 5},
                                          {0, 1.875F, 0, 1.5F, 0, 2, 0, 1},
                                          {2e9F, 1, 3e9F, 2, 0, 1, 4e9F, 2},
                                          {1e-20F, 1, 1e-30F, 1e-25F, 0, 1e-38F, 0, 0},
                                          {NAN, 1.875F, 0, 2, NAN, 2, 0, NAN}};
    for (size_t i = 0; i < COUNT_OF(honest); i++) {
        const subject s = new_subject(*state, 2, MGPT_MSE);
        const mgpt_batch batch = {
            .inputs = inputs, .targets = honest[i], .sequences = EXAMPLES, .nan_is_unscored = true};
        assert_ok(mgpt_trainer_evaluate(s.trainer, &batch, &(mgpt_loss_total){0}));
        free_subject(s);
    }
}

static void labels_of_minus_one_and_plus_one_are_refused(void **state) {
    const subject s = new_subject(*state, 2, MGPT_CROSS_ENTROPY);
    assert_no_loss(s, (int32_t[]){-1, 1, 1, -1}, MGPT_ERROR_ARGUMENT, "0 and 1");

    mgpt_step_report report;
    mgpt_batch batch = {.inputs = inputs, .targets = (int32_t[]){-1, 1, 0, 1}, .sequences = EXAMPLES};
    assert_ok(mgpt_trainer_step(s.trainer, &batch, 1, &report));
    assert_int_equal(report.scored, 3);
    batch = (mgpt_batch){.inputs = inputs, .targets = (int32_t[]){-1, 1, -1, 1}, .sequences = 2, .length = 2};
    assert_ok(mgpt_trainer_step(s.trainer, &batch, 1, &report));
    assert_int_equal(report.scored, 2);
    free_subject(s);
}

static void a_step_with_nothing_scored_is_refused(void **state) {
    const subject s = new_subject(*state, 3, MGPT_CROSS_ENTROPY);
    const mgpt_batch batches[] = {{.inputs = inputs, .targets = (int32_t[]){-1, -1}, .sequences = 2},
                                  {.inputs = inputs, .targets = (int32_t[]){-1, 2}, .sequences = 2}};
    mgpt_step_report report;
    assert_fails(mgpt_trainer_step(s.trainer, batches, 1, &report), MGPT_ERROR_ARGUMENT, "MGPT_UNSCORED");
    assert_ok(mgpt_trainer_step(s.trainer, batches, 2, &report));
    assert_int_equal(report.step, 1);
    assert_int_equal(report.scored, 1);
    free_subject(s);
}

static void cross_entropy_over_one_class_is_refused(void **state) {
    mgpt_model *model = linear_model(*state, 1);
    mgpt_trainer *trainer = NULL;
    assert_fails(mgpt_trainer_create(model, &(mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY}, &trainer),
                 MGPT_ERROR_ARGUMENT, "MGPT_BINARY_CROSS_ENTROPY");
    mgpt_model_destroy(model);
}

typedef struct leak_settings {
    bool clips; /* Padding follows it. */
    double slope;
    size_t repeats;
} leak_settings;

static mgpt_status pass_on(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    (void)layer;
    return mgpt_copy(mgpt_run_queue(run), x, y);
}

static mgpt_status pass_back(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy, mgpt_tensor dx) {
    (void)x;
    return pass_on(layer, run, dy, dx);
}

static const mgpt_layer_type plain_type = {.size = sizeof plain_type,
                                           .name = "plain",
                                           .declare = declare_same_shape,
                                           .forward = pass_on,
                                           .calc_hidden_gradient = pass_back};

static mgpt_status try_model(workshop *shop, const mgpt_layer_type *type, const void *settings) {
    mgpt_model *model = NULL;
    MGPT_TRY(mgpt_add_layer(fresh_layers(shop), "own", type, settings));
    MGPT_TRY(mgpt_model_create(shop->layers, &(mgpt_model_options){.input.width = 2}, &model));
    mgpt_model_destroy(model);
    return MGPT_OK;
}

static void a_table_that_omits_a_setting_is_refused(void **state) {
    const mgpt_setting all[] = {{"clips", MGPT_SETTING_FLAG, offsetof(leak_settings, clips), NULL},
                                {"slope", MGPT_SETTING_REAL, offsetof(leak_settings, slope), NULL},
                                {"repeats", MGPT_SETTING_SIZE, offsetof(leak_settings, repeats), NULL}};
    leak_settings settings = {true, 0.25, 3};
    ((unsigned char *)&settings)[2] = 0xA5; /* Padding may hold anything. */
    for (size_t omitted = 0; omitted <= COUNT_OF(all); omitted++) {
        mgpt_setting table[COUNT_OF(all) + 1] = {{0}};
        for (size_t i = 0, count = 0; i < COUNT_OF(all); i++)
            if (i != omitted) table[count++] = all[i];
        mgpt_layer_type type = plain_type;
        type.data_size = type.settings_size = sizeof settings;
        type.settings = table;
        if (omitted < COUNT_OF(all)) {
            assert_fails(try_model(*state, &type, &settings), MGPT_ERROR_ARGUMENT, "table of settings");
        } else {
            assert_ok(try_model(*state, &type, &settings));
        }
    }
}

static void padding_between_the_settings_and_the_rest_may_hold_anything(void **state) {
    typedef struct {
        bool clips;
        uint64_t handle; /* The settings end here. */
    } layer_data;
    layer_data data;
    memset(&data, 0xA5, sizeof data);
    data.clips = true;
    mgpt_layer_type type = plain_type;
    type.data_size = sizeof data;
    type.settings_size = offsetof(layer_data, handle);
    type.settings = (mgpt_setting[]){{"clips", MGPT_SETTING_FLAG, offsetof(layer_data, clips), NULL}, {0}};
    assert_ok(try_model(*state, &type, &data));
}

typedef struct crowded_settings {
    bool clips;
    bool mirrors; /* The table omits this and the next, which lie where padding would. */
    float gain;
    uint64_t repeats;
} crowded_settings;

static void a_setting_that_could_be_padding_survives_a_file(void **state) {
    (void)state;
    static const mgpt_setting table[] = {{"clips", MGPT_SETTING_FLAG, offsetof(crowded_settings, clips), NULL},
                                         {"repeats", MGPT_SETTING_COUNT, offsetof(crowded_settings, repeats), NULL},
                                         {0}};
    mgpt_layer_type type = plain_type;
    type.data_size = type.settings_size = sizeof(crowded_settings);
    type.settings = table;
    const mgpt_layer_type *const types[] = {&type};
    mgpt_context *context = NULL;
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL, *loaded = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_file *file = NULL;
    void *bytes = NULL;
    size_t size = 0;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .layer_types = types, .layer_type_count = 1},
                                  &context));
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_layer(layers, "own", &type, &(crowded_settings){false, true, -0.3F, 7}));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input.width = 2}, &model));
    assert_ok(mgpt_file_writer_create(model, NULL, &writer));
    assert_ok(mgpt_file_save_to_memory(writer, NULL, &bytes, &size));
    assert_ok(mgpt_file_open_memory(context, bytes, size, NULL, &file));
    assert_ok(mgpt_file_load_model(file, &loaded));
    const crowded_settings *back = mgpt_layer_data(mgpt_part(mgpt_model_get_info(loaded).layers, 0));
    assert_true(!back->clips && back->mirrors && back->gain == -0.3F && back->repeats == 7);
    mgpt_model_destroy(loaded);
    mgpt_file_destroy(file);
    mgpt_free(bytes);
    mgpt_file_writer_destroy(writer);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    mgpt_context_destroy(context);
}

static void a_vtable_is_read_only_as_far_as_its_size(void **state) {
    struct {
        mgpt_layer_type type;
        void *later_member;
    } newer = {plain_type, NULL};
    newer.type.size = sizeof newer;
    assert_ok(try_model(*state, &newer.type, NULL));
    newer.later_member = &newer;
    assert_fails(try_model(*state, &newer.type, NULL), MGPT_ERROR_UNSUPPORTED, "does not have");

    mgpt_layer_type older = plain_type;
    older.size = offsetof(mgpt_layer_type, destroy);
    older.destroy = (void (*)(mgpt_layer *))abort;
    assert_ok(try_model(*state, &older, NULL));
    older.size = 0;
    assert_fails(try_model(*state, &older, NULL), MGPT_ERROR_ARGUMENT, "sizeof");
}

static void options_of_a_newer_version_are_refused(void **state) {
    const subject s = new_subject(*state, 1, MGPT_MSE);
    const mgpt_layer *layers = mgpt_model_get_info(s.model).layers;
    size_t bytes = 0;
    mgpt_model *model = NULL;
    const mgpt_trainer_options nested = {.loss = MGPT_MSE, .optimizer.reserved[7] = 1};
    const mgpt_block_options block = {.attention.reserved[0] = 1};
    const mgpt_layer_type *block_type = mgpt_find_layer_type(((workshop *)*state)->context, "block");
#define assert_reserved(call) assert_fails(call, MGPT_ERROR_ARGUMENT, "reserved")
    assert_reserved(mgpt_model_create(layers, &(mgpt_model_options){.input.width = 2, .reserved[3] = 1}, &model));
    assert_reserved(mgpt_run_size(s.model, &(mgpt_run_options){.reserved[0] = 1}, &bytes));
    assert_reserved(mgpt_trainer_size(s.model, &(mgpt_trainer_options){.loss = MGPT_MSE, .reserved[0] = 1}, &bytes));
    assert_reserved(mgpt_trainer_size(s.model, &nested, &bytes));
    assert_reserved(mgpt_forward(s.run, &(mgpt_batch){.inputs = inputs, .sequences = 1, .reserved[0] = 1}));
    assert_reserved(try_model(*state, block_type, &block));
    free_subject(s);
}

static void a_value_that_a_run_did_not_keep_cannot_be_read(void **state) {
    workshop *shop = *state;
    for (int i = 0; i < 5; i++) assert_ok(mgpt_add_activation(shop->layers, NULL, MGPT_RELU_SQUARED));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 0});
    const mgpt_layer *root = mgpt_model_get_info(model).layers;
    const double expected[] = {2, 4, 16, 256, 65536};
    for (mgpt_run_mode mode = MGPT_INFER; mode <= MGPT_TRAIN; mode++) {
        mgpt_run *run = NULL;
        assert_ok(mgpt_run_create(model, &(mgpt_run_options){.mode = mode}, &run));
        assert_ok(mgpt_forward(run, &(mgpt_batch){.inputs = expected, .sequences = 1}));
        for (size_t index = 1; index < COUNT_OF(expected); index++) {
            double value = 0;
            const mgpt_status status = mgpt_tensor_read(mgpt_sequence_value(root, run, index), &value);
            assert_int_equal(status, mode == MGPT_TRAIN || index >= 3 ? MGPT_OK : MGPT_ERROR_ARGUMENT);
            if (status == MGPT_OK) assert_near(value, expected[index], 0);
        }
        assert_false(mgpt_present(mgpt_sequence_value(root, run, 0)));
        assert_false(mgpt_present(mgpt_sequence_value(root, run, COUNT_OF(expected))));
        assert_false(mgpt_present(mgpt_sequence_gradient(root, run, 1)));
        mgpt_run_destroy(run);
    }
    mgpt_model_destroy(model);
}

static void a_run_has_no_room_for_targets_as_wide_as_its_output(void **state) {
    enum { ROWS = 512, CLASSES = 1000 };
    mgpt_model *model = linear_model(*state, CLASSES);
    size_t bytes = 0;
    assert_ok(mgpt_run_size(model, &(mgpt_run_options){.sequences = ROWS}, &bytes));
    assert_true(bytes < sizeof(float[ROWS][CLASSES]) * 11 / 10);

    /* Real targets still work, a few rows at a time. Zero inputs give zero outputs. */
    static float zeros[ROWS][2], targets[ROWS][CLASSES];
    for (size_t row = 0; row < ROWS; row++) targets[row][row] = (float)row;
    const mgpt_batch batch = {.inputs = zeros, .targets = targets, .sequences = ROWS};
    mgpt_run *run = NULL;
    mgpt_loss_total total;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.sequences = ROWS}, &run));
    assert_ok(mgpt_forward(run, &batch));
    assert_ok(mgpt_calc_loss(run, MGPT_MAE, &batch, &total));
    assert_near(total.sum, ROWS * (ROWS - 1) / 2.0, 0);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(no_call_gives_a_nan_or_an_infinity_as_a_success),
        workshop_test(integers_are_refused_as_real_targets_and_floats_as_ids),
        workshop_test(doubles_are_refused_as_targets_where_the_values_show_it),
        workshop_test(floats_are_not_mistaken_for_doubles),
        workshop_test(labels_of_minus_one_and_plus_one_are_refused),
        workshop_test(a_step_with_nothing_scored_is_refused),
        workshop_test(cross_entropy_over_one_class_is_refused),
        workshop_test(a_table_that_omits_a_setting_is_refused),
        workshop_test(padding_between_the_settings_and_the_rest_may_hold_anything),
        cmocka_unit_test(a_setting_that_could_be_padding_survives_a_file),
        workshop_test(a_value_that_a_run_did_not_keep_cannot_be_read),
        workshop_test(a_run_has_no_room_for_targets_as_wide_as_its_output),
        workshop_test(options_of_a_newer_version_are_refused),
        workshop_test(a_vtable_is_read_only_as_far_as_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
