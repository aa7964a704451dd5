/* The parts of a table that is being read. */
#ifndef MINIGPT_DATA_TABLE_PARTS_H
#define MINIGPT_DATA_TABLE_PARTS_H

#include "data/table/columns.h"
#include "data/table/dates.h"

/* What the labels mean under one order of day and month. */
typedef struct mgi_label_reading {
    bool possible;        /* Whether all labels so far can be read in this order. */
    double time;          /* The last row's time in seconds, or its counter. */
    mgi_date_style style; /* How the last row's date was written. */
} mgi_label_reading;

/* What the rows so far have shown of a column that its first rows left in doubt. */
typedef struct mgi_column_tally {
    bool is_unproven;        /* Whether it is a channel that has had no number yet, and so may hold remarks. */
    size_t word_line;        /* The line of its first word while it was unproven, or 0. */
    long numbers_over_words; /* By how many its numbers outnumber its words, if it was taken for text. */
} mgi_column_tally;

/* A label such as 2010/11 is a month or a fiscal year. */
typedef enum mgi_year_form { MGI_CALENDAR_YEARS, MGI_FISCAL_YEARS, MGI_MONTHS_OR_FISCAL_YEARS } mgi_year_form;

struct mgpt_table {
    mgpt_context *context;
    const char *name;
    mgpt_table_options options;
    mgi_records *records;
    mgi_table_sample *sample;
    mgi_table_layout layout;
    mgi_column_tally *tallies;
    char mark; /* The decimal mark, or 0 until a number has shown it. */
    size_t rows, missing_cells;

    bool is_timed; /* Whether the labels order the rows. */
    mgi_year_form year_form;
    mgi_label_reading readings[MGI_DATE_ORDERS];
    bool has_time, has_moved, runs_backwards; /* Whether a time has been read, has risen, or fell first. */
    double rough_date;                        /* That of the last label, if it is text. */
    bool rough_dates_rise;

    /* The last row. */
    mgi_record record;
    const char **cells;
    double *values;
    char label[2 * MGI_DATE_SIZE], fault[MGPT_MESSAGE_SIZE];
};

/* Sets the decimal mark if these rows show it. */
mgpt_status mgi_find_mark(mgpt_table *table, const mgi_record *rows, size_t count);

/* Which of those the sample's labels are. */
mgi_year_form mgi_find_year_form(const mgpt_table *self);

/* The column that best explains why rows share a label, as `store` does in a table of many stores; or NULL. */
const char *mgi_guess_by_column(const mgpt_table *table);

/* Fails if the first rows show that time runs across the columns, or that a stream mixes several series. */
mgpt_status mgi_check_one_series_down(const mgpt_table *table);

#endif
