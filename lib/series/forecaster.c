#include "series/forecaster.h"

#include "series/network.h"

/* Training needs a few windows, each of a few rows. */
enum { DEFAULT_CONTEXT = 768, MIN_CONTEXT = 4, MIN_WINDOWS = 4 };

/* Rows before a forecast's context, from which its gate learns how large a usual change has become. */
enum { GATE_ROWS = 1024 };

static bool has_split(const mgpt_forecaster_options *options) {
    return options->split.train || options->split.validation || options->split.test;
}

static mgpt_status choose_split(size_t rows, const mgpt_forecaster_options *options, mgpt_split *split) {
    const size_t horizon = options->horizon;
    const size_t least = (options->context ? options->context : MIN_CONTEXT) + MIN_WINDOWS + horizon;
    if (!has_split(options)) {
        MGPT_REQUIRE(rows >= least + 2 * horizon,
                     "the series has %zu rows, but a horizon of %zu needs at least %zu; give more rows or a shorter "
                     "horizon%s",
                     rows, horizon, least + 2 * horizon, options->context ? " or context" : "");
        split->test = size_min(size_max(rows / 5, horizon), rows - least - horizon);
        split->validation = size_min(size_max(rows / 10, horizon), rows - least - split->test);
        split->train = rows - split->validation - split->test;
        return MGPT_OK;
    }
    *split = options->split;
    MGPT_REQUIRE(split->train <= rows && split->validation <= rows - split->train &&
                     split->test <= rows - split->train - split->validation,
                 "the split is %zu, %zu and %zu rows, but the series has only %zu", split->train, split->validation,
                 split->test, rows);
    MGPT_REQUIRE(split->train >= least && split->validation >= horizon && (!split->test || split->test >= horizon),
                 "the split is %zu, %zu and %zu rows, but a horizon of %zu needs at least %zu, %zu and %zu",
                 split->train, split->validation, split->test, horizon, least, horizon, horizon);
    return MGPT_OK;
}

/* A third of the rows that windows can start in; up to half of few rows, so as to span a season. */
static size_t choose_context(mgpt_split split, const mgpt_forecaster_options *options) {
    const size_t rows = split.train - options->horizon;
    return options->context ? options->context : size_min(size_max(rows / 3, size_min(rows / 2, 26)), DEFAULT_CONTEXT);
}

mgpt_status mgi_forecaster_equip(mgpt_context *context, mgpt_forecaster *self) {
    self->info.note = self->note;
    self->scales = mgpt_allocate(context, self->info.channels, sizeof *self->scales);
    self->band = mgpt_allocate(context, self->info.channels * self->info.horizon, 2 * sizeof *self->band);
    if (!self->scales || !self->band) return MGPT_ERROR_MEMORY;
    return mgpt_tensor_create(context, MGPT_F32, self->info.context, self->info.horizon, &self->linear);
}

static mgpt_status build(mgpt_context *context, const mgpt_forecaster_options *options, mgpt_forecaster *self) {
    const mgi_series_shape shape = {.inputs = mgi_patching_for(self->info.context).size,
                                    .outputs = self->info.horizon,
                                    .width = 32,
                                    .hidden = 64,
                                    .heads = 2,
                                    .blocks = 2};
    self->note = mgi_copy_note(context, options->note);
    if (!self->note) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgi_forecaster_equip(context, self));
    return mgi_series_network(context, shape, options->seed, &self->model);
}

static mgpt_status fit(mgpt_context *context, mgpt_series history, const mgpt_forecaster_options *options,
                       mgpt_forecaster *self, mgi_scaled *scaled, mgi_window_batch *batch) {
    const mgpt_split split = self->info.split;
    mgi_linear_recipe recipe = {.context = self->info.context, .horizon = self->info.horizon};
    MGPT_TRY(build(context, options, self));
    MGPT_TRY(mgi_find_scales(context, (mgpt_series){history.values, split.train, history.channels}, self->scales));
    MGPT_TRY(mgi_scale_series(context, history, 0, self->scales, scaled));
    MGPT_TRY(mgi_choose_linear_path(context, scaled, split, &recipe));
    MGPT_TRY(mgi_fit_linear_path(context, scaled, split.train, &recipe, self->linear));
    MGPT_TRY(mgi_window_batch_init(batch, self, scaled, MGI_MAX_WINDOWS));
    MGPT_TRY(mgi_train_correction(self, batch, options));
    MGPT_TRY(mgi_score_held_out(self, batch, history));
    return has_split(options) ? MGPT_OK : mgi_fit_linear_path(context, scaled, history.rows, &recipe, self->linear);
}

mgpt_status mgpt_forecaster_fit(mgpt_context *context, mgpt_series history, const mgpt_forecaster_options *options,
                                mgpt_forecaster **forecaster) {
    MGPT_REQUIRE(context && options && forecaster, "context, options and forecaster must not be NULL");
    MGPT_REQUIRE(options->horizon >= 1 && options->horizon <= MGPT_MAX_HORIZON,
                 "horizon is %zu; it must be from 1 to %d", options->horizon, MGPT_MAX_HORIZON);
    MGPT_REQUIRE(options->context <= MGPT_MAX_SERIES_CONTEXT, "context is %zu; it must be at most %d", options->context,
                 MGPT_MAX_SERIES_CONTEXT);
    mgpt_split split;
    MGPT_TRY(mgi_check_channels(history.channels));
    MGPT_TRY(choose_split(history.rows, options, &split));
    MGPT_TRY(mgi_check_readings(history, 0));

    mgpt_forecaster *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->info =
        (mgpt_forecaster_info){history.channels, options->horizon, choose_context(split, options), .split = split};
    mgi_scaled scaled = {0};
    mgi_window_batch batch = {0};
    const mgpt_status status = fit(context, history, options, self, &scaled, &batch);
    mgi_window_batch_release(&batch);
    mgi_release_scaled(&scaled);
    if (status != MGPT_OK) mgpt_forecaster_destroy(self);
    *forecaster = status == MGPT_OK ? self : NULL;
    return status;
}

void mgpt_forecaster_destroy(mgpt_forecaster *forecaster) {
    if (!forecaster) return;
    mgpt_model_destroy(forecaster->model);
    mgpt_buffer_destroy(forecaster->linear.buffer);
    mgpt_free(forecaster->band);
    mgpt_free(forecaster->scales);
    mgpt_free(forecaster->note);
    mgpt_free(forecaster);
}

static mgpt_status predict(mgi_window_batch *batch, double *forecast, double *low, double *high) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    for (size_t first = 0; first < info->channels; first += batch->capacity) {
        const size_t count = size_min(info->channels - first, batch->capacity);
        mgi_window windows[MGI_MAX_WINDOWS];
        for (size_t i = 0; i < count; i++) windows[i] = (mgi_window){first + i, batch->series->rows};
        MGPT_TRY(mgi_predict_windows(batch, windows, count));
        for (size_t i = 0; i < count; i++) {
            const double *band = batch->forecaster->band + (first + i) * info->horizon * 2;
            for (size_t h = 0; h < info->horizon; h++) {
                const size_t at = h * info->channels + first + i;
                forecast[at] = mgi_predicted_reading(batch, windows[i], i, h, info->block_share);
                if (low) low[at] = forecast[at] + band[2 * h];
                if (high) high[at] = forecast[at] + band[2 * h + 1];
            }
        }
    }
    return MGPT_OK;
}

mgpt_status mgpt_forecaster_predict(const mgpt_forecaster *forecaster, mgpt_series history, double *forecast,
                                    double *low, double *high) {
    MGPT_REQUIRE(forecaster && forecast, "forecaster and forecast must not be NULL");
    MGPT_REQUIRE(history.channels == forecaster->info.channels && history.rows > 0,
                 "the history has %zu rows of %zu channels, but the forecaster needs at least one row of %zu",
                 history.rows, history.channels, forecaster->info.channels);
    const size_t first_row = history.rows - size_min(history.rows, forecaster->info.context + GATE_ROWS);
    MGPT_TRY(mgi_check_readings(history, first_row));

    mgpt_context *context = mgpt_model_get_info(forecaster->model).context;
    mgi_scaled scaled = {0};
    mgi_window_batch batch = {0};
    mgpt_status status = mgi_scale_series(context, history, first_row, forecaster->scales, &scaled);
    if (status == MGPT_OK) {
        status = mgi_window_batch_init(&batch, forecaster, &scaled, size_min(history.channels, MGI_MAX_WINDOWS));
    }
    if (status == MGPT_OK) status = predict(&batch, forecast, low, high);
    mgi_window_batch_release(&batch);
    mgi_release_scaled(&scaled);
    return status;
}

mgpt_forecaster_info mgpt_forecaster_get_info(const mgpt_forecaster *forecaster) { return forecaster->info; }
