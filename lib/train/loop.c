/* The training loop: step, validate, keep the best weights, save, and tell the caller. */
#include "train/job.h"

#include <inttypes.h>

/* ---- The best weights ---- */

mgpt_status mgi_job_show_best(mgpt_training *job, bool best) {
    if (best == job->swapped || (best && mgi_job_best_step(job) == job->step)) return MGPT_OK;
    MGPT_TRY(mgpt_snapshot_swap(job->best));
    job->swapped = best;
    return MGPT_OK;
}

bool mgi_job_may_go_on(mgpt_training *job, double share) {
    job->interrupted = job->options.scoring && !job->options.scoring(job->options.user, share);
    return !job->interrupted;
}

/* Scores the weights that the model has. After an interruption the score means nothing. */
static mgpt_status validate(mgpt_training *job, bool whole, mgi_score *score) {
    *score = (mgi_score){NAN, NAN};
    const mgpt_status status = job->type->validate(job, whole, score);
    if (status != MGPT_ERROR_NUMERIC && (status != MGPT_OK || job->interrupted || isfinite(score->loss))) return status;
    if (job->step == 0) return MGPT_FAIL(MGPT_ERROR_NUMERIC, "the model to fine-tune has a loss that is not finite");
    return MGPT_FAIL(MGPT_ERROR_NUMERIC,
                     "the validation loss after step %" PRIu64 " is not finite; lower the learning rate", job->step);
}

/* Gives the best weights the score to report. */
static mgpt_status validate_best_whole(mgpt_training *job) {
    mgi_score score;
    MGPT_TRY(mgi_job_show_best(job, true));
    MGPT_TRY(validate(job, true, &score));
    if (!job->interrupted) job->kept = score;
    return mgi_job_show_best(job, false);
}

/* Sets the mark that later weights must beat: from the starting weights, or from a checkpoint's best on a new split. */
static mgpt_status set_mark(mgpt_training *job) {
    mgi_job_state *state = &job->state;
    mgi_score score;
    MGPT_TRY(mgi_job_show_best(job, true));
    MGPT_TRY(validate(job, false, &score));
    if (!job->interrupted) job->kept = score;
    if (!job->interrupted && job->data.samples) MGPT_TRY(validate_best_whole(job));
    if (!job->interrupted) {
        state->split = job->data.split;
        state->best_loss = score.loss;
        state->val_loss = state->best_step == job->step ? job->kept.loss : NAN;
        state->start_loss = state->best_step == 0 ? job->kept.loss : NAN;
    }
    job->unsaved = true;
    return mgi_job_show_best(job, false);
}

/* A new model is never saved before its first step, so a run that resumes from step 0 is a fine-tuning too. */
bool mgi_job_validates_start(const mgpt_training *job) {
    return (job->options.from || job->options.resume) && job->step == 0 && !mgi_job_has_best(job) &&
           job->data.validates && job->plan.settings.eval_every != MGPT_AT_END;
}

/* Whether the run ends at this step: its last, or one at which it has lost patience. */
static bool ends_at(const mgpt_training *job, uint64_t step) {
    const mgpt_training_settings *settings = &job->plan.settings;
    const bool may_stop_early = settings->patience && mgi_job_has_best(job) && step > job->state.best_step;
    return step == settings->steps ||
           (may_stop_early && (step - job->state.best_step) / settings->eval_every >= settings->patience);
}

/* Validates the latest weights, and keeps them if they are the best so far. */
static mgpt_status review(mgpt_training *job, mgpt_progress *progress) {
    mgi_job_state *state = &job->state;
    mgi_score score;
    MGPT_TRY(validate(job, false, &score));
    if (job->interrupted) return MGPT_OK;
    if (score.loss < state->best_loss) {
        if (job->best) MGPT_TRY(mgpt_snapshot_take(job->best));
        state->best_step = job->step;
        state->best_loss = score.loss;
        job->kept = score;
    }
    if (job->data.samples && ends_at(job, job->step)) {
        MGPT_TRY(validate_best_whole(job));
        if (state->best_step == job->step) score = job->kept;
    }
    state->val_loss = score.loss;
    progress->val_metric = score.metric;
    return MGPT_OK;
}

/* ---- The loop ---- */

static mgpt_status take_step(mgpt_training *job, mgpt_progress *progress) {
    mgpt_step_report report = {0};
    MGPT_TRY(job->type->step(job, &report));
    job->step++;

    /* The running mean reaches back over a twentieth of the run, or 100 steps if that is less. */
    const double reach = fmin((double)job->step, fmin(ceil((double)job->plan.settings.steps / 20), 100));
    job->state.train_loss =
        reach > 1 ? job->state.train_loss + (report.loss - job->state.train_loss) / reach : report.loss;
    progress->loss = report.loss;
    progress->gradient_norm = report.gradient_norm;
    progress->learning_rate = report.learning_rate;
    progress->tokens += report.scored;
    return MGPT_OK;
}

static mgpt_status save(mgpt_training *job) {
    const bool saves = job->output && (!job->options.team || job->options.team->rank == 0);
    if (saves && job->unsaved) MGPT_TRY(job->type->save(job, mgi_job_best_step(job) < job->step ? job->best : NULL));
    job->unsaved = false;
    return MGPT_OK;
}

/* Returns whether the caller wants to go on. */
static bool tell(const mgpt_training *job, double started, mgpt_progress *progress) {
    if (!job->options.progress) return true;
    progress->step = job->step;
    progress->train_loss = job->state.train_loss;
    progress->val_loss = job->state.val_loss;
    progress->seconds = mgpt_seconds() - started;
    return job->options.progress(job->options.user, progress);
}

static mgpt_status train(mgpt_training *job, double started) {
    const mgpt_training_settings *settings = &job->plan.settings;
    mgpt_progress progress = {.steps = settings->steps, .loss = NAN, .val_metric = NAN};
    const bool validates_start = mgi_job_validates_start(job);
    if (validates_start || job->state.split != job->data.split) MGPT_TRY(set_mark(job));
    bool go_on = !job->interrupted;
    if (go_on && validates_start) {
        progress.validated = true;
        progress.val_metric = job->kept.metric;
        go_on = tell(job, started, &progress);
    }
    while (go_on && !ends_at(job, job->state.reviewed)) {
        /* A step whose validation failed or was stopped is not taken again. */
        if (job->step == job->state.reviewed) MGPT_TRY(take_step(job, &progress));
        progress.validated = job->data.validates && (ends_at(job, job->step) || job->step % settings->eval_every == 0);
        if (progress.validated) MGPT_TRY(review(job, &progress));
        job->unsaved = true;
        if (job->interrupted) break;
        job->state.reviewed = job->step;

        progress.saved = job->output && (ends_at(job, job->step) || job->step % job->options.save_every == 0);
        if (progress.saved) MGPT_TRY(save(job));
        go_on = tell(job, started, &progress);
    }
    return save(job);
}

mgpt_status mgpt_training_run(mgpt_training *job, mgpt_training_report *report) {
    MGPT_REQUIRE(job, "job is NULL");
    const double started = mgpt_seconds();
    job->interrupted = false;
    MGPT_TRY(mgi_job_show_best(job, false));
    const mgpt_status status = train(job, started);
    MGPT_TRY(mgi_job_show_best(job, true));

    const mgi_score kept = mgi_job_has_best(job) ? job->kept : (mgi_score){NAN, NAN};
    mgpt_training_report result = {.stopped = job->interrupted || !ends_at(job, job->state.reviewed),
                                   .steps = job->step,
                                   .best_step = mgi_job_best_step(job),
                                   .train_loss = job->state.train_loss,
                                   .val_loss = kept.loss,
                                   .start_val_loss = job->state.start_loss,
                                   .val_metric = kept.metric,
                                   .end_probability = NAN};
    MGPT_TRY(job->type->conclude(job, status == MGPT_OK ? &result : NULL));
    result.seconds = mgpt_seconds() - started;
    if (status == MGPT_OK && report) *report = result;
    return status;
}
