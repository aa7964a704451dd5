/* What `minigpt train` tells its user, before the first step and after the last. */
#ifndef CLI_TRAIN_REPORT_H
#define CLI_TRAIN_REPORT_H

#include "train_flags.h"

#include <jansson.h>

/** Describes the text, the model and the plan on standard error. `tuning` says that the run starts from --from. */
void cli_announce_training(const cli_call *call, const mgpt_context *context, const mgpt_training_plan *plan,
                           bool tuning);

/** The result for --json. `bigram_loss` may be NaN. */
json_t *cli_training_json(const mgpt_training_plan *plan, const mgpt_training_report *report, double bigram_loss);

/** Prints the result, and on standard error whatever the user should know about it. `bigram_loss` may be NaN. */
mgpt_status cli_report_training(const cli_call *call, const cli_train_options *options, const mgpt_training_plan *plan,
                                const mgpt_training_report *report, double bigram_loss);

#endif
