/* What is particular to `minigpt train --target`, which learns a column of a table. */
#ifndef CLI_TRAIN_TARGET_H
#define CLI_TRAIN_TARGET_H

#include "job.h"
#include "train_flags.h"

/** Makes the job. The sources of `training` are its tables. */
mgpt_status cli_create_target_job(const cli_call *call, mgpt_context *context, const cli_train_options *options,
                                  const mgpt_training_options *training, cli_job **job);

/** Describes the task, the columns and the plan on standard error. */
void cli_announce_target(const cli_call *call, const cli_job *job);

mgpt_status cli_report_target(const cli_call *call, const cli_train_options *options, const cli_job *job,
                              const mgpt_training_report *report);

#endif
