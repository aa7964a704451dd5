/* The feed-forward layer: y = down(f(up(x))). It is a chain of the layers in linear.c and activation.c, so its four
 * methods are those of a sequence, in lib/runtime/sequence.c. */
#include "layers/built_in.h"

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    mgpt_feed_forward_options *options = mgpt_layer_data(layer);
    const mgpt_projection_options *projections = &options->projections;
    MGPT_TRY(mgi_expect_no_parts(layer));
    if (!options->hidden) options->hidden = 4 * input.width;
    if (!options->activation) options->activation = MGPT_GELU;

    const size_t up_width = mgpt_activation_is_gated(options->activation) ? 2 * options->hidden : options->hidden;
    MGPT_TRY(mgi_add_projection(layer, "up", projections, up_width, projections->input_deviation));
    MGPT_TRY(mgpt_add_activation(layer, "activation", options->activation));
    MGPT_TRY(mgi_add_projection(layer, "down", projections, input.width, projections->output_deviation));
    return mgpt_sequence_declare(layer, input, output);
}

static const mgpt_setting settings[] = {FEED_FORWARD_SETTINGS("", 0), END_OF_SETTINGS};

const mgpt_layer_type mgi_feed_forward_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "feed_forward",
    .data_size = sizeof(mgpt_feed_forward_options),
    .settings_size = sizeof(mgpt_feed_forward_options),
    .settings = settings,
    .declare = declare,
    .plan = mgpt_sequence_plan,
    .forward = mgpt_sequence_forward,
    .calc_hidden_gradient = mgpt_sequence_calc_hidden_gradient,
    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_feed_forward(mgpt_layer *parent, const char *name, const mgpt_feed_forward_options *options) {
    return mgpt_add_layer(parent, name, &mgi_feed_forward_type, options);
}
