#include "series/series_network.h"

#include <minigpt/layers.h>

#include <stdio.h>

static mgpt_status add_layers(mgpt_layer *layers, mgi_series_shape shape) {
    const mgpt_block_options block = {
        .attention = {.heads = shape.heads, .window = shape.window, .rotary_base = 10000},
        .feed_forward = {.hidden = shape.hidden, .activation = MGPT_SWISH},
        .norm_after = true,
    };
    MGPT_TRY(mgpt_add_linear(layers, "input", &(mgpt_linear_options){.outputs = shape.width}));
    for (size_t i = 0; i < shape.blocks; i++) {
        char name[32];
        snprintf(name, sizeof name, "block%zu", i);
        MGPT_TRY(mgpt_add_block(layers, name, &block));
    }
    return mgpt_add_linear(layers, "head",
                           &(mgpt_linear_options){.outputs = shape.outputs, .is_head = true, .deviation = MGPT_ZERO});
}

mgpt_status mgi_series_network(mgpt_context *context, mgi_series_shape shape, uint64_t seed, mgpt_model **model) {
    mgpt_layer *layers = NULL;
    MGPT_TRY(mgpt_sequence_create(context, &layers));
    mgpt_status status = add_layers(layers, shape);
    if (status == MGPT_OK) {
        status = mgpt_model_create(layers, &(mgpt_model_options){.input.width = shape.inputs, .seed = seed}, model);
    }
    mgpt_sequence_destroy(layers);
    return status;
}
