/* All that a linear regression needs to know of a series: sums of products over its windows. */
#ifndef MINIGPT_SERIES_MOMENTS_H
#define MINIGPT_SERIES_MOMENTS_H

#include "series/scaling.h"

/* Sums over all channels' windows whose forecasts start at rows `first` to `end` − 1, for past x and future y. */
typedef struct mgi_moments {
    const mgi_scaled *series;
    size_t context, horizon;
    size_t first, end;
    double *xx; /* (context, context) */
    double *xy; /* (horizon, context) */
    double yy;
} mgi_moments;

/* Drops the oldest windows while there are too many missing targets to fill. Returns the share that is missing. */
double mgi_limit_windows(mgi_moments *sums);

/* Sets xx, xy and yy. */
mgpt_status mgi_sum_windows(mgpt_context *context, mgi_moments *sums);

/* Puts the forecast of `weights` in the place of each missing target, so that it pulls the weights nowhere. */
void mgi_fill_targets(mgi_moments *sums, const double *weights);

#endif
