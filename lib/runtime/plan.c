/* Where each activation of a run lies. Scratch is a stack, so layers that never run at once share theirs. */
#include "core/checks.h"
#include "runtime/run.h"

static size_t reserve(mgpt_plan *plan, mgpt_lifetime lifetime, size_t width) {
    const size_t offset = plan->used[lifetime];
    plan->used[lifetime] = size_add(offset, size_round_up(size_multiply(plan->rows, width), 16));
    plan->size[lifetime] = size_max(plan->size[lifetime], plan->used[lifetime]);
    return offset;
}

bool mgpt_plan_trains(const mgpt_plan *plan) { return plan->options.mode != MGPT_INFER; }

mgpt_status mgpt_plan_slot(mgpt_plan *plan, const mgpt_layer *layer, size_t slot, size_t width,
                           mgpt_lifetime lifetime) {
    MGPT_REQUIRE(slot < 2 * (size_t)MGPT_MAX_LAYERS && width >= 1 && width <= MGPT_MAX_SIZE &&
                     (size_t)lifetime <= MGPT_FOR_DELTA,
                 "layer %s asks for slot %zu with a width of %zu, which is out of range", layer->path, slot, width);
    if (!mgpt_plan_trains(plan)) {
        if (lifetime == MGPT_FOR_DELTA) return MGPT_OK;
        lifetime = MGPT_FOR_CALL;
    }
    mgi_array *slots = &plan->slots[layer->number];
    MGPT_TRY(mgi_array_reserve(layer->context, slots, slot + 1, sizeof(plan_slot)));
    slots->count = size_max(slots->count, slot + 1);
    ((plan_slot *)slots->items)[slot] = (plan_slot){reserve(plan, lifetime, width), width, lifetime};
    return MGPT_OK;
}

mgpt_status mgpt_plan_part(mgpt_plan *plan, const mgpt_layer *part) {
    const mgpt_layer *root = plan->model->root;
    const size_t scratch = plan->used[MGPT_FOR_CALL], deltas = plan->used[MGPT_FOR_DELTA];
    if (part == plan->last_only_part) plan->rows = plan->options.sequences;
    if (part == plan->chunked_head) plan->rows = size_min(plan->rows, plan->chunk_rows);
    if (part->vtable.plan) MGPT_TRY(part->vtable.plan(part, plan));
    plan->used[MGPT_FOR_CALL] = scratch;
    /* mgpt_backward finishes with one of the root's parts before it starts on the next. */
    if (plan->options.mode == MGPT_TRAIN && part->parent == root) plan->used[MGPT_FOR_DELTA] = deltas;
    return MGPT_OK;
}

static mgpt_status fill_defaults(const mgpt_model *model, mgpt_run_options *options) {
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_TRY(mgi_check_precision(options->precision));
    if (model->pooling) options->last_only = false; /* It gives one row for each sequence already. */
    options->sequences = size_max(options->sequences, 1);
    options->length = size_max(options->length, 1);
    MGPT_REQUIRE((size_t)options->mode <= MGPT_TRAIN_BY_METHOD, "run mode %d is unknown", (int)options->mode);
    MGPT_REQUIRE(size_multiply(options->sequences, options->length) <= MGPT_MAX_SIZE,
                 "%zu sequences of %zu rows are too many; a batch has at most %d rows", options->sequences,
                 options->length, MGPT_MAX_SIZE);
    MGPT_REQUIRE(!options->last_only || options->mode == MGPT_INFER, "last_only is for runs that only infer");
    MGPT_REQUIRE(!options->last_only || !mgpt_last_part(model->root)->mixes_rows,
                 "last_only needs a last layer that treats each row alone, but layer %s has attention",
                 mgpt_last_part(model->root)->path);
    MGPT_REQUIRE(!options->input_gradient || (options->mode != MGPT_INFER && model->root->input.symbols == 0),
                 "input_gradient needs a run that trains, and an input of real numbers");
    return MGPT_OK;
}

mgpt_status mgi_plan_create(const mgpt_model *model, const mgpt_run_options *options, size_t chunk_rows,
                            mgpt_plan *plan) {
    *plan = (mgpt_plan){.model = model, .options = options ? *options : (mgpt_run_options){.mode = MGPT_INFER}};
    MGPT_TRY(fill_defaults(model, &plan->options));
    plan->slots = mgpt_allocate(model->context, model->layer_count, sizeof *plan->slots);
    if (!plan->slots) return MGPT_ERROR_MEMORY;

    plan->first_reduced = model->pooling ? model->pooling->number + model->pooling->tree_size : SIZE_MAX;
    if (plan->options.last_only) {
        plan->last_only_part = mgpt_last_part(model->root);
        plan->first_reduced = plan->last_only_part->number;
    } else if (chunk_rows) {
        plan->chunked_head = mgpt_last_part(model->root);
        plan->chunk_rows = chunk_rows;
        plan->first_reduced = plan->chunked_head->number;
    }
    plan->rows = plan->options.sequences * plan->options.length;
    if (plan->options.input_gradient) plan->input_gradient = reserve(plan, MGPT_FOR_BACKWARD, model->root->input.width);
    MGPT_TRY(mgpt_plan_part(plan, model->root));
    if (plan->chunked_head) {
        plan->chunk_input = reserve(plan, MGPT_FOR_BACKWARD, plan->chunked_head->input.width);
        plan->chunk_gradient = reserve(plan, MGPT_FOR_BACKWARD, plan->chunked_head->input.width);
    }
    plan->output = reserve(plan, MGPT_FOR_BACKWARD, model->root->output.width);
    plan->losses = reserve(plan, MGPT_FOR_BACKWARD, 1);
    for (size_t lifetime = 0; lifetime <= MGPT_FOR_DELTA; lifetime++) {
        plan->start[lifetime] = plan->total;
        plan->total = size_add(plan->total, plan->size[lifetime]);
    }
    return MGPT_OK;
}

void mgi_plan_destroy(mgpt_plan *plan) {
    for (size_t i = 0; plan->slots && i < plan->model->layer_count; i++) mgpt_free(plan->slots[i].items);
    mgpt_free(plan->slots);
}
