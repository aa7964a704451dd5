/* A whole table in memory, oldest row first, and the labels of the rows that would follow it. */
#ifndef CLI_SERIES_HISTORY_H
#define CLI_SERIES_HISTORY_H

#include "table.h"

#include <minigpt/forecaster.h>

/** The usual step from one row to the next. */
typedef struct cli_spacing {
    long months; /**< If the rows follow the calendar; otherwise 0. */
    double step; /**< In seconds, or in the counter's units. */
    int day;     /**< Of the month, for rows that follow the calendar. */
    bool skips_weekends;
    size_t uneven, repeats; /**< Steps that are not the usual one, and those of them that are zero. */
} cli_spacing;

typedef struct cli_history {
    double *values; /**< (rows, channels) */
    size_t rows, channels;
    bool was_reversed;
    cli_spacing spacing;

    /* The rest is for the labels. */
    cli_label_kind label_kind;
    double *times[CLI_DATE_ORDERS];
    cli_date_style first_styles[CLI_DATE_ORDERS], style;
    double last_time;
} cli_history;

/** Reads the rest of the table. A column with no value at all is dropped from its channels, unless it was asked for.
 *  The history starts as zeros, and is released even after a failure. */
mgpt_status cli_read_history(mgpt_context *context, cli_table *table, cli_history *history);
void cli_release_history(cli_history *history);

/** Writes the label of one more row after the last. */
void cli_next_label(cli_history *history, char label[CLI_DATE_SIZE]);

#endif
