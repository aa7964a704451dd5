/* Trains the blocks on what the linear path gets wrong. */
#include "series/forecaster_parts.h"
#include "series/regression.h"

#include <minigpt/random.h>
#include <minigpt/snapshot.h>
#include <minigpt/trainer.h>

enum { VALIDATIONS = 10, PATIENCE = 3, VALIDATION_WINDOWS = 4096, MIN_STEPS = 100, MAX_STEPS = 3000 };

/* With fewer validation windows than this, a gain cannot be told from luck. */
static const double few_windows = 10;

typedef struct recipe {
    mgpt_loss loss;
    size_t sequences;     /* In a batch. Their tokens must fit a mgi_window_batch. */
    double rows_for_step; /* There is a step for every so many training rows. */
    double learning_rate;
} recipe;

/* Among many series some always go wild, and the absolute error heeds them less. */
static recipe recipe_for(const mgpt_forecaster *forecaster) {
    return mgi_has_many_series(forecaster) ? (recipe){MGPT_MAE, 128, 200, 0.001} : (recipe){MGPT_MSE, 32, 40, 0.002};
}

typedef struct training {
    mgpt_forecaster *forecaster;
    mgi_window_batch *batch;
    const mgpt_forecaster_options *options;
    mgi_part part;
    recipe recipe;
    mgpt_trainer *trainer;
    mgpt_snapshot *best;
} training;

/* Turns the linear path's forecasts into its errors, or NaN where there is nothing to learn. */
static mgpt_status find_linear_errors(mgi_window_batch *batch, mgi_part part) {
    const size_t horizon = batch->forecaster->info.horizon;
    MGPT_TRY(mgi_predict_linear(batch));
    for (size_t i = 0; i < batch->count; i++) {
        const mgi_strand *strand = batch->windows[i].strand;
        const size_t origin = batch->windows[i].origin, end = mgi_rows_of_part(strand, part).end;
        const double *z = strand->values + origin;
        float *errors = batch->linear + i * horizon;
        for (size_t h = 0; h < horizon; h++) {
            const bool teaches =
                origin > 0 && origin + h < end && strand->scale.deviation > 0 && strand->believed[origin + h];
            errors[h] = teaches ? (float)(z[h] - z[-1]) - errors[h] : NAN;
        }
    }
    return MGPT_OK;
}

/* One series needs whole futures. Many short ones have too few of those, and learn from a future's first steps too.
 * Each strand counts alike, however long it is; one that has no window gives the origin 0, which teaches nothing. */
static mgi_window draw_window(const training *self, uint64_t key, size_t index) {
    const mgpt_forecaster *forecaster = self->forecaster;
    const mgi_strands *strands = self->batch->strands;
    const mgi_strand *strand = &strands->items[(size_t)mgpt_random_below(key, 2 * index, strands->count)];
    const size_t steps = mgi_has_many_series(forecaster) ? 1 : forecaster->info.horizon;
    mgi_rows origins = mgi_origins(strand, self->part, mgi_least_past(forecaster), steps);
    const size_t count = origins.end - origins.first;
    return (mgi_window){strand, count ? origins.first + (size_t)mgpt_random_below(key, 2 * index + 1, count) : 0};
}

static mgpt_status take_step(const training *self, size_t step) {
    const mgi_patching patching = self->forecaster->patching;
    const size_t sequences = self->recipe.sequences;
    const uint64_t key = mgpt_random(self->options->seed + self->part, step);
    mgi_window_batch *batch = self->batch;
    batch->count = 0;
    for (size_t i = 0; i < sequences; i++) {
        const mgi_window last = draw_window(self, key, i);
        mgi_cut_patches(self->forecaster, last, batch->patches + i * patching.count * patching.size);
        for (size_t t = patching.count; t-- > 0;) {
            /* A token that ends before the first row gets the origin 0, and so no targets. */
            batch->windows[batch->count++] =
                (mgi_window){last.strand, last.origin - size_min(t * patching.stride, last.origin)};
        }
    }
    MGPT_TRY(find_linear_errors(batch, self->part));
    const mgpt_batch examples = {batch->patches, batch->linear, sequences, patching.count, .nan_is_unscored = true};
    return mgpt_trainer_step(self->trainer, &examples, 1, NULL);
}

static mgpt_status validate(const training *self, double *share, double *mse) {
    mgi_window_batch *batch = self->batch;
    const size_t horizon = self->forecaster->info.horizon;
    mgi_correction_sums sums = {0};
    double scored = 0;
    mgi_window_walk walk = {MGI_VALIDATION, .most = size_max(VALIDATION_WINDOWS / batch->strands->count, 1)};
    while (mgi_next_windows(batch, &walk)) {
        MGPT_TRY(find_linear_errors(batch, MGI_VALIDATION));
        MGPT_TRY(mgi_predict_corrections(batch));
        for (size_t i = 0; i < batch->count; i++) {
            mgi_correction_sums own = {0};
            for (size_t at = i * horizon; at < (i + 1) * horizon; at++) {
                if (isnan(batch->linear[at])) continue;
                mgi_add_correction(&own, batch->linear[at], batch->corrections[at]);
                scored++;
            }
            /* Among many series a few go wild, and must not decide for all. */
            mgi_add_sums(&sums, own,
                         mgi_has_many_series(self->forecaster)
                             ? 1 / sqrt(1 + (own.ee + mgi_corrected_error(own, 1)) / (double)horizon)
                             : 1);
        }
    }
    /* The blocks must earn their share on one series. On many they are trusted by how much they had to learn from. */
    const double examples = mgi_independent_windows(batch->strands, MGI_TRAINING, horizon);
    const double prior = mgi_has_many_series(self->forecaster) ? examples / (examples + 100) : 0;
    *share = mgi_correction_share(sums, prior, mgi_judges(batch));
    *mse = mgi_corrected_error(sums, *share) / fmax(scored, 1);
    return MGPT_OK;
}

/* Stops when the validation rows gain no more, and keeps the best weights. */
static mgpt_status train_with_validation(training *self, size_t steps) {
    MGPT_TRY(mgpt_snapshot_create(self->forecaster->model, &self->best));
    double best_mse = INFINITY;
    size_t stale = 0;
    for (size_t step = 1; step <= steps && stale < PATIENCE; step++) {
        MGPT_TRY(take_step(self, step));
        if (step % size_max(steps / VALIDATIONS, 1) != 0 && step < steps) continue;
        double share = 0, mse = 0;
        MGPT_TRY(validate(self, &share, &mse));
        stale++;
        if (mse < best_mse) {
            MGPT_TRY(mgpt_snapshot_take(self->best));
            self->forecaster->info.block_share = share;
            best_mse = mse;
            stale = 0;
        }
        self->forecaster->was_stopped =
            self->options->progress && !self->options->progress(self->options->user, step, steps, mse);
        if (self->forecaster->was_stopped) break;
    }
    return mgpt_snapshot_restore(self->best);
}

static mgpt_status train(training *self, size_t steps) {
    const mgpt_trainer_options options = {
        .loss = self->recipe.loss,
        .sequences = self->recipe.sequences,
        .length = self->forecaster->patching.count,
        .optimizer = {.learning_rate = self->recipe.learning_rate / (self->part == MGI_TRAINING ? 1 : 2),
                      .weight_decay = 0.1,
                      .clip_norm = 1,
                      .schedule = {steps / 30, steps, MGPT_DECAY_LINEAR, .final_scale = 0.05}},
    };
    MGPT_TRY(mgpt_trainer_create(self->forecaster->model, &options, &self->trainer));
    if (self->part == MGI_TRAINING) return train_with_validation(self, steps);
    for (size_t step = 1; step <= steps; step++) MGPT_TRY(take_step(self, step));
    return MGPT_OK;
}

static mgpt_status run_training(training self, size_t steps) {
    self.recipe = recipe_for(self.forecaster);
    const mgpt_status status = steps > 0 ? train(&self, steps) : MGPT_OK;
    mgpt_snapshot_destroy(self.best);
    mgpt_trainer_destroy(self.trainer);
    return status;
}

static size_t count_steps(const mgi_window_batch *batch, const mgpt_forecaster_options *options) {
    if (options->linear_only || options->steps) return options->linear_only ? 0 : options->steps;
    if (mgi_independent_windows(batch->strands, MGI_VALIDATION, options->horizon) < few_windows) return 0;
    const double rows = mgi_independent_windows(batch->strands, MGI_TRAINING, 1);
    return (size_t)mgi_clamp(rows / recipe_for(batch->forecaster).rows_for_step, MIN_STEPS, MAX_STEPS);
}

mgpt_status mgi_train_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                 const mgpt_forecaster_options *options) {
    return run_training((training){self, batch, options, .part = MGI_TRAINING}, count_steps(batch, options));
}

mgpt_status mgi_finish_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                  const mgpt_forecaster_options *options) {
    const size_t steps = self->info.block_share > 0 && !self->was_stopped ? count_steps(batch, options) : 0;
    return run_training((training){self, batch, options, .part = MGI_ALL_ROWS}, steps);
}
