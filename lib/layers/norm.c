/* LayerNorm and RMSNorm: x̂ = (x − mean) / deviation over each row, where RMSNorm takes the mean as 0. A row may be cut
 * into groups, such as heads, that are normalised apart and share the gain and the bias.
 * The loops are in lib/devices/reference/norm.c. */
#include "core/sizes.h"
#include "layers/built_in.h"

#include <math.h>

typedef struct norm {
    mgpt_norm_options options;
    size_t groups;
    mgpt_parameter gain, bias; /* Each is one row, as wide as a group. */
} norm;

enum { STATISTICS }; /* Its one slot, (rows, 2·groups): each group's mean and 1/deviation. */

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    norm *self = mgpt_layer_data(layer);
    MGPT_TRY(mgi_expect_reals(input));
    if (self->options.epsilon == 0) self->options.epsilon = 1e-5;
    MGPT_REQUIRE(self->options.epsilon > 0, "epsilon is %g, but must be above 0", self->options.epsilon);
    self->groups = size_max(self->options.groups, 1);
    MGPT_REQUIRE(input.width % self->groups == 0, "%zu groups do not divide the width of %zu", self->groups,
                 input.width);
    *output = input;

    const size_t width = input.width / self->groups;
    const mgpt_parameter_spec gain = {
        .name = "gain", .rows = 1, .cols = width, .role = MGPT_ROLE_VECTOR, .mean = self->options.offset_gain ? 0 : 1};
    const mgpt_parameter_spec bias = {.name = "bias", .rows = 1, .cols = width, .role = MGPT_ROLE_VECTOR};
    if (!self->options.no_gain) MGPT_TRY(mgpt_declare_parameter(layer, &gain, &self->gain));
    return self->options.no_bias || self->options.rms ? MGPT_OK : mgpt_declare_parameter(layer, &bias, &self->bias);
}

static mgpt_status plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const norm *self = mgpt_layer_data(layer);
    return mgpt_plan_slot(plan, layer, STATISTICS, 2 * self->groups, MGPT_FOR_BACKWARD);
}

static mgpt_normalization normalization_of(const mgpt_layer *layer, const mgpt_run *run, mgpt_tensor x) {
    const norm *self = mgpt_layer_data(layer);
    return (mgpt_normalization){.x = x,
                                .gain = mgpt_weight(run, self->gain),
                                .bias = mgpt_weight(run, self->bias),
                                .statistics = mgpt_slot(run, layer, STATISTICS),
                                .groups = self->groups,
                                .epsilon = fmax(self->options.epsilon, 1e-30), /* MGPT_ZERO is 0 in float32. */
                                .centred = !self->options.rms,
                                .shares_gain = true,
                                .gain_offset = self->options.offset_gain};
}

/* y = x̂ ⊙ gain + bias. With offset_gain, read 1 + gain here and in dx. */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const mgpt_normalization normalization = normalization_of(layer, run, x);
    return mgpt_normalize(mgpt_run_queue(run), &normalization, y);
}

/* dx = (g − mean(g) − x̂·mean(g ⊙ x̂)) / deviation, with g = dy ⊙ gain. The two means are there because each element
 * also moves the row's mean and its deviation. */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    const mgpt_normalization normalization = normalization_of(layer, run, x);
    return mgpt_normalize_gradient(mgpt_run_queue(run), &normalization, dy, dx);
}

/* dgain += Σ dy ⊙ x̂, and dbias += Σ dy, over the rows and the groups. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    const norm *self = mgpt_layer_data(layer);
    const size_t width = x.cols / self->groups;
    for (size_t group = 0; group < self->groups; group++) {
        mgpt_normalization one = normalization_of(layer, run, mgpt_cols(x, group * width, width));
        one.statistics = mgpt_cols(one.statistics, 2 * group, 2);
        one.groups = 1;
        const mgpt_tensor dgroup = mgpt_cols(dy, group * width, width);
        MGPT_TRY(mgpt_add_gain_gradient(mgpt_run_queue(run), &one, dgroup, mgpt_gradient(run, self->gain)));
        MGPT_TRY(mgpt_add_row_sums(mgpt_run_queue(run), dgroup, mgpt_gradient(run, self->bias)));
    }
    return MGPT_OK;
}

static mgpt_status update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const norm *self = mgpt_layer_data(layer);
    MGPT_TRY(mgpt_update_parameter(optimizer, run, self->gain));
    return mgpt_update_parameter(optimizer, run, self->bias);
}

static const mgpt_setting settings[] = {NORM_SETTINGS("", 0), END_OF_SETTINGS};

const mgpt_layer_type mgi_norm_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "norm",
    .data_size = sizeof(norm),
    .settings_size = sizeof(mgpt_norm_options),
    .settings = settings,
    .declare = declare,
    .plan = plan,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = calc_delta_weights,
    .update_weights = update_weights,
};

mgpt_status mgpt_add_norm(mgpt_layer *parent, const char *name, const mgpt_norm_options *options) {
    return mgpt_add_layer(parent, name, &mgi_norm_type, options);
}
