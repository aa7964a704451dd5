/* Applies a model that was trained with --target to tables, for `predict` and `eval`. */
#ifndef CLI_PREDICT_H
#define CLI_PREDICT_H

#include "command.h"

#include <minigpt/predictor.h>

typedef mgpt_status (*cli_table_work)(const cli_call *call, const mgpt_predictor *predictor, const mgpt_dataset *rows);

/** Opens the predictor that is the call's operand, and has `work` use it on the tables in `data`. */
mgpt_status cli_with_tables(const cli_call *call, cli_texts data, cli_table_work work);

#endif
