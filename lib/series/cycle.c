#include "series/cycle.h"

#include "data/table/dates.h"
#include "series/readings.h"

enum { SLOT_SECONDS = MGI_DAY_SECONDS / MGI_DAY_SLOTS, FRIDAY = 4 };

static const double visits_remembered = 8;

double mgi_cycle_take(mgi_cycle *self, double reading, double time, double step) {
    const mgi_time_scale *scale = isnan(time) ? NULL : mgi_time_scale_of(time);
    if (!scale || scale == &mgi_serial_days || isnan(reading) || step <= 0) return NAN;
    time /= scale->per_second, step /= scale->per_second;
    if (step > 1.5 * MGI_DAY_SECONDS) return NAN;

    /* A row may come a little before its time. */
    const mgi_day day = mgi_day_of(time + fmin(step, SLOT_SECONDS) / 2);
    const int kind = day.weekday > FRIDAY ? day.weekday - FRIDAY : 0;
    const int slot =
        step > 0.75 * MGI_DAY_SECONDS ? day.weekday : kind * MGI_DAY_SLOTS + (int)(day.clock / SLOT_SECONDS);
    const double usual = self->visits[slot] >= 1 ? self->means[slot] : (double)NAN;
    const double share = mgi_clamp(step / SLOT_SECONDS, 1e-9, 1);
    self->visits[slot] += share;
    mgi_average(&self->means[slot], reading, self->visits[slot] / share, visits_remembered / share);
    return usual;
}
