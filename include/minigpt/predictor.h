/* A predictor gives a class or a number for a row of numbers and categories, or for a text. One call trains it from a
 * table or from arrays, as docs/classify.md describes. Any number of threads may use a trained one.
 *
 *     const mgpt_source table = {.path = "tickets.csv"};
 *     mgpt_predictor_train(context, &(mgpt_predictor_options){.rows.tables = &table, .target = "team"}, &model, NULL);
 *     mgpt_predictor_predict(model, &(mgpt_dataset){.texts = &line, .count = 1}, &predictions); */
#ifndef MINIGPT_PREDICTOR_H
#define MINIGPT_PREDICTOR_H

#include <minigpt/table.h>
#include <minigpt/training.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_predictor mgpt_predictor;

enum { MGPT_MAX_CLASSES = 65536 /**< The most classes that a predictor tells apart. */ };

/** Rows in tables, or else in arrays: `numbers` or `texts` and, to learn or to score, `labels` or `values`. */
typedef struct mgpt_dataset {
    const mgpt_source *tables; /**< CSV files, folders of them, or their text. Columns are found by name. */
    size_t table_count;        /**< How many `tables` there are. Default: 1, if any are given. */
    size_t count;              /**< How many rows the arrays have. */
    const float *numbers;      /**< `width` numbers for each row, in any units. NaN is a missing one. */
    size_t width;              /**< How many `numbers` a row has. */
    const char *const *texts;  /**< A UTF-8 text for each row. */
    const char *const *labels; /**< The name of each row's class. */
    const float *values;       /**< The number to predict for each row, or its class as a whole number. */
    MGPT_RESERVED;
} mgpt_dataset;

typedef enum mgpt_target_kind { MGPT_TARGET_CLASSES = 1, MGPT_TARGET_NUMBER } mgpt_target_kind;

/** The names of the kinds from MGPT_TARGET_CLASSES on ("classes", "number"), ending with NULL. */
MGPT_API extern const char *const mgpt_target_kind_names[];

/* ---- Training ---- */

typedef struct mgpt_predictor_options {
    mgpt_dataset rows;       /**< The rows to learn from. Required. Those that lack a target are left out. */
    mgpt_dataset validation; /**< Rows to validate on. Default: a share of each class of `rows`. */
    const char *target;      /**< The column to predict. Required for tables, except on a resume. */
    mgpt_names columns;      /**< The columns to predict from. Default: the others, without identifiers and dates. */
    /** Default: classes, unless the target is a number with fractions or with more than 20 values. */
    mgpt_target_kind task;
    /** Keeps classes and categories apart that differ only in letter case or width, such as Aa and aa. By default they
     *  are one, under their commonest spelling. */
    bool exact_spelling;
    /** The output, the callbacks and the settings, as for a language model; its sources are not used. `from` gives a
     *  pretrained model for texts, and is not changed. Of `settings.model`, only `mlp.width` (of a text's vector),
     *  `mlp.hidden`, `mlp.dropout`, `gpt.dropout` and `gpt.lora` count. */
    mgpt_training_options training;
    MGPT_RESERVED;
} mgpt_predictor_options;

/** Trains a predictor. The report's `val_metric` is the accuracy, or for a number the root mean squared error.
 *  `predictor` and `report` may be NULL.
 *  @return MGPT_ERROR_FORMAT, with the cause, for rows that cannot be learned from, such as those of one class. */
MGPT_API mgpt_status mgpt_predictor_train(mgpt_context *context, const mgpt_predictor_options *options,
                                          mgpt_predictor **predictor, mgpt_training_report *report);
MGPT_API void mgpt_predictor_destroy(mgpt_predictor *predictor);

/** Makes the same job for mgpt_training_get_plan and mgpt_training_run. Its plan has no corpus and no language model.
 */
MGPT_API mgpt_status mgpt_predictor_training_create(mgpt_context *context, const mgpt_predictor_options *options,
                                                    mgpt_training **job);

/** The predictor of such a job, which lasts as long as the job; NULL for any other job. */
MGPT_API const mgpt_predictor *mgpt_training_get_predictor(const mgpt_training *job);

/** Its pointers last as long as the predictor. */
typedef struct mgpt_predictor_info {
    mgpt_target_kind task;     /**< Whether it gives classes or a number. */
    const char *target;        /**< The name of the column that it predicts. */
    mgpt_names classes;        /**< The classes, sorted by their bytes; none for a number. */
    mgpt_names columns;        /**< The columns that it reads, in the order of a row of `numbers`. */
    mgpt_names unused_columns; /**< The columns that training chose to leave out. */
    bool reads_text;           /**< Whether it takes a row as one text, and not as numbers and categories. */
    const mgpt_model *network; /**< Its layers and weights. */
    size_t training_rows;      /**< How many rows it learned from. */
    size_t validation_rows;    /**< How many were held out. */
    size_t skipped_rows;       /**< How many had no target. */
    size_t respelled_cells;    /**< How many of their cells were taken for a commoner spelling, as yes for Yes. */
    MGPT_RESERVED;
} mgpt_predictor_info;

MGPT_API mgpt_predictor_info mgpt_predictor_get_info(const mgpt_predictor *predictor);

/* ---- Predicting ---- */

/** One block of memory, to free with mgpt_free. */
typedef struct mgpt_predictions {
    size_t count;               /**< How many rows there were. */
    const size_t *classes;      /**< Each row's likeliest class, as an index into the info's; NULL for a number. */
    const float *probabilities; /**< For each row, the calibrated probability of every class; NULL for a number. */
    const double *values;       /**< Each row's number; NULL for classes. */
    size_t unseen_categories;   /**< How many cells held a category that training never saw, and so counted as none. */
    size_t missing_numbers; /**< How many numbers were missing where training had none, and so counted as the mean. */
    size_t cut_texts;       /**< How many texts were too long, and lost their ends. */
    /** How many lines among a table's rows were empty, remarks or repeats of the header, and so have no prediction. */
    size_t skipped_lines;
} mgpt_predictions;

/** A row's result does not depend on the other rows.
 *  @return MGPT_ERROR_FORMAT, naming it, for a column that a table lacks or a cell that is not a number. */
MGPT_API mgpt_status mgpt_predictor_predict(const mgpt_predictor *predictor, const mgpt_dataset *rows,
                                            mgpt_predictions **predictions);

typedef struct mgpt_confusion {
    size_t actual;    /**< The class that the rows have. */
    size_t predicted; /**< The class that they were given. */
    size_t count;     /**< How many such rows there are; 0 marks an unused entry. */
} mgpt_confusion;

enum { MGPT_CONFUSIONS = 5 /**< How many of the commonest mistakes a score lists. */ };

/** The members for the other task are NaN. */
typedef struct mgpt_predictor_score {
    size_t rows;              /**< How many rows had a target, and were scored. */
    size_t unknown_classes;   /**< How many of them have a class that training never saw. They count as wrong. */
    double accuracy;          /**< The share of rows whose likeliest class is right. */
    double baseline_accuracy; /**< The accuracy of always guessing the class that was commonest in training. */
    double loss;              /**< The mean −log of the right class's probability, over the known classes. */
    double calibration_error; /**< The mean gap between stated probability and accuracy, over ten bins of the former. */
    mgpt_confusion confusions[MGPT_CONFUSIONS]; /**< The commonest mistakes, in falling order. */
    double rmse;                                /**< The root mean squared error, in the target's units. */
    double baseline_rmse;                       /**< That of always guessing the mean of the training rows. */
    MGPT_RESERVED;
} mgpt_predictor_score;

MGPT_API mgpt_status mgpt_predictor_evaluate(const mgpt_predictor *predictor, const mgpt_dataset *rows,
                                             mgpt_predictor_score *score);

/* ---- Files. They hold the columns, their scaling and the class names beside the weights. ---- */

MGPT_API mgpt_status mgpt_predictor_save(const mgpt_predictor *predictor, const char *path,
                                         const mgpt_save_options *options);

/** Loads a saved predictor, or the best weights of a checkpoint. */
MGPT_API mgpt_status mgpt_predictor_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                         mgpt_predictor **predictor);

/** The same from a file that is open, as by mgpt_file_open_memory, and may then be destroyed. */
MGPT_API mgpt_status mgpt_predictor_load_file(const mgpt_file *file, mgpt_predictor **predictor);

/** Whether the file holds a predictor. */
MGPT_API bool mgpt_file_has_predictor(const mgpt_file *file);

MGPT_END_DECLS

#endif
