/* A training job, whatever it learns. The job owns the loop, the best weights, the checkpoints and the progress.
 * Its task owns the data and the model, and says how to take a step and how to score: language_task.c is one.
 *
 * job.c makes a job, loop.c runs it, and checkpoint.c saves and restores it. */
#ifndef MINIGPT_TRAIN_JOB_H
#define MINIGPT_TRAIN_JOB_H

#include <math.h>
#include <minigpt/training.h>

/* What a validation finds. The loss chooses the best weights. */
typedef struct mgi_score {
    double loss;
    double metric; /* The task's own measure, such as accuracy, or NaN. */
} mgi_score;

typedef struct mgi_task_type {
    size_t size; /* The bytes of the task's own struct, which starts as zeros at `job->task`. */
    /* Reads the data, completes the plan, makes the model, and ends with mgi_job_start. `request` is what was given to
     * mgi_job_create. On a resume there is a `checkpoint`, whose settings and state the job has already loaded. */
    mgpt_status (*prepare)(mgpt_training *job, const void *request, const mgpt_file *checkpoint);
    /* Updates the weights once. What it draws must depend only on the seed and on `job->step`. */
    mgpt_status (*step)(mgpt_training *job, mgpt_step_report *report);
    /* Scores the validation data: if the job `samples` and `whole` is false, always the same sample of it. A long one
     * calls mgi_job_may_go_on between its batches, and returns early if that says no. */
    mgpt_status (*validate)(mgpt_training *job, bool whole, mgi_score *score);
    /* Writes the model to `job->output` with `job->kept`, and with mgi_checkpoint_attach's additions. `best` is as in
     * mgpt_file_writer_create. */
    mgpt_status (*save)(mgpt_training *job, const mgpt_snapshot *best);
    /* Follows each run, when the model has the best weights, and may add to `report`, which is NULL after a failure. */
    mgpt_status (*conclude)(mgpt_training *job, mgpt_training_report *report);
    /* Frees what `prepare` made, however far it got. The trainer is gone by then. */
    void (*destroy)(mgpt_training *job);
} mgi_task_type;

/* What a checkpoint keeps beside the settings, the weights and the optimizer. It holds no time, so that a resumed run
 * ends with the same file as an unbroken one. */
typedef struct mgi_job_state {
    uint64_t data;      /* A hash of the data. */
    uint64_t split;     /* A hash of the split on which `best_loss` was measured. */
    uint64_t reviewed;  /* The last step that is complete, with its validation if one was due. */
    uint64_t best_step; /* The step whose weights have `best_loss`; 0 for those that the job started from. */
    size_t threads;     /* The count that the run began with. */
    double train_loss;  /* A running mean over recent steps. */
    double val_loss;    /* The latest validation's, or NaN. */
    double best_loss;   /* Infinite before the first validation. */
    double start_loss;  /* The validation loss before the first step, or NaN if it was not measured. */
} mgi_job_state;

/* What a task tells the job about its data. */
typedef struct mgi_job_data {
    const char *name;         /* What messages call it. */
    uint64_t identity, split; /* Hashes of all the data, and of which part of it validates. */
    bool validates;           /* Whether any of it does. If not, the last weights are the best. */
    bool samples;             /* Whether a validation in mid-run scores only a sample. */
} mgi_job_data;

struct mgpt_training {
    mgpt_context *context;
    mgpt_training_options options; /* As given. The settings in force are the plan's. */
    mgpt_training_plan plan;
    const mgi_task_type *type;
    void *task;
    mgi_job_data data; /* The task sets it before it calls the functions below. */
    char *output;      /* The job's copy of the path, or NULL. */
    mgpt_claim *claim; /* Keeps other jobs off the output. Only the rank that saves has one. */

    mgpt_trainer *trainer;
    mgpt_snapshot *best; /* NULL if no validation before the last can choose the weights. */
    bool swapped;        /* The model has the best weights, and `best` has the last ones. */

    mgi_job_state state;
    /* The score to report for the best weights. The task saves it with its model, and sets it on a resume. */
    mgi_score kept;
    uint64_t step;    /* Steps taken. */
    bool unsaved;     /* The output lags behind. */
    bool interrupted; /* The `scoring` callback has stopped the present run. */
};

/* ---- For a task ---- */

/* Makes a job whose task is of this type. mgpt_training_run and mgpt_training_destroy then take it. */
mgpt_status mgi_job_create(mgpt_context *context, const mgpt_training_options *options, const mgi_task_type *type,
                           const void *request, mgpt_training **job);

/* Puts the network's counts and memory in the plan, and checks that what is still to be allocated will fit: the
 * trainer, the copy of the best weights, and `more_bytes`. `trainer` needs only the loss and the sizes. */
mgpt_status mgi_job_check_memory(mgpt_training *job, const mgpt_model *network, mgpt_trainer_options trainer,
                                 double more_bytes);

/* On a resume, fails unless the data is that of the checkpoint, and notes whether the split has changed. */
mgpt_status mgi_job_compare_data(mgpt_training *job);

/* Makes the trainer. With a checkpoint, it also restores the optimizer and the last weights. */
mgpt_status mgi_job_start(mgpt_training *job, mgpt_model *network, mgpt_trainer_options trainer,
                          const mgpt_file *checkpoint);

/* Tells the caller what share of a long validation is done, and returns whether to go on. */
bool mgi_job_may_go_on(mgpt_training *job, double share);

/* Adds the job's settings and state, and the optimizer, to a model file. */
mgpt_status mgi_checkpoint_attach(mgpt_file_writer *writer, const mgpt_training *job);

static inline bool mgi_job_has_best(const mgpt_training *job) { return isfinite(job->state.best_loss); }

/* The step whose weights the job would keep if it ended now. */
static inline uint64_t mgi_job_best_step(const mgpt_training *job) {
    return mgi_job_has_best(job) ? job->state.best_step : job->step;
}

/* ---- Among the job's own files ---- */

/* Loads the settings and the state, and checks the options against them. */
mgpt_status mgi_checkpoint_load(mgpt_training *job, const mgpt_file *file);

/* Whether the weights that the job starts from are still to be validated, so that they compete for the best. */
bool mgi_job_validates_start(const mgpt_training *job);

/* Gives the model the best weights, or the last ones, by exchanging them with the snapshot if need be. */
mgpt_status mgi_job_show_best(mgpt_training *job, bool best);

#endif
