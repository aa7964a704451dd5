/* minigpt forecast */
#include "../commands.h"
#include "../interrupt.h"
#include "../output.h"
#include "../plot.h"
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
    {"data", "TABLE", "a table with a row for each time; - is standard input", FIELD(data), .required = true},
    {"horizon", "N", "rows to forecast; with --from, up to the model's", FIELD(horizon), .maximum = MGPT_MAX_HORIZON},
    CLI_TABLE_FLAGS(forecast_options),
    {"band", NULL, "add NAME_low and NAME_high, the bounds of an 80% band", FIELD(band)},
    {"plot", "FILE.svg", "draw the history, the forecast and the band", FIELD(plot)},
    {"from", "MODEL", "use a saved forecaster, and train nothing", FIELD(from)},
    {"out", "MODEL", "save the forecaster", FIELD(out), .heading = "Training"},
    {"force", NULL, "replace --out if it exists", FIELD(force)},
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
    cli_history history;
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
    if (options->plot) MGPT_TRY(cli_check_plot_path(self->call->context, options->plot));
    if (!options->out) return MGPT_OK;
    MGPT_REQUIRE(!cli_same_file(options->data, options->out), "--out %s is the table; give the model another name",
                 options->out);
    return cli_check_output(self->call->context, options->out, options->force, "--force replaces it");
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
    MGPT_TRY(cli_read_history(self->call->context, &self->file.table, &self->history));

    const cli_table *table = &self->file.table;
    cli_describe_table(table, stderr);
    if (self->history.was_reversed) fputs("the newest row comes first, so the rows are read in reverse\n", stderr);
    if (table->missing_cells) fprintf(stderr, "missing cells: %s\n", cli_grouped(table->missing_cells).text);
    if (self->history.spacing.uneven) {
        fprintf(stderr, "uneven steps between rows: %s; the rows are taken as evenly spaced\n",
                cli_grouped(self->history.spacing.uneven).text);
    }
    return MGPT_OK;
}

static bool show_progress(void *user, size_t step, size_t steps, double validation_mse) {
    (void)user;
    fprintf(stderr, "step %zu of %zu: validation MSE %.4g\n", step, steps, validation_mse);
    return !cli_interrupted();
}

static mgpt_series series_of(const cli_history *history) {
    return (mgpt_series){history->values, history->rows, history->channels};
}

static mgpt_status fit(forecast_job *self) {
    const forecast_options *options = self->options;
    char *note = NULL;
    MGPT_TRY(cli_write_note(&self->file.table, &note));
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
        mgpt_forecaster_fit(self->call->context, series_of(&self->history), &fitting, &self->forecaster);
    free(note);
    /* The flags have been checked, so what is wrong is the length of the table. */
    if (status == MGPT_ERROR_ARGUMENT)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s: %s", self->file.table.name, mgpt_last_error());
    MGPT_TRY(status);
    return options->out ? mgpt_forecaster_save(self->forecaster, options->out) : MGPT_OK;
}

static mgpt_status look_ahead(forecast_job *self) {
    cli_outlook *outlook = &self->outlook;
    const mgpt_forecaster_info info = mgpt_forecaster_get_info(self->forecaster);
    const size_t cells = info.horizon * info.channels;
    *outlook = (cli_outlook){&self->file.table, &self->history, info,
                             .rows = self->options->horizon ? self->options->horizon : info.horizon};
    outlook->forecast = mgpt_allocate(self->call->context, cells, 3 * sizeof *outlook->forecast);
    outlook->labels = mgpt_allocate(self->call->context, outlook->rows, sizeof *outlook->labels);
    if (!outlook->forecast || !outlook->labels) return MGPT_ERROR_MEMORY;
    outlook->low = outlook->forecast + cells;
    outlook->high = outlook->low + cells;
    for (size_t row = 0; row < outlook->rows; row++) cli_next_label(&self->history, outlook->labels[row]);
    if (self->history.rows < info.context) {
        fprintf(stderr, "the table has %zu rows, but the model looks back on %zu: expect larger errors than these\n",
                self->history.rows, info.context);
    }
    return mgpt_forecaster_predict(self->forecaster, series_of(&self->history), outlook->forecast, outlook->low,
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
    cli_release_history(&self.history);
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
