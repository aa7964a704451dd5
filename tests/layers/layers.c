/* What the layers compute, how their weights start, and what they refuse. runtime/peer.py checks whole models. */
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void set(mgpt_model *model, const char *name, const double *values) {
    assert_ok(mgpt_model_write(model, parameter_named(model, name), MGPT_F64, values));
}

/* Runs one sequence through the model, which it then destroys. */
static void assert_outputs(mgpt_model *model, const void *inputs, const double *expected, size_t count) {
    const size_t length = count / mgpt_model_get_info(model).output.width;
    double *actual = checked_calloc(count, sizeof *actual);
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.length = length}, &run));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = inputs, .sequences = 1, .length = length}, actual));
    for (size_t i = 0; i < count; i++) assert_near(actual[i], expected[i], 1e-12);
    free(actual);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static void embedding_sets_vectors_side_by_side_and_positions_add(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_embedding(shop->layers, "e", &(mgpt_embedding_options){.width = 2}));
    assert_ok(mgpt_add_positions(shop->layers, "p", &(mgpt_positions_options){.length = 3}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){2, 3});
    set(model, "e.table", (double[]){1, 2, 3, 4, 5, 6});
    set(model, "p.table", (double[]){0, 0, 0, 0, 10, 20, 30, 40, 9, 9, 9, 9});
    assert_outputs(model, (int32_t[]){2, 0, 1, 1}, (double[]){5, 6, 1, 2, 13, 24, 33, 44}, 8);
}

static void linear_adds_its_bias_and_its_scaled_adapter(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = 2, .lora = {1, 0.5}}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){3, 0});
    set(model, "l.weight", (double[]){1, 2, 3, 4, 5, 6});
    set(model, "l.bias", (double[]){100, 200});
    set(model, "l.lora_down", (double[]){2, 0, 0});
    set(model, "l.lora_up", (double[]){1000, -1000});
    assert_outputs(model, (double[]){1, 0, -2}, (double[]){1095, -808}, 2);
}

static void layer_norm_centres_and_rms_norm_does_not(void **state) {
    for (int rms = 0; rms < 2; rms++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_norm(layers, "n", &(mgpt_norm_options){.rms = rms, .epsilon = rms ? 11 : 7}));
        mgpt_model *model = exact_model(layers, (mgpt_shape){2, 0});
        set(model, "n.gain", (double[]){12, 24});
        if (!rms) set(model, "n.bias", (double[]){100, 200});
        assert_outputs(model, (double[]){1, 7}, rms ? (double[]){2, 28} : (double[]){91, 218}, 2);
    }
}

static void a_residual_adds_its_input_and_dropout_is_off_in_prediction(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_residual(shop->layers, NULL));
    assert_ok(mgpt_add_activation(mgpt_last_part(shop->layers), NULL, MGPT_RELU_SQUARED));
    assert_ok(mgpt_add_dropout(shop->layers, NULL, 0.9));
    assert_outputs(exact_model(shop->layers, (mgpt_shape){2, 0}), (double[]){3, -2}, (double[]){12, -2}, 2);
}

/* With zero queries, attention is the mean of the values that it sees. */
static void attention_sees_only_its_window_of_the_past(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.window = 2, .projections.no_bias = true}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 0});
    set(model, "a.qkv.weight", (double[]){0, 5, 1});
    set(model, "a.output.weight", (double[]){10});
    assert_outputs(model, (double[]){2, 4, 8, 16}, (double[]){20, 30, 60, 120}, 4);
}

/* q = k = (x, 0) and v = (x, 0). The second row's query is turned by one radian from the first row's key. */
static void attention_turns_and_normalises_queries_and_keys(void **state) {
    for (int norm_qk = 0; norm_qk < 2; norm_qk++) {
        const mgpt_mha_options options = {
            .head_size = 2, .rotary_base = 100, .norm_qk = norm_qk, .projections.no_bias = true};
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_mha(layers, "a", &options));
        mgpt_model *model = exact_model(layers, (mgpt_shape){1, 0});
        const double size = norm_qk ? 1e6 : 1; /* So that the norm's epsilon counts for nothing. */
        set(model, "a.qkv.weight", (double[]){size, 0, size, 0, 1, 0});
        set(model, "a.output.weight", (double[]){1, 0});
        const double first = norm_qk ? sqrt(2) : 1, second = norm_qk ? sqrt(2) : 2;
        const double odds = exp((second * second - first * second * cos(1)) / sqrt(2));
        assert_outputs(model, (double[]){1, 2}, (double[]){1, (1 + 2 * odds) / (1 + odds)}, 2);
    }
}

/* With both halves silenced, a block is the identity or, with its norms after the residuals, a norm. */
static void a_block_puts_its_norms_before_or_after(void **state) {
    for (int after = 0; after < 2; after++) {
        const mgpt_projection_options silent = {.output_deviation = MGPT_ZERO};
        const mgpt_block_options block = {.attention.projections = silent,
                                          .feed_forward.projections = silent,
                                          .norm.epsilon = MGPT_ZERO,
                                          .norm_after = after};
        mgpt_layer *layers = fresh_layers(*state);
        mgpt_model *model = NULL;
        assert_ok(mgpt_add_block(layers, NULL, &block));
        assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {2, 0}, .dtype = MGPT_F64}, &model));
        assert_outputs(model, (double[]){1, 7}, after ? (double[]){-1, 1} : (double[]){1, 7}, 2);
    }
}

static void assert_start(const mgpt_model *model, const char *name, mgpt_role role, double mean, double deviation) {
    const mgpt_parameter_info info = mgpt_model_parameter(model, parameter_named(model, name));
    const size_t count = info.weight.rows * info.weight.cols;
    double *values = read_doubles(info.weight), squares = 0;
    for (size_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
    free(values);
    assert_near(sqrt(squares / (double)count), deviation, 0.05 * deviation);
    assert_int_equal(info.role, role);
}

static void weights_start_as_documented(void **state) {
    workshop *shop = *state;
    const mgpt_feed_forward_options pair = {.projections = {.input_deviation = 2, .output_deviation = MGPT_ZERO}};
    assert_ok(mgpt_add_embedding(shop->layers, "e", &(mgpt_embedding_options){.width = 64}));
    assert_ok(mgpt_add_positions(shop->layers, "p", &(mgpt_positions_options){.length = 70}));
    assert_ok(mgpt_add_norm(shop->layers, "n", NULL));
    assert_ok(mgpt_add_feed_forward(shop->layers, "f", &pair));
    assert_ok(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = 100, .lora.rank = 2}));
    assert_ok(mgpt_add_linear(shop->layers, "h", &(mgpt_linear_options){.outputs = 50, .is_head = true}));
    mgpt_model *model = NULL;
    assert_ok(mgpt_model_create(shop->layers, &(mgpt_model_options){.input = {1, 80}}, &model));
    assert_start(model, "e.table", MGPT_ROLE_EMBEDDING, 0, 0.1);
    assert_start(model, "p.table", MGPT_ROLE_EMBEDDING, 0, 0.02);
    assert_start(model, "n.gain", MGPT_ROLE_VECTOR, 1, 0);
    assert_start(model, "n.bias", MGPT_ROLE_VECTOR, 0, 0);
    assert_start(model, "f.up.weight", MGPT_ROLE_MATRIX, 0, 2);
    assert_start(model, "f.down.weight", MGPT_ROLE_MATRIX, 0, 0);
    assert_start(model, "l.weight", MGPT_ROLE_MATRIX, 0, 1.0 / 8);
    assert_start(model, "l.bias", MGPT_ROLE_VECTOR, 0, 0);
    assert_start(model, "l.lora_up", MGPT_ROLE_MATRIX, 0, 0);
    assert_start(model, "h.weight", MGPT_ROLE_HEAD, 0, 1.0 / 10);
    assert_int_equal(mgpt_model_parameter(model, parameter_named(model, "f.up.weight")).weight.rows, 4 * 64);
    mgpt_model_destroy(model);
}

/* The fault may be found as the layer is added, or as the model is made. */
static mgpt_status built(workshop *shop, mgpt_status added, mgpt_shape input) {
    mgpt_model *model = NULL;
    const mgpt_status status =
        added == MGPT_OK ? mgpt_model_create(shop->layers, &(mgpt_model_options){.input = input}, &model) : added;
    mgpt_model_destroy(model);
    fresh_layers(shop);
    return status;
}

#define assert_refused(added, input, words) assert_fails(built(shop, added, input), MGPT_ERROR_ARGUMENT, words)

static const mgpt_shape reals = {10, 0}, ids = {1, 7};

static void settings_that_cannot_work_are_refused_with_their_values(void **state) {
    workshop *shop = *state;
    assert_refused(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.heads = 3}), reals, "3");
    assert_refused(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.heads = 5, .kv_heads = 2}), reals, "2");
    assert_refused(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.heads = 2, .rotary_base = 10}), reals, "5");
    assert_refused(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.head_size = 513}), reals, "513");
    assert_refused(mgpt_add_mha(shop->layers, "a", &(mgpt_mha_options){.rotary_base = -2}), reals, "-2");
    assert_refused(mgpt_add_linear(shop->layers, "l", NULL), reals, "outputs");
    assert_refused(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = SIZE_MAX}), reals, "outputs");
    assert_refused(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = 2, .deviation = NAN}), reals,
                   "deviation");
    assert_refused(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = 2, .tied_to = "none"}), reals,
                   "none");
    assert_refused(mgpt_add_embedding(shop->layers, "e", NULL), ids, "width");
    assert_refused(mgpt_add_positions(shop->layers, "p", NULL), reals, "length");
    assert_refused(mgpt_add_dropout(shop->layers, "d", 1), reals, "probability");
    assert_refused(mgpt_add_dropout(shop->layers, "d", -0.5), reals, "-0.5");
    assert_refused(mgpt_add_norm(shop->layers, "n", &(mgpt_norm_options){.epsilon = -1}), reals, "epsilon");
    assert_refused(mgpt_add_activation(shop->layers, "f", (mgpt_activation)99), reals, "99");
    assert_refused(mgpt_add_activation(shop->layers, "f", MGPT_SWIGLU), ((mgpt_shape){5, 0}), "5");
}

static void inputs_of_the_wrong_kind_are_refused_with_the_layers_name(void **state) {
    workshop *shop = *state;
    assert_refused(mgpt_add_embedding(shop->layers, "culprit", &(mgpt_embedding_options){.width = 2}), reals,
                   "culprit");
    assert_refused(mgpt_add_linear(shop->layers, "culprit", &(mgpt_linear_options){.outputs = 2}), ids, "culprit");
    assert_refused(mgpt_add_positions(shop->layers, "culprit", &(mgpt_positions_options){.length = 2}), ids, "culprit");
    assert_refused(mgpt_add_activation(shop->layers, "culprit", MGPT_TANH), ids, "culprit");
    assert_refused(mgpt_add_dropout(shop->layers, "culprit", 0.5), ids, "culprit");
    assert_refused(mgpt_add_norm(shop->layers, "culprit", NULL), ids, "culprit");
    assert_refused(mgpt_add_block(shop->layers, "culprit", NULL), ids, "culprit");

    assert_ok(mgpt_add_residual(shop->layers, "culprit"));
    assert_refused(mgpt_add_linear(mgpt_last_part(shop->layers), NULL, &(mgpt_linear_options){.outputs = 3}), reals,
                   "culprit");
    assert_ok(mgpt_add_embedding(shop->layers, "e", &(mgpt_embedding_options){.width = 2}));
    assert_refused(mgpt_add_linear(shop->layers, "l", &(mgpt_linear_options){.outputs = 6, .tied_to = "e.table"}), ids,
                   "e.table");
}

static void names_must_be_plain_short_and_distinct(void **state) {
    workshop *shop = *state;
    char long_name[MGPT_NAME_SIZE + 1] = "";
    memset(long_name, 'n', MGPT_NAME_SIZE);
    assert_refused(mgpt_add_norm(shop->layers, "a\"b", NULL), reals, "name");
    assert_refused(mgpt_add_norm(shop->layers, long_name, NULL), reals, "name");
    assert_refused(mgpt_add_norm(shop->layers, long_name + 3, NULL), reals, "name");
    assert_ok(mgpt_add_norm(shop->layers, "twin", NULL));
    assert_refused(mgpt_add_norm(shop->layers, "twin", NULL), reals, "twin");
}

static void an_empty_or_too_deep_tree_is_refused(void **state) {
    workshop *shop = *state;
    assert_refused(MGPT_OK, reals, " ");
    assert_refused(mgpt_add_norm(shop->layers, NULL, NULL), ((mgpt_shape){0, 0}), "width");

    mgpt_status status = MGPT_OK;
    mgpt_layer *parent = shop->layers;
    for (int depth = 0; depth < 2 * MGPT_MAX_DEPTH && status == MGPT_OK; depth++) {
        status = mgpt_add_sequence(parent, "");
        if (status == MGPT_OK) parent = mgpt_last_part(parent);
    }
    assert_refused(status, reals, "32");
}

static void layer_types_are_found_by_name(void **state) {
    workshop *shop = *state;
    mgpt_model *model = tiny_gpt(shop->context, 4, 0.1, MGPT_F32);
    const mgpt_layer *root = mgpt_model_get_info(model).layers;
    assert_int_equal(mgpt_part_count(root), 6);
    for (size_t i = 0; i < mgpt_part_count(root); i++) {
        const mgpt_layer_type *type = mgpt_layer_get_info(mgpt_part(root, i)).type;
        assert_ptr_equal(mgpt_find_layer_type(shop->context, type->name), type);
    }
    assert_string_equal(mgpt_layer_get_info(mgpt_part(root, 3)).path, "block1");
    assert_int_equal(mgpt_layer_get_info(mgpt_last_part(root)).output.width, TINY_VOCABULARY);
    assert_null(mgpt_find_layer_type(shop->context, "convolution"));
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(embedding_sets_vectors_side_by_side_and_positions_add),
        workshop_test(linear_adds_its_bias_and_its_scaled_adapter),
        workshop_test(layer_norm_centres_and_rms_norm_does_not),
        workshop_test(a_residual_adds_its_input_and_dropout_is_off_in_prediction),
        workshop_test(attention_sees_only_its_window_of_the_past),
        workshop_test(attention_turns_and_normalises_queries_and_keys),
        workshop_test(a_block_puts_its_norms_before_or_after),
        workshop_test(weights_start_as_documented),
        workshop_test(settings_that_cannot_work_are_refused_with_their_values),
        workshop_test(inputs_of_the_wrong_kind_are_refused_with_the_layers_name),
        workshop_test(names_must_be_plain_short_and_distinct),
        workshop_test(an_empty_or_too_deep_tree_is_refused),
        workshop_test(layer_types_are_found_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
