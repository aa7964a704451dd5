/* The four methods of every layer on OpenCL against float64 on the CPU, at odd sizes and at gpt-small's. */
#include "devices/opencl/twins.h"

#include <math.h>

/* As a share of a tensor's largest element. */
static const double tolerance = 2e-5;
static double worst;

#define assert_agree(actual, expected) check_agree((actual), (expected), __LINE__)

static void check_agree(mgpt_tensor actual, mgpt_tensor expected, int line) {
    const double error = relative_error(actual, expected);
    check_near(error, 0, tolerance, __FILE__, line);
    worst = fmax(worst, error);
}

typedef struct pass {
    mgpt_run *run;
    mgpt_optimizer *optimizer;
    mgpt_batch batch;
} pass;

/* `streams` is NULL, or holds each side's. */
static void compare_methods(twins *pair, size_t sequences, size_t length, mgpt_stream *streams[SIDES][2]) {
    const mgpt_model_info info = mgpt_model_get_info(pair->models[CPU]);
    const mgpt_run_options options = {
        .mode = MGPT_TRAIN_BY_METHOD, .sequences = sequences, .length = length, .input_gradient = !info.input.symbols};
    /* An epsilon near the gradients' own size keeps Adam from magnifying the rounding of the smallest. */
    const mgpt_optimizer_options adam = {.learning_rate = 0.1, .epsilon = 0.1, .weight_decay = 0.1};
    pass on[SIDES];
    FOR_BOTH(side) {
        on[side] = (pass){.batch = random_batch(pair->models[side], sequences, length, 7)};
        on[side].batch.streams = streams ? streams[side] : NULL;
        assert_ok(mgpt_run_create(pair->models[side], &options, &on[side].run));
        assert_ok(mgpt_optimizer_create(pair->models[side], &adam, &on[side].optimizer));
        assert_ok(mgpt_forward(on[side].run, &on[side].batch));
    }
    assert_agree(mgpt_run_output(on[OPENCL].run), mgpt_run_output(on[CPU].run));

    FOR_BOTH(side) {
        assert_ok(mgpt_calc_loss(on[side].run, MGPT_MSE, &on[side].batch, NULL));
        assert_ok(mgpt_calc_hidden_gradient(on[side].run));
        assert_ok(mgpt_calc_delta_weights(on[side].run));
    }
    if (options.input_gradient)
        assert_agree(mgpt_run_input_gradient(on[OPENCL].run), mgpt_run_input_gradient(on[CPU].run));
    for (mgpt_parameter p = 1; p <= info.parameter_count; p++)
        assert_agree(mgpt_gradient(on[OPENCL].run, p), mgpt_gradient(on[CPU].run, p));

    FOR_BOTH(side) {
        assert_ok(mgpt_begin_step(on[side].optimizer, &on[side].run, 1, NULL));
        assert_ok(mgpt_update_weights(on[side].optimizer, on[side].run));
    }
    for (mgpt_parameter p = 1; p <= info.parameter_count; p++) {
        assert_agree(mgpt_weight(on[OPENCL].run, p), mgpt_weight(on[CPU].run, p));
        assert_agree(mgpt_gradient(on[OPENCL].run, p), mgpt_gradient(on[CPU].run, p));
    }
    FOR_BOTH(side) {
        mgpt_optimizer_destroy(on[side].optimizer);
        mgpt_run_destroy(on[side].run);
        free_batch(on[side].batch);
    }
}

typedef struct sizes {
    size_t sequences, length, width, heads, vocabulary;
} sizes;

/* Adds layer `index` of all that there are, or returns false past the last. */
static bool add_layer(mgpt_layer *to, size_t index, sizes size, mgpt_shape *input) {
    const mgpt_mha_options plain = {.heads = size.heads};
    switch (index) {
    case 0:
        *input = (mgpt_shape){1, size.vocabulary};
        assert_ok(mgpt_add_embedding(to, NULL, &(mgpt_embedding_options){.width = size.width}));
        break;
    case 1: assert_ok(mgpt_add_positions(to, NULL, &(mgpt_positions_options){.length = size.length + 1})); break;
    case 2: assert_ok(mgpt_add_linear(to, NULL, &(mgpt_linear_options){.outputs = size.vocabulary})); break;
    case 3: assert_ok(mgpt_add_linear(to, NULL, &(mgpt_linear_options){.outputs = 9, .lora = {3, 0.7}})); break;
    case 4: assert_ok(mgpt_add_dropout(to, NULL, 0.3)); break;
    case 5: assert_ok(mgpt_add_norm(to, NULL, NULL)); break;
    case 6: assert_ok(mgpt_add_norm(to, NULL, &(mgpt_norm_options){.rms = true})); break;
    case 7: /* The block has the residual, attention and the feed-forward layer, which are the costly ones. */
        assert_ok(mgpt_add_block(to, NULL, &(mgpt_block_options){.attention = plain}));
        break;
    default:
        if (index - 8 > MGPT_GEGLU - MGPT_IDENTITY) return false;
        input->width += input->width % 2;
        assert_ok(mgpt_add_activation(to, NULL, (mgpt_activation)(MGPT_IDENTITY + index - 8)));
    }
    return true;
}

static void compare_every_layer(twins *pair, sizes size) {
    for (size_t index = 0;; index++, clear_twins(pair)) {
        mgpt_shape input = {size.width, 0};
        FOR_BOTH(side) if (!add_layer(pair->layers[side], index, size, &input)) return;
        make_twins(pair, input, MGPT_F64);
        compare_methods(pair, size.sequences, size.length, NULL);
    }
}

static void every_layer_at_odd_sizes(void **state) {
    compare_every_layer(*state, (sizes){3, 67, 21, 3, 13});
    compare_every_layer(*state, (sizes){1, 1, 5, 1, 3});
}

static void every_layer_at_the_sizes_of_gpt_small(void **state) {
    compare_every_layer(*state, (sizes){8, 256, 384, 6, 65});
}

enum { WIDTH = 10 };

static const mgpt_mha_options attention_forms[] = {
    {.heads = 1, .window = 3, .scale = 0.7},
    {.heads = 4, .kv_heads = 2, .head_size = 6, .window = 150, .rotary_base = 100},
    {.heads = 3, .kv_heads = 1, .head_size = 70, .window = 70, .rotary_base = 1e4, .norm_qk = true},
};

static void make_blocks(twins *pair, size_t form) {
    const mgpt_block_options options = {.attention = attention_forms[form],
                                        .feed_forward = {.hidden = 7, .activation = form ? MGPT_SWIGLU : MGPT_SWISH},
                                        .norm_after = form != 1};
    FOR_BOTH(side) assert_ok(mgpt_add_block(pair->layers[side], NULL, &options));
    make_twins(pair, (mgpt_shape){WIDTH, 0}, MGPT_F64);
}

static void every_option_of_the_block(void **state) {
    twins *pair = *state;
    FOR_BOTH(side) add_every_block_option(pair->layers[side]);
    make_twins(pair, (mgpt_shape){1, TINY_VOCABULARY}, MGPT_F64);
    compare_methods(pair, 2, 135, NULL);
}

static void blocks_with_shared_heads_and_windows(void **state) {
    for (size_t form = 0; form < COUNT_OF(attention_forms); form++, clear_twins(*state)) {
        make_blocks(*state, form);
        compare_methods(*state, 2, 135, NULL);
    }
}

static void feed_streams(twins *pair, mgpt_stream *streams[SIDES][2], size_t length, uint64_t seed) {
    mgpt_run *runs[SIDES];
    FOR_BOTH(side) {
        mgpt_batch batch = random_batch(pair->models[side], 2, length, seed);
        batch.streams = streams[side];
        const mgpt_run_options options = {.sequences = 2, .length = length};
        assert_ok(mgpt_run_create(pair->models[side], &options, &runs[side]));
        assert_ok(mgpt_forward(runs[side], &batch));
        for (size_t i = 0; i < 2; i++) assert_ok(mgpt_stream_advance(streams[side][i], length));
        free_batch(batch);
    }
    assert_agree(mgpt_run_output(runs[OPENCL]), mgpt_run_output(runs[CPU]));
    FOR_BOTH(side) mgpt_run_destroy(runs[side]);
}

/* One of the two streams starts at position 10⁹. */
static void streams_with_the_ring_empty_part_full_and_wrapped(void **state) {
    twins *pair = *state;
    for (size_t form = 0; form < COUNT_OF(attention_forms); form++, clear_twins(pair)) {
        const size_t window = attention_forms[form].window;
        mgpt_stream *streams[SIDES][2];
        make_blocks(pair, form);
        FOR_BOTH(side) {
            for (size_t i = 0; i < 2; i++) assert_ok(mgpt_stream_create(pair->models[side], 0, &streams[side][i]));
            assert_ok(mgpt_stream_reset(streams[side][1], 1000000000));
        }
        compare_methods(pair, 2, 1, streams);
        feed_streams(pair, streams, window / 3, 1);
        compare_methods(pair, 2, 1, streams);
        feed_streams(pair, streams, window - window / 3, 2);
        for (size_t i = 0; i < 5; i++) feed_streams(pair, streams, 1, 3 + i);
        compare_methods(pair, 2, 1, streams);
        FOR_BOTH(side) for (size_t i = 0; i < 2; i++) mgpt_stream_destroy(streams[side][i]);
    }
}

/* A single long row takes a path of its own. */
static void the_norm_of_a_whole_matrix(void **state) {
    twins *pair = *state;
    FOR_BOTH(side) assert_ok(mgpt_add_norm(pair->layers[side], NULL, &(mgpt_norm_options){.rms = 1, .no_gain = 1}));
    make_twins(pair, (mgpt_shape){70001, 0}, MGPT_F64);
    compare_methods(pair, 1, 1, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        twins_test(every_layer_at_odd_sizes),   twins_test(blocks_with_shared_heads_and_windows),
        twins_test(every_option_of_the_block),  twins_test(streams_with_the_ring_empty_part_full_and_wrapped),
        twins_test(the_norm_of_a_whole_matrix), twins_test(every_layer_at_the_sizes_of_gpt_small),
    };
    require_a_device();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    print_message("the largest relative error was %.1e\n", worst);
    return failures;
}
