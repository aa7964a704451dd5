/* minigpt forecast */
#include "../commands.h"
#include "../output.h"
#include "../plot.h"
#include "../system.h"
#include "report.h"
#include "table_file.h"

#include <stdlib.h>
#include <string.h>

typedef struct forecast_options {
    const char *data, *split, *out, *from, *plot;
    cli_table_flags table;
    size_t horizon, context, steps;
    unsigned long long seed;
    bool linear, band, force;
} forecast_options;

#define FIELD(member) CLI_FIELD(forecast_options, member)

static const cli_flag flags[] = {
    {"data", "TABLE", "a table with a row for each time; - is standard input", FIELD(data), .required = true,
     .is_input = true},
    {"horizon", "N", "rows to forecast; with --from, up to the model's", FIELD(horizon), .maximum = MGPT_MAX_HORIZON},
    CLI_TABLE_FLAGS(forecast_options),
    {"band", NULL, "add NAME_low and NAME_high, the bounds of an 80% band", FIELD(band)},
    {"plot", "FILE.svg", "draw the history, the forecast and the band", FIELD(plot)},
    {"from", "MODEL", "use a saved forecaster, and train nothing", FIELD(from), .is_input = true},
    {"out", "MODEL", "save the forecaster", FIELD(out), .heading = "Training"},
    {"force", NULL, "replace --out or --plot if it exists", FIELD(force)},
    {"context", "N", "the most rows to look back on (default: up to 768)", FIELD(context),
     .maximum = MGPT_MAX_SERIES_CONTEXT},
    {"split", "TRAIN,VAL,TEST", "counts of rows, from the oldest (default: 70%, 10% and 20%)", FIELD(split)},
    {"steps", "N", "the most training steps of the blocks (default: up to 3000)", FIELD(steps)},
    {"linear", NULL, "use the linear path alone", FIELD(linear)},
    {"seed", "N", "of the blocks' weights and batches (default: 0)", FIELD(seed), .may_be_zero = true},
    {0},
};

typedef struct forecast_job {
    const cli_call *call;
    const forecast_options *options;
    mgpt_split split;
    cli_table_file file;
    mgpt_time_grid *grid;
    mgpt_time_grid_info history;
    mgpt_forecaster *forecaster;
    cli_outlook outlook;
} forecast_job;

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

static mgpt_status check_call(forecast_job *self) {
    static const char *const training_flags[] = {"out", "context", "split", "steps", "linear", "seed", NULL};
    const forecast_options *options = self->options;
    MGPT_REQUIRE(options->horizon || options->from, "--horizon is required: how many rows to forecast");
    for (const char *const *flag = training_flags; *flag; flag++) {
        MGPT_REQUIRE(!options->from || !cli_given(self->call, *flag), "--from trains nothing, so it takes no --%s",
                     *flag);
    }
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
                  {grid->closed_rows, "rows outside the usual opening times, left out"},
                  {grid->blank_rows, "last rows with blanks, where the forecast starts"}};
    if (grid->was_sorted) fputs("the rows are sorted, oldest first\n", stderr);
    if (grid->is_irregular) fputs("the steps between rows are uneven; the rows are taken as evenly spaced\n", stderr);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        if (counts[i].count) fprintf(stderr, "%s: %s\n", counts[i].text, cli_grouped(counts[i].count).text);
    }
}

static mgpt_status read_table(forecast_job *self) {
    const forecast_options *options = self->options;
    cli_saved_model saved = {.path = options->from};
    if (options->from) {
        MGPT_TRY(mgpt_forecaster_load(self->call->context, options->from, &self->forecaster));
        const mgpt_forecaster_info info = mgpt_forecaster_get_info(self->forecaster);
        MGPT_REQUIRE(options->horizon <= info.horizon, "--horizon is %zu, but %s was trained for at most %zu",
                     options->horizon, options->from, info.horizon);
        saved.note = info.note;
        saved.channels = info.channels;
    }
    MGPT_TRY(cli_table_file_open(self->call, options->data, &options->table, false, saved, &self->file));
    MGPT_TRY(mgpt_time_grid_read(self->file.table, &self->grid));
    self->history = mgpt_time_grid_get_info(self->grid);
    cli_describe_table(&self->file.info, self->history.columns, self->history.series->channels);
    describe_grid(&self->history);
    return MGPT_OK;
}

static bool show_progress(void *user, size_t step, size_t steps, double validation_mse) {
    (void)user;
    fprintf(stderr, "step %zu of %zu: validation MSE %.4g\n", step, steps, validation_mse);
    return !cli_interrupted();
}

static mgpt_status fit(forecast_job *self) {
    const forecast_options *options = self->options;
    json_t *names = cli_table_note(&self->file.info, self->history.columns, self->history.series->channels);
    char *note = json_dumps(names, JSON_COMPACT);
    json_decref(names);
    if (!note) return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for the names of the columns");
    const mgpt_forecaster_options fitting = {.horizon = options->horizon,
                                             .context = options->context,
                                             .split = self->split,
                                             .steps = options->steps,
                                             .linear_only = options->linear,
                                             .seed = options->seed,
                                             .note = note,
                                             .progress = show_progress};
    if (options->out) cli_catch_interrupts();
    const mgpt_status status =
        mgpt_forecaster_fit(self->call->context, *self->history.series, &fitting, &self->forecaster);
    free(note);
    /* The flags have been checked, so what is wrong is the length of the table. */
    if (status == MGPT_ERROR_ARGUMENT)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s: %s", self->file.info.name, mgpt_last_error());
    MGPT_TRY(status);
    return options->out ? mgpt_forecaster_save(self->forecaster, options->out) : MGPT_OK;
}

static mgpt_status look_ahead(forecast_job *self) {
    cli_outlook *outlook = &self->outlook;
    const mgpt_forecaster_info info = mgpt_forecaster_get_info(self->forecaster);
    const size_t cells = info.horizon * info.channels;
    *outlook = (cli_outlook){&self->file.info, self->history, info,
                             .rows = self->options->horizon ? self->options->horizon : info.horizon};
    outlook->forecast = mgpt_allocate(self->call->context, cells, 3 * sizeof *outlook->forecast);
    outlook->labels = mgpt_allocate(self->call->context, outlook->rows, sizeof *outlook->labels);
    if (!outlook->forecast || !outlook->labels) return MGPT_ERROR_MEMORY;
    outlook->low = outlook->forecast + cells;
    outlook->high = outlook->low + cells;
    MGPT_TRY(mgpt_time_grid_label(self->grid, 0, self->history.series->rows, outlook->rows, outlook->labels));
    if (self->history.series->rows < info.context) {
        fprintf(stderr, "the table has %zu rows, but the model looks back on %zu: expect larger errors than these\n",
                self->history.series->rows, info.context);
    }
    return mgpt_forecaster_predict(self->forecaster, *self->history.series, outlook->forecast, outlook->low,
                                   outlook->high);
}

static mgpt_status carry_out(forecast_job *self) {
    const forecast_options *options = self->options;
    MGPT_TRY(check_call(self));
    MGPT_TRY(read_table(self));
    if (!options->from) MGPT_TRY(fit(self));
    MGPT_TRY(look_ahead(self));
    if (options->from) fprintf(stderr, "when %s was trained:\n", options->from);
    cli_print_errors(&self->outlook);
    if (options->plot) MGPT_TRY(cli_plot_outlook(self->call->context, &self->outlook, options->plot));
    if (self->call->json) return cli_print_outlook_json(&self->outlook);
    cli_print_outlook(&self->outlook, options->band);
    return cli_flush_results();
}

static mgpt_status run(const cli_call *call, const void *options) {
    forecast_job self = {.call = call, .options = options};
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
        "is shown beside that of repeating the last value.\n"
        "\n"
        "Examples:\n"
        "  minigpt forecast --data sales.csv --horizon 12 --plot sales.svg\n"
        "  minigpt forecast --data load.csv --horizon 96 --out load.safetensors\n"
        "  minigpt forecast --data today.csv --from load.safetensors\n",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING | CLI_JSON,
    .options_size = sizeof(forecast_options),
    .run = run,
};
