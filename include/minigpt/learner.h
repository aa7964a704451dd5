/* The on-line learner: takes a series one row at a time, forecasts the next row and raises alarms.
 * It never looks ahead, and each row costs the same. One thread uses it at a time. docs/series.md has the method. */
#ifndef MINIGPT_LEARNER_H
#define MINIGPT_LEARNER_H

#include <minigpt/model.h>
#include <minigpt/table.h>

MGPT_BEGIN_DECLS

/** A row whose anomaly score is above this is worth a look, and it is the default threshold of alarms. Normal noise
 * does not reach it. */
#define MGPT_ANOMALY_THRESHOLD 6.0

typedef struct mgpt_learner mgpt_learner;

/** The kinds of event. A channel raises one alarm for each event, as soon as its kind is known. */
typedef enum mgpt_alarm {
    MGPT_ALARM_NONE,
    MGPT_ALARM_SPIKE, /**< The readings jumped, and have just come back. */
    MGPT_ALARM_LEVEL, /**< They have moved to a new level and stayed for four rows, or a usual peak has not come. */
    MGPT_ALARM_DRIFT, /**< They have crept out of their usual range. */
    MGPT_ALARM_STUCK, /**< One reading has been repeated for longer than ever. */
    MGPT_ALARM_SILENT /**< The readings, or whole rows, have been missing for longer than ever. */
} mgpt_alarm;

/** Gives "spike", "level", "drift", "stuck" or "silent"; "" for no alarm. */
MGPT_API const char *mgpt_alarm_name(mgpt_alarm alarm);

typedef struct mgpt_learner_options {
    size_t channels;      /**< The number of readings in a row. Required. */
    size_t window;        /**< The rows that each block attends to. Default: 60. */
    size_t width;         /**< The width of the blocks. Default: 32. */
    size_t heads;         /**< The attention heads of each block. Default: 4. */
    size_t blocks;        /**< The number of blocks. Default: 2. */
    double learning_rate; /**< The learning rate of the blocks. Default: 0.0005. */
    uint64_t seed;        /**< The seed of the blocks' weights. */
    /** Rows to start from, oldest first. The blocks train on them as whole sequences, and then they are pushed. */
    const double *history;
    size_t history_rows; /**< The number of rows in `history`. */
    const char *note;    /**< Any UTF-8 text to keep in the learner's file, such as the names of the channels. */
    /** How unusual an event must be for an alarm: the higher, the rarer. An error must pass so many deviations, and the
     *  channel's own record by a margin that grows with it. Default: 6. */
    double threshold;
    MGPT_RESERVED;
} mgpt_learner_options;

MGPT_API mgpt_status mgpt_learner_create(mgpt_context *context, const mgpt_learner_options *options,
                                         mgpt_learner **learner);
MGPT_API void mgpt_learner_destroy(mgpt_learner *learner);

/** Learns from one row of raw readings, and sets the `alarms` of mgpt_learner_get_info. It allocates nothing.
 *  @param next     Gets the forecast of the next row, unless NULL. A channel that has had no reading gets NaN.
 *  @param anomaly  Gets the row's largest forecast error, in units of that channel's recent errors, unless NULL. */
MGPT_API mgpt_status mgpt_learner_push(mgpt_learner *learner, const double *row, double *next, double *anomaly);

/** Changes the option `threshold`, as for a learner that was loaded. 0 is the default. */
MGPT_API mgpt_status mgpt_learner_set_threshold(mgpt_learner *learner, double threshold);

/** Notes the time of the row that is pushed next, in any unit; NaN forgets it. Rows that the times show to be absent
 *  count towards MGPT_ALARM_SILENT. With Unix times, the alarms also follow the daily and weekly cycle. The time is
 * saved with the learner, so that a program which starts again can skip the rows that it has already pushed. */
MGPT_API void mgpt_learner_set_time(mgpt_learner *learner, double time);

/** Its pointers last as long as the learner. */
typedef struct mgpt_learner_info {
    size_t channels;          /**< The number of readings in a row. */
    uint64_t rows;            /**< How many rows have been pushed. */
    const double *next;       /**< The forecast of the next row. Each push overwrites it. */
    const char *note;         /**< The text that the options gave. */
    const mgpt_model *model;  /**< The blocks. */
    const mgpt_alarm *alarms; /**< The alarm that each channel raised at the last push, which overwrites them. */
    double threshold;         /**< The threshold of those alarms. */
    double time;              /**< The time that was last noted, or NaN. */
    MGPT_RESERVED;
} mgpt_learner_info;

MGPT_API mgpt_learner_info mgpt_learner_get_info(const mgpt_learner *learner);

/** Replaces `path` atomically with the whole state: on the same CPU, a loaded learner goes on with the same bits. */
MGPT_API mgpt_status mgpt_learner_save(const mgpt_learner *learner, const char *path);
MGPT_API mgpt_status mgpt_learner_load(mgpt_context *context, const char *path, mgpt_learner **learner);

MGPT_END_DECLS

#endif
