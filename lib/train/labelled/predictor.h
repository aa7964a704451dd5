/* The inside of a predictor. fitting.c describes one from its training rows, inputs.c turns rows into what its network
 * takes, networks.c builds that network, labelled_task.c trains it, and predict.c uses it. */
#ifndef MINIGPT_TRAIN_LABELLED_PREDICTOR_H
#define MINIGPT_TRAIN_LABELLED_PREDICTOR_H

#include "core/json.h"
#include "data/texts.h"
#include "formats/language_model_file.h"
#include "train/labelled/frame.h"

/* How one input column becomes numbers, unless the row is read as a text. */
typedef struct mgi_feature {
    bool is_number;        /* Otherwise it holds words. */
    bool is_prose;         /* In a row's text, it stands without its column's name. */
    double mean, scale;    /* A number enters as (x − mean) / scale, and a missing one as 0. */
    bool marks_missing;    /* A second input then says whether it was missing. */
    mgpt_names categories; /* Sorted. Each has an input that is 1 for it. */
} mgi_feature;

struct mgpt_predictor {
    mgpt_context *context;
    mgpt_model *network;
    mgpt_tokenizer *tokenizer; /* A pretrained network's. NULL if texts are taken as n-grams, or there are none. */
    double temperature;        /* Dividing the logits by it calibrates the probabilities. */
    double val_loss, val_metric;

    json_t *description; /* All that follows is read from this, and points into it. docs/file-format.md has its keys. */
    mgpt_predictor_info info;
    mgi_feature *features;
    const char **names;   /* The memory behind every mgpt_names. */
    size_t width;         /* The inputs that all the features make. */
    size_t max_tokens;    /* The ids at which a text is cut. */
    bool joins_spellings; /* Whether letter case and width make no other class or category. */
    size_t commonest_class;
    double target_mean, target_scale; /* The network predicts (y − mean) / scale. */
};

/* Makes a predictor that has no network yet. It takes over `description`, even if it fails. */
mgpt_status mgi_predictor_create(mgpt_context *context, json_t *description, mgpt_predictor **predictor);

/* As mgi_language_model_write. */
mgpt_status mgi_predictor_write(const mgpt_predictor *predictor, const mgpt_snapshot *best, mgi_attach attach,
                                const void *user, const char *path, const mgpt_save_options *options);

/* Gives an empty frame the predictor's columns. */
mgpt_status mgi_predictor_open_frame(const mgpt_predictor *predictor, bool with_target, mgi_frame *frame);

static inline size_t mgi_predictor_outputs(const mgpt_predictor *predictor) {
    return predictor->info.task == MGPT_TARGET_CLASSES ? predictor->info.classes.count : 1;
}

/* The index of a name in a sorted list, or the list's count. */
size_t mgi_find_name(mgpt_names names, const char *name);
int mgi_compare_names(const void *a, const void *b);

/* ---- values.c ---- */

typedef struct mgi_tally {
    const char *name; /* It comes first, so that mgi_compare_names sorts tallies. */
    size_t count;
} mgi_tally;

/* Counts each value in the listed rows, or in the first `count`. Free the tallies, which are sorted by name. */
mgpt_status mgi_count_values(const mgi_frame *frame, const mgi_frame_column *column, const size_t *rows, size_t count,
                             mgi_tally **tallies, size_t *distinct);

/* Orders tallies with the commonest first. */
int mgi_compare_by_count(const void *a, const void *b);

/* Gives one spelling to the cells that differ only in letter case or width, as Yes and yes do: the one in the sorted
 * list `known`, or else the commonest. A column of numbers stays as it is. */
mgpt_status mgi_respell(mgi_frame *frame, mgi_frame_column *column, mgpt_names known);

/* Spells the frame's classes and categories as the predictor does, if it joins spellings. */
mgpt_status mgi_respell_as_known(const mgpt_predictor *predictor, mgi_frame *frame);

/* ---- fitting.c ---- */

/* The rows of a frame, in the order that puts those which train first. */
typedef struct mgi_row_split {
    size_t *rows;
    size_t training;   /* How many train. */
    uint64_t identity; /* A hash of the rows and of the split. */
} mgi_row_split;

/* Starts a description: settles the task, drops the columns that are of no use, decides whether rows are texts, and
 * joins spellings. The rows after the first `count` were given for validation. */
mgpt_status mgi_choose_inputs(mgi_frame *frame, size_t count, const mgpt_predictor_options *options,
                              json_t *description);

/* Holds out `share` of each class among the first `count` rows, with equal rows on one side, and all later rows. */
mgpt_status mgi_split_rows(const mgi_frame *frame, size_t count, double share, uint64_t seed, mgi_row_split *split);

/* Completes the description with the classes, and with the scaling and the categories of the rows that train. */
mgpt_status mgi_fit_description(const mgi_frame *frame, const mgi_row_split *split, json_t *description);

/* ---- inputs.c ---- */

/* Rows as a network takes them. Zeroed, it is empty. */
typedef struct mgi_inputs {
    size_t count;
    size_t width;      /* The floats in each row, or 0 if each is a text. */
    mgi_array values;  /* Those floats. */
    mgi_texts texts;   /* Or those texts. */
    mgi_array lengths; /* The length of each text as size_t, for a batch; only of rows that were copied. */
    mgi_array targets; /* Each row's class as int32_t, or its scaled number as float, if the frame has targets. */
    size_t unseen_categories, missing_numbers; /* As in mgpt_predictions. */
} mgi_inputs;

void mgi_inputs_free(mgi_inputs *inputs);

/* Appends `count` rows of the frame: those listed in `rows`, or the first if that is NULL. An unknown class is −1. */
mgpt_status mgi_inputs_encode(const mgpt_predictor *predictor, const mgi_frame *frame, const size_t *rows, size_t count,
                              mgi_inputs *inputs);

/* Appends one row of `from`. Each of its ids but the first is left out with the probability `dropout`, as `key` says.
 */
mgpt_status mgi_inputs_copy_row(mgpt_context *context, const mgi_inputs *from, size_t row, double dropout, uint64_t key,
                                mgi_inputs *inputs);
void mgi_inputs_clear(mgi_inputs *inputs);

/* The batch of the rows that were copied. */
mgpt_batch mgi_inputs_batch(const mgi_inputs *inputs);

/* Runs the network on all the rows. Free `*outputs` with mgpt_free, after a failure too. */
mgpt_status mgi_inputs_run(const mgpt_model *network, const mgi_inputs *inputs, float **outputs);

/* ---- ngrams.c ---- */

/* Appends the ids, below `buckets`, of a text's words, pairs of words and runs of letters, after an id of 0. It stops
 * at the word that passes `most` ids, and then sets `*cut`. */
mgpt_status mgi_append_ngrams(mgpt_context *context, const char *text, size_t buckets, size_t most, mgi_array *ids,
                              bool *cut);

/* ---- calibration.c ---- */

/* Writes softmax(logits / temperature) to `probabilities`, which may be the logits, and returns the likeliest class. */
size_t mgi_calibrated_softmax(const float *logits, size_t classes, double temperature, float *probabilities);

/* Finds the temperature at which the logits of held-out rows best predict their classes, and their mean loss at it. */
double mgi_fit_temperature(const float *logits, const int32_t *targets, size_t rows, size_t classes, double *loss);

/* ---- networks.c ---- */

/* The MLP for features, or the network for n-grams, that `settings->model.mlp` sizes. */
mgpt_status mgi_small_network_create(const mgpt_predictor *predictor, const mgpt_training_settings *settings,
                                     mgpt_model **network);

/* What a predictor does with a pretrained model's weights. */
typedef struct mgi_body_plan {
    size_t frozen_blocks;    /* So many of the first blocks keep their weights. */
    mgpt_dtype quantization; /* The type that the matrices are rounded to, or MGPT_F32 to leave them as they are. */
} mgi_body_plan;

/* A copy of the pretrained model's body that pools a text into one vector, and has a new head. Destroy it after a
 * failure too. */
mgpt_status mgi_pretrained_network_create(const mgpt_language_model *from, const mgpt_training_settings *settings,
                                          mgi_body_plan body, size_t outputs, mgpt_model **network);

/* That network without its head and adapters. It shares the weights of `network`, and must not outlive it. */
mgpt_status mgi_body_create(const mgpt_language_model *from, const mgpt_model *network, mgpt_model **body);

/* The head alone, for vectors of this width. */
mgpt_status mgi_head_create(mgpt_context *context, size_t width, size_t outputs, mgpt_model **network);

/* Points each class's row of the head at the mean of its vectors, so that training starts from a fair classifier. */
mgpt_status mgi_head_start_from_means(mgpt_model *network, const mgi_inputs *vectors);

/* A dimension of the vectors enters a head as (x − mean) / scale. */
typedef struct mgi_scaling {
    double mean, scale;
} mgi_scaling;

/* Gives each dimension a mean of 0 and a deviation of 1 over the training vectors. Free `*scalings`. */
mgpt_status mgi_standardize(mgpt_context *context, mgi_inputs *training, mgi_inputs *validation,
                            mgi_scaling **scalings);

/* Has a head for scaled vectors give the same outputs for the vectors as they were. `scalings` may be NULL. */
mgpt_status mgi_head_absorb(mgpt_model *network, const mgi_scaling *scalings);

/* Gives `network` the head of `head`, or that of the snapshot `best` if there is one, which then absorbs `scalings`. */
mgpt_status mgi_head_copy(const mgpt_model *head, const mgpt_snapshot *best, const mgi_scaling *scalings,
                          mgpt_model *network);

/* ---- labelled_recipe.c ---- */

typedef enum mgi_labelled_kind {
    MGI_FEATURE_MLP, /* An MLP on numbers and categories. */
    MGI_NGRAM_BAG,   /* The mean of a text's n-gram embeddings, and a head. */
    MGI_FROZEN_BODY, /* A new head on the vectors of a pretrained network, which are computed once. */
    MGI_TUNED_BODY   /* A pretrained network and its new head, trained together. */
} mgi_labelled_kind;

/* Completes the settings for so many training rows. `base` describes the pretrained model, if the kind has one. */
mgpt_status mgi_labelled_recipe_complete(mgpt_training_settings *settings, mgi_labelled_kind kind, size_t rows,
                                         size_t text_bytes, const mgpt_description *base);

/* `settings` are as the caller gave them. */
mgi_body_plan mgi_plan_body(const mgpt_context *context, const mgpt_training_settings *settings, mgi_labelled_kind kind,
                            size_t blocks);

#endif
