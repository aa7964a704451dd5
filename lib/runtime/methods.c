/* Calls through a layer's vtable. The run notes which layer is at work, and times it if it keeps a profile. */
#include "runtime/run.h"

/* Gives the layer that was at work before. */
static const mgpt_layer *enter(mgpt_run *run, const mgpt_layer *layer, mgpt_method method) {
    const mgpt_layer *caller = run->active;
    run->active = layer;
    if (run->is_timed) run->seconds[layer->number][method] -= mgpt_seconds();
    return caller;
}

static mgpt_status leave(mgpt_run *run, const mgpt_layer *caller, mgpt_method method, mgpt_status status) {
    const mgpt_layer *layer = run->active;
    if (run->is_timed) run->seconds[layer->number][method] += mgpt_seconds();
    run->active = caller;
    if (run->assumed_one_length != layer) return status;
    run->assumed_one_length = NULL;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                     "layer %s (%s) takes sequences of one length; for a batch with `lengths`, it must call "
                     "mgpt_next_bucket in place of mgpt_run_sequences",
                     layer->path, layer->type->name);
}

mgpt_status mgpt_layer_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const mgpt_layer *caller = enter(run, layer, MGPT_FORWARD);
    return leave(run, caller, MGPT_FORWARD, layer->vtable.forward(layer, run, x, y));
}

mgpt_status mgpt_layer_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                            mgpt_tensor dx) {
    const mgpt_layer *caller = enter(run, layer, MGPT_CALC_HIDDEN_GRADIENT);
    return leave(run, caller, MGPT_CALC_HIDDEN_GRADIENT, layer->vtable.calc_hidden_gradient(layer, run, x, dy, dx));
}

mgpt_status mgpt_layer_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    if (!layer->vtable.calc_delta_weights) return MGPT_OK;
    const mgpt_layer *caller = enter(run, layer, MGPT_CALC_DELTA_WEIGHTS);
    return leave(run, caller, MGPT_CALC_DELTA_WEIGHTS, layer->vtable.calc_delta_weights(layer, run, x, dy));
}

mgpt_status mgpt_layer_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    if (!layer->vtable.update_weights) return MGPT_OK;
    const mgpt_layer *caller = enter(run, layer, MGPT_UPDATE_WEIGHTS);
    return leave(run, caller, MGPT_UPDATE_WEIGHTS, layer->vtable.update_weights(layer, run, optimizer));
}
