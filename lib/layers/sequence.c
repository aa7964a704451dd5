/* A sequence: each part's output is the next one's input, and gradients flow the other way. */
#include "layers/types.h"

static size_t width_before(const mgpt_layer *layer, size_t index) {
    return mgpt_layer_get_info(mgpt_part(layer, index)).input.width;
}

/* The input of part `index` and its gradient each have a slot. With no backward pass, two slots take turns. */
static size_t value_slot(size_t index, bool trains) { return trains ? 2 * (index - 1) : (index - 1) % 2; }
static size_t gradient_slot(size_t index) { return 2 * (index - 1) + 1; }

mgpt_status mgpt_sequence_declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    MGPT_REQUIRE(mgpt_part_count(layer) > 0, "the sequence is empty; add a layer to it");
    *output = input;
    for (size_t i = 0; i < mgpt_part_count(layer); i++)
        MGPT_TRY(mgpt_declare_part(mgpt_part(layer, i), *output, output));
    return MGPT_OK;
}

mgpt_status mgpt_sequence_plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const size_t count = mgpt_part_count(layer);
    const bool trains = mgpt_plan_trains(plan);
    size_t widest[2] = {0, 0};
    for (size_t i = 1; i < count; i++) {
        const size_t width = width_before(layer, i), slot = value_slot(i, trains);
        if (trains) {
            MGPT_TRY(mgpt_plan_slot(plan, layer, slot, width, MGPT_FOR_BACKWARD));
            MGPT_TRY(mgpt_plan_slot(plan, layer, gradient_slot(i), width, MGPT_FOR_DELTA));
        } else if (width > widest[slot]) {
            widest[slot] = width;
        }
    }
    for (size_t slot = 0; slot < 2 && widest[slot]; slot++)
        MGPT_TRY(mgpt_plan_slot(plan, layer, slot, widest[slot], MGPT_FOR_CALL));
    for (size_t i = 0; i < count; i++) MGPT_TRY(mgpt_plan_part(plan, mgpt_part(layer, i)));
    return MGPT_OK;
}

mgpt_tensor mgpt_sequence_value(const mgpt_layer *layer, const mgpt_run *run, size_t index) {
    const mgpt_tensor slot = mgpt_slot(run, layer, value_slot(index, mgpt_run_trains(run)));
    return mgpt_carve(slot, 0, slot.rows, width_before(layer, index));
}

mgpt_tensor mgpt_sequence_gradient(const mgpt_layer *layer, const mgpt_run *run, size_t index) {
    return mgpt_run_trains(run) ? mgpt_slot(run, layer, gradient_slot(index)) : mgpt_absent();
}

mgpt_status mgpt_sequence_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    for (size_t i = 0, count = mgpt_part_count(layer); i < count; i++) {
        const mgpt_tensor output = i + 1 < count ? mgpt_sequence_value(layer, run, i + 1) : y;
        MGPT_TRY(mgpt_layer_forward(mgpt_part(layer, i), run, x, output));
        x = output;
    }
    return MGPT_OK;
}

/* The chain rule: one part's dx is the dy of the part before it. */
mgpt_status mgpt_sequence_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                               mgpt_tensor dx) {
    for (size_t i = mgpt_part_count(layer); i-- > 0;) {
        const mgpt_tensor input = i ? mgpt_sequence_value(layer, run, i) : x;
        const mgpt_tensor dinput = i ? mgpt_sequence_gradient(layer, run, i) : dx;
        MGPT_TRY(mgpt_layer_calc_hidden_gradient(mgpt_part(layer, i), run, input, dy, dinput));
        dy = dinput;
    }
    return MGPT_OK;
}

mgpt_status mgpt_sequence_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    for (size_t count = mgpt_part_count(layer), i = count; i-- > 0;) {
        const mgpt_tensor input = i ? mgpt_sequence_value(layer, run, i) : x;
        const mgpt_tensor doutput = i + 1 < count ? mgpt_sequence_gradient(layer, run, i + 1) : dy;
        MGPT_TRY(mgpt_layer_calc_delta_weights(mgpt_part(layer, i), run, input, doutput));
    }
    return MGPT_OK;
}

mgpt_status mgpt_sequence_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    for (size_t i = 0; i < mgpt_part_count(layer); i++)
        MGPT_TRY(mgpt_layer_update_weights(mgpt_part(layer, i), run, optimizer));
    return MGPT_OK;
}

const mgpt_layer_type mgi_sequence_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "sequence",
    .declare = mgpt_sequence_declare,
    .plan = mgpt_sequence_plan,
    .forward = mgpt_sequence_forward,
    .calc_hidden_gradient = mgpt_sequence_calc_hidden_gradient,
    .calc_delta_weights = mgpt_sequence_calc_delta_weights,
    .update_weights = mgpt_sequence_update_weights,
};

mgpt_status mgpt_add_sequence(mgpt_layer *parent, const char *name) {
    return mgpt_add_layer(parent, name, &mgi_sequence_type, NULL);
}
