/* Models, their parameters and snapshots, and runs. */
#include "support/allocator.h"
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 32, TABLE = TINY_VOCABULARY * WIDTH };

static id_batch ids;

static mgpt_model *remade(const mgpt_model *model, mgpt_model_options options) {
    mgpt_model *copy = NULL;
    options.input = mgpt_model_get_info(model).input;
    assert_ok(mgpt_model_create(mgpt_model_get_info(model).layers, &options, &copy));
    return copy;
}

static mgpt_run *new_run(const mgpt_model *model, mgpt_run_options options) {
    mgpt_run *run = NULL;
    options.sequences = 3;
    options.length = TINY_LENGTH;
    assert_ok(mgpt_run_create(model, &options, &run));
    return run;
}

static numbers output_of(const mgpt_run *run) {
    const mgpt_tensor output = mgpt_run_output(run);
    return (numbers){read_doubles(output), output.rows * output.cols};
}

static numbers logits_of(const mgpt_model *model) {
    mgpt_run *run = new_run(model, (mgpt_run_options){0});
    assert_ok(mgpt_forward(run, fill_batch(&ids, 2, 5, 1)));
    const numbers logits = output_of(run);
    mgpt_run_destroy(run);
    return logits;
}

static void train_once(mgpt_model *model) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .length = 5, .optimizer.weight_decay = 0.1};
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    assert_ok(mgpt_trainer_step(trainer, fill_batch(&ids, 2, 5, 1), 1, NULL));
    mgpt_trainer_destroy(trainer);
}

static void a_seed_fixes_the_weights_and_zero_is_a_seed(void **state) {
    mgpt_model *five = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    mgpt_model *again = remade(five, (mgpt_model_options){.seed = 5});
    mgpt_model *zero = remade(five, (mgpt_model_options){.seed = 0});
    assert_near(distance(all_weights(five), all_weights(again)), 0, 0);
    assert_true(distance(all_weights(five), all_weights(zero)) > 0.1);

    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(again).parameter_count; p++)
        assert_ok(mgpt_model_initialize(again, p, 0));
    assert_near(distance(all_weights(zero), all_weights(again)), 0, 0);

    float first[WIDTH * WIDTH], second[WIDTH * WIDTH];
    assert_ok(mgpt_model_read(zero, parameter_named(zero, "block0.attention.output.weight"), MGPT_F32, first));
    assert_ok(mgpt_model_read(zero, parameter_named(zero, "block1.attention.output.weight"), MGPT_F32, second));
    assert_memory_not_equal(first, second, sizeof first);
    mgpt_model_destroy(five), mgpt_model_destroy(again), mgpt_model_destroy(zero);
}

static void a_model_with_no_weights_knows_its_size_and_will_not_run(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    mgpt_model *bare = remade(model, (mgpt_model_options){.no_weights = true});
    const size_t block = 12 * WIDTH * WIDTH + 13 * WIDTH;
    assert_int_equal(mgpt_model_get_info(bare).weights, TABLE + TINY_LENGTH * WIDTH + 2 * block + 2 * WIDTH);
    assert_int_equal(mgpt_model_find(bare, "head.weight"), 0);
    assert_null(mgpt_model_parameter(bare, 1000).name);

    float table[TABLE];
    mgpt_run *run = NULL;
    assert_fails(mgpt_model_read(bare, 1, MGPT_F32, table), MGPT_ERROR_ARGUMENT, "embedding.table");
    assert_fails(mgpt_model_read(model, 1000, MGPT_F32, table), MGPT_ERROR_ARGUMENT, "1000");
    assert_fails(mgpt_run_create(bare, NULL, &run), MGPT_ERROR_ARGUMENT, "embedding.table");
    mgpt_model_destroy(model), mgpt_model_destroy(bare);
}

static void count_release(void *owner) { ++*(int *)owner; }

static void borrowed_weights_are_used_in_place_and_never_written(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    mgpt_model *borrower = remade(model, (mgpt_model_options){.seed = 5});
    _Alignas(64) float lent[TABLE], original[TABLE];
    int releases = 0;
    assert_ok(mgpt_model_read(model, 1, MGPT_F32, original));
    memset(lent, 0, sizeof lent);
    assert_ok(mgpt_model_borrow(borrower, 1, MGPT_F32, lent));
    assert_ok(mgpt_model_on_destroy(borrower, count_release, &releases));
    memcpy(lent, original, sizeof lent);
    assert_near(distance(logits_of(model), logits_of(borrower)), 0, 0);

    train_once(model), train_once(borrower);
    assert_near(distance(all_weights(model), all_weights(borrower)), 0, 0);
    assert_memory_equal(lent, original, sizeof lent);
    mgpt_model_destroy(model), mgpt_model_destroy(borrower);
    assert_int_equal(releases, 1);
}

/* `narrow` takes every parameter in few bits, and `wide` the same values in float32. */
static void round_weights(mgpt_model *narrow, mgpt_model *wide, mgpt_dtype dtype) {
    float values[4 * WIDTH * WIDTH];
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(wide).parameter_count; p++) {
        assert_ok(mgpt_model_read(wide, p, dtype, values));
        assert_ok(mgpt_model_write(narrow, p, dtype, values));
        assert_ok(mgpt_model_read(narrow, p, MGPT_F32, values));
        assert_ok(mgpt_model_write(wide, p, MGPT_F32, values));
    }
}

static void low_precision_weights_stay_so_until_they_are_trained(void **state) {
    mgpt_context_info machine;
    mgpt_context_get_info(((workshop *)*state)->context, &machine);
    for (mgpt_dtype dtype = MGPT_BF16; dtype <= MGPT_Q8_0; dtype++) {
        mgpt_model *wide = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
        mgpt_model *narrow = remade(wide, (mgpt_model_options){.no_weights = true});
        const mgpt_parameter qkv = parameter_named(narrow, "block0.attention.qkv.weight");
        round_weights(narrow, wide, dtype);
        assert_int_equal(mgpt_model_parameter(narrow, qkv).weight.dtype, dtype == MGPT_F16 ? MGPT_F32 : dtype);
        const bool rounds_activations = dtype == MGPT_Q8_0 || (dtype == MGPT_BF16 && machine.has_fast_bf16);
        assert_near(distance(logits_of(narrow), logits_of(wide)), 0, rounds_activations ? 0.05 : 1e-5);

        train_once(narrow), train_once(wide);
        assert_near(distance(all_weights(narrow), all_weights(wide)), 0, 0);
        mgpt_model_destroy(wide), mgpt_model_destroy(narrow);
    }
}

static void a_copy_serves_while_the_original_learns(void **state) {
    workshop *shop = *state;
    mgpt_model *model = tiny_gpt(shop->context, WIDTH, 0, MGPT_F32), *copy = NULL;
    float table[TABLE];
    assert_ok(mgpt_model_read(model, 1, MGPT_Q8_0, table));
    assert_ok(mgpt_model_write(model, 1, MGPT_Q8_0, table));
    assert_ok(mgpt_model_freeze(model, "embedding", true));
    assert_ok(mgpt_model_copy(model, &copy));
    assert_true(mgpt_model_parameter(copy, 1).frozen && !mgpt_model_parameter(copy, 2).frozen);
    assert_int_equal(mgpt_model_parameter(copy, 1).weight.dtype, MGPT_Q8_0);

    const numbers before = logits_of(model);
    mgpt_run *serving = new_run(copy, (mgpt_run_options){0});
    train_once(model);
    assert_near(distance(logits_of(copy), before), 0, 0);
    assert_true(distance(logits_of(copy), logits_of(model)) > 0);
    assert_ok(mgpt_model_copy_weights(model, copy));
    assert_ok(mgpt_forward(serving, fill_batch(&ids, 2, 5, 1)));
    assert_near(distance(output_of(serving), logits_of(model)), 0, 0);

    mgpt_model *wider = tiny_gpt(shop->context, 2 * WIDTH, 0, MGPT_F32);
    assert_fails(mgpt_model_copy_weights(wider, copy), MGPT_ERROR_ARGUMENT, "embedding.table (11, 64)");
    mgpt_run_destroy(serving);
    mgpt_model_destroy(model), mgpt_model_destroy(copy), mgpt_model_destroy(wider);
}

static void frozen_parameters_neither_move_nor_decay(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    mgpt_model *before = remade(model, (mgpt_model_options){.seed = 5});
    assert_fails(mgpt_model_freeze(model, "block", true), MGPT_ERROR_ARGUMENT, "block");
    assert_ok(mgpt_model_freeze(model, "", true));
    assert_ok(mgpt_model_freeze(model, "block0.feed_forward", false));
    assert_int_equal(mgpt_model_get_info(model).trainable_weights, 8 * WIDTH * WIDTH + 5 * WIDTH);

    train_once(model);
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++) {
        const mgpt_parameter_info now = mgpt_model_parameter(model, p);
        const size_t count = now.weight.rows * now.weight.cols;
        const numbers old = {read_doubles(mgpt_model_parameter(before, p).weight), count};
        const double moved = distance((numbers){read_doubles(now.weight), count}, old);
        assert_int_equal(moved > 0, strstr(now.name, "block0.feed_forward.") != NULL);
    }
    mgpt_model_destroy(model), mgpt_model_destroy(before);
}

static void snapshots_take_restore_and_swap(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_linear(shop->layers, NULL, &(mgpt_linear_options){.outputs = 1, .no_bias = true}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 0});
    mgpt_snapshot *snapshot = NULL;
    double weight = 0, kept = 0;
    assert_ok(mgpt_model_write(model, 1, MGPT_F64, &(double){3}));
    assert_ok(mgpt_snapshot_create(model, &snapshot));
    assert_ok(mgpt_model_write(model, 1, MGPT_F64, &(double){9}));
    assert_ok(mgpt_snapshot_swap(snapshot));
    assert_ok(mgpt_model_read(model, 1, MGPT_F64, &weight));
    assert_ok(mgpt_tensor_read(mgpt_snapshot_weight(snapshot, 1), &kept));
    assert_near(weight, 3, 0);
    assert_near(kept, 9, 0);

    assert_ok(mgpt_snapshot_take(snapshot));
    assert_ok(mgpt_model_write(model, 1, MGPT_F64, &(double){5}));
    assert_ok(mgpt_snapshot_restore(snapshot));
    assert_ok(mgpt_model_read(model, 1, MGPT_F64, &weight));
    assert_near(weight, 3, 0);
    mgpt_snapshot_destroy(snapshot);
    mgpt_model_destroy(model);
}

static void a_job_that_is_too_large_is_refused_before_it_allocates(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 50000000}, &context));
    mgpt_model *model = tiny_gpt(context, WIDTH, 0, MGPT_F32), *huge = NULL;
    mgpt_run *run = NULL;
    assert_fails(create_tiny_gpt(context, 1024, 0, MGPT_F32, &huge), MGPT_ERROR_MEMORY, "50");
    assert_int_not_equal(create_tiny_gpt(context, 1 << 28, 0, MGPT_F64, &huge), MGPT_OK);
    assert_fails(mgpt_run_create(model, &(mgpt_run_options){.sequences = 1000000}, &run), MGPT_ERROR_MEMORY, "50");
    assert_int_not_equal(mgpt_run_create(model, &(mgpt_run_options){.sequences = SIZE_MAX / 2 + 2, .length = 2}, &run),
                         MGPT_OK);
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    assert_true(info.memory_peak < 5000000);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
}

static void the_plan_gives_the_size_and_inference_needs_least(void **state) {
    mgpt_context *context = ((workshop *)*state)->context;
    mgpt_model *model = tiny_gpt(context, WIDTH, 0, MGPT_F32);
    size_t sizes[3];
    for (mgpt_run_mode mode = MGPT_INFER; mode <= MGPT_TRAIN_BY_METHOD; mode++) {
        const mgpt_run_options options = {.mode = mode, .sequences = 1000, .length = TINY_LENGTH};
        mgpt_context_info before, after;
        mgpt_run *run = NULL;
        assert_ok(mgpt_run_size(model, &options, &sizes[mode]));
        mgpt_context_get_info(context, &before);
        assert_ok(mgpt_run_create(model, &options, &run));
        mgpt_context_get_info(context, &after);
        assert_near((double)(after.memory_used - before.memory_used) / (double)sizes[mode], 1, 0.1);
        mgpt_run_destroy(run);
    }
    assert_true(2 * sizes[MGPT_INFER] < sizes[MGPT_TRAIN] && sizes[MGPT_TRAIN] < sizes[MGPT_TRAIN_BY_METHOD]);
    mgpt_model_destroy(model);
}

static void bad_batches_are_refused_before_any_work(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    mgpt_run *run = new_run(model, (mgpt_run_options){.mode = MGPT_TRAIN});
    assert_fails(mgpt_forward(run, fill_batch(&ids, 4, 7, 1)), MGPT_ERROR_ARGUMENT, "3 of 9");
    assert_fails(mgpt_forward(run, fill_batch(&ids, 1, 10, 1)), MGPT_ERROR_ARGUMENT, "9");
    assert_fails(mgpt_forward(run, fill_batch(&ids, 0, 5, 1)), MGPT_ERROR_ARGUMENT, "0");
    assert_fails(mgpt_forward(run, &(mgpt_batch){.sequences = 1}), MGPT_ERROR_ARGUMENT, "inputs");

    const mgpt_batch *batch = fill_batch(&ids, 2, 5, 1);
    ids.inputs[9] = -1;
    assert_fails(mgpt_forward(run, batch), MGPT_ERROR_ARGUMENT, "-1");
    ids.inputs[9] = TINY_VOCABULARY;
    assert_fails(mgpt_forward(run, batch), MGPT_ERROR_ARGUMENT, "11");
    ids.inputs[9] = 0;
    assert_ok(mgpt_forward(run, batch));
    ids.targets[9] = -2;
    assert_fails(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL), MGPT_ERROR_ARGUMENT, "-2");
    ids.targets[9] = TINY_VOCABULARY;
    assert_fails(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL), MGPT_ERROR_ARGUMENT, "11");
    ids.targets[9] = MGPT_UNSCORED;
    mgpt_loss_total total = {0};
    assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, &total));
    assert_int_equal(total.count, 9);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static void calls_out_of_order_are_refused(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    const mgpt_batch *batch = fill_batch(&ids, 2, 5, 1);
    for (mgpt_run_mode mode = MGPT_INFER; mode <= MGPT_TRAIN_BY_METHOD; mode++) {
        mgpt_run *run = new_run(model, (mgpt_run_options){.mode = mode});
        assert_fails(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL), MGPT_ERROR_ARGUMENT, "mgpt_");
        assert_ok(mgpt_forward(run, batch));
        assert_fails(mgpt_backward(run), MGPT_ERROR_ARGUMENT, " ");
        assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL));
        assert_fails(mgpt_calc_delta_weights(run), MGPT_ERROR_ARGUMENT, " ");
        assert_int_equal(mgpt_calc_hidden_gradient(run), mode == MGPT_TRAIN_BY_METHOD ? MGPT_OK : MGPT_ERROR_ARGUMENT);

        assert_ok(mgpt_predict(run, batch, NULL));
        assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL));
        assert_fails(mgpt_backward(run), MGPT_ERROR_ARGUMENT, " ");
        mgpt_run_destroy(run);
    }
    mgpt_model_destroy(model);
}

static void last_only_gives_the_last_row_of_each_sequence(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F64);
    mgpt_run *run = new_run(model, (mgpt_run_options){.last_only = true});
    const numbers all = logits_of(model);
    double last[2][TINY_VOCABULARY];
    assert_ok(mgpt_predict(run, fill_batch(&ids, 2, 5, 1), last));
    for (size_t sequence = 0; sequence < 2; sequence++)
        for (size_t id = 0; id < TINY_VOCABULARY; id++)
            assert_near(last[sequence][id], all.values[(5 * sequence + 4) * TINY_VOCABULARY + id], 1e-12);
    free(all.values);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static numbers forward_with(mgpt_run *run, const mgpt_noise *noise) {
    if (noise) mgpt_run_set_noise(run, *noise);
    assert_ok(mgpt_forward(run, fill_batch(&ids, 2, 5, 1)));
    return output_of(run);
}

static void dropout_is_new_in_each_training_pass_and_off_in_prediction(void **state) {
    mgpt_context *context = ((workshop *)*state)->context;
    mgpt_model *model = tiny_gpt(context, WIDTH, 0.5, MGPT_F32), *plain = tiny_gpt(context, WIDTH, 0, MGPT_F32);
    mgpt_run *run = new_run(model, (mgpt_run_options){.mode = MGPT_TRAIN});
    const mgpt_noise noise = {1, 2};
    assert_true(distance(forward_with(run, NULL), forward_with(run, NULL)) > 0.01);
    assert_near(distance(forward_with(run, &noise), forward_with(run, &noise)), 0, 0);
    assert_ok(mgpt_predict(run, fill_batch(&ids, 2, 5, 1), NULL));
    assert_near(distance(output_of(run), logits_of(model)), 0, 0);
    assert_near(distance(logits_of(plain), logits_of(model)), 0, 1e-6);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model), mgpt_model_destroy(plain);
}

static void last_only_refuses_a_last_layer_that_looks_back(void **state) {
    mgpt_layer *layers = fresh_layers(*state);
    assert_ok(mgpt_add_block(layers, "top", NULL));
    mgpt_model *model = exact_model(layers, (mgpt_shape){4, 0});
    mgpt_run *run = NULL;
    assert_fails(mgpt_run_create(model, &(mgpt_run_options){.length = 3, .last_only = true}, &run), MGPT_ERROR_ARGUMENT,
                 "top has attention");
    mgpt_model_destroy(model);
}

static void a_step_that_could_learn_nothing_is_refused(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    const mgpt_batch *batch = fill_batch(&ids, 2, 5, 1);
    mgpt_run *run = new_run(model, (mgpt_run_options){.mode = MGPT_TRAIN_BY_METHOD});
    mgpt_optimizer *optimizer = NULL;
    assert_ok(mgpt_optimizer_create(model, NULL, &optimizer));
    assert_ok(mgpt_forward(run, batch));
    assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL));
    assert_fails(mgpt_begin_step(optimizer, &run, 1, NULL), MGPT_ERROR_ARGUMENT, "mgpt_backward");
    assert_ok(mgpt_calc_hidden_gradient(run));
    assert_fails(mgpt_begin_step(optimizer, &run, 1, NULL), MGPT_ERROR_ARGUMENT, "mgpt_calc_delta_weights");
    assert_ok(mgpt_calc_delta_weights(run));
    assert_ok(mgpt_begin_step(optimizer, &run, 1, NULL));
    assert_int_equal(mgpt_optimizer_steps(optimizer), 1);
    mgpt_optimizer_destroy(optimizer);
    assert_ok(mgpt_model_freeze(model, "", true));
    assert_fails(mgpt_optimizer_create(model, NULL, &optimizer), MGPT_ERROR_ARGUMENT, "frozen");
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static mgpt_status descend(void *state, mgpt_queue *queue, const mgpt_update *update) {
    (void)state;
    return mgpt_combine(queue, 1, update->weight, -update->rate * update->gradient_scale, update->gradient,
                        update->weight);
}

static void gradients_are_cleared_for_an_optimizer_that_only_moves_weights(void **state) {
    const mgpt_optimizer_type plain = {.size = sizeof plain, .name = "plain", .update = descend};
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, WIDTH, 0, MGPT_F32);
    const mgpt_batch *batch = fill_batch(&ids, 2, 5, 1);
    mgpt_run *run = new_run(model, (mgpt_run_options){.mode = MGPT_TRAIN});
    const numbers zeros = all_gradients(model, run);
    mgpt_optimizer *optimizer = NULL;
    assert_ok(mgpt_optimizer_create(model, &(mgpt_optimizer_options){.type = &plain}, &optimizer));
    assert_ok(mgpt_forward(run, batch));
    assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, batch, NULL));
    assert_ok(mgpt_backward(run));
    assert_ok(mgpt_begin_step(optimizer, &run, 1, NULL));
    assert_ok(mgpt_update_weights(optimizer, run));
    assert_near(distance(all_gradients(model, run), zeros), 0, 0);
    mgpt_optimizer_destroy(optimizer);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static void a_norm_with_no_epsilon_takes_a_constant_row(void **state) {
    mgpt_layer *layers = fresh_layers(*state);
    mgpt_model *model = NULL;
    assert_ok(mgpt_add_norm(layers, NULL, &(mgpt_norm_options){.epsilon = MGPT_ZERO}));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input.width = 2}, &model));
    mgpt_run *run = new_run(model, (mgpt_run_options){.mode = MGPT_INFER});
    float outputs[2];
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = (float[]){1, 1}, .sequences = 1}, outputs));
    assert_near(outputs[0], 0, 0);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(a_seed_fixes_the_weights_and_zero_is_a_seed),
        workshop_test(a_model_with_no_weights_knows_its_size_and_will_not_run),
        workshop_test(borrowed_weights_are_used_in_place_and_never_written),
        workshop_test(low_precision_weights_stay_so_until_they_are_trained),
        workshop_test(a_copy_serves_while_the_original_learns),
        workshop_test(frozen_parameters_neither_move_nor_decay),
        workshop_test(snapshots_take_restore_and_swap),
        cmocka_unit_test(a_job_that_is_too_large_is_refused_before_it_allocates),
        workshop_test(the_plan_gives_the_size_and_inference_needs_least),
        workshop_test(bad_batches_are_refused_before_any_work),
        workshop_test(calls_out_of_order_are_refused),
        workshop_test(last_only_gives_the_last_row_of_each_sequence),
        workshop_test(dropout_is_new_in_each_training_pass_and_off_in_prediction),
        workshop_test(last_only_refuses_a_last_layer_that_looks_back),
        workshop_test(a_step_that_could_learn_nothing_is_refused),
        workshop_test(gradients_are_cleared_for_an_optimizer_that_only_moves_weights),
        workshop_test(a_norm_with_no_epsilon_takes_a_constant_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
