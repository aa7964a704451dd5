/* The training job: from text to a language model. Every setting left at zero is chosen to suit the text, as
 * docs/training.md describes. One thread uses a job at a time.
 *
 *     const mgpt_source source = {.path = "input.txt"};
 *     const mgpt_training_options options = {.sources = &source, .output = "model.safetensors"};
 *     mgpt_train(context, &options, &model, &report); */
#ifndef MINIGPT_TRAINING_H
#define MINIGPT_TRAINING_H

#include <minigpt/language_model.h>
#include <minigpt/trainer.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_training mgpt_training;

/** How much arithmetic a job may spend. */
typedef enum mgpt_preset { MGPT_PRESET_QUICK = 1, MGPT_PRESET_STANDARD, MGPT_PRESET_BEST } mgpt_preset;

/** The names of the presets from MGPT_PRESET_QUICK on ("quick", "standard", "best"), ending with NULL. */
MGPT_API extern const char *const mgpt_preset_names[];

/** For `eval_every` and `save_every`: only when the job ends. */
#define MGPT_AT_END UINT64_MAX

/** What decides the result. A checkpoint holds all of it. */
typedef struct mgpt_training_settings {
    mgpt_preset preset; /**< Default: MGPT_PRESET_STANDARD. */
    /** The tokenizer gives the vocabulary, and `lines` reads the sources as lines. MGPT_ZERO asks for no dropout. */
    mgpt_description model;
    mgpt_corpus_format format;        /**< Default: pairs for .jsonl, else lines if `model.lines`, else text. */
    mgpt_tokenizer_options tokenizer; /**< Default: characters. */
    double validation_share;          /**< Default: 0.1. */
    uint64_t seed;                    /**< Of the weights, the batches, dropout, and the lines that validate. */
    uint64_t steps;
    size_t batch;      /**< Windows or examples in a batch, over all ranks. */
    size_t accumulate; /**< Batches in a step. Default: 1. */
    /** Default: Muon for the modern architecture, else Adam. A schedule whose `steps` is set is used as it is. */
    mgpt_optimizer_options optimizer;
    uint64_t eval_every; /**< Steps between validations. Default: as often as costs little. */
    MGPT_RESERVED;
} mgpt_training_settings;

typedef struct mgpt_progress {
    uint64_t step, steps; /**< Taken, and planned. */
    double loss;          /**< Of this step; NaN at step 0. */
    double train_loss;    /**< A running mean over recent steps; NaN at step 0. */
    double gradient_norm, learning_rate;
    bool validated, saved; /**< After this step. */
    double val_loss;       /**< The latest; NaN before the first. In mid-run it may come from a sample. */
    uint64_t tokens;       /**< Scored since mgpt_training_run was called. */
    double seconds;        /**< Since then. */
    MGPT_RESERVED;
} mgpt_progress;

/** Called after every step, and when fine-tuning starts with a validation, at step 0. It may read the job's model.
 *  Returns false to stop: the job then saves, and mgpt_training_run returns MGPT_OK. */
typedef bool (*mgpt_progress_callback)(void *user, const mgpt_progress *progress);

typedef struct mgpt_training_options {
    const mgpt_source *sources; /**< Required. Not used after mgpt_training_create. */
    size_t source_count;        /**< Default: 1. */
    mgpt_training_settings settings;

    /** Fine-tunes this model in place: in full, or with `settings.model.gpt.lora` only new adapters. It must outlive
     *  the job. Its sizes and tokenizer stay, and a GPT's `context` sets only the length of the windows. A resume
     *  ignores it. */
    mgpt_language_model *from;

    /** The checkpoint, written as the job goes and when it ends or stops. Default: nothing is saved. */
    const char *output;
    bool overwrite; /**< Allows an `output` that exists. */
    /** Continues the run in `output`, on the same text. A setting that is not zero must be the stored one, except that
     *  `steps` and `eval_every` may change. With the same CPU and threads it ends with the bits of an unbroken run; the
     *  file's integer "training.threads" says how many there were. */
    bool resume;
    uint64_t save_every; /**< Steps between checkpoints. Default: half a minute or so of a laptop's work. */

    mgpt_progress_callback progress;
    /** Watches a long validation. If it stops, the job saves and stops too, and does that validation when it goes on.
     */
    mgpt_scoring_callback scoring;
    void *user;
    bool profile; /**< Keeps the times for mgpt_trainer_seconds. */
    /** Passed to the trainer. Every rank runs the same job, and its callback must stop it at the same step. Only rank 0
     *  saves. */
    const mgpt_team *team;
    MGPT_RESERVED;
} mgpt_training_options;

/** What a job is about to do. Its pointers last as long as the job. */
typedef struct mgpt_training_plan {
    mgpt_training_settings settings; /**< With every choice made. */
    const mgpt_corpus *corpus;
    const mgpt_language_model *model; /**< Outside mgpt_training_run, it has the best weights so far. */
    const mgpt_trainer *trainer;      /**< For the profile. NULL for a bigram, which is counted in one step. */
    size_t parameters, trainable_parameters;
    size_t memory;  /**< Bytes of weights, gradients, moments, activations and ids. */
    size_t context; /**< Tokens in a window. */
    double epochs;  /**< Passes over the training part. */
    double flops;   /**< An estimate, for all the steps. */
    /** Of the validation part, the share that `val_loss` covers, in evenly spaced windows. It is 1 unless that part is
     *  very large and would take more than a quarter of the training's work. */
    double validated_share;
    uint64_t first_step; /**< Steps that a resumed run had taken. */
    size_t threads;      /**< That the run started with. */
    MGPT_RESERVED;
} mgpt_training_plan;

typedef struct mgpt_training_report {
    bool stopped;       /**< By a callback, before the end. */
    uint64_t steps;     /**< Taken, with those before a resume. */
    uint64_t best_step; /**< Whose weights the model has. */
    double train_loss;  /**< A running mean over the last steps. */
    double val_loss;    /**< Of the model's weights. If stopped: the best so far, or NaN. */
    double seconds;
    MGPT_RESERVED;
} mgpt_training_report;

/** Reads the text, makes the plan and allocates what it needs. Settings that cannot work, too little text, too little
 *  memory and an `output` that cannot be written are refused here. */
MGPT_API mgpt_status mgpt_training_create(mgpt_context *context, const mgpt_training_options *options,
                                          mgpt_training **job);
MGPT_API void mgpt_training_destroy(mgpt_training *job);

MGPT_API const mgpt_training_plan *mgpt_training_get_plan(const mgpt_training *job);

/** Trains to the last step. After a stop or a failure it may be called again, and goes on. `report` may be NULL. */
MGPT_API mgpt_status mgpt_training_run(mgpt_training *job, mgpt_training_report *report);

/** Creates a job, runs it and destroys it, keeping the model: `options->from` itself, if it tuned that.
 *  `model` and `report` may be NULL. */
MGPT_API mgpt_status mgpt_train(mgpt_context *context, const mgpt_training_options *options,
                                mgpt_language_model **model, mgpt_training_report *report);

MGPT_END_DECLS

#endif
