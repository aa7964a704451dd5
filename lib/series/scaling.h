/* A history made fit to learn from: scaled in float64, with gaps filled, faults left out and leaps of level closed. */
#ifndef MINIGPT_SERIES_SCALING_H
#define MINIGPT_SERIES_SCALING_H

#include "series/readings.h"

/* Of one channel, from the training rows alone. */
typedef struct mgi_scale {
    double reach;     /* Where its gate starts. */
    double deviation; /* Of the cleaned readings; 0 for a constant channel. */
    double unit;      /* Of errors: the deviation of the raw readings, or 1. */
} mgi_scale;

/* Each array is (channels, rows). Row t of each depends on no later row, but for which reading is believed first. */
typedef struct mgi_scaled {
    size_t rows, channels;
    double *values;
    double *levels; /* The last believed reading, in its own units. NaN in a channel that has none. */
    bool *believed; /* Otherwise the value repeats the one before, and is no target. */
} mgi_scaled;

mgpt_status mgi_find_scales(mgpt_context *context, mgpt_series training, mgi_scale *scales);

/* `scaled` starts as zeros, and is released even after a failure. The rows from `first_row` on are used. */
mgpt_status mgi_scale_series(mgpt_context *context, mgpt_series series, size_t first_row, const mgi_scale *scales,
                             mgi_scaled *scaled);
void mgi_release_scaled(mgi_scaled *scaled);

#endif
