#include "series/scaling.h"

#include "core/sizes.h"

/* Of the values that are not NaN, by Welford's method. */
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
    return seen > 0 ? sqrt(squares / seen) : 0;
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

/* Where a gate starts: at the last reading before `first_row`, or else the middle one of the first three. */
static double find_start(mgpt_series series, size_t first_row, size_t channel) {
    for (size_t row = first_row; row-- > 0;) {
        if (!isnan(mgi_reading_at(series, row, channel))) return mgi_reading_at(series, row, channel);
    }
    double first[3] = {NAN};
    size_t count = 0;
    for (size_t row = first_row; row < series.rows && count < 3; row++) {
        if (!isnan(mgi_reading_at(series, row, channel))) first[count++] = mgi_reading_at(series, row, channel);
    }
    if (count < 3) return first[0];
    mgi_sort_reals(first, count);
    return first[1];
}

/* Writes the sum of a channel's believed changes up to each row. `levels` and `believed` may be NULL. */
static void clean(mgpt_series series, size_t first_row, size_t channel, double reach, double *values, double *levels,
                  bool *believed) {
    mgi_gate gate = {.last = find_start(series, first_row, channel), .reach = reach, .count = 1000};
    double origin = gate.last;
    double value = 0;
    for (size_t i = 0; i < series.rows - first_row; i++) {
        const mgi_verdict verdict = mgi_gate_judge(&gate, mgi_reading_at(series, first_row + i, channel));
        if (verdict == MGI_READING_NEW_LEVEL) origin = gate.last - value;
        if (verdict == MGI_READING_USUAL) value = gate.last - origin;
        values[i] = value;
        if (levels) levels[i] = gate.last;
        if (believed) believed[i] = verdict == MGI_READING_USUAL;
    }
}

mgpt_status mgi_find_scales(mgpt_context *context, mgpt_series training, mgi_scale *scales) {
    double *values = mgpt_allocate(context, training.rows, sizeof *values);
    if (!values) return MGPT_ERROR_MEMORY;
    for (size_t c = 0; c < training.channels; c++) {
        const double raw = deviation_of(training.values + c, training.rows, training.channels);
        scales[c].unit = raw > 0 ? raw : 1;
        scales[c].reach = find_reach(training, c, values);
        clean(training, 0, c, scales[c].reach, values, NULL, NULL);
        scales[c].deviation = deviation_of(values, training.rows, 1);
    }
    mgpt_free(values);
    return MGPT_OK;
}

mgpt_status mgi_scale_series(mgpt_context *context, mgpt_series series, size_t first_row, const mgi_scale *scales,
                             mgi_scaled *scaled) {
    /* Keeps the squares of a history that is far from its training rows within float32. */
    const double largest = 1e9;
    const size_t rows = series.rows - first_row;
    *scaled = (mgi_scaled){.rows = rows, .channels = series.channels};
    scaled->values = mgpt_allocate(context, rows * series.channels, sizeof *scaled->values);
    scaled->levels = mgpt_allocate(context, rows * series.channels, sizeof *scaled->levels);
    scaled->believed = mgpt_allocate(context, rows * series.channels, sizeof *scaled->believed);
    if (!scaled->values || !scaled->levels || !scaled->believed) return MGPT_ERROR_MEMORY;
    for (size_t c = 0; c < series.channels; c++) {
        double *values = scaled->values + c * rows;
        const double deviation = scales[c].deviation;
        clean(series, first_row, c, scales[c].reach, values, scaled->levels + c * rows, scaled->believed + c * rows);
        for (size_t i = 0; i < rows; i++) {
            values[i] = deviation > 0 ? mgi_clamp(values[i], -largest * deviation, largest * deviation) / deviation : 0;
        }
    }
    return MGPT_OK;
}

void mgi_release_scaled(mgi_scaled *scaled) {
    mgpt_free(scaled->values);
    mgpt_free(scaled->levels);
    mgpt_free(scaled->believed);
}
