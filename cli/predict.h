/* What other commands need of a model that was trained with --target. */
#ifndef CLI_PREDICT_H
#define CLI_PREDICT_H

#include "command.h"

#include <minigpt/predictor.h>

/** Whether `path` is a model file that holds a predictor. */
bool cli_holds_predictor(mgpt_context *context, const char *path);

/** `minigpt eval` for the predictor that is the call's operand. */
mgpt_status cli_evaluate_predictor(const cli_call *call, cli_texts data);

/** `minigpt info` for the same. */
mgpt_status cli_describe_predictor(const cli_call *call);

#endif
