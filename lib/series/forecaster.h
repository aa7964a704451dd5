/* The parts of a forecaster, and the steps of fitting one. */
#ifndef MINIGPT_SERIES_FORECASTER_H
#define MINIGPT_SERIES_FORECASTER_H

#include "core/sizes.h"
#include "series/linear_path.h"

#include <minigpt/run.h>

struct mgpt_forecaster {
    mgpt_forecaster_info info;
    char *note;
    mgi_scale *scales;
    mgpt_tensor linear; /* (context, horizon) */
    mgpt_model *model;  /* From patches of a channel's past to the linear path's error. */
    double *band;       /* (channels, horizon, 2): what the low and high bounds add to a forecast. */
};

/* Makes the arrays of a forecaster whose info has its sizes. */
mgpt_status mgi_forecaster_equip(mgpt_context *context, mgpt_forecaster *self);

/* The blocks see `count` tokens, each of `size` rows less the mean of the count·size rows up to it. So no token knows
 * anything later than itself, and each is a training example. */
typedef struct mgi_patching {
    size_t size, count;
} mgi_patching;

static inline mgi_patching mgi_patching_for(size_t context) {
    const size_t size = size_max(context / 32, 1);
    return (mgi_patching){size, size_min(size_max(context / 2 / size, 1), 16)};
}

/* The forecast for one channel that starts at row `origin`, which is at least 1. */
typedef struct mgi_window {
    size_t channel, origin;
} mgi_window;

/* Forecasts batches of windows. Its results are (windows, horizon): scaled changes from the last value. */
typedef struct mgi_window_batch {
    const mgpt_forecaster *forecaster;
    const mgi_scaled *series;
    size_t capacity;
    float *linear, *corrections;
    float *patches; /* (windows, tokens, patch) */

    mgpt_queue *queue;
    mgpt_run *run;
    mgpt_tensor pasts, futures;
} mgi_window_batch;

enum { MGI_MAX_WINDOWS = 512 };

/* The batch starts as zeros, and is released even after a failure. */
mgpt_status mgi_window_batch_init(mgi_window_batch *self, const mgpt_forecaster *forecaster, const mgi_scaled *series,
                                  size_t capacity);
void mgi_window_batch_release(mgi_window_batch *self);

/* Each fills the member of its name. */
mgpt_status mgi_predict_linear(mgi_window_batch *self, const mgi_window *windows, size_t count);
void mgi_cut_patches(mgi_window_batch *self, const mgi_window *windows, size_t count);
mgpt_status mgi_predict_corrections(mgi_window_batch *self, const mgi_window *windows, size_t count);

/* Both paths; the blocks only if they have a share. */
mgpt_status mgi_predict_windows(mgi_window_batch *self, const mgi_window *windows, size_t count);

/* Step `h` of result `index` in the channel's own units, with this share of the correction. */
double mgi_predicted_reading(const mgi_window_batch *self, mgi_window window, size_t index, size_t h, double share);

/* Trains the blocks, and sets their share. */
mgpt_status mgi_train_correction(mgpt_forecaster *self, mgi_window_batch *batch,
                                 const mgpt_forecaster_options *options);

/* Sets the errors and the band. */
mgpt_status mgi_score_held_out(mgpt_forecaster *self, mgi_window_batch *batch, mgpt_series history);

#endif
