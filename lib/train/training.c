/* The training loop: step, validate, keep the best weights, save, and tell the caller. */
#include "train/job.h"

#include <inttypes.h>
#include <math.h>
#include <minigpt/random.h>

mgpt_status mgi_job_show_best(mgpt_training *job, bool best) {
    if (best == job->swapped || (best && (job->state.best_step == 0 || job->state.best_step == job->step))) {
        return MGPT_OK;
    }
    MGPT_TRY(mgpt_snapshot_swap(job->best));
    job->swapped = best;
    return MGPT_OK;
}

/* Leaves `loss` as it is if the caller stops the scoring. */
static mgpt_status score(mgpt_training *job, mgi_part_of_corpus part, size_t stride, double *loss) {
    mgpt_loss_total total = {0};
    MGPT_TRY(mgi_batcher_score(&job->scorer, job->trainer, part, stride, &total));
    if (job->scorer.stopped) return MGPT_OK;
    if (!isfinite(total.sum)) {
        return MGPT_FAIL(MGPT_ERROR_NUMERIC,
                         "the validation loss after step %" PRIu64 " is not finite; lower the learning rate",
                         job->step);
    }
    *loss = mgpt_mean_loss(total);
    return MGPT_OK;
}

static mgpt_status take_step(mgpt_training *job, mgpt_progress *progress) {
    const mgpt_training_settings *settings = &job->plan.settings;
    mgpt_step_report report = {0};
    if (settings->model.kind == MGPT_BIGRAM) {
        /* It has been counted already. A tenth of the training part is as much as validates. */
        MGPT_TRY(score(job, MGI_TRAINING_PART, 9 * job->work.final_stride, &report.loss));
    } else {
        mgi_batcher_draw(&job->batcher, mgpt_random(settings->seed, 2), job->step);
        MGPT_TRY(mgpt_trainer_step(job->trainer, job->batcher.batches, job->batcher.batch_count, &report));
    }
    job->step++;

    const double memory = fmin((double)job->step, fmin(ceil((double)settings->steps / 20), 100));
    job->state.train_loss =
        memory > 1 ? job->state.train_loss + (report.loss - job->state.train_loss) / memory : report.loss;
    if (job->state.best_step == 0) {
        job->model->steps = job->step;
        job->model->val_loss = NAN;
    }
    progress->loss = report.loss;
    progress->gradient_norm = report.gradient_norm;
    progress->learning_rate = report.learning_rate;
    progress->tokens += report.scored;
    return MGPT_OK;
}

/* Keeps the weights if they are the best so far. After the last step, gives the best their full score. */
static mgpt_status validate(mgpt_training *job) {
    mgi_job_state *state = &job->state;
    MGPT_TRY(score(job, MGI_VALIDATION_PART, state->check_stride, &state->val_loss));
    if (job->scorer.stopped) return MGPT_OK;
    if (state->val_loss < state->best_loss) {
        if (job->best) MGPT_TRY(mgpt_snapshot_take(job->best));
        job->model->steps = state->best_step = job->step;
        job->model->val_loss = state->best_loss = state->val_loss;
    }
    if (job->step < job->plan.settings.steps || state->check_stride == job->work.final_stride) return MGPT_OK;

    MGPT_TRY(mgi_job_show_best(job, true));
    MGPT_TRY(score(job, MGI_VALIDATION_PART, job->work.final_stride, &job->model->val_loss));
    if (state->best_step == job->step) state->val_loss = job->model->val_loss;
    return mgi_job_show_best(job, false);
}

static mgpt_status save(mgpt_training *job) {
    if (job->unsaved) MGPT_TRY(mgi_checkpoint_save(job));
    job->unsaved = false;
    return MGPT_OK;
}

/* Whether the caller wants to go on. */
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
    mgpt_progress progress = {.steps = settings->steps, .loss = NAN};
    bool go_on = true;

    /* A fine-tuning shows the loss that it starts from. */
    if (!job->own_model && isnan(job->state.val_loss) && job->step == 0 && settings->eval_every != MGPT_AT_END) {
        MGPT_TRY(score(job, MGI_VALIDATION_PART, job->work.final_stride, &job->state.val_loss));
        progress.validated = job->unsaved = true;
        go_on = !job->scorer.stopped && tell(job, started, &progress);
    }
    while (go_on && job->state.reviewed < settings->steps) {
        /* A step whose validation failed or was stopped is not taken again. */
        if (job->step == job->state.reviewed) MGPT_TRY(take_step(job, &progress));
        const bool last = job->step == settings->steps;
        progress.validated = last || job->step % settings->eval_every == 0;
        if (progress.validated) MGPT_TRY(validate(job));
        job->unsaved = true;
        if (progress.validated && job->scorer.stopped) break;
        job->state.reviewed = job->step;

        progress.saved = job->output && (last || job->step % job->options.save_every == 0);
        if (progress.saved) MGPT_TRY(save(job));
        go_on = tell(job, started, &progress);
    }
    return save(job);
}

mgpt_status mgpt_training_run(mgpt_training *job, mgpt_training_report *report) {
    MGPT_REQUIRE(job, "job is NULL");
    const double started = mgpt_seconds();
    MGPT_TRY(mgi_job_show_best(job, false));
    const mgpt_status status = train(job, started);
    MGPT_TRY(mgi_job_show_best(job, true));
    if (status == MGPT_OK && report) {
        *report = (mgpt_training_report){.stopped = job->state.reviewed < job->plan.settings.steps,
                                         .steps = job->step,
                                         .best_step = job->state.best_step ? job->state.best_step : job->step,
                                         .train_loss = job->state.train_loss,
                                         .val_loss = job->state.best_step ? job->model->val_loss : NAN,
                                         .seconds = mgpt_seconds() - started};
    }
    return status;
}

mgpt_status mgpt_train(mgpt_context *context, const mgpt_training_options *options, mgpt_language_model **model,
                       mgpt_training_report *report) {
    mgpt_training *job = NULL;
    MGPT_TRY(mgpt_training_create(context, options, &job));
    const mgpt_status status = mgpt_training_run(job, report);
    if (status == MGPT_OK && model) {
        *model = job->model;
        job->own_model = NULL;
    }
    mgpt_training_destroy(job);
    return status;
}
