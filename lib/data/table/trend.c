/* A number is a date by one rule: its size puts it on a scale of time, and the column's name or its steps bear that
 * out. From then on it is a date like any other. */
#include "data/table/trend.h"

#include "data/table/cells.h"
#include "data/table/column_names.h"

#include <math.h>
#include <string.h>

enum { DAY = MGI_DAY_SECONDS, ROWS_THAT_SHOW_A_CALENDAR = 4 };

typedef struct column_view {
    const mgi_table_sample *sample;
    const char *name;
    size_t column, by;
} column_view;

/* The cell, or "" in a row of another series than the first. */
static const char *cell_at(column_view view, size_t row) {
    const mgi_record *rows = view.sample->data;
    return strcmp(mgi_cell(rows[row], view.by), mgi_cell(rows[0], view.by)) == 0 ? mgi_cell(rows[row], view.column)
                                                                                 : "";
}

static size_t count_decimals(const char *cell, char mark) {
    const char *at = strchr(cell, mark);
    return at ? strspn(at + 1, "0123456789") : 0;
}

/* A spreadsheet saves a time of day as a rounded fraction. With under two decimals it must be meant exactly. */
static bool to_time(const mgi_time_scale *scale, double count, size_t decimals, double *seconds) {
    const bool is_rounded = scale == &mgi_serial_days && decimals >= 2;
    return mgi_count_to_time(scale, count, is_rounded ? 0.501 * pow(10, -fmin((double)decimals, 7)) : 0, seconds);
}

bool mgi_read_count(const mgi_trend *trend, const char *cell, char mark, double *value) {
    mark = trend->mark ? trend->mark : mark ? mark : '.';
    if (!mgi_parse_either(cell, mark, value) || fabs(*value) > MGPT_MAX_READING) return false;
    const size_t decimals = count_decimals(cell, mark);
    return !trend->scale ||
           to_time(trend->scale, *value, decimals > trend->decimals ? decimals : trend->decimals, value);
}

bool mgi_read_day_fraction(const mgi_trend *trend, const char *cell, char mark, double *seconds) {
    double days = 0;
    return mgi_read_count(trend, cell, mark, &days) && days >= 0 && days <= 1 &&
           to_time(&mgi_serial_days, mgi_serial_days.at_1970 + days, trend->decimals, seconds);
}

/* Whether people would set rows so many seconds apart: a week, a day, or whole minutes that divide one. */
static bool is_round_step(double elapsed) {
    const double minutes = round(elapsed / 60);
    return minutes > 0 && fabs(elapsed - 60 * minutes) <= 2 && (minutes == 7 * 24 * 60 || fmod(24 * 60, minutes) == 0);
}

/* Whether most steps are whole months, or one round step. A meter's reading grows by many. Dates repeat for each hour
 * or each shop, and so about as often each; a slow meter stands still for any number of rows. */
static bool keeps_to_calendar(column_view view, const mgi_trend *trend) {
    double moves = 0, steps = 0, before = NAN, time = 0, shortest = INFINITY, at_shortest = 0;
    size_t run = 0, last_run = 0;
    for (size_t row = 0; row < view.sample->data_count; row++) {
        if (!mgi_read_count(trend, cell_at(view, row), view.sample->mark, &time)) continue;
        const double elapsed = isnan(before) ? 0 : fabs(time - before);
        moves += elapsed > 0;
        if (elapsed > 0 && (moves <= 2 || run == last_run)) {
            steps += elapsed >= 28 * DAY && mgi_share_day_of_month(before, time);
            steps += elapsed < 58 && trend->scale != &mgi_serial_days;
            if (is_round_step(elapsed) && elapsed < shortest - 30) shortest = elapsed, at_shortest = 0;
            at_shortest += is_round_step(elapsed) && elapsed < shortest + 30;
        }
        if (elapsed > 0) last_run = run, run = 0;
        run++, before = time;
    }
    return moves + 1 >= ROWS_THAT_SHOW_A_CALENDAR && steps + at_shortest >= 0.6 * moves;
}

/* Whether another column times the rows: one of dates, by its cells or its name, or a clock. Beside a clock, whole
 * numbers are days only if they repeat; otherwise they number the rows. */
static bool is_timed_elsewhere(column_view view, const mgi_trend *trend) {
    const mgi_record *header = view.sample->header;
    const bool numbers_rows = trend->scale == &mgi_serial_days && trend->whole && !trend->repeats;
    for (size_t i = 0; i < view.sample->width; i++) {
        const mgpt_cell_kind kind = mgpt_cell_get_kind(mgi_cell(view.sample->data[0], i));
        const bool is_named = header && mgi_is_named(mgi_cell(*header, i), mgi_date_words, true);
        const bool has_dates = kind == MGPT_CELL_DATE || (kind == MGPT_CELL_NUMBER && is_named);
        if (i != view.column && (has_dates || (kind == MGPT_CELL_CLOCK && numbers_rows))) return true;
    }
    return false;
}

/* A clock that started with its machine seldom gets as far as 2001. */
static bool is_recent_unix_time(const mgi_trend *trend) {
    return trend->scale != &mgi_serial_days && trend->first >= 1e9 * trend->scale->per_second;
}

/* A time or timestamp of 45000 is seldom a day. */
static bool is_dated_by_name(const char *name, const mgi_trend *trend) {
    static const char *const dates[] = {"date", "datetime", "datum", "fecha", NULL};
    static const char *const periods[] = {"day", "week", "month", "quarter", "period", "ds", NULL};
    if (trend->scale == &mgi_serial_days) {
        return mgi_is_named(name, dates, true) ||
               (mgi_is_named(name, periods, false) && (trend->whole || trend->monotonic));
    }
    if (!is_recent_unix_time(trend)) return false;
    return mgi_is_named(name, mgi_date_words, true) || mgi_is_alike(name, "ds") ||
           (trend->monotonic && mgi_has_word(name, mgi_time_words));
}

static bool is_dated_by_steps(column_view view, const mgi_trend *trend) {
    const char *name = view.name;
    const bool leads = view.column == (view.by == 0);
    if (!trend->monotonic || trend->count < ROWS_THAT_SHOW_A_CALENDAR || mgi_is_named(name, mgi_serial_words, true))
        return false;
    const bool names_time = mgi_has_word(name, mgi_time_words) || (strstr(name, "Date") && !strstr(name, "ToDate"));
    if (!leads && !names_time) return false;
    /* Under a name such as No or time, a step of one is that of any counter. */
    if (*name && mgi_is_named(name, mgi_counter_words, true) && fabs(trend->step) == 1) return false;
    /* A logger's Unix times may come at any pace. */
    if (!*name && is_recent_unix_time(trend)) return true;
    return (names_time || !is_timed_elsewhere(view, trend)) && keeps_to_calendar(view, trend);
}

static mgi_trend follow(column_view view, char own_mark) {
    const char mark = own_mark ? own_mark : view.sample->mark ? view.sample->mark : '.';
    mgi_trend trend = {.whole = true, .even = true, .are_fractions = true, .mark = own_mark};
    size_t rises = 0, falls = 0, at_pace = 0;
    double previous = 0, last_step = NAN, value = 0;
    for (size_t row = 0; row < view.sample->data_count; row++) {
        const char *cell = cell_at(view, row);
        if (!mgi_parse_either(cell, mark, &value)) continue;
        if (count_decimals(cell, mark) > trend.decimals) trend.decimals = count_decimals(cell, mark);
        trend.whole &= value == floor(value);
        trend.are_fractions &= value >= 0 && value <= 1;
        if (trend.count == 0) trend.first = value;
        if (trend.count == 1) trend.step = value - previous;
        if (trend.count++ > 0) {
            trend.even &= value - previous == trend.step;
            trend.repeats |= value == previous;
            rises += value > previous;
            falls += value < previous;
            at_pace += value - previous == last_step;
            last_step = value - previous;
        }
        previous = value;
    }
    trend.monotonic = trend.count == 1 || (rises == 0) != (falls == 0);
    trend.keeps_pace = 3 * at_pace + 2 >= trend.count;
    trend.scale = mgi_time_scale_of(trend.first);
    if (trend.scale && !is_dated_by_name(view.name, &trend) && !is_dated_by_steps(view, &trend)) trend.scale = NULL;
    return trend;
}

/* Numbers such as 45.292 have thousands, whatever the other columns have, if that makes them dates or years, or lets
 * them count on from 999. With no name to say so, a point between commas or tabs stays a point. */
mgi_trend mgi_trend_of(const mgi_table_sample *sample, const char *name, size_t column, size_t by) {
    const column_view view = {sample, name, column, by};
    mgi_mark_evidence marks = {0};
    for (size_t row = 0; row < sample->data_count && !marks.proven; row++) mgi_weigh_mark(cell_at(view, row), &marks);
    if (marks.proven || !marks.doubtful) return follow(view, marks.proven);
    const mgi_trend grouped = follow(view, mgi_other_mark(marks.doubtful));
    const bool may_group =
        sample->mark ? sample->mark != marks.doubtful : sample->separator == ';' || marks.doubtful == ',';
    const bool are_dates = grouped.scale && (may_group || is_dated_by_name(name, &grouped));
    const bool are_years = mgi_is_alike(name, "year") && grouped.first >= 1800 && grouped.first < 2200;
    const bool counts_on = marks.has_wholes && grouped.even && fabs(grouped.step) == 1;
    return are_dates || are_years || counts_on ? grouped : follow(view, 0);
}
