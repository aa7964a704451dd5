/* How the rows of a table follow each other: by a step or by calendar months, and perhaps only in opening hours. */
#ifndef MINIGPT_SERIES_SPACING_H
#define MINIGPT_SERIES_SPACING_H

#include "data/table/dates.h"

#include <minigpt/context.h>

enum { MGI_WEEK_SLOTS = 7 * 24 * 60 };

/* One row of a table, in order of series and then of time. */
typedef struct mgi_stamp {
    size_t series, row; /* The row is counted from 0 in the table's own order. */
    double time, zone;  /* Seconds in UTC or a counter's value, and how far the local clock is ahead. */
} mgi_stamp;

typedef enum mgi_month_rule {
    MGI_LAST_DAY,
    MGI_SAME_DAY,
    MGI_LAST_WORKING_DAY,
    MGI_FIRST_WORKING_DAY,
    MGI_SAME_WEEKDAY,
    MGI_MONTH_RULES
} mgi_month_rule;

typedef struct mgi_spacing {
    double step;               /* In seconds, or in the counter's units; 0 if time stands still. */
    long months;               /* The step, if the rows follow the calendar; otherwise 0. */
    mgi_month_rule rule;       /* Which day of the month such rows fall on. */
    int day;                   /* That day, under MGI_SAME_DAY; or 7 × the week (4 is the last) + the weekday. */
    int second_day;            /* The later day, if rows come twice a month; otherwise 0. */
    double summer_hour;        /* 3600 if such rows are at local midnights, written in UTC; otherwise 0. */
    double five_weeks_from;    /* With periods of 4, 4 and 5 weeks, a time at which a long one starts. */
    bool has_five_weeks;       /* Whether there are such periods. */
    size_t slots;              /* The parts that a week is cut into, if some are closed; otherwise 0. */
    double phase;              /* Where slot 0 starts, in seconds from Monday's midnight. */
    bool open[MGI_WEEK_SLOTS]; /* Whether rows come in each slot. */
    bool is_local;             /* Whether plain steps follow the local clock. */
    bool is_irregular;         /* Whether the times fit no grid, so that each row simply follows the one before. */
    size_t uneven;             /* How many rows are not one step after the one before. */
    size_t season;             /* As in mgpt_time_grid_info. */
} mgi_spacing;

/* How many of one series' rows come before its step changed for good, as from weeks to days; 0 if it never did. */
size_t mgi_count_rows_of_old_step(const mgi_stamp *stamps, size_t count, bool is_alone);

/* Within a series the times must rise. `are_dates` says that they have a calendar. */
mgpt_status mgi_find_spacing(mgpt_context *context, const mgi_stamp *stamps, size_t count, bool are_dates,
                             mgi_spacing *spacing);

/* Months and opening hours follow the local clock, and plain steps may. The calls below take such times. */
static inline double mgi_clock_shift(const mgi_spacing *spacing, double zone) {
    return spacing->months || spacing->slots || spacing->is_local ? zone + spacing->summer_hour : 0;
}

/* Whether most of one series' rows follow a gap, and the gaps are uneven. */
bool mgi_is_sparse(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing);

/* Whether one of many series keeps to a step that their grid cannot hold. Among sparse series it takes more rows. */
bool mgi_has_own_step(const mgi_stamp *stamps, size_t count, const mgi_spacing *spacing, size_t sparse_series);

/* One of many monthly series may fall on its own day of the month. Adopts that day if its last two `times` show it. */
void mgi_follow_own_day(mgi_spacing *spacing, const double *times, size_t count);

bool mgi_is_open(const mgi_spacing *spacing, double time);
double mgi_next_time(const mgi_spacing *spacing, double time);

/* How many times of the grid lie between those of two rows. */
size_t mgi_count_absent(const mgi_spacing *spacing, double from, double to);

#endif
