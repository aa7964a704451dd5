/* The flags of `minigpt train`, and the library's settings that they stand for. */
#ifndef CLI_TRAIN_FLAGS_H
#define CLI_TRAIN_FLAGS_H

#include "command.h"

#include <minigpt/predictor.h>

typedef struct cli_train_options {
    cli_texts data;
    const char *out, *from, *plot, *validation;
    bool lines, literal, resume, force, profile;
    int format, model, arch, activation, optimizer, tokenizer, preset;
    const char *target, *columns;
    bool exact_spelling;
    int task, quantize, precision;
    size_t context, embed, hidden, heads, blocks, vocab, lora;
    size_t steps, batch, accumulate, patience, eval_every, save_every;
    double dropout, lr;
    unsigned long long seed;
} cli_train_options;

extern const cli_flag cli_train_flags[];

/** A flag that was not given leaves its setting at zero, for the library or the checkpoint to fill. */
mgpt_status cli_train_settings(const cli_call *call, const cli_train_options *options,
                               mgpt_training_settings *settings);

/** The path that --validation gives, or NULL if it gives a share or was left out. */
const char *cli_validation_path(const cli_train_options *options);

/** Steps between validations or saves, where a given 0 means only at the end. */
uint64_t cli_interval(const cli_call *call, const char *flag, size_t steps);

/** Fails if the job, which may follow a checkpoint or a pretrained model, overruled a flag whose value is zero. */
mgpt_status cli_check_train_plan(const cli_call *call, const cli_train_options *options,
                                 const mgpt_training_plan *plan);

/** Names on standard error each given flag that means nothing to this kind of model. */
void cli_warn_of_idle_flags(const cli_call *call, mgpt_network_kind kind);

#endif
