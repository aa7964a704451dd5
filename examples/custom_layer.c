/* Defines a layer, checks its gradient, and trains it.
 *
 * The layer is y = sin(w ⊙ x), with a learned frequency w for each column. Flip a sign in a derivative below, and the
 * check names the gradient that is wrong. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>

typedef struct sine {
    double first_frequency;   /* A setting. */
    mgpt_parameter frequency; /* (1, width) */
} sine;

static mgpt_status sine_declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    sine *self = mgpt_layer_data(layer);
    MGPT_REQUIRE(input.symbols == 0, "sine takes real numbers, not ids");
    *output = input;
    const mgpt_parameter_spec spec = {
        .name = "frequency", .rows = 1, .cols = input.width, .role = MGPT_ROLE_VECTOR, .mean = self->first_frequency};
    return mgpt_declare_parameter(layer, &spec, &self->frequency);
}

/* The operations of ops.h have no sine, so the arithmetic is plain loops over views. One loop serves both float32 and
 * the float64 of the check. */
typedef struct views {
    mgpt_view x, w, dy, result;
} views;

static void sine_of(views v, size_t row, size_t col) {
    mgpt_set(v.result, row, col, sin(mgpt_get(v.w, 0, col) * mgpt_get(v.x, row, col)));
}

/* The gradient of the angle w·x. */
static double dangle(views v, size_t row, size_t col) {
    return mgpt_get(v.dy, row, col) * cos(mgpt_get(v.w, 0, col) * mgpt_get(v.x, row, col));
}

/* dx = dy ⊙ cos(w ⊙ x) ⊙ w */
static void set_dx(views v, size_t row, size_t col) {
    mgpt_set(v.result, row, col, dangle(v, row, col) * mgpt_get(v.w, 0, col));
}

/* dw += Σ_rows dy ⊙ cos(w ⊙ x) ⊙ x */
static void add_to_dw(views v, size_t row, size_t col) {
    mgpt_set(v.result, 0, col, mgpt_get(v.result, 0, col) + dangle(v, row, col) * mgpt_get(v.x, row, col));
}

static mgpt_status for_each_element(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                    mgpt_tensor result, void (*visit)(views, size_t, size_t)) {
    /* A first layer has no dx, and a frozen parameter no gradient. */
    if (!mgpt_present(result)) return MGPT_OK;
    const sine *self = mgpt_layer_data(layer);
    views v;
    MGPT_TRY(mgpt_map(x, MGPT_READ, &v.x));
    MGPT_TRY(mgpt_map(mgpt_weight(run, self->frequency), MGPT_READ, &v.w));
    MGPT_TRY(mgpt_map(dy, MGPT_READ, &v.dy));
    MGPT_TRY(mgpt_map(result, MGPT_READ_WRITE, &v.result));
    for (size_t row = 0; row < x.rows; row++)
        for (size_t col = 0; col < x.cols; col++) visit(v, row, col);
    MGPT_TRY(mgpt_unmap(v.x));
    MGPT_TRY(mgpt_unmap(v.w));
    MGPT_TRY(mgpt_unmap(v.dy));
    return mgpt_unmap(v.result);
}

static mgpt_status sine_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    return for_each_element(layer, run, x, x /* There is no dy yet. */, y, sine_of);
}

static mgpt_status sine_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                             mgpt_tensor dx) {
    return for_each_element(layer, run, x, dy, dx, set_dx);
}

static mgpt_status sine_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    const sine *self = mgpt_layer_data(layer);
    return for_each_element(layer, run, x, dy, mgpt_gradient(run, self->frequency), add_to_dw);
}

static mgpt_status sine_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const sine *self = mgpt_layer_data(layer);
    return mgpt_update_parameter(optimizer, run, self->frequency);
}

/* With this, and the type among the context's `layer_types`, a model file can hold the layer. */
static const mgpt_setting sine_settings[] = {
    {"first_frequency", MGPT_SETTING_REAL, offsetof(sine, first_frequency), NULL}, {0}};

static const mgpt_layer_type sine_type = {
    .size = sizeof sine_type,
    .name = "sine",
    .data_size = sizeof(sine),
    .settings_size = offsetof(sine, frequency),
    .settings = sine_settings,
    .declare = sine_declare,
    .forward = sine_forward,
    .calc_hidden_gradient = sine_calc_hidden_gradient,
    .calc_delta_weights = sine_calc_delta_weights,
    .update_weights = sine_update_weights,
};

static mgpt_status build_and_check(mgpt_layer *layers) {
    MGPT_TRY(mgpt_add_linear(layers, "in", &(mgpt_linear_options){.outputs = 16}));
    MGPT_TRY(mgpt_add_layer(layers, "wave", &sine_type, &(sine){.first_frequency = 5}));
    MGPT_TRY(mgpt_add_linear(layers, "out", &(mgpt_linear_options){.outputs = 1}));

    mgpt_gradcheck_report report;
    MGPT_TRY(mgpt_check_gradients(layers, &(mgpt_gradcheck_options){.input.width = 3}, &report));
    printf("%zu gradients pass; the worst is %s[%zu]: %.9f against %.9f\n", report.checked, report.tensor, report.index,
           report.analytic, report.numeric);
    return MGPT_OK;
}

enum { POINTS = 64, STEPS = 1000 };

static mgpt_status learn_a_wave(mgpt_trainer *trainer) {
    float x[POINTS], y[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i] = 2 * (float)i / POINTS - 1;
        y[i] = sinf(9 * x[i]) + 0.5F * cosf(4 * x[i]);
    }
    const mgpt_batch batch = {.inputs = x, .targets = y, .sequences = POINTS};
    for (int step = 0; step <= STEPS; step++) {
        mgpt_step_report report;
        MGPT_TRY(mgpt_trainer_step(trainer, &batch, 1, &report));
        if (step % 200 == 0) printf("step %4d  loss %.4f\n", step, report.loss);
    }
    return MGPT_OK;
}

int main(void) {
    const mgpt_trainer_options options = {
        .loss = MGPT_MSE,
        .sequences = POINTS,
        .optimizer = {.learning_rate = 0.02, .schedule = {.steps = STEPS, .decay = MGPT_DECAY_COSINE}}};
    mgpt_context *context = NULL;
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_sequence_create(context, &layers);
    if (status == MGPT_OK) status = build_and_check(layers);
    if (status == MGPT_OK) status = mgpt_model_create(layers, &(mgpt_model_options){.input.width = 1}, &model);
    if (status == MGPT_OK) status = mgpt_trainer_create(model, &options, &trainer);
    if (status == MGPT_OK) status = learn_a_wave(trainer);
    if (status != MGPT_OK) fprintf(stderr, "custom_layer: %s\n", mgpt_last_error());
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
