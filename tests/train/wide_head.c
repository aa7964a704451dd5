/* A trainer runs a wide head in chunks, on the scored rows alone, and holds little else beside quantized weights. */
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>

/* With so many classes a chunk has 128 rows, the fewest. */
enum { MANY = 1 << 17, SOME = 1500, WIDTH = 2, ROWS = 150 };

static int32_t inputs[ROWS], targets[ROWS];
static const mgpt_batch batch = {.inputs = inputs, .targets = targets, .sequences = 3, .length = ROWS / 3};

typedef struct variant {
    size_t classes, threads;
    double scored;      /* The share of rows that have a target. */
    const char *frozen; /* A layer, or NULL. */
    mgpt_linear_options head;
} variant;

static mgpt_model *new_model(mgpt_context *context, variant how) {
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    how.head.outputs = how.classes;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = WIDTH}));
    assert_ok(mgpt_add_activation(layers, NULL, MGPT_TANH));
    assert_ok(mgpt_add_linear(layers, "head", &how.head));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {1, how.classes}}, &model));
    mgpt_sequence_destroy(layers);
    randomize_weights(model, 1);
    if (how.frozen) assert_ok(mgpt_model_freeze(model, how.frozen, true));
    return model;
}

/* Two steps of descent through a run, whose head takes every row at once. */
static numbers stepped_by_hand(mgpt_context *context, variant how, mgpt_loss_total losses[2]) {
    mgpt_model *model = new_model(context, how);
    mgpt_run *run = NULL;
    mgpt_optimizer *optimizer = NULL;
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.mode = MGPT_TRAIN, .length = ROWS}, &run));
    assert_ok(
        mgpt_optimizer_create(model, &(mgpt_optimizer_options){.type = mgpt_sgd(), .learning_rate = 1}, &optimizer));
    for (int step = 0; step < 2; step++) {
        assert_ok(mgpt_forward(run, &batch));
        assert_ok(mgpt_calc_loss(run, MGPT_CROSS_ENTROPY, &batch, &losses[step]));
        assert_ok(mgpt_backward(run));
        assert_ok(mgpt_begin_step(optimizer, &run, 1, NULL));
        assert_ok(mgpt_update_weights(optimizer, run));
    }
    const numbers weights = all_weights(model);
    mgpt_optimizer_destroy(optimizer);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
    return weights;
}

static mgpt_trainer *new_trainer(mgpt_model *model, const mgpt_batch *usual) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY,
                                          .sequences = usual->sequences,
                                          .length = usual->length,
                                          .optimizer = {.type = mgpt_sgd(), .learning_rate = 1}};
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    return trainer;
}

static void draw_batch(variant how, uint64_t seed) {
    for (size_t row = 0; row < ROWS; row++) {
        inputs[row] = (int32_t)test_below(&seed, how.classes);
        const bool is_scored = row == ROWS - 2 || (test_uniform(&seed) + 1) / 2 < how.scored;
        targets[row] = is_scored ? (int32_t)test_below(&seed, how.classes) : MGPT_UNSCORED;
    }
}

static void chunks_give_the_losses_and_the_steps_of_the_whole(void **state) {
    (void)state;
    const variant variants[] = {
        {.classes = MANY, .threads = 1, .scored = 0.95, .head = {.tied_to = "embedding.table", .no_bias = true}},
        {.classes = SOME, .threads = 1, .scored = 1, .head.lora.rank = 1},
        {.classes = SOME, .threads = 2, .scored = 0}, /* One of the two replicas has no scored row. */
        {.classes = SOME, .threads = 2, .scored = 0.3, .frozen = "head"},
        {.classes = SOME, .threads = 1, .scored = 0.3, .frozen = "embedding"},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        mgpt_context *context = new_context(variants[i].threads);
        mgpt_loss_total expected[2];
        draw_batch(variants[i], i);
        const numbers by_hand = stepped_by_hand(context, variants[i], expected);

        mgpt_model *model = new_model(context, variants[i]);
        mgpt_trainer *trainer = new_trainer(model, &batch);
        for (int step = 0; step < 2; step++) {
            mgpt_loss_total evaluated = {0};
            mgpt_step_report report;
            assert_ok(mgpt_trainer_evaluate(trainer, &batch, &evaluated));
            assert_ok(mgpt_trainer_step(trainer, &batch, 1, &report));
            assert_true(evaluated.count == expected[step].count && report.scored == expected[step].count);
            assert_near(mgpt_mean_loss(evaluated), mgpt_mean_loss(expected[step]), 1e-5);
            assert_near(report.loss, mgpt_mean_loss(expected[step]), 1e-5);
        }
        assert_near(distance(all_weights(model), by_hand), 0, 1e-5);
        mgpt_trainer_destroy(trainer);
        mgpt_model_destroy(model);
        mgpt_context_destroy(context);
    }
}

static void predictions_come_whole_though_they_are_made_in_chunks(void **state) {
    const variant how = {.classes = MANY, .head.no_bias = true};
    mgpt_model *model = new_model(((workshop *)*state)->context, how);
    mgpt_trainer *trainer = new_trainer(model, &batch);
    float *logits = checked_calloc((size_t)ROWS * MANY, sizeof *logits);
    draw_batch(how, 1);
    assert_ok(mgpt_trainer_predict(trainer, &batch, logits));
    const numbers weights = all_weights(model);
    for (size_t row = 0; row < ROWS; row++) {
        const size_t id = row * (MANY / ROWS);
        const double *x = weights.values + (size_t)inputs[row] * WIDTH, *w = weights.values + (MANY + id) * WIDTH;
        assert_near(logits[row * MANY + id], tanh(x[0]) * w[0] + tanh(x[1]) * w[1], 1e-5);
    }
    free(weights.values);
    free(logits);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

static size_t trainer_bytes(const mgpt_model *model, size_t sequences, size_t length) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .sequences = sequences, .length = length};
    size_t bytes = 0;
    assert_ok(mgpt_trainer_size(model, &options, &bytes));
    return bytes;
}

static void the_logits_do_not_grow_with_the_sequence(void **state) {
    mgpt_model *model = new_model(((workshop *)*state)->context, (variant){.classes = MANY});
    assert_true(trainer_bytes(model, 1, 8192) < trainer_bytes(model, 1, 128) / 100 * 101);
    mgpt_model_destroy(model);
}

static void lora_on_quantized_weights_takes_smaller_micro_batches_and_no_float32_copy(void **state) {
    mgpt_context *context = ((workshop *)*state)->context;
    const mgpt_gpt_options options = {
        .architecture = MGPT_LLAMA, .vocabulary = 32, .context = 16, .width = 32, .lora.rank = 1};
    mgpt_model *model = NULL;
    assert_ok(mgpt_gpt_create(context, &options, NULL, &model));
    const size_t unquantized = trainer_bytes(model, 32, 16);
    const mgpt_parameter up = parameter_named(model, "block0.feed_forward.up.weight");
    const mgpt_tensor shape = mgpt_model_parameter(model, up).weight;
    void *values = checked_calloc(shape.rows * shape.cols, sizeof(float));
    assert_ok(mgpt_model_read(model, up, MGPT_Q8_0, values));
    assert_ok(mgpt_model_write(model, up, MGPT_Q8_0, values));
    free(values);
    assert_true(trainer_bytes(model, 32, 16) < unquantized / 3);

    mgpt_trainer *trainer = NULL;
    id_batch ids;
    assert_ok(mgpt_trainer_create(model, &(mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY, .length = 16}, &trainer));
    assert_ok(mgpt_trainer_step(trainer, fill_batch(&ids, 32, 16, 1), 1, NULL));
    assert_int_equal(mgpt_model_parameter(model, up).weight.dtype, MGPT_Q8_0);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

/* Over 2^24 weights are too many for two replicas, unless nearly all of them are frozen. */
static void a_large_frozen_model_learns_the_same_as_replicas(void **state) {
    (void)state;
    enum { LENGTH = 128, STEPS = 3 };
    double losses[2][STEPS];
    size_t bytes[2];
    for (size_t i = 0; i < 2; i++) {
        mgpt_context *context = new_context(i + 1);
        mgpt_layer *layers = NULL;
        mgpt_model *model = NULL;
        assert_ok(mgpt_sequence_create(context, &layers));
        assert_ok(mgpt_add_embedding(layers, "embedding", &(mgpt_embedding_options){.width = 128, .deviation = 1}));
        assert_ok(mgpt_add_linear(layers, "head", &(mgpt_linear_options){.outputs = SOME, .lora.rank = 8}));
        assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {1, MANY}}, &model));
        assert_ok(mgpt_model_freeze(model, "embedding", true));
        bytes[i] = trainer_bytes(model, 2, LENGTH);

        id_batch ids;
        mgpt_trainer *trainer = new_trainer(model, fill_batch(&ids, 2, LENGTH, 1));
        for (size_t step = 0; step < STEPS; step++) {
            mgpt_step_report report;
            assert_ok(mgpt_trainer_step(trainer, &ids.batch, 1, &report));
            losses[i][step] = report.loss;
        }
        mgpt_trainer_destroy(trainer);
        mgpt_model_destroy(model);
        mgpt_sequence_destroy(layers);
        mgpt_context_destroy(context);
    }
    assert_true(bytes[1] > bytes[0]); /* Each replica has its own gradients. */
    assert_true(losses[0][STEPS - 1] < losses[0][0] - 0.01);
    for (size_t step = 0; step < STEPS; step++) assert_near(losses[1][step], losses[0][step], 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_give_the_losses_and_the_steps_of_the_whole),
        workshop_test(predictions_come_whole_though_they_are_made_in_chunks),
        workshop_test(the_logits_do_not_grow_with_the_sequence),
        workshop_test(lora_on_quantized_weights_takes_smaller_micro_batches_and_no_float32_copy),
        cmocka_unit_test(a_large_frozen_model_learns_the_same_as_replicas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
