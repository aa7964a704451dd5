/* Random stacks of layers pass the gradient check, and give the same numbers however they are run. */
#include "support/networks.h"

#include <stdlib.h>

enum { STACKS = 40, SEQUENCES = 2, LENGTH = 3, MAX_WIDTH = 6 };

static bool toss(uint64_t *random) { return test_below(random, 2); }

static size_t any_width(uint64_t *random) { return 3 + test_below(random, MAX_WIDTH - 2); }

/* A ReLU's corner could fall between the two points of a finite difference. */
static mgpt_activation smooth_activation(uint64_t *random) {
    const mgpt_activation functions[] = {MGPT_IDENTITY, MGPT_TANH, MGPT_SIGMOID, MGPT_GELU, MGPT_SWISH};
    return functions[test_below(random, COUNT_OF(functions))];
}

static mgpt_block_options random_block(uint64_t *random) {
    mgpt_block_options block = {.attention.kv_heads = 1 + test_below(random, 2)};
    block.attention.heads = block.attention.kv_heads * (1 + test_below(random, 2));
    block.attention.head_size = toss(random) ? 2 : 4;
    block.attention.window = test_below(random, LENGTH + 1);
    block.attention.rotary_base = toss(random) ? 100 : 0;
    block.attention.norm_qk = toss(random);
    block.attention.projections.no_bias = toss(random);
    block.feed_forward.hidden = any_width(random);
    block.feed_forward.activation = toss(random) ? MGPT_SWIGLU : smooth_activation(random);
    block.feed_forward.projections.lora.rank = test_below(random, 2);
    block.norm.rms = toss(random);
    block.norm_after = toss(random);
    block.dropout = toss(random) ? 0.2 : 0;
    return block;
}

/* Adds up to three layers to an input of `width`, and returns the width of their output. */
static size_t add_random_layers(mgpt_layer *parent, size_t width, int depth, uint64_t *random) {
    for (size_t count = 1 + test_below(random, 3); count; count--) {
        const mgpt_block_options block = random_block(random);
        switch (test_below(random, depth ? 10 : 8)) {
        case 0: assert_ok(mgpt_add_activation(parent, NULL, smooth_activation(random))); break;
        case 1: assert_ok(mgpt_add_dropout(parent, NULL, 0.3)); break;
        case 2:
            assert_ok(mgpt_add_norm(parent, NULL, &(mgpt_norm_options){.rms = toss(random), .epsilon = 0.1}));
            break;
        case 3: assert_ok(mgpt_add_positions(parent, NULL, &(mgpt_positions_options){.length = LENGTH})); break;
        case 4: assert_ok(mgpt_add_mha(parent, NULL, &block.attention)); break;
        case 5: assert_ok(mgpt_add_feed_forward(parent, NULL, &block.feed_forward)); break;
        case 6: assert_ok(mgpt_add_block(parent, NULL, &block)); break;
        case 7:
            width = any_width(random);
            assert_ok(mgpt_add_linear(parent, NULL, &(mgpt_linear_options){.outputs = width}));
            break;
        case 8:
            assert_ok(mgpt_add_sequence(parent, NULL));
            width = add_random_layers(mgpt_last_part(parent), width, depth - 1, random);
            break;
        default:
            assert_ok(mgpt_add_residual(parent, NULL));
            if (add_random_layers(mgpt_last_part(parent), width, depth - 1, random) != width)
                assert_ok(mgpt_add_linear(mgpt_last_part(parent), NULL, &(mgpt_linear_options){.outputs = width}));
        }
    }
    return width;
}

static mgpt_shape add_random_stack(mgpt_layer *layers, uint64_t seed) {
    const size_t width = any_width(&seed);
    assert_ok(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = width}));
    add_random_layers(layers, width, 2, &seed);
    return (mgpt_shape){any_width(&seed), 0};
}

static void random_stacks_pass_the_gradient_check(void **state) {
    for (uint64_t seed = 0; seed < STACKS; seed++) {
        mgpt_layer *layers = fresh_layers(*state);
        const mgpt_gradcheck_options options = {.input = add_random_stack(layers, seed), .seed = seed};
        if (mgpt_check_gradients(layers, &options, NULL) != MGPT_OK)
            fail_test("stack %d: %s", (int)seed, mgpt_last_error());
    }
}

static const mgpt_batch *real_batch(void) {
    static double inputs[SEQUENCES * LENGTH * MAX_WIDTH], targets[COUNT_OF(inputs)];
    static const mgpt_batch batch = {.inputs = inputs, .targets = targets, .sequences = SEQUENCES, .length = LENGTH};
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) inputs[i] = test_uniform(&random), targets[i] = test_uniform(&random);
    return &batch;
}

static mgpt_run *new_run(const mgpt_model *model, mgpt_run_mode mode) {
    mgpt_run *run = NULL;
    assert_ok(
        mgpt_run_create(model, &(mgpt_run_options){.mode = mode, .sequences = SEQUENCES, .length = LENGTH}, &run));
    return run;
}

static numbers outputs_in(const mgpt_model *model, mgpt_run_mode mode) {
    const size_t count = SEQUENCES * LENGTH * mgpt_model_get_info(model).output.width;
    const numbers outputs = {checked_calloc(count, sizeof(double)), count};
    mgpt_run *run = new_run(model, mode);
    assert_ok(mgpt_predict(run, real_batch(), outputs.values));
    mgpt_run_destroy(run);
    return outputs;
}

static numbers gradients_in(const mgpt_model *model, mgpt_run_mode mode) {
    mgpt_run *run = new_run(model, mode);
    assert_ok(mgpt_forward(run, real_batch()));
    assert_ok(mgpt_calc_loss(run, MGPT_MSE, real_batch(), NULL));
    if (mode == MGPT_TRAIN) {
        assert_ok(mgpt_backward(run));
    } else {
        assert_ok(mgpt_calc_hidden_gradient(run));
        assert_ok(mgpt_calc_delta_weights(run));
    }
    const numbers gradients = all_gradients(model, run);
    mgpt_run_destroy(run);
    return gradients;
}

/* The modes share memory between layers in different ways, so a fault in a plan shows here. */
static void every_mode_gives_the_same_numbers(void **state) {
    for (uint64_t seed = 0; seed < 5 * STACKS; seed++) {
        mgpt_layer *layers = fresh_layers(*state);
        mgpt_model *model = exact_model(layers, add_random_stack(layers, seed));
        assert_near(distance(outputs_in(model, MGPT_INFER), outputs_in(model, MGPT_TRAIN_BY_METHOD)), 0, 0);
        assert_near(distance(gradients_in(model, MGPT_TRAIN), gradients_in(model, MGPT_TRAIN_BY_METHOD)), 0, 1e-11);
        mgpt_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(random_stacks_pass_the_gradient_check),
        workshop_test(every_mode_gives_the_same_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
