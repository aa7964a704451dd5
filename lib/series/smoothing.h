/* The simple forecast, which wins on short series: an average of a few hundred exponential smoothers, each weighed by
 * how well it has followed the series so far. It is a function of one channel's recent past, and keeps nothing. */
#ifndef MINIGPT_SERIES_SMOOTHING_H
#define MINIGPT_SERIES_SMOOTHING_H

#include <minigpt/context.h>

/* How many of the last rows are worth giving to mgi_smooth. */
size_t mgi_smoothing_rows(size_t season);

/* Forecasts `horizon` rows after `y`, in which NaN is a missing reading, and gives the standard deviation of each
 * one's error. Both are NaN if there is no reading. A season of 1 is none. */
mgpt_status mgi_smooth(mgpt_context *context, const double *y, size_t rows, size_t season, size_t horizon,
                       double *forecast, double *spread);

#endif
