#include <minigpt/time_grid.h>

#include "core/sizes.h"
#include "data/table/cells.h"
#include "series/readings.h"
#include "series/timed_rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(mgpt_label) == MGI_DATE_SIZE, "a label holds any date");

struct mgpt_time_grid {
    mgpt_time_grid_info info;
    json_t *indices; /* Maps each name to its series, and owns the names. */
    const char **names;
    mgpt_series *series;
    size_t *columns;
    mgi_array values, times; /* The rows of all series, one after another, and the time of each. */
    mgi_spacing spacing;
    mgi_date_style *styles; /* That of each series' latest date; its `date` is NULL for a number. */
};

/* ---- Where the history ends ---- */

/* What one channel of a series has held. */
typedef struct filling {
    size_t rows;  /* How many rows it takes to hold all its readings. */
    bool varies;  /* Whether any two of them differ. */
    bool is_plan; /* Whether it could be known ahead. */
} filling;

/* A plan, like a flag or a price, mostly repeats one of its last two values. So does rain, but a new amount of that
 * is gone after a row, and there are many. */
static filling look_at_channel(const mgi_timed_rows *rows, const mgi_stamp *stamps, size_t count, size_t channel) {
    enum { REMEMBERED = 8 };
    filling found = {0};
    size_t readings = 0, fresh = 0, kinds = 0, passing = 0;
    double last = NAN, other = NAN, seen[REMEMBERED];
    bool was_new = false;
    for (size_t i = 0; i < count; i++) {
        const double value = mgi_row_values(rows, stamps[i].row)[channel];
        if (isnan(value)) continue;
        found.rows = i + 1, readings++;
        passing += was_new && value != last;
        was_new = true;
        for (size_t k = 0; k < size_min(kinds, REMEMBERED); k++) was_new &= seen[k] != value;
        if (was_new) seen[kinds++ % REMEMBERED] = value;
        if (value == last) continue;
        fresh += value != other;
        other = last, last = value;
    }
    found.varies = kinds > 1;
    found.is_plan = fresh <= 2 + readings / 5 && (kinds <= REMEMBERED || 2 * passing < kinds);
    return found;
}

/* Last rows wait to be forecast if they hold nothing but plans, and are at most a quarter of the rows. */
static size_t count_history(const mgi_timed_rows *rows, const mgi_stamp *stamps, size_t count,
                            mgpt_time_grid_info *info) {
    size_t filled = 1, measured = 0, planned = 0;
    for (size_t c = 0; c < rows->channels; c++) {
        const filling own = look_at_channel(rows, stamps, count, c);
        filled = size_max(filled, own.rows);
        if (own.varies) planned = size_max(planned, own.rows);
        if (!own.is_plan) measured = size_max(measured, own.rows);
    }
    if (!info->has_times || 4 * (filled - measured) > filled) return filled;
    info->planned_rows += planned - measured;
    return measured;
}

/* ---- Placing the rows ---- */

/* Appends a row. With no `values` all its readings are missing. */
static mgpt_status add_row(mgpt_context *context, mgpt_time_grid *grid, mgpt_series *series, double time,
                           const double *values) {
    MGPT_TRY(mgi_array_append(context, &grid->times, &time, 1, sizeof time));
    for (size_t c = 0; c < series->channels; c++) {
        const double value = values ? values[c] : (double)NAN;
        MGPT_TRY(mgi_array_append(context, &grid->values, &value, 1, sizeof value));
        grid->info.missing_cells += values && isnan(value);
    }
    grid->info.absent_rows += !values;
    series->rows++;
    return MGPT_OK;
}

static mgpt_status place_series(const mgi_timed_rows *rows, const mgi_stamp *stamps, size_t count,
                                mgpt_time_grid *grid) {
    mgpt_context *context = rows->table->context;
    const mgi_spacing *spacing = &grid->spacing;
    mgpt_series *series = &grid->series[stamps[0].series];
    *series = (mgpt_series){.channels = rows->channels};
    const size_t used = count_history(rows, stamps, count, &grid->info);
    grid->info.blank_rows += count - used;
    double last = 0;
    for (size_t i = 0; i < used; i++) {
        const double time = grid->info.has_times ? stamps[i].time + mgi_clock_shift(spacing, stamps[i].zone) : last + 1;
        if (!mgi_is_open(spacing, time) && (series->rows > 0 || i + 1 < used)) {
            grid->info.closed_rows++;
            continue;
        }
        /* A local clock repeats an hour in autumn. */
        if (series->rows > 0 && time <= last) {
            grid->info.repeated_rows++;
            continue;
        }
        for (size_t absent = series->rows ? mgi_count_absent(spacing, last, time) : 0; absent > 0; absent--) {
            last = mgi_next_time(spacing, last);
            MGPT_TRY(add_row(context, grid, series, last, NULL));
        }
        MGPT_TRY(add_row(context, grid, series, time, mgi_row_values(rows, stamps[i].row)));
        last = time;
    }
    return MGPT_OK;
}

/* Fills the grid afresh. `is_local` makes plain steps follow the local clock, and not UTC. */
static mgpt_status place(const mgi_timed_rows *rows, bool is_local, mgpt_time_grid *grid) {
    const mgi_ordering *order = rows->order;
    const bool counts_years = mgi_is_alike(rows->table->layout.label_name, "year") && !mgi_latest_style(order, 0)->date;
    grid->info = (mgpt_time_grid_info){grid->series,
                                       grid->names,
                                       order->latest.count,
                                       grid->columns,
                                       .season = counts_years ? 1 : order->spacing.season,
                                       .has_times = order->spacing.step > 0,
                                       .was_sorted = order->falls > 0,
                                       .is_irregular = order->spacing.is_irregular,
                                       .repeated_rows = order->repeats,
                                       .old_step_rows = order->old_step_rows};
    grid->spacing = order->spacing;
    grid->spacing.is_local = is_local;
    if (!grid->info.has_times) grid->spacing.step = 1;

    grid->values.count = grid->times.count = 0;
    for (size_t first = 0, count; first < order->stamps.count; first += count) {
        count = mgi_count_series_rows(order, first);
        MGPT_TRY(place_series(rows, (const mgi_stamp *)order->stamps.items + first, count, grid));
    }
    const double *values = grid->values.items;
    for (size_t i = 0; i < grid->info.series_count; i++) {
        grid->series[i].values = values;
        values += grid->series[i].rows * rows->channels;
    }
    return MGPT_OK;
}

/* ---- Which clock the readings follow ---- */

static bool has_clock_change(const mgi_ordering *order) {
    const mgi_stamp *stamps = order->stamps.items;
    for (size_t i = 1; i < order->stamps.count; i++) {
        if (stamps[i].series == stamps[i - 1].series && stamps[i].zone != stamps[i - 1].zone) return true;
    }
    return false;
}

/* How badly the seasons repeat: the logarithms of each channel's mean change over a season, summed. */
static double seasonal_misfit(const mgpt_time_grid *grid) {
    const size_t season = grid->info.season;
    double misfit = 0;
    for (const mgpt_series *series = grid->series; series < grid->series + grid->info.series_count; series++) {
        for (size_t c = 0; c < series->channels; c++) {
            double sum = 0, count = 0;
            for (size_t row = season; row < series->rows; row++) {
                const double change = mgi_reading_at(*series, row, c) - mgi_reading_at(*series, row - season, c);
                if (!isnan(change)) sum += fabs(change), count++;
            }
            if (count > 0) misfit += log(sum / count + 1e-300);
        }
    }
    return misfit;
}

/* People follow the local clock when it changes, but the sun and many machines do not. So both are tried. */
static mgpt_status place_by_best_clock(const mgi_timed_rows *rows, mgpt_time_grid *grid) {
    MGPT_TRY(place(rows, false, grid));
    if (grid->info.season < 2 || !has_clock_change(rows->order)) return MGPT_OK;
    const double universal_misfit = seasonal_misfit(grid);
    MGPT_TRY(place(rows, true, grid));
    return seasonal_misfit(grid) < universal_misfit ? MGPT_OK : place(rows, false, grid);
}

/* ---- The grid ---- */

static mgpt_status build(mgi_timed_rows *rows, mgpt_time_grid *grid) {
    mgpt_context *context = rows->table->context;
    const size_t count = rows->order->latest.count;
    grid->indices = json_incref(rows->indices);
    grid->columns = rows->columns;
    rows->columns = NULL;
    grid->series = mgpt_allocate(context, count, sizeof *grid->series);
    grid->names = mgpt_allocate(context, count, sizeof *grid->names);
    grid->styles = mgpt_allocate(context, count, sizeof *grid->styles);
    if (!grid->series || !grid->names || !grid->styles) return MGPT_ERROR_MEMORY;
    void *name = json_object_iter(grid->indices);
    for (size_t i = 0; i < count; i++, name = json_object_iter_next(grid->indices, name)) {
        grid->names[i] = json_object_iter_key(name);
        if (rows->order->spacing.step > 0) grid->styles[i] = *mgi_latest_style(rows->order, i);
    }
    return place_by_best_clock(rows, grid);
}

mgpt_status mgpt_time_grid_read(mgpt_table *table, mgpt_time_grid **grid) {
    MGPT_REQUIRE(table && grid, "table and grid must not be NULL");
    MGPT_REQUIRE(table->options.form == MGPT_TABLE_SERIES, "%s was not opened as MGPT_TABLE_SERIES", table->name);
    mgi_timed_rows rows = {0};
    mgpt_time_grid *self = mgpt_allocate(table->context, 1, sizeof *self);
    mgpt_status status = self ? mgi_read_timed_rows(table, &rows) : MGPT_ERROR_MEMORY;
    if (status == MGPT_OK) status = build(&rows, self);
    mgi_release_timed_rows(&rows);
    if (status != MGPT_OK) mgpt_time_grid_destroy(self);
    *grid = status == MGPT_OK ? self : NULL;
    return status;
}

void mgpt_time_grid_destroy(mgpt_time_grid *grid) {
    if (!grid) return;
    json_decref(grid->indices);
    mgpt_free((void *)grid->names);
    mgpt_free(grid->series);
    mgpt_free(grid->styles);
    mgpt_free(grid->columns);
    mgpt_free(grid->values.items);
    mgpt_free(grid->times.items);
    mgpt_free(grid);
}

mgpt_time_grid_info mgpt_time_grid_get_info(const mgpt_time_grid *grid) { return grid->info; }

static void write_label(const mgi_spacing *spacing, const mgi_date_style *style, double time, mgpt_label *label) {
    if (style->date) {
        mgi_format_date(time - mgi_clock_shift(spacing, style->zone_seconds), style, label->text);
        return;
    }
    if (style->scale) time = mgi_time_to_count(style->scale, time);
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
        /* A double holds a date to about a microsecond, and the errors of the steps must not add up. */
        if (mgi_has_calendar(&grid->styles[series])) time = round(time * 1e6) / 1e6;
        write_label(&spacing, &grid->styles[series], time, &labels[i]);
    }
    return MGPT_OK;
}
