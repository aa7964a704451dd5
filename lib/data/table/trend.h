/* How the numbers of a column move in a table's first rows, and whether they count time. */
#ifndef MINIGPT_DATA_TABLE_TREND_H
#define MINIGPT_DATA_TABLE_TREND_H

#include "data/table/dates.h"
#include "data/table/sample.h"

typedef struct mgi_trend {
    size_t count;
    bool whole, monotonic, even, repeats;
    bool keeps_pace;    /* Whether a third of its steps, or more, repeat the step before. */
    bool are_fractions; /* Whether all are from 0 to 1. */
    double first, step;
    char mark;                   /* The decimal mark, if the column has its own; otherwise 0. */
    const mgi_time_scale *scale; /* How the numbers count time, if they are dates; otherwise NULL. */
    size_t decimals;             /* The most that any number has. */
} mgi_trend;

/* In a table of several series, it is the trend within the first row's series. */
mgi_trend mgi_trend_of(const mgi_table_sample *sample, const char *name, size_t column, size_t by);

/* Reads a cell of that column: as seconds since 1970 if it has a scale. `mark` is the table's, or 0. */
bool mgi_read_count(const mgi_trend *trend, const char *cell, char mark, double *value);

/* Reads a time of day that is written as a fraction, as seconds since midnight. */
bool mgi_read_day_fraction(const mgi_trend *trend, const char *cell, char mark, double *seconds);

#endif
