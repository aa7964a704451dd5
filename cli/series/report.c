#include "report.h"

#include "../output.h"
#include "../plot.h"
#include "csv_cells.h"
#include "table_file.h"

#include <math.h>

enum { MAX_PANELS = 12, HORIZONS_SHOWN = 4, MIN_ROWS_SHOWN = 100 };

void cli_print_errors(const cli_outlook *outlook) {
    const mgpt_forecaster_info *model = &outlook->model;
    const bool tested = !isnan(model->test.model);
    const mgpt_forecast_errors errors = tested ? model->test : model->validation;
    fprintf(stderr, "rows: %s to train, %s to validate, %s to test; context %zu, horizon %zu\n",
            cli_grouped(model->split.train).text, cli_grouped(model->split.validation).text,
            cli_grouped(model->split.test).text, model->context, model->horizon);
    if (isnan(errors.model)) {
        fputs("the held-out rows have no values, so the forecast's error is unknown\n", stderr);
        return;
    }
    fprintf(stderr, "%s MSE %.4g (linear path alone %.4g, last value %.4g), in units of each column's deviation\n",
            tested ? "test" : "validation", errors.model, errors.linear, errors.last_value);
    if (errors.model > errors.last_value) fputs("on those rows, repeating the last value did better\n", stderr);
}

void cli_print_outlook(const cli_outlook *outlook, bool with_band) {
    static const char *const suffixes[] = {"", "_low", "_high"};
    const double *const parts[] = {outlook->forecast, outlook->low, outlook->high};
    const size_t width = with_band ? 3 : 1;
    const size_t channels = outlook->model.channels;
    cli_print_cell(outlook->grid.has_times ? outlook->table->label_name : "row", "");
    for (size_t i = 0; i < channels * width; i++) {
        putchar(',');
        cli_print_cell(outlook->table->columns[outlook->grid.columns[i / width]].name, suffixes[i % width]);
    }
    putchar('\n');
    for (size_t row = 0; row < outlook->rows; row++) {
        cli_print_cell(outlook->labels[row].text, "");
        for (size_t i = 0; i < channels * width; i++) {
            const size_t at = row * channels + i / width;
            putchar(',');
            cli_print_number(parts[i % width][at], outlook->high[at] - outlook->low[at]);
        }
        putchar('\n');
    }
}

static json_t *json_rows(const cli_outlook *outlook, const double *values) {
    json_t *rows = json_array();
    for (size_t row = 0; row < outlook->rows; row++) {
        json_t *cells = json_array();
        for (size_t c = 0; c < outlook->model.channels; c++) json_array_append_new(cells, cli_json_real(*values++));
        json_array_append_new(rows, cells);
    }
    return rows;
}

mgpt_status cli_print_outlook_json(const cli_outlook *outlook) {
    const mgpt_forecaster_info *model = &outlook->model;
    json_t *labels = json_array();
    for (size_t row = 0; row < outlook->rows; row++)
        json_array_append_new(labels, json_string(outlook->labels[row].text));
    // clang-format off
    return cli_print_json(json_pack("{so so so so so so so so so sI s[III]}",
        "columns", cli_channel_names(outlook->table, outlook->grid.columns, model->channels),
        "labels", labels,
        "forecast", json_rows(outlook, outlook->forecast),
        "low", json_rows(outlook, outlook->low),
        "high", json_rows(outlook, outlook->high),
        "test_mse", cli_json_real(model->test.model),
        "linear_mse", cli_json_real(model->test.linear),
        "last_value_mse", cli_json_real(model->test.last_value),
        "val_mse", cli_json_real(model->validation.model),
        "context", (json_int_t)model->context,
        "split", (json_int_t)model->split.train, (json_int_t)model->split.validation, (json_int_t)model->split.test));
    // clang-format on
}

/* Fills one channel's curves from four arrays of `past` + rows points. The forecast starts from the last reading. */
static void trace(const cli_outlook *outlook, size_t channel, size_t past, double *memory, cli_curve curves[3]) {
    const mgpt_series *history = outlook->grid.series;
    const size_t count = past + outlook->rows;
    double *x = memory;
    double *y = x + count;
    double *low = y + count;
    double *high = low + count;
    for (size_t i = 0; i < count; i++) {
        x[i] = (double)i + 1 - (double)past;
        if (i < past) {
            y[i] = low[i] = high[i] = history->values[(history->rows - past + i) * history->channels + channel];
            continue;
        }
        const size_t at = (i - past) * history->channels + channel;
        y[i] = outlook->forecast[at];
        low[i] = outlook->low[at];
        high[i] = outlook->high[at];
    }
    const size_t first = isnan(y[past - 1]) ? past : past - 1;
    curves[0] = (cli_curve){"80% band", CLI_BAND, 1, count - first, x + first, low + first, .y_high = high + first};
    curves[1] = (cli_curve){"history", CLI_LINE, 0, past, x, .y = y};
    curves[2] = (cli_curve){"forecast", CLI_LINE, 1, count - first, x + first, .y = y + first};
}

mgpt_status cli_plot_outlook(mgpt_context *context, const cli_outlook *outlook, const char *path) {
    const size_t count = outlook->model.channels < MAX_PANELS ? outlook->model.channels : MAX_PANELS;
    const size_t past =
        (size_t)fmin(fmax(HORIZONS_SHOWN * (double)outlook->rows, MIN_ROWS_SHOWN), (double)outlook->grid.series->rows);
    const size_t points = 4 * (past + outlook->rows);
    double *memory = mgpt_allocate(context, count * points, sizeof *memory);
    if (!memory) return MGPT_ERROR_MEMORY;
    char axis[2 * sizeof(mgpt_label)];
    snprintf(axis, sizeof axis, "rows ahead (1 is %s)", outlook->labels[0].text);
    cli_curve curves[MAX_PANELS][3];
    cli_panel panels[MAX_PANELS];
    for (size_t c = 0; c < count; c++) {
        trace(outlook, c, past, memory + c * points, curves[c]);
        panels[c] = (cli_panel){
            outlook->table->columns[outlook->grid.columns[c]].name, axis, NULL, curves[c], 3, count > 1 ? 280 : 0};
    }
    if (count < outlook->model.channels) fprintf(stderr, "the plot shows the first %zu columns\n", count);
    const mgpt_status status = cli_write_plot(context, path, panels, count);
    mgpt_free(memory);
    return status;
}
