#include "series/scaling.h"

#include "core/sizes.h"
#include "series/regression.h"

/* The deviation of the values that are not NaN, by Welford's method. */
static double deviation_of(const double *values, size_t count, size_t stride) {
    double seen = 0;
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i * stride])) continue;
        const double offset = values[i * stride] - mean;
        mean += offset / ++seen;
        squares += offset * (values[i * stride] - mean);
    }
    return sqrt(squares / fmax(seen, 1));
}

/* A large change, but not one of the few largest: a fault makes two of those. */
static double find_reach(mgpt_series series, size_t channel, double *changes) {
    size_t count = 0;
    double last = NAN;
    for (size_t row = 0; row < series.rows; row++) {
        const double reading = mgi_reading_at(series, row, channel);
        if (isnan(reading)) continue;
        if (!isnan(last) && reading != last) changes[count++] = fabs(reading - last);
        last = reading;
    }
    if (count == 0) return 0;
    mgi_sort_reals(changes, count);
    return changes[count - 1 - size_min(count / 2, 2 + count / 100)];
}

/* Where a gate starts: at the middle one of the first three readings. */
static double find_start(mgpt_series series, size_t channel) {
    double first[3] = {NAN};
    size_t count = 0;
    for (size_t row = 0; row < series.rows && count < 3; row++) {
        if (!isnan(mgi_reading_at(series, row, channel))) first[count++] = mgi_reading_at(series, row, channel);
    }
    if (count < 3) return first[0];
    mgi_sort_reals(first, count);
    return first[1];
}

/* Takes a channel's readings one by one, and sums the changes that it believes. */
typedef struct cleaner {
    mgi_gate gate;
    double origin, value;
} cleaner;

static cleaner start_cleaning(mgpt_series series, size_t channel, double reach) {
    const double start = find_start(series, channel);
    return (cleaner){{.last = start, .reach = reach, .count = 1000}, .origin = start};
}

static bool clean(cleaner *self, double reading) {
    const mgi_verdict verdict = mgi_gate_judge(&self->gate, reading);
    if (verdict == MGI_READING_NEW_LEVEL) self->origin = self->gate.last - self->value;
    if (verdict == MGI_READING_USUAL) self->value = self->gate.last - self->origin;
    return verdict == MGI_READING_USUAL;
}

static mgpt_series rows_of(mgpt_series series, size_t first, size_t end) {
    return (mgpt_series){series.values + first * series.channels, end - first, series.channels};
}

mgpt_status mgi_list_strands(mgpt_context *context, const mgpt_series *series, size_t count, mgi_strands *strands) {
    *strands = (mgi_strands){.count = size_multiply(count, series->channels)};
    strands->items = mgpt_allocate(context, strands->count, sizeof *strands->items);
    if (!strands->items) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < strands->count; i++) {
        const mgpt_series own = series[i / series->channels];
        mgi_strand *strand = &strands->items[i];
        *strand = (mgi_strand){own, i % own.channels, .split.train = own.rows, .first_negative = SIZE_MAX};
        for (size_t row = 0; row < own.rows && strand->first_negative == SIZE_MAX; row++) {
            if (isless(mgi_strand_reading(strand, row), 0)) strand->first_negative = row;
        }
    }
    return MGPT_OK;
}

mgi_rows mgi_rows_of_part(const mgi_strand *strand, mgi_part part) {
    const size_t validation = strand->split.train, test = validation + strand->split.validation;
    switch (part) {
    case MGI_TRAINING: return (mgi_rows){0, validation};
    case MGI_VALIDATION: return (mgi_rows){validation, test};
    case MGI_TEST: return (mgi_rows){test, test + strand->split.test};
    case MGI_HELD_OUT: return (mgi_rows){validation, test + strand->split.test};
    default: return (mgi_rows){0, strand->series.rows};
    }
}

mgi_rows mgi_origins(const mgi_strand *strand, mgi_part part, size_t least_past, size_t horizon) {
    const mgi_rows rows = mgi_rows_of_part(strand, part);
    const size_t first = size_max(rows.first, least_past);
    return (mgi_rows){first, first + horizon <= rows.end ? rows.end - horizon + 1 : first};
}

double mgi_independent_windows(const mgi_strands *strands, mgi_part part, size_t horizon) {
    double total = 0;
    for (size_t i = 0; i < strands->count; i++) {
        const mgi_rows rows = mgi_rows_of_part(&strands->items[i], part);
        total += (double)(rows.end - rows.first);
    }
    return total / (double)horizon;
}

void mgi_release_strands(mgi_strands *strands) {
    mgpt_free(strands->items);
    mgpt_free(strands->memory);
}

mgpt_status mgi_find_scales(mgpt_context *context, size_t lag, mgi_strands *strands) {
    size_t longest = 1;
    for (size_t i = 0; i < strands->count; i++) longest = size_max(longest, strands->items[i].split.train);
    double *values = mgpt_allocate(context, longest, sizeof *values);
    if (!values) return MGPT_ERROR_MEMORY;
    for (mgi_strand *strand = strands->items; strand < strands->items + strands->count; strand++) {
        const mgpt_series training = rows_of(strand->series, 0, strand->split.train);
        const double raw = deviation_of(training.values + strand->channel, training.rows, training.channels);
        const double reach = find_reach(training, strand->channel, values);
        cleaner sums = start_cleaning(training, strand->channel, reach);
        for (size_t row = 0; row < training.rows; row++) {
            clean(&sums, mgi_strand_reading(strand, row));
            values[row] = sums.value;
        }
        strand->scale = (mgi_scale){reach, deviation_of(values, training.rows, 1), raw > 0 ? raw : 1};
        if (lag == 0 || training.rows <= lag) continue;
        double changes = 0;
        for (size_t row = lag; row < training.rows; row++) changes += fabs(values[row] - values[row - lag]);
        strand->scale.deviation = 0.1 * strand->scale.deviation + 0.9 * changes / (double)(training.rows - lag);
    }
    mgpt_free(values);
    return MGPT_OK;
}

/* How much of a row's change repeats that of a season before, in the training rows: from 0 to 1. */
static double seasonal_share(const mgi_strand *self, size_t season) {
    const double *z = self->values;
    mgi_correction_sums sums = {0};
    for (size_t row = season + 1; row < size_min(self->split.train, self->series.rows); row++) {
        if (self->believed[row] && self->believed[row - 1] && self->believed[row - season] &&
            self->believed[row - season - 1])
            mgi_add_correction(&sums, z[row] - z[row - 1], z[row - season] - z[row - season - 1]);
    }
    return sums.cc > 0 ? mgi_clamp(sums.ec / sums.cc, 0, 1) : 0;
}

/* A gap that repeated the last reading would put Sunday's sales on Monday, and the linear path would carry them into
 * the next week. So it moves on from that reading as the season before it did, or the first that has its phase. */
static void fill_gaps(mgi_strand *self, size_t season) {
    const size_t rows = self->series.rows;
    const double share = seasonal_share(self, season);
    size_t firsts[MGPT_MAX_SERIES_CONTEXT];
    for (size_t phase = 0; phase < season; phase++) {
        firsts[phase] = phase;
        while (firsts[phase] < rows && isnan(mgi_strand_reading(self, firsts[phase]))) firsts[phase] += season;
    }
    for (size_t row = 0, last = SIZE_MAX; row < rows; row++) {
        if (!isnan(mgi_strand_reading(self, row))) last = row;
        const size_t first = firsts[row % season];
        if (last >= row || first >= rows) continue;
        const size_t ahead = (row - last) % season;
        const size_t to = first > row ? first : last + ahead - (ahead ? season : 0);
        const size_t from = first > row ? first - ahead : last - (row - last < season && last >= season ? season : 0);
        const double change = share * (self->values[to] - self->values[from]);
        self->values[row] += change;
        self->levels[row] += change * self->scale.deviation;
    }
}

static void scale_strand(mgi_strand *self, size_t rows, size_t lead, size_t season) {
    /* Keeps the squares of a history that is far from its training rows within float32. */
    const double deviation = self->scale.deviation, largest = 1e9 * deviation;
    const size_t dropped = self->series.rows - rows;
    /* The gate starts from the last reading that is dropped, so that even a long gap has a level. */
    size_t start = dropped;
    while (start > 0 && isnan(mgi_strand_reading(self, start))) start--;
    cleaner sums = start_cleaning(rows_of(self->series, start, start < dropped ? start + 1 : self->series.rows),
                                  self->channel, self->scale.reach);
    self->series = rows_of(self->series, dropped, self->series.rows);
    if (self->first_negative != SIZE_MAX) self->first_negative -= size_min(dropped, self->first_negative);
    for (size_t row = 0; row < rows; row++) {
        self->believed[row] = clean(&sums, mgi_strand_reading(self, row));
        self->values[row] = deviation > 0 ? mgi_clamp(sums.value, -largest, largest) / deviation : 0;
        self->levels[row] = sums.gate.last;
    }
    if (season > 1) fill_gaps(self, season);
    const size_t period = size_min(season, rows);
    for (double *value = self->values; value-- > self->values - lead;) *value = value[period];
}

mgpt_status mgi_scale_strands(mgpt_context *context, size_t rows, size_t lead, size_t season, mgi_strands *strands) {
    size_t total = 0;
    for (size_t i = 0; i < strands->count; i++) total = size_add(total, size_min(strands->items[i].series.rows, rows));
    const size_t reals = size_add(size_multiply(2, total), size_multiply(lead + 1, strands->count));
    double *next = strands->memory = mgpt_allocate(context, size_add(reals, total / sizeof *next + 1), sizeof *next);
    if (!next) return MGPT_ERROR_MEMORY;
    bool *flags = (bool *)(next + reals);
    for (mgi_strand *strand = strands->items; strand < strands->items + strands->count; strand++) {
        const size_t kept = size_min(strand->series.rows, rows);
        strand->values = next + 1 + lead;
        strand->levels = strand->values + kept;
        strand->believed = flags;
        next = strand->levels + kept;
        flags += kept;
        scale_strand(strand, kept, lead, season);
    }
    return MGPT_OK;
}

/* The row of the first sale, if the rows up to it are a long run of zeros and those after it are seldom zero. */
static size_t find_launch(mgpt_series series, size_t channel, size_t season) {
    size_t launch = 0, zeros = 0;
    while (launch < series.rows && !islessgreater(mgi_reading_at(series, launch, channel), 0)) launch++;
    for (size_t row = launch; row < series.rows; row++) zeros += mgi_reading_at(series, row, channel) == 0;
    return launch > size_max(season, 3) && launch + 3 <= series.rows && 2 * zeros < series.rows - launch ? launch : 0;
}

void mgi_copy_recent(const mgi_strand *strand, size_t origin, size_t season, size_t *rows, double *y) {
    /* With fewer rows a season's peak cannot be told from a fault. */
    enum { SEASONS_THAT_SHOW_A_FAULT = 3, ROWS_THAT_SHOW_A_FAULT = 12 };
    mgpt_series recent = rows_of(strand->series, origin - size_min(origin, *rows), origin);
    recent = rows_of(recent, find_launch(recent, strand->channel, season), recent.rows);
    const bool has_gate = recent.rows >= size_max(SEASONS_THAT_SHOW_A_FAULT * season, ROWS_THAT_SHOW_A_FAULT);
    const double reach = has_gate ? find_reach(recent, strand->channel, y) : 0;
    cleaner sums = start_cleaning(recent, strand->channel, reach);
    double *origins = y + recent.rows;
    for (size_t row = 0; row < recent.rows; row++) {
        y[row] = mgi_reading_at(recent, row, strand->channel);
        if (reach > 0 && !clean(&sums, y[row]) && sums.gate.last != y[row]) y[row] = NAN;
        origins[row] = sums.origin;
    }
    /* The rows before a leap move to the level that came after it. */
    for (size_t row = 0; row < recent.rows; row++) y[row] += sums.origin - origins[row];
    *rows = recent.rows;
}
