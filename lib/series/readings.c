#include "series/readings.h"

#include <stdlib.h>
#include <string.h>

/* A leap is a change of this many times the largest recent one. Few readings show little, so it starts higher. */
static const double leap = 8, early_leap = 100, reach_decay = 0.999;

mgpt_status mgi_check_channels(size_t channels) {
    MGPT_REQUIRE(channels >= 1 && channels <= MGPT_MAX_CHANNELS, "channels is %zu; it must be from 1 to %d", channels,
                 MGPT_MAX_CHANNELS);
    return MGPT_OK;
}

mgpt_status mgi_check_readings(mgpt_series series, size_t first_row) {
    MGPT_REQUIRE(series.values, "the readings are NULL");
    MGPT_REQUIRE(series.rows <= SIZE_MAX / sizeof(double) / series.channels, "%zu rows cannot be in memory",
                 series.rows);
    for (size_t i = first_row * series.channels; i < series.rows * series.channels; i++) {
        MGPT_REQUIRE(!isgreater(fabs(series.values[i]), MGPT_MAX_READING),
                     "row %zu of channel %zu is infinite or beyond 1e100; give NaN for a missing reading",
                     i / series.channels, i % series.channels);
    }
    return MGPT_OK;
}

mgi_verdict mgi_gate_judge(mgi_gate *gate, double reading) {
    if (isnan(reading)) return MGI_READING_UNUSED;
    const double change = gate->count > 0 ? fabs(reading - gate->last) : 0;
    const bool leaps = gate->count > 2 && change > (leap + early_leap / gate->count) * gate->reach;
    if (leaps && gate->in_leap == 0) {
        gate->in_leap = 1;
        return MGI_READING_UNUSED;
    }
    const mgi_verdict verdict = leaps || gate->count == 0 ? MGI_READING_NEW_LEVEL : MGI_READING_USUAL;
    /* One leap must not blind the gate, but leaps that keep coming become usual. */
    if (change > 0)
        gate->reach = leaps && gate->reach > 0 ? leap * gate->reach : fmax(reach_decay * gate->reach, change);
    gate->last = reading;
    gate->count++;
    gate->in_leap = 0;
    return verdict;
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

void mgi_sort_reals(double *values, size_t count) { qsort(values, count, sizeof *values, compare); }

char *mgi_copy_note(mgpt_context *context, const char *note) {
    const size_t size = note ? strlen(note) : 0;
    char *copy = mgpt_allocate(context, size + 1, 1);
    if (copy && note) memcpy(copy, note, size + 1);
    return copy;
}
