/* What every optimizer shares: its options and moments, and the work of a step before any weight moves. */
#include "core/checks.h"
#include "optim/optimizer_size.h"
#include "runtime/run.h"

#include <math.h>

enum { MAX_RUNS = 1024 };

struct mgpt_optimizer {
    const mgpt_model *model;
    mgpt_optimizer_options options;
    mgpt_optimizer_type vtable; /* A copy of `*options.type`, with zeros for members that an older header lacked. */
    mgpt_queue *queue;
    mgi_slab moments[MGPT_MAX_MOMENTS];
    void *state;
    uint64_t steps;

    mgpt_update *updates; /* One for each trainable parameter. */
    size_t update_count;
    mgpt_update **due; /* By parameter: its update, from mgpt_begin_step until it has moved. */
    uint64_t freezes;
    const mgpt_run *stepping; /* The run whose gradients are being applied. */
    mgpt_tensor others[MAX_RUNS];
};

static mgpt_status check_range(const char *name, double value, double limit) {
    MGPT_REQUIRE(isgreaterequal(value, 0) && value < limit, "%s is %g, but must be %s", name, value,
                 limit == 1 ? "from 0 to below 1" : "finite and not negative");
    return MGPT_OK;
}

static mgpt_status check_options(const mgpt_optimizer_options *options) {
    const struct {
        const char *name;
        double value, limit;
    } ranges[] = {{"learning_rate", options->learning_rate, INFINITY},
                  {"embedding_rate", options->embedding_rate, INFINITY},
                  {"head_rate", options->head_rate, INFINITY},
                  {"vector_rate", options->vector_rate, INFINITY},
                  {"weight_decay", options->weight_decay, INFINITY},
                  {"epsilon", options->epsilon, INFINITY},
                  {"clip_norm", options->clip_norm, INFINITY},
                  {"final_scale", options->schedule.final_scale, INFINITY},
                  {"decay_share", options->schedule.decay_share, INFINITY},
                  {"beta1", options->beta1, 1},
                  {"beta2", options->beta2, 1},
                  {"momentum", options->momentum, 1}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        MGPT_TRY(check_range(ranges[i].name, ranges[i].value, ranges[i].limit));
    const mgpt_schedule *schedule = &options->schedule;
    MGPT_REQUIRE((size_t)schedule->decay <= MGPT_DECAY_LINEAR, "decay %d is unknown", (int)schedule->decay);
    MGPT_REQUIRE(schedule->decay == MGPT_DECAY_NONE || schedule->steps > 0,
                 "a schedule that decays needs its number of steps");
    MGPT_REQUIRE(schedule->decay_share <= 1, "decay_share is %g, but must be at most 1", schedule->decay_share);
    return MGPT_OK;
}

static mgpt_status fill_defaults(const mgpt_optimizer_options *given, mgpt_optimizer_options *options,
                                 mgpt_optimizer_type *type) {
    MGPT_TRY(MGI_CHECK_RESERVED(given));
    *options = given ? *given : (mgpt_optimizer_options){.type = NULL};
    if (!options->type) options->type = mgpt_adam();
    MGPT_TRY(mgi_copy_vtable("the optimizer type", options->type, type, sizeof *type));
    MGPT_REQUIRE(type->name && type->update && type->moments <= MGPT_MAX_MOMENTS,
                 "an optimizer type needs a name, `update`, and at most %d moments", MGPT_MAX_MOMENTS);
    if (type->fill_defaults) type->fill_defaults(options);
    if (options->learning_rate == 0) options->learning_rate = 1e-3;
    if (options->embedding_rate == 0) options->embedding_rate = options->learning_rate;
    if (options->head_rate == 0) options->head_rate = options->learning_rate;
    if (options->vector_rate == 0) options->vector_rate = options->learning_rate;
    if (options->beta1 == 0) options->beta1 = 0.9;
    if (options->beta2 == 0) options->beta2 = 0.999;
    if (options->epsilon == 0) options->epsilon = 1e-8;
    if (options->momentum == 0) options->momentum = 0.9;
    return check_options(options);
}

static size_t bytes_for(const mgpt_model *model, const mgpt_optimizer_type *type) {
    return size_add(size_multiply(type->moments, mgi_slab_bytes(model)), mgi_model_unowned_bytes(model));
}

mgpt_status mgi_optimizer_size(const mgpt_model *model, const mgpt_optimizer_options *options, size_t *bytes) {
    mgpt_optimizer_options chosen;
    mgpt_optimizer_type type;
    MGPT_TRY(fill_defaults(options, &chosen, &type));
    *bytes = bytes_for(model, &type);
    return MGPT_OK;
}

static mgpt_status build(mgpt_optimizer *self, mgpt_model *model, const mgpt_optimizer_options *options) {
    MGPT_TRY(fill_defaults(options, &self->options, &self->vtable));
    const mgpt_optimizer_type *type = &self->vtable;
    MGPT_TRY(mgpt_check_memory(model->context, bytes_for(model, type), "the optimizer"));
    MGPT_TRY(mgi_model_own_weights(model));
    MGPT_TRY(mgpt_queue_create(model->context, 0, &self->queue));
    for (size_t i = 0; i < type->moments; i++) MGPT_TRY(mgi_slab_create(model, &self->moments[i]));

    self->updates = mgpt_allocate(model->context, model->parameter_count, sizeof *self->updates);
    self->due = mgpt_allocate(model->context, model->parameter_count + 1, sizeof *self->due);
    if (!self->updates || !self->due) return MGPT_ERROR_MEMORY;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        if (model->parameters[p].frozen) continue;
        mgpt_update *update = &self->updates[self->update_count++];
        *update = (mgpt_update){.parameter = p, .role = model->parameters[p].role, .options = &self->options};
        update->weight_decay = update->role == MGPT_ROLE_VECTOR ? 0 : self->options.weight_decay;
        for (size_t i = 0; i < type->moments; i++) update->moments[i] = slab_tensor(&self->moments[i], p);
    }
    return type->create ? type->create(model, &self->state) : MGPT_OK;
}

mgpt_status mgpt_optimizer_create(mgpt_model *model, const mgpt_optimizer_options *options,
                                  mgpt_optimizer **optimizer) {
    MGPT_REQUIRE(model && optimizer, "model or optimizer is NULL");
    MGPT_REQUIRE(model->trainable_weights > 0 || model->weights == 0,
                 "every parameter is frozen, so nothing could learn; thaw some with mgpt_model_freeze");
    mgpt_optimizer *self = mgpt_allocate(model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    self->freezes = model->freezes;
    const mgpt_status status = build(self, model, options);
    if (status == MGPT_OK) *optimizer = self;
    if (status != MGPT_OK) mgpt_optimizer_destroy(self);
    return status;
}

void mgpt_optimizer_destroy(mgpt_optimizer *optimizer) {
    if (!optimizer) return;
    if (optimizer->state && optimizer->vtable.destroy) optimizer->vtable.destroy(optimizer->state);
    for (size_t i = 0; i < MGPT_MAX_MOMENTS; i++) mgi_slab_destroy(&optimizer->moments[i]);
    mgpt_queue_destroy(optimizer->queue);
    mgpt_free(optimizer->updates);
    mgpt_free(optimizer->due);
    mgpt_free(optimizer);
}

static mgpt_status check_runs(const mgpt_optimizer *self, mgpt_run *const *runs, size_t count) {
    MGPT_REQUIRE(runs && count >= 1 && count <= MAX_RUNS, "a step takes from 1 to %d runs, not %zu", MAX_RUNS, count);
    MGPT_REQUIRE(!self->stepping, "mgpt_update_weights must follow each mgpt_begin_step");
    MGPT_TRY(mgi_slab_check(&(mgi_slab){.model = self->model, .freezes = self->freezes}));
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(runs[i] && runs[i]->model == self->model && mgpt_run_trains(runs[i]),
                     "run %zu does not train the optimizer's model", i);
        MGPT_TRY(mgi_slab_check(&runs[i]->gradients));
        for (size_t j = 0; j < i; j++) MGPT_REQUIRE(runs[j] != runs[i], "runs %zu and %zu are the same", j, i);
    }
    for (size_t i = 0; i < self->update_count; i++) {
        const model_parameter *parameter = &self->model->parameters[self->updates[i].parameter];
        MGPT_REQUIRE(parameter->weight.dtype == self->model->dtype && parameter_is_writable(parameter),
                     "%s was borrowed or quantized after the optimizer was made; make a new one", parameter->name);
    }
    return MGPT_OK;
}

/* Finds the first gradient that is not finite, for the message, and clears them all. */
static mgpt_status refuse(mgpt_optimizer *self, mgpt_run *run, double loss) {
    const char *name = NULL;
    for (size_t i = 0; i < self->update_count && !name; i++) {
        const mgpt_tensor gradient = mgpt_gradient(run, self->updates[i].parameter);
        double squares = 0;
        MGPT_TRY(
            mgpt_collect(self->queue, mgpt_carve(gradient, 0, 1, gradient.rows * gradient.cols), NULL, 0, &squares));
        if (!isfinite(squares)) name = self->model->parameters[self->updates[i].parameter].name;
    }
    MGPT_TRY(mgpt_clear_gradients(run));
    return MGPT_FAIL(
        MGPT_ERROR_NUMERIC,
        "step %llu: a NaN or an infinity in %s%s%s%s; the step changed no weight. Check the data, or lower the "
        "learning rate",
        (unsigned long long)self->steps + 1, isfinite(loss) ? "" : "the loss", !isfinite(loss) && name ? " and " : "",
        name             ? "the gradient of "
        : isfinite(loss) ? "the gradient's norm"
                         : "",
        name ? name : "");
}

static void schedule_updates(mgpt_optimizer *self, const mgpt_run *run, double gradient_scale, double rate_scale) {
    const mgpt_optimizer_options *options = &self->options;
    const double rates[] = {[MGPT_ROLE_MATRIX] = options->learning_rate,
                            [MGPT_ROLE_EMBEDDING] = options->embedding_rate,
                            [MGPT_ROLE_HEAD] = options->head_rate,
                            [MGPT_ROLE_VECTOR] = options->vector_rate};
    const uint64_t step = self->steps + 1;
    const double first = 1 - pow(options->beta1, (double)step), second = 1 - pow(options->beta2, (double)step);
    for (size_t i = 0; i < self->update_count; i++) {
        mgpt_update *update = &self->updates[i];
        update->weight = mgpt_weight(run, update->parameter);
        update->gradient = mgpt_gradient(run, update->parameter);
        update->gradient_scale = gradient_scale;
        update->rate = rate_scale * rates[update->role];
        update->step = step;
        update->corrections[0] = first;
        update->corrections[1] = second;
    }
}

static mgpt_status begin_step(mgpt_optimizer *self, mgpt_run *const *runs, size_t count, mgpt_step_report *report) {
    mgpt_loss_total total = {0, 0};
    for (size_t i = 0; i < count; i++) {
        add_loss(&total, runs[i]->pending);
        runs[i]->pending = (mgpt_loss_total){0, 0};
        self->others[i] = runs[i]->gradients.all;
    }
    const bool unfinished = runs[0]->stage == SCORED || runs[0]->stage == HIDDEN_GRADIENT_DONE;
    MGPT_REQUIRE(
        total.count > 0 || !unfinished || runs[0]->loss.count == 0,
        "there is no gradient to follow: mgpt_begin_step must follow mgpt_backward or mgpt_calc_delta_weights");
    double squares = 0;
    MGPT_TRY(mgpt_collect(self->queue, self->others[0], self->others + 1, count - 1, &squares));
    if (!isfinite(squares) || !isfinite(total.sum)) return refuse(self, runs[0], total.sum);

    const mgpt_optimizer_options *options = &self->options;
    const double share = total.count ? 1 / (double)total.count : 0, norm = sqrt(squares) * share;
    const double clip = options->clip_norm > 0 && norm > options->clip_norm ? options->clip_norm / norm : 1;
    const double rate_scale = mgpt_schedule_scale(&options->schedule, self->steps);
    if (total.count == 0) {
        MGPT_TRY(mgpt_clear_gradients(runs[0]));
    } else {
        schedule_updates(self, runs[0], share * clip, rate_scale);
        if (self->vtable.begin_step)
            MGPT_TRY(self->vtable.begin_step(self->state, self->queue, self->updates, self->update_count));
        for (size_t i = 0; i < self->update_count; i++) self->due[self->updates[i].parameter] = &self->updates[i];
    }
    self->stepping = runs[0];
    self->steps++;
    if (report) {
        *report = (mgpt_step_report){.step = self->steps,
                                     .loss = mgpt_mean_loss(total),
                                     .scored = total.count,
                                     .gradient_norm = norm,
                                     .learning_rate = rate_scale * options->learning_rate};
    }
    return MGPT_OK;
}

mgpt_status mgpt_begin_step(mgpt_optimizer *optimizer, mgpt_run *const *runs, size_t count, mgpt_step_report *report) {
    MGPT_REQUIRE(optimizer, "optimizer is NULL");
    MGPT_TRY(check_runs(optimizer, runs, count));
    return MGI_ON_DEVICE(optimizer->model->context, begin_step(optimizer, runs, count, report));
}

mgpt_status mgpt_update_parameter(mgpt_optimizer *optimizer, mgpt_run *run, mgpt_parameter parameter) {
    MGPT_REQUIRE(run && optimizer->stepping == run, "an update must follow mgpt_begin_step, with its first run");
    const mgpt_update *update = parameter <= optimizer->model->parameter_count ? optimizer->due[parameter] : NULL;
    if (!update) return MGPT_OK;
    optimizer->due[parameter] = NULL;
    const mgpt_optimizer_type *type = &optimizer->vtable;
    MGPT_TRY(type->update(optimizer->state, optimizer->queue, update));
    return type->clears_gradient ? MGPT_OK : mgpt_clear(optimizer->queue, update->gradient);
}

mgpt_status mgpt_update_weights(mgpt_optimizer *optimizer, mgpt_run *run) {
    MGPT_REQUIRE(optimizer && run && optimizer->stepping == run,
                 "mgpt_update_weights must follow mgpt_begin_step, with its first run");
    const mgpt_model *model = optimizer->model;
    mgpt_status status = MGI_ON_DEVICE(model->context, mgpt_layer_update_weights(model->root, run, optimizer));
    optimizer->stepping = NULL;
    for (mgpt_parameter p = 1; p <= model->parameter_count; p++) {
        if (optimizer->due[p] && status == MGPT_OK) {
            status = MGPT_FAIL(MGPT_ERROR_ARGUMENT, "no layer's update_weights handed %s to the optimizer",
                               model->parameters[p].name);
        }
        optimizer->due[p] = NULL;
    }
    return status;
}

const mgpt_optimizer_options *mgpt_optimizer_get_options(const mgpt_optimizer *optimizer) {
    return &optimizer->options;
}
uint64_t mgpt_optimizer_steps(const mgpt_optimizer *optimizer) { return optimizer->steps; }
void mgpt_optimizer_set_steps(mgpt_optimizer *optimizer, uint64_t steps) { optimizer->steps = steps; }

mgpt_tensor mgpt_optimizer_moment(const mgpt_optimizer *optimizer, mgpt_parameter parameter, size_t index) {
    return index < MGPT_MAX_MOMENTS ? slab_tensor(&optimizer->moments[index], parameter) : mgpt_absent();
}
