#include "history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS_FOR_MEDIAN = 1001, DAYS_THAT_SHOW_WEEKENDS = 14 };

static mgpt_status grow(mgpt_context *context, double **values, size_t rows, size_t width) {
    double *larger = mgpt_reallocate(context, *values, rows, width * sizeof **values);
    if (!larger) return MGPT_ERROR_MEMORY;
    *values = larger;
    return MGPT_OK;
}

static mgpt_status read_rows(mgpt_context *context, cli_table *table, cli_history *self) {
    for (size_t capacity = 0;; self->rows++) {
        cli_row row;
        MGPT_TRY(cli_table_next(table, &row));
        if (!row.values) return MGPT_OK;
        if (self->rows == capacity) {
            capacity += capacity / 2 + 64;
            MGPT_TRY(grow(context, &self->values, capacity, self->channels));
            for (int i = 0; i < CLI_DATE_ORDERS; i++) MGPT_TRY(grow(context, &self->times[i], capacity, 1));
        }
        memcpy(self->values + self->rows * self->channels, row.values, self->channels * sizeof *row.values);
        for (int i = 0; i < CLI_DATE_ORDERS; i++) {
            self->times[i][self->rows] = table->readings[i].time;
            if (self->rows == 0) self->first_styles[i] = table->readings[i].style;
        }
    }
}

static mgpt_status drop_empty_columns(cli_table *table, cli_history *self) {
    cli_layout *layout = &table->layout;
    size_t sources[MGPT_MAX_CHANNELS];
    size_t kept = 0;
    for (size_t channel = 0; channel < self->channels; channel++) {
        size_t row = 0;
        while (row < self->rows && isnan(self->values[row * self->channels + channel])) row++;
        if (row < self->rows) {
            layout->channels[kept] = layout->channels[channel];
            sources[kept++] = channel;
            continue;
        }
        if (table->options.wanted.count > 0 || (kept == 0 && channel + 1 == self->channels)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no value in the column '%s'", table->name,
                             cli_channel_name(table, channel));
        }
        layout->columns[layout->channels[channel]].role = CLI_UNUSED;
        table->missing_cells -= self->rows;
    }
    for (size_t row = 0; row < self->rows && kept < self->channels; row++) {
        for (size_t i = 0; i < kept; i++)
            self->values[row * kept + i] = self->values[row * self->channels + sources[i]];
    }
    self->channels = layout->channel_count = kept;
    return MGPT_OK;
}

static void reverse_rows(double *values, size_t rows, size_t width) {
    for (size_t i = 0; i < rows / 2 * width; i++) {
        double *mirror = &values[(rows - 1 - i / width) * width + i % width];
        const double value = values[i];
        values[i] = *mirror;
        *mirror = value;
    }
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

/* The median of the last steps, or 0 if time stands still. */
static double usual_step(const double *times, size_t rows) {
    double steps[STEPS_FOR_MEDIAN];
    size_t count = 0;
    for (size_t row = rows - 1; row > 0 && count < STEPS_FOR_MEDIAN; row--) {
        if (times[row] > times[row - 1]) steps[count++] = times[row] - times[row - 1];
    }
    qsort(steps, count, sizeof *steps, compare);
    return count ? steps[(count - 1) / 2] : 0;
}

static double next_time(double time, const cli_spacing *spacing, double zone_seconds) {
    if (spacing->months) {
        const cli_day day = cli_day_of(time + zone_seconds);
        return cli_day_start(day.months + spacing->months, spacing->day) + day.clock - zone_seconds;
    }
    time += spacing->step;
    while (spacing->skips_weekends && cli_day_of(time + zone_seconds).is_weekend) time += CLI_DAY_SECONDS;
    return time;
}

static cli_spacing find_spacing(const double *times, size_t rows, const cli_date_style *style) {
    cli_spacing spacing = {.step = usual_step(times, rows)};
    if (style->date && *style->date) {
        const double months = spacing.step / CLI_DAY_SECONDS / (365.25 / 12);
        const double span = (times[rows - 1] - times[0]) / CLI_DAY_SECONDS;
        spacing.skips_weekends = spacing.step <= CLI_DAY_SECONDS && span >= DAYS_THAT_SHOW_WEEKENDS;
        const cli_day last = cli_day_of(times[rows - 1] + style->zone_seconds);
        size_t same_days = 0;
        size_t month_ends = 0;
        for (size_t row = 0; row < rows && (spacing.skips_weekends || months > 0.9); row++) {
            const cli_day day = cli_day_of(times[row] + style->zone_seconds);
            spacing.skips_weekends &= !day.is_weekend;
            same_days += day.day == last.day;
            month_ends += day.ends_month;
        }
        spacing.day = month_ends == rows ? 31 : last.day;
        if (months > 0.9 && (2 * same_days > rows || month_ends == rows)) spacing.months = lround(months);
    }
    for (size_t row = 1; row < rows; row++) {
        const double expected = next_time(times[row - 1], &spacing, style->zone_seconds);
        spacing.uneven += fabs(times[row] - expected) > spacing.step / 2;
        spacing.repeats += times[row] == times[row - 1];
    }
    return spacing;
}

/* Where 01/02/2024 can be read both ways, the right way spaces the rows more evenly. */
static mgpt_status order_rows(const cli_table *table, cli_history *self) {
    cli_spacing spacings[CLI_DATE_ORDERS] = {{.uneven = SIZE_MAX}, {.uneven = SIZE_MAX}};
    cli_date_style styles[CLI_DATE_ORDERS] = {0};
    for (int i = 0; i < CLI_DATE_ORDERS; i++) {
        const cli_reading *reading = &table->readings[i];
        if (!reading->possible) continue;
        if (reading->direction < 0) reverse_rows(self->times[i], self->rows, 1);
        styles[i] = reading->direction < 0 ? self->first_styles[i] : reading->style;
        spacings[i] = find_spacing(self->times[i], self->rows, &styles[i]);
    }
    if (spacings[0].uneven == spacings[1].uneven && styles[0].date != styles[1].date) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s, line %zu: the dates from here on may have the day or the month first; give --dates dmy "
                         "or --dates mdy",
                         table->name, table->sample->data[0].line);
    }
    const int best = spacings[1].uneven < spacings[0].uneven;
    self->was_reversed = table->readings[best].direction < 0;
    if (self->was_reversed) reverse_rows(self->values, self->rows, self->channels);
    if (3 * spacings[best].repeats > self->rows) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s: %zu of %zu rows have the same %s as the row before; give each series a column of its "
                         "own or, if the rows are one series, give --dates ignore",
                         table->name, spacings[best].repeats, self->rows, table->layout.label_name);
    }
    if (spacings[best].step == 0) return MGPT_OK;
    self->label_kind = table->layout.label_kind;
    self->spacing = spacings[best];
    self->style = styles[best];
    self->last_time = self->times[best][self->rows - 1];
    return MGPT_OK;
}

mgpt_status cli_read_history(mgpt_context *context, cli_table *table, cli_history *history) {
    history->channels = table->layout.channel_count;
    MGPT_TRY(read_rows(context, table, history));
    MGPT_TRY(drop_empty_columns(table, history));
    history->spacing.step = 1;
    history->last_time = (double)history->rows;
    return table->is_timed ? order_rows(table, history) : MGPT_OK;
}

void cli_release_history(cli_history *history) {
    mgpt_free(history->values);
    for (int i = 0; i < CLI_DATE_ORDERS; i++) mgpt_free(history->times[i]);
}

void cli_next_label(cli_history *history, char label[CLI_DATE_SIZE]) {
    history->last_time = next_time(history->last_time, &history->spacing, history->style.zone_seconds);
    if (history->label_kind >= CLI_DATE_LABEL) {
        cli_format_date(history->last_time, &history->style, label);
    } else {
        snprintf(label, CLI_DATE_SIZE, fabs(history->last_time) < 1e12 ? "%.12g" : "%.0f", history->last_time);
    }
}
