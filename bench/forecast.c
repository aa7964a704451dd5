/* Scores the forecaster on a table of many series, whose columns are `series` and `value`:
 *
 *     forecast TABLE HORIZON SEASON [together] [linear] [validation] [level=P] [threads=N]
 *
 * The last HORIZON rows of each series are held back and scored. With `validation` those rows are dropped unseen, and
 * the ones before them are scored: use that to choose settings. Each series gets its own forecaster, unless `together`;
 * `linear` leaves the blocks out. Prints one line of JSON. series.py makes the tables and runs this. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct trial {
    mgpt_context_options context_options;
    mgpt_forecaster_options options;
    bool together, validation;
    mgpt_context *context;
    mgpt_table *table;
    mgpt_time_grid *grid;
    mgpt_series *histories; /* The rows that are held back follow each in memory. */
    size_t count;
    double *results; /* All forecasts, then all low bounds, then all high ones. */
} trial;

static mgpt_status read_histories(trial *self, const char *path) {
    const char *const columns[] = {"value"};
    const mgpt_table_options options = {.columns = {columns, 1}, .by = "series", .dates = MGPT_DATES_IGNORE};
    MGPT_TRY(mgpt_table_open(self->context, (mgpt_table_source){.name = path}, &options, &self->table));
    MGPT_TRY(mgpt_time_grid_read(self->table, &self->grid));
    const mgpt_time_grid_info grid = mgpt_time_grid_get_info(self->grid);
    const size_t held = self->options.horizon * (self->validation ? 2 : 1);
    self->histories = mgpt_allocate(self->context, grid.series_count, sizeof *self->histories);
    self->results = mgpt_allocate(self->context, grid.series_count * self->options.horizon, 3 * sizeof(double));
    if (!self->histories || !self->results) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < grid.series_count; i++) {
        /* MASE needs a few changes over a season to measure by. */
        if (grid.series[i].rows < held + self->options.season + 5) continue;
        self->histories[self->count++] = (mgpt_series){grid.series[i].values, grid.series[i].rows - held, 1};
    }
    return MGPT_OK;
}

static mgpt_status forecast(const trial *self, size_t first, size_t count) {
    const size_t cells = self->count * self->options.horizon;
    double *results = self->results + first * self->options.horizon;
    mgpt_forecaster *forecaster = NULL;
    MGPT_TRY(mgpt_forecaster_fit_many(self->context, self->histories + first, count, &self->options, &forecaster));
    const mgpt_status status = mgpt_forecaster_predict_many(forecaster, self->histories + first, count, 0, results,
                                                            results + cells, results + 2 * cells);
    mgpt_forecaster_destroy(forecaster);
    return status;
}

/* MASE is the mean absolute error, in units of the history's mean absolute change over a season. */
static void report(const trial *self, double seconds, double cpu_seconds) {
    const size_t horizon = self->options.horizon, season = self->options.season, cells = self->count * horizon;
    double mase = 0, held = 0;
    for (size_t i = 0; i < self->count; i++) {
        const double *y = self->histories[i].values;
        const size_t rows = self->histories[i].rows;
        double unit = 0;
        for (size_t row = season; row < rows; row++) unit += fabs(y[row] - y[row - season]) / (double)(rows - season);
        for (size_t h = 0; h < horizon; h++) {
            const double *result = self->results + i * horizon + h;
            mase += fabs(*result - y[rows + h]) / unit / (double)cells;
            held += result[cells] <= y[rows + h] && y[rows + h] <= result[2 * cells];
        }
    }
    printf("{\"series\": %zu, \"mase\": %.4f, \"held\": %.4f, \"seconds\": %.2f, \"cpu_seconds\": %.2f}\n", self->count,
           mase, held / (double)cells, seconds, cpu_seconds);
}

static mgpt_status run(trial *self, const char *path) {
    MGPT_TRY(mgpt_context_create(&self->context_options, &self->context));
    MGPT_TRY(read_histories(self, path));
    const double start = mgpt_seconds();
    const clock_t cpu_start = clock();
    const size_t group = self->together ? self->count : 1;
    for (size_t first = 0; first < self->count; first += group) MGPT_TRY(forecast(self, first, group));
    report(self, mgpt_seconds() - start, (double)(clock() - cpu_start) / CLOCKS_PER_SEC);
    return MGPT_OK;
}

static bool parse_word(const char *word, trial *self) {
    if (strncmp(word, "level=", 6) == 0) return (self->options.level = strtod(word + 6, NULL)) > 0;
    if (strncmp(word, "threads=", 8) == 0) return (self->context_options.threads = strtoul(word + 8, NULL, 10)) > 0;
    if (strcmp(word, "together") == 0) return self->together = true;
    if (strcmp(word, "linear") == 0) return self->options.linear_only = true;
    if (strcmp(word, "validation") == 0) return self->validation = true;
    return false;
}

int main(int argc, char **argv) {
    trial self = {0};
    bool is_usable = argc >= 4;
    if (is_usable) {
        self.options.horizon = strtoul(argv[2], NULL, 10);
        self.options.season = strtoul(argv[3], NULL, 10);
    }
    for (int i = 4; i < argc; i++) is_usable &= parse_word(argv[i], &self);
    if (!is_usable || self.options.season == 0) {
        fputs("usage: forecast TABLE HORIZON SEASON [together] [linear] [validation] [level=P] [threads=N]\n", stderr);
        return 2;
    }
    const mgpt_status status = run(&self, argv[1]);
    if (status != MGPT_OK) fprintf(stderr, "forecast: %s\n", mgpt_last_error());
    mgpt_free(self.results);
    mgpt_free(self.histories);
    mgpt_time_grid_destroy(self.grid);
    mgpt_table_destroy(self.table);
    mgpt_context_destroy(self.context);
    return status == MGPT_OK ? 0 : 1;
}
