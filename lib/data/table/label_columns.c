#include "data/table/label_columns.h"

#include "data/table/cells.h"
#include "data/table/clock_numbers.h"
#include "data/table/column_names.h"

#include <stdio.h>
#include <string.h>

static bool is_free(const mgpt_column *column) {
    return column->role == MGPT_COLUMN_COUNTER || column->role == MGPT_COLUMN_TEXT;
}

/* Makes the first column of this kind, and with one of these names unless NULL, the next part of the label. */
static bool take_part(mgi_table_layout *layout, mgpt_cell_kind kind, const char *const *names) {
    for (size_t i = 0; i < layout->width; i++) {
        const mgpt_column *column = &layout->columns[i];
        if (!is_free(column) || column->kind != kind || (names && !mgi_is_named(column->name, names, true))) continue;
        layout->label_parts[layout->label_part_count++] = i;
        return true;
    }
    return false;
}

static bool take_named(mgi_table_layout *layout, mgpt_cell_kind kind, const char *name) {
    return take_part(layout, kind, (const char *const[]){name, NULL});
}

static bool take_compact_date(const mgi_table_sample *sample, mgi_table_layout *layout) {
    for (size_t i = 0; i < layout->width && layout->label_part_count == 0; i++) {
        const mgpt_column *column = &layout->columns[i];
        if (column->role != MGPT_COLUMN_COUNTER || !mgi_holds_compact_dates(sample, column->name, i, layout->by))
            continue;
        layout->label_parts[layout->label_part_count++] = i;
    }
    return layout->label_part_count > 0;
}

static bool take_quarter(mgi_table_layout *layout) {
    if (take_named(layout, MGPT_CELL_NUMBER, "quarter") || take_named(layout, MGPT_CELL_TEXT, "quarter"))
        layout->period = 'Q';
    return layout->period == 'Q';
}

static bool holds_only_fiscal_years(const mgi_table_sample *sample, size_t column) {
    double time = 0;
    for (size_t row = 0; row < sample->data_count; row++) {
        if (!mgi_parse_fiscal_year(mgi_cell(sample->data[row], column), &(mgi_date_style){0}, &time)) return false;
    }
    return sample->data_count > 1;
}

static bool take_date(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (!take_part(layout, MGPT_CELL_DATE, NULL) && !take_compact_date(sample, layout)) return false;
    if (holds_only_fiscal_years(sample, layout->label_parts[0])) take_quarter(layout);
    return true;
}

static bool take_month_name(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (!take_named(layout, MGPT_CELL_TEXT, "month")) return false;
    char date[32];
    mgi_date_style style;
    snprintf(date, sizeof date, "2000-%s", mgi_cell(sample->data[0], layout->label_parts[1]));
    if (!mgi_is_date(date, false, &style)) layout->label_part_count--;
    return layout->label_part_count == 2;
}

static bool take_calendar(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (!take_named(layout, MGPT_CELL_NUMBER, "year")) return false;
    if (take_named(layout, MGPT_CELL_NUMBER, "month") || take_month_name(sample, layout)) {
        take_named(layout, MGPT_CELL_NUMBER, "day");
    } else if (take_named(layout, MGPT_CELL_NUMBER, "week")) {
        layout->period = 'W';
    } else {
        take_quarter(layout);
    }
    if (layout->label_part_count < 2) layout->label_part_count = 0;
    return layout->label_part_count > 0;
}

/* A counter orders the rows if it is known for a time, or if it never turns back, as an hour of the day does. */
static bool take_counter(const mgi_table_sample *sample, bool by_name, mgi_table_layout *layout) {
    for (size_t i = 0; i < layout->width; i++) {
        const char *name = layout->columns[i].name;
        const bool wraps =
            mgi_is_named(name, mgi_calendar_parts + 1, false) || mgi_is_named(name, mgi_other_calendar_words, false);
        if (layout->columns[i].role != MGPT_COLUMN_COUNTER) continue;
        const mgi_trend trend = mgi_column_trend(sample, layout, i);
        const bool is_time = trend.scale || mgi_is_named(name, mgi_date_words, true) ||
                             mgi_is_named(name, mgi_step_words, false) || mgi_is_alike(name, "year");
        if (is_time != by_name || (!is_time && (!trend.monotonic || (wraps && sample->options->live)))) continue;
        layout->label_parts[layout->label_part_count++] = i;
        return true;
    }
    return false;
}

/* The first of what may be a label, in the order of how much each tends to say. */
static mgi_label_kind take_first_label(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (take_date(sample, layout)) return MGI_DATE_LABEL;
    if (take_calendar(sample, layout)) return MGI_CALENDAR_LABEL;
    if (take_part(layout, MGPT_CELL_CLOCK, NULL)) return MGI_DATE_LABEL;
    if (take_counter(sample, true, layout) || take_counter(sample, false, layout)) return MGI_NUMBER_LABEL;
    if (layout->columns[0].role != MGPT_COLUMN_COUNTER && layout->columns[0].role != MGPT_COLUMN_TEXT)
        return MGI_NO_LABEL;
    layout->label_parts[layout->label_part_count++] = 0;
    return MGI_TEXT_LABEL;
}

bool mgi_share_label(const mgi_table_layout *layout, mgi_record a, mgi_record b) {
    for (size_t i = 0; i < layout->label_part_count; i++) {
        if (strcmp(mgi_cell(a, layout->label_parts[i]), mgi_cell(b, layout->label_parts[i])) != 0) return false;
    }
    return true;
}

size_t mgi_find_earlier_row(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t row) {
    const mgi_record *rows = sample->data;
    for (size_t earlier = row; earlier-- > 0;) {
        if (mgi_share_label(layout, rows[row], rows[earlier]) &&
            strcmp(mgi_cell(rows[row], layout->by), mgi_cell(rows[earlier], layout->by)) == 0)
            return earlier;
    }
    return SIZE_MAX;
}

size_t mgi_count_repeated_labels(const mgi_table_sample *sample, const mgi_table_layout *layout) {
    size_t repeats = 0;
    for (size_t row = 1; row < sample->data_count; row++)
        repeats += mgi_find_earlier_row(sample, layout, row) != SIZE_MAX;
    return repeats;
}

/* How finely a column tells the time. */
typedef enum precision { NO_DAY, WHOLE_DAYS, INSTANTS } precision;

static precision precision_of(const mgi_table_sample *sample, const mgi_table_layout *layout, size_t column) {
    const mgi_trend trend = mgi_column_trend(sample, layout, column);
    if (trend.scale) return trend.scale == &mgi_serial_days && trend.whole ? WHOLE_DAYS : INSTANTS;
    const bool compact = mgi_holds_compact_dates(sample, layout->columns[column].name, column, layout->by);
    mgi_date_style style;
    if (!mgi_is_date(mgi_cell(sample->data[0], column), compact, &style) || !strstr(style.date, "%d")) return NO_DAY;
    return *style.clock ? INSTANTS : WHOLE_DAYS;
}

static precision precision_of_label(const mgi_table_sample *sample, const mgi_table_layout *layout) {
    const size_t parts = layout->label_part_count;
    if (layout->label_kind == MGI_CALENDAR_LABEL) return parts < 3 ? NO_DAY : parts == 3 ? WHOLE_DAYS : INSTANTS;
    const precision first = precision_of(sample, layout, layout->label_parts[0]);
    return first == WHOLE_DAYS && parts > 1 ? INSTANTS : first;
}

/* A clock alone gives way to any dates. A label that the rows share gives way to a finer `date` or `timestamp`. */
static void refine_label(const mgi_table_sample *sample, mgi_table_layout *layout) {
    const precision own = precision_of_label(sample, layout);
    const bool is_clock = layout->columns[layout->label_parts[0]].kind == MGPT_CELL_CLOCK;
    for (size_t i = 0; i < layout->width; i++) {
        const mgpt_column *column = &layout->columns[i];
        if (!is_free(column) || !(is_clock || mgi_is_named(column->name, mgi_date_words, false))) continue;
        if (precision_of(sample, layout, i) <= own) continue;
        if (!is_clock && 2 * mgi_count_repeated_labels(sample, layout) + 1 < sample->data_count) return;
        layout->label_kind = mgi_column_trend(sample, layout, i).scale ? MGI_NUMBER_LABEL : MGI_DATE_LABEL;
        layout->label_parts[0] = i;
        layout->label_part_count = 1;
        layout->period = 0;
        return;
    }
}

/* A channel that was asked for, or is the only one, stays a channel. */
static bool take_unsure_clock(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (sample->options->dates == MGPT_DATES_IGNORE) return false;
    const bool can_spare_channel = sample->options->columns.count == 0 && layout->channel_count > 1;
    for (size_t i = 0; i < layout->width; i++) {
        if (i == layout->by || (layout->columns[i].role == MGPT_COLUMN_CHANNEL && !can_spare_channel)) continue;
        if (!mgi_holds_times_of_day(sample, layout, i)) continue;
        layout->label_parts[layout->label_part_count++] = i;
        return true;
    }
    return false;
}

static void take_time_of_day(const mgi_table_sample *sample, mgi_table_layout *layout) {
    if (take_part(layout, MGPT_CELL_CLOCK, NULL)) return;
    const size_t next = layout->label_parts[0] + 1;
    if (next < layout->width && is_free(&layout->columns[next]) && mgi_holds_day_fractions(sample, layout, next)) {
        layout->label_parts[layout->label_part_count++] = next;
        layout->day_fraction = mgi_column_trend(sample, layout, next);
        return;
    }
    const size_t hour = layout->label_part_count;
    const bool is_named = take_named(layout, MGPT_CELL_NUMBER, "hour");
    if (!is_named && !take_unsure_clock(sample, layout)) return;
    if (take_named(layout, MGPT_CELL_NUMBER, "minute")) take_named(layout, MGPT_CELL_NUMBER, "second");
    const bool is_alone = layout->label_part_count == hour + 1;
    const size_t digits = is_alone ? mgi_count_clock_digits(sample, layout->label_parts[hour]) : 0;
    if (digits > 2) layout->clock_digits = digits;
    if (!is_named || layout->clock_digits) layout->unsure_clock = layout->columns[layout->label_parts[hour]].name;
}

static void take_label(const mgi_table_sample *sample, mgi_table_layout *layout) {
    layout->label_kind = take_first_label(sample, layout);
    if (layout->label_kind < MGI_NUMBER_LABEL) return;
    if (precision_of_label(sample, layout) == NO_DAY) refine_label(sample, layout);
    if (precision_of_label(sample, layout) == WHOLE_DAYS) take_time_of_day(sample, layout);
    if (precision_of_label(sample, layout) == WHOLE_DAYS) refine_label(sample, layout);
}

void mgi_choose_label(const mgi_table_sample *sample, mgi_table_layout *layout) {
    take_label(sample, layout);
    layout->label_name = layout->label_kind == MGI_NO_LABEL         ? "row"
                         : layout->label_kind == MGI_CALENDAR_LABEL ? "date"
                                                                    : layout->columns[layout->label_parts[0]].name;
    if (layout->label_kind == MGI_NUMBER_LABEL || layout->label_kind == MGI_CALENDAR_LABEL)
        layout->counter = mgi_column_trend(sample, layout, layout->label_parts[0]);
    for (size_t i = 0; i < layout->label_part_count; i++) {
        if (layout->label_kind != MGI_TEXT_LABEL) layout->columns[layout->label_parts[i]].role = MGPT_COLUMN_LABEL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < layout->channel_count; i++) {
        if (layout->columns[layout->channels[i]].role == MGPT_COLUMN_CHANNEL)
            layout->channels[kept++] = layout->channels[i];
    }
    layout->channel_count = kept;
}
