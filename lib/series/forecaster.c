#include "core/checks.h"
#include "series/forecaster_parts.h"
#include "series/season.h"
#include "series/series_network.h"
#include "series/smoothing.h"

/* Training needs a few windows, each of a few rows. */
enum { DEFAULT_CONTEXT = 768, MIN_CONTEXT = 4, MIN_WINDOWS = 4 };

/* A season of more rows leaves enough validation rows to judge a shorter look-back by. */
enum { LONG_SEASON = 64 };

/* The most seasons and the fewest rows that one token holds, in a forecaster of many series. */
enum { SEASONS_IN_A_TOKEN = 3, LEAST_TOKEN = 12 };

/* Rows before a forecast's context, from which its gate learns how large a usual change has become. */
enum { GATE_ROWS = 1024 };

/* ---- Sizes ---- */

static bool has_split(const mgpt_forecaster_options *options) {
    return options->split.train || options->split.validation || options->split.test;
}

/* The fewest training rows from which one series can teach the linear path. */
static size_t least_training_rows(const mgpt_forecaster_options *options, size_t season) {
    return (options->context ? options->context : size_max(season, MIN_CONTEXT)) + MIN_WINDOWS + options->horizon;
}

/* A series that is too short to learn from is only tried on its last rows, a third of them at most. Each of many series
 * is short beside the whole, so that none is kept for a test. */
static mgpt_split default_split(size_t rows, size_t count, const mgpt_forecaster_options *options, size_t season) {
    const size_t horizon = options->horizon, least = least_training_rows(options, season);
    mgpt_split split = {.validation = size_min(size_max(count > 1 ? rows / 10 : 0, horizon), rows / 3)};
    if (count == 1 && rows >= least + 2 * horizon) {
        split.test = size_min(size_max(rows / 5, horizon), rows - least - horizon);
        split.validation = size_min(size_max(rows / 10, horizon), rows - least - split.test);
    }
    split.train = rows - split.validation - split.test;
    return split;
}

static mgpt_status check_split(size_t rows, size_t count, const mgpt_forecaster_options *options) {
    const mgpt_split split = options->split;
    const size_t horizon = options->horizon, least = least_training_rows(options, 1);
    if (!has_split(options)) {
        MGPT_REQUIRE(count > 1 || !options->context || rows >= least + 2 * horizon,
                     "the series has %zu rows, but a context of %zu and a horizon of %zu need at least %zu; give more "
                     "rows or a shorter context",
                     rows, options->context, horizon, least + 2 * horizon);
        return MGPT_OK;
    }
    MGPT_REQUIRE(count == 1, "a split counts the rows of one series, but there are %zu", count);
    MGPT_REQUIRE(split.train <= rows && split.validation <= rows - split.train &&
                     split.test <= rows - split.train - split.validation,
                 "the split is %zu, %zu and %zu rows, but the series has only %zu", split.train, split.validation,
                 split.test, rows);
    MGPT_REQUIRE(split.train >= least && split.validation >= horizon && (!split.test || split.test >= horizon),
                 "the split is %zu, %zu and %zu rows, but a horizon of %zu needs at least %zu, %zu and %zu",
                 split.train, split.validation, split.test, horizon, least, horizon, horizon);
    return MGPT_OK;
}

/* Sets each strand's split and scale, and the sum of the splits. */
static mgpt_status split_strands(mgpt_context *context, const mgpt_forecaster_options *options,
                                 mgpt_forecaster_info *info, mgi_strands *strands) {
    info->split = (mgpt_split){0};
    for (mgi_strand *strand = strands->items; strand < strands->items + strands->count; strand++) {
        strand->split = has_split(options) ? options->split
                                           : default_split(strand->series.rows, info->series, options, info->season);
        if (strand->channel > 0) continue;
        info->split.train += strand->split.train;
        info->split.validation += strand->split.validation;
        info->split.test += strand->split.test;
    }
    return mgi_find_scales(context, info->series > 1 ? info->season : 0, strands);
}

/* A third of the rows that windows can start in; up to half of few rows; and never less than a season. Many series
 * have windows enough for two seasons, however short each is. */
static size_t choose_context(const mgpt_forecaster_info *info, const mgpt_forecaster_options *options) {
    if (options->context) return options->context;
    const size_t train = info->split.train / info->series, rows = train - size_min(info->horizon, train);
    const size_t usual = size_min(size_max(rows / 3, size_min(rows / 2, 26)), DEFAULT_CONTEXT);
    const size_t least = info->series > 1 ? size_max(size_min(2 * info->season, DEFAULT_CONTEXT), LEAST_TOKEN) : 1;
    return size_max(size_max(usual, least), info->season);
}

/* One long series is cut into patches that lie end to end. For many series there are two tokens of a few
 * seasons each, one season apart, so that even a short series fills them. */
void mgi_choose_patching(mgpt_forecaster *self) {
    const size_t context = self->info.context, season = self->info.season;
    if (mgi_has_many_series(self)) {
        const size_t size = size_min(size_max(SEASONS_IN_A_TOKEN * season, LEAST_TOKEN), context);
        self->patching = (mgi_patching){size, size_min(size_max(season, 2), size), 2, size};
        return;
    }
    const size_t size = size_max(context / 32, 1), count = size_min(size_max(context / 2 / size, 1), 16);
    self->patching = (mgi_patching){size, size, count, count * size};
}

static mgpt_status scale_strands(mgpt_context *context, const mgpt_forecaster *self, size_t rows,
                                 mgi_strands *strands) {
    const mgi_patching patching = self->patching;
    const size_t reach = size_max(patching.size, patching.span) + patching.count * patching.stride;
    return mgi_scale_strands(context, rows, size_max(self->info.context, reach), self->info.season, strands);
}

/* ---- Fitting ---- */

mgpt_status mgi_forecaster_equip(mgpt_context *context, mgpt_forecaster *self) {
    self->scales = mgpt_allocate(context, self->info.channels, sizeof *self->scales);
    self->band = mgpt_allocate(context, self->info.channels * self->info.horizon, 2 * sizeof *self->band);
    self->absolute_errors = mgpt_allocate(context, self->info.channels, sizeof *self->absolute_errors);
    if (!self->scales || !self->band || !self->absolute_errors) return MGPT_ERROR_MEMORY;
    self->info.note = self->note;
    self->info.absolute_errors = self->absolute_errors;
    return mgpt_tensor_create(context, MGPT_F32, self->info.context, self->info.horizon, &self->linear);
}

static mgpt_status build(mgpt_context *context, const mgpt_forecaster_options *options, mgpt_forecaster *self,
                         mgi_strands *strands) {
    mgpt_forecaster_info *info = &self->info;
    /* Minutes have a day for their season, but a few hours of them may well hold a shorter one. */
    const bool is_unseen =
        info->season > LONG_SEASON && strands->items->series.rows < 2 * info->season && info->series == 1;
    if (!options->season || is_unseen) {
        info->season = 1;
        MGPT_TRY(split_strands(context, options, info, strands));
        info->season = mgi_find_season(strands);
    }
    MGPT_TRY(split_strands(context, options, info, strands));
    info->context = choose_context(info, options);
    mgi_choose_patching(self);
    self->note = mgi_copy_note(context, options->note);
    if (!self->note) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgi_forecaster_equip(context, self));
    for (size_t c = 0; c < info->channels; c++) self->scales[c] = strands->items[c].scale;
    MGPT_TRY(scale_strands(context, self, SIZE_MAX, strands));
    const size_t width = mgi_has_many_series(self) ? 64 : 32;
    const mgi_series_shape shape = {self->patching.size, info->horizon,       width,
                                    .hidden = 2 * width, .heads = width / 16, .blocks = 2};
    return mgi_series_network(context, shape, options->seed, &self->model);
}

static size_t count_windows(const mgpt_forecaster *self, const mgi_strands *strands, mgi_part part) {
    size_t windows = 0;
    for (size_t i = 0; i < strands->count; i++) {
        const mgi_rows origins = mgi_origins(&strands->items[i], part, mgi_least_past(self), self->info.horizon);
        windows += origins.end - origins.first;
    }
    return windows;
}

static mgpt_status fit(mgpt_context *context, const mgpt_forecaster_options *options, mgpt_forecaster *self,
                       const mgi_strands *strands, mgi_window_batch *batch) {
    mgpt_forecaster_info *info = &self->info;
    mgi_linear_recipe recipe = {info->context, info->horizon, size_min(info->season, LONG_SEASON),
                                .least_past = mgi_least_past(self)};
    const bool has_rows = mgi_has_many_series(self) || has_split(options) || info->split.test > 0;
    const bool learns = has_rows && count_windows(self, strands, MGI_TRAINING) >= MIN_WINDOWS &&
                        count_windows(self, strands, MGI_VALIDATION) > 0;
    MGPT_TRY(mgi_window_batch_init(batch, self, strands, MGI_MAX_WINDOWS));
    info->simple_share = 1;
    if (learns) {
        MGPT_TRY(mgi_choose_linear_path(context, strands, &recipe));
        MGPT_TRY(mgi_fit_linear_path(context, strands, MGI_TRAINING, &recipe, self->linear));
        MGPT_TRY(mgi_train_correction(self, batch, options));
        MGPT_TRY(mgi_find_simple_share(self, batch));
    }
    MGPT_TRY(mgi_find_errors(self, batch));
    MGPT_TRY(mgi_find_band(self, batch));
    if (!learns) info->validation.linear = info->test.linear = NAN;
    if (!learns || has_split(options)) return MGPT_OK;
    MGPT_TRY(mgi_fit_linear_path(context, strands, MGI_ALL_ROWS, &recipe, self->linear));
    return mgi_has_many_series(self) ? mgi_finish_correction(self, batch, options) : MGPT_OK;
}

static mgpt_status check_level(double level) {
    MGPT_REQUIRE(isgreaterequal(level, 0) && level < 1, "level is %g; it must be a share between 0 and 1, such as 0.95",
                 level);
    return MGPT_OK;
}

/* Checks the last `rows` rows of each series. */
static mgpt_status check_series(const mgpt_series *series, size_t count, size_t channels, size_t rows) {
    MGPT_TRY(mgi_check_channels(channels));
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(series[i].channels == channels && series[i].rows > 0,
                     "series %zu has %zu rows of %zu channels, but the forecaster needs at least one row of %zu", i,
                     series[i].rows, series[i].channels, channels);
        MGPT_TRY(mgi_check_readings(series[i], series[i].rows - size_min(series[i].rows, rows)));
    }
    return MGPT_OK;
}

mgpt_status mgpt_forecaster_fit_many(mgpt_context *context, const mgpt_series *histories, size_t count,
                                     const mgpt_forecaster_options *options, mgpt_forecaster **forecaster) {
    MGPT_REQUIRE(context && options && forecaster, "context, options and forecaster must not be NULL");
    MGPT_REQUIRE(histories && count > 0, "there must be at least one series");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE(options->horizon >= 1 && options->horizon <= MGPT_MAX_HORIZON,
                 "horizon is %zu; it must be from 1 to %d", options->horizon, MGPT_MAX_HORIZON);
    MGPT_REQUIRE(options->context <= MGPT_MAX_SERIES_CONTEXT && options->season <= MGPT_MAX_SERIES_CONTEXT,
                 "context is %zu and season is %zu; each must be at most %d", options->context, options->season,
                 MGPT_MAX_SERIES_CONTEXT);
    MGPT_TRY(check_level(options->level));
    MGPT_TRY(check_series(histories, count, histories->channels, SIZE_MAX));
    MGPT_TRY(check_split(histories->rows, count, options));

    mgpt_forecaster *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->info = (mgpt_forecaster_info){histories->channels, options->horizon, .series = count,
                                        .season = size_max(options->season, 1),
                                        .level = options->level > 0 ? options->level : MGPT_DEFAULT_LEVEL};
    mgi_strands strands;
    mgi_window_batch batch = {0};
    mgpt_status status = mgi_list_strands(context, histories, count, &strands);
    if (status == MGPT_OK) status = build(context, options, self, &strands);
    if (status == MGPT_OK) status = fit(context, options, self, &strands, &batch);
    mgi_window_batch_release(&batch);
    mgi_release_strands(&strands);
    if (status != MGPT_OK) mgpt_forecaster_destroy(self);
    *forecaster = status == MGPT_OK ? self : NULL;
    return status;
}

mgpt_status mgpt_forecaster_fit(mgpt_context *context, mgpt_series history, const mgpt_forecaster_options *options,
                                mgpt_forecaster **forecaster) {
    return mgpt_forecaster_fit_many(context, &history, 1, options, forecaster);
}

void mgpt_forecaster_destroy(mgpt_forecaster *forecaster) {
    if (!forecaster) return;
    mgpt_model_destroy(forecaster->model);
    mgpt_buffer_destroy(forecaster->linear.buffer);
    mgpt_free(forecaster->absolute_errors);
    mgpt_free(forecaster->band);
    mgpt_free(forecaster->scales);
    mgpt_free(forecaster->note);
    mgpt_free(forecaster);
}

mgpt_forecaster_info mgpt_forecaster_get_info(const mgpt_forecaster *forecaster) { return forecaster->info; }

/* ---- Forecasting ---- */

typedef struct results {
    double level, *forecast, *low, *high;
} results;

static void write_results(const mgi_window_batch *batch, size_t index, results out) {
    const mgpt_forecaster_info *info = &batch->forecaster->info;
    const size_t strand = (size_t)(batch->windows[index].strand - batch->strands->items);
    for (size_t h = 0; h < info->horizon; h++) {
        const size_t at = (strand / info->channels * info->horizon + h) * info->channels + strand % info->channels;
        double bounds[2];
        /* Many series share one grid, which may be open when this one never is. */
        const bool is_off_grid =
            mgi_has_many_series(batch->forecaster) && mgi_is_unreported(batch->windows[index], info->season, h);
        out.forecast[at] = is_off_grid ? (double)NAN : mgi_predicted_reading(batch, index, h);
        if (out.low || out.high) mgi_bound_reading(batch, index, h, out.level, out.forecast[at], bounds);
        if (out.low) out.low[at] = bounds[0];
        if (out.high) out.high[at] = bounds[1];
    }
}

static mgpt_status predict(const mgpt_forecaster *self, size_t rows, mgi_strands *strands, mgi_window_batch *batch,
                           results out) {
    mgpt_context *context = mgpt_model_get_info(self->model).context;
    for (size_t i = 0; i < strands->count; i++) strands->items[i].scale = self->scales[strands->items[i].channel];
    if (mgi_has_many_series(self)) MGPT_TRY(mgi_find_scales(context, self->info.season, strands));
    MGPT_TRY(scale_strands(context, self, rows, strands));
    MGPT_TRY(mgi_window_batch_init(batch, self, strands, size_min(strands->count, MGI_MAX_WINDOWS)));
    for (size_t first = 0; first < strands->count; first += batch->capacity) {
        batch->count = size_min(strands->count - first, batch->capacity);
        for (size_t i = 0; i < batch->count; i++) {
            batch->windows[i] = (mgi_window){&strands->items[first + i], strands->items[first + i].series.rows};
        }
        MGPT_TRY(mgi_predict_windows(batch, (out.low || out.high) && self->spread_factor > 0));
        for (size_t i = 0; i < batch->count; i++) write_results(batch, i, out);
    }
    return MGPT_OK;
}

mgpt_status mgpt_forecaster_predict_many(const mgpt_forecaster *forecaster, const mgpt_series *histories, size_t count,
                                         double level, double *forecast, double *low, double *high) {
    MGPT_REQUIRE(forecaster && forecast, "forecaster and forecast must not be NULL");
    MGPT_REQUIRE(histories && count > 0, "there must be at least one series");
    const mgpt_forecaster_info *info = &forecaster->info;
    const size_t rows = size_max(info->context + GATE_ROWS, mgi_smoothing_rows(info->season));
    MGPT_TRY(check_level(level));
    MGPT_TRY(check_series(histories, count, info->channels, mgi_has_many_series(forecaster) ? SIZE_MAX : rows));

    mgi_strands strands;
    mgi_window_batch batch = {0};
    mgpt_status status = mgi_list_strands(mgpt_model_get_info(forecaster->model).context, histories, count, &strands);
    if (status == MGPT_OK) {
        status = predict(forecaster, rows, &strands, &batch,
                         (results){level > 0 ? level : info->level, forecast, low, high});
    }
    mgi_window_batch_release(&batch);
    mgi_release_strands(&strands);
    return status;
}

mgpt_status mgpt_forecaster_predict(const mgpt_forecaster *forecaster, mgpt_series history, double *forecast,
                                    double *low, double *high) {
    return mgpt_forecaster_predict_many(forecaster, &history, 1, 0, forecast, low, high);
}
