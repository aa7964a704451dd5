#include <minigpt/time_grid.h>

#include "core/array.h"
#include "core/json.h"
#include "core/sizes.h"
#include "data/table/cells.h"
#include "data/table/table_parts.h"
#include "series/spacing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(mgpt_label) == MGI_DATE_SIZE, "a label holds any date");

struct mgpt_time_grid {
    mgpt_time_grid_info info;
    json_t *indices; /* Maps each name to its series, and owns the names. */
    const char **names;
    mgpt_series *series;
    size_t *columns, channels;
    mgi_array values, times; /* The rows of all series, one after another, and the time of each. */
    mgi_spacing spacing;
    mgi_date_style style; /* That of the latest date; its `date` is NULL for a counter. */
};

/* The table's rows under one order of day and month. */
typedef struct ordering {
    mgi_array stamps;
    mgi_date_style style;
    double latest;
    size_t rises, falls;     /* How often the time rises and falls from one row of a series to its next in the table. */
    size_t repeats, clashes; /* Rows that share a time with another and agree with it, and those that differ. */
    size_t clash[2];         /* The first pair that differs. */
    mgi_spacing spacing;
} ordering;

/* What is needed only while the table is read. */
typedef struct loading {
    mgpt_table *table;
    mgpt_time_grid *grid;
    mgi_array values, lines; /* In the table's order, with all its channels. */
    ordering orders[MGI_DATE_ORDERS];
} loading;

static const double *values_of(const loading *self, size_t row) {
    return (const double *)self->values.items + row * self->grid->channels;
}

static mgpt_status find_series(mgpt_time_grid *grid, const char *name, size_t *index) {
    const json_t *known = json_object_get(grid->indices, name);
    *index = known ? (size_t)json_integer_value(known) : json_object_size(grid->indices);
    return known ? MGPT_OK : mgi_json_set(grid->indices, name, json_integer((json_int_t)*index));
}

static mgpt_status read_rows(loading *self) {
    mgpt_table *table = self->table;
    for (;;) {
        mgpt_table_row row;
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) break;
        mgi_stamp stamp = {.row = self->lines.count};
        MGPT_TRY(find_series(self->grid, mgi_cell(table->record, table->layout.by), &stamp.series));
        MGPT_TRY(mgi_array_append(table->context, &self->values, row.values, self->grid->channels, sizeof(double)));
        MGPT_TRY(mgi_array_append(table->context, &self->lines, &row.line, 1, sizeof row.line));
        for (int i = 0; i < MGI_DATE_ORDERS; i++) {
            const mgi_label_reading *reading = &table->readings[i];
            ordering *order = &self->orders[i];
            if (!reading->possible) continue;
            stamp.time = table->is_timed ? reading->time : (double)stamp.row;
            stamp.zone = reading->style.zone_seconds;
            if (stamp.row == 0 || stamp.time > order->latest) order->latest = stamp.time, order->style = reading->style;
            MGPT_TRY(mgi_array_append(table->context, &order->stamps, &stamp, 1, sizeof stamp));
        }
    }
    return self->lines.count ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no rows left to read", table->name);
}

static mgpt_status drop_empty_columns(loading *self) {
    const mgpt_table *table = self->table;
    mgpt_time_grid *grid = self->grid;
    const size_t rows = self->lines.count, channels = grid->channels;
    double *values = self->values.items;
    size_t kept = 0;
    for (size_t channel = 0; channel < channels; channel++) {
        size_t row = 0;
        while (row < rows && isnan(values[row * channels + channel])) row++;
        if (row < rows) {
            grid->columns[kept++] = channel;
        } else if (table->options.columns.count > 0 || (kept == 0 && channel + 1 == channels)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no value in the column '%s'", table->name,
                             table->layout.columns[table->layout.channels[channel]].name);
        }
    }
    for (size_t i = 0; i < rows * kept; i++) values[i] = values[i / kept * channels + grid->columns[i % kept]];
    for (size_t i = 0; i < kept; i++) grid->columns[i] = table->layout.channels[grid->columns[i]];
    grid->channels = kept;
    return MGPT_OK;
}

/* ---- The order of the rows ---- */

static int compare_stamps(const void *left, const void *right) {
    const mgi_stamp *a = left, *b = right;
    if (a->series != b->series) return a->series < b->series ? -1 : 1;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static bool agree(const loading *self, size_t row, size_t other) {
    const double *a = values_of(self, row), *b = values_of(self, other);
    for (size_t c = 0; c < self->grid->channels; c++) {
        if (a[c] != b[c] && !(isnan(a[c]) && isnan(b[c]))) return false;
    }
    return true;
}

/* Whether a local clock may show this time twice, as it does early on a Sunday at the end of summer time. */
static bool may_come_twice(const mgi_date_style *style, double time) {
    if (!style->date || !*style->date || !*style->clock || *style->zone) return false;
    const mgi_day day = mgi_day_of(time);
    const long month = day.months % 12 + 1;
    return day.weekday == 6 && day.clock >= 3600 && day.clock < 4 * 3600 && (month == 4 || month == 10 || month == 11);
}

/* Sorts the rows, keeps the first of those that share a time, and finds their spacing. */
static mgpt_status arrange(const loading *self, ordering *order) {
    mgi_stamp *stamps = order->stamps.items;
    qsort(stamps, order->stamps.count, sizeof *stamps, compare_stamps);
    size_t kept = 1;
    for (size_t i = 1; i < order->stamps.count; i++) {
        const mgi_stamp before = stamps[kept - 1], stamp = stamps[i];
        if (stamp.series != before.series || stamp.time != before.time) {
            order->rises += stamp.series == before.series && stamp.row > before.row;
            order->falls += stamp.series == before.series && stamp.row < before.row;
            stamps[kept++] = stamp;
        } else if (agree(self, before.row, stamp.row) || may_come_twice(&order->style, stamp.time)) {
            order->repeats++;
        } else if (order->clashes++ == 0) {
            order->clash[0] = before.row;
            order->clash[1] = stamp.row;
        }
    }
    order->stamps.count = kept;
    if (!self->table->is_timed) return MGPT_OK;
    bool are_dates = order->style.date ? *order->style.date != '\0' : self->table->layout.unix_unit == 1;
    for (size_t i = 0; i < kept && !order->style.date; i++) are_dates &= mgi_unix_unit(stamps[i].time) == 1;
    return mgi_find_spacing(self->table->context, stamps, kept, are_dates, &order->spacing);
}

static size_t disorder(const ordering *order) {
    return (order->rises < order->falls ? order->rises : order->falls) + order->spacing.uneven;
}

static mgpt_status refuse_clash(const loading *self, const ordering *order) {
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
static mgpt_status check_for_stray_row(const loading *self, const ordering *order) {
    enum { ROWS_THAT_SHOW_A_STRAY = 8 };
    const mgpt_table *table = self->table;
    const mgi_stamp *stamps = order->stamps.items;
    const size_t last = order->stamps.count - 1;
    if (table->options.by || last < ROWS_THAT_SHOW_A_STRAY || size_min(order->rises, order->falls) != 1) return MGPT_OK;
    const double half = (stamps[last].time - stamps[0].time) / 2;
    const bool is_first = stamps[1].time - stamps[0].time > half;
    if (!is_first && stamps[last].time - stamps[last - 1].time <= half) return MGPT_OK;
    const size_t row = stamps[is_first ? 0 : last].row;
    if (row == 0 || row + 1 == self->lines.count) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: the %s is out of order, and far %s than all the others; correct it, or sort the "
                     "table if it is right",
                     table->name, ((const size_t *)self->lines.items)[row], table->layout.label_name,
                     is_first ? "earlier" : "later");
}

/* Where 01/02/2024 can be read both ways, the right way leaves the rows in better order and more evenly spaced. */
static mgpt_status choose_order(loading *self, const ordering **chosen) {
    const mgpt_table *table = self->table;
    ordering *first = &self->orders[!table->readings[0].possible], *second = &self->orders[table->readings[1].possible];
    MGPT_TRY(arrange(self, first));
    *chosen = first;
    if (first->style.date != second->style.date) {
        MGPT_TRY(arrange(self, second));
        if (disorder(second) < disorder(first)) *chosen = second;
        if (disorder(second) == disorder(first) && !first->clashes) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the dates from here on may have the day or the month first; give --dates "
                             "dmy or --dates mdy",
                             table->name, table->sample->data[0].line);
        }
    }
    return (*chosen)->clashes ? refuse_clash(self, *chosen) : check_for_stray_row(self, *chosen);
}

/* ---- The grid ---- */

static size_t count_blanks(const loading *self, mgi_stamp stamp) {
    size_t blanks = 0;
    for (size_t c = 0; c < self->grid->channels; c++) blanks += isnan(values_of(self, stamp.row)[c]) != 0;
    return blanks;
}

/* How many of a series' rows come before those that wait to be forecast. These are blank, but for what is known ahead,
 * such as a price. A column that is blank for a quarter of the rows has ended, and is not waited for. */
static size_t count_history(const loading *self, const mgi_stamp *stamps, size_t count) {
    const size_t channels = self->grid->channels;
    while (count > 1 && count_blanks(self, stamps[count - 1]) == channels) count--;
    size_t filled = count;
    while (filled > 0 && (isnan(*values_of(self, stamps[filled - 1].row)) ||
                          2 * count_blanks(self, stamps[filled - 1]) >= channels)) {
        filled--;
    }
    return self->grid->info.has_times && 4 * (count - filled) <= count ? filled : count;
}

/* Appends a row. With no `values` all its readings are missing. */
static mgpt_status add_row(const loading *self, mgpt_series *series, double time, const double *values) {
    mgpt_time_grid *grid = self->grid;
    MGPT_TRY(mgi_array_append(self->table->context, &grid->times, &time, 1, sizeof time));
    for (size_t c = 0; c < grid->channels; c++) {
        const double value = values ? values[c] : (double)NAN;
        MGPT_TRY(mgi_array_append(self->table->context, &grid->values, &value, 1, sizeof value));
        grid->info.missing_cells += values && isnan(value);
    }
    grid->info.absent_rows += !values;
    series->rows++;
    return MGPT_OK;
}

static mgpt_status place_series(const loading *self, const mgi_stamp *stamps, size_t count) {
    mgpt_time_grid *grid = self->grid;
    const mgi_spacing *spacing = &grid->spacing;
    mgpt_series *series = &grid->series[stamps[0].series];
    const size_t used = count_history(self, stamps, count);
    grid->info.blank_rows += count - used;
    double last = 0;
    for (size_t i = 0; i < used; i++) {
        const double time = grid->info.has_times ? stamps[i].time + mgi_clock_shift(spacing, stamps[i].zone) : last + 1;
        if (!mgi_is_open(spacing, time) && (series->rows > 0 || i + 1 < used)) {
            grid->info.closed_rows++;
            continue;
        }
        for (size_t absent = series->rows ? mgi_count_absent(spacing, last, time) : 0; absent > 0; absent--) {
            last = mgi_next_time(spacing, last);
            MGPT_TRY(add_row(self, series, last, NULL));
        }
        MGPT_TRY(add_row(self, series, time, values_of(self, stamps[i].row)));
        last = time;
    }
    return MGPT_OK;
}

static mgpt_status place(const loading *self, const ordering *order) {
    mgpt_time_grid *grid = self->grid;
    const size_t count = json_object_size(grid->indices);
    grid->series = mgpt_allocate(self->table->context, count, sizeof *grid->series);
    grid->names = mgpt_allocate(self->table->context, count, sizeof *grid->names);
    if (!grid->series || !grid->names) return MGPT_ERROR_MEMORY;
    const bool counts_years = mgi_is_alike(self->table->layout.label_name, "year") && !order->style.date;
    grid->info = (mgpt_time_grid_info){grid->series,
                                       grid->names,
                                       count,
                                       grid->columns,
                                       .season = counts_years ? 1 : order->spacing.season,
                                       .has_times = order->spacing.step > 0,
                                       .was_sorted = order->falls > 0,
                                       .is_irregular = order->spacing.is_irregular,
                                       .repeated_rows = order->repeats};
    grid->spacing = order->spacing;
    if (grid->info.has_times) grid->style = order->style;
    if (!grid->info.has_times) grid->spacing.step = 1;

    const mgi_stamp *stamps = order->stamps.items;
    for (size_t first = 0, end = 0; first < order->stamps.count; first = end) {
        while (end < order->stamps.count && stamps[end].series == stamps[first].series) end++;
        MGPT_TRY(place_series(self, stamps + first, end - first));
    }
    const double *values = grid->values.items;
    void *name = json_object_iter(grid->indices);
    for (size_t i = 0; i < count; i++, name = json_object_iter_next(grid->indices, name)) {
        grid->names[i] = json_object_iter_key(name);
        grid->series[i].values = values;
        grid->series[i].channels = grid->channels;
        values += grid->series[i].rows * grid->channels;
    }
    return MGPT_OK;
}

static mgpt_status load(loading *self) {
    mgpt_time_grid *grid = self->grid;
    grid->channels = self->table->layout.channel_count;
    grid->columns = mgpt_allocate(self->table->context, grid->channels, sizeof *grid->columns);
    if (!grid->columns) return MGPT_ERROR_MEMORY;
    grid->indices = json_object();
    const ordering *order = NULL;
    MGPT_TRY(read_rows(self));
    MGPT_TRY(drop_empty_columns(self));
    MGPT_TRY(choose_order(self, &order));
    return place(self, order);
}

mgpt_status mgpt_time_grid_read(mgpt_table *table, mgpt_time_grid **grid) {
    MGPT_REQUIRE(table && grid, "table and grid must not be NULL");
    MGPT_REQUIRE(table->options.form == MGPT_TABLE_SERIES, "%s was not opened as MGPT_TABLE_SERIES", table->name);
    loading self = {.table = table, .grid = mgpt_allocate(table->context, 1, sizeof *self.grid)};
    const mgpt_status status = self.grid ? load(&self) : MGPT_ERROR_MEMORY;
    for (int i = 0; i < MGI_DATE_ORDERS; i++) mgpt_free(self.orders[i].stamps.items);
    mgpt_free(self.values.items);
    mgpt_free(self.lines.items);
    if (status != MGPT_OK) mgpt_time_grid_destroy(self.grid);
    *grid = status == MGPT_OK ? self.grid : NULL;
    return status;
}

void mgpt_time_grid_destroy(mgpt_time_grid *grid) {
    if (!grid) return;
    json_decref(grid->indices);
    mgpt_free((void *)grid->names);
    mgpt_free(grid->series);
    mgpt_free(grid->columns);
    mgpt_free(grid->values.items);
    mgpt_free(grid->times.items);
    mgpt_free(grid);
}

mgpt_time_grid_info mgpt_time_grid_get_info(const mgpt_time_grid *grid) { return grid->info; }

static void write_label(const mgpt_time_grid *grid, double time, mgpt_label *label) {
    if (grid->style.date) {
        mgi_format_date(time - mgi_clock_shift(&grid->spacing, grid->style.zone_seconds), &grid->style, label->text);
        return;
    }
    snprintf(label->text, sizeof label->text, fabs(time) < 1e12 || fabs(time) > 1e30 ? "%.12g" : "%.0f", time);
    char *comma = strchr(label->text, ','); /* It is the decimal mark of the host's locale. */
    if (comma) *comma = '.';
}

mgpt_status mgpt_time_grid_label(const mgpt_time_grid *grid, size_t series, size_t first, size_t count,
                                 mgpt_label *labels) {
    MGPT_REQUIRE(grid && labels, "grid and labels must not be NULL");
    MGPT_REQUIRE(series < grid->info.series_count && first <= grid->series[series].rows,
                 "the grid has no row %zu in series %zu", first, series);
    const mgpt_series own = grid->series[series];
    const size_t rows_before = (size_t)(own.values - (const double *)grid->values.items) / own.channels;
    const double *times = (const double *)grid->times.items + rows_before;
    mgi_spacing spacing = grid->spacing;
    mgi_follow_own_day(&spacing, times, own.rows);
    double time = times[own.rows - 1];
    for (size_t i = 0; i < count; i++) {
        time = first + i < own.rows ? times[first + i] : mgi_next_time(&spacing, time);
        write_label(grid, time, &labels[i]);
    }
    return MGPT_OK;
}
