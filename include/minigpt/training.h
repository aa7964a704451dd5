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

/** The names of the precisions from MGPT_PRECISION_F32 on ("f32", "bf16"), ending with NULL. */
MGPT_API extern const char *const mgpt_precision_names[];

/** For `eval_every` and `save_every`: only when the job ends. */
#define MGPT_AT_END UINT64_MAX

/** What decides the result. A checkpoint holds all of it. */
typedef struct mgpt_training_settings {
    mgpt_preset preset; /**< How much work to spend. Default: MGPT_PRESET_STANDARD. */
    /** The network to make. The tokenizer gives its vocabulary, and `lines` reads plain sources as lines. A dropout of
     *  MGPT_ZERO asks for none. */
    mgpt_description model;
    /** How to read the sources. Default: as examples if they hold any, else as lines if `model.lines`, else as text. */
    mgpt_corpus_format format;
    mgpt_tokenizer_options tokenizer; /**< The tokenizer to build for a new model. Default: characters. */
    /** The share of each source that validates. MGPT_ZERO trains on everything, and keeps the last weights.
     *  Default: 0.1, unless there are `validation_sources`. */
    double validation_share;
    uint64_t seed;     /**< Seeds the weights, the batches, the dropout masks and the choice of examples to validate. */
    uint64_t steps;    /**< How many times to update the weights. */
    size_t batch;      /**< How many windows or examples a batch has, over all ranks. */
    size_t accumulate; /**< How many batches go into one step. Default: 1. */
    /** The update rule. Default: Muon for the modern architecture, else Adam. A schedule whose `steps` is set is used
     *  as it is. */
    mgpt_optimizer_options optimizer;
    uint64_t eval_every; /**< Steps between validations. Default: as often as costs little. */
    uint64_t patience; /**< Ends the job once this many validations in a row found no better weights. Default: never. */
    bool literal;      /**< Keeps a marker such as <|im_end|> as text, in documents and pairs too. */
    /** What the products may round, as in mgpt_trainer_options. Default: bfloat16 for fine-tuning on a CPU that has it,
     *  and otherwise the context's precision. */
    mgpt_precision precision;
    uint64_t reserved[6]; /**< Room for later settings. Leave it zero. */
} mgpt_training_settings;

typedef struct mgpt_progress {
    uint64_t step;        /**< Steps taken so far. */
    uint64_t steps;       /**< Steps planned. */
    double loss;          /**< The training loss of this step; NaN at step 0. */
    double train_loss;    /**< A running mean of that over recent steps; NaN at step 0. */
    double gradient_norm; /**< The norm of this step's gradient, before clipping. */
    double learning_rate; /**< The rate that this step used. */
    bool validated;       /**< Whether a validation followed this step. */
    bool saved;           /**< Whether a checkpoint followed this step. */
    double val_loss;   /**< The latest validation loss; NaN before the first. In mid-run it may come from a sample. */
    uint64_t tokens;   /**< Tokens scored in training since mgpt_training_run was called. */
    double seconds;    /**< Seconds since that call. */
    double val_metric; /**< That validation's measure beside the loss, if the job has one; NaN for a language model. */
    uint64_t reserved[7]; /**< Room for later fields. */
} mgpt_progress;

/** Called after every step, and when fine-tuning starts with a validation, at step 0. It may read the job's model.
 *  Returns false to stop: the job then saves, and mgpt_training_run returns MGPT_OK. */
typedef bool (*mgpt_progress_callback)(void *user, const mgpt_progress *progress);

typedef struct mgpt_training_options {
    /** The files, folders or texts to learn from. Required. They are not used after mgpt_training_create. */
    const mgpt_source *sources;
    size_t source_count;             /**< How many `sources` there are. Default: 1. */
    mgpt_training_settings settings; /**< What to train, and how. */

    /** Fine-tunes this model in place: in full, or with `settings.model.gpt.lora` only new adapters. It must outlive
     *  the job. Its sizes stay, and a GPT's `context` sets only the length of the windows. Its network is replaced if
     *  the adapters, the dropout or the vocabulary change, and its tokenizer if that gains characters or ChatML.
     *  A resume ignores it. */
    mgpt_language_model *from;

    /** The checkpoint, written as the job goes and when it ends or stops. It is never one of the sources, and no other
     *  job can have it while this one exists. Default: nothing is saved. */
    const char *output;
    bool overwrite; /**< Allows an `output` that exists. */
    /** Continues the run in `output`, on the same text. A setting that is not zero must be the stored one, except that
     *  `steps`, `eval_every`, `patience` and `precision` may change. With the same CPU and threads it ends with the
     *  bits of an unbroken run; the file's integer "training.threads" says how many there were. */
    bool resume;
    uint64_t save_every; /**< Steps between checkpoints. Default: as many as take 8 TFLOP of arithmetic. */

    mgpt_progress_callback progress; /**< Follows the steps, and may stop the job. It may be NULL. */
    /** Follows a long validation. If it returns false, the job saves and stops, and validates when it goes on. */
    mgpt_scoring_callback scoring;
    void *user;   /**< Passed to both callbacks. */
    bool profile; /**< Keeps the times for mgpt_trainer_seconds. */
    /** Passed to the trainer. Every rank runs the same job, and its callback must stop it at the same step. Only rank 0
     *  saves. */
    const mgpt_team *team;
    /** Sources to validate on, in place of a share of `sources`. A resume needs them again. */
    const mgpt_source *validation_sources;
    size_t validation_source_count; /**< How many `validation_sources` there are. Default: 1, if any are given. */
    uint64_t reserved[6];           /**< Room for later options. Leave it zero. */
} mgpt_training_options;

/** What a job is about to do. Its pointers last as long as the job. */
typedef struct mgpt_training_plan {
    mgpt_training_settings settings;  /**< The settings, with every choice made. */
    const mgpt_corpus *corpus;        /**< The text as ids. */
    const mgpt_language_model *model; /**< The model. Outside mgpt_training_run, it has the best weights so far. */
    const mgpt_trainer *trainer;      /**< For the profile. It is NULL for a bigram, which is counted in one step. */
    size_t parameters;                /**< How many numbers the model's weights hold. */
    size_t trainable_parameters;      /**< How many of them the job changes. */
    size_t memory;                    /**< Bytes of weights, gradients, moments, activations and ids. */
    size_t context;                   /**< The most tokens in a window. */
    double epochs;                    /**< Passes over the training part. */
    double flops;                     /**< An estimate of the arithmetic in all the steps. */
    /** Of the validation part, the share that `val_loss` covers, in evenly spaced windows. It is 1 unless that part is
     *  very large and would take more than a quarter of the training's work, and 0 if nothing validates. */
    double validated_share;
    uint64_t first_step; /**< Steps that a resumed run had taken. */
    size_t threads;      /**< The count of threads that the run started with. */
    size_t cut_examples; /**< How many examples are longer than a window, and so are learned in parts. */
    /** The resumed run had held out another part of the text, so its best weights are validated on any new part. */
    bool split_changed;
    /** The precision in use. It is not that of the settings if a bfloat16 run was resumed on a CPU without it. */
    mgpt_precision precision;
    /** Before LoRA on examples, the typical probability of the end token where an example ends; else NaN. Below one
     *  in the vocabulary's size, that token was probably never trained, and then adapters cannot teach it. */
    double end_probability;
    uint64_t reserved[5]; /**< Room for later fields. */
} mgpt_training_plan;

typedef struct mgpt_training_report {
    bool stopped;   /**< Whether a callback stopped the job before its end. */
    uint64_t steps; /**< Steps taken, with those before a resume. */
    /** The step whose weights the model has. 0 means that fine-tuning did not help: no step beat the start. */
    uint64_t best_step;
    double train_loss;     /**< A running mean of the training loss over the last steps. */
    double val_loss;       /**< The validation loss of the model's weights; NaN if none has been measured. */
    double seconds;        /**< How long the run took. */
    double start_val_loss; /**< The validation loss that a fine-tuning started from; NaN if it was not measured. */
    double val_metric;     /**< The measure beside `val_loss`, if the job has one; NaN for a language model. */
    /** The plan's `end_probability`, measured again after the run. Near 0, the model will not stop. */
    double end_probability;
    uint64_t reserved[5]; /**< Room for later fields. */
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
 *  After a failure `options->from` is as it was. `model` and `report` may be NULL. */
MGPT_API mgpt_status mgpt_train(mgpt_context *context, const mgpt_training_options *options,
                                mgpt_language_model **model, mgpt_training_report *report);

MGPT_END_DECLS

#endif
