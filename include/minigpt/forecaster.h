/* The forecaster: fits a history, and predicts many rows ahead for any number of channels. A linear path maps a
 * channel's past to its future, and GPT blocks correct it. docs/series.md has the method. */
#ifndef MINIGPT_FORECASTER_H
#define MINIGPT_FORECASTER_H

#include <minigpt/learner.h>

MGPT_BEGIN_DECLS

enum { MGPT_MAX_HORIZON = 4096, MGPT_MAX_SERIES_CONTEXT = 2048 };

/** Rows of raw readings, oldest first and evenly spaced. NaN stands for a missing reading. */
typedef struct mgpt_series {
    const double *values; /**< (rows, channels) */
    size_t rows, channels;
} mgpt_series;

/** Counts of rows, from the oldest: those that are learned, those that choose the settings and stop the training, and
 *  those that are only scored. */
typedef struct mgpt_split {
    size_t train, validation, test;
} mgpt_split;

typedef struct mgpt_forecaster mgpt_forecaster;

typedef struct mgpt_forecaster_options {
    size_t horizon; /**< Rows to predict. Required. */
    size_t context; /**< The most rows that a forecast looks back on. Default: up to 768, as the history allows. */
    /** Default: 70%, 10% and 20%, each at least a horizon; once it is scored, the linear path then learns all rows. */
    mgpt_split split;
    size_t steps;     /**< The most training steps of the blocks. Default: by the size of the history. */
    bool linear_only; /**< Trains no blocks. */
    uint64_t seed;
    const char *note; /**< Any UTF-8 text to keep in the forecaster's file, such as the names of the channels. */
    /** Called after each validation of the blocks. Returning false stops the training, and keeps the best so far. */
    bool (*progress)(void *user, size_t step, size_t steps, double validation_mse);
    void *user;
    MGPT_RESERVED;
} mgpt_forecaster_options;

/** @return MGPT_ERROR_ARGUMENT, with the minimum, if the history has too few rows. */
MGPT_API mgpt_status mgpt_forecaster_fit(mgpt_context *context, mgpt_series history,
                                         const mgpt_forecaster_options *options, mgpt_forecaster **forecaster);
MGPT_API void mgpt_forecaster_destroy(mgpt_forecaster *forecaster);

/** Predicts the rows that follow `history`, which has the fitted channels and at least one row. Each result is
 *  (horizon, channels). `low` and `high` may be NULL; they bound a band that held 80% of the held-out errors.
 *  Any number of threads may predict at once. */
MGPT_API mgpt_status mgpt_forecaster_predict(const mgpt_forecaster *forecaster, mgpt_series history, double *forecast,
                                             double *low, double *high);

/** Mean squared errors over all channels, steps and windows, in units of each channel's deviation in the training
 *  rows. They are NaN if nothing could be scored. */
typedef struct mgpt_forecast_errors {
    double model;
    double linear;     /**< Of the linear path alone. */
    double last_value; /**< Of repeating the last reading. */
} mgpt_forecast_errors;

typedef struct mgpt_forecaster_info {
    size_t channels, horizon, context;
    mgpt_split split;
    mgpt_forecast_errors validation, test;
    double block_share; /**< How much of the blocks' correction is used, from 0 to 1. */
    const char *note;
    MGPT_RESERVED;
} mgpt_forecaster_info;

MGPT_API mgpt_forecaster_info mgpt_forecaster_get_info(const mgpt_forecaster *forecaster);

/** Replaces `path` atomically. */
MGPT_API mgpt_status mgpt_forecaster_save(const mgpt_forecaster *forecaster, const char *path);
MGPT_API mgpt_status mgpt_forecaster_load(mgpt_context *context, const char *path, mgpt_forecaster **forecaster);

MGPT_END_DECLS

#endif
