#include "data/table/columns.h"

#include "data/table/cells.h"
#include "data/table/column_names.h"
#include "data/table/label_columns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_THAT_SHOW_A_COUNTER = 8 };

static void set_name(mgpt_column *column, const char *given, size_t index) {
    if (index == 0 && strncmp(given, "# ", 2) == 0) given += 2;
    size_t size = strlen(given);
    if (size >= sizeof column->name) size = sizeof column->name - 1;
    while ((given[size] & 0xc0) == 0x80) size--; /* Cuts between characters. */
    memcpy(column->name, given, size);
}

bool mgi_holds_compact_dates(const mgi_table_sample *sample, const char *name, size_t column, size_t by) {
    static const char *const names[] = {"period", "month", "day", "ym", "yearmonth", "ds", NULL};
    mgi_date_style style;
    if (mgi_is_named(name, mgi_date_words, true)) return mgi_is_date(mgi_cell(sample->data[0], column), true, &style);
    for (size_t row = 0; row < sample->data_count; row++) {
        const char *cell = mgi_cell(sample->data[row], column);
        if ((strncmp(cell, "19", 2) != 0 && strncmp(cell, "20", 2) != 0) || !mgi_is_date(cell, true, &style))
            return false;
    }
    const mgi_trend values = mgi_trend_of(sample, name, column, by);
    return mgi_is_named(name, names, true) ||
           (values.count >= ROWS_THAT_SHOW_A_COUNTER && values.monotonic && !values.even);
}

/* `day` also goes with `night`, and `second` with `first`. Beside a greater part of the calendar they are of it. */
static bool may_name_a_reading(const mgi_table_sample *sample, const char *name) {
    static const char *const greater[] = {"year", "month", "week", "minute", NULL};
    for (size_t i = 0; sample->header && i < sample->header->count; i++) {
        if (mgi_is_named(mgi_cell(*sample->header, i), greater, false)) return false;
    }
    return mgi_is_alike(name, "day") || mgi_is_alike(name, "second");
}

static bool is_counter(const mgi_table_sample *sample, const char *name, size_t column, size_t by, bool has_dates) {
    const mgi_trend values = mgi_trend_of(sample, name, column, by);
    if (values.scale || mgi_is_named(name, mgi_date_words, true) || mgi_holds_compact_dates(sample, name, column, by))
        return true;
    if (values.whole && mgi_is_named(name, mgi_step_words, false)) return true;
    if (mgi_is_named(name, mgi_calendar_parts, false) || mgi_is_named(name, mgi_other_calendar_words, false)) {
        return values.monotonic || (values.whole && (values.keeps_pace || !may_name_a_reading(sample, name)));
    }
    if (!values.monotonic) return false;
    const bool is_proven = values.count >= ROWS_THAT_SHOW_A_COUNTER;
    const bool is_serial = mgi_is_named(name, mgi_serial_words, true) && (values.whole || column == 0);
    if (is_serial && (column == 0 || is_proven || values.first == 0 || values.first == 1)) return true;
    /* Beside dates, a `run time` that grows unevenly is a reading. */
    const bool is_duration = has_dates && !values.keeps_pace && mgi_has_word(name, mgi_time_alone);
    if (mgi_has_word(name, mgi_time_words) && is_proven && !is_duration) return true;
    /* A capital T is more often a temperature. */
    const bool is_likely = is_proven || (column == 0 && strcmp(name, "T") != 0);
    if (is_likely && mgi_is_named(name, mgi_counter_words, true) && (*name || sample->header)) return true;
    return is_proven && values.whole && values.even && (column == 0 || fabs(values.step) == 1);
}

/* Returns whether the names come from a header. */
static bool name_columns(const mgi_table_sample *sample, mgi_table_layout *layout) {
    mgpt_names header = sample->options->header;
    if (sample->header) header = (mgpt_names){sample->header->cells, sample->header->count};
    if (!sample->header && header.count != layout->width) header.count = 0;
    for (size_t i = 0; i < layout->width; i++) {
        set_name(&layout->columns[i], i < header.count ? header.items[i] : "", i);
        layout->columns[i].kind = mgi_column_kind(sample->data, sample->data_count, i);
    }
    return header.count > 0;
}

static void name_the_nameless(mgi_table_layout *layout) {
    for (size_t i = 0; i < layout->width; i++) {
        mgpt_column *column = &layout->columns[i];
        if (!*column->name) snprintf(column->name, sizeof column->name, "column%zu", i + 1);
    }
}

/* A column's name as the table gave it: "" for one that is only called column1 and so on. */
static const char *given_name(const mgi_table_layout *layout, size_t column) {
    const char *name = layout->columns[column].name;
    return strncmp(name, "column", 6) == 0 && strtoul(name + 6, NULL, 10) == column + 1 ? "" : name;
}

mgi_trend mgi_column_trend(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column) {
    return mgi_trend_of(sample, given_name(layout, column), column, layout->by);
}

bool mgi_holds_day_fractions(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column) {
    if (column == 0 || !mgi_is_alike(layout->columns[column].name, "time")) return false;
    const mgi_trend days = mgi_column_trend(sample, layout, column - 1);
    return days.scale == &mgi_serial_days && (days.repeats || days.count < ROWS_THAT_SHOW_A_COUNTER) &&
           mgi_column_trend(sample, layout, column).are_fractions;
}

static mgpt_column_role role_of(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column,
                                bool has_dates) {
    const char *name = given_name(layout, column);
    if (column == layout->by) return MGPT_COLUMN_BY;
    switch (layout->columns[column].kind) {
    case MGPT_CELL_MISSING: return *name ? MGPT_COLUMN_CHANNEL : MGPT_COLUMN_UNUSED;
    case MGPT_CELL_NUMBER:
        return is_counter(sample, name, column, layout->by, has_dates) ||
                       mgi_holds_day_fractions(sample, layout, column)
                   ? MGPT_COLUMN_COUNTER
                   : MGPT_COLUMN_CHANNEL;
    default: return MGPT_COLUMN_TEXT;
    }
}

static void assign_roles(const mgi_table_sample *sample, bool has_header, mgi_table_layout *layout) {
    size_t last_number = SIZE_MAX;
    bool has_channel = false, has_dates = false;
    for (const mgpt_column *column = layout->columns; column < layout->columns + layout->width; column++)
        has_dates |= column->kind == MGPT_CELL_DATE || mgi_is_named(column->name, mgi_date_words, true) ||
                     mgi_is_named(column->name, mgi_calendar_parts, false);
    for (size_t i = 0; i < layout->width; i++) {
        mgpt_column *column = &layout->columns[i];
        column->role = role_of(sample, layout, i, has_dates);
        /* With no header, only a last empty cell is a stray separator. */
        if (!has_header && column->role == MGPT_COLUMN_UNUSED && i + 1 < layout->width)
            column->role = MGPT_COLUMN_CHANNEL;
        if (column->kind == MGPT_CELL_NUMBER && i != layout->by && !mgi_is_named(column->name, mgi_date_words, true))
            last_number = i;
        has_channel |= column->role == MGPT_COLUMN_CHANNEL;
    }
    if (!has_channel && last_number != SIZE_MAX) layout->columns[last_number].role = MGPT_COLUMN_CHANNEL;
}

static mgpt_status refuse_name(const mgi_table_layout *layout, const char *table_name, const char *name) {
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
    return *name == '<' && mgi_starts_alike(name + 1, inside, size) && strcmp(name + 1 + size, ">") == 0;
}

/* The column with this name; failing that, in any letter case, or with this number. `fresh` passes over those that are
 * already channels, since two may share a name. */
static size_t find_column(const mgi_table_layout *layout, const char *name, bool fresh) {
    size_t alike = SIZE_MAX;
    for (size_t i = 0; i < layout->width; i++) {
        const mgpt_column *column = &layout->columns[i];
        if (fresh && column->role == MGPT_COLUMN_CHANNEL) continue;
        if (strcmp(column->name, name) == 0) return i;
        if (alike == SIZE_MAX && (mgi_is_alike(column->name, name) || is_bracketed(column->name, name))) alike = i;
    }
    const unsigned long number = name[strspn(name, "0123456789")] ? 0 : strtoul(name, NULL, 10);
    if (alike != SIZE_MAX || number < 1 || number > layout->width) return alike;
    return fresh && layout->columns[number - 1].role == MGPT_COLUMN_CHANNEL ? SIZE_MAX : number - 1;
}

mgpt_status mgi_find_column(const mgi_table_layout *layout, const char *table_name, const char *name, size_t *column) {
    *column = find_column(layout, name, false);
    return *column == SIZE_MAX ? refuse_name(layout, table_name, name) : MGPT_OK;
}

static mgpt_status choose_channels(const char *table_name, mgpt_names wanted, mgi_table_layout *layout) {
    for (size_t i = 0; i < layout->width; i++) {
        if (layout->columns[i].role != MGPT_COLUMN_CHANNEL) continue;
        if (wanted.count) {
            layout->columns[i].role = MGPT_COLUMN_UNUSED;
        } else {
            layout->channels[layout->channel_count++] = i;
        }
    }
    for (size_t i = 0; i < wanted.count; i++) {
        const size_t column = find_column(layout, wanted.items[i], true);
        for (size_t earlier = 0; column == SIZE_MAX && earlier < i; earlier++) {
            MGPT_REQUIRE(!mgi_is_alike(layout->columns[layout->channels[earlier]].name, wanted.items[i]),
                         "the column '%s' is asked for twice", wanted.items[i]);
        }
        if (column == SIZE_MAX) return refuse_name(layout, table_name, wanted.items[i]);
        MGPT_REQUIRE(column != layout->by, "the column '%s' cannot both name the series and be one", wanted.items[i]);
        layout->columns[column].role = MGPT_COLUMN_CHANNEL;
        layout->channels[layout->channel_count++] = column;
    }
    if (layout->channel_count == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no column of numbers", table_name);
    if (layout->channel_count > MGPT_MAX_CHANNELS) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %zu columns of numbers, and the limit is %d; choose with --columns",
                         table_name, layout->channel_count, MGPT_MAX_CHANNELS);
    }
    return MGPT_OK;
}

mgpt_status mgi_lay_out(mgpt_context *context, const mgi_table_sample *sample, const char *table_name,
                        mgi_table_layout *layout) {
    layout->width = sample->width;
    if (sample->header && sample->header->count > layout->width) layout->width = sample->header->count;
    layout->columns = mgpt_allocate(context, layout->width, sizeof *layout->columns);
    layout->channels = mgpt_allocate(context, layout->width, sizeof *layout->channels);
    if (!layout->columns || !layout->channels) return MGPT_ERROR_MEMORY;

    const mgpt_table_options *options = sample->options;
    const bool has_header = name_columns(sample, layout);
    name_the_nameless(layout);
    layout->by = SIZE_MAX;
    layout->label_name = "row";
    if (options->form == MGPT_TABLE_EXAMPLES) {
        for (mgpt_column *column = layout->columns; column < layout->columns + layout->width; column++) {
            column->role = column->kind == MGPT_CELL_NUMBER ? MGPT_COLUMN_CHANNEL : MGPT_COLUMN_TEXT;
        }
        return MGPT_OK;
    }
    if (options->by) MGPT_TRY(mgi_find_column(layout, table_name, options->by, &layout->by));
    assign_roles(sample, has_header, layout);
    MGPT_TRY(choose_channels(table_name, options->columns, layout));
    mgi_choose_label(sample, layout);
    return MGPT_OK;
}

void mgi_release_layout(mgi_table_layout *layout) {
    mgpt_free(layout->columns);
    mgpt_free(layout->channels);
}
