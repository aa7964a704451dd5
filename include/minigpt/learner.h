/* The on-line learner: takes a series one row at a time, forecasts the next row and scores each row's surprise.
 * It never looks ahead, and each row costs the same. One thread uses it at a time. docs/series.md has the method. */
#ifndef MINIGPT_LEARNER_H
#define MINIGPT_LEARNER_H

#include <minigpt/model.h>
#include <minigpt/table.h>

MGPT_BEGIN_DECLS

/** A row whose anomaly score is above this is worth a look. Normal noise does not reach it. */
#define MGPT_ANOMALY_THRESHOLD 6.0

typedef struct mgpt_learner mgpt_learner;

typedef struct mgpt_learner_options {
    size_t channels;      /**< Readings in a row. Required. */
    size_t window;        /**< Rows that each block attends to. Default: 60. */
    size_t width;         /**< Default: 32. */
    size_t heads;         /**< Default: 4. */
    size_t blocks;        /**< Default: 2. */
    double learning_rate; /**< Of the blocks. Default: 0.0005. */
    uint64_t seed;
    /** Rows to start from, oldest first. The blocks train on them as whole sequences, and then they are pushed. */
    const double *history;
    size_t history_rows;
    const char *note; /**< Any UTF-8 text to keep in the learner's file, such as the names of the channels. */
    MGPT_RESERVED;
} mgpt_learner_options;

MGPT_API mgpt_status mgpt_learner_create(mgpt_context *context, const mgpt_learner_options *options,
                                         mgpt_learner **learner);
MGPT_API void mgpt_learner_destroy(mgpt_learner *learner);

/** Learns from one row of raw readings. It allocates nothing.
 *  @param next     Gets the forecast of the next row, unless NULL. A channel that has had no reading gets NaN.
 *  @param anomaly  Gets the row's largest forecast error, in units of that channel's recent errors, unless NULL. */
MGPT_API mgpt_status mgpt_learner_push(mgpt_learner *learner, const double *row, double *next, double *anomaly);

typedef struct mgpt_learner_info {
    size_t channels;
    uint64_t rows;      /**< Pushed so far. */
    const double *next; /**< The forecast of the next row. Each push overwrites it. */
    const char *note;
    const mgpt_model *model; /**< The blocks. */
    MGPT_RESERVED;
} mgpt_learner_info;

MGPT_API mgpt_learner_info mgpt_learner_get_info(const mgpt_learner *learner);

/** Replaces `path` atomically with the whole state: on the same CPU, a loaded learner goes on with the same bits. */
MGPT_API mgpt_status mgpt_learner_save(const mgpt_learner *learner, const char *path);
MGPT_API mgpt_status mgpt_learner_load(mgpt_context *context, const char *path, mgpt_learner **learner);

MGPT_END_DECLS

#endif
