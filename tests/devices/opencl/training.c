/* Training on OpenCL follows the CPU's loss curve, and only the batch and the loss cross to and from the device. */
#include "devices/opencl/twins.h"

#include <math.h>

enum { STEPS = 100, VOCABULARY = 13, SEQUENCES = 4, LENGTH = 12, ROWS = SEQUENCES * LENGTH, CONTEXT = 3 };

/* A text that can be learned: each token follows from the one before it, but for a tenth that are random. */
static mgpt_batch text_batch(id_batch *ids, size_t context, size_t length, uint64_t seed) {
    int32_t text[ROWS + CONTEXT] = {(int32_t)test_below(&seed, VOCABULARY)};
    for (size_t i = 1; i < COUNT_OF(text); i++)
        text[i] = test_below(&seed, 10) ? (text[i - 1] * 2 + 3) % VOCABULARY : (int32_t)test_below(&seed, VOCABULARY);
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < context; i++) ids->inputs[row * context + i] = text[row + i];
        ids->targets[row] = text[row + context];
    }
    return (mgpt_batch){.inputs = ids->inputs, .targets = ids->targets, .sequences = ROWS / length, .length = length};
}

static mgpt_trainer *new_trainer(mgpt_model *model, size_t length, mgpt_optimizer_options optimizer) {
    const mgpt_trainer_options options = {
        .loss = MGPT_CROSS_ENTROPY, .sequences = ROWS / length, .length = length, .optimizer = optimizer};
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    return trainer;
}

static void assert_same_falling_curve(double curves[SIDES][STEPS]) {
    double gap = 0, first = 0, last = 0;
    for (size_t step = 0; step < STEPS; step++) {
        assert_near(curves[OPENCL][step], curves[CPU][step], 1e-4);
        gap = fmax(gap, fabs(curves[OPENCL][step] - curves[CPU][step]));
    }
    for (size_t i = 0; i < 10; i++) first += curves[OPENCL][i] / 10, last += curves[OPENCL][STEPS - 1 - i] / 10;
    print_message("loss %.3f to %.3f, at most %.1e from the CPU's\n", first, last, gap);
    assert_true(last < 0.7 * first);
}

static void compare_curves(twins *pair, size_t context, size_t length, mgpt_optimizer_options optimizer) {
    double curves[SIDES][STEPS];
    FOR_BOTH(side) {
        mgpt_trainer *trainer = new_trainer(pair->models[side], length, optimizer);
        for (size_t step = 0; step < STEPS; step++) {
            id_batch ids;
            const mgpt_batch batch = text_batch(&ids, context, length, step + 1);
            mgpt_step_report report;
            assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
            curves[side][step] = report.loss;
        }
        mgpt_trainer_destroy(trainer);
    }
    assert_same_falling_curve(curves);
    clear_twins(pair);
}

static void the_mlp_follows_the_cpu(void **state) {
    twins *pair = *state;
    const mgpt_mlp_options mlp = {.vocabulary = VOCABULARY, .context = CONTEXT, .width = 7, .hidden = 33};
    const mgpt_optimizer_options optimizers[] = {{.learning_rate = 0.01}, {.type = mgpt_sgd(), .learning_rate = 0.1}};
    for (size_t i = 0; i < COUNT_OF(optimizers); i++) {
        FOR_BOTH(side) assert_ok(mgpt_mlp_create(pair->contexts[side], &mlp, NULL, &pair->models[side]));
        compare_curves(pair, CONTEXT, 1, optimizers[i]);
    }
}

static void a_head_that_works_in_chunks_follows_the_cpu(void **state) {
    twins *pair = *state;
    const mgpt_mlp_options mlp = {.vocabulary = 1100, .context = CONTEXT, .width = 3, .hidden = 5};
    FOR_BOTH(side) assert_ok(mgpt_mlp_create(pair->contexts[side], &mlp, NULL, &pair->models[side]));
    compare_curves(pair, CONTEXT, 1, (mgpt_optimizer_options){.type = mgpt_sgd(), .learning_rate = 0.1});
}

static mgpt_optimizer_options make_gpts(twins *pair, mgpt_architecture architecture) {
    const mgpt_gpt_options gpt = {.architecture = architecture,
                                  .vocabulary = VOCABULARY,
                                  .context = LENGTH,
                                  .width = 16,
                                  .blocks = 1 + (architecture == MGPT_GPT2),
                                  .heads = 2,
                                  .kv_heads = architecture == MGPT_LLAMA ? 1 : 2,
                                  .dropout = 0.1};
    FOR_BOTH(side) assert_ok(mgpt_gpt_create(pair->contexts[side], &gpt, NULL, &pair->models[side]));
    return (mgpt_optimizer_options){
        .type = architecture == MGPT_MODERN ? mgpt_muon() : mgpt_adam(), .learning_rate = 0.005, .clip_norm = 1};
}

static void each_gpt_follows_the_cpu(void **state) {
    for (mgpt_architecture architecture = MGPT_MODERN; architecture <= MGPT_LLAMA; architecture++)
        compare_curves(*state, 1, LENGTH, make_gpts(*state, architecture));
}

static void the_streaming_block_follows_the_cpu(void **state) {
    twins *pair = *state;
    const mgpt_block_options block = {.attention = {.heads = 2, .window = 10, .rotary_base = 100},
                                      .feed_forward.activation = MGPT_SWISH,
                                      .norm_after = true};
    FOR_BOTH(side) {
        assert_ok(mgpt_add_linear(pair->layers[side], NULL, &(mgpt_linear_options){.outputs = 16}));
        for (size_t i = 0; i < 2; i++) assert_ok(mgpt_add_block(pair->layers[side], NULL, &block));
        assert_ok(mgpt_add_linear(pair->layers[side], NULL, &(mgpt_linear_options){.outputs = 1}));
    }
    make_twins(pair, (mgpt_shape){1, 0}, MGPT_F32);
    double curves[SIDES][STEPS];
    FOR_BOTH(side) {
        /* With one slot filled, the gradient of q and k is 0 but for rounding, which Adam's usual epsilon would turn
         * into a full step. */
        const mgpt_trainer_options options = {
            .loss = MGPT_MSE, .sequences = 1, .optimizer = {.learning_rate = 0.003, .epsilon = 1e-3}};
        mgpt_trainer *trainer = NULL;
        mgpt_stream *stream = NULL;
        assert_ok(mgpt_trainer_create(pair->models[side], &options, &trainer));
        assert_ok(mgpt_stream_create(pair->models[side], 0, &stream));
        for (size_t step = 0; step < STEPS; step++) {
            const float now = sinf(0.6F * (float)step), next = sinf(0.6F * (float)(step + 1));
            const mgpt_batch batch = {.inputs = &now, .targets = &next, .sequences = 1, .streams = &stream};
            mgpt_step_report report;
            assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
            assert_ok(mgpt_stream_advance(stream, 1));
            curves[side][step] = report.loss;
        }
        mgpt_stream_destroy(stream);
        mgpt_trainer_destroy(trainer);
    }
    assert_same_falling_curve(curves);
}

static void a_step_moves_only_the_batch_and_the_loss(void **state) {
    twins *pair = *state;
    for (mgpt_architecture architecture = MGPT_MODERN; architecture <= MGPT_LLAMA; architecture++, clear_twins(pair)) {
        const mgpt_optimizer_options optimizer = make_gpts(pair, architecture);
        mgpt_trainer *trainer = new_trainer(pair->models[OPENCL], LENGTH, optimizer);
        id_batch ids;
        const mgpt_batch batch = text_batch(&ids, 1, LENGTH, 1);
        assert_ok(mgpt_trainer_step(trainer, &batch, 1, NULL));
        spy = (driver_spy){.uploads = 0};
        assert_ok(mgpt_trainer_step(trainer, &batch, 1, NULL));
        assert_int_equal(spy.uploads, 2);
        assert_int_equal(spy.uploaded_bytes, sizeof(int32_t) * 2 * ROWS);
        assert_int_equal(spy.downloads, 2); /* Each row's loss, and the gradient's norm in two parts at most. */
        assert_in_range(spy.downloaded_bytes, sizeof(float) * (ROWS + 1), sizeof(float) * (ROWS + 2));
        assert_int_equal(spy.buffers_made, 0);
        mgpt_trainer_destroy(trainer);
    }
}

static numbers weights_after_steps(twins *pair) {
    const mgpt_optimizer_options optimizer = make_gpts(pair, MGPT_GPT2);
    mgpt_trainer *trainer = new_trainer(pair->models[OPENCL], LENGTH, optimizer);
    for (uint64_t step = 1; step <= 3; step++) {
        id_batch ids;
        const mgpt_batch batch = text_batch(&ids, 1, LENGTH, step);
        assert_ok(mgpt_trainer_step(trainer, &batch, 1, NULL));
    }
    const numbers weights = all_weights(pair->models[OPENCL]);
    mgpt_trainer_destroy(trainer);
    clear_twins(pair);
    return weights;
}

static void the_same_seed_gives_the_same_bits(void **state) {
    const numbers first = weights_after_steps(*state);
    assert_near(distance(first, weights_after_steps(*state)), 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        twins_test(the_mlp_follows_the_cpu),
        twins_test(a_head_that_works_in_chunks_follows_the_cpu),
        twins_test(each_gpt_follows_the_cpu),
        twins_test(the_streaming_block_follows_the_cpu),
        twins_test(a_step_moves_only_the_batch_and_the_loss),
        twins_test(the_same_seed_gives_the_same_bits),
    };
    require_a_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
