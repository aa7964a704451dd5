/* The band around a forecast. A long series has enough held-out errors to read it off them. For the rest it is the
 * simple forecast's own spread, widened or narrowed by as much as the held-out errors of all strands can show. */
#include "core/array.h"
#include "series/forecaster_parts.h"

enum { ERRORS_FOR_A_BOUND = 100, LEAST_WINDOWS = 64 };

/* A band is read off the errors if so many independent windows would fall outside it. */
static const double enough_misses = 4;

/* Half the width of the band that holds `level`, in spreads. This is Tukey's lambda distribution, since real errors
 * have heavier tails than normal ones; both constants were chosen on validation rows. */
static double half_width(double level) {
    const double lambda = -0.15, scale = 0.445;
    return scale * (pow((1 + level) / 2, lambda) - pow((1 - level) / 2, lambda)) / lambda;
}

/* The quantiles of the batch's errors at each step. With few windows, nearby steps are pooled. */
static void read_off_band(const mgi_window_batch *batch, double *band) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    const size_t radius = size_min(ERRORS_FOR_A_BOUND / 2 / batch->count, info->horizon / 4);
    for (size_t h = 0; h < info->horizon; h++) {
        double errors[MGI_MAX_WINDOWS];
        size_t size = 0;
        for (size_t step = h - size_min(h, radius); step <= h + radius && step < info->horizon; step++) {
            for (size_t i = 0; i < batch->count; i++) {
                if (mgi_is_closed(batch->windows[i], info->season, step)) continue;
                errors[size] =
                    mgi_true_reading(batch->windows[i], MGI_HELD_OUT, step) - mgi_predicted_reading(batch, i, step);
                size += !isnan(errors[size]);
            }
        }
        mgi_sort_reals(errors, size);
        const size_t outside = (size_t)((double)size * (1 - info->level) / 2);
        band[2 * h] = size ? fmin(errors[outside], 0) : (double)NAN;
        band[2 * h + 1] = size ? fmax(errors[size - 1 - outside], 0) : (double)NAN;
    }
}

/* Lists the sizes of the held-out errors, in spreads. */
static mgpt_status gather_errors(mgi_window_batch *batch, mgi_window_walk walk, mgi_array *sizes) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    mgpt_context *context = mgpt_model_get_info(batch->forecaster->model).context;
    while (mgi_next_windows(batch, &walk)) {
        MGPT_TRY(mgi_predict_windows(batch, true));
        for (size_t at = 0; at < batch->count * info->horizon; at++) {
            const size_t i = at / info->horizon, h = at % info->horizon;
            const double error =
                mgi_true_reading(batch->windows[i], MGI_HELD_OUT, h) - mgi_predicted_reading(batch, i, h);
            if (isnan(error) || !isgreater(batch->spreads[at], 0) || mgi_is_closed(batch->windows[i], info->season, h))
                continue;
            MGPT_TRY(mgi_array_append(context, sizes, &(double){fabs(error) / batch->spreads[at]}, 1, sizeof(double)));
        }
    }
    return MGPT_OK;
}

static mgpt_status find_spread_factor(mgpt_forecaster *self, mgi_window_batch *batch, double windows) {
    const size_t most =
        size_min(mgi_windows_to_smooth(batch->strands), (size_t)(2 * windows / (double)batch->strands->count) + 1);
    mgi_array sizes = {0};
    const mgpt_status status = gather_errors(batch, (mgi_window_walk){MGI_HELD_OUT, .most = most}, &sizes);
    self->spread_factor = 1;
    if (sizes.count > 0) {
        mgi_sort_reals(sizes.items, sizes.count);
        const double held = ((double *)sizes.items)[(size_t)(self->info.level * (double)sizes.count)];
        const double misses = fmin(windows, (double)sizes.count / (double)self->info.horizon) * (1 - self->info.level);
        self->spread_factor =
            pow(fmax(held / half_width(self->info.level), 1e-9), misses / (misses + enough_misses / 2));
    }
    mgpt_free(sizes.items);
    return status;
}

mgpt_status mgi_find_band(mgpt_forecaster *self, mgi_window_batch *batch) {
    const mgi_strands *strands = batch->strands;
    const double windows = mgi_independent_windows(strands, MGI_HELD_OUT, self->info.horizon);
    const size_t most = self->info.simple_share > 0 ? mgi_windows_to_smooth(strands) : MGI_MAX_WINDOWS;
    const double misses = fmin(windows / (double)strands->count, (double)most) * (1 - self->info.level);
    if (mgi_has_many_series(self) || most < LEAST_WINDOWS || misses < enough_misses) {
        return find_spread_factor(self, batch, windows);
    }
    const size_t capacity = batch->capacity;
    const mgi_rows origins = mgi_origins(strands->items, MGI_HELD_OUT, 1, self->info.horizon);
    /* Each batch is then the windows of one channel. */
    batch->capacity = size_min(origins.end - origins.first, most);
    mgpt_status status = MGPT_OK;
    for (mgi_window_walk walk = {MGI_HELD_OUT, .most = most}; status == MGPT_OK && mgi_next_windows(batch, &walk);) {
        status = mgi_predict_windows(batch, false);
        if (status == MGPT_OK)
            read_off_band(batch, self->band + batch->windows->strand->channel * self->info.horizon * 2);
    }
    batch->capacity = capacity;
    return status;
}

void mgi_bound_reading(const mgi_window_batch *batch, size_t index, size_t h, double level, double forecast,
                       double bounds[2]) {
    const mgpt_forecaster *self = batch->forecaster;
    const mgi_window window = batch->windows[index];
    const double *band = self->band + (window.strand->channel * self->info.horizon + h) * 2;
    const double width = mgi_is_closed(window, self->info.season, h) ? 0 : half_width(level);
    for (int side = 0; side < 2; side++) {
        const double spread = self->spread_factor > 0 ? (2 * side - 1) * self->spread_factor *
                                                            batch->spreads[index * self->info.horizon + h]
                                                      : band[side] / half_width(self->info.level);
        bounds[side] = forecast + (width > 0 ? width * spread : 0);
    }
    if (window.strand->first_negative >= window.origin && isless(bounds[0], 0)) bounds[0] = 0;
}
