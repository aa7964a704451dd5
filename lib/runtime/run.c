/* A run's memory, and what layers and users may ask of it. */
#include "runtime/run.h"

#include <minigpt/random.h>

static size_t input_rows(const mgpt_plan *plan) { return plan->options.sequences * plan->options.length; }

/* Real targets are as wide as the output, so only a few rows of them are on the device at a time. */
static size_t real_target_rows(const mgpt_plan *plan) {
    enum { TARGETS_AT_ONCE = 1 << 15 };
    return size_min(plan->rows, size_max(TARGETS_AT_ONCE / plan->model->root->output.width, 1));
}

size_t mgi_run_bytes(const mgpt_plan *plan) {
    const mgpt_model *model = plan->model;
    const size_t reals = size_add(plan->total, real_target_rows(plan) * model->root->output.width);
    const size_t batch =
        size_add(size_multiply(input_rows(plan), mgi_input_bytes(model)), size_multiply(plan->rows, sizeof(int32_t)));
    return size_add(size_add(mgpt_dtype_bytes(model->dtype, reals), batch),
                    mgpt_plan_trains(plan) ? mgi_slab_bytes(model) : 0);
}

mgpt_status mgpt_run_size(const mgpt_model *model, const mgpt_run_options *options, size_t *bytes) {
    MGPT_REQUIRE(model && bytes, "model or bytes is NULL");
    mgpt_plan plan;
    const mgpt_status status = mgi_plan_create(model, options, 0, &plan);
    if (status == MGPT_OK) *bytes = mgi_run_bytes(&plan);
    mgi_plan_destroy(&plan);
    return status;
}

static mgpt_status allocate_tensors(mgpt_run *run) {
    const mgpt_model *model = run->model;
    const mgpt_plan *plan = run->plan;
    mgpt_context *context = model->context;
    const mgpt_shape input = model->root->input, output = model->root->output;
    MGPT_TRY(mgpt_check_memory(context, mgi_run_bytes(plan), "a run of this size"));
    MGPT_TRY(mgpt_queue_create(context, plan->options.threads, &run->queue));
    if (plan->options.precision) MGPT_TRY(mgpt_queue_set_precision(run->queue, plan->options.precision));
    MGPT_TRY(mgpt_tensor_create(context, model->dtype, 1, plan->total, &run->arena));
    MGPT_TRY(mgpt_tensor_create(context, input.symbols ? MGPT_I32 : model->dtype, input_rows(plan), input.width,
                                &run->inputs));
    MGPT_TRY(mgpt_tensor_create(context, MGPT_I32, plan->rows, 1, &run->target_ids));
    MGPT_TRY(mgpt_tensor_create(context, model->dtype, real_target_rows(plan), output.width, &run->real_targets));
    if (plan->chunked_head) {
        MGPT_TRY(mgpt_tensor_create(context, MGPT_I32, plan->rows, 1, &run->chunk_places));
        run->chunk_ids = mgpt_allocate(context, 2 * plan->rows, sizeof *run->chunk_ids);
        if (!run->chunk_ids) return MGPT_ERROR_MEMORY;
    }
    if (mgpt_plan_trains(plan)) MGPT_TRY(mgi_slab_create(model, &run->gradients));
    if (!plan->options.profile) return MGPT_OK;
    run->is_timed = true;
    run->seconds = mgpt_allocate(context, model->layer_count, sizeof *run->seconds);
    return run->seconds ? MGPT_OK : MGPT_ERROR_MEMORY;
}

mgpt_status mgi_run_create_on(const mgpt_plan *plan, mgpt_run **run) {
    MGPT_TRY(mgi_model_check_weights(plan->model));
    mgpt_run *self = mgpt_allocate(plan->model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = plan->model;
    self->plan = plan;
    const mgpt_status status = allocate_tensors(self);
    if (status == MGPT_OK) *run = self;
    if (status != MGPT_OK) mgpt_run_destroy(self);
    return status;
}

mgpt_status mgpt_run_create(const mgpt_model *model, const mgpt_run_options *options, mgpt_run **run) {
    MGPT_REQUIRE(model && run, "model or run is NULL");
    mgpt_plan plan;
    mgpt_status status = mgi_plan_create(model, options, 0, &plan);
    if (status == MGPT_OK) status = mgi_run_create_on(&plan, run);
    if (status != MGPT_OK) {
        mgi_plan_destroy(&plan);
        return status;
    }
    (*run)->own_plan = plan;
    (*run)->plan = &(*run)->own_plan;
    return MGPT_OK;
}

void mgpt_run_destroy(mgpt_run *run) {
    if (!run) return;
    mgpt_free(run->seconds);
    mgi_slab_destroy(&run->gradients);
    mgpt_free(run->chunk_ids);
    mgpt_buffer_destroy(run->chunk_places.buffer);
    mgpt_buffer_destroy(run->real_targets.buffer);
    mgpt_buffer_destroy(run->target_ids.buffer);
    mgpt_buffer_destroy(run->inputs.buffer);
    mgpt_buffer_destroy(run->arena.buffer);
    mgpt_queue_destroy(run->queue);
    mgi_plan_destroy(&run->own_plan);
    mgpt_free(run);
}

mgpt_queue *mgpt_run_queue(const mgpt_run *run) { return run->queue; }
bool mgpt_run_trains(const mgpt_run *run) { return mgpt_plan_trains(run->plan); }

/* Once the rows have been reduced, each is a sequence of its own, with no past. */
static mgpt_sequences active_sequences(const mgpt_run *run) {
    return run->active && is_reduced(run->plan, run->active) ? (mgpt_sequences){run->output_rows, 1, NULL}
                                                             : run->sequences;
}

mgpt_sequences mgpt_run_sequences(const mgpt_run *run) {
    const mgpt_sequences sequences = active_sequences(run);
    /* This call cannot fail, so it leaves a note, and the layer's method fails when it returns. No run is constant. */
    if (sequences.length == 0) ((mgpt_run *)run)->assumed_one_length = run->active;
    return sequences;
}

bool mgpt_next_bucket(const mgpt_run *run, mgpt_bucket *bucket) {
    const mgpt_sequences all = active_sequences(run);
    const size_t first = bucket->first_sequence + bucket->sequences.count;
    if (first >= all.count) return false;
    const size_t length = all.length ? all.length : run->lengths[first];
    size_t end = all.length ? all.count : first + 1;
    while (end < all.count && run->lengths[end] == length) end++;
    *bucket = (mgpt_bucket){.sequences = {end - first, length, all.streams ? all.streams + first : NULL},
                            .first_sequence = first,
                            .first_row = bucket->first_row + bucket->sequences.count * bucket->sequences.length};
    return true;
}

mgpt_tensor mgpt_slot(const mgpt_run *run, const mgpt_layer *layer, size_t slot) {
    const mgi_array *slots = &run->plan->slots[layer->number];
    const plan_slot *found = slot < slots->count ? (const plan_slot *)slots->items + slot : NULL;
    if (!found || found->width == 0) return mgpt_absent();
    return from_arena(run, found->lifetime, found->offset, layer_rows(run, layer), found->width);
}

mgpt_tensor mgpt_weight(const mgpt_run *run, mgpt_parameter parameter) {
    return run->model->parameters[parameter <= run->model->parameter_count ? parameter : 0].weight;
}

mgpt_tensor mgpt_gradient(const mgpt_run *run, mgpt_parameter parameter) {
    return slab_tensor(&run->gradients, parameter);
}

void mgpt_run_set_noise(mgpt_run *run, mgpt_noise noise) {
    run->noise = noise;
    run->first_sequence = noise.first_row;
    run->noise_is_set = true;
}

bool mgpt_run_noise(const mgpt_run *run, const mgpt_layer *layer, mgpt_noise *noise) {
    const uint64_t first_row = is_reduced(run->plan, layer) ? run->first_sequence : run->noise.first_row;
    *noise = (mgpt_noise){mgpt_random(run->noise.key, layer->number), first_row};
    return run->stage >= FORWARDED;
}

mgpt_tensor mgpt_run_output(const mgpt_run *run) {
    if (run->stage == NO_PASS) return mgpt_absent();
    return from_arena(run, MGPT_FOR_BACKWARD, run->plan->output, run->output_rows, run->model->root->output.width);
}

mgpt_tensor mgpt_run_row_losses(const mgpt_run *run) {
    if (run->stage == NO_PASS) return mgpt_absent();
    return from_arena(run, MGPT_FOR_BACKWARD, run->plan->losses, run->output_rows, 1);
}

mgpt_tensor mgpt_run_input_gradient(const mgpt_run *run) {
    if (!run->plan->options.input_gradient) return mgpt_absent();
    return from_arena(run, MGPT_FOR_BACKWARD, run->plan->input_gradient, run->rows, run->model->root->input.width);
}

double mgpt_run_seconds(const mgpt_run *run, const mgpt_layer *layer, mgpt_method method) {
    return run->seconds && layer->model == run->model && method < MGPT_METHOD_COUNT
               ? run->seconds[layer->number][method]
               : 0;
}
