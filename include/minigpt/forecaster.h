/* The forecaster: fits a history, or many, and predicts many rows ahead for any number of channels. A linear path maps
 * a channel's past to its future, GPT blocks correct it, and a simple forecast by exponential smoothing is mixed in,
 * the more so the shorter the history. docs/series.md has the method. */
#ifndef MINIGPT_FORECASTER_H
#define MINIGPT_FORECASTER_H

#include <minigpt/learner.h>

MGPT_BEGIN_DECLS

enum { MGPT_MAX_HORIZON = 4096, MGPT_MAX_SERIES_CONTEXT = 2048 };

/** The share of the readings that a band holds, unless another is asked for. */
#define MGPT_DEFAULT_LEVEL 0.8

/** Rows of raw readings, oldest first and evenly spaced. time_grid.h makes them from a table. */
typedef struct mgpt_series {
    const double *values; /**< The readings, (rows, channels). NaN stands for a missing one. */
    size_t rows;          /**< The number of times. */
    size_t channels;      /**< The number of readings at each time. */
} mgpt_series;

/** Counts of rows, from the oldest. */
typedef struct mgpt_split {
    size_t train;      /**< The rows that are learned. */
    size_t validation; /**< The rows that choose the settings and stop the training. */
    size_t test;       /**< The rows that are only scored. */
} mgpt_split;

typedef struct mgpt_forecaster mgpt_forecaster;

typedef struct mgpt_forecaster_options {
    size_t horizon; /**< The number of rows to predict. Required. */
    /** The most rows that the linear path looks back on. Default: a season at least, and up to 768. */
    size_t context;
    /** The split of one series. Default: 70%, 10% and 20%, each at least a horizon; once it is scored, the linear path
     *  then learns all rows. Shorter series, and many series, hold out validation rows only. */
    mgpt_split split;
    size_t steps;     /**< The most training steps of the blocks. Default: by the size of the history. */
    bool linear_only; /**< Trains no blocks. */
    uint64_t seed;    /**< The seed of the blocks' weights and batches. */
    const char *note; /**< Any UTF-8 text to keep in the forecaster's file, such as the names of the channels. */
    /** Called after each validation of the blocks. Returning false stops the training, and keeps the best so far. */
    bool (*progress)(void *user, size_t step, size_t steps, double validation_mse);
    void *user;    /**< Passed to `progress`. */
    size_t season; /**< The rows in a season, such as 12 for months, or 1 for none. Default: found in the readings. */
    double level;  /**< The share of the readings that the band should hold, below 1. Default: 0.8. */
    MGPT_RESERVED;
} mgpt_forecaster_options;

/** Fits a history of any length; one of a few rows gets the simple forecast alone.
 *  @return MGPT_ERROR_ARGUMENT, with the minimum, if there are too few rows for a given context or split. */
MGPT_API mgpt_status mgpt_forecaster_fit(mgpt_context *context, mgpt_series history,
                                         const mgpt_forecaster_options *options, mgpt_forecaster **forecaster);

/** Fits one model to `count` series, which have the same channels and step but any lengths and sizes. It can then
 *  forecast these, or others like them. It gives NaN for a phase of the season in which a series has had no reading
 *  lately, such as the Sundays of the one shop that is closed then. */
MGPT_API mgpt_status mgpt_forecaster_fit_many(mgpt_context *context, const mgpt_series *histories, size_t count,
                                              const mgpt_forecaster_options *options, mgpt_forecaster **forecaster);
MGPT_API void mgpt_forecaster_destroy(mgpt_forecaster *forecaster);

/** Predicts the rows that follow `history`, which has the fitted channels and at least one row. Each result is
 *  (horizon, channels). `low` and `high` may be NULL; they bound the band. A channel that was never negative stays so,
 *  and one with no reading gets NaN. Any number of threads may predict at once. */
MGPT_API mgpt_status mgpt_forecaster_predict(const mgpt_forecaster *forecaster, mgpt_series history, double *forecast,
                                             double *low, double *high);

/** Does the same for `count` series; each result is (count, horizon, channels). A `level` of 0 is the fitted one. For
 *  another, that band is rescaled, which holds less exactly than fitting it. */
MGPT_API mgpt_status mgpt_forecaster_predict_many(const mgpt_forecaster *forecaster, const mgpt_series *histories,
                                                  size_t count, double level, double *forecast, double *low,
                                                  double *high);

/** Mean squared errors over all channels, steps and windows, in units of each channel's deviation in the training
 *  rows. They are NaN if nothing could be scored. */
typedef struct mgpt_forecast_errors {
    double model;      /**< The error of the forecast. */
    double linear;     /**< The error of the linear path alone. */
    double last_value; /**< The error of repeating the last reading. */
} mgpt_forecast_errors;

/** One channel's mean absolute errors in its own units, on the test rows or, with none, on the validation rows. */
typedef struct mgpt_absolute_errors {
    double model;          /**< The error of the forecast. */
    double seasonal_naive; /**< The error of repeating the last season. */
    double readings;       /**< How many readings were scored. With none, the errors mean nothing. */
} mgpt_absolute_errors;

/** Its pointers last as long as the forecaster. */
typedef struct mgpt_forecaster_info {
    size_t channels;                             /**< The readings in a row. */
    size_t horizon;                              /**< The rows that it predicts. */
    size_t context;                              /**< The rows that the linear path looks back on. */
    mgpt_split split;                            /**< How the rows were split, summed over the series. */
    mgpt_forecast_errors validation;             /**< The errors on the validation rows. */
    mgpt_forecast_errors test;                   /**< The errors on the test rows. */
    double block_share;                          /**< How much of the blocks' correction is used, from 0 to 1. */
    const char *note;                            /**< The text that the options gave. */
    size_t series;                               /**< How many series it was fitted to. */
    size_t season;                               /**< The rows in a season, or 1 for none. */
    double level;                                /**< The share of the readings that the band should hold. */
    double simple_share;                         /**< How much of the forecast is the simple one, from 0 to 1. */
    const mgpt_absolute_errors *absolute_errors; /**< One for each channel. */
    MGPT_RESERVED;
} mgpt_forecaster_info;

MGPT_API mgpt_forecaster_info mgpt_forecaster_get_info(const mgpt_forecaster *forecaster);

/** Replaces `path` atomically. */
MGPT_API mgpt_status mgpt_forecaster_save(const mgpt_forecaster *forecaster, const char *path);
MGPT_API mgpt_status mgpt_forecaster_load(mgpt_context *context, const char *path, mgpt_forecaster **forecaster);

MGPT_END_DECLS

#endif
