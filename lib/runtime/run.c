/* A run's memory, and what layers and users may ask of it. */
#include "runtime/run.h"

#include <minigpt/random.h>

static size_t input_rows(const mgpt_plan *plan) { return plan->options.sequences * plan->options.length; }

/* Real targets get room apart from the arena, where it costs nothing unless a loss uses it. */
static size_t bytes_for(const mgpt_plan *plan) {
    const mgpt_model *model = plan->model;
    const size_t batch = input_rows(plan) * model->root->input.width + plan->rows * (model->root->output.width + 1);
    return size_add(mgpt_dtype_bytes(model->dtype, size_add(plan->total, batch)),
                    mgpt_plan_trains(plan) ? mgi_slab_bytes(model) : 0);
}

mgpt_status mgpt_run_size(const mgpt_model *model, const mgpt_run_options *options, size_t *bytes) {
    MGPT_REQUIRE(model && bytes, "model or bytes is NULL");
    mgpt_plan plan;
    const mgpt_status status = mgi_plan_create(model, options, &plan);
    if (status == MGPT_OK) *bytes = bytes_for(&plan);
    mgi_plan_destroy(&plan);
    return status;
}

static mgpt_status build(mgpt_run *run, const mgpt_run_options *options) {
    const mgpt_model *model = run->model;
    const mgpt_plan *plan = &run->plan;
    mgpt_context *context = model->context;
    const mgpt_shape input = model->root->input;
    MGPT_TRY(mgi_plan_create(model, options, &run->plan));
    MGPT_TRY(mgpt_check_memory(context, bytes_for(plan), "a run of this size"));
    MGPT_TRY(mgpt_queue_create(context, plan->options.threads, &run->queue));
    MGPT_TRY(mgpt_tensor_create(context, model->dtype, 1, plan->total, &run->arena));
    MGPT_TRY(mgpt_tensor_create(context, input.symbols ? MGPT_I32 : model->dtype, input_rows(plan), input.width,
                                &run->inputs));
    MGPT_TRY(mgpt_tensor_create(context, MGPT_I32, plan->rows, 1, &run->target_ids));
    MGPT_TRY(mgpt_tensor_create(context, model->dtype, plan->rows, model->root->output.width, &run->targets));
    if (mgpt_plan_trains(plan)) MGPT_TRY(mgi_slab_create(model, &run->gradients));
    if (!plan->options.profile) return MGPT_OK;
    run->is_timed = true;
    run->seconds = mgpt_allocate(context, model->layer_count, sizeof *run->seconds);
    return run->seconds ? MGPT_OK : MGPT_ERROR_MEMORY;
}

mgpt_status mgpt_run_create(const mgpt_model *model, const mgpt_run_options *options, mgpt_run **run) {
    MGPT_REQUIRE(model && run, "model or run is NULL");
    MGPT_TRY(mgi_model_check_weights(model));
    mgpt_run *self = mgpt_allocate(model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    const mgpt_status status = build(self, options);
    if (status == MGPT_OK) *run = self;
    if (status != MGPT_OK) mgpt_run_destroy(self);
    return status;
}

void mgpt_run_destroy(mgpt_run *run) {
    if (!run) return;
    mgpt_free(run->seconds);
    mgi_slab_destroy(&run->gradients);
    mgpt_buffer_destroy(run->targets.buffer);
    mgpt_buffer_destroy(run->target_ids.buffer);
    mgpt_buffer_destroy(run->inputs.buffer);
    mgpt_buffer_destroy(run->arena.buffer);
    mgpt_queue_destroy(run->queue);
    mgi_plan_destroy(&run->plan);
    mgpt_free(run);
}

mgpt_queue *mgpt_run_queue(const mgpt_run *run) { return run->queue; }
mgpt_sequences mgpt_run_sequences(const mgpt_run *run) { return run->sequences; }
bool mgpt_run_trains(const mgpt_run *run) { return mgpt_plan_trains(&run->plan); }

mgpt_tensor mgpt_slot(const mgpt_run *run, const mgpt_layer *layer, size_t slot) {
    const layer_slots *own = &run->plan.layers[layer->number];
    if (slot >= own->count || own->slots[slot].width == 0) return mgpt_absent();
    const plan_slot *found = &own->slots[slot];
    return mgpt_carve(run->arena, run->plan.start[found->lifetime] + found->offset, run_rows(run), found->width);
}

mgpt_tensor mgpt_weight(const mgpt_run *run, mgpt_parameter parameter) {
    return run->model->parameters[parameter <= run->model->parameter_count ? parameter : 0].weight;
}

mgpt_tensor mgpt_gradient(const mgpt_run *run, mgpt_parameter parameter) {
    return slab_tensor(&run->gradients, parameter);
}

void mgpt_run_set_noise(mgpt_run *run, mgpt_noise noise) {
    run->noise = noise;
    run->noise_is_set = true;
}

bool mgpt_run_noise(const mgpt_run *run, const mgpt_layer *layer, mgpt_noise *noise) {
    *noise = (mgpt_noise){mgpt_random(run->noise.key, layer->number), run->noise.first_row};
    return run->stage >= FORWARDED;
}

mgpt_tensor mgpt_run_output(const mgpt_run *run) {
    return run->stage == NO_PASS ? mgpt_absent()
                                 : run_kept(run, run->plan.output, run->output_rows, run->model->root->output.width);
}

mgpt_tensor mgpt_run_row_losses(const mgpt_run *run) {
    return run->stage == NO_PASS ? mgpt_absent() : run_kept(run, run->plan.losses, run->output_rows, 1);
}

mgpt_tensor mgpt_run_input_gradient(const mgpt_run *run) {
    if (!run->plan.options.input_gradient) return mgpt_absent();
    return run_kept(run, run->plan.input_gradient, run_rows(run), run->model->root->input.width);
}

double mgpt_run_seconds(const mgpt_run *run, const mgpt_layer *layer, mgpt_method method) {
    return run->seconds && layer->model == run->model && method < MGPT_METHOD_COUNT
               ? run->seconds[layer->number][method]
               : 0;
}
