/* What is particular to `minigpt eval` on a model that was trained with --target. */
#ifndef CLI_EVAL_TARGET_H
#define CLI_EVAL_TARGET_H

#include "command.h"

/** Scores the predictor that is the call's operand on the tables in `data`, and prints the result. */
mgpt_status cli_evaluate_predictor(const cli_call *call, cli_texts data);

#endif
