/* Runs a training job in view of the user. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <minigpt/predictor.h>

/** The seed of training unless --seed is given. */
#define CLI_DEFAULT_SEED 1234

typedef struct cli_job cli_job;

/** As mgpt_training_create, with a progress callback of its own. A `quiet` job shows nothing. */
mgpt_status cli_job_create(mgpt_context *context, const mgpt_training_options *options, bool quiet, cli_job **job);
/** The same for mgpt_predictor_training_create. */
mgpt_status cli_predictor_job_create(mgpt_context *context, const mgpt_predictor_options *options, cli_job **job);
void cli_job_destroy(cli_job *job);

const mgpt_training_plan *cli_job_plan(const cli_job *job);
const mgpt_predictor *cli_job_predictor(const cli_job *job);

/** Trains, with `label` before each line of progress, until the last step or until cli_interrupted(). */
mgpt_status cli_job_run(cli_job *job, const char *label, mgpt_training_report *report);

/** Draws the losses that cli_job_run saw, and `bigram_loss` unless it is NaN. */
mgpt_status cli_job_plot(const cli_job *job, double bigram_loss, const char *path);

#endif
