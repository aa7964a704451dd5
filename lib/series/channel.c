#include "series/channel.h"

#include <string.h>

/* How many rows each average remembers. */
static const double variance_memory = 2000, recent_memory = 50, mean_memory = 500, error_memory = 200;
static const double rows_before_scoring = 24, longest_forecast_gap = 8;

/* The most that one row can teach, and the farthest that the mean trails the level, both in deviations. */
static const double largest_change = 8, largest_height = 32;

static const double largest_score = 1e6;

static double limited(double value, double deviation, double limit) {
    return deviation > 0 ? mgi_clamp(value, -limit * deviation, limit * deviation) : value;
}

/* A channel that is forecast exactly, or has lain still for a while, is not alarmed by its usual changes. */
double mgi_channel_deviation(const mgi_channel *self) { return sqrt(fmax(self->error_variance, self->variance / 100)); }

double mgi_channel_score(mgi_channel *self, double reading, double forecast) {
    if (isnan(reading) || isnan(forecast)) return 0;
    const double error = fabs(reading - forecast) / sqrt(1 + self->gap);
    const double deviation = mgi_channel_deviation(self);
    const double counted = limited(error, deviation, MGPT_ANOMALY_THRESHOLD);
    /* Rows that lie still say nothing of the errors when it moves, or a rain gauge would raise an alarm at each shower.
     */
    if (reading != self->level) mgi_average(&self->error_variance, counted * counted, self->count + 1, error_memory);
    if (self->variance > 0) self->error_variance = fmin(self->error_variance, 25 * self->recent_variance);
    if (self->count < rows_before_scoring || error == 0) return 0;
    return error < largest_score * deviation ? error / deviation : largest_score;
}

static void track_variance(mgi_channel *self, double change) {
    const double counted = limited(change, sqrt(self->variance), largest_change);
    mgi_average(&self->variance, counted * counted, self->count, variance_memory);
    if (change == 0) return;
    /* Lets the scale fall quickly when a channel grows calm, or after a fault in its first rows. */
    mgi_average(&self->recent_variance, counted * counted, self->count, recent_memory);
    self->variance = fmin(self->variance, 100 * self->recent_variance);
}

double mgi_channel_take(mgi_channel *self, double reading, double forecast) {
    const mgi_verdict verdict = mgi_gate_judge(&self->gate, reading);
    const bool is_forecast = verdict == MGI_READING_UNUSED;
    if (is_forecast) reading = self->gap < longest_forecast_gap && !isnan(forecast) ? forecast : self->level;
    self->gap = is_forecast ? self->gap + 1 : 0;

    double change = reading - self->level;
    if (verdict == MGI_READING_NEW_LEVEL) {
        self->mean += change;
        change = 0;
    } else if (verdict == MGI_READING_USUAL) {
        self->count++;
        track_variance(self, change);
        mgi_average(&self->mean, reading, self->count + 1, mean_memory);
    }
    const double deviation = sqrt(self->variance);
    self->level = reading;
    self->mean = reading + limited(self->mean - reading, deviation, largest_height);

    memmove(self->changes + 1, self->changes, sizeof self->changes - sizeof *self->changes);
    self->changes[0] = deviation > 0 ? limited(change, deviation, largest_change) / deviation : 0;
    return verdict == MGI_READING_USUAL && deviation > 0 ? self->changes[0] : (double)NAN;
}

double mgi_channel_height(const mgi_channel *self) {
    const double height = self->variance > 0 ? (self->level - self->mean) / sqrt(self->variance) / 2 : 0;
    return fabs(height) > 1e-9 ? height : 0;
}

double mgi_channel_forecast(const mgi_channel *self, double change) {
    if (self->gate.count == 0) return NAN;
    return self->level + sqrt(self->variance) * mgi_clamp(change, -largest_change, largest_change);
}

bool mgi_channel_is_sound(const mgi_channel *self) {
    return self->gate.reach >= 0 && self->gate.count >= 0 && self->gap >= 0 && self->count >= 0 &&
           self->variance >= 0 && self->recent_variance >= 0 && self->error_variance >= 0;
}
