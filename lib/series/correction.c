/* Trains the blocks on what the linear path gets wrong. */
#include "series/forecaster.h"

#include <minigpt/random.h>
#include <minigpt/snapshot.h>
#include <minigpt/trainer.h>

enum { BATCH = 32, VALIDATIONS = 10, PATIENCE = 3, VALIDATION_BATCHES = 8, MIN_STEPS = 100, MAX_STEPS = 3000 };

/* With fewer windows than this to judge by, a gain cannot be told from luck. */
static const double few_windows = 10;

typedef struct training {
    mgpt_forecaster *forecaster;
    mgi_window_batch *batch;
    const mgpt_forecaster_options *options;
    mgpt_trainer *trainer;
    mgpt_snapshot *best;
} training;

/* Turns the linear path's forecasts into its errors, or NaN where there is nothing to learn. */
static mgpt_status find_linear_errors(mgi_window_batch *batch, const mgi_window *windows, size_t count) {
    const mgpt_forecaster *forecaster = batch->forecaster;
    const mgi_scaled *series = batch->series;
    MGPT_TRY(mgi_predict_linear(batch, windows, count));
    for (size_t i = 0; i < count; i++) {
        const size_t at = windows[i].channel * series->rows + windows[i].origin;
        const bool moves = forecaster->scales[windows[i].channel].deviation > 0;
        float *errors = batch->linear + i * forecaster->info.horizon;
        for (size_t h = 0; h < forecaster->info.horizon; h++) {
            const float change = (float)(series->values[at + h] - series->values[at - 1]);
            errors[h] = moves && series->believed[at + h] ? change - errors[h] : NAN;
        }
    }
    return MGPT_OK;
}

static mgpt_status take_step(const training *self, size_t step) {
    const mgpt_forecaster_info *info = &self->forecaster->info;
    const mgi_patching patching = mgi_patching_for(info->context);
    const uint64_t key = mgpt_random(self->options->seed, step);
    const size_t origins = info->split.train - info->horizon - info->context + 1;
    mgi_window sequences[BATCH];
    mgi_window tokens[MGI_MAX_WINDOWS];
    for (size_t i = 0; i < BATCH; i++) {
        sequences[i] = (mgi_window){mgpt_random_below(key, 2 * i, info->channels),
                                    info->context + mgpt_random_below(key, 2 * i + 1, origins)};
        for (size_t t = 0; t < patching.count; t++) {
            const size_t back = (patching.count - 1 - t) * patching.size;
            tokens[i * patching.count + t] = (mgi_window){sequences[i].channel, sequences[i].origin - back};
        }
    }
    MGPT_TRY(find_linear_errors(self->batch, tokens, BATCH * patching.count));
    mgi_cut_patches(self->batch, sequences, BATCH);
    const mgpt_batch examples = {self->batch->patches, self->batch->linear, BATCH, patching.count,
                                 .nan_is_unscored = true};
    return mgpt_trainer_step(self->trainer, &examples, 1, NULL);
}

/* For errors e and corrections c, the share s that makes Σ (e − s·c)² least is Σ e·c / Σ c². */
static mgpt_status validate(const training *self, double *share, double *mse) {
    const mgpt_forecaster_info *info = &self->forecaster->info;
    const size_t origins = info->split.validation - info->horizon + 1;
    const size_t all = origins * info->channels;
    const size_t used = size_min(all, VALIDATION_BATCHES * MGI_MAX_WINDOWS);
    double ee = 0, ec = 0, cc = 0, scored = 0;
    for (size_t first = 0; first < used; first += MGI_MAX_WINDOWS) {
        const size_t count = size_min(used - first, MGI_MAX_WINDOWS);
        mgi_window windows[MGI_MAX_WINDOWS];
        for (size_t i = 0; i < count; i++) {
            const size_t index = used == all ? first + i : mgpt_random_below(0, first + i, all);
            windows[i] = (mgi_window){index / origins, info->split.train + index % origins};
        }
        MGPT_TRY(find_linear_errors(self->batch, windows, count));
        MGPT_TRY(mgi_predict_corrections(self->batch, windows, count));
        for (size_t i = 0; i < count * info->horizon; i++) {
            const double e = self->batch->linear[i];
            const double c = self->batch->corrections[i];
            if (isnan(e)) continue;
            ee += e * e;
            ec += e * c;
            cc += c * c;
            scored++;
        }
    }
    const double judges = mgi_independent_windows(info->split, info->channels, info->horizon);
    *share = cc > 0 ? mgi_clamp(ec / cc, 0, 1) * judges / (judges + few_windows) : 0;
    *mse = (ee - 2 * *share * ec + *share * *share * cc) / fmax(scored, 1);
    return MGPT_OK;
}

static mgpt_status train(training *self, size_t steps) {
    const mgpt_trainer_options options = {
        .loss = MGPT_MSE,
        .sequences = BATCH,
        .length = mgi_patching_for(self->forecaster->info.context).count,
        .optimizer = {.learning_rate = 0.002,
                      .weight_decay = 0.1,
                      .clip_norm = 1,
                      .schedule = {steps / 30, steps, MGPT_DECAY_LINEAR, .final_scale = 0.05}},
    };
    MGPT_TRY(mgpt_trainer_create(self->forecaster->model, &options, &self->trainer));
    MGPT_TRY(mgpt_snapshot_create(self->forecaster->model, &self->best));
    double best_mse = INFINITY;
    size_t stale = 0;
    for (size_t step = 1; step <= steps && stale < PATIENCE; step++) {
        MGPT_TRY(take_step(self, step));
        if (step % size_max(steps / VALIDATIONS, 1) != 0 && step < steps) continue;
        double share = 0;
        double mse = 0;
        MGPT_TRY(validate(self, &share, &mse));
        stale++;
        if (mse < best_mse) {
            MGPT_TRY(mgpt_snapshot_take(self->best));
            self->forecaster->info.block_share = share;
            best_mse = mse;
            stale = 0;
        }
        if (self->options->progress && !self->options->progress(self->options->user, step, steps, mse)) break;
    }
    return mgpt_snapshot_restore(self->best);
}

mgpt_status mgi_train_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                 const mgpt_forecaster_options *options) {
    const mgpt_forecaster_info *info = &self->info;
    size_t steps = options->steps;
    if (steps == 0 && mgi_independent_windows(info->split, info->channels, info->horizon) >= few_windows) {
        steps = size_min(size_max(info->split.train * info->channels / 40, MIN_STEPS), MAX_STEPS);
    }
    if (steps == 0 || options->linear_only) return MGPT_OK;
    training job = {.forecaster = self, .batch = batch, .options = options};
    const mgpt_status status = train(&job, steps);
    mgpt_snapshot_destroy(job.best);
    mgpt_trainer_destroy(job.trainer);
    return status;
}
