/* The parts of a forecaster, and the steps of fitting one. */
#ifndef MINIGPT_SERIES_FORECASTER_PARTS_H
#define MINIGPT_SERIES_FORECASTER_PARTS_H

#include "core/sizes.h"
#include "series/linear_path.h"

#include <minigpt/run.h>

/* The blocks see `count` tokens, `stride` rows apart. Each is the last `size` rows less the mean of the last `span`. So
 * no token knows anything later than itself, and each is a training example. */
typedef struct mgi_patching {
    size_t size, stride, count, span;
} mgi_patching;

struct mgpt_forecaster {
    mgpt_forecaster_info info;
    char *note;
    mgi_patching patching;
    mgi_scale *scales; /* One for each channel. A forecaster of many series finds each one's anew, and ignores these. */
    mgpt_tensor linear; /* (context, horizon) */
    mgpt_model *model;  /* It maps patches of a strand's past to the linear path's error. */
    bool was_stopped;   /* Whether the caller ended the blocks' training. */
    mgpt_absolute_errors *absolute_errors;
    /* With a factor of 0, the band is what its low and high bounds add to a forecast: (channels, horizon, 2).
     * Otherwise it is that factor times the band of the simple forecast. */
    double spread_factor, *band;
};

static inline bool mgi_has_many_series(const mgpt_forecaster *self) { return self->info.series > 1; }

/* The real rows that a training window must have before it. One series has a whole context; many may each be shorter.
 */
static inline size_t mgi_least_past(const mgpt_forecaster *self) {
    return mgi_has_many_series(self) ? size_max(self->info.season, 4) : self->info.context;
}

/* Sets the patching from the info's sizes. */
void mgi_choose_patching(mgpt_forecaster *self);

/* Makes the arrays of a forecaster whose info has its sizes. */
mgpt_status mgi_forecaster_equip(mgpt_context *context, mgpt_forecaster *self);

/* The forecast for one strand that starts at row `origin`. */
typedef struct mgi_window {
    const mgi_strand *strand;
    size_t origin;
} mgi_window;

enum { MGI_MAX_WINDOWS = 512 };

/* Forecasts batches of windows. Each result is (windows, horizon). */
typedef struct mgi_window_batch {
    const mgpt_forecaster *forecaster;
    const mgi_strands *strands;
    mgi_window windows[MGI_MAX_WINDOWS];
    size_t count, capacity;
    float *linear, *corrections; /* Scaled changes from the last value. */
    double *simple, *spreads;    /* The simple forecast and its standard deviation, in the readings' own units. */
    float *patches;              /* (sequences, tokens, patch) */

    mgpt_queue *queue;
    mgpt_run *run;
    mgpt_tensor pasts, futures;
} mgi_window_batch;

/* The batch starts as zeros, and is released even after a failure. */
mgpt_status mgi_window_batch_init(mgi_window_batch *self, const mgpt_forecaster *forecaster, const mgi_strands *strands,
                                  size_t capacity);
void mgi_window_batch_release(mgi_window_batch *self);

/* Goes through the windows of one part of the rows, a batch at a time. It starts with `strand` and `taken` at 0. */
typedef struct mgi_window_walk {
    mgi_part part;
    size_t most;          /* If a strand has more windows, a seeded sample of so many is taken. */
    size_t strand, taken; /* How far it has come. */
} mgi_window_walk;

/* Sets the batch's windows. Returns false when there are no more. */
bool mgi_next_windows(mgi_window_batch *self, mgi_window_walk *walk);

/* Writes the tokens of the sequence that ends before a window's origin. */
void mgi_cut_patches(const mgpt_forecaster *forecaster, mgi_window window, float *patches);

/* Each fills the member of its name, for the batch's windows. */
mgpt_status mgi_predict_linear(mgi_window_batch *self);
mgpt_status mgi_predict_corrections(mgi_window_batch *self);

/* Fills all that has a share in the forecast, and the simple forecast in any case if `needs_simple`. */
mgpt_status mgi_predict_windows(mgi_window_batch *self, bool needs_simple);

/* Step `h` of window `index` in the readings' own units, from the linear path and this share of the correction. */
double mgi_learned_reading(const mgi_window_batch *self, size_t index, size_t h, double block_share);

/* The forecast itself: that and the simple one mixed, and kept to what the series has always kept to. */
double mgi_predicted_reading(const mgi_window_batch *self, size_t index, size_t h);

/* Whether step `h` falls in a phase of the season that has lately been zero every time, as a shop's Sunday is. */
bool mgi_is_closed(mgi_window window, size_t season, size_t h);

/* Whether that phase has lately been missing every time, as it is for the one shop of many that has no Sunday rows. */
bool mgi_is_unreported(mgi_window window, size_t season, size_t h);

/* The reading that step `h` forecasts, or NaN if it is missing or lies beyond the part. */
static inline double mgi_true_reading(mgi_window window, mgi_part part, size_t h) {
    const bool is_there = window.origin + h < mgi_rows_of_part(window.strand, part).end;
    return is_there ? mgi_strand_reading(window.strand, window.origin + h) : (double)NAN;
}

/* The simple forecast costs far more than the others, so a walk that needs it takes only so many windows a strand. */
static inline size_t mgi_windows_to_smooth(const mgi_strands *strands) {
    return size_max(MGI_MAX_WINDOWS / strands->count, 1);
}

/* How many independent forecasts the validation rows can judge. Many series tend to meet the same shocks in the same
 * rows, so they judge no more than one of them does. */
static inline double mgi_judges(const mgi_window_batch *batch) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    return mgi_independent_windows(batch->strands, MGI_VALIDATION, info->horizon) / (double)info->series;
}

/* Trains the blocks on the training rows, and sets their share. */
mgpt_status mgi_train_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                 const mgpt_forecaster_options *options);

/* Lets blocks that have a share go on to learn all rows. */
mgpt_status mgi_finish_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                  const mgpt_forecaster_options *options);

/* Each sets what it names, from the rows that were not learned. */
mgpt_status mgi_find_simple_share(mgpt_forecaster *self, mgi_window_batch *batch);
mgpt_status mgi_find_errors(mgpt_forecaster *self, mgi_window_batch *batch);
mgpt_status mgi_find_band(mgpt_forecaster *self, mgi_window_batch *batch);

/* Gives the bounds of a band around `forecast`, which is step `h` of window `index`. */
void mgi_bound_reading(const mgi_window_batch *batch, size_t index, size_t h, double level, double forecast,
                       double bounds[2]);

#endif
