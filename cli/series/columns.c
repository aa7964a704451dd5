#include "columns.h"

#include "../flags.h"
#include "cells.h"
#include "dates.h"

#include <minigpt/learner.h>

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { ROWS_THAT_SHOW_A_COUNTER = 8 };

static const char *const calendar_parts[] = {"year", "month", "day", "hour", "minute", "second", NULL};
static const char *const other_calendar_names[] = {"week", "weekday", "quarter", NULL};
static const char *const date_words[] = {"date",       "datetime", "timestamp", "epoch", "unixtime",
                                         "dtyyyymmdd", "datum",    "fecha",     NULL};
static const char *const serial_words[] = {"id",     "idx",       "row",     "rownum",  "rowid", "seq", "sequence",
                                           "record", "recno",     "entry",   "counter", "index", "obs", "frame",
                                           "iter",   "iteration", "unnamed", "#",       NULL};
static const char *const time_words[] = {"time",    "timestamp", "ts",     "date",   "at",
                                         "elapsed", "uptime",    "millis", "micros", NULL};
/* These also name measurements: response time, temperature, nitric oxide. */
static const char *const counter_words[] = {"time",    "t",      "ts",     "ds",     "period", "no",
                                            "nr",      "n",      "i",      "step",   "sample", "tick",
                                            "elapsed", "uptime", "millis", "micros", "",       NULL};

static void set_name(cli_column *column, const char *given, size_t index) {
    if (index == 0 && strncmp(given, "# ", 2) == 0) given += 2;
    size_t size = strlen(given);
    if (size >= CLI_NAME_SIZE) size = CLI_NAME_SIZE - 1;
    while ((given[size] & 0xc0) == 0x80) size--; /* Cuts between characters. */
    memcpy(column->name, given, size);
}

/* Whether the name, without the brackets of <DATE> and a unit as in "time (s)" or "time_ms", is in the list. */
static bool is_named(const char *name, const char *const *list, bool may_have_unit) {
    char word[16] = {0};
    name += *name == '<';
    const size_t size = strcspn(name, may_have_unit ? "> _([.:" : ">");
    if (size >= sizeof word) return false;
    memcpy(word, name, size);
    return cli_is_one_of(word, list);
}

/* Whether any word of the name, as of open_time, is in the list. */
static bool has_word(const char *name, const char *const *list) {
    for (; name; name = strpbrk(name, " _")) {
        name += strspn(name, " _");
        if (is_named(name, list, true)) return true;
    }
    return false;
}

/* Seconds since 1970, or thousandths of them and so on, between 2001 and 2065. */
static bool is_unix_time(double value) {
    for (int unit = 0; unit < 4; unit++) {
        if (value >= 1e9 && value < 3e9) return true;
        value /= 1000;
    }
    return false;
}

typedef struct trend {
    size_t count;
    bool whole, monotonic, even;
    double first, step;
} trend;

static trend trend_of(const cli_sample *sample, size_t column) {
    trend result = {.whole = true, .even = true};
    size_t rises = 0;
    size_t falls = 0;
    double previous = 0;
    for (size_t row = 0; row < sample->data_count; row++) {
        const char *cell = cli_cell(sample->data[row], column);
        double value = 0;
        if (!cli_parse_number(cell, '.', &value) && !cli_parse_number(cell, ',', &value)) continue;
        result.whole &= value == floor(value);
        if (result.count == 0) result.first = value;
        if (result.count == 1) result.step = value - previous;
        if (result.count++ > 0) {
            result.even &= value - previous == result.step;
            rises += value > previous;
            falls += value < previous;
        }
        previous = value;
    }
    result.monotonic = result.count == 1 || (rises == 0) != (falls == 0);
    return result;
}

static bool is_counter(const cli_sample *sample, const char *name, size_t column) {
    const trend values = trend_of(sample, column);
    if (is_named(name, date_words, true)) return true;
    if (is_named(name, calendar_parts, false) || is_named(name, other_calendar_names, false)) {
        return values.whole || values.monotonic;
    }
    if (!values.monotonic) return false;
    const bool is_proven = values.count >= ROWS_THAT_SHOW_A_COUNTER;
    const bool is_serial = is_named(name, serial_words, true) && (values.whole || column == 0);
    if (is_serial && (column == 0 || is_proven || values.first == 0 || values.first == 1)) return true;
    if (has_word(name, time_words) && (is_proven || is_unix_time(values.first))) return true;
    /* A capital T is more often a temperature. */
    const bool is_likely = is_proven || (column == 0 && strcmp(name, "T") != 0);
    if (is_likely && is_named(name, counter_words, true) && (*name || sample->header)) return true;
    return is_proven && values.whole && values.even && (column == 0 || fabs(values.step) == 1);
}

static cli_role role_of(const cli_sample *sample, const cli_column *column, size_t index) {
    switch (column->kind) {
    case CLI_MISSING: return *column->name ? CLI_CHANNEL : CLI_UNUSED;
    case CLI_NUMBER: return is_counter(sample, column->name, index) ? CLI_COUNTER : CLI_CHANNEL;
    default: return CLI_TEXT_COLUMN;
    }
}

static void describe_columns(const cli_sample *sample, cli_names header, cli_layout *layout) {
    if (sample->header) header = (cli_names){sample->header->cells, sample->header->count};
    if (!sample->header && header.count != layout->width) header.count = 0;
    size_t last_number = SIZE_MAX;
    bool has_channel = false;
    for (size_t i = 0; i < layout->width; i++) {
        cli_column *column = &layout->columns[i];
        set_name(column, i < header.count ? header.items[i] : "", i);
        column->kind = cli_column_kind(sample->data, sample->data_count, i);
        column->role = role_of(sample, column, i);
        /* With no header, only a last empty cell is a stray separator. */
        if (!header.count && column->role == CLI_UNUSED && i + 1 < layout->width) column->role = CLI_CHANNEL;
        if (!*column->name) snprintf(column->name, sizeof column->name, "column%zu", i + 1);
        if (column->kind == CLI_NUMBER && !is_named(column->name, date_words, true)) last_number = i;
        has_channel |= column->role == CLI_CHANNEL;
    }
    if (!has_channel && last_number != SIZE_MAX) layout->columns[last_number].role = CLI_CHANNEL;
}

static mgpt_status refuse_name(const cli_layout *layout, const char *table_name, const char *name) {
    char list[MGPT_MESSAGE_SIZE / 2] = "";
    size_t shown = 0;
    for (size_t used = 0; shown < layout->width && used + strlen(layout->columns[shown].name) + 3 < sizeof list;
         shown++) {
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%s", shown ? ", " : "", layout->columns[shown].name);
    }
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "%s has no column '%s'; it has %s%s", table_name, name, list,
                     shown < layout->width ? ", …" : "");
}

static bool is_bracketed(const char *name, const char *inside) {
    const size_t size = strlen(inside);
    return *name == '<' && strncasecmp(name + 1, inside, size) == 0 && strcmp(name + 1 + size, ">") == 0;
}

/* The column that is not yet a channel and has this name; failing that, in any letter case, or this number. */
static size_t find_column(const cli_layout *layout, const char *name) {
    size_t alike = SIZE_MAX;
    for (size_t i = 0; i < layout->width; i++) {
        const cli_column *column = &layout->columns[i];
        if (column->role == CLI_CHANNEL) continue;
        if (strcmp(column->name, name) == 0) return i;
        if (alike == SIZE_MAX && (strcasecmp(column->name, name) == 0 || is_bracketed(column->name, name))) alike = i;
    }
    unsigned long long number = 0;
    if (alike == SIZE_MAX && cli_parse_whole(name, &number) && number >= 1 && number <= layout->width &&
        layout->columns[number - 1].role != CLI_CHANNEL) {
        return (size_t)number - 1;
    }
    return alike;
}

static mgpt_status choose_channels(const char *table_name, cli_names wanted, cli_layout *layout) {
    for (size_t i = 0; i < layout->width; i++) {
        if (layout->columns[i].role != CLI_CHANNEL) continue;
        if (wanted.count) {
            layout->columns[i].role = CLI_UNUSED;
        } else {
            layout->columns[i].is_unproven = layout->columns[i].kind == CLI_MISSING;
            layout->channels[layout->channel_count++] = i;
        }
    }
    for (size_t i = 0; i < wanted.count; i++) {
        const size_t column = find_column(layout, wanted.items[i]);
        for (size_t earlier = 0; column == SIZE_MAX && earlier < i; earlier++) {
            MGPT_REQUIRE(strcasecmp(layout->columns[layout->channels[earlier]].name, wanted.items[i]) != 0,
                         "the column '%s' is asked for twice", wanted.items[i]);
        }
        if (column == SIZE_MAX) return refuse_name(layout, table_name, wanted.items[i]);
        layout->columns[column].role = CLI_CHANNEL;
        layout->channels[layout->channel_count++] = column;
    }
    if (layout->channel_count == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no column of numbers", table_name);
    if (layout->channel_count > MGPT_MAX_CHANNELS) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %zu columns of numbers, and the limit is %d; choose with --columns",
                         table_name, layout->channel_count, MGPT_MAX_CHANNELS);
    }
    return MGPT_OK;
}

/* Makes the first column of this kind, and with one of these names unless NULL, the next part of the label. */
static bool take_part(cli_layout *layout, cli_cell_kind kind, const char *const *names) {
    for (size_t i = 0; i < layout->width; i++) {
        const cli_column *column = &layout->columns[i];
        const bool is_free = column->role == CLI_COUNTER || column->role == CLI_TEXT_COLUMN;
        if (!is_free || column->kind != kind || (names && !is_named(column->name, names, true))) continue;
        layout->label_parts[layout->label_part_count++] = i;
        return true;
    }
    return false;
}

static bool take_named(cli_layout *layout, cli_cell_kind kind, const char *name) {
    return take_part(layout, kind, (const char *const[]){name, NULL});
}

static bool take_date(const cli_sample *sample, cli_layout *layout) {
    cli_date_style style = {0};
    if (!take_part(layout, CLI_DATE, NULL) && !take_part(layout, CLI_NUMBER, date_words)) return false;
    const size_t column = layout->label_parts[0];
    if (!cli_is_date(cli_cell(sample->data[0], column), true, &style) && layout->columns[column].kind == CLI_NUMBER) {
        layout->label_part_count = 0;
        return false;
    }
    if (style.clock && !*style.clock && !take_part(layout, CLI_CLOCK, NULL)) take_named(layout, CLI_NUMBER, "hour");
    return true;
}

static bool take_month_name(const cli_sample *sample, cli_layout *layout) {
    if (!take_named(layout, CLI_WORD, "month")) return false;
    char date[32];
    cli_date_style style;
    snprintf(date, sizeof date, "2000-%s", cli_cell(sample->data[0], layout->label_parts[1]));
    if (!cli_is_date(date, false, &style)) layout->label_part_count--;
    return layout->label_part_count == 2;
}

static bool take_calendar(const cli_sample *sample, cli_layout *layout) {
    if (!take_named(layout, CLI_NUMBER, "year")) return false;
    if (take_named(layout, CLI_NUMBER, "month") || take_month_name(sample, layout)) {
        const char *const *part = calendar_parts + 2;
        while (*part && take_named(layout, CLI_NUMBER, *part)) part++;
    } else {
        layout->has_quarters = take_named(layout, CLI_NUMBER, "quarter") || take_named(layout, CLI_WORD, "quarter");
    }
    if (layout->label_part_count < 2) layout->label_part_count = 0;
    return layout->label_part_count > 0;
}

/* A counter orders the rows only if it never turns back, as an hour of the day does. */
static bool take_counter(const cli_sample *sample, cli_layout *layout) {
    for (size_t i = 0; i < layout->width; i++) {
        const char *name = layout->columns[i].name;
        const bool wraps = is_named(name, calendar_parts + 1, false) || is_named(name, other_calendar_names, false);
        if (layout->columns[i].role != CLI_COUNTER || (wraps && sample->is_live)) continue;
        if (!trend_of(sample, i).monotonic && !is_named(name, date_words, true)) continue;
        layout->label_parts[layout->label_part_count++] = i;
        return true;
    }
    return false;
}

static cli_label_kind choose_label(const cli_sample *sample, cli_layout *layout) {
    if (take_date(sample, layout)) return CLI_DATE_LABEL;
    if (take_calendar(sample, layout)) return CLI_CALENDAR_LABEL;
    if (take_part(layout, CLI_CLOCK, NULL)) return CLI_DATE_LABEL;
    if (take_counter(sample, layout)) return CLI_NUMBER_LABEL;
    if (layout->columns[0].role == CLI_CHANNEL || layout->columns[0].role == CLI_UNUSED) return CLI_NO_LABEL;
    layout->label_parts[layout->label_part_count++] = 0;
    return CLI_TEXT_LABEL;
}

mgpt_status cli_lay_out(mgpt_context *context, const cli_sample *sample, const char *table_name, cli_names wanted,
                        cli_names header, cli_layout *layout) {
    layout->width = sample->width;
    if (sample->header && sample->header->count > layout->width) layout->width = sample->header->count;
    layout->columns = mgpt_allocate(context, layout->width, sizeof *layout->columns);
    layout->channels = mgpt_allocate(context, layout->width, sizeof *layout->channels);
    if (!layout->columns || !layout->channels) return MGPT_ERROR_MEMORY;

    describe_columns(sample, header, layout);
    MGPT_TRY(choose_channels(table_name, wanted, layout));
    layout->label_kind = choose_label(sample, layout);
    layout->label_name = layout->label_kind == CLI_NO_LABEL         ? "row"
                         : layout->label_kind == CLI_CALENDAR_LABEL ? "date"
                                                                    : layout->columns[layout->label_parts[0]].name;
    for (size_t i = 0; i < layout->label_part_count; i++) {
        if (layout->label_kind != CLI_TEXT_LABEL) layout->columns[layout->label_parts[i]].role = CLI_LABEL;
    }
    return MGPT_OK;
}

void cli_release_layout(cli_layout *layout) {
    mgpt_free(layout->columns);
    mgpt_free(layout->channels);
}
