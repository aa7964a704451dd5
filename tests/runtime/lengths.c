/* Sequences of different lengths in one batch: each gives what it gives alone, however the work is divided. */
#include "support/networks.h"

#include <stdlib.h>

enum { WIDTH = 8, CLASSES = 3, LONGEST = 40, MOST = 24 };

typedef struct texts {
    size_t lengths[MOST], rows;
    int32_t ids[MOST * LONGEST], labels[MOST * LONGEST];
    mgpt_batch batch;
} texts;

static texts some;

/* Mostly short sequences, so that neighbours often have one length, and a few long ones. */
static void draw_texts(size_t count, uint64_t seed) {
    some.rows = 0;
    for (size_t i = 0; i < count; i++) some.rows += some.lengths[i] = 1 + test_below(&seed, i % 4 == 1 ? LONGEST : 3);
    for (size_t row = 0; row < some.rows; row++) {
        some.ids[row] = (int32_t)test_below(&seed, TINY_VOCABULARY);
        some.labels[row] = (int32_t)test_below(&seed, CLASSES);
    }
    some.batch = (mgpt_batch){.inputs = some.ids, .targets = some.labels, .sequences = count, .lengths = some.lengths};
}

/* With `pooling` 0 it is a GPT; otherwise it is a classifier, which for MGPT_POOL_LAST is causal. */
static mgpt_model *new_model(mgpt_context *context, mgpt_pooling pooling, double dropout) {
    const mgpt_block_options block = {
        .attention = {.heads = 2, .rotary_base = 100, .bidirectional = pooling > MGPT_POOL_LAST},
        .feed_forward.hidden = 5};
    mgpt_layer *layers = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = WIDTH}));
    assert_ok(mgpt_add_positions(layers, "positions", &(mgpt_positions_options){.length = LONGEST}));
    assert_ok(mgpt_add_block(layers, "block", &block));
    assert_ok(mgpt_add_dropout(layers, NULL, dropout));
    if (pooling) assert_ok(mgpt_add_pooling(layers, "pooling", pooling));
    assert_ok(mgpt_add_dropout(layers, NULL, dropout));
    assert_ok(mgpt_add_linear(layers, "head", &(mgpt_linear_options){.outputs = CLASSES}));
    mgpt_model *model = exact_model(layers, (mgpt_shape){1, TINY_VOCABULARY});
    mgpt_sequence_destroy(layers);
    return model;
}

/* The outputs of each sequence by itself, one after another; with `last_only`, those of its last row. */
static numbers predicted_alone(const mgpt_model *model, bool last_only) {
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.length = LONGEST, .last_only = last_only}, &run));
    numbers all = {checked_calloc(some.rows * CLASSES, sizeof(double)), 0};
    for (size_t i = 0, row = 0; i < some.batch.sequences; row += some.lengths[i++]) {
        const mgpt_batch one = {.inputs = some.ids + row, .sequences = 1, .length = some.lengths[i]};
        assert_ok(mgpt_predict(run, &one, all.values + all.count));
        all.count += mgpt_run_output(run).rows * CLASSES;
    }
    mgpt_run_destroy(run);
    return all;
}

static numbers predicted_together(const mgpt_model *model, bool last_only) {
    const mgpt_run_options options = {.sequences = MOST, .length = LONGEST, .last_only = last_only};
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(model, &options, &run));
    assert_ok(mgpt_forward(run, &some.batch));
    const numbers all = {read_doubles(mgpt_run_output(run)), mgpt_run_output(run).rows * CLASSES};
    mgpt_run_destroy(run);
    return all;
}

static mgpt_trainer *new_trainer(mgpt_model *model, size_t sequences) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY,
                                          .sequences = sequences,
                                          .length = LONGEST,
                                          .optimizer = {.type = mgpt_sgd(), .learning_rate = 1}};
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    return trainer;
}

static void a_result_does_not_depend_on_what_shares_its_batch(void **state) {
    (void)state;
    mgpt_context *context = new_context(3);
    for (int pooling = 0; pooling <= MGPT_POOL_MEAN; pooling++) {
        mgpt_model *model = new_model(context, (mgpt_pooling)pooling, 0.5);
        assert_int_equal(mgpt_model_get_info(model).pools, pooling != 0);
        draw_texts(12, pooling + 1);
        assert_near(distance(predicted_together(model, false), predicted_alone(model, false)), 0, 1e-12);
        assert_near(distance(predicted_together(model, true), predicted_alone(model, true)), 0, 1e-12);

        mgpt_trainer *trainer = new_trainer(model, 3);
        const numbers outputs = {checked_calloc(some.rows * CLASSES, sizeof(double)),
                                 (pooling ? some.batch.sequences : some.rows) * CLASSES};
        assert_ok(mgpt_trainer_predict(trainer, &some.batch, outputs.values));
        assert_near(distance(outputs, predicted_alone(model, false)), 0, 1e-12);
        mgpt_trainer_destroy(trainer);
        mgpt_model_destroy(model);
    }
    mgpt_context_destroy(context);
}

static numbers after_a_step(size_t threads, size_t planned, mgpt_pooling pooling, const mgpt_batch *batches,
                            size_t count) {
    mgpt_context *context = new_context(threads);
    mgpt_model *model = new_model(context, pooling, 0.3);
    mgpt_trainer *trainer = new_trainer(model, planned);
    assert_ok(mgpt_trainer_step(trainer, batches, count, NULL));
    const numbers weights = all_weights(model);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
    return weights;
}

static void a_step_equals_one_on_a_batch_for_each_sequence(void **state) {
    (void)state;
    for (size_t trial = 0; trial < 4; trial++) {
        const mgpt_pooling pooling = (mgpt_pooling)trial;
        mgpt_batch singles[MOST];
        draw_texts(5 + 3 * trial, 10 + trial);
        for (size_t i = 0, row = 0; i < some.batch.sequences; row += some.lengths[i++]) {
            singles[i] = (mgpt_batch){.inputs = some.ids + row,
                                      .targets = some.labels + (pooling ? i : row),
                                      .sequences = 1,
                                      .length = some.lengths[i]};
        }
        assert_near(distance(after_a_step(1 + trial, 1 + 2 * trial, pooling, &some.batch, 1),
                             after_a_step(1, 1, pooling, singles, some.batch.sequences)),
                    0, 1e-11);
    }
}

static void prompts_of_different_lengths_fill_their_own_kv_caches(void **state) {
    mgpt_model *model = new_model(((workshop *)*state)->context, 0, 0);
    const int32_t whole[] = {1, 2, 3, 4, 5, 6, 7}, prompts[] = {1, 2, 3, 5, 6}, next[] = {4, 7};
    mgpt_stream *streams[2];
    mgpt_run *run = NULL;
    double expected[2][CLASSES], actual[2][CLASSES];
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.sequences = 2, .length = 4, .last_only = true}, &run));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = whole, .sequences = 2, .lengths = (size_t[]){4, 3}}, expected));

    const size_t lengths[] = {3, 2};
    for (size_t i = 0; i < 2; i++) assert_ok(mgpt_stream_create(model, 4, &streams[i]));
    assert_ok(
        mgpt_forward(run, &(mgpt_batch){.inputs = prompts, .sequences = 2, .lengths = lengths, .streams = streams}));
    assert_fails(mgpt_stream_advance(streams[1], 3), MGPT_ERROR_ARGUMENT, "left 2");
    for (size_t i = 0; i < 2; i++) assert_ok(mgpt_stream_advance(streams[i], lengths[i]));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = next, .sequences = 2, .streams = streams}, actual));
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < CLASSES; j++) assert_near(actual[i][j], expected[i][j], 1e-12);
        mgpt_stream_destroy(streams[i]);
    }
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

static void batches_that_cannot_work_are_refused(void **state) {
    mgpt_model *model = new_model(((workshop *)*state)->context, MGPT_POOL_MEAN, 0);
    mgpt_trainer *trainer = new_trainer(model, 2);
    mgpt_stream *stream = NULL;
    assert_ok(mgpt_stream_create(model, 4, &stream));
    const struct {
        mgpt_batch batch;
        const char *words;
    } cases[] = {{{.sequences = 2, .lengths = (size_t[]){2, 0}}, "sequence 1 of the batch has a length of 0"},
                 {{.sequences = 2, .lengths = (size_t[]){2, LONGEST + 1}}, "41"},
                 {{.sequences = 2, .lengths = (size_t[]){2, 1}, .length = 2}, "both"},
                 {{.sequences = 1, .streams = &stream}, "pooling needs whole sequences"},
                 {{.sequences = 2, .length = 3, .inputs_size = sizeof(int64_t[6])}, "the inputs take 48 bytes"},
                 {{.sequences = 2, .length = 3, .targets_size = sizeof(int32_t[6])}, "4 for each of 2 rows"}};
    draw_texts(MOST, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_batch batch = cases[i].batch;
        batch.inputs = some.ids;
        batch.targets = some.labels;
        assert_fails(mgpt_trainer_step(trainer, &batch, 1, NULL), MGPT_ERROR_ARGUMENT, cases[i].words);
    }
    some.batch.inputs_size = some.rows * sizeof(int32_t);
    some.batch.targets_size = MOST * sizeof(int32_t);
    assert_ok(mgpt_trainer_step(trainer, &some.batch, 1, NULL));
    mgpt_stream_destroy(stream);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

static mgpt_status divide_by_length(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    (void)layer;
    return mgpt_combine(mgpt_run_queue(run), 1 / (double)mgpt_run_sequences(run).length, x, 0, mgpt_absent(), y);
}

static mgpt_status divide_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                   mgpt_tensor dx) {
    (void)x;
    return divide_by_length(layer, run, dy, dx);
}

static void a_layer_that_takes_one_length_says_so(void **state) {
    workshop *shop = *state;
    static const mgpt_layer_type type = {.size = sizeof type,
                                         .name = "divide",
                                         .declare = declare_same_shape,
                                         .forward = divide_by_length,
                                         .calc_hidden_gradient = divide_gradient};
    assert_ok(mgpt_add_layer(shop->layers, "own", &type, NULL));
    mgpt_model *model = exact_model(shop->layers, (mgpt_shape){1, 0});
    mgpt_run *run = NULL;
    double values[] = {3, 6, 9};
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.length = 3}, &run));
    assert_fails(mgpt_forward(run, &(mgpt_batch){.inputs = values, .sequences = 2, .lengths = (size_t[]){1, 2}}),
                 MGPT_ERROR_UNSUPPORTED, "layer own (divide) takes sequences of one length");
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = values, .sequences = 1, .length = 3}, values));
    assert_near(values[2], 3, 1e-15);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_does_not_depend_on_what_shares_its_batch),
        cmocka_unit_test(a_step_equals_one_on_a_batch_for_each_sequence),
        workshop_test(prompts_of_different_lengths_fill_their_own_kv_caches),
        workshop_test(batches_that_cannot_work_are_refused),
        workshop_test(a_layer_that_takes_one_length_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
