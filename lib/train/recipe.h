/* The choices that a training job makes for the settings that were left at zero. They depend on the settings and the
 * corpus alone, never on a clock or the machine, so that a run repeats exactly. */
#ifndef MINIGPT_TRAIN_RECIPE_H
#define MINIGPT_TRAIN_RECIPE_H

#include "data/corpus.h"

#include <minigpt/training.h>

/* The arithmetic between two checkpoints, unless the caller says how often to save. */
#define MGI_SAVE_FLOPS 8e12

/* Fills in and checks what every task's recipe starts from: the preset, `accumulate` and the limit on steps. */
mgpt_status mgi_recipe_start(mgpt_training_settings *settings);

/* Checks the settings and completes them. `base` describes the model to fine-tune, or is NULL. */
mgpt_status mgi_recipe_complete(mgpt_training_settings *settings, const mgpt_corpus *corpus,
                                const mgpt_description *base);

/* What complete settings will cost. */
typedef struct mgi_workload {
    size_t window_length; /* Predictions in the longest window of a batch. */
    double step_tokens;   /* Tokens in a step, on average. */
    double step_flops;
    double pass_steps;                 /* Steps in one pass over the training part. */
    double epochs;                     /* Passes in the whole run. */
    size_t check_stride, final_stride; /* Validation scores one window in so many: in mid-run, and at the end. */
    uint64_t save_every;               /* The default count of steps between checkpoints. */
} mgi_workload;

mgi_workload mgi_workload_of(const mgpt_training_settings *settings, const mgpt_corpus *corpus);

/* How many validations the run can afford. */
size_t mgi_affordable_checks(const mgpt_training_settings *settings, const mgpt_corpus *corpus);

#endif
