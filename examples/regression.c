/* Fits a network to the caller's own float arrays: here, noisy samples of a surface. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>

enum { FEATURES = 2, TRAINING_ROWS = 2048, TEST_ROWS = 512, BATCH = 64, STEPS = 3000 };

static float inputs[TRAINING_ROWS + TEST_ROWS][FEATURES], targets[TRAINING_ROWS + TEST_ROWS];

static double surface(double a, double b) { return sin(3 * a) + a * b; }

/* Scale your own columns to about −1 to 1 too. The noise has a variance of 0.01, which no model can beat. */
static void make_data(void) {
    for (size_t row = 0; row < TRAINING_ROWS + TEST_ROWS; row++) {
        for (size_t i = 0; i < FEATURES; i++) inputs[row][i] = (float)(2 * mgpt_random_uniform(i, row) - 1);
        targets[row] = (float)(surface(inputs[row][0], inputs[row][1]) + 0.1 * mgpt_random_normal(FEATURES, row));
    }
}

static mgpt_batch rows_from(size_t first, size_t count) {
    return (mgpt_batch){.inputs = inputs[first], .targets = &targets[first], .sequences = count};
}

static mgpt_status make_model(mgpt_layer *layers, mgpt_model **model) {
    for (int depth = 0; depth < 2; depth++) {
        MGPT_TRY(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = 32}));
        MGPT_TRY(mgpt_add_activation(layers, NULL, MGPT_TANH));
    }
    MGPT_TRY(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = 1}));
    return mgpt_model_create(layers, &(mgpt_model_options){.input.width = FEATURES}, model);
}

static mgpt_status fit_and_test(mgpt_trainer *trainer) {
    for (size_t step = 0; step < STEPS; step++) {
        const mgpt_batch batch = rows_from(step * BATCH % TRAINING_ROWS, BATCH);
        mgpt_step_report report;
        MGPT_TRY(mgpt_trainer_step(trainer, &batch, 1, &report));
        if (step % 500 == 0) printf("step %4zu  loss %.4f\n", step, report.loss);
    }

    const float point[FEATURES] = {0.5F, -0.25F};
    float prediction = 0;
    MGPT_TRY(mgpt_trainer_predict(trainer, &(mgpt_batch){.inputs = point, .sequences = 1}, &prediction));
    printf("at (%g, %g) it predicts %.3f; the surface is %.3f\n", point[0], point[1], prediction,
           surface(point[0], point[1]));

    const mgpt_batch held_out = rows_from(TRAINING_ROWS, TEST_ROWS);
    mgpt_loss_total total = {0};
    MGPT_TRY(mgpt_trainer_evaluate(trainer, &held_out, &total));
    printf("held-out loss %.4f\n", mgpt_mean_loss(total));
    return MGPT_OK;
}

int main(void) {
    make_data();
    const mgpt_trainer_options options = {
        .loss = MGPT_MSE,
        .sequences = BATCH,
        .optimizer = {.learning_rate = 0.01, .schedule = {.steps = STEPS, .decay = MGPT_DECAY_COSINE}}};

    mgpt_context *context = NULL;
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_sequence_create(context, &layers);
    if (status == MGPT_OK) status = make_model(layers, &model);
    if (status == MGPT_OK) status = mgpt_trainer_create(model, &options, &trainer);
    if (status == MGPT_OK) status = fit_and_test(trainer);
    if (status != MGPT_OK) fprintf(stderr, "regression: %s\n", mgpt_last_error());
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
