#include "support/networks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

mgpt_context *new_context(size_t threads) {
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = threads}, &context));
    return context;
}

int open_workshop(void **state) {
    workshop *shop = *state = checked_calloc(1, sizeof *shop);
    shop->context = new_context(1);
    fresh_layers(shop);
    return 0;
}

int close_workshop(void **state) {
    workshop *shop = *state;
    mgpt_sequence_destroy(shop->layers);
    mgpt_context_destroy(shop->context);
    free(shop);
    return 0;
}

mgpt_layer *fresh_layers(workshop *shop) {
    mgpt_sequence_destroy(shop->layers);
    assert_ok(mgpt_sequence_create(shop->context, &shop->layers));
    return shop->layers;
}

static mgpt_status add_tiny_gpt(mgpt_layer *layers, size_t width, double dropout) {
    const mgpt_block_options block = {.attention = {.heads = 2, .window = TINY_LENGTH}, .dropout = dropout};
    const mgpt_linear_options head = {
        .outputs = TINY_VOCABULARY, .no_bias = true, .is_head = true, .tied_to = "embedding.table"};
    MGPT_TRY(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = width}));
    MGPT_TRY(mgpt_add_positions(layers, "positions", &(mgpt_positions_options){.length = TINY_LENGTH}));
    MGPT_TRY(mgpt_add_block(layers, "block0", &block));
    MGPT_TRY(mgpt_add_block(layers, "block1", &block));
    MGPT_TRY(mgpt_add_norm(layers, "norm", NULL));
    return mgpt_add_linear(layers, "head", &head);
}

mgpt_status create_tiny_gpt(mgpt_context *context, size_t width, double dropout, mgpt_dtype dtype, mgpt_model **model) {
    const mgpt_model_options options = {.input = {1, TINY_VOCABULARY}, .seed = 5, .dtype = dtype};
    mgpt_layer *layers = NULL;
    MGPT_TRY(mgpt_sequence_create(context, &layers));
    mgpt_status status = add_tiny_gpt(layers, width, dropout);
    if (status == MGPT_OK) status = mgpt_model_create(layers, &options, model);
    mgpt_sequence_destroy(layers);
    return status;
}

mgpt_model *tiny_gpt(mgpt_context *context, size_t width, double dropout, mgpt_dtype dtype) {
    mgpt_model *model = NULL;
    assert_ok(create_tiny_gpt(context, width, dropout, dtype, &model));
    return model;
}

void randomize_weights(mgpt_model *model, double scale) {
    uint64_t random = 3;
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++) {
        const mgpt_tensor weight = mgpt_model_parameter(model, p).weight;
        double *values = checked_calloc(weight.rows * weight.cols, sizeof *values);
        for (size_t i = 0; i < weight.rows * weight.cols; i++) values[i] = scale * test_uniform(&random);
        assert_ok(mgpt_model_write(model, p, MGPT_F64, values));
        free(values);
    }
}

mgpt_model *exact_model(const mgpt_layer *layers, mgpt_shape input) {
    mgpt_model *model = NULL;
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = input, .dtype = MGPT_F64}, &model));
    randomize_weights(model, 1);
    return model;
}

const mgpt_batch *fill_batch(id_batch *ids, size_t sequences, size_t length, uint64_t seed) {
    if (sequences * length > MAX_BATCH_ROWS) fail_test("raise MAX_BATCH_ROWS");
    for (size_t i = 0; i < sequences * length; i++) {
        ids->inputs[i] = (int32_t)test_below(&seed, TINY_VOCABULARY);
        ids->targets[i] = (int32_t)test_below(&seed, TINY_VOCABULARY);
    }
    ids->batch = (mgpt_batch){.inputs = ids->inputs, .targets = ids->targets, .sequences = sequences, .length = length};
    return &ids->batch;
}

static void append(numbers *all, mgpt_tensor tensor) {
    if (!mgpt_present(tensor)) return;
    double *values = read_doubles(tensor);
    memcpy(all->values + all->count, values, tensor.rows * tensor.cols * sizeof *values);
    all->count += tensor.rows * tensor.cols;
    free(values);
}

static numbers room_for(const mgpt_model *model, size_t copies) {
    return (numbers){checked_calloc(copies * mgpt_model_get_info(model).weights, sizeof(double)), 0};
}

numbers all_weights(const mgpt_model *model) {
    numbers all = room_for(model, 1);
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++)
        append(&all, mgpt_model_parameter(model, p).weight);
    return all;
}

numbers all_gradients(const mgpt_model *model, const mgpt_run *run) {
    numbers all = room_for(model, 1);
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++)
        append(&all, mgpt_gradient(run, p));
    return all;
}

numbers all_moments(const mgpt_model *model, const mgpt_optimizer *optimizer) {
    numbers all = room_for(model, MGPT_MAX_MOMENTS);
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(model).parameter_count; p++)
        for (size_t i = 0; i < MGPT_MAX_MOMENTS; i++) append(&all, mgpt_optimizer_moment(optimizer, p, i));
    return all;
}

double distance(numbers a, numbers b) {
    if (a.count != b.count || !a.count) fail_test("cannot compare %zu numbers with %zu", a.count, b.count);
    double largest = 0;
    for (size_t i = 0; i < a.count; i++) {
        const double difference = fabs(a.values[i] - b.values[i]);
        if (difference > largest || isnan(difference)) largest = difference;
    }
    free(a.values);
    free(b.values);
    return largest;
}

mgpt_parameter parameter_named(const mgpt_model *model, const char *name) {
    const mgpt_parameter parameter = mgpt_model_find(model, name);
    if (!parameter) fail_test("the model has no %s", name);
    return parameter;
}

mgpt_status declare_same_shape(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    (void)layer;
    *output = input;
    return MGPT_OK;
}

void add_every_block_option(mgpt_layer *layers) {
    const mgpt_block_options decoder = {.attention = {.heads = 4,
                                                      .kv_heads = 2,
                                                      .head_size = 6,
                                                      .window = 4,
                                                      .rotary_base = 1000,
                                                      .rope_scaling = {8, 1, 4, 128},
                                                      .norm_qk = true,
                                                      .qk_gain = true,
                                                      .qk_offset_gain = true,
                                                      .no_output_bias = true,
                                                      .scale = 0.3},
                                        .feed_forward = {.hidden = 5, .activation = MGPT_GEGLU},
                                        .norm = {.rms = true, .offset_gain = true},
                                        .norm_both = true};
    /* The same base with no scaling, which a device must not take for the same rotation. */
    const mgpt_block_options encoder = {
        .attention = {.heads = 2, .head_size = 6, .rotary_base = 1000, .bidirectional = true},
        .feed_forward = {.hidden = 5, .activation = MGPT_GELU_ERF},
        .norm = {.groups = 2},
        .norm_after = true};
    assert_ok(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = 10, .scale = 1.5}));
    assert_ok(mgpt_add_positions(layers, "positions", &(mgpt_positions_options){.length = 140, .types = 2}));
    assert_ok(mgpt_add_block(layers, "decoder", &decoder));
    assert_ok(mgpt_add_block(layers, "encoder", &encoder));
    assert_ok(mgpt_add_pooling(layers, "pooling", MGPT_POOL_MEAN));
    assert_ok(mgpt_add_linear(layers, "head", &(mgpt_linear_options){.outputs = TINY_VOCABULARY}));
}
