/* All that a linear regression needs to know of a series: sums of products over its windows. */
#ifndef MINIGPT_SERIES_MOMENTS_H
#define MINIGPT_SERIES_MOMENTS_H

#include "series/scaling.h"

/* Sums over the windows of one part of all strands, for past x and future y. */
typedef struct mgi_moments {
    const mgi_strands *strands;
    size_t context, horizon;
    mgi_part part;
    size_t least_past;   /* The real rows that a window must have before it. */
    size_t most_windows; /* Only so many of each strand's are used, the newest. */
    double windows;      /* How many that makes in all. */
    double *xx;          /* (context, context) */
    double *xy;          /* (horizon, context) */
    double yy;
} mgi_moments;

/* Sets `most_windows` so that there are not too many missing targets to fill, and `windows`. Returns
 * the share that is missing. */
double mgi_limit_windows(mgi_moments *sums);

/* Sets xx, xy and yy. */
mgpt_status mgi_sum_windows(mgpt_context *context, mgi_moments *sums);

/* Puts the forecast of `weights` in the place of each missing target, so that it pulls the weights nowhere. */
void mgi_fill_targets(mgi_moments *sums, const double *weights);

#endif
