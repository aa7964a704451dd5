/* Each option of the block computes its formula, and the CPU's kernels agree with the reference loops on all of them.
 */
#include "support/networks.h"

#include <math.h>
#include <minigpt/device.h>
#include <stdlib.h>

static void set(mgpt_model *model, const char *name, const double *values) {
    assert_ok(mgpt_model_write(model, parameter_named(model, name), MGPT_F64, values));
}

/* Runs the batch through the model, which it then destroys. */
static void assert_outputs(mgpt_model *model, mgpt_batch batch, const double *expected, size_t count) {
    double actual[16];
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.length = 8}, &run));
    assert_ok(mgpt_predict(run, &batch, actual));
    assert_int_equal(mgpt_run_output(run).rows * mgpt_run_output(run).cols, count);
    for (size_t i = 0; i < count; i++) assert_near(actual[i], expected[i], 1e-9);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static mgpt_batch sequence_of(const void *inputs, size_t length) {
    return (mgpt_batch){.inputs = inputs, .sequences = 1, .length = length};
}

static void embeddings_are_scaled_and_take_the_first_token_type(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_embedding(shop->layers, "e", &(mgpt_embedding_options){.width = 1, .scale = 3}));
    assert_ok(mgpt_add_positions(shop->layers, "p", &(mgpt_positions_options){.length = 2, .types = 2}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 2});
    set(model, "e.table", (double[]){1, 2});
    set(model, "p.table", (double[]){10, 20});
    set(model, "p.type_table", (double[]){100, 200});
    assert_outputs(model, sequence_of((int32_t[]){1, 0}, 2), (double[]){116, 123}, 2);
}

static void groups_share_a_gain_that_may_count_from_one(void **state) {
    workshop *shop = *state;
    const mgpt_norm_options options = {.rms = true, .epsilon = 11, .groups = 2, .offset_gain = true};
    assert_ok(mgpt_add_norm(shop->layers, "n", &options));
    mgpt_model *model = NULL;
    assert_ok(mgpt_model_create(shop->layers, &(mgpt_model_options){.input.width = 4, .dtype = MGPT_F64}, &model));
    double start[2] = {1, 1};
    assert_ok(mgpt_model_read(model, 1, MGPT_F64, start));
    assert_true(start[0] == 0 && start[1] == 0);
    set(model, "n.gain", (double[]){11, 23});
    assert_outputs(model, sequence_of((double[]){1, 7, 3, -1}, 1), (double[]){2, 28, 9, -6}, 4);
}

static void the_exact_and_the_gated_gelu_match_their_tables(void **state) {
    assert_ok(mgpt_add_activation(fresh_layers(*state), NULL, MGPT_GELU_ERF));
    mgpt_model *model = exact_model(((workshop *)*state)->layers, (mgpt_shape){2, 0});
    assert_outputs(model, sequence_of((double[]){1, -2}, 1), (double[]){0.8413447461, -2 * 0.0227501319}, 2);
    assert_ok(mgpt_add_activation(fresh_layers(*state), NULL, MGPT_GEGLU));
    model = exact_model(((workshop *)*state)->layers, (mgpt_shape){2, 0});
    assert_outputs(model, sequence_of((double[]){1, -2}, 1), (double[]){-2 * 0.8411919906}, 1);
}

static void pooling_takes_the_last_row_the_first_or_the_mean(void **state) {
    const double expected[][2] = {{9, 20}, {1, 10}, {4, 15}};
    const mgpt_batch batch = {.inputs = (double[]){1, 2, 9, 10, 20}, .sequences = 2, .lengths = (size_t[]){3, 2}};
    for (mgpt_pooling kind = MGPT_POOL_LAST; kind <= MGPT_POOL_MEAN; kind++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_pooling(layers, NULL, kind));
        assert_outputs(exact_model(layers, (mgpt_shape){1, 0}), batch, expected[kind - MGPT_POOL_LAST], 2);
    }
}

/* One head, in which q, k, v and the output are all x. */
static mgpt_model *bare_attention(workshop *shop, mgpt_mha_options options) {
    options.no_output_bias = true;
    assert_ok(mgpt_add_mha(fresh_layers(shop), "a", &options));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){2, 0});
    assert_int_equal(mgpt_model_find(model, "a.output.bias"), 0);
    set(model, "a.qkv.weight", (double[]){1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1});
    set(model, "a.qkv.bias", (double[6]){0});
    set(model, "a.output.weight", (double[]){1, 0, 0, 1});
    return model;
}

static void attention_takes_its_scale_and_may_look_ahead(void **state) {
    const mgpt_batch batch = sequence_of((double[]){1, 0, 0, 1}, 2);
    mgpt_mha_options options = {.scale = log(3)}; /* A row then weighs itself 3 to 1 against the other. */
    assert_outputs(bare_attention(*state, options), batch, (double[]){1, 0, 0.25, 0.75}, 4);
    options.bidirectional = true;
    assert_outputs(bare_attention(*state, options), batch, (double[]){0.75, 0.25, 0.25, 0.75}, 4);

    /* With an epsilon of 3.5, QK-norm halves these rows. The second row's own score becomes ½·(1 + 3) · ½·(1 + 1). */
    options = (mgpt_mha_options){
        .scale = log(3), .norm_qk = true, .qk_gain = true, .qk_offset_gain = true, .qk_epsilon = 3.5};
    mgpt_model *model = bare_attention(*state, options);
    set(model, "a.q_norm.gain", (double[]){7, 3});
    set(model, "a.k_norm.gain", (double[]){7, 1});
    assert_outputs(model, batch, (double[]){1, 0, 0.1, 0.9}, 4);
}

static void rope_scaling_slows_the_slow_pairs(void **state) {
    /* The wavelengths are 2π times 1, 10 and 100, so in 128 positions the pairs make 20, 2.04 and 0.2 turns. */
    const double blend = (128 / (20 * acos(-1)) - 1) / (4 - 1);
    const struct {
        mgpt_rope_scaling scaling;
        double angles[3];
    } cases[] = {{{8, 1, 4, 128}, {1, 0.1 * (blend + (1 - blend) / 8), 0.01 / 8}}, {{.factor = 2}, {0.5, 0.05, 0.005}}};
    mgpt_context *context = ((workshop *)*state)->context;
    mgpt_queue *queue = NULL;
    mgpt_tensor x;
    assert_ok(mgpt_queue_create(context, 1, &queue));
    assert_ok(mgpt_tensor_create(context, MGPT_F64, 2, 6, &x));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const mgpt_rotation rotation = {{1, 2, NULL}, .head_size = 6, .base = 1000, .scaling = cases[i].scaling};
        double rows[2][6] = {{0}, {1, 1, 1}};
        assert_ok(mgpt_tensor_write(x, rows));
        assert_ok(mgpt_rotate(queue, &rotation, x, x));
        assert_ok(mgpt_tensor_read(x, rows));
        for (size_t pair = 0; pair < 3; pair++)
            assert_near(atan2(rows[1][3 + pair], rows[1][pair]), cases[i].angles[pair], 1e-12);
    }
    mgpt_buffer_destroy(x.buffer);
    mgpt_queue_destroy(queue);
}

static void norms_on_both_sides_bound_what_each_half_adds(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_block(shop->layers, "b", &(mgpt_block_options){.norm_both = true}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){2, 0});
    set(model, "b.attention_output_norm.gain", (double[]){0, 0});
    set(model, "b.attention_output_norm.bias", (double[]){10, 20});
    set(model, "b.feed_forward_output_norm.gain", (double[]){0, 0});
    set(model, "b.feed_forward_output_norm.bias", (double[]){100, 200});
    assert_outputs(model, sequence_of((double[]){1, 2}, 1), (double[]){111, 222}, 2);
}

static void assert_no_model(workshop *shop, const char *words) {
    mgpt_model *model = NULL;
    assert_fails(mgpt_model_create(shop->layers, &(mgpt_model_options){.input.width = 4}, &model), MGPT_ERROR_ARGUMENT,
                 words);
    fresh_layers(shop);
}

static void options_that_contradict_each_other_are_refused(void **state) {
    workshop *shop = *state;
    const struct {
        mgpt_block_options block;
        const char *words;
    } cases[] = {{{.norm_after = true, .norm_both = true}, "exclude"},
                 {{.attention = {.bidirectional = true, .window = 3}}, "no window"},
                 {{.attention.qk_gain = true}, "norm_qk"},
                 {{.attention.scale = -1}, "scale"},
                 {{.attention.rope_scaling.factor = 8}, "rotary_base"},
                 {{.attention = {.rotary_base = 10, .rope_scaling = {8, 4, 1, 64}}}, "low_frequency_factor"},
                 {{.norm.groups = 3}, "3 groups"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(mgpt_add_block(shop->layers, NULL, &cases[i].block));
        assert_no_model(shop, cases[i].words);
    }
    for (int i = 0; i < 2; i++) assert_ok(mgpt_add_pooling(shop->layers, NULL, MGPT_POOL_MEAN));
    assert_no_model(shop, "already");
    assert_ok(mgpt_add_residual(shop->layers, NULL));
    assert_ok(mgpt_add_pooling(mgpt_last_part(shop->layers), NULL, MGPT_POOL_MEAN));
    assert_no_model(shop, "inside another layer");
}

/* The gradients of a model with every option, on sequences that end within and beyond a tile. */
static numbers gradients_on(mgpt_context *context) {
    enum { ROWS = 70 + 3 + 3 + 33 };
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    mgpt_run *run = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    add_every_block_option(layers);
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {1, TINY_VOCABULARY}}, &model));
    randomize_weights(model, 0.5);
    id_batch ids;
    fill_batch(&ids, ROWS, 1, 5);
    const mgpt_batch batch = {
        .inputs = ids.inputs, .targets = ids.targets, .sequences = 4, .lengths = (size_t[]){70, 3, 3, 33}};
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.mode = MGPT_TRAIN, .length = ROWS}, &run));
    assert_ok(mgpt_forward(run, &batch));
    assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, &batch, NULL));
    assert_ok(mgpt_backward(run));
    const numbers gradients = all_gradients(model, run);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    mgpt_context_destroy(context);
    return gradients;
}

static void each_instruction_set_agrees_with_the_reference(void **state) {
    (void)state;
    const char *isas[] = {"baseline", "avx2", "avx512"};
    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        mgpt_context *cpu = NULL, *reference = NULL;
        if (mgpt_context_create(&(mgpt_context_options){.threads = 2, .isa = isas[i]}, &cpu) != MGPT_OK) continue;
        assert_ok(mgpt_context_create(&(mgpt_context_options){.device = mgpt_reference_device()}, &reference));
        assert_near(distance(gradients_on(cpu), gradients_on(reference)), 0, 2e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(embeddings_are_scaled_and_take_the_first_token_type),
        workshop_test(groups_share_a_gain_that_may_count_from_one),
        workshop_test(the_exact_and_the_gated_gelu_match_their_tables),
        workshop_test(pooling_takes_the_last_row_the_first_or_the_mean),
        workshop_test(attention_takes_its_scale_and_may_look_ahead),
        workshop_test(rope_scaling_slows_the_slow_pairs),
        workshop_test(norms_on_both_sides_bound_what_each_half_adds),
        workshop_test(options_that_contradict_each_other_are_refused),
        cmocka_unit_test(each_instruction_set_agrees_with_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
