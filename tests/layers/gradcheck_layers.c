/* Every layer, every loss and both whole models pass the gradient check, on every element. */
#include "support/networks.h"

enum { WIDTH = 6, SEQUENCES = 2, LENGTH = 5 };

static const mgpt_shape reals = {WIDTH, 0};

static void check_with(const mgpt_layer *layers, mgpt_gradcheck_options options) {
    options.sequences = SEQUENCES;
    options.length = options.streaming ? 1 : LENGTH;
    mgpt_gradcheck_report report;
    assert_ok(mgpt_check_gradients(layers, &options, &report));

    mgpt_model *model = exact_model(layers, options.input);
    const size_t inputs = options.input.symbols ? 0 : options.sequences * options.length * options.input.width;
    assert_int_equal(report.checked, mgpt_model_get_info(model).weights + inputs);
    mgpt_model_destroy(model);
}

static void check(const mgpt_layer *layers, mgpt_shape input) {
    check_with(layers, (mgpt_gradcheck_options){.input = input});
}

static void embedding_with_repeated_ids(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_embedding(shop->layers, NULL, &(mgpt_embedding_options){.width = 4}));
    check(shop->layers, (mgpt_shape){3, 7});
    assert_ok(mgpt_add_embedding(fresh_layers(shop), NULL, &(mgpt_embedding_options){.width = 4, .scale = 2.5}));
    check(shop->layers, (mgpt_shape){3, 7});
}

static void positions(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_positions(shop->layers, NULL, &(mgpt_positions_options){.length = LENGTH + 2, .types = 2}));
    check(shop->layers, reals);
}

static void linear(void **state) {
    const mgpt_linear_options options[] = {
        {.outputs = 3}, {.outputs = 1}, {.outputs = 7, .no_bias = true}, {.outputs = 4, .lora = {2, 0.7}}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_linear(layers, NULL, &options[i]));
        check(layers, reals);
    }
}

static void a_tied_weight_sums_both_gradients(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_linear(shop->layers, "first", &(mgpt_linear_options){.outputs = WIDTH}));
    assert_ok(mgpt_add_activation(shop->layers, NULL, MGPT_TANH));
    assert_ok(mgpt_add_linear(shop->layers, NULL, &(mgpt_linear_options){.outputs = WIDTH, .tied_to = "first.weight"}));
    check(shop->layers, reals);
}

static void activations(void **state) {
    for (mgpt_activation f = MGPT_IDENTITY; f <= MGPT_GEGLU; f++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_activation(layers, NULL, f));
        check(layers, reals);
    }
}

static void dropout(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_dropout(shop->layers, NULL, 0.4));
    check(shop->layers, reals);
}

static void norms(void **state) {
    for (int form = 0; form < 32; form++) {
        mgpt_layer *layers = fresh_layers(*state);
        const mgpt_norm_options options = {.rms = form & 1,
                                           .no_gain = form & 2,
                                           .no_bias = form & 4,
                                           .offset_gain = form & 8,
                                           .groups = form & 16 ? 2 : 0};
        assert_ok(mgpt_add_norm(layers, NULL, &options));
        check(layers, reals);
    }
}

static void nested_sequences_and_residuals(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_residual(shop->layers, NULL));
    mgpt_layer *outer = mgpt_last_part(shop->layers);
    assert_ok(mgpt_add_sequence(outer, NULL));
    assert_ok(mgpt_add_linear(mgpt_last_part(outer), NULL, &(mgpt_linear_options){.outputs = 4}));
    assert_ok(mgpt_add_activation(mgpt_last_part(outer), NULL, MGPT_SWISH));
    assert_ok(mgpt_add_residual(outer, NULL));
    assert_ok(mgpt_add_norm(mgpt_last_part(outer), NULL, NULL));
    assert_ok(mgpt_add_linear(outer, NULL, &(mgpt_linear_options){.outputs = WIDTH}));
    check(shop->layers, reals);
}

static const mgpt_mha_options attention_forms[] = {
    {.heads = 1, .window = 7},
    {.heads = 2, .window = 3, .projections.no_bias = true},
    {.heads = 4, .kv_heads = 2, .head_size = 4, .window = 4, .rotary_base = 100},
    {.heads = 3, .kv_heads = 1, .head_size = 4, .window = 7, .rotary_base = 10, .norm_qk = true},
    {.heads = 2, .window = 4, .projections.lora = {2, 1.5}},
    {.heads = 2, .kv_heads = 1, .window = 5, .norm_qk = true, .qk_gain = true, .no_output_bias = true, .scale = 0.9},
    {.heads = 1, .window = 5, .rotary_base = 1000, .rope_scaling = {8, 1, 4, 128}},
};

static void multi_head_attention(void **state) {
    for (size_t i = 0; i < COUNT_OF(attention_forms); i++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_mha(layers, NULL, &attention_forms[i]));
        check(layers, reals);
    }
}

static void feed_forward(void **state) {
    const mgpt_feed_forward_options options[] = {
        {0}, {.hidden = 5, .activation = MGPT_SWIGLU}, {.hidden = 7, .projections = {.no_bias = true, .lora = {2, 0}}}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_feed_forward(layers, NULL, &options[i]));
        check(layers, reals);
    }
}

static void blocks_with_the_norm_before_and_after(void **state) {
    for (int form = 0; form < 6; form++) {
        mgpt_layer *layers = fresh_layers(*state);
        const mgpt_block_options options = {.attention.heads = 2,
                                            .feed_forward.hidden = 7,
                                            .norm_after = form % 3 == 1,
                                            .norm_both = form % 3 == 2,
                                            .dropout = form < 3 ? 0.2 : 0};
        assert_ok(mgpt_add_block(layers, NULL, &options));
        check(layers, reals);
    }
}

static void streaming_with_the_ring_empty_part_full_and_wrapped(void **state) {
    const size_t pasts[] = {0, 1, 2, 3, 4, 7, 18};
    for (size_t i = 0; i < COUNT_OF(attention_forms); i++) {
        mgpt_layer *layers = fresh_layers(*state);
        const mgpt_block_options options = {.attention = attention_forms[i],
                                            .feed_forward = {.hidden = 5, .activation = MGPT_SWISH},
                                            .norm_after = true};
        for (size_t block = 0; block < 1 + (i == 2); block++) assert_ok(mgpt_add_block(layers, NULL, &options));
        for (size_t j = 0; j < COUNT_OF(pasts); j++)
            check_with(layers, (mgpt_gradcheck_options){.input = reals, .streaming = true, .past = pasts[j]});
    }
}

static void streaming_with_a_ring_of_several_blocks(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_mha(shop->layers, NULL, &(mgpt_mha_options){.heads = 3, .window = 70, .rotary_base = 100}));
    for (size_t past = 63; past < 200; past += 35)
        check_with(shop->layers, (mgpt_gradcheck_options){.input = reals, .streaming = true, .past = past});
}

static void pooling_and_bidirectional_attention_on_different_lengths(void **state) {
    const size_t lengths[] = {3, 1, 1, 4};
    for (mgpt_pooling kind = MGPT_POOL_LAST; kind <= MGPT_POOL_MEAN; kind++) {
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_mha(layers, NULL, &(mgpt_mha_options){.heads = 3, .kv_heads = 1, .bidirectional = true}));
        assert_ok(mgpt_add_pooling(layers, NULL, kind));
        assert_ok(mgpt_add_feed_forward(layers, NULL, &(mgpt_feed_forward_options){.hidden = 4}));
        check(layers, reals);
        const mgpt_gradcheck_options options = {.input = reals, .sequences = COUNT_OF(lengths), .lengths = lengths};
        assert_ok(mgpt_check_gradients(layers, &options, NULL));
    }
}

static void losses(void **state) {
    workshop *shop = *state;
    assert_ok(mgpt_add_linear(shop->layers, NULL, &(mgpt_linear_options){.outputs = 7}));
    for (mgpt_loss loss = MGPT_CROSS_ENTROPY; loss <= MGPT_BINARY_CROSS_ENTROPY; loss++)
        check_with(shop->layers, (mgpt_gradcheck_options){.input = reals, .loss = loss});
}

static void check_model(mgpt_model *model) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    check_with(info.layers, (mgpt_gradcheck_options){.input = info.input, .loss = MGPT_CROSS_ENTROPY});
    mgpt_model_destroy(model);
}

static void the_whole_mlp(void **state) {
    workshop *shop = *state;
    const mgpt_mlp_options options = {.vocabulary = 7, .context = 3, .width = 4, .hidden = 9};
    mgpt_model *model = NULL;
    assert_ok(mgpt_mlp_create(shop->context, &options, NULL, &model));
    check_model(model);
}

static void the_whole_gpt_in_each_architecture(void **state) {
    workshop *shop = *state;
    for (mgpt_architecture architecture = MGPT_MODERN; architecture <= MGPT_LLAMA; architecture++) {
        const mgpt_gpt_options options = {.architecture = architecture,
                                          .vocabulary = 7,
                                          .context = LENGTH,
                                          .width = WIDTH,
                                          .blocks = 2,
                                          .heads = 2,
                                          .kv_heads = architecture == MGPT_LLAMA ? 1 : 2,
                                          .head_size = 4,
                                          .hidden = 9};
        mgpt_model *model = NULL;
        assert_ok(mgpt_gpt_create(shop->context, &options, NULL, &model));
        check_model(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(embedding_with_repeated_ids),
        workshop_test(positions),
        workshop_test(linear),
        workshop_test(a_tied_weight_sums_both_gradients),
        workshop_test(activations),
        workshop_test(dropout),
        workshop_test(norms),
        workshop_test(nested_sequences_and_residuals),
        workshop_test(multi_head_attention),
        workshop_test(feed_forward),
        workshop_test(blocks_with_the_norm_before_and_after),
        workshop_test(streaming_with_the_ring_empty_part_full_and_wrapped),
        workshop_test(streaming_with_a_ring_of_several_blocks),
        workshop_test(pooling_and_bidirectional_attention_on_different_lengths),
        workshop_test(losses),
        workshop_test(the_whole_mlp),
        workshop_test(the_whole_gpt_in_each_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
