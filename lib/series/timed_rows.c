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

/* Under two weeks cannot show a gap that repeats. */
static bool may_count_days(const mgi_ordering *order) {
    const mgi_stamp *stamps = order->stamps.items;
    double least = stamps->time, most = least;
    for (size_t i = 0; i < order->stamps.count; i++) {
        if (stamps[i].time != floor(stamps[i].time) || fabs(stamps[i].time) > 1e9) return false;
        least = fmin(least, stamps[i].time), most = fmax(most, stamps[i].time);
    }
    return order->spacing.uneven > 0 && order->spacing.step < 7 && most - least >= 14;
}

/* A plain counter with gaps is taken for days if, as dates, it shows closed days of the week. */
static mgpt_status try_counter_as_days(mgpt_context *context, mgi_ordering *order) {
    const mgi_time_scale *days = &mgi_serial_days;
    mgi_stamp *stamps = order->stamps.items, *end = stamps + order->stamps.count;
    for (mgi_stamp *stamp = stamps; stamp < end; stamp++) mgi_count_to_time(days, stamp->time, 0, &stamp->time);
    mgi_spacing daily;
    MGPT_TRY(mgi_find_spacing(context, stamps, order->stamps.count, true, &daily));
    if (daily.slots) {
        order->spacing = daily;
        for (size_t i = 0; i < order->latest.count; i++)
            ((mgi_label_reading *)order->latest.items)[i].style.scale = days;
    } else {
        for (mgi_stamp *stamp = stamps; stamp < end; stamp++) stamp->time = mgi_time_to_count(days, stamp->time);
    }
    return MGPT_OK;
}

static double local_midnight(mgi_stamp stamp) {
    return floor((stamp.time + stamp.zone) / MGI_DAY_SECONDS) * MGI_DAY_SECONDS;
}

/* Whether there is one row a day at no set time, as when a till is closed or a meter is read by hand. */
static bool is_loosely_daily(const mgi_ordering *order) {
    enum { STEPS_THAT_SHOW_IT = 7, LOOSE_SECONDS = 60 };
    const mgi_stamp *stamps = order->stamps.items;
    size_t steps = 0, daily = 0, loose = 0;
    for (size_t i = 1; i < order->stamps.count; i++) {
        if (stamps[i].series != stamps[i - 1].series) continue;
        const double days = (local_midnight(stamps[i]) - local_midnight(stamps[i - 1])) / MGI_DAY_SECONDS;
        if (days < 1) return false;
        steps++;
        daily += days == 1;
        loose += fabs(remainder(stamps[i].time - stamps[i - 1].time, order->spacing.step)) > LOOSE_SECONDS;
    }
    return steps >= STEPS_THAT_SHOW_IT && 2 * daily > steps && 2 * loose > steps;
}

static mgpt_status keep_only_days(mgpt_context *context, mgi_ordering *order) {
    mgi_stamp *stamps = order->stamps.items;
    for (size_t i = 0; i < order->stamps.count; i++) stamps[i].time = local_midnight(stamps[i]), stamps[i].zone = 0;
    for (size_t i = 0; i < order->latest.count; i++) {
        mgi_date_style *style = &((mgi_label_reading *)order->latest.items)[i].style;
        *style = (mgi_date_style){.date = style->date, .clock = "", .scale = style->scale};
    }
    return mgi_find_spacing(context, stamps, order->stamps.count, true, &order->spacing);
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
    mgpt_context *context = self->table->context;
    const mgi_date_style *style = mgi_latest_style(order, 0);
    MGPT_TRY(mgi_find_spacing(context, stamps, order->stamps.count, mgi_has_calendar(style), &order->spacing));
    if (mgi_has_calendar(style)) return is_loosely_daily(order) ? keep_only_days(context, order) : MGPT_OK;
    return !style->date && may_count_days(order) ? try_counter_as_days(context, order) : MGPT_OK;
}

static size_t disorder(const mgi_ordering *order) {
    return size_min(order->rises, order->falls) + order->spacing.uneven + order->old_step_rows;
}

/* Where 01/02/2024 can be read both ways, the right way leaves the rows in better order and more evenly spaced. */
static mgpt_status choose_order(mgi_timed_rows *self, const mgi_ordering **chosen) {
    const mgpt_table *table = self->table;
    mgi_ordering *first = &self->orders[!table->readings[0].possible],
                 *second = &self->orders[table->readings[1].possible];
    MGPT_TRY(mgi_check_for_fiscal_months(self, first));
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
    return mgi_check_arranged_rows(self, *chosen);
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
