/* Embedding: each id becomes its row of a table. The loops are in lib/devices/reference/embedding.c. */
#include "core/sizes.h"
#include "layers/built_in.h"

typedef struct embedding {
    mgpt_embedding_options options;
    mgpt_parameter table; /* (symbols, width) */
} embedding;

enum { SCALED_DY }; /* Its one slot, which only a scaled embedding has. */

static mgpt_status declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    embedding *self = mgpt_layer_data(layer);
    MGPT_REQUIRE(input.symbols > 0, "it takes ids, but is given real numbers; set the input's `symbols`");
    MGPT_REQUIRE(self->options.width > 0, "width is 0");
    *output = (mgpt_shape){.width = size_multiply(input.width, self->options.width)};
    const mgpt_parameter_spec table = {.name = "table",
                                       .rows = input.symbols,
                                       .cols = self->options.width,
                                       .role = MGPT_ROLE_EMBEDDING,
                                       .may_be_narrow = true,
                                       .deviation = self->options.deviation != 0 ? self->options.deviation : 0.1};
    return mgpt_declare_parameter(layer, &table, &self->table);
}

static mgpt_status plan(const mgpt_layer *layer, mgpt_plan *plan) {
    const embedding *self = mgpt_layer_data(layer);
    if (self->options.scale == 0 || !mgpt_plan_trains(plan)) return MGPT_OK;
    return mgpt_plan_slot(plan, layer, SCALED_DY, mgpt_layer_get_info(layer).output.width, MGPT_FOR_CALL);
}

/* y = scale·concat(table[id_1] … table[id_n]) */
static mgpt_status forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor ids, mgpt_tensor y) {
    const embedding *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    MGPT_TRY(mgpt_gather(queue, mgpt_weight(run, self->table), ids, y));
    return self->options.scale != 0 ? mgpt_combine(queue, self->options.scale, y, 0, mgpt_absent(), y) : MGPT_OK;
}

/* Ids are not numbers, and have no gradient. */
static mgpt_status calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor ids, mgpt_tensor dy,
                                        mgpt_tensor dx) {
    (void)layer, (void)run, (void)ids, (void)dy, (void)dx;
    return MGPT_OK;
}

/* dtable[id] += scale·that id's part of dy. It must add: an id can occur many times in a batch. */
static mgpt_status calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor ids, mgpt_tensor dy) {
    const embedding *self = mgpt_layer_data(layer);
    mgpt_queue *queue = mgpt_run_queue(run);
    if (self->options.scale != 0) {
        const mgpt_tensor scaled = mgpt_slot(run, layer, SCALED_DY);
        MGPT_TRY(mgpt_combine(queue, self->options.scale, dy, 0, mgpt_absent(), scaled));
        dy = scaled;
    }
    return mgpt_scatter_add(queue, ids, dy, mgpt_gradient(run, self->table));
}

static mgpt_status update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const embedding *self = mgpt_layer_data(layer);
    return mgpt_update_parameter(optimizer, run, self->table);
}

static const mgpt_setting settings[] = {SETTING("", 0, mgpt_embedding_options, width, SIZE),
                                        SETTING("", 0, mgpt_embedding_options, deviation, REAL),
                                        SETTING("", 0, mgpt_embedding_options, scale, REAL), END_OF_SETTINGS};

const mgpt_layer_type mgi_embedding_type = {
    .size = sizeof(mgpt_layer_type),
    .name = "embedding",
    .data_size = sizeof(embedding),
    .settings_size = sizeof(mgpt_embedding_options),
    .settings = settings,
    .declare = declare,
    .plan = plan,
    .forward = forward,
    .calc_hidden_gradient = calc_hidden_gradient,
    .calc_delta_weights = calc_delta_weights,
    .update_weights = update_weights,
};

mgpt_status mgpt_add_embedding(mgpt_layer *parent, const char *name, const mgpt_embedding_options *options) {
    return mgpt_add_layer(parent, name, &mgi_embedding_type, options);
}
