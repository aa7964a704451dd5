/* minigpt watch */
#include "../commands.h"
#include "../csv_cells.h"
#include "../output.h"
#include "../system.h"
#include "table_file.h"

#include <minigpt/io.h>
#include <minigpt/learner.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SECONDS_BETWEEN_SAVES = 60 };

typedef struct watch_options {
    cli_table_flags table;
    const char *state;
    double threshold;
} watch_options;

static const cli_flag flags[] = {
    CLI_TABLE_FLAGS(watch_options),
    {"state", "MODEL", "a file that carries what was learned across restarts", CLI_FIELD(watch_options, state)},
    {"threshold", "X", "how unusual an event must be for an alarm; higher is rarer (default: 6)",
     CLI_FIELD(watch_options, threshold), .maximum = 1e6},
    {0},
};

typedef struct watcher {
    const char *state;
    cli_table_file file;
    mgpt_learner *learner;
    double resumes_after; /* The date of the state's last row, until a later one has come; otherwise NaN. */
    size_t learned, skipped, faults, alarms;
} watcher;

static mgpt_status open_all(const cli_call *call, const watch_options *options, watcher *self) {
    cli_saved_model saved = {.path = self->state};
    mgpt_output_rules rules = cli_output_rules(call);
    rules.resume = true;
    if (self->state) MGPT_TRY(cli_claim_output(call, self->state, &rules));
    if (self->state && mgpt_path_get_kind(self->state) != MGPT_PATH_MISSING) {
        MGPT_TRY(mgpt_learner_load(call->context, self->state, &self->learner));
        const mgpt_learner_info info = mgpt_learner_get_info(self->learner);
        self->resumes_after = info.time;
        if (options->threshold > 0) MGPT_TRY(mgpt_learner_set_threshold(self->learner, options->threshold));
        saved.note = info.note;
        saved.channels = info.channels;
        fprintf(stderr, "continuing %s, after %s rows\n", self->state, cli_grouped(info.rows).text);
    }
    MGPT_TRY(cli_table_file_open(call, "-", &options->table, true, saved, &self->file));
    const mgpt_table_info *table = &self->file.info;
    cli_describe_table(table, table->channels, table->channel_count);
    if (self->learner) return MGPT_OK;

    char *note = NULL;
    MGPT_TRY(cli_table_note(table, table->channels, table->channel_count, &note));
    const mgpt_learner_options learner = {
        .channels = table->channel_count, .note = note, .threshold = options->threshold};
    const mgpt_status status = mgpt_learner_create(call->context, &learner, &self->learner);
    free(note);
    return status;
}

static void print_header(const mgpt_table_info *table) {
    cli_print_cell(table->label_name, "");
    for (size_t i = 0; i < 2 * table->channel_count; i++) {
        putchar(',');
        cli_print_cell(table->columns[table->channels[i / 2]].name, i % 2 ? "_next" : "_predicted");
    }
    puts(",anomaly,alarm");
}

/* The cell lists each column that raised an alarm, and its kind: "pressure spike; flow stuck". */
static void print_alarms(watcher *self, const mgpt_learner_info *info) {
    const mgpt_table_info *table = &self->file.info;
    char cell[1024] = "";
    size_t size = 0;
    for (size_t c = 0; c < info->channels; c++) {
        if (!info->alarms[c]) continue;
        const char *name = table->columns[table->channels[c]].name;
        const bool fits = size + strlen(name) + 32 < sizeof cell;
        self->alarms++;
        if (fits)
            size += (size_t)snprintf(cell + size, sizeof cell - size, "%s%s %s", size ? "; " : "", name,
                                     mgpt_alarm_name(info->alarms[c]));
        if (!fits) snprintf(cell + size, sizeof cell - size, "; and more");
    }
    cli_print_cell(cell, "");
}

/* A sensor that has failed may send a bad cell in every row, so the messages thin out. */
static void report_fault(watcher *self, const char *fault) {
    enum { ALL_SHOWN = 100, THEN_ONE_IN = 1000 };
    if (++self->faults > ALL_SHOWN && self->faults % THEN_ONE_IN != 0) return;
    fprintf(stderr, "%s; taken as missing\n", fault);
    if (self->faults == ALL_SHOWN) fprintf(stderr, "from here on, one bad row in %d is shown\n", THEN_ONE_IN);
}

static mgpt_status answer(watcher *self, mgpt_table_row row) {
    const mgpt_learner_info info = mgpt_learner_get_info(self->learner);
    double predicted[MGPT_MAX_CHANNELS];
    double anomaly = 0;
    memcpy(predicted, info.next, info.channels * sizeof *predicted);
    /* The hour that summer time skips is no silence. */
    if (row.may_follow_skipped_hour && isless(row.date - info.time, 2 * 3600))
        mgpt_learner_set_time(self->learner, NAN);
    /* A bad row keeps the date of the last good one; an undated table, as under --dates ignore, clears it. */
    if (!isnan(row.date) || !self->file.info.is_timed) mgpt_learner_set_time(self->learner, row.date);
    MGPT_TRY(mgpt_learner_push(self->learner, row.values, NULL, &anomaly));
    self->learned++;

    if (row.label) {
        cli_print_cell(row.label, "");
    } else {
        printf("%" PRIu64, info.rows + 1);
    }
    for (size_t i = 0; i < 2 * info.channels; i++) {
        putchar(',');
        cli_print_number(i % 2 ? info.next[i / 2] : predicted[i / 2], 0);
    }
    printf(",%.2f,", anomaly);
    print_alarms(self, &info);
    putchar('\n');
    return cli_flush_results();
}

static mgpt_status watch(watcher *self) {
    double saved_at = mgpt_seconds();
    while (!cli_interrupted()) {
        mgpt_table_row row;
        MGPT_TRY(mgpt_table_next(self->file.table, &row));
        if (!row.values) break;
        if (self->learned + self->skipped == 0) print_header(&self->file.info);
        /* A bad row among those that were learned may have no date. */
        if (isnan(row.date) ? row.fault && self->skipped > 0 && self->learned == 0
                            : islessequal(row.date, self->resumes_after)) {
            /* A live feed whose clock was set back would otherwise go unwatched without a word. */
            if (self->skipped++ == 0) {
                fprintf(stderr,
                        "from line %zu on, rows that are no later than the last one learned are skipped; if a clock "
                        "was wrong, give --dates ignore\n",
                        row.line);
            }
            continue;
        }
        if (!isnan(row.date)) self->resumes_after = NAN;
        if (row.fault) report_fault(self, row.fault);
        MGPT_TRY(answer(self, row));
        if (self->state && mgpt_seconds() - saved_at > SECONDS_BETWEEN_SAVES) {
            MGPT_TRY(mgpt_learner_save(self->learner, self->state));
            saved_at = mgpt_seconds();
        }
    }
    return MGPT_OK;
}

/* Rows that were answered stay learned, whatever ended the run; but a table that fails at its second row, as one in the
 * wrong order does, leaves no trace. */
static mgpt_status finish(const watcher *self, mgpt_status status) {
    if (cli_interrupted()) status = MGPT_OK;
    if (self->state && self->learned > (status == MGPT_OK ? 0 : 1))
        MGPT_TRY(mgpt_learner_save(self->learner, self->state));
    if (self->skipped)
        fprintf(stderr, "skipped %s rows that are no later than the last one learned\n",
                cli_grouped(self->skipped).text);
    if (self->faults) fprintf(stderr, "bad rows: %s\n", cli_grouped(self->faults).text);
    if (status == MGPT_OK)
        fprintf(stderr, "rows: %s; alarms: %s\n", cli_grouped(self->learned).text, cli_grouped(self->alarms).text);
    return status;
}

static mgpt_status run(const cli_call *call, const void *given) {
    const watch_options *options = given;
    watcher self = {.state = options->state, .resumes_after = NAN};
    cli_catch_interrupts();
    /* When the reader of the results goes away there is still a state to save. */
    if (self.state) cli_survive_closed_pipes();
    mgpt_status status = open_all(call, options, &self);
    if (status == MGPT_OK) status = watch(&self);
    status = finish(&self, status);
    cli_table_file_close(&self.file);
    mgpt_learner_destroy(self.learner);
    return status;
}

const cli_command cli_watch = {
    .name = "watch",
    .summary = "Learn a table row by row, forecasting the next and raising alarms",
    .usage = "[FLAGS] < TABLE",
    .details =
        "Each row that is read, oldest first, is answered at once with a row of CSV: its label; for each column\n"
        "NAME_predicted, which was expected of this row, and NAME_next; anomaly, the row's largest error in\n"
        "deviations; and alarm, which once for each event names the column and its kind: spike, level, drift,\n"
        "stuck or silent. --state is saved every minute, at the end, and on Ctrl-C; the next run skips the\n"
        "dates that it has learned.\n"
        "\n"
        "Examples:\n"
        "  minigpt watch < readings.csv\n"
        "  tail -n +1 -f sensor.csv | minigpt watch --columns temperature\n"
        "  read-sensor | minigpt watch --state sensor.safetensors\n",
    .flags = flags,
    .shared_flags = CLI_THREADS | CLI_DEVICE | CLI_ENCODING,
    .options_size = sizeof(watch_options),
    .run = run,
};
