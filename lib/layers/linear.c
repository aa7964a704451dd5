/* Linear: y = x·Wᵀ + b, for x (rows, in) and W (out, in). A LoRA adapter adds scale·(x·downᵀ)·upᵀ.
 * The loops are in lib/devices/reference/multiply.c, and those of the bias's gradient in sums.c. */
#include "layers/built_in.h"

#include <math.h>

typedef struct linear {
    mgpt_linear_options options;
    mgpt_parameter weight, bias, down, up;
} linear;

enum { LOW, DLOW }; /* The adapter's slots, (rows, rank): low = scale·x·downᵀ, and the gradient of x·downᵀ. */

static mgpt_status declare_adapter(mgpt_layer *layer, size_t inputs) {
    linear *self = mgpt_layer_data(layer);
    mgpt_lora_options *lora = &self->options.lora;
    if (lora->scale == 0) lora->scale = 1;
    const mgpt_parameter_spec down = {
        .name = "lora_down", .rows = lora->rank, .cols = inputs, .deviation = 1 / sqrt((double)inputs)};
    const mgpt_parameter_spec up = {.name = "lora_up", .rows = self->options.outputs, .cols = lora->rank};
    MGPT_TRY(mgpt_declare_parameter(layer, &down, &self->down));
    return mgpt_declare_parameter(layer, &up, &self->up);
}

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    linear *self = mgpt_layer_data(layer);
    const mgpt_linear_options *options = &self->options;
    MGPT_TRY(mgi_expect_reals(input));
    MGPT_REQUIRE(options->outputs > 0, "outputs is 0");
    *output = (mgpt_shape){.width = options->outputs};

    const mgpt_parameter_spec weight = {.name = "weight",
                                        .rows = options->outputs,
                                        .cols = input.width,
                                        .role = options->is_head ? MGPT_ROLE_HEAD : MGPT_ROLE_MATRIX,
                                        .deviation = options->deviation != 0 ? options->deviation
                                                                             : 1 / sqrt((double)input.width),
                                        .may_be_narrow = true};
    const mgpt_parameter_spec bias = {.name = "bias", .rows = 1, .cols = options->outputs, .role = MGPT_ROLE_VECTOR};
    MGPT_TRY(options->tied_to[0] ? mgpt_declare_tied(layer, options->tied_to, weight.rows, weight.cols, &self->weight)
                                 : mgpt_declare_parameter(layer, &weight, &self->weight));
    if (!options->no_bias) MGPT_TRY(mgpt_declare_parameter(layer, &bias, &self->bias));
    return options->lora.rank ? declare_adapter(layer, input.width) : MGPT_OK;
}

static mgpt_status plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const linear *self = mgpt_layer_data(layer);
    if (!self->down) return MGPT_OK;
    MGPT_TRY(mgpt_plan_slot(plan, layer, LOW, self->options.lora.rank, MGPT_FOR_BACKWARD));
    return mgpt_plan_slot(plan, layer, DLOW, self->options.lora.rank, MGPT_FOR_DELTA);
}

/* c = alpha·a·b + beta·c, for an adapter. Its products are so thin that rounding the operands would only cost time. */
static mgpt_status thin_product(mgpt_queue *queue, double alpha, mgpt_tensor a, mgpt_tensor b, double beta,
                                mgpt_tensor c) {
    const mgpt_product product = {
        .a = a, .b = b, .c = c, .alpha = alpha, .beta = beta, .precision = MGPT_PRECISION_F32};
    return mgpt_multiply(queue, &product);
}

/* y = x·Wᵀ + b. With an adapter, low = scale·x·downᵀ and y += low·upᵀ. */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const linear *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    const mgpt_tensor weight = mgpt_weight(run, self->weight), bias = mgpt_weight(run, self->bias);
    MGPT_TRY(
        mgpt_multiply(queue, &(mgpt_product){.a = x, .b = mgpt_transposed(weight), .c = y, .bias = bias, .alpha = 1}));
    if (!self->down) return MGPT_OK;

    const mgpt_tensor low = mgpt_slot(run, layer, LOW), down = mgpt_weight(run, self->down),
                      up = mgpt_weight(run, self->up);
    MGPT_TRY(thin_product(queue, self->options.lora.scale, x, mgpt_transposed(down), 0, low));
    return thin_product(queue, 1, low, mgpt_transposed(up), 1, y);
}

/* dx = dy·W. With an adapter, dlow = scale·dy·up and dx += dlow·down. */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)x;
    const linear *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    MGPT_TRY(mgpt_matmul(queue, dy, mgpt_weight(run, self->weight), dx));
    if (!self->down) return MGPT_OK;

    const mgpt_tensor dlow = mgpt_slot(run, layer, DLOW), down = mgpt_weight(run, self->down),
                      up = mgpt_weight(run, self->up);
    MGPT_TRY(thin_product(queue, self->options.lora.scale, dy, up, 0, dlow));
    return thin_product(queue, 1, dlow, down, 1, dx);
}

/* dW += dyᵀ·x, and db += Σ_rows dy. With an adapter, dup += dyᵀ·low and ddown += dlowᵀ·x. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    const linear *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    MGPT_TRY(mgpt_matmul_add(queue, mgpt_transposed(dy), x, mgpt_gradient(run, self->weight)));
    MGPT_TRY(mgpt_add_row_sums(queue, dy, mgpt_gradient(run, self->bias)));
    if (!self->down) return MGPT_OK;

    const mgpt_tensor low = mgpt_slot(run, layer, LOW), dlow = mgpt_slot(run, layer, DLOW);
    MGPT_TRY(thin_product(queue, 1, mgpt_transposed(dy), low, 1, mgpt_gradient(run, self->up)));
    return thin_product(queue, 1, mgpt_transposed(dlow), x, 1, mgpt_gradient(run, self->down));
}

static mgpt_status update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const linear *self = mgpt_layer_data(layer);
    MGPT_TRY(mgpt_update_parameter(optimizer, run, self->weight));
    MGPT_TRY(mgpt_update_parameter(optimizer, run, self->bias));
    MGPT_TRY(mgpt_update_parameter(optimizer, run, self->down));
    return mgpt_update_parameter(optimizer, run, self->up);
}

static const mgpt_setting settings[] = {
    SETTING("", 0, mgpt_linear_options, outputs, SIZE),    SETTING("", 0, mgpt_linear_options, no_bias, FLAG),
    SETTING("", 0, mgpt_linear_options, is_head, FLAG),    SETTING("", 0, mgpt_linear_options, deviation, REAL),
    SETTING("", 0, mgpt_linear_options, tied_to, NAME),    SETTING("", 0, mgpt_linear_options, lora.rank, SIZE),
    SETTING("", 0, mgpt_linear_options, lora.scale, REAL), END_OF_SETTINGS};

const mgpt_layer_type mgi_linear_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "linear",
    .data_size = sizeof(linear),
    .settings_size = sizeof(mgpt_linear_options),
    .settings = settings,
    .declare = declare,
    .plan = plan,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = calc_delta_weights,
    .update_weights = update_weights,
};

mgpt_status mgpt_add_linear(mgpt_layer *parent, const char *name, const mgpt_linear_options *options) {
    return mgpt_add_layer(parent, name, &mgi_linear_type, options);
}

mgpt_status mgi_add_projection(mgpt_layer *parent, const char *name, const mgpt_projection_options *options,
                               size_t outputs, double deviation) {
    return mgpt_add_linear(
        parent, name,
        &(mgpt_linear_options){
            .outputs = outputs, .no_bias = options->no_bias, .deviation = deviation, .lora = options->lora});
}
