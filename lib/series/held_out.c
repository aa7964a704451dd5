/* Judges a forecaster on the rows that it did not learn, against the raw readings. */
#include "series/forecaster_parts.h"
#include "series/regression.h"

#include <string.h>

/* Beyond so many windows, a seeded sample of them is scored. */
enum { MAX_SCORED_WINDOWS = 1 << 17 };

static double square(double value) { return value * value; }

/* Takes the simple forecast as a correction of the learned one. In `alike` each window counts the same, however large
 * its errors; `plain` has them as they are scored. */
static void add_window(const mgi_window_batch *batch, size_t index, mgi_correction_sums *alike,
                       mgi_correction_sums *plain) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    mgi_correction_sums own = {0};
    for (size_t h = 0; h < info->horizon && batch->windows[index].strand->scale.deviation > 0; h++) {
        const double learned = mgi_learned_reading(batch, index, h, info->block_share);
        const double error = mgi_true_reading(batch->windows[index], MGI_VALIDATION, h) - learned;
        const double correction = batch->simple[index * info->horizon + h] - learned;
        if (!isnan(error) && !isnan(correction)) mgi_add_correction(&own, error, correction);
    }
    const double size = own.ee + mgi_corrected_error(own, 1);
    if (size > 0) mgi_add_sums(alike, own, 1 / size);
    mgi_add_sums(plain, own, 1 / square(batch->windows[index].strand->scale.unit));
}

mgpt_status mgi_find_simple_share(mgpt_forecaster *self, mgi_window_batch *batch) {
    const size_t horizon = self->info.horizon;
    mgi_correction_sums sums = {0}, plain = {0};
    for (mgi_window_walk walk = {MGI_VALIDATION, .most = mgi_windows_to_smooth(batch->strands)};
         mgi_next_windows(batch, &walk);) {
        MGPT_TRY(mgi_predict_windows(batch, true));
        for (size_t i = 0; i < batch->count; i++) add_window(batch, i, &sums, &plain);
    }
    /* Before any validation, the learned forecast is trusted by how much it had to learn from, and never over half. */
    const double examples = mgi_independent_windows(batch->strands, MGI_TRAINING, horizon);
    const double prior = 1 - (mgi_has_many_series(self) ? 0.4 : 0.5) * examples / (examples + 30);
    /* One long series has taught the linear path all that smoothing could add, unless that is clearly better alone. */
    const bool is_long = !mgi_has_many_series(self) && examples > 50 && sums.cc > 0;
    if (is_long && plain.ee < 1.1 * mgi_corrected_error(plain, 1)) {
        self->info.simple_share = 0;
        return MGPT_OK;
    }
    /* Forecasts that differ by many times the better one's error need few windows to be told apart. */
    const double least_error = fmin(sums.ee, mgi_corrected_error(sums, 1));
    const double clarity = fmax(sums.cc / (10 * least_error + 1e-9 * sums.cc + 1e-300), 1);
    const double judges = mgi_judges(batch) * clarity;
    const double share = sums.cc > 0 ? mgi_correction_share(sums, prior, judges) : 1;
    /* A small share of either is mostly luck, and that of the simple forecast would cost the most of every forecast. */
    const double least_share = 0.15;
    self->info.simple_share = share < least_share ? 0 : share > 1 - least_share ? 1 : share;
    return MGPT_OK;
}

/* The last reading before a window's origin that lies a whole number of seasons before step `h`, or NaN. */
static double repeated_reading(mgi_window window, size_t season, size_t h) {
    enum { SEASONS_TRIED = 1000 };
    double reading = NAN;
    for (size_t i = 0, back = season - h % season; isnan(reading) && back <= window.origin && i < SEASONS_TRIED;
         i++, back += season) {
        reading = mgi_strand_reading(window.strand, window.origin - back);
    }
    return reading;
}

static void add_errors(const mgi_window_batch *batch, size_t index, mgi_part part, mgpt_forecast_errors *sums,
                       mgpt_absolute_errors *absolute) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    const mgi_window window = batch->windows[index];
    const double unit = window.strand->scale.unit, last = repeated_reading(window, 1, 0);
    for (size_t h = 0; h < info->horizon && !isnan(last); h++) {
        const double truth = mgi_true_reading(window, part, h);
        if (isnan(truth)) continue;
        const double error = mgi_predicted_reading(batch, index, h) - truth;
        const double seasonal = repeated_reading(window, info->season, h);
        sums->model += square(error / unit);
        sums->linear += square((mgi_learned_reading(batch, index, h, 0) - truth) / unit);
        sums->last_value += square((last - truth) / unit);
        absolute->model += fabs(error);
        absolute->seasonal_naive += fabs((isnan(seasonal) ? last : seasonal) - truth);
        absolute->readings++;
    }
}

static double mean_of(double sum, double count) { return count > 0 ? sum / count : (double)NAN; }

/* Also sets the absolute errors. */
static mgpt_status score_part(mgpt_forecaster *self, mgi_window_batch *batch, mgi_part part,
                              mgpt_forecast_errors *errors) {
    const size_t all = size_max(MAX_SCORED_WINDOWS / batch->strands->count, 1);
    mgpt_absolute_errors *absolute = memset(self->absolute_errors, 0, self->info.channels * sizeof *absolute);
    mgpt_forecast_errors sums = {0};
    mgi_window_walk walk = {part, .most = self->info.simple_share > 0 ? mgi_windows_to_smooth(batch->strands) : all};
    while (mgi_next_windows(batch, &walk)) {
        MGPT_TRY(mgi_predict_windows(batch, false));
        for (size_t i = 0; i < batch->count; i++)
            add_errors(batch, i, part, &sums, &absolute[batch->windows[i].strand->channel]);
    }
    double scored = 0;
    for (size_t c = 0; c < self->info.channels; c++) {
        scored += absolute[c].readings;
        absolute[c].model = mean_of(absolute[c].model, absolute[c].readings);
        absolute[c].seasonal_naive = mean_of(absolute[c].seasonal_naive, absolute[c].readings);
    }
    *errors = (mgpt_forecast_errors){mean_of(sums.model, scored), mean_of(sums.linear, scored),
                                     mean_of(sums.last_value, scored)};
    return MGPT_OK;
}

mgpt_status mgi_find_errors(mgpt_forecaster *self, mgi_window_batch *batch) {
    self->info.test = (mgpt_forecast_errors){NAN, NAN, NAN};
    MGPT_TRY(score_part(self, batch, MGI_VALIDATION, &self->info.validation));
    return self->info.split.test ? score_part(self, batch, MGI_TEST, &self->info.test) : MGPT_OK;
}
