/* A whole table's rows, read and put in order of series and time: what a time grid is made from. */
#ifndef MINIGPT_SERIES_TIMED_ROWS_H
#define MINIGPT_SERIES_TIMED_ROWS_H

#include "core/array.h"
#include "core/json.h"
#include "data/table/table_parts.h"
#include "series/spacing.h"

/* The rows under one order of day and month. */
typedef struct mgi_ordering {
    mgi_array stamps;
    mgi_array latest;        /* The mgi_label_reading of each series' latest row. */
    size_t rises, falls;     /* How often the time rises and falls from one row of a series to its next in the table. */
    size_t repeats, clashes; /* Rows that share a time with another and agree with it, and those that differ. */
    size_t clash[2];         /* The first pair that differs. */
    size_t old_step_rows;    /* Rows that were dropped because the step changed after them. */
    mgi_spacing spacing;
} mgi_ordering;

typedef struct mgi_timed_rows {
    mgpt_table *table;
    json_t *indices;           /* Maps each name to its series, and owns the names. */
    size_t *columns, channels; /* The columns that have a value. */
    mgi_array values, lines;   /* In the table's order. */
    mgi_ordering orders[MGI_DATE_ORDERS];
    const mgi_ordering *order; /* The one that the dates turned out to have. */
} mgi_timed_rows;

/* Reads the rest of the table. `self` starts as zeros, and is released even after a failure. */
mgpt_status mgi_read_timed_rows(mgpt_table *table, mgi_timed_rows *self);
void mgi_release_timed_rows(mgi_timed_rows *self);

static inline const double *mgi_row_values(const mgi_timed_rows *self, size_t row) {
    return (const double *)self->values.items + row * self->channels;
}

/* How the latest date of a series was written. Its `date` is NULL for a number. */
static inline const mgi_date_style *mgi_latest_style(const mgi_ordering *order, size_t series) {
    return &((const mgi_label_reading *)order->latest.items)[series].style;
}

/* How many stamps, from `first` on, belong to its series. */
size_t mgi_count_series_rows(const mgi_ordering *order, size_t first);

/* The checks of row_checks.c. The first takes the stamps in the table's order, and the second takes them sorted. */
mgpt_status mgi_check_for_fiscal_months(const mgi_timed_rows *self, const mgi_ordering *order);
mgpt_status mgi_check_arranged_rows(const mgi_timed_rows *self, const mgi_ordering *order);

#endif
