#include "series/timed_rows.h"

#include "core/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static mgpt_status find_series(mgi_timed_rows *self, const char *name, size_t *index) {
    const json_t *known = json_object_get(self->indices, name);
    *index = known ? (size_t)json_integer_value(known) : json_object_size(self->indices);
    return known ? MGPT_OK : mgi_json_set(self->indices, name, json_integer((json_int_t)*index));
}

static mgpt_status read_rows(mgi_timed_rows *self) {
    mgpt_table *table = self->table;
    for (;;) {
        mgpt_table_row row;
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) break;
        mgi_stamp stamp = {.row = self->lines.count};
        MGPT_TRY(find_series(self, mgi_cell(table->record, table->layout.by), &stamp.series));
        MGPT_TRY(mgi_array_append(table->context, &self->values, row.values, self->channels, sizeof(double)));
        MGPT_TRY(mgi_array_append(table->context, &self->lines, &row.line, 1, sizeof row.line));
        for (int i = 0; i < MGI_DATE_ORDERS; i++) {
            const mgi_label_reading *reading = &table->readings[i];
            mgi_ordering *order = &self->orders[i];
            if (!reading->possible) continue;
            stamp.time = table->is_timed ? reading->time : (double)stamp.row;
            stamp.zone = reading->style.zone_seconds;
            if (stamp.series == order->latest.count)
                MGPT_TRY(mgi_array_append(table->context, &order->latest, reading, 1, sizeof *reading));
            mgi_label_reading *latest = (mgi_label_reading *)order->latest.items + stamp.series;
            if (reading->time > latest->time) *latest = *reading;
            MGPT_TRY(mgi_array_append(table->context, &order->stamps, &stamp, 1, sizeof stamp));
        }
    }
    return self->lines.count ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no rows left to read", table->name);
}

static mgpt_status drop_empty_columns(mgi_timed_rows *self) {
    const mgpt_table *table = self->table;
    const size_t rows = self->lines.count, channels = self->channels;
    double *values = self->values.items;
    size_t kept = 0;
    for (size_t channel = 0; channel < channels; channel++) {
        size_t row = 0;
        while (row < rows && isnan(values[row * channels + channel])) row++;
        if (row < rows) {
            self->columns[kept++] = channel;
        } else if (table->options.columns.count > 0 || (kept == 0 && channel + 1 == channels)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no value in the column '%s'", table->name,
                             table->layout.columns[table->layout.channels[channel]].name);
        }
    }
    for (size_t i = 0; i < rows * kept; i++) values[i] = values[i / kept * channels + self->columns[i % kept]];
    for (size_t i = 0; i < kept; i++) self->columns[i] = table->layout.channels[self->columns[i]];
    self->channels = kept;
    return MGPT_OK;
}

/* ---- The order of the rows ---- */

static int compare_stamps(const void *left, const void *right) {
    const mgi_stamp *a = left, *b = right;
    if (a->series != b->series) return a->series < b->series ? -1 : 1;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static bool agree(const mgi_timed_rows *self, size_t row, size_t other) {
    const double *a = mgi_row_values(self, row), *b = mgi_row_values(self, other);
    for (size_t c = 0; c < self->channels; c++) {
        if (a[c] != b[c] && !(isnan(a[c]) && isnan(b[c]))) return false;
    }
    return true;
}

size_t mgi_count_series_rows(const mgi_ordering *order, size_t first) {
    const mgi_stamp *stamps = order->stamps.items;
    size_t end = first;
    while (end < order->stamps.count && stamps[end].series == stamps[first].series) end++;
    return end - first;
}

/* Rows at another step may be totals over another time, and would leave most of the grid empty. */
static void drop_old_steps(mgi_ordering *order) {
    mgi_stamp *stamps = order->stamps.items;
    size_t kept = 0;
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        count = mgi_count_series_rows(order, first);
        const size_t old = mgi_count_rows_of_old_step(stamps + first, count, order->latest.count == 1);
        memmove(stamps + kept, stamps + first + old, (count - old) * sizeof *stamps);
        kept += count - old;
    }
    order->old_step_rows = order->stamps.count - kept;
    order->stamps.count = kept;
}

/* Sorts the rows, keeps the first of those that share a time, and finds their spacing. */
static mgpt_status arrange(const mgi_timed_rows *self, mgi_ordering *order) {
    mgi_stamp *stamps = order->stamps.items;
    qsort(stamps, order->stamps.count, sizeof *stamps, compare_stamps);
    size_t kept = 1;
    for (size_t i = 1; i < order->stamps.count; i++) {
        const mgi_stamp before = stamps[kept - 1], stamp = stamps[i];
        if (stamp.series != before.series || stamp.time != before.time) {
            order->rises += stamp.series == before.series && stamp.row > before.row;
            order->falls += stamp.series == before.series && stamp.row < before.row;
            stamps[kept++] = stamp;
        } else if (agree(self, before.row, stamp.row) ||
                   mgi_may_be_clock_change(mgi_latest_style(order, stamp.series), stamp.time, MGI_CLOCK_BACK)) {
            order->repeats++;
        } else if (order->clashes++ == 0) {
            order->clash[0] = before.row;
            order->clash[1] = stamp.row;
        }
    }
    order->stamps.count = kept;
    if (!self->table->is_timed) return MGPT_OK;
    drop_old_steps(order);
    const char *date = mgi_latest_style(order, 0)->date;
    bool are_dates = date ? *date != '\0' : self->table->layout.unix_unit == 1;
    for (size_t i = 0; i < order->stamps.count && !date; i++) are_dates &= mgi_unix_unit(stamps[i].time) == 1;
    return mgi_find_spacing(self->table->context, stamps, order->stamps.count, are_dates, &order->spacing);
}

static size_t disorder(const mgi_ordering *order) {
    return size_min(order->rises, order->falls) + order->spacing.uneven + order->old_step_rows;
}

static mgpt_status refuse_clash(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const size_t *lines = self->lines.items;
    const bool is_common = order->clashes > 1 && 10 * order->clashes >= self->lines.count;
    const char *column = is_common && !table->options.by ? mgi_guess_by_column(table) : NULL;
    const char *advice = column      ? "for one series to each of its names, give --by "
                         : is_common ? "if several columns together name a series, join them into one for --by"
                                     : "remove one";
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, lines %zu and %zu: the rows have the same %s but other values; %s%s%s",
                     table->name, lines[order->clash[0]], lines[order->clash[1]], table->layout.label_name, advice,
                     column ? column : "", is_common ? "; if the rows are one series, give --dates ignore" : "");
}

/* A mistyped year sorts its row to one end, far from the rest, and would move the forecast there. It shows as the only
 * row that is out of order, with a longer way to its neighbour than all the other rows span. */
static mgpt_status check_for_stray_row(const mgi_timed_rows *self, const mgi_stamp *stamps, size_t count) {
    enum { ROWS_THAT_SHOW_A_STRAY = 8 };
    const mgpt_table *table = self->table;
    const size_t last = count - 1;
    if (last < ROWS_THAT_SHOW_A_STRAY) return MGPT_OK;
    const double half = (stamps[last].time - stamps[0].time) / 2;
    const bool is_first = stamps[1].time - stamps[0].time > half;
    if (!is_first && stamps[last].time - stamps[last - 1].time <= half) return MGPT_OK;
    const size_t row = stamps[is_first ? 0 : last].row;
    size_t falls = 0, above = 0;
    for (size_t i = 0; i < count; i++) {
        falls += i > 0 && stamps[i].row < stamps[i - 1].row;
        above += stamps[i].row < row;
    }
    if (size_min(falls, last - falls) != 1 || above == 0 || above == last) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: the %s is out of order, and far %s than all the others; correct it, or sort the "
                     "table if it is right",
                     table->name, ((const size_t *)self->lines.items)[row], table->layout.label_name,
                     is_first ? "earlier" : "later");
}

static bool has_sparse_series(const mgi_ordering *order) {
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        count = mgi_count_series_rows(order, first);
        if (mgi_is_sparse((const mgi_stamp *)order->stamps.items + first, count, &order->spacing)) return true;
    }
    return false;
}

static mgpt_status check_each_series(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const bool has_sparse = table->options.by && order->spacing.step > 0 && has_sparse_series(order);
    void *name = json_object_iter(self->indices);
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        const mgi_stamp *stamps = (const mgi_stamp *)order->stamps.items + first;
        count = mgi_count_series_rows(order, first);
        MGPT_TRY(check_for_stray_row(self, stamps, count));
        if (table->options.by && mgi_has_own_step(stamps, count, &order->spacing, has_sparse)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the series '%s' has another step than most rows, as months have among "
                             "days; put the series of each step in a table of their own",
                             table->name, ((const size_t *)self->lines.items)[stamps->row], json_object_iter_key(name));
        }
        name = json_object_iter_next(self->indices, name);
    }
    return MGPT_OK;
}

/* Under a fiscal year's number, the months run on while the year stands still at January and moves later. Sorting by
 * such dates would put part of each year twelve months off. The stamps are still in the table's order. */
static mgpt_status check_for_fiscal_months(const mgi_timed_rows *self, const mgi_ordering *order) {
    const mgpt_table *table = self->table;
    const mgi_stamp *stamps = order->stamps.items;
    if (table->layout.label_kind != MGI_CALENDAR_LABEL || !table->is_timed) return MGPT_OK;
    size_t january = 0, leaps = 0, others = 0;
    for (size_t i = 1; i < order->stamps.count; i++) {
        const long apart = mgi_day_of(stamps[i].time).months - mgi_day_of(stamps[i - 1].time).months;
        if (apart == -11 && january == 0) january = i;
        leaps += apart == 13;
        others += apart != 0 && (apart - 1) % 12 != 0;
    }
    if (january == 0 || (leaps == 0 && table->options.by) || 10 * others > order->stamps.count) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: January follows December in the same year, as in a fiscal year; write calendar "
                     "years, or give --dates ignore",
                     table->name, ((const size_t *)self->lines.items)[january]);
}

/* Where 01/02/2024 can be read both ways, the right way leaves the rows in better order and more evenly spaced. */
static mgpt_status choose_order(mgi_timed_rows *self, const mgi_ordering **chosen) {
    const mgpt_table *table = self->table;
    mgi_ordering *first = &self->orders[!table->readings[0].possible],
                 *second = &self->orders[table->readings[1].possible];
    MGPT_TRY(check_for_fiscal_months(self, first));
    MGPT_TRY(arrange(self, first));
    *chosen = first;
    if (mgi_latest_style(first, 0)->date != mgi_latest_style(second, 0)->date) {
        MGPT_TRY(arrange(self, second));
        if (disorder(second) < disorder(first)) *chosen = second;
        if (disorder(second) == disorder(first) && !first->clashes) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the dates from here on may have the day or the month first; give --dates "
                             "dmy or --dates mdy",
                             table->name, table->sample->data[0].line);
        }
    }
    return (*chosen)->clashes ? refuse_clash(self, *chosen) : check_each_series(self, *chosen);
}

mgpt_status mgi_read_timed_rows(mgpt_table *table, mgi_timed_rows *self) {
    self->table = table;
    self->channels = table->layout.channel_count;
    self->columns = mgpt_allocate(table->context, self->channels, sizeof *self->columns);
    if (!self->columns) return MGPT_ERROR_MEMORY;
    self->indices = json_object();
    MGPT_TRY(read_rows(self));
    MGPT_TRY(drop_empty_columns(self));
    return choose_order(self, &self->order);
}

void mgi_release_timed_rows(mgi_timed_rows *self) {
    for (int i = 0; i < MGI_DATE_ORDERS; i++) {
        mgpt_free(self->orders[i].stamps.items);
        mgpt_free(self->orders[i].latest.items);
    }
    mgpt_free(self->values.items);
    mgpt_free(self->lines.items);
    mgpt_free(self->columns);
    json_decref(self->indices);
}
