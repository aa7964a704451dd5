#include "series/cycle.h"

#include "data/table/dates.h"
#include "series/readings.h"

#include <float.h>

enum { SLOT_SECONDS = MGI_DAY_SECONDS / MGI_DAY_SLOTS, FRIDAY = 4 };

static const double visits_remembered = 8, believable_deviations = 4;

static double last_reading(const mgi_cycle *self, int weekday, int slot_of_day) {
    const double reading = self->last_week[weekday * MGI_DAY_SLOTS + slot_of_day];
    return reading != 0 ? reading : (double)NAN;
}

static void note_visit(mgi_cycle *self, int slot, double reading) {
    if (slot != self->slot) {
        /* The slot may come from a file. */
        const bool has_ended = self->slot_count > 0 && self->slot >= 0 && self->slot < MGI_LAST_WEEK_SLOTS;
        if (has_ended) self->last_week[(int)self->slot] = self->slot_mean != 0 ? self->slot_mean : DBL_MIN;
        self->slot = slot;
        self->slot_mean = self->slot_count = 0;
    }
    self->slot_count = fmax(self->slot_count, 0) + 1;
    self->slot_mean += (reading - self->slot_mean) / self->slot_count;
}

mgi_habit mgi_cycle_take(mgi_cycle *self, double reading, double time, double step, double deviation) {
    const mgi_habit none = {NAN, NAN};
    const mgi_time_scale *scale = isnan(time) ? NULL : mgi_time_scale_of(time);
    if (!scale || scale == &mgi_serial_days || isnan(reading) || step <= 0) return none;
    time /= scale->per_second, step /= scale->per_second;
    if (step > 1.5 * MGI_DAY_SECONDS) return none;

    /* A row may come a little before its time. */
    const mgi_day day = mgi_day_of(time + fmin(step, SLOT_SECONDS) / 2);
    const bool is_daily = step > 0.75 * MGI_DAY_SECONDS;
    const int slot_of_day = is_daily ? 0 : (int)(day.clock / SLOT_SECONDS);
    const int kind = day.weekday > FRIDAY ? day.weekday - FRIDAY : 0;
    const int slot = is_daily ? day.weekday : kind * MGI_DAY_SLOTS + slot_of_day;
    const double share = mgi_clamp(step / SLOT_SECONDS, 1e-9, 1);
    const mgi_habit habit = {self->visits[slot] > 1 - share / 2 ? self->means[slot] : (double)NAN,
                             last_reading(self, day.weekday, slot_of_day)};
    note_visit(self, day.weekday * MGI_DAY_SLOTS + slot_of_day, reading);

    /* A fault or a holiday must not become what is usual, so a departure is believed as far as the mean's last visit
     * bears it out. */
    const int weekday_before = is_daily || kind ? day.weekday : (day.weekday + FRIDAY) % (FRIDAY + 1);
    const double before = last_reading(self, weekday_before, slot_of_day), slack = believable_deviations * deviation;
    if (!isnan(habit.usual) && slack > 0)
        reading = mgi_clamp(reading, fmin(habit.usual, before) - slack, fmax(habit.usual, before) + slack);
    self->visits[slot] += share;
    mgi_average(&self->means[slot], reading, self->visits[slot] / share, visits_remembered / share);
    return habit;
}
