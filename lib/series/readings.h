/* Raw readings: which are allowed, and which are believed. */
#ifndef MINIGPT_SERIES_READINGS_H
#define MINIGPT_SERIES_READINGS_H

#include <minigpt/forecaster.h>

#include <math.h>

mgpt_status mgi_check_channels(size_t channels);

/* Checks the rows from `first_row` on. */
mgpt_status mgi_check_readings(mgpt_series series, size_t first_row);

typedef enum mgi_verdict {
    MGI_READING_USUAL,
    MGI_READING_UNUSED,   /* It is missing, or a leap that no second reading has confirmed. */
    MGI_READING_NEW_LEVEL /* The first reading, or the one that confirms a leap. */
} mgi_verdict;

/* Tells a faulty reading from a lasting change of level, without looking ahead. It starts as zeros. */
typedef struct mgi_gate {
    double last;    /* The last reading that was believed. */
    double reach;   /* The largest recent change. */
    double count;   /* How many readings have been believed. */
    double in_leap; /* 1 after a leap. It is a double so that all of a learner's state is saved alike. */
} mgi_gate;

mgi_verdict mgi_gate_judge(mgi_gate *gate, double reading);

static inline double mgi_reading_at(mgpt_series series, size_t row, size_t channel) {
    return series.values[row * series.channels + channel];
}

static inline double mgi_clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

/* Keeps a plain mean until there are `memory` values, and an exponential one after that. */
static inline void mgi_average(double *mean, double value, double count, double memory) {
    *mean += (value - *mean) / fmin(count, memory);
}

void mgi_sort_reals(double *values, size_t count);

/* A copy of `note`, or of "" for NULL; NULL if there is no memory. */
char *mgi_copy_note(mgpt_context *context, const char *note);

#endif
