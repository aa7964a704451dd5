/* A residual connection around a sequence f. The loop that adds is in lib/devices/reference/sums.c. */
#include "layers/built_in.h"

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_TRY(mgpt_sequence_declare(layer, input, output));
    MGPT_REQUIRE(output->width == input.width, "its layers turn a width of %zu into %zu, so the two cannot be added",
                 input.width, output->width);
    return MGPT_OK;
}

/* y = f(x) + x */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    MGPT_TRY(mgpt_sequence_forward(layer, run, x, y));
    return mgpt_add(mgpt_run_queue(run), y, x, y);
}

/* x reaches y by two paths, and their gradients add: dx = f's dx + dy. */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    MGPT_TRY(mgpt_sequence_calc_hidden_gradient(layer, run, x, dy, dx));
    return mgpt_add(mgpt_run_queue(run), dx, dy, dx);
}

const mgpt_layer_type mgi_residual_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "residual",
    .declare = declare,
    .plan = mgpt_sequence_plan,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_residual(mgpt_layer *parent, const char *name) {
    return mgpt_add_layer(parent, name, &mgi_residual_type, NULL);
}
