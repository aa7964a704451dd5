/* Decides when one channel of the on-line learner deserves an alarm, and of what kind. */
#ifndef MINIGPT_SERIES_ALARMS_H
#define MINIGPT_SERIES_ALARMS_H

#include "series/cycle.h"

#include <minigpt/learner.h>

/* The gauges follow the forecast's error, the reading, three running means of the reading, and two of its departure
 * from the cycle: from the usual reading at its time. */
enum {
    MGI_ERROR_GAUGE,
    MGI_READING_GAUGE,
    MGI_SHORT_GAUGE,
    MGI_MIDDLE_GAUGE,
    MGI_LONG_GAUGE,
    MGI_CYCLE_GAUGE,
    MGI_LONG_CYCLE_GAUGE,
    MGI_GAUGES
};

/* It starts as zeros. Counts are doubles too, so that every member is saved alike. */
typedef struct mgi_alarms {
    double count;       /* The readings that the gauges have seen. */
    double cycle_count; /* Those of them that had a usual reading. */
    double values[MGI_GAUGES], means[MGI_GAUGES], variances[MGI_GAUGES];
    double highs[MGI_GAUGES], lows[MGI_GAUGES]; /* The records, which fade towards the means. */

    double last;                     /* The last reading. */
    double still, longest_still;     /* Rows for which it has been repeated, and the record of such runs. */
    double missing, longest_missing; /* Rows since it came, and the record of such runs. */
    double last_absence;             /* The length of the last run of absent rows that was too long. */
    double repeats;                  /* The share of the readings that repeat the one before. */
    double is_stuck;                 /* 1 while a run that raised an alarm lasts; the gauges then rest. */

    double shock_hold, event_hold; /* Rows for which a sudden error, or anything else, belongs to the last event. */
    double waited;                 /* Rows since a jump that is not yet known as a spike or a level, or 0. */
    double before, jump;           /* Where that jump started, and how far it went. */
} mgi_alarms;

/* What a channel brings in one row. */
typedef struct mgi_observation {
    double reading, forecast; /* Either may be NaN. */
    mgi_habit habit;
    double deviation; /* The usual size of the forecast's errors. */
    double absent;    /* How many rows should have come just before this one, by their times. */
} mgi_observation;

mgpt_alarm mgi_alarms_take(mgi_alarms *self, mgi_observation row, double threshold);

/* The usual size of a reading's departure from the cycle; 0 until there is a cycle. */
double mgi_departure_deviation(const mgi_alarms *self);

/* Whether no count or variance is negative, as one from a file might be. */
bool mgi_alarms_are_sound(const mgi_alarms *self);

#endif
