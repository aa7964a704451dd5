/* The inside of a training job. job.c makes one, training.c runs it, and checkpoint.c saves and restores it. */
#ifndef MINIGPT_TRAIN_JOB_H
#define MINIGPT_TRAIN_JOB_H

#include "models/language_model.h"
#include "train/recipe.h"

/* What a checkpoint keeps beside the settings, the weights and the optimizer. It holds no time, so that a resumed run
 * ends with the same file as an unbroken one. */
typedef struct mgi_job_state {
    uint64_t data;     /* The corpus's identity. */
    uint64_t reviewed; /* The last step that was validated if due. */
    uint64_t best_step;
    size_t threads, check_stride;
    double train_loss, val_loss, best_loss;
} mgi_job_state;

struct mgpt_training {
    mgpt_context *context;
    mgpt_training_options options; /* `output` is the job's own copy, and the settings are in the plan. */
    mgpt_training_plan plan;
    mgi_workload work;
    mgi_job_state state;

    mgpt_corpus *corpus;
    mgpt_language_model *model, *own_model;
    mgpt_model *new_network; /* Until a language model takes it. */
    mgpt_trainer *trainer;
    mgi_batcher batcher, scorer;
    char *output;

    mgpt_snapshot *best; /* NULL if the only validation is the last. */
    bool swapped;        /* The model has the best weights, and `best` the last ones. */
    uint64_t step;
    bool unsaved;
};

mgpt_status mgi_checkpoint_save(const mgpt_training *job);

/* Loads the model, the settings and the state, and checks the options against them. */
mgpt_status mgi_checkpoint_load(mgpt_training *job, const mgpt_file *file);

/* Exchanges the last weights and the best, if they differ and the model has the others. */
mgpt_status mgi_job_show_best(mgpt_training *job, bool best);

#endif
