/* The trainer: the same gradient however the work is divided, and no harm from a failure. */
#include "support/allocator.h"
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 16, LENGTH = TINY_LENGTH };

static id_batch ids;

typedef struct session {
    mgpt_context *context;
    mgpt_model *model;
    mgpt_trainer *trainer;
    mgpt_step_report report;
} session;

static session start_in(mgpt_context *context, mgpt_dtype dtype, double dropout, mgpt_trainer_options options) {
    session s = {.context = context, .model = tiny_gpt(context, WIDTH, dropout, dtype)};
    options.loss = MGPT_CROSS_ENTROPY;
    options.length = LENGTH;
    assert_ok(mgpt_trainer_create(s.model, &options, &s.trainer));
    return s;
}

/* Descent at a rate of 1, so that the weights show the gradient. */
static session start_descent(size_t threads, size_t sequences, double dropout) {
    const mgpt_trainer_options options = {.sequences = sequences,
                                          .optimizer = {.type = mgpt_sgd(), .learning_rate = 1}};
    return start_in(new_context(threads), MGPT_F64, dropout, options);
}

static session start_muon(size_t threads, uint64_t seed) {
    const mgpt_optimizer_options muon = {.type = mgpt_muon(), .clip_norm = 1, .schedule.warmup_steps = 20};
    return start_in(new_context(threads), MGPT_F32, 0.1,
                    (mgpt_trainer_options){.sequences = 24, .optimizer = muon, .seed = seed});
}

static void take_steps(session *s, int first, int end) {
    for (int step = first; step < end; step++)
        assert_ok(mgpt_trainer_step(s->trainer, fill_batch(&ids, 24, LENGTH, step), 1, &s->report));
}

static numbers finish(session s) {
    const numbers weights = all_weights(s.model);
    mgpt_trainer_destroy(s.trainer);
    mgpt_model_destroy(s.model);
    mgpt_context_destroy(s.context);
    return weights;
}

static numbers after_one_step(session s, const mgpt_batch *batches, size_t count) {
    assert_ok(mgpt_trainer_step(s.trainer, batches, count, NULL));
    return finish(s);
}

/* The starting weights less the gradient of the mean loss, with no optimizer and no trainer. */
static numbers descended_by_hand(const mgpt_batch *batches, size_t count) {
    session s = start_descent(1, 1, 0);
    mgpt_run *run = NULL;
    size_t scored = 0;
    assert_ok(mgpt_run_create(s.model, &(mgpt_run_options){.mode = MGPT_TRAIN, .sequences = MAX_BATCH_ROWS}, &run));
    for (size_t i = 0; i < count; i++) {
        mgpt_loss_total total = {0};
        assert_ok(mgpt_forward(run, &batches[i]));
        assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, &batches[i], &total));
        assert_ok(mgpt_backward(run));
        scored += total.count;
    }
    const numbers gradients = all_gradients(s.model, run);
    mgpt_run_destroy(run);
    const numbers weights = finish(s);
    for (size_t i = 0; i < weights.count; i++) weights.values[i] -= gradients.values[i] / (double)scored;
    free(gradients.values);
    return weights;
}

static void any_batch_on_any_threads_gives_the_same_gradient(void **state) {
    (void)state;
    const size_t cases[][3] = {{1, 7, 7}, {2, 1, 1}, {3, 2, 2}, {3, 47, 47}, {2, 16, 47}, {5, 48, 3}, {1, 2, 7}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const size_t threads = cases[i][0], planned = cases[i][1], given = cases[i][2];
        const mgpt_batch *batch = fill_batch(&ids, given, LENGTH, i);
        assert_near(distance(after_one_step(start_descent(threads, planned, 0), batch, 1), descended_by_hand(batch, 1)),
                    0, 1e-12);
        assert_near(distance(after_one_step(start_descent(threads, planned, 0.3), batch, 1),
                             after_one_step(start_descent(1, given, 0.3), batch, 1)),
                    0, 1e-12);
    }
}

static void accumulated_batches_give_the_gradient_of_one_large_batch(void **state) {
    (void)state;
    const mgpt_batch whole = *fill_batch(&ids, 6, LENGTH, 1);
    for (size_t i = 0; i < 3 * LENGTH; i++)
        if (i < LENGTH || i % 4) ids.targets[i] = MGPT_UNSCORED;
    mgpt_batch parts[3];
    for (size_t i = 0, first = 0; i < 3; first += ++i * LENGTH)
        parts[i] = (mgpt_batch){
            .inputs = ids.inputs + first, .targets = ids.targets + first, .sequences = i + 1, .length = LENGTH};
    assert_near(distance(after_one_step(start_descent(2, 3, 0), parts, 3), descended_by_hand(&whole, 1)), 0, 1e-12);

    parts[2].length = 4;
    assert_near(distance(after_one_step(start_descent(2, 3, 0), parts, 3), descended_by_hand(parts, 3)), 0, 1e-12);
}

static void a_batch_of_missing_values_moves_nothing(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_linear(shop->layers, NULL, &(mgpt_linear_options){.outputs = 1}));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 0});
    mgpt_trainer *trainer = NULL;
    mgpt_step_report report;
    double value = 3;
    const mgpt_batch batch = {.inputs = (double[]){1}, .targets = &value, .sequences = 1, .nan_is_unscored = true};
    assert_ok(mgpt_trainer_create(model, &(mgpt_trainer_options){.loss = MGPT_MSE}, &trainer));
    assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
    const numbers before = all_weights(model);
    value = NAN;
    assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
    assert_int_equal(report.step, 2);
    assert_int_equal(report.scored, 0);
    assert_near(distance(all_weights(model), before), 0, 0);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

/* With weights that stand still and one batch, only the masks can change the loss. */
static void each_step_draws_new_dropout_masks(void **state) {
    (void)state;
    for (int drops = 0; drops < 2; drops++) {
        const mgpt_trainer_options still = {.optimizer = {.type = mgpt_sgd(), .learning_rate = MGPT_ZERO}};
        session s = start_in(new_context(1), MGPT_F64, drops ? 0.5 : 0, still);
        double losses[3];
        for (size_t step = 0; step < COUNT_OF(losses); step++) {
            assert_ok(mgpt_trainer_step(s.trainer, fill_batch(&ids, 4, LENGTH, 1), 1, &s.report));
            losses[step] = s.report.loss;
            for (size_t earlier = 0; earlier < step; earlier++)
                assert_int_equal(fabs(losses[step] - losses[earlier]) > 1e-6, drops);
        }
        free(finish(s).values);
    }
}

/* Cross-entropy once more, but with 64-bit targets. */
static mgpt_status own_cross_entropy(void *user, const void *outputs, const void *targets, size_t rows, void *gradient,
                                     mgpt_loss_total *total) {
    if (*(const bool *)user) return MGPT_FAIL(MGPT_ERROR_IO, "the loss failed");
    for (size_t row = 0; row < rows; row++) {
        const double *logits = (const double *)outputs + row * TINY_VOCABULARY;
        const int64_t target = ((const int64_t *)targets)[row];
        if (target == MGPT_UNSCORED) continue;
        double sum = 0;
        for (int64_t id = 0; id < TINY_VOCABULARY; id++) sum += exp(logits[id]);
        for (int64_t id = 0; gradient && id < TINY_VOCABULARY; id++)
            ((double *)gradient)[row * TINY_VOCABULARY + id] = exp(logits[id]) / sum - (id == target);
        total->sum += log(sum) - logits[target];
        total->count++;
    }
    return MGPT_OK;
}

static void a_loss_of_ones_own_trains_as_the_same_built_in_one(void **state) {
    (void)state;
    enum { SEQUENCES = 70 };
    static int64_t targets[SEQUENCES * LENGTH];
    mgpt_batch batch = *fill_batch(&ids, SEQUENCES, LENGTH, 3);
    for (size_t i = 0; i < COUNT_OF(targets); i++) targets[i] = ids.targets[i] = i % 5 ? ids.targets[i] : MGPT_UNSCORED;
    batch.targets = targets;

    bool fails = true;
    mgpt_trainer_options options = {.loss = MGPT_MSE,
                                    .length = LENGTH,
                                    .optimizer = {.type = mgpt_sgd(), .learning_rate = 1},
                                    .custom_loss = {own_cross_entropy, sizeof *targets, &fails}};
    session s = {.context = new_context(2)};
    s.model = tiny_gpt(s.context, WIDTH, 0, MGPT_F64);
    assert_fails(mgpt_trainer_create(s.model, &options, &s.trainer), MGPT_ERROR_ARGUMENT, "one loss");
    options.loss = 0;
    assert_ok(mgpt_trainer_create(s.model, &options, &s.trainer));
    assert_fails(mgpt_trainer_step(s.trainer, &batch, 1, NULL), MGPT_ERROR_IO, "the loss failed");

    fails = false;
    mgpt_loss_total total = {0};
    assert_ok(mgpt_trainer_evaluate(s.trainer, &batch, &total));
    assert_ok(mgpt_trainer_step(s.trainer, &batch, 1, &s.report));
    assert_int_equal(s.report.scored, COUNT_OF(targets) * 4 / 5);
    assert_near(mgpt_mean_loss(total), s.report.loss, 1e-12);
    assert_near(distance(finish(s), descended_by_hand(&ids.batch, 1)), 0, 1e-12);
}

static numbers four_steps(size_t threads, uint64_t seed) {
    session s = start_muon(threads, seed);
    take_steps(&s, 0, 4);
    return finish(s);
}

static void the_seed_and_thread_count_fix_every_bit(void **state) {
    (void)state;
    assert_near(distance(four_steps(3, 0), four_steps(3, 0)), 0, 0);
    assert_true(distance(four_steps(3, 0), four_steps(3, 1)) > 0);
}

static void validation_and_failed_steps_leave_the_run_as_it_was(void **state) {
    (void)state;
    session s = start_muon(2, 0);
    take_steps(&s, 0, 2);
    static float outputs[50 * LENGTH * TINY_VOCABULARY];
    mgpt_loss_total total = {0};
    assert_ok(mgpt_trainer_evaluate(s.trainer, fill_batch(&ids, 50, LENGTH, 9), &total));
    assert_ok(mgpt_trainer_predict(s.trainer, &ids.batch, outputs));

    ids.inputs[50 * LENGTH - 1] = TINY_VOCABULARY;
    assert_fails(mgpt_trainer_step(s.trainer, &ids.batch, 1, NULL), MGPT_ERROR_ARGUMENT, "11");

    float gain[WIDTH], spoiled[WIDTH] = {NAN};
    const mgpt_parameter parameter = parameter_named(s.model, "norm.gain");
    assert_ok(mgpt_model_read(s.model, parameter, MGPT_F32, gain));
    assert_ok(mgpt_model_write(s.model, parameter, MGPT_F32, spoiled));
    assert_fails(mgpt_trainer_step(s.trainer, fill_batch(&ids, 24, LENGTH, 9), 1, NULL), MGPT_ERROR_NUMERIC, "step 3");
    assert_ok(mgpt_model_write(s.model, parameter, MGPT_F32, gain));

    take_steps(&s, 2, 4);
    assert_near(distance(finish(s), four_steps(2, 0)), 0, 0);
}

static void copy_tensor(mgpt_tensor from, mgpt_tensor to) {
    static float values[4 * WIDTH * WIDTH];
    if (!mgpt_present(from)) return;
    assert_ok(mgpt_tensor_read(from, values));
    assert_ok(mgpt_tensor_write(to, values));
}

static void weights_moments_and_steps_resume_a_run_exactly(void **state) {
    (void)state;
    session stopped = start_muon(2, 0), resumed = start_muon(2, 0);
    take_steps(&stopped, 0, 2);
    const mgpt_optimizer *from = mgpt_trainer_optimizer(stopped.trainer);
    mgpt_optimizer *to = mgpt_trainer_optimizer(resumed.trainer);
    mgpt_optimizer_set_steps(to, mgpt_optimizer_steps(from));
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(stopped.model).parameter_count; p++) {
        float values[4 * WIDTH * WIDTH];
        assert_ok(mgpt_model_read(stopped.model, p, MGPT_F32, values));
        assert_ok(mgpt_model_write(resumed.model, p, MGPT_F32, values));
        for (size_t i = 0; i < MGPT_MAX_MOMENTS; i++)
            copy_tensor(mgpt_optimizer_moment(from, p, i), mgpt_optimizer_moment(to, p, i));
    }
    free(finish(stopped).values);
    take_steps(&resumed, 2, 4);
    assert_near(distance(finish(resumed), four_steps(2, 0)), 0, 0);
}

static void evaluation_is_the_loss_of_the_predictions(void **state) {
    (void)state;
    enum { ROWS = 23 * LENGTH };
    session s = start_in(new_context(3), MGPT_F64, 0.5, (mgpt_trainer_options){.sequences = 5, .evaluate_only = true});
    static double logits[ROWS][TINY_VOCABULARY];
    mgpt_loss_total total = {100, 1};
    assert_ok(mgpt_trainer_evaluate(s.trainer, fill_batch(&ids, 23, LENGTH, 1), &total));
    assert_ok(mgpt_trainer_predict(s.trainer, &ids.batch, logits));
    double expected = 100;
    for (size_t row = 0; row < ROWS; row++) {
        double sum = 0;
        for (size_t id = 0; id < TINY_VOCABULARY; id++) sum += exp(logits[row][id]);
        expected += log(sum) - logits[row][ids.targets[row]];
    }
    assert_near(total.sum, expected, 1e-9);
    assert_int_equal(total.count, 1 + ROWS);
    assert_fails(mgpt_trainer_step(s.trainer, &ids.batch, 1, NULL), MGPT_ERROR_ARGUMENT, "evaluate_only");
    free(finish(s).values);
}

static void a_missing_target_is_an_error_unless_the_batch_allows_it(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_activation(shop->layers, NULL, MGPT_IDENTITY));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){2, 0});
    mgpt_trainer *trainer = NULL;
    assert_fails(mgpt_trainer_create(model, NULL, &trainer), MGPT_ERROR_ARGUMENT, "loss");
    assert_ok(mgpt_trainer_create(model, &(mgpt_trainer_options){.loss = MGPT_MSE, .evaluate_only = true}, &trainer));
    mgpt_batch batch = {.inputs = (double[]){1, 2, 3, 4}, .targets = (double[]){0, NAN, 1, 1}, .sequences = 2};
    mgpt_loss_total total = {0};
    assert_int_not_equal(mgpt_trainer_evaluate(trainer, &batch, &total), MGPT_OK);
    batch.nan_is_unscored = true;
    assert_ok(mgpt_trainer_evaluate(trainer, &batch, &total));
    assert_near(mgpt_mean_loss(total), (1 + 4 + 9) / 3.0, 1e-12);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

static void steps_allocate_nothing_and_a_profile_times_them(void **state) {
    (void)state;
    const mgpt_optimizer_type *types[] = {mgpt_adam(), mgpt_sgd(), mgpt_muon()};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        test_heap heap = {0};
        mgpt_context *context = NULL;
        assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = i + 1, .allocator = test_allocator(&heap)},
                                      &context));
        session s =
            start_in(context, MGPT_F32, 0.1, (mgpt_trainer_options){.optimizer.type = types[i], .profile = true});
        const size_t calls = heap.calls;
        take_steps(&s, 0, 2);
        assert_ok(mgpt_trainer_evaluate(s.trainer, &ids.batch, &(mgpt_loss_total){0}));
        assert_int_equal(heap.calls, calls);

        const mgpt_layer *block = mgpt_part(mgpt_model_get_info(s.model).layers, 2);
        for (mgpt_method method = MGPT_FORWARD; method < MGPT_METHOD_COUNT; method++)
            assert_true(mgpt_trainer_seconds(s.trainer, block, method) > 0);
        free(finish(s).values);
    }
}

static mgpt_status use_everything(mgpt_context *context, void *user) {
    (void)user;
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .length = 3, .optimizer.type = mgpt_muon()};
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    mgpt_snapshot *snapshot = NULL;
    mgpt_stream *stream = NULL;
    const uint16_t table[TINY_VOCABULARY * 4] = {0};
    MGPT_TRY(create_tiny_gpt(context, 4, 0.1, MGPT_F32, &model));
    mgpt_status status = mgpt_model_write(model, 1, MGPT_BF16, table);
    if (status == MGPT_OK) status = mgpt_trainer_create(model, &options, &trainer);
    if (status == MGPT_OK) status = mgpt_snapshot_create(model, &snapshot);
    if (status == MGPT_OK) status = mgpt_stream_create(model, 0, &stream);

    mgpt_model *copy = NULL;
    if (status == MGPT_OK) status = mgpt_model_copy(model, &copy);
    mgpt_model_destroy(copy);

    /* Whatever failed, the model still trains. */
    if (!trainer) assert_ok(mgpt_trainer_create(model, &options, &trainer));
    assert_ok(mgpt_trainer_step(trainer, fill_batch(&ids, 2, 3, 1), 1, NULL));
    mgpt_stream_destroy(stream);
    mgpt_snapshot_destroy(snapshot);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    return status;
}

static mgpt_status check_a_gradient(mgpt_context *context, void *user) {
    mgpt_layer *layers = NULL;
    MGPT_TRY(mgpt_sequence_create(context, &layers));
    mgpt_status status = mgpt_add_mha(layers, NULL, &(mgpt_mha_options){.window = 2});
    if (status == MGPT_OK) status = mgpt_check_gradients(layers, user, NULL);
    mgpt_sequence_destroy(layers);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    mgpt_gradcheck_options check = {.input = {2, 0}, .loss = MGPT_MSE, .streaming = true, .past = 1};
    assert_true(fail_each_allocation(&(mgpt_context_options){.threads = 2}, use_everything, NULL) > 20);
    assert_true(fail_each_allocation(NULL, check_a_gradient, &check) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_batch_on_any_threads_gives_the_same_gradient),
        cmocka_unit_test(accumulated_batches_give_the_gradient_of_one_large_batch),
        workshop_test(a_batch_of_missing_values_moves_nothing),
        cmocka_unit_test(each_step_draws_new_dropout_masks),
        cmocka_unit_test(a_loss_of_ones_own_trains_as_the_same_built_in_one),
        cmocka_unit_test(the_seed_and_thread_count_fix_every_bit),
        cmocka_unit_test(validation_and_failed_steps_leave_the_run_as_it_was),
        cmocka_unit_test(weights_moments_and_steps_resume_a_run_exactly),
        cmocka_unit_test(evaluation_is_the_loss_of_the_predictions),
        workshop_test(a_missing_target_is_an_error_unless_the_batch_allows_it),
        cmocka_unit_test(steps_allocate_nothing_and_a_profile_times_them),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
