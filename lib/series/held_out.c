/* Scores a forecaster on the rows that it did not learn, against the raw readings. */
#include "series/forecaster.h"

#include <minigpt/random.h>

/* Beyond so many windows, a seeded sample of them is scored. */
enum { MAX_SCORED_WINDOWS = 1 << 17, ERRORS_FOR_A_BOUND = 100 };

/* Up to `limit` origins of one channel, spread over the `origins` rows from `first`. */
typedef struct selection {
    size_t channel, first, origins, limit;
} selection;

static size_t size_of(selection chosen) { return size_min(chosen.origins, chosen.limit); }

/* Gives a batch of the selection. Each window is at a random place in its own stretch: an even stride could fall in
 * step with a season. */
static size_t select_windows(selection chosen, size_t done, mgi_window *windows) {
    const size_t count = size_min(size_of(chosen) - done, MGI_MAX_WINDOWS);
    for (size_t i = 0; i < count; i++) {
        const size_t start = (done + i) * chosen.origins / size_of(chosen);
        const size_t end = (done + i + 1) * chosen.origins / size_of(chosen);
        windows[i] = (mgi_window){chosen.channel, chosen.first + start + mgpt_random_below(0, start, end - start)};
    }
    return count;
}

static double square(double value) { return value * value; }

static mgpt_status add_errors(mgi_window_batch *batch, mgpt_series history, selection chosen,
                              mgpt_forecast_errors *sums, double *scored) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    const double unit = batch->forecaster->scales[chosen.channel].unit;
    mgi_window windows[MGI_MAX_WINDOWS];
    double last = NAN;
    size_t passed = 0;
    for (size_t done = 0; done < size_of(chosen); done += MGI_MAX_WINDOWS) {
        const size_t count = select_windows(chosen, done, windows);
        MGPT_TRY(mgi_predict_windows(batch, windows, count));
        for (size_t i = 0; i < count; i++) {
            for (; passed < windows[i].origin; passed++) {
                if (!isnan(mgi_reading_at(history, passed, chosen.channel)))
                    last = mgi_reading_at(history, passed, chosen.channel);
            }
            for (size_t h = 0; h < info->horizon && !isnan(last); h++) {
                const double truth = mgi_reading_at(history, windows[i].origin + h, chosen.channel);
                if (isnan(truth)) continue;
                sums->model +=
                    square((mgi_predicted_reading(batch, windows[i], i, h, info->block_share) - truth) / unit);
                sums->linear += square((mgi_predicted_reading(batch, windows[i], i, h, 0) - truth) / unit);
                sums->last_value += square((last - truth) / unit);
                ++*scored;
            }
        }
    }
    return MGPT_OK;
}

static mgpt_status score_rows(mgi_window_batch *batch, mgpt_series history, size_t first, size_t rows,
                              mgpt_forecast_errors *errors) {
    const size_t horizon = batch->forecaster->info.horizon;
    mgpt_forecast_errors sums = {0};
    double scored = 0;
    for (size_t c = 0; c < history.channels && rows >= horizon; c++) {
        const selection chosen = {c, first, rows - horizon + 1, MAX_SCORED_WINDOWS / history.channels};
        MGPT_TRY(add_errors(batch, history, chosen, &sums, &scored));
    }
    if (scored == 0) scored = NAN;
    *errors = (mgpt_forecast_errors){sums.model / scored, sums.linear / scored, sums.last_value / scored};
    return MGPT_OK;
}

/* The 10th and 90th percentiles of one channel's errors at each step. With few windows, nearby steps are pooled. */
static mgpt_status find_band(mgi_window_batch *batch, mgpt_series history, selection chosen, double *band) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    mgi_window windows[MGI_MAX_WINDOWS];
    const size_t count = select_windows(chosen, 0, windows);
    MGPT_TRY(mgi_predict_windows(batch, windows, count));
    const size_t radius = size_min(ERRORS_FOR_A_BOUND / 2 / size_max(count, 1), info->horizon / 4);
    for (size_t h = 0; h < info->horizon; h++) {
        double errors[MGI_MAX_WINDOWS];
        size_t size = 0;
        for (size_t step = h - size_min(h, radius); step <= h + radius && step < info->horizon; step++) {
            for (size_t i = 0; i < count; i++) {
                errors[size] = mgi_reading_at(history, windows[i].origin + step, chosen.channel) -
                               mgi_predicted_reading(batch, windows[i], i, step, info->block_share);
                size += !isnan(errors[size]);
            }
        }
        mgi_sort_reals(errors, size);
        band[2 * h] = size ? fmin(errors[size / 10], 0) : (double)NAN;
        band[2 * h + 1] = size ? fmax(errors[size - 1 - size / 10], 0) : (double)NAN;
    }
    return MGPT_OK;
}

mgpt_status mgi_score_held_out(mgpt_forecaster *self, mgi_window_batch *batch, mgpt_series history) {
    const mgpt_split split = self->info.split;
    MGPT_TRY(score_rows(batch, history, split.train, split.validation, &self->info.validation));
    MGPT_TRY(score_rows(batch, history, split.train + split.validation, split.test, &self->info.test));
    for (size_t c = 0; c < history.channels; c++) {
        const selection chosen = {c, split.train, split.validation + split.test - self->info.horizon + 1,
                                  MGI_MAX_WINDOWS};
        MGPT_TRY(find_band(batch, history, chosen, self->band + c * self->info.horizon * 2));
    }
    return MGPT_OK;
}
