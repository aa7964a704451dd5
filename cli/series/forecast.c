/* minigpt forecast */
#include "../commands.h"
#include "../output.h"
#include "../plot.h"
#include "../system.h"
#include "report.h"
#include "table_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct forecast_options {
    const char *data, *split, *out, *from, *plot;
    cli_table_flags table;
    size_t horizon, context, season, steps;
    double level;
    unsigned long long seed;
    bool linear, band, force;
} forecast_options;

#define FIELD(member) CLI_FIELD(forecast_options, member)

static const cli_flag flags[] = {
    {"data", "TABLE", "a table with a row for each time; - is standard input", FIELD(data), .required = true,
     .is_input = true},
    {"horizon", "N", "rows to forecast; with --from, up to the model's", FIELD(horizon), .maximum = MGPT_MAX_HORIZON},
    CLI_TABLE_FLAGS(forecast_options),
    {"by", "COLUMN", "the column that names each row's series, in a table of many", FIELD(table.by)},
    {"band", NULL, "add NAME_low and NAME_high, the bounds of a band", FIELD(band)},
    {"level", "P", "add a band that holds this percentage, or share (default: 80)", FIELD(level)},
    {"plot", "FILE.svg", "draw the history, the forecast and the band", FIELD(plot)},
    {"from", "MODEL", "use a saved forecaster, and train nothing", FIELD(from), .is_input = true},
    {"out", "MODEL", "save the forecaster", FIELD(out), .heading = "Training"},
    {"force", NULL, "replace --out or --plot if it exists", FIELD(force)},
    {"season", "N", "rows in a season, or 1 for none (default: by the dates, or else the readings)", FIELD(season),
     .maximum = MGPT_MAX_SERIES_CONTEXT},
    {"context", "N", "the rows that the linear path looks back on (default: a season, and up to 768)", FIELD(context),
     .maximum = MGPT_MAX_SERIES_CONTEXT},
    {"split", "TRAIN,VAL,TEST", "counts of rows, from the oldest (default: 70%, 10% and 20%)", FIELD(split)},
    {"steps", "N", "the most training steps of the blocks (default: up to 3000)", FIELD(steps)},
    {"linear", NULL, "train no blocks", FIELD(linear)},
    {"seed", "N", "the seed of the blocks' weights and batches (default: 0)", CLI_SEED_FIELD(forecast_options, seed),
     .may_be_zero = true},
    {0},
};

typedef struct forecasting {
    const cli_call *call;
    const forecast_options *options;
    mgpt_split split;
    double level; /* As a share, or 0 if it was not given. */
    cli_table_file file;
    mgpt_time_grid *grid;
    mgpt_time_grid_info history;
    mgpt_forecaster *forecaster;
    cli_outlook outlook;
} forecasting;

static mgpt_status parse_split(const char *text, mgpt_split *split) {
    size_t *const counts[] = {&split->train, &split->validation, &split->test};
    const char *part = text;
    for (size_t i = 0; i < 3; i++) {
        const size_t size = strcspn(part, ",");
        char digits[32] = "";
        unsigned long long count = 0;
        if (size < sizeof digits) memcpy(digits, part, size);
        MGPT_REQUIRE(cli_parse_whole(digits, &count) && (count > 0 || i == 2) && (part[size] == ',') == (i < 2),
                     "--split is '%s'; it takes three counts of rows, such as 700,100,200", text);
        *counts[i] = (size_t)count;
        part += size + 1;
    }
    return MGPT_OK;
}

static mgpt_status check_call(forecasting *self) {
    static const char *const training_flags[] = {"out", "season", "context", "split", "steps", "linear", "seed", NULL};
    const forecast_options *options = self->options;
    MGPT_REQUIRE(options->horizon || options->from, "--horizon is required: how many rows to forecast");
    for (const char *const *flag = training_flags; *flag; flag++) {
        MGPT_REQUIRE(!options->from || !cli_given(self->call, *flag), "--from trains nothing, so it takes no --%s",
                     *flag);
    }
    MGPT_REQUIRE(options->level < 100 && options->level != 1,
                 "--level is %g; give a percentage below 100, such as 95, or a share below 1", options->level);
    MGPT_REQUIRE(!options->split || !options->table.by, "--split counts the rows of one series, so it takes no --by");
    self->level = options->level < 1 ? options->level : options->level / 100;
    if (options->split) MGPT_TRY(parse_split(options->split, &self->split));
    if (options->plot) MGPT_TRY(cli_claim_picture(self->call, options->plot));
    return options->out ? cli_claim_output(self->call, options->out, NULL) : MGPT_OK;
}

static void describe_grid(const mgpt_time_grid_info *grid) {
    const struct {
        size_t count;
        const char *text;
    } counts[] = {{grid->missing_cells, "missing cells"},
                  {grid->absent_rows, "absent rows, taken as missing"},
                  {grid->repeated_rows, "repeated rows, counted once"},
                  {grid->old_step_rows, "rows from before the step changed, left out"},
                  {grid->closed_rows, "rows outside the usual opening times, left out"},
                  {grid->blank_rows, "last rows with blanks, where the forecast starts"}};
    if (grid->was_sorted) fputs("the rows are sorted, oldest first\n", stderr);
    if (grid->is_irregular) fputs("the steps between rows are uneven; the rows are taken as evenly spaced\n", stderr);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        if (counts[i].count) fprintf(stderr, "%s: %s\n", counts[i].text, cli_grouped(counts[i].count).text);
    }
}

/* Blank last cells are a column that has stopped, unless the user knows that they wait for a forecast. */
static void point_out_stopped_column(const mgpt_table_info *table, const mgpt_time_grid_info *grid) {
    const mgpt_series history = *grid->series;
    for (size_t c = 0; c < history.channels && grid->series_count == 1; c++) {
        size_t end = history.rows;
        while (end > 0 && isnan(history.values[(end - 1) * history.channels + c])) end--;
        if (end == history.rows) continue;
        fprintf(stderr, "blank last rows of %s: %s; to forecast those, choose it alone with --columns\n",
                table->columns[grid->columns[c]].name, cli_grouped(history.rows - end).text);
        return;
    }
}

/* Rows that hold only flags or prices either wait for a forecast, or go on after the other columns have stopped. A
 * horizon that covers them serves both; a shorter one would give a stopped table no forecast beyond its end. */
static mgpt_status check_planned_rows(const forecasting *self, size_t horizon) {
    const size_t rows = self->history.planned_rows;
    if (rows <= horizon || self->history.series_count > 1) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s: the last %zu rows hold only flags or prices, so they may wait for a forecast or the other "
                     "columns may have stopped; give a --horizon of at least %zu, or choose with --columns",
                     self->file.info.name, rows, rows);
}

static mgpt_status read_table(forecasting *self) {
    const forecast_options *options = self->options;
    cli_saved_model saved = {.path = options->from};
    size_t horizon = options->horizon;
    if (options->from) {
        MGPT_TRY(mgpt_forecaster_load(self->call->context, options->from, &self->forecaster));
        const mgpt_forecaster_info info = mgpt_forecaster_get_info(self->forecaster);
        MGPT_REQUIRE(options->horizon <= info.horizon, "--horizon is %zu, but %s was trained for at most %zu",
                     options->horizon, options->from, info.horizon);
        MGPT_REQUIRE(!options->table.by || info.series > 1, "%s was made for one series; make one with --by",
                     options->from);
        if (!horizon) horizon = info.horizon;
        saved.note = info.note;
        saved.channels = info.channels;
    }
    MGPT_TRY(cli_table_file_open(self->call, options->data, &options->table, false, saved, &self->file));
    MGPT_TRY(mgpt_time_grid_read(self->file.table, &self->grid));
    self->history = mgpt_time_grid_get_info(self->grid);
    MGPT_TRY(check_planned_rows(self, horizon));
    cli_describe_table(&self->file.info, self->history.columns, self->history.series->channels);
    describe_grid(&self->history);
    point_out_stopped_column(&self->file.info, &self->history);
    return MGPT_OK;
}

static bool show_progress(void *user, size_t step, size_t steps, double validation_mse) {
    (void)user;
    fprintf(stderr, "step %zu of %zu: validation MSE %.4g\n", step, steps, validation_mse);
    return !cli_interrupted();
}

static mgpt_status fit(forecasting *self) {
    const forecast_options *options = self->options;
    char *note = NULL;
    MGPT_TRY(cli_table_note(&self->file.info, self->history.columns, self->history.series->channels, &note));
    const mgpt_forecaster_options fitting = {.horizon = options->horizon,
                                             .context = options->context,
                                             .split = self->split,
                                             .steps = options->steps,
                                             .linear_only = options->linear,
                                             .seed = options->seed,
                                             .note = note,
                                             .progress = show_progress,
                                             .season = options->season ? options->season : self->history.season,
                                             .level = self->level};
    if (options->out) cli_catch_interrupts();
    const mgpt_status status = mgpt_forecaster_fit_many(self->call->context, self->history.series,
                                                        self->history.series_count, &fitting, &self->forecaster);
    free(note);
    /* The flags have been checked, so what is wrong is the length of the table. */
    if (status == MGPT_ERROR_ARGUMENT)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s: %s", self->file.info.name, mgpt_last_error());
    MGPT_TRY(status);
    return options->out ? mgpt_forecaster_save(self->forecaster, options->out) : MGPT_OK;
}

static mgpt_status look_ahead(forecasting *self) {
    cli_outlook *outlook = &self->outlook;
    const mgpt_forecaster_info info = mgpt_forecaster_get_info(self->forecaster);
    const mgpt_time_grid_info *history = &self->history;
    const size_t cells = history->series_count * info.horizon * info.channels;
    *outlook = (cli_outlook){self->call->context,
                             &self->file.info,
                             self->grid,
                             *history,
                             info,
                             .rows = self->options->horizon ? self->options->horizon : info.horizon,
                             .level = self->level > 0 ? self->level : info.level};
    outlook->forecast =
        mgpt_allocate(outlook->context, history->series_count, 3 * info.horizon * info.channels * sizeof(double));
    outlook->labels = mgpt_allocate(outlook->context, outlook->rows, sizeof *outlook->labels);
    if (!outlook->forecast || !outlook->labels) return MGPT_ERROR_MEMORY;
    outlook->low = outlook->forecast + cells;
    outlook->high = outlook->low + cells;
    if (self->options->from && info.series == 1 && history->series->rows < info.context) {
        fprintf(stderr, "the table has %zu rows, but the model looks back on %zu: expect larger errors than these\n",
                history->series->rows, info.context);
    }
    return mgpt_forecaster_predict_many(self->forecaster, history->series, history->series_count, outlook->level,
                                        outlook->forecast, outlook->low, outlook->high);
}

static mgpt_status carry_out(forecasting *self) {
    const forecast_options *options = self->options;
    MGPT_TRY(check_call(self));
    MGPT_TRY(read_table(self));
    if (!options->from) MGPT_TRY(fit(self));
    MGPT_TRY(look_ahead(self));
    if (options->from) fprintf(stderr, "when %s was trained:\n", options->from);
    cli_print_errors(&self->outlook);
    cli_point_out_empty_forecasts(&self->outlook);
    if (options->plot) MGPT_TRY(cli_plot_outlook(&self->outlook, options->plot));
    if (self->call->json) return cli_print_outlook_json(&self->outlook);
    return cli_print_outlook(&self->outlook, options->band || self->level > 0);
}

static mgpt_status run(const cli_call *call, const void *options) {
    forecasting self = {.call = call, .options = options};
    const mgpt_status status = carry_out(&self);
    mgpt_free(self.outlook.labels);
    mgpt_free(self.outlook.forecast);
    mgpt_forecaster_destroy(self.forecaster);
    mgpt_time_grid_destroy(self.grid);
    cli_table_file_close(&self.file);
    return status;
}

const cli_command cli_forecast = {
    .name = "forecast",
    .summary = "Forecast the next rows of a table",
    .usage = "--data TABLE --horizon N [FLAGS]",
    .details =
        "The forecast is CSV, in the table's own units and with its dates continued. The error on held-out rows\n"
        "is shown beside that of repeating the last season.\n"
        "\n"
        "Examples:\n"
        "  minigpt forecast --data sales.csv --horizon 12 --plot sales.svg\n"
        "  minigpt forecast --data stores.csv --by store --horizon 28 --level 95\n"
        "  minigpt forecast --data load.csv --horizon 96 --out load.safetensors\n"
        "  minigpt forecast --data today.csv --from load.safetensors\n",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(forecast_options),
    .run = run,
};
