#include "report.h"

#include "../csv_cells.h"
#include "../output.h"
#include "../plot.h"
#include "table_file.h"

#include <math.h>

enum { MOST_SHOWN = 12, HORIZONS_SHOWN = 4, MIN_ROWS_SHOWN = 100 };

static const char *channel_name(const cli_outlook *outlook, size_t channel) {
    return outlook->table->columns[outlook->history.columns[channel]].name;
}

static size_t first_cell(const cli_outlook *outlook, size_t series) {
    return series * outlook->model.horizon * outlook->model.channels;
}

static mgpt_status label_forecast(const cli_outlook *outlook, size_t series) {
    return mgpt_time_grid_label(outlook->grid, series, outlook->history.series[series].rows, outlook->rows,
                                outlook->labels);
}

void cli_print_errors(const cli_outlook *outlook) {
    const mgpt_forecaster_info *model = &outlook->model;
    const char *part = model->split.test ? "test" : "validation";
    const mgpt_forecast_errors errors = model->split.test ? model->test : model->validation;
    const char *baseline = model->season > 1 ? "season" : "value";
    if (outlook->history.series_count == 1 && outlook->history.blank_rows > outlook->rows)
        fputs("the forecast ends before the table does; if a column has stopped, choose the others with --columns\n",
              stderr);
    if (model->series > 1) fprintf(stderr, "series: %s; ", cli_grouped(model->series).text);
    fprintf(stderr, "rows: %s to train, %s to validate, %s to test; season %zu, context %zu, horizon %zu\n",
            cli_grouped(model->split.train).text, cli_grouped(model->split.validation).text,
            cli_grouped(model->split.test).text, model->season, model->context, model->horizon);
    fprintf(stderr, "the simple forecast has a share of %.0f%%, and %.0f%% of the blocks' correction is used\n",
            100 * model->simple_share, 100 * model->block_share);
    if (isnan(errors.model)) {
        fputs("no held-out row has a value, so the forecast's error is unknown\n", stderr);
        return;
    }
    for (size_t c = 0; c < model->channels && c < MOST_SHOWN; c++) {
        const mgpt_absolute_errors own = model->absolute_errors[c];
        if (own.readings == 0) continue;
        fprintf(stderr, "%s: mean %s error %.4g (seasonal naive, which repeats the last %s: %.4g)\n",
                channel_name(outlook, c), part, own.model, baseline, own.seasonal_naive);
    }
    fprintf(stderr, "%s MSE %.4g (", part, errors.model);
    if (!isnan(errors.linear)) fprintf(stderr, "linear path alone %.4g, ", errors.linear);
    fprintf(stderr, "last value %.4g), in units of each column's deviation\n", errors.last_value);
    if (errors.model > errors.last_value) fputs("on those rows, repeating the last value did better\n", stderr);
}

void cli_point_out_empty_forecasts(const cli_outlook *outlook) {
    size_t empty = 0;
    for (size_t series = 0; series < outlook->history.series_count; series++) {
        const double *forecast = outlook->forecast + first_cell(outlook, series);
        for (size_t i = 0; i < outlook->rows * outlook->model.channels; i++) empty += isnan(forecast[i]) != 0;
    }
    if (empty)
        fprintf(stderr, "forecasts left empty, since their series has no readings at such times: %s\n",
                cli_grouped(empty).text);
}

mgpt_status cli_print_outlook(const cli_outlook *outlook, bool with_band) {
    static const char *const suffixes[] = {"", "_low", "_high"};
    const double *const parts[] = {outlook->forecast, outlook->low, outlook->high};
    const size_t width = with_band ? 3 : 1, channels = outlook->model.channels;
    const char *by = outlook->table->by_name;
    if (by) cli_print_cell(by, ""), putchar(',');
    cli_print_cell(outlook->history.has_times ? outlook->table->label_name : "row", "");
    for (size_t i = 0; i < channels * width; i++) {
        putchar(',');
        cli_print_cell(channel_name(outlook, i / width), suffixes[i % width]);
    }
    putchar('\n');
    for (size_t series = 0; series < outlook->history.series_count; series++) {
        MGPT_TRY(label_forecast(outlook, series));
        for (size_t row = 0; row < outlook->rows; row++) {
            if (by) cli_print_cell(outlook->history.names[series], ""), putchar(',');
            cli_print_cell(outlook->labels[row].text, "");
            for (size_t i = 0; i < channels * width; i++) {
                const size_t at = first_cell(outlook, series) + row * channels + i / width;
                putchar(',');
                cli_print_number(parts[i % width][at], outlook->high[at] - outlook->low[at]);
            }
            putchar('\n');
        }
    }
    return cli_flush_results();
}

/* ---- JSON ---- */

static json_t *json_rows(const cli_outlook *outlook, const double *values) {
    json_t *rows = json_array();
    for (size_t row = 0; row < outlook->rows; row++) {
        json_t *cells = json_array();
        for (size_t c = 0; c < outlook->model.channels; c++) json_array_append_new(cells, cli_json_real(*values++));
        json_array_append_new(rows, cells);
    }
    return rows;
}

static json_t *json_of_model(const cli_outlook *outlook) {
    const mgpt_forecaster_info *model = &outlook->model;
    json_t *errors = json_array(), *naive_errors = json_array();
    for (const mgpt_absolute_errors *own = model->absolute_errors; own < model->absolute_errors + model->channels;
         own++) {
        json_array_append_new(errors, own->readings > 0 ? cli_json_real(own->model) : json_null());
        json_array_append_new(naive_errors, own->readings > 0 ? cli_json_real(own->seasonal_naive) : json_null());
    }
    // clang-format off
    return json_pack("{so so so so so so so sI sI sf sf sf s[III]}",
        "columns", cli_channel_names(outlook->table, outlook->history.columns, model->channels),
        "mae", errors,
        "seasonal_naive_mae", naive_errors,
        "test_mse", cli_json_real(model->test.model),
        "linear_mse", cli_json_real(model->test.linear),
        "last_value_mse", cli_json_real(model->test.last_value),
        "val_mse", cli_json_real(model->validation.model),
        "context", (json_int_t)model->context,
        "season", (json_int_t)model->season,
        "level", outlook->level,
        "simple_share", model->simple_share,
        "block_share", model->block_share,
        "split", (json_int_t)model->split.train, (json_int_t)model->split.validation, (json_int_t)model->split.test);
    // clang-format on
}

/* Each series has the model's keys too. Gives NULL if there is no memory. */
static json_t *json_of_series(const cli_outlook *outlook, size_t series, json_t *model) {
    if (label_forecast(outlook, series) != MGPT_OK) return NULL;
    const size_t first = first_cell(outlook, series);
    json_t *labels = json_array();
    for (size_t row = 0; row < outlook->rows; row++)
        json_array_append_new(labels, json_string(outlook->labels[row].text));
    json_t *result =
        json_pack("{so so so so}", "labels", labels, "forecast", json_rows(outlook, outlook->forecast + first), "low",
                  json_rows(outlook, outlook->low + first), "high", json_rows(outlook, outlook->high + first));
    if (json_object_update(result, model) == 0) return result;
    json_decref(result);
    return NULL;
}

mgpt_status cli_print_outlook_json(const cli_outlook *outlook) {
    json_t *model = json_of_model(outlook);
    json_t *result = outlook->table->by_name ? json_object() : json_of_series(outlook, 0, model);
    bool is_whole = true;
    for (size_t series = 0; outlook->table->by_name && series < outlook->history.series_count; series++) {
        is_whole &=
            json_object_set_new(result, outlook->history.names[series], json_of_series(outlook, series, model)) == 0;
    }
    if (outlook->table->by_name) {
        is_whole &= json_object_set_new(model, "series", result) == 0;
        result = is_whole ? json_incref(model) : NULL;
    }
    json_decref(model);
    return cli_print_json(result);
}

/* ---- The plot ---- */

/* All that one panel points to. */
typedef struct drawing {
    char title[512], band_name[32];
    cli_curve curves[3];
    double *points;
    mgpt_label *labels;
    const char **names;
} drawing;

/* Fills one channel's curves from four arrays of `past` + rows points. The forecast starts from the last reading. */
static void trace(const cli_outlook *outlook, size_t series, size_t channel, size_t past, drawing *self) {
    const mgpt_series *history = &outlook->history.series[series];
    const size_t count = past + outlook->rows;
    double *x = self->points, *y = x + count, *low = y + count, *high = low + count;
    for (size_t i = 0; i < count; i++) {
        x[i] = (double)i + 1 - (double)past;
        self->names[i] = self->labels[i].text;
        if (i < past) {
            y[i] = low[i] = high[i] = history->values[(history->rows - past + i) * history->channels + channel];
            continue;
        }
        const size_t at = first_cell(outlook, series) + (i - past) * history->channels + channel;
        y[i] = outlook->forecast[at];
        low[i] = outlook->low[at];
        high[i] = outlook->high[at];
    }
    const size_t first = isnan(y[past - 1]) ? past : past - 1;
    snprintf(self->band_name, sizeof self->band_name, "%g%% band", 100 * outlook->level);
    self->curves[0] =
        (cli_curve){self->band_name, CLI_BAND, 1, count - first, x + first, low + first, .y_high = high + first};
    self->curves[1] = (cli_curve){"history", CLI_LINE, 0, past, x, .y = y};
    self->curves[2] = (cli_curve){"forecast", CLI_LINE, 1, count - first, x + first, .y = y + first};
}

static mgpt_status draw(const cli_outlook *outlook, size_t series, size_t channel, drawing *self, cli_panel *panel) {
    const size_t rows = outlook->history.series[series].rows;
    const size_t past = (size_t)fmin(fmax(HORIZONS_SHOWN * (double)outlook->rows, MIN_ROWS_SHOWN), (double)rows);
    const size_t count = past + outlook->rows;
    self->points = mgpt_allocate(outlook->context, count, 4 * sizeof *self->points);
    self->labels = mgpt_allocate(outlook->context, count, sizeof *self->labels);
    self->names = mgpt_allocate(outlook->context, count, sizeof *self->names);
    if (!self->points || !self->labels || !self->names) return MGPT_ERROR_MEMORY;
    MGPT_TRY(mgpt_time_grid_label(outlook->grid, series, rows - past, count, self->labels));
    trace(outlook, series, channel, past, self);
    snprintf(self->title, sizeof self->title, "%.200s%s%s", outlook->history.names[series],
             outlook->table->by_name ? ": " : "", channel_name(outlook, channel));
    *panel = (cli_panel){self->title, outlook->history.has_times ? outlook->table->label_name : "row",
                         NULL,        self->curves,
                         3,           .x_names = {self->names, count, self->points[0]}};
    return MGPT_OK;
}

mgpt_status cli_plot_outlook(const cli_outlook *outlook, const char *path) {
    const size_t channels = outlook->model.channels, all = outlook->history.series_count * channels;
    const size_t count = all < MOST_SHOWN ? all : MOST_SHOWN;
    drawing drawings[MOST_SHOWN] = {0};
    cli_panel panels[MOST_SHOWN] = {0};
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < count && status == MGPT_OK; i++) {
        status = draw(outlook, i / channels, i % channels, &drawings[i], &panels[i]);
        panels[i].height = count > 1 ? 280 : 0;
    }
    if (count < all) fprintf(stderr, "the plot shows the first %zu of %zu forecasts\n", count, all);
    if (status == MGPT_OK) status = cli_write_plot(outlook->context, path, panels, count);
    for (size_t i = 0; i < count; i++) {
        mgpt_free(drawings[i].points);
        mgpt_free(drawings[i].labels);
        mgpt_free((void *)drawings[i].names);
    }
    return status;
}
