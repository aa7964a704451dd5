/* The trainer: data parallelism. A batch is shared among a team's ranks, each rank's share among its replicas, and
 * each replica works through its own in micro-batches. The gradients are summed, and one update follows. */
#include "core/checks.h"
#include "optim/optimizer_size.h"
#include "runtime/run.h"
#include "train/all_reduce.h"
#include "train/replicas.h"
#include "train/slice.h"

#include <minigpt/random.h>
#include <string.h>

typedef struct replica {
    mgpt_loss_total evaluated; /* Its part of an evaluation's loss. */
    void *loss_gradient;       /* Where a custom loss writes the gradient of one micro-batch. */
} replica;

struct mgpt_trainer {
    const mgpt_model *model;
    mgpt_trainer_options options;
    mgpt_plan plan; /* The replicas' runs share it. */
    mgpt_optimizer *optimizer;
    size_t replica_count;
    replica *replicas;
    mgpt_run **runs; /* One for each replica. */
};

/* ---- Making one ---- */

bool mgpt_can_train_in_bf16(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.has_fast_bf16 || strcmp(info.device, mgpt_reference_device()->name) == 0;
}

static mgpt_status fill_defaults(const mgpt_model *model, const mgpt_trainer_options *given,
                                 mgpt_trainer_options *options) {
    MGPT_REQUIRE(given && (given->loss != 0) != (given->custom_loss.calc != NULL),
                 "a trainer needs one loss: either `loss`, such as MGPT_CROSS_ENTROPY or MGPT_MSE, or `custom_loss`");
    MGPT_TRY(MGI_CHECK_RESERVED(given));
    if (given->loss) MGPT_TRY(mgi_check_loss(model, given->loss));
    if (given->precision == MGPT_PRECISION_BF16 && !mgpt_can_train_in_bf16(model->context)) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "the precision bf16 needs a CPU with AVX512-BF16, such as AMD's Zen 4 or "
                         "Intel's Sapphire Rapids, and this device has no such instructions; train in f32");
    }
    *options = *given;
    if (!options->sequences) options->sequences = 32;
    if (!options->length) options->length = 1;
    MGPT_REQUIRE(size_multiply(options->sequences, options->length) < SIZE_MAX,
                 "the size of %zu sequences of %zu rows overflows", options->sequences, options->length);
    return options->team ? mgi_team_check(options->team, model->context) : MGPT_OK;
}

static size_t output_bytes(const mgpt_model *model, size_t rows) {
    return mgpt_dtype_bytes(model->dtype, size_multiply(rows, model->root->output.width));
}

static size_t loss_gradient_bytes(const mgpt_trainer *self) {
    return self->options.loss || self->options.evaluate_only ? 0 : output_bytes(self->model, self->plan.rows);
}

/* Chooses the replicas and plans their memory, but allocates none of it. Destroy the plan even if this fails. */
static mgpt_status lay_out(mgpt_trainer *self, const mgpt_trainer_options *options, size_t *bytes) {
    MGPT_TRY(fill_defaults(self->model, options, &self->options));
    mgi_replicas replicas;
    MGPT_TRY(mgi_choose_replicas(self->model, &self->options, &replicas));
    self->replica_count = replicas.count;
    MGPT_TRY(mgi_plan_create(self->model, &replicas.run, replicas.chunk_rows, &self->plan));
    size_t optimizer = 0;
    if (!options->evaluate_only) MGPT_TRY(mgi_optimizer_size(self->model, &options->optimizer, &optimizer));
    const size_t each = size_add(mgi_run_bytes(&self->plan), loss_gradient_bytes(self));
    *bytes = size_add(size_multiply(each, replicas.count), optimizer);
    return MGPT_OK;
}

mgpt_status mgpt_trainer_size(const mgpt_model *model, const mgpt_trainer_options *options, size_t *bytes) {
    MGPT_REQUIRE(model && bytes, "model or bytes is NULL");
    mgpt_trainer trainer = {.model = model};
    const mgpt_status status = lay_out(&trainer, options, bytes);
    mgi_plan_destroy(&trainer.plan);
    return status;
}

static mgpt_status build(mgpt_trainer *self, mgpt_model *model, const mgpt_trainer_options *options) {
    size_t bytes = 0;
    MGPT_TRY(lay_out(self, options, &bytes));
    MGPT_TRY(mgpt_check_memory(model->context, bytes, options->evaluate_only ? "evaluation" : "training"));
    self->replicas = mgpt_allocate(model->context, self->replica_count, sizeof *self->replicas);
    self->runs = mgpt_allocate(model->context, self->replica_count, sizeof *self->runs);
    if (!self->replicas || !self->runs) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < self->replica_count; i++) {
        MGPT_TRY(mgi_run_create_on(&self->plan, &self->runs[i]));
        if (loss_gradient_bytes(self) == 0) continue;
        self->replicas[i].loss_gradient = mgpt_allocate(model->context, loss_gradient_bytes(self), 1);
        if (!self->replicas[i].loss_gradient) return MGPT_ERROR_MEMORY;
    }
    return options->evaluate_only ? MGPT_OK : mgpt_optimizer_create(model, &options->optimizer, &self->optimizer);
}

mgpt_status mgpt_trainer_create(mgpt_model *model, const mgpt_trainer_options *options, mgpt_trainer **trainer) {
    MGPT_REQUIRE(model && trainer, "model or trainer is NULL");
    mgpt_trainer *self = mgpt_allocate(model->context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->model = model;
    const mgpt_status status = build(self, model, options);
    if (status == MGPT_OK) *trainer = self;
    if (status != MGPT_OK) mgpt_trainer_destroy(self);
    return status;
}

void mgpt_trainer_destroy(mgpt_trainer *trainer) {
    if (!trainer) return;
    mgpt_optimizer_destroy(trainer->optimizer);
    for (size_t i = 0; trainer->replicas && trainer->runs && i < trainer->replica_count; i++) {
        mgpt_run_destroy(trainer->runs[i]);
        mgpt_free(trainer->replicas[i].loss_gradient);
    }
    mgpt_free(trainer->runs);
    mgpt_free(trainer->replicas);
    mgi_plan_destroy(&trainer->plan);
    mgpt_free(trainer);
}

/* ---- Working through batches ---- */

/* What the replicas are to do with some batches. */
typedef struct work {
    mgpt_trainer *trainer;
    enum { TRAIN, EVALUATE, PREDICT } purpose;
    const mgpt_batch *batches;
    size_t batch_count;
    mgi_all_reduce all_reduce; /* Its team is NULL if this process does all the work. */
    uint64_t noise_key;
    char *outputs;
} work;

static size_t target_bytes(const mgpt_trainer *trainer) {
    const mgpt_trainer_options *options = &trainer->options;
    return options->loss ? mgi_target_bytes(trainer->model, options->loss) : options->custom_loss.target_size;
}

static mgpt_status check_inputs(const mgpt_trainer *trainer, const mgpt_batch *batch) {
    MGPT_TRY(mgi_check_batch_shape(batch));
    for (size_t i = 0; i < (batch->lengths ? batch->sequences : 1); i++) {
        MGPT_REQUIRE(sequence_length(batch, i) <= trainer->options.length,
                     "the batch has a length of %zu, but the trainer was made for %zu", sequence_length(batch, i),
                     trainer->options.length);
    }
    return mgi_check_inputs(trainer->model, batch);
}

/* Everything is checked here, before any work, so that every replica and rank refuses alike. */
static mgpt_status check_batches(const work *self) {
    const mgpt_model *model = self->trainer->model;
    const mgpt_loss loss = self->trainer->options.loss;
    MGPT_REQUIRE(self->batches && self->batch_count > 0, "no batch is given");
    bool has_targets = false;
    for (const mgpt_batch *batch = self->batches; batch < self->batches + self->batch_count; batch++) {
        MGPT_TRY(check_inputs(self->trainer, batch));
        if (self->purpose == PREDICT) continue;
        const size_t rows = model->pooling ? batch->sequences : mgi_batch_rows(batch);
        MGPT_TRY(loss ? mgi_check_targets(self->trainer->runs[0], loss, batch, rows)
                      : mgi_check_targets_size(batch, rows, target_bytes(self->trainer)));
        has_targets = has_targets || loss != MGPT_CROSS_ENTROPY || mgi_count_scored(model, loss, batch, rows) > 0;
    }
    MGPT_REQUIRE(has_targets || self->purpose != TRAIN,
                 "every target of the step is -1 (MGPT_UNSCORED), so it could learn nothing; ids start at 0");
    return MGPT_OK;
}

/* Leaves the loss in the run, and in a pass that trains its gradient too. */
static mgpt_status calc_loss(const mgpt_trainer *trainer, size_t index, const mgpt_batch *batch) {
    mgpt_run *run = trainer->runs[index];
    if (trainer->options.loss) return mgi_calc_loss(run, trainer->options.loss, batch);

    const mgpt_custom_loss *custom = &trainer->options.custom_loss;
    const size_t rows = run->output_rows;
    void *gradient = run->stage == FORWARDED ? trainer->replicas[index].loss_gradient : NULL;
    if (gradient) memset(gradient, 0, output_bytes(trainer->model, rows));
    run->loss = (mgpt_loss_total){0, 0};
    mgpt_view outputs;
    MGPT_TRY(mgpt_map(mgpt_run_output(run), MGPT_READ, &outputs));
    MGPT_TRY(close_view(outputs, custom->calc(custom->user, outputs.data, batch->targets, rows, gradient, &run->loss)));
    return gradient ? mgpt_set_loss(run, gradient, run->loss) : MGPT_OK;
}

static mgpt_status do_micro_batch(work *self, size_t index, const mgi_slice *slice, bool is_last) {
    const mgpt_trainer *trainer = self->trainer;
    mgpt_run *run = trainer->runs[index];
    /* Dropout goes by a row's place in the step, so it does not depend on who does which micro-batch. */
    mgpt_run_set_noise(run, (mgpt_noise){self->noise_key, slice->first_row});
    run->first_sequence = slice->first_sequence;
    MGPT_TRY(mgi_forward(run, &slice->batch, self->purpose == TRAIN ? FORWARDED : PREDICTED));
    if (self->purpose == PREDICT) {
        const size_t first = slice->pools ? slice->first_sequence : slice->first_row;
        void *outputs = self->outputs + output_bytes(trainer->model, first);
        return trainer->plan.chunked_head ? mgi_predict_head_in_chunks(run, outputs) : mgi_read_output(run, outputs);
    }
    MGPT_TRY(calc_loss(trainer, index, &slice->batch));
    if (self->purpose == EVALUATE) {
        add_loss(&trainer->replicas[index].evaluated, run->loss);
        return MGPT_OK;
    }
    /* A lone replica's last micro-batch completes the rank's gradients, so their all-reduce can start meanwhile. */
    const bool overlaps = self->all_reduce.team && is_last && trainer->replica_count == 1;
    const mgi_backward_hook hook = {mgi_all_reduce_start_from, &self->all_reduce};
    return mgi_backward(run, overlaps ? &hook : NULL);
}

/* The shares of one batch may differ by a sequence, so each next batch is dealt from where the last one ended. */
static mgi_slice share_of(mgi_slice whole, size_t count, size_t index, size_t *dealt) {
    const mgi_slice share = mgi_slice_share(whole, count, (index + count - *dealt % count) % count);
    *dealt += whole.batch.sequences;
    return share;
}

/* A rank's share is fixed before its replicas divide it, since ranks may differ in their threads and replicas. */
static mgpt_status do_replica(void *user, size_t index) {
    work *self = user;
    const mgpt_trainer *trainer = self->trainer;
    const mgpt_team *team = self->all_reduce.team;
    mgi_slice whole = {.input_bytes = mgi_input_bytes(trainer->model),
                       .target_bytes = target_bytes(trainer),
                       .pools = trainer->model->pooling != NULL};
    size_t dealt_to_ranks = 0, dealt_to_replicas = 0;
    for (size_t i = 0; i < self->batch_count; i++) {
        whole.batch = self->batches[i];
        whole.rows = mgi_batch_rows(&whole.batch);
        const mgi_slice of_rank = team ? share_of(whole, team->size, team->rank, &dealt_to_ranks) : whole;
        mgi_slice rest = share_of(of_rank, trainer->replica_count, index, &dealt_to_replicas);
        while (rest.rows > 0) {
            const mgi_slice micro_batch = mgi_slice_take(&rest, trainer->runs[index]->inputs.rows);
            MGPT_TRY(do_micro_batch(self, index, &micro_batch, rest.rows == 0 && i + 1 == self->batch_count));
        }
        whole.first_row += whole.rows;
        whole.first_sequence += whole.batch.sequences;
    }
    return MGPT_OK;
}

static mgpt_status do_work(work *self) {
    const mgpt_trainer *trainer = self->trainer;
    MGPT_TRY(check_batches(self));
    return mgpt_parallel(trainer->model->context, trainer->replica_count, do_replica, self);
}

/* ---- A step ---- */

/* Leaves this rank's gradients and loss in the first run. */
static mgpt_status do_work_and_merge(work *self) {
    MGPT_TRY(do_work(self));
    mgpt_run *const *runs = self->trainer->runs;
    for (size_t i = 1; i < self->trainer->replica_count; i++) {
        double squares = 0;
        MGPT_TRY(mgpt_collect(runs[0]->queue, runs[0]->gradients.all, &runs[i]->gradients.all, 1, &squares));
        add_loss(&runs[0]->pending, runs[i]->pending);
        runs[i]->pending = (mgpt_loss_total){0, 0};
    }
    return MGPT_OK;
}

static mgpt_status step(work *self, mgpt_step_report *report) {
    const mgpt_trainer *trainer = self->trainer;
    const bool in_team = self->all_reduce.team != NULL;
    mgpt_run *first = trainer->runs[0];
    MGPT_TRY(in_team ? mgi_all_reduce_finish(&self->all_reduce, do_work_and_merge(self), &first->pending)
                     : do_work(self));
    MGPT_TRY(mgpt_begin_step(trainer->optimizer, trainer->runs, in_team ? 1 : trainer->replica_count, report));
    return mgpt_update_weights(trainer->optimizer, first);
}

mgpt_status mgpt_trainer_step(mgpt_trainer *trainer, const mgpt_batch *batches, size_t count,
                              mgpt_step_report *report) {
    MGPT_REQUIRE(trainer && trainer->optimizer, "the trainer is NULL, or was made with evaluate_only");
    work training = {.trainer = trainer,
                     .purpose = TRAIN,
                     .batches = batches,
                     .batch_count = count,
                     .all_reduce = {trainer->options.team, trainer->runs[0], mgpt_part_count(trainer->model->root)},
                     .noise_key = mgpt_random(trainer->options.seed, mgpt_optimizer_steps(trainer->optimizer))};
    const mgpt_status status = MGI_ON_DEVICE(trainer->model->context, step(&training, report));
    for (size_t i = 0; status != MGPT_OK && i < trainer->replica_count; i++) mgpt_clear_gradients(trainer->runs[i]);
    return status;
}

/* ---- Evaluation and prediction ---- */

/* Only training steps count in the profile. */
static mgpt_status do_untimed(work *self) {
    const mgpt_trainer *trainer = self->trainer;
    for (size_t i = 0; i < trainer->replica_count; i++) trainer->runs[i]->is_timed = false;
    const mgpt_status status = MGI_ON_DEVICE(trainer->model->context, do_work(self));
    for (size_t i = 0; i < trainer->replica_count; i++) trainer->runs[i]->is_timed = trainer->options.profile;
    return status;
}

mgpt_status mgpt_trainer_evaluate(mgpt_trainer *trainer, const mgpt_batch *batch, mgpt_loss_total *total) {
    MGPT_REQUIRE(trainer && total, "trainer or total is NULL");
    work evaluation = {.trainer = trainer,
                       .purpose = EVALUATE,
                       .batches = batch,
                       .batch_count = 1,
                       .all_reduce = {.team = trainer->options.team}};
    mgpt_loss_total sum = {0, 0};
    for (size_t i = 0; i < trainer->replica_count; i++) trainer->replicas[i].evaluated = sum;
    const mgpt_status status = do_untimed(&evaluation);
    for (size_t i = 0; i < trainer->replica_count; i++) add_loss(&sum, trainer->replicas[i].evaluated);
    MGPT_TRY(trainer->options.team ? mgi_all_reduce_finish(&evaluation.all_reduce, status, &sum) : status);
    MGPT_TRY(mgi_check_finite("the loss", MGPT_F64, &sum.sum, 1));
    add_loss(total, sum);
    return MGPT_OK;
}

mgpt_status mgpt_trainer_predict(mgpt_trainer *trainer, const mgpt_batch *batch, void *outputs) {
    MGPT_REQUIRE(trainer && outputs, "trainer or outputs is NULL");
    return do_untimed(
        &(work){.trainer = trainer, .purpose = PREDICT, .batches = batch, .batch_count = 1, .outputs = outputs});
}

mgpt_optimizer *mgpt_trainer_optimizer(const mgpt_trainer *trainer) { return trainer->optimizer; }

double mgpt_trainer_seconds(const mgpt_trainer *trainer, const mgpt_layer *layer, mgpt_method method) {
    double sum = 0;
    for (size_t i = 0; i < trainer->replica_count; i++) sum += mgpt_run_seconds(trainer->runs[i], layer, method);
    return method == MGPT_UPDATE_WEIGHTS ? sum : sum / (double)trainer->replica_count;
}
