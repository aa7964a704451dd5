/* Dropout. The mask is never stored: the backward pass draws the same one again.
 * The loop is in lib/devices/reference/dropout.c. */
#include "layers/built_in.h"

static double probability_of(const mgpt_layer *layer) { return *(const double *)mgpt_layer_data(layer); }

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_REQUIRE(probability_of(layer) >= 0 && probability_of(layer) < 1,
                 "the dropout probability is %g, but must be from 0 to below 1", probability_of(layer));
    *output = input;
    return mgi_expect_reals(input);
}

/* y = x ⊙ mask / (1 − probability) while training, and otherwise x. */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    mgpt_noise noise;
    return mgpt_run_noise(run, layer, &noise) ? mgpt_drop(mgpt_run_queue(run), probability_of(layer), noise, x, y)
                                              : mgpt_copy(mgpt_run_queue(run), x, y);
}

/* dx = dy ⊙ mask / (1 − probability) */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)x;
    return forward(layer, run, dy, dx);
}

static const mgpt_setting settings[] = {{"probability", MGPT_SETTING_REAL, 0, NULL}, END_OF_SETTINGS};

const mgpt_layer_type mgi_dropout_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "dropout",
    .data_size = sizeof(double),
    .settings_size = sizeof(double),
    .settings = settings,
    .declare = declare,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
};

mgpt_status mgpt_add_dropout(mgpt_layer *parent, const char *name, double probability) {
    return mgpt_add_layer(parent, name, &mgi_dropout_type, &probability);
}
