/* The MODEL of a call: one of our files, or a Hugging Face folder. */
#ifndef CLI_MODEL_H
#define CLI_MODEL_H

#include "command.h"

#include <minigpt/language_model.h>

/** Whether `path` is one of our files and holds a predictor, the model that --target trains. */
bool cli_holds_predictor(mgpt_context *context, const char *path);

/** Whether `path` is one of our files and holds the state for --resume. */
bool cli_holds_training_state(mgpt_context *context, const char *path);

/** Opens the model that is the call's operand, as the shared --quantize asks. */
mgpt_status cli_open_model(const cli_call *call, mgpt_language_model **model);

/** Opens it, and has `work` use it. */
mgpt_status cli_with_model(const cli_call *call, const void *options,
                           mgpt_status (*work)(const cli_call *call, const void *options, mgpt_language_model *model));

/** Says so if --quantize leaves over a tenth of the model's weights alone, since their rows are not whole blocks. */
void cli_warn_of_odd_rows(const mgpt_language_model *model);

/** The choices of --quantize. */
extern const char *const cli_quantization_names[];

/** The bits of the choice that --quantize stored, or 0 if the flag was not given. */
unsigned cli_quantization_bits(const cli_call *call, int choice);

typedef struct cli_description {
    char text[192];
} cli_description;

/** The kind and the sizes, under the names of their flags: "mlp: context 8, embed 24, hidden 128, tanh". */
cli_description cli_describe_model(const mgpt_language_model *model);

#endif
