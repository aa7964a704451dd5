/* Calls through a layer's vtable, timed if the run keeps a profile. */
#include "runtime/run.h"

#define TIMED(method, call) (start_clock(run, layer, method), stop_clock(run, layer, method, call))

static void start_clock(mgpt_run *run, const mgpt_layer *layer, mgpt_method method) {
    if (run->is_timed) run->seconds[layer->number][method] -= mgpt_seconds();
}

static mgpt_status stop_clock(mgpt_run *run, const mgpt_layer *layer, mgpt_method method, mgpt_status status) {
    if (run->is_timed) run->seconds[layer->number][method] += mgpt_seconds();
    return status;
}

mgpt_status mgpt_layer_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    return TIMED(MGPT_FORWARD, layer->type->forward(layer, run, x, y));
}

mgpt_status mgpt_layer_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                            mgpt_tensor dx) {
    return TIMED(MGPT_CALC_HIDDEN_GRADIENT, layer->type->calc_hidden_gradient(layer, run, x, dy, dx));
}

mgpt_status mgpt_layer_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    if (!layer->type->calc_delta_weights) return MGPT_OK;
    return TIMED(MGPT_CALC_DELTA_WEIGHTS, layer->type->calc_delta_weights(layer, run, x, dy));
}

mgpt_status mgpt_layer_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    if (!layer->type->update_weights) return MGPT_OK;
    return TIMED(MGPT_UPDATE_WEIGHTS, layer->type->update_weights(layer, run, optimizer));
}
