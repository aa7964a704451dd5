/* Reads a table as people save it, one row at a time. docs/series.md has the rules. */
#ifndef CLI_SERIES_TABLE_H
#define CLI_SERIES_TABLE_H

#include "columns.h"
#include "dates.h"

#include <stdio.h>

typedef enum cli_decimal_choice { CLI_FIND_DECIMAL, CLI_DECIMAL_POINT, CLI_DECIMAL_COMMA } cli_decimal_choice;
typedef enum cli_dates_choice { CLI_FIND_DATES, CLI_DATES_DMY, CLI_DATES_MDY, CLI_DATES_IGNORED } cli_dates_choice;

typedef struct cli_table_options {
    cli_names wanted, header; /**< As for cli_lay_out. */
    int decimal;              /**< A cli_decimal_choice. */
    int dates;                /**< A cli_dates_choice. */
    bool live;                /**< Answers a row without waiting for later ones. */
    bool oldest_first;        /**< Refuses the other order. */
} cli_table_options;

typedef struct cli_row {
    const double *values; /**< One for each channel, NaN if missing. NULL at the end of the table. */
    const char *label;    /**< NULL if the table has none. */
    size_t line;
} cli_row;

/** What the labels mean under one order of day and month. */
typedef struct cli_reading {
    bool possible;
    int direction;        /**< 1 for oldest first, −1 for newest first, and 0 until it is known. */
    double time;          /**< Of the last row: seconds, or its counter. */
    cli_date_style style; /**< Of the last row. */
} cli_reading;

typedef struct cli_table {
    const char *name;
    cli_table_options options;
    cli_layout layout;
    bool is_timed; /**< Whether the labels order the rows. */
    cli_reading readings[CLI_DATE_ORDERS];
    size_t rows, missing_cells;

    /* The rest is the reader's own. */
    cli_records *records;
    cli_sample *sample;
    char mark;
    double rough_date; /* Of the last label, if it is text. */
    bool rough_dates_rise;
    double *values;
    long *numbers_over_words; /* For each column that was taken for text. */
    char label[2 * CLI_DATE_SIZE];
} cli_table;

/** Reads far enough to know the columns. The table starts as zeros, and is closed even after a failure. */
mgpt_status cli_table_open(mgpt_context *context, cli_source source, const cli_table_options *options,
                           cli_table *table);
void cli_table_close(cli_table *table);

/** The row lasts until the next call. */
mgpt_status cli_table_next(cli_table *table, cli_row *row);

static inline const char *cli_channel_name(const cli_table *table, size_t channel) {
    return table->layout.columns[table->layout.channels[channel]].name;
}

/** Says which columns are used, and which columns and lines are not. */
void cli_describe_table(const cli_table *table, FILE *out);

#endif
