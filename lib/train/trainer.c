#include "runtime/run.h"
#include "runtime/team.h"
#include "train/replicas.h"

#include <minigpt/random.h>

struct mgpt_trainer {
    const mgpt_model *model;
    mgpt_trainer_options options;
    mgpt_optimizer *optimizer;
    size_t lane_count;
    mgpt_run **runs;
    mgpt_loss_total *totals; /* Of each lane, in an evaluation. */
};

/* What the lanes are to do with some batches. */
typedef struct job {
    mgpt_trainer *trainer;
    enum { TRAIN, EVALUATE, PREDICT } purpose;
    const mgpt_batch *batches;
    size_t batch_count;
    mgi_team_sums sums; /* Its team is NULL if this process does all the work. */
    uint64_t noise_key;
    char *outputs;
} job;

static mgpt_status fill_defaults(const mgpt_model *model, const mgpt_trainer_options *given,
                                 mgpt_trainer_options *options) {
    MGPT_REQUIRE(model, "model is NULL");
    MGPT_REQUIRE(given && given->loss >= MGPT_CROSS_ENTROPY && given->loss <= MGPT_BINARY_CROSS_ENTROPY,
                 "a trainer needs a loss, such as MGPT_CROSS_ENTROPY or MGPT_MSE");
    *options = *given;
    if (!options->sequences) options->sequences = 32;
    if (!options->length) options->length = 1;
    MGPT_REQUIRE(size_multiply(options->sequences, options->length) < SIZE_MAX,
                 "the size of %zu sequences of %zu rows overflows", options->sequences, options->length);
    return options->team ? mgi_team_check(options->team, model->context) : MGPT_OK;
}

mgpt_status mgpt_trainer_size(const mgpt_model *model, const mgpt_trainer_options *options, size_t *bytes) {
    mgpt_trainer_options chosen;
    MGPT_REQUIRE(bytes, "bytes is NULL");
    MGPT_TRY(fill_defaults(model, options, &chosen));
    const mgi_lanes lanes = mgi_choose_lanes(model, &chosen);
    size_t run = 0, optimizer = 0;
    MGPT_TRY(mgpt_run_size(model, &lanes.run, &run));
    if (!chosen.evaluate_only) MGPT_TRY(mgi_optimizer_size(model, &chosen.optimizer, &optimizer));
    *bytes = size_add(size_multiply(run, lanes.count), optimizer);
    return MGPT_OK;
}

static mgpt_status build(mgpt_trainer *self, mgpt_model *model) {
    const mgi_lanes lanes = mgi_choose_lanes(model, &self->options);
    self->runs = mgpt_allocate(model->context, lanes.count, sizeof *self->runs);
    self->totals = mgpt_allocate(model->context, lanes.count, sizeof *self->totals);
    if (!self->runs || !self->totals) return MGPT_ERROR_MEMORY;
    for (; self->lane_count < lanes.count; self->lane_count++)
        MGPT_TRY(mgpt_run_create(model, &lanes.run, &self->runs[self->lane_count]));
    return self->options.evaluate_only ? MGPT_OK
                                       : mgpt_optimizer_create(model, &self->options.optimizer, &self->optimizer);
}

mgpt_status mgpt_trainer_create(mgpt_model *model, const mgpt_trainer_options *options, mgpt_trainer **trainer) {
    MGPT_REQUIRE(trainer, "trainer is NULL");
    size_t bytes = 0;
    MGPT_TRY(mgpt_trainer_size(model, options, &bytes));
    MGPT_TRY(mgpt_check_memory(model->context, bytes, options->evaluate_only ? "evaluation" : "training"));
    mgpt_trainer *self = mgpt_allocate(model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    mgpt_status status = fill_defaults(model, options, &self->options);
    if (status == MGPT_OK) status = build(self, model);
    if (status == MGPT_OK) *trainer = self;
    if (status != MGPT_OK) mgpt_trainer_destroy(self);
    return status;
}

void mgpt_trainer_destroy(mgpt_trainer *trainer) {
    if (!trainer) return;
    mgpt_optimizer_destroy(trainer->optimizer);
    for (size_t i = 0; i < trainer->lane_count; i++) mgpt_run_destroy(trainer->runs[i]);
    mgpt_free(trainer->runs);
    mgpt_free(trainer->totals);
    mgpt_free(trainer);
}

/* Everything is checked before any work, so that every lane and rank refuses alike. */
static mgpt_status check_batches(const job *self) {
    const mgpt_trainer *trainer = self->trainer;
    MGPT_REQUIRE(self->batches && self->batch_count > 0, "no batch is given");
    for (const mgpt_batch *batch = self->batches; batch < self->batches + self->batch_count; batch++) {
        size_t scored = 0;
        MGPT_REQUIRE(batch_length(batch) <= trainer->options.length,
                     "the batch has a length of %zu, but the trainer was made for %zu", batch_length(batch),
                     trainer->options.length);
        MGPT_TRY(mgi_check_inputs(trainer->model, batch));
        if (self->purpose == PREDICT) continue;
        MGPT_TRY(mgi_check_targets(trainer->model, trainer->options.loss, batch, batch->sequences * batch_length(batch),
                                   &scored));
    }
    return MGPT_OK;
}

static mgpt_batch piece_of(const mgpt_trainer *trainer, const mgpt_batch *batch, size_t first, size_t count) {
    const mgpt_run *run = trainer->runs[0];
    const mgpt_tensor targets = trainer->options.loss == MGPT_CROSS_ENTROPY ? run->target_ids : run->targets;
    const size_t row = first * batch_length(batch);
    mgpt_batch piece = *batch;
    piece.sequences = count;
    piece.inputs = (const char *)batch->inputs + mgpt_dtype_bytes(run->inputs.dtype, row * run->inputs.cols);
    if (batch->targets)
        piece.targets = (const char *)batch->targets + mgpt_dtype_bytes(targets.dtype, row * targets.cols);
    if (batch->streams) piece.streams += first;
    return piece;
}

/* `row` counts from the start of the first batch, so that dropout does not depend on who does which piece. */
static mgpt_status do_piece(job *self, size_t lane, const mgpt_batch *piece, size_t row, bool is_last) {
    const mgpt_trainer *trainer = self->trainer;
    mgpt_run *run = trainer->runs[lane];
    if (self->purpose == PREDICT)
        return mgpt_predict(run, piece, self->outputs + mgpt_dtype_bytes(run->targets.dtype, row * run->targets.cols));
    if (self->purpose == EVALUATE) {
        mgpt_loss_total total;
        MGPT_TRY(mgpt_predict(run, piece, NULL));
        MGPT_TRY(mgpt_calc_loss(run, trainer->options.loss, piece, &total));
        add_loss(&trainer->totals[lane], total);
        return MGPT_OK;
    }
    mgpt_run_set_noise(run, (mgpt_noise){self->noise_key, row});
    MGPT_TRY(mgpt_forward(run, piece));
    MGPT_TRY(mgpt_calc_loss(run, trainer->options.loss, piece, NULL));
    const bool overlaps = self->sums.team && is_last && trainer->lane_count == 1;
    return mgi_backward_in_team(run, overlaps ? &self->sums : NULL);
}

static mgpt_status do_lane(void *user, size_t lane) {
    job *self = user;
    const mgpt_trainer *trainer = self->trainer;
    const mgpt_team *team = self->sums.team;
    const size_t ranks = team ? team->size : 1, shares = ranks * trainer->lane_count;
    size_t share = lane * ranks + (team ? team->rank : 0), row = 0;
    for (size_t i = 0; i < self->batch_count; i++) {
        const mgpt_batch *batch = &self->batches[i];
        const size_t length = batch_length(batch), start = size_share(batch->sequences, shares, share);
        const size_t count = size_share(batch->sequences, shares, share + 1) - start;
        const size_t pieces = size_divide_up(count, trainer->runs[lane]->inputs.rows / length);
        for (size_t p = 0; p < pieces; p++) {
            const size_t first = size_share(count, pieces, p), end = size_share(count, pieces, p + 1);
            const mgpt_batch piece = piece_of(trainer, batch, start + first, end - first);
            MGPT_TRY(do_piece(self, lane, &piece, row + (start + first) * length,
                              i + 1 == self->batch_count && p + 1 == pieces));
        }
        row += batch->sequences * length;
        share = (share + shares - batch->sequences % shares) % shares; /* Others take the next batch's remainder. */
    }
    return MGPT_OK;
}

static mgpt_status do_job(job *self) {
    const mgpt_trainer *trainer = self->trainer;
    MGPT_TRY(check_batches(self));
    return mgpt_parallel(trainer->model->context, trainer->lane_count, do_lane, self);
}

/* Leaves this rank's gradients and loss in the first run. */
static mgpt_status do_job_and_merge(job *self) {
    MGPT_TRY(do_job(self));
    mgpt_run *const *runs = self->trainer->runs;
    for (size_t i = 1; i < self->trainer->lane_count; i++) {
        double squares = 0;
        MGPT_TRY(mgpt_collect(runs[0]->queue, runs[0]->gradients.all, &runs[i]->gradients.all, 1, &squares));
        add_loss(&runs[0]->pending, runs[i]->pending);
        runs[i]->pending = (mgpt_loss_total){0, 0};
    }
    return MGPT_OK;
}

static mgpt_status step(job *self, mgpt_step_report *report) {
    const mgpt_trainer *trainer = self->trainer;
    const bool in_team = self->sums.team != NULL;
    mgpt_run *first = trainer->runs[0];
    MGPT_TRY(in_team ? mgi_team_finish(&self->sums, first, do_job_and_merge(self), &first->pending) : do_job(self));
    MGPT_TRY(mgpt_begin_step(trainer->optimizer, trainer->runs, in_team ? 1 : trainer->lane_count, report));
    return mgpt_update_weights(trainer->optimizer, first);
}

mgpt_status mgpt_trainer_step(mgpt_trainer *trainer, const mgpt_batch *batches, size_t count,
                              mgpt_step_report *report) {
    MGPT_REQUIRE(trainer && trainer->optimizer, "the trainer is NULL, or was made with evaluate_only");
    job work = {.trainer = trainer,
                .purpose = TRAIN,
                .batches = batches,
                .batch_count = count,
                .sums = {trainer->options.team, trainer->model->root->part_count},
                .noise_key = mgpt_random(trainer->options.seed, mgpt_optimizer_steps(trainer->optimizer))};
    const mgpt_status status = MGI_ON_DEVICE(trainer->model->context, step(&work, report));
    for (size_t i = 0; status != MGPT_OK && i < trainer->lane_count; i++) mgpt_clear_gradients(trainer->runs[i]);
    return status;
}

/* Only training steps count in the profile. */
static mgpt_status do_untimed(job *self) {
    const mgpt_trainer *trainer = self->trainer;
    for (size_t i = 0; i < trainer->lane_count; i++) trainer->runs[i]->is_timed = false;
    const mgpt_status status = MGI_ON_DEVICE(trainer->model->context, do_job(self));
    for (size_t i = 0; i < trainer->lane_count; i++) trainer->runs[i]->is_timed = trainer->options.profile;
    return status;
}

mgpt_status mgpt_trainer_evaluate(mgpt_trainer *trainer, const mgpt_batch *batch, mgpt_loss_total *total) {
    MGPT_REQUIRE(trainer && total, "trainer or total is NULL");
    const mgpt_team *team = trainer->options.team;
    mgpt_loss_total sum = {0, 0};
    for (size_t i = 0; i < trainer->lane_count; i++) trainer->totals[i] = sum;
    job work = {.trainer = trainer, .purpose = EVALUATE, .batches = batch, .batch_count = 1, .sums = {team, 0}};
    const mgpt_status status = do_untimed(&work);
    for (size_t i = 0; i < trainer->lane_count; i++) add_loss(&sum, trainer->totals[i]);
    MGPT_TRY(team ? mgi_team_finish(&work.sums, trainer->runs[0], status, &sum) : status);
    add_loss(total, sum);
    return MGPT_OK;
}

mgpt_status mgpt_trainer_predict(mgpt_trainer *trainer, const mgpt_batch *batch, void *outputs) {
    MGPT_REQUIRE(trainer && outputs, "trainer or outputs is NULL");
    return do_untimed(
        &(job){.trainer = trainer, .purpose = PREDICT, .batches = batch, .batch_count = 1, .outputs = outputs});
}

mgpt_optimizer *mgpt_trainer_optimizer(const mgpt_trainer *trainer) { return trainer->optimizer; }

double mgpt_trainer_seconds(const mgpt_trainer *trainer, const mgpt_layer *layer, mgpt_method method) {
    double sum = 0;
    for (size_t i = 0; i < trainer->lane_count; i++) sum += mgpt_run_seconds(trainer->runs[i], layer, method);
    return method == MGPT_UPDATE_WEIGHTS ? sum : sum / (double)trainer->lane_count;
}
