/* An activation f on each element. The loops, and each f and f′, are in lib/devices/reference/activation.c. */
#include "layers/built_in.h"

const char *const mgpt_activation_names[] = {"identity", "tanh",   "sigmoid",  "relu",  "relu2", "gelu",
                                             "swish",    "swiglu", "gelu_erf", "geglu", NULL};

static mgpt_activation function_of(const mgpt_layer *layer) { return *(const mgpt_activation *)mgpt_layer_data(layer); }

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_REQUIRE(function_of(layer) >= MGPT_IDENTITY, "no activation is chosen");
    const bool gated = mgpt_activation_is_gated(function_of(layer));
    MGPT_REQUIRE(!gated || input.width % 2 == 0, "%s needs an even width, not %zu",
                 mgpt_activation_names[function_of(layer) - MGPT_IDENTITY], input.width);
    *output = (mgpt_shape){.width = gated ? input.width / 2 : input.width};
    return MGPT_OK;
}

/* y = f(x), or with a gate f(left half) ⊙ right half. */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    return mgpt_activate(mgpt_run_queue(run), function_of(layer), x, y);
}

/* dx = dy ⊙ f′(x). With a gate, dleft = dy ⊙ f′(left) ⊙ right, and dright = dy ⊙ f(left). */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    return mgpt_activate_gradient(mgpt_run_queue(run), function_of(layer), x, dy, dx);
}

static const mgpt_setting settings[] = {{"function", MGPT_SETTING_CHOICE, 0, mgpt_activation_names}, END_OF_SETTINGS};

const mgpt_layer_type mgi_activation_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "activation",
    .data_size = sizeof(mgpt_activation),
    .settings_size = sizeof(mgpt_activation),
    .settings = settings,
    .declare = declare,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
};

mgpt_status mgpt_add_activation(mgpt_layer *parent, const char *name, mgpt_activation function) {
    return mgpt_add_layer(parent, name, &mgi_activation_type, &function);
}
