/* What one channel usually reads at each time of the day, or on each day of the week. */
#ifndef MINIGPT_SERIES_CYCLE_H
#define MINIGPT_SERIES_CYCLE_H

/* There is a slot for each quarter of an hour: on working days, on Saturdays and on Sundays. */
enum { MGI_DAY_SLOTS = 96, MGI_CYCLE_SLOTS = 3 * MGI_DAY_SLOTS };

/* It starts as zeros. */
typedef struct mgi_cycle {
    double means[MGI_CYCLE_SLOTS];
    double visits[MGI_CYCLE_SLOTS]; /* The readings of each slot, in units of those that one day brings it. */
} mgi_cycle;

/* Gives the usual reading at this time, or NaN if there is none yet, and then learns `reading`. `step` is the usual
 * time from row to row. Only Unix times, in any of their units, have usual readings. */
double mgi_cycle_take(mgi_cycle *self, double reading, double time, double step);

#endif
