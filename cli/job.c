#include "job.h"

#include "plot.h"
#include "progress.h"
#include "sources.h"
#include "system.h"

#include <math.h>

enum { MOST_POINTS = 1000 };

/* Losses by step. When it is full it keeps every other point, so a run of any length takes the same memory. */
typedef struct history {
    double steps[MOST_POINTS + 1], losses[MOST_POINTS + 1];
    size_t count;        /* With the latest point, which the next one replaces unless it is due. */
    uint64_t seen, skip; /* `skip` points are left out between two that are kept. */
} history;

struct cli_job {
    mgpt_context *context;
    mgpt_training *training;
    const mgpt_team *team;
    mgpt_status team_status;
    bool quiet;
    cli_progress progress;
    history train, validation;
};

static void record(history *curve, uint64_t step, double loss) {
    size_t at = (size_t)((curve->seen++ + curve->skip) / (curve->skip + 1));
    if (at > MOST_POINTS) {
        for (at = 0; at <= MOST_POINTS / 2; at++) {
            curve->steps[at] = curve->steps[2 * at];
            curve->losses[at] = curve->losses[2 * at];
        }
        curve->skip = 2 * curve->skip + 1;
    }
    curve->steps[at] = (double)step;
    curve->losses[at] = loss;
    curve->count = at + 1;
}

/* A signal reaches the processes of a team at different moments, but they must stop at the same step. */
static bool anyone_interrupted(cli_job *job) {
    const mgpt_team *team = job->team;
    double votes = cli_interrupted() != 0;
    if (team) job->team_status = team->start_sum(team->user, MGPT_F64, &votes, 1);
    if (team && job->team_status == MGPT_OK) job->team_status = team->finish_sums(team->user);
    return votes > 0 || job->team_status != MGPT_OK;
}

static bool on_progress(void *user, const mgpt_progress *now) {
    cli_job *job = user;
    record(&job->train, now->step, now->train_loss);
    if (now->validated) record(&job->validation, now->step, now->val_loss);
    const cli_step step = {now->step, (double)now->tokens, now->train_loss, now->validated ? now->val_loss : NAN};
    if (!job->quiet) cli_progress_show(&job->progress, step);
    return !anyone_interrupted(job);
}

static bool on_scoring(void *user, double share) {
    cli_job *job = user;
    if (!job->quiet) cli_progress_show_share(&job->progress, "validating", share);
    return !anyone_interrupted(job);
}

/* Makes a job that has no training yet, and points the options' callbacks at it. */
static cli_job *watch(mgpt_context *context, bool quiet, mgpt_training_options *options) {
    cli_job *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return NULL;
    self->context = context;
    self->team = options->team;
    self->quiet = quiet;
    options->progress = on_progress;
    options->scoring = on_scoring;
    options->user = self;
    return self;
}

static mgpt_status hand_over(cli_job *self, mgpt_status status, cli_job **job) {
    if (status != MGPT_OK) mgpt_free(self);
    *job = status == MGPT_OK ? self : NULL;
    return status;
}

mgpt_status cli_job_create(mgpt_context *context, const mgpt_training_options *options, bool quiet, cli_job **job) {
    mgpt_training_options watched = *options;
    cli_job *self = watch(context, quiet, &watched);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = hand_over(self, mgpt_training_create(context, &watched, &self->training), job);
    if (cli_blames_encoding(context, options->validation_sources, options->validation_source_count, status))
        return cli_explain_text(status);
    return cli_explain_sources(context, options->sources, options->source_count, status);
}

mgpt_status cli_predictor_job_create(mgpt_context *context, const mgpt_predictor_options *options, cli_job **job) {
    mgpt_predictor_options watched = *options;
    cli_job *self = watch(context, false, &watched.training);
    return self ? hand_over(self, mgpt_predictor_training_create(context, &watched, &self->training), job)
                : MGPT_ERROR_MEMORY;
}

void cli_job_destroy(cli_job *job) {
    if (job) mgpt_training_destroy(job->training);
    mgpt_free(job);
}

const mgpt_training_plan *cli_job_plan(const cli_job *job) { return mgpt_training_get_plan(job->training); }

const mgpt_predictor *cli_job_predictor(const cli_job *job) { return mgpt_training_get_predictor(job->training); }

mgpt_status cli_job_run(cli_job *job, const char *label, mgpt_training_report *report) {
    const mgpt_training_plan *plan = cli_job_plan(job);
    job->progress = cli_progress_begin(label, plan->first_step, plan->settings.steps);
    if (cli_job_predictor(job)) job->progress.unit = "rows";
    const mgpt_status status = mgpt_training_run(job->training, report);
    cli_progress_end(&job->progress);
    return status == MGPT_OK ? job->team_status : status;
}

mgpt_status cli_job_plot(const cli_job *job, double bigram_loss, const char *path) {
    const history *train = &job->train;
    const history *validation = &job->validation;
    const double ends[] = {train->steps[0], train->steps[train->count ? train->count - 1 : 0]};
    const double level[] = {bigram_loss, bigram_loss};
    const cli_curve curves[] = {
        {"training", CLI_LINE, 0, train->count, .x = train->steps, .y = train->losses},
        {"validation", CLI_LINE, 1, validation->count, .x = validation->steps, .y = validation->losses},
        {NULL, CLI_POINTS, 1, validation->count, .x = validation->steps, .y = validation->losses},
        {isnan(bigram_loss) ? NULL : "bigram", CLI_LINE, 2, 2, .x = ends, .y = level},
    };
    const char *unit = cli_job_predictor(job) ? "loss per row" : "nats per token";
    const cli_panel panel = {"Loss", "step", unit, curves, sizeof curves / sizeof *curves, .height = 480};
    return cli_write_plot(job->context, path, &panel, 1);
}
