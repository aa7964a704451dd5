/* What is saved comes back. */
#include "formats/models.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 6, SYMBOLS = 7 };

static void add_random_layers(mgpt_layer *parent, size_t width, size_t depth, uint64_t *random) {
    for (size_t count = 1 + test_below(random, 3); count > 0; count--) {
        const bool flag = test_below(random, 2), other = test_below(random, 2);
        const double real = 0.3 + 0.2 * test_uniform(random);
        const mgpt_projection_options projections = {.no_bias = flag, .lora = {test_below(random, 3), real}};
        const mgpt_mha_options attention = {.heads = 2,
                                            .kv_heads = 1 + other,
                                            .head_size = 4,
                                            .norm_qk = flag,
                                            .window = test_below(random, 4),
                                            .rotary_base = other ? 100 / real : 0,
                                            .projections = projections,
                                            .no_output_bias = other,
                                            .qk_gain = flag && other,
                                            .qk_offset_gain = flag && other,
                                            .qk_epsilon = flag ? real : 0,
                                            .scale = real,
                                            .rope_scaling =
                                                other ? (mgpt_rope_scaling){8, 1, 4, 16} : (mgpt_rope_scaling){0}};
        const mgpt_feed_forward_options feed_forward = {.hidden = 1 + test_below(random, 9),
                                                        .activation =
                                                            (mgpt_activation)(1 + test_below(random, MGPT_GEGLU)),
                                                        .projections = projections};
        const mgpt_norm_options norm = {.rms = flag, .no_gain = other, .epsilon = real, .offset_gain = !other};
        const mgpt_block_options block = {.attention = attention,
                                          .feed_forward = feed_forward,
                                          .norm = norm,
                                          .norm_after = other,
                                          .dropout = real,
                                          .norm_both = flag && !other};
        const size_t choice = test_below(random, depth < 3 ? 10 : 8);
        switch (choice) {
        case 0:
            assert_ok(mgpt_add_linear(parent, NULL, &(mgpt_linear_options){.outputs = width, .no_bias = flag}));
            break;
        case 1:
            assert_ok(mgpt_add_activation(parent, NULL, (mgpt_activation)(1 + test_below(random, MGPT_SWISH))));
            break;
        case 2: assert_ok(mgpt_add_dropout(parent, NULL, real)); break;
        case 3: assert_ok(mgpt_add_norm(parent, NULL, &norm)); break;
        case 4: assert_ok(mgpt_add_mha(parent, NULL, &attention)); break;
        case 5: assert_ok(mgpt_add_feed_forward(parent, NULL, &feed_forward)); break;
        case 6: assert_ok(mgpt_add_block(parent, NULL, &block)); break;
        case 7: assert_ok(mgpt_add_positions(parent, NULL, &(mgpt_positions_options){.length = ROWS})); break;
        default:
            assert_ok(choice == 8 ? mgpt_add_residual(parent, NULL) : mgpt_add_sequence(parent, NULL));
            add_random_layers(mgpt_last_part(parent), width, depth + 1, random);
        }
    }
}

static mgpt_model *random_model(mgpt_context *context, uint64_t seed) {
    uint64_t random = seed;
    const size_t width = 2 + test_below(&random, 9);
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_embedding(layers, "in", &(mgpt_embedding_options){.width = width}));
    add_random_layers(layers, width, 0, &random);
    assert_ok(mgpt_add_linear(layers, "out", &(mgpt_linear_options){.outputs = SYMBOLS, .tied_to = "in.table"}));
    const mgpt_model_options options = {.input = {1, SYMBOLS}, .seed = seed, .dtype = seed % 4 ? MGPT_F32 : MGPT_F64};
    assert_ok(mgpt_model_create(layers, &options, &model));
    mgpt_sequence_destroy(layers);
    /* Parameters that start at zero would hide the settings around them. */
    for (mgpt_parameter i = 1; i <= mgpt_model_get_info(model).parameter_count; i++) {
        double values[1024];
        for (size_t at = 0; at < COUNT_OF(values); at++) values[at] = test_uniform(&random);
        assert_ok(mgpt_model_write(model, i, MGPT_F64, values));
        assert_ok(mgpt_model_freeze(model, mgpt_model_parameter(model, i).name, test_below(&random, 3) == 0));
    }
    return model;
}

/* With dropout on, so that its settings count too. */
static void run_model(const mgpt_model *model, void *outputs) {
    const int32_t ids[ROWS] = {3, 0, 6, 3, 1, 5};
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.mode = MGPT_TRAIN, .length = ROWS}, &run));
    assert_ok(mgpt_forward(run, &(mgpt_batch){.inputs = ids, .sequences = 1, .length = ROWS}));
    assert_ok(mgpt_tensor_read(mgpt_run_output(run), outputs));
    mgpt_run_destroy(run);
}

static void random_stacks_survive_saving(void **state) {
    for (uint64_t seed = 1; seed <= 60; seed++) {
        mgpt_model *model = random_model(*state, seed), *loaded = NULL;
        assert_ok(mgpt_model_save(model, "first", NULL));
        assert_ok(mgpt_model_load(*state, "first", NULL, &loaded));
        assert_true(same_weights(model, loaded));
        double expected[ROWS * SYMBOLS] = {0}, actual[ROWS * SYMBOLS] = {0};
        run_model(model, expected);
        run_model(loaded, actual);
        assert_memory_equal(actual, expected, sizeof expected);
        assert_ok(mgpt_model_save(loaded, "second", NULL));
        assert_true(same_contents("first", "second"));
        mgpt_model_destroy(loaded);
        mgpt_model_destroy(model);
    }
}

/* ---- A layer of the program's own, with a setting of each kind. It passes its input on through its parts. ---- */

typedef struct own_settings {
    size_t size;
    double real;
    int choice;
    bool flag;
    char name[MGPT_NAME_SIZE];
} own_settings;

static const char *const CHOICES[] = {"first", "second", NULL};
static const mgpt_setting OWN_SETTINGS[] = {{"size", MGPT_SETTING_SIZE, offsetof(own_settings, size), NULL},
                                            {"real", MGPT_SETTING_REAL, offsetof(own_settings, real), NULL},
                                            {"choice", MGPT_SETTING_CHOICE, offsetof(own_settings, choice), CHOICES},
                                            {"flag", MGPT_SETTING_FLAG, offsetof(own_settings, flag), NULL},
                                            {"name", MGPT_SETTING_NAME, offsetof(own_settings, name), NULL},
                                            {0}};

static const mgpt_layer_type OWN = {.size = sizeof OWN,
                                    .name = "own",
                                    .data_size = sizeof(own_settings),
                                    .settings_size = sizeof(own_settings),
                                    .settings = OWN_SETTINGS,
                                    .declare = mgpt_sequence_declare,
                                    .plan = mgpt_sequence_plan,
                                    .forward = mgpt_sequence_forward,
                                    .calc_hidden_gradient = mgpt_sequence_calc_hidden_gradient,
                                    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
                                    .update_weights = mgpt_sequence_update_weights};

static mgpt_status save_own(mgpt_context *context, const mgpt_layer_type *type, const own_settings *settings) {
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_layer(layers, "mine", type, settings));
    assert_ok(mgpt_add_linear(mgpt_last_part(layers), "inner", &(mgpt_linear_options){.outputs = 2}));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {3, 0}}, &model));
    const mgpt_status status = mgpt_model_save(model, "own", NULL);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    return status;
}

static void a_layer_of_the_programs_own_is_rebuilt(void **state) {
    const own_settings settings = {MGPT_MAX_SIZE, -0.1, 2, true, "a \"quoted\" nome\\ção"};
    assert_ok(save_own(*state, &OWN, &settings));
    mgpt_model *model = NULL;
    assert_fails(mgpt_model_load(*state, "own", NULL, &model), MGPT_ERROR_UNSUPPORTED, "layer type \"own\"");

    const mgpt_layer_type *const types[] = {&OWN};
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.layer_types = types, .layer_type_count = 1}, &context));
    assert_ok(mgpt_model_load(context, "own", NULL, &model));
    const own_settings *loaded = mgpt_layer_data(mgpt_part(mgpt_model_get_info(model).layers, 0));
    assert_true(loaded->size == MGPT_MAX_SIZE && loaded->real == -0.1 && loaded->choice == 2 && loaded->flag);
    assert_string_equal(loaded->name, settings.name);
    assert_int_equal(mgpt_model_find(model, "mine.inner.weight"), 1);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
}

static void settings_that_a_file_would_lose_are_refused(void **state) {
    mgpt_layer_type undescribed = OWN;
    undescribed.settings = NULL;
    assert_fails(save_own(*state, &undescribed, NULL), MGPT_ERROR_ARGUMENT, "no table");
    assert_fails(save_own(*state, &OWN, &(own_settings){.name = "\xFF"}), MGPT_ERROR_ARGUMENT, "UTF-8");
    assert_int_equal(count_files("."), 0);
}

/* ---- Attachments ---- */

static void attachments_come_back_exactly(void **state) {
    const double reals[] = {0.1, -0.0, 3, 1e22, DBL_MAX, -DBL_MIN, DBL_TRUE_MIN, 1 + DBL_EPSILON, INFINITY, -NAN};
    const char *text = "</script> \"quotes\"\n\\ Привет";
    const int32_t numbers[] = {1, 2, 3, 4, 5, 6};
    mgpt_model *model = NULL;
    mgpt_file_writer *writer = NULL;
    mgpt_tensor tensor;
    assert_ok(make_model(*state, 3, 1, &model));
    assert_ok(mgpt_tensor_create(*state, MGPT_I32, 2, 3, &tensor));
    assert_ok(mgpt_tensor_write(tensor, numbers));
    assert_ok(mgpt_file_writer_create(model, NULL, &writer));
    mgpt_file_put_text(writer, "имя", text);
    mgpt_file_put_integer(writer, "integer", UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(reals); i++) mgpt_file_put_real(writer, (char[]){(char)('a' + i), 0}, reals[i]);
    mgpt_file_put_bytes(writer, "head.weight", "a\0b", 3);
    mgpt_file_put_bytes(writer, "empty", NULL, 0);
    mgpt_file_put_tensor(writer, "window", mgpt_cols(tensor, 1, 2));
    assert_ok(mgpt_file_save(writer, "file", NULL));
    mgpt_file_writer_destroy(writer);
    mgpt_model_destroy(model);

    mgpt_file *file = NULL;
    const char *saved = NULL;
    uint64_t integer = 0;
    double real = 0;
    mgpt_bytes bytes;
    int32_t after[6];
    assert_ok(mgpt_file_open(*state, "file", NULL, &file));
    assert_ok(mgpt_file_get_text(file, "имя", &saved));
    assert_string_equal(saved, text);
    assert_ok(mgpt_file_get_integer(file, "integer", &integer));
    assert_true(integer == UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(reals); i++) {
        assert_ok(mgpt_file_get_real(file, (char[]){(char)('a' + i), 0}, &real));
        assert_memory_equal(&real, &reals[i], sizeof real);
    }
    assert_ok(mgpt_file_get_bytes(file, "empty", &bytes));
    assert_int_equal(bytes.size, 0);
    assert_ok(mgpt_file_get_bytes(file, "head.weight", &bytes));
    assert_true(bytes.size == 3 && memcmp(bytes.data, "a\0b", 3) == 0);
    assert_ok(mgpt_file_get_tensor(file, "window", mgpt_cols(tensor, 0, 2)));
    assert_ok(mgpt_tensor_read(tensor, after));
    assert_memory_equal(after, ((int32_t[]){2, 3, 3, 5, 6, 6}), sizeof after);

    assert_true(mgpt_file_has(file, "a") && mgpt_file_has(file, "window") && !mgpt_file_has(file, "hidden.weight"));
    assert_fails(mgpt_file_get_text(file, "integer", &saved), MGPT_ERROR_FORMAT, "text \"integer\"");
    assert_fails(mgpt_file_get_bytes(file, "window", &bytes), MGPT_ERROR_FORMAT, "bytes \"window\"");
    assert_fails(mgpt_file_get_tensor(file, "empty", tensor), MGPT_ERROR_FORMAT, "empty");
    assert_fails(mgpt_file_get_tensor(file, "window", tensor), MGPT_ERROR_FORMAT, "is 2 x 2, and should be 2 x 3");
    mgpt_file_destroy(file);
    mgpt_buffer_destroy(tensor.buffer);
}

static void one_bad_attachment_fails_the_save(void **state) {
    mgpt_model *model = NULL;
    assert_ok(make_model(*state, 3, 1, &model));
    const mgpt_tensor weight = mgpt_model_parameter(model, 1).weight;
    const char *const causes[] = {"twice", "twice", "UTF-8", "UTF-8", "a name", "transposed", "no values", "optimizer"};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        mgpt_file_writer *writer = NULL;
        assert_ok(mgpt_file_writer_create(model, NULL, &writer));
        assert_ok(mgpt_file_put_integer(writer, "name", 1));
        assert_ok(mgpt_file_put_bytes(writer, "name", "x", 1));
        if (i == 0) mgpt_file_put_text(writer, "name", "again");
        if (i == 1) mgpt_file_put_tensor(writer, "name", weight);
        if (i == 2) mgpt_file_put_text(writer, "text", "caf\xE9");
        if (i == 3) mgpt_file_put_bytes(writer, "caf\xE9", "x", 1);
        if (i == 4) mgpt_file_put_real(writer, "", 1);
        if (i == 5) mgpt_file_put_tensor(writer, "tensor", mgpt_transposed(weight));
        if (i == 6) mgpt_file_put_tensor(writer, "tensor", mgpt_absent());
        if (i == 7) mgpt_file_put_training(writer, NULL);
        assert_fails(mgpt_file_put_integer(writer, "good", 1), MGPT_ERROR_ARGUMENT, causes[i]);
        assert_fails(mgpt_file_save(writer, "file", NULL), MGPT_ERROR_ARGUMENT, causes[i]);
        mgpt_file_writer_destroy(writer);
    }
    assert_int_equal(count_files("."), 0);
    mgpt_model_destroy(model);
}

/* Both kinds of piece: several rows, and part of one row. */
static void large_tensors_are_saved_piece_by_piece(void **state) {
    enum { COUNT = 140002 };
    int32_t *numbers = checked_calloc(2 * COUNT, sizeof *numbers);
    for (int32_t i = 0; i < COUNT; i++) numbers[i] = i;
    mgpt_model *model = NULL;
    assert_ok(make_model(*state, 3, 1, &model));
    for (size_t rows = 2; rows < COUNT; rows = rows == 2 ? COUNT / 2 : COUNT) {
        mgpt_tensor tensor;
        mgpt_file_writer *writer = NULL;
        assert_ok(mgpt_tensor_create(*state, MGPT_I32, rows, COUNT / rows, &tensor));
        assert_ok(mgpt_tensor_write(tensor, numbers));
        assert_ok(mgpt_file_writer_create(model, NULL, &writer));
        mgpt_file_put_tensor(writer, "large", tensor);
        assert_ok(mgpt_file_save(writer, "file", NULL));
        mgpt_file_writer_destroy(writer);
        assert_ok(mgpt_tensor_write(tensor, memset(numbers + COUNT, 0, COUNT * sizeof *numbers)));
        mgpt_file *file = NULL;
        assert_ok(mgpt_file_open(*state, "file", NULL, &file));
        assert_ok(mgpt_file_get_tensor(file, "large", tensor));
        assert_ok(mgpt_tensor_read(tensor, numbers + COUNT));
        assert_memory_equal(numbers, numbers + COUNT, COUNT * sizeof *numbers);
        mgpt_file_destroy(file);
        mgpt_buffer_destroy(tensor.buffer);
    }
    mgpt_model_destroy(model);
    free(numbers);
}

/* ---- Other forms ---- */

static void a_model_in_memory_loads_at_any_alignment(void **state) {
    mgpt_model *model = NULL;
    mgpt_file_writer *writer = NULL;
    void *data = NULL;
    size_t size = 0;
    assert_ok(make_model(*state, 16, 1, &model));
    assert_ok(mgpt_file_writer_create(model, NULL, &writer));
    assert_ok(mgpt_file_save_to_memory(writer, NULL, &data, &size));
    assert_ok(mgpt_file_save(writer, "saved", NULL));
    assert_ok(mgpt_file_save(writer, "saved.c", &(mgpt_save_options){.c_array = "model"}));
    write_contents("copied", data, size);
    assert_ok(mgpt_write_c_array(*state, "copied.c", "model", (mgpt_bytes){data, size}));
    assert_true(same_contents("saved", "copied") && same_contents("saved.c", "copied.c"));

    char *room = mgpt_allocate(*state, size + 1, 1);
    for (size_t shift = 0; room && shift < 2; shift++) {
        mgpt_file *file = NULL;
        mgpt_model *loaded = NULL;
        mgpt_view view;
        assert_ok(mgpt_file_open_memory(*state, memcpy(room + shift, data, size), size, NULL, &file));
        assert_ok(mgpt_file_load_model(file, &loaded));
        mgpt_file_destroy(file);
        assert_true(same_weights(model, loaded));
        assert_ok(mgpt_map(mgpt_model_parameter(loaded, 2).weight, MGPT_READ, &view));
        assert_int_equal((uintptr_t)view.data % 64, 0);
        assert_int_equal((uintptr_t)view.data - (uintptr_t)room < size, shift == 0); /* In place if aligned. */
        assert_ok(mgpt_unmap(view));
        mgpt_model_destroy(loaded);
    }
    mgpt_free(room);
    mgpt_free(data);
    mgpt_file_writer_destroy(writer);
    mgpt_model_destroy(model);
}

static void quantizing_keeps_weights_close_and_vectors_exact(void **state) {
    enum { WIDTH = 288 };
    const mgpt_save_options quantize = {.quantize = true};
    mgpt_model *model = NULL, *loaded = NULL;
    mgpt_file *file = NULL;
    save_model(*state, WIDTH);
    assert_ok(mgpt_file_open(*state, "model.safetensors", NULL, &file));
    assert_ok(mgpt_file_load_model(file, &model));
    assert_ok(mgpt_file_export(file, "exported", &quantize));
    assert_ok(mgpt_model_save(model, "saved", &quantize));
    assert_ok(mgpt_model_load(*state, "saved", NULL, &loaded));
    float *exact = checked_calloc(2 * WIDTH * WIDTH, sizeof *exact), *rounded = exact + WIDTH * WIDTH;
    assert_ok(mgpt_model_read(model, 2, MGPT_F32, exact));
    assert_ok(mgpt_model_read(loaded, 2, MGPT_F32, rounded));
    /* No weight is above 6 deviations, and the error is about half of one step in 127. */
    for (size_t i = 0; i < WIDTH * WIDTH; i++) assert_near(rounded[i], exact[i], 6 / sqrt(WIDTH) / 240);
    assert_int_equal(mgpt_model_parameter(loaded, 2).weight.dtype, MGPT_Q8_0);
    assert_int_equal(mgpt_model_parameter(loaded, 3).weight.dtype, MGPT_F32);
    mgpt_model_destroy(model);
    assert_ok(mgpt_model_load(*state, "exported", NULL, &model));
    assert_true(same_weights(model, loaded));
    free(exact);
    mgpt_model_destroy(model);
    mgpt_model_destroy(loaded);
    mgpt_file_destroy(file);
}

/* The two files of version 1 must load for ever: never write them again. */
static void a_file_of_version_1_still_loads(void **state) {
    mgpt_file *file = NULL;
    mgpt_model *model = NULL;
    mgpt_optimizer_options optimizer = {0};
    assert_ok(mgpt_file_open(*state, SOURCE_DIR "/version1.safetensors", NULL, &file));
    assert_int_equal(mgpt_file_get_info(file).version, 1);
    assert_ok(mgpt_file_load_model(file, &model));
    assert_ok(mgpt_file_get_optimizer_options(file, &optimizer));
    assert_true(optimizer.type == mgpt_adam() && optimizer.learning_rate == 0.05);

    const int32_t ids[] = {1, 4, 2};
    const float expected[] = {-3.028643F, 2.911910F, 5.130371F, 1.529545F, -3.218336F};
    float logits[15];
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(
        model, &(mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY, .length = 3, .optimizer = optimizer}, &trainer));
    assert_ok(mgpt_file_restore_training(file, model, mgpt_trainer_optimizer(trainer)));
    assert_int_equal(mgpt_optimizer_steps(mgpt_trainer_optimizer(trainer)), 5);
    assert_ok(mgpt_trainer_predict(trainer, &(mgpt_batch){.inputs = ids, .sequences = 1, .length = 3}, logits));
    for (size_t i = 0; i < 5; i++) assert_near(logits[10 + i], expected[i], 1e-5);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_file_destroy(file);
}

/* It learned the line "abc cab bca abc cab bca …". */
static void a_language_model_of_version_1_still_generates(void **state) {
    const mgpt_generate_options options = {.prompt = "abc c", .length = 19, .sampling.temperature = MGPT_ZERO};
    mgpt_language_model *model = NULL;
    mgpt_generation *text = NULL;
    assert_ok(mgpt_language_model_load(*state, SOURCE_DIR "/version1_language.safetensors", NULL, &model));
    assert_ok(mgpt_generate(model, &options, &text));
    assert_string_equal(text->text, "ab bca abc cab bca ");
    mgpt_free(text);
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(random_stacks_survive_saving),
        scratch_test(a_layer_of_the_programs_own_is_rebuilt),
        scratch_test(settings_that_a_file_would_lose_are_refused),
        scratch_test(attachments_come_back_exactly),
        scratch_test(one_bad_attachment_fails_the_save),
        scratch_test(large_tensors_are_saved_piece_by_piece),
        scratch_test(a_model_in_memory_loads_at_any_alignment),
        scratch_test(quantizing_keeps_weights_close_and_vectors_exact),
        scratch_test(a_file_of_version_1_still_loads),
        scratch_test(a_language_model_of_version_1_still_generates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
