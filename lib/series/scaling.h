/* A history made fit to learn from: scaled in float64, with gaps filled, faults left out and leaps of level closed. */
#ifndef MINIGPT_SERIES_SCALING_H
#define MINIGPT_SERIES_SCALING_H

#include "series/readings.h"

/* The sizes of one channel, from its training rows alone. */
typedef struct mgi_scale {
    double reach;     /* The size of a large change, from which its gate starts. */
    double deviation; /* The deviation of the cleaned readings; 0 for a constant channel. */
    double unit;      /* The unit of squared errors: the deviation of the raw readings, or 1. */
} mgi_scale;

/* One channel of one series. The forecaster treats all strands alike, and each from its own past alone. */
typedef struct mgi_strand {
    mgpt_series series; /* The raw readings. */
    size_t channel;
    mgpt_split split;
    mgi_scale scale;
    size_t first_negative; /* The row of its first reading below zero, or SIZE_MAX. */

    /* Row t of each array depends on no later row, but for the first reading, and the first of each phase. */
    double *values; /* Before row 0 lie made-up rows that repeat the first season, so that no window is short. */
    double *levels; /* The last believed reading or its stand-in, in its own units. NaN in a strand that has none. */
    bool *believed; /* Otherwise the value is a stand-in, and no target. */
} mgi_strand;

typedef struct mgi_strands {
    mgi_strand *items; /* Each series' channels, one series after another. */
    size_t count;
    void *memory; /* Holds the arrays of all. */
} mgi_strands;

/* Makes a strand of each channel, whose rows all train. `strands` is released even after a failure. */
mgpt_status mgi_list_strands(mgpt_context *context, const mgpt_series *series, size_t count, mgi_strands *strands);
void mgi_release_strands(mgi_strands *strands);

/* Sets each strand's scale from its training rows. With a `lag`, the deviation is mostly the mean change over so many
 * rows: series that are as hard to forecast then count alike, whether they have a strong trend or season or none. */
mgpt_status mgi_find_scales(mgpt_context *context, size_t lag, mgi_strands *strands);

/* Fills the arrays, with `lead` rows before the first. Only the last `rows` rows of each strand are kept. */
mgpt_status mgi_scale_strands(mgpt_context *context, size_t rows, size_t lead, size_t season, mgi_strands *strands);

/* Copies the last readings before row `origin`, at most `*rows`, and sets that to their number. It leaves out faults
 * and the zeros before a launch, and closes leaps of level. `y` has room for twice as many. */
void mgi_copy_recent(const mgi_strand *strand, size_t origin, size_t season, size_t *rows, double *y);

typedef enum mgi_part { MGI_TRAINING, MGI_VALIDATION, MGI_TEST, MGI_HELD_OUT, MGI_ALL_ROWS } mgi_part;

/* The rows from `first` to `end` − 1. */
typedef struct mgi_rows {
    size_t first, end;
} mgi_rows;

mgi_rows mgi_rows_of_part(const mgi_strand *strand, mgi_part part);

/* The rows at which a forecast can start that lies wholly in a part, and has `least_past` rows before it. */
mgi_rows mgi_origins(const mgi_strand *strand, mgi_part part, size_t least_past, size_t horizon);

/* How many forecasts a part of all strands has room for, if none overlapped. */
double mgi_independent_windows(const mgi_strands *strands, mgi_part part, size_t horizon);

static inline double mgi_strand_reading(const mgi_strand *strand, size_t row) {
    return mgi_reading_at(strand->series, row, strand->channel);
}

#endif
