/* What one channel usually reads at each time of the day, or on each day of the week. */
#ifndef MINIGPT_SERIES_CYCLE_H
#define MINIGPT_SERIES_CYCLE_H

/* There is a slot for each quarter of an hour of the week. In the means, the working days share theirs. */
enum { MGI_DAY_SLOTS = 96, MGI_CYCLE_SLOTS = 3 * MGI_DAY_SLOTS, MGI_LAST_WEEK_SLOTS = 7 * MGI_DAY_SLOTS };

/* It starts as zeros. */
typedef struct mgi_cycle {
    double means[MGI_CYCLE_SLOTS];
    double visits[MGI_CYCLE_SLOTS];        /* The readings of each slot, in units of those that one day brings it. */
    double last_week[MGI_LAST_WEEK_SLOTS]; /* The mean of each slot's last visit, and exactly 0 if it had none. */
    double slot, slot_mean, slot_count;    /* The visit that is going on. */
} mgi_cycle;

/* What a channel has read at such a time. Either may be NaN. */
typedef struct mgi_habit {
    double usual, last_week;
} mgi_habit;

/* Gives the habit at this time, and then learns `reading`. `step` is the usual time from row to row, and `deviation`
 * how far readings tend to be from the usual ones, or 0. Only Unix times, in any of their units, have habits. */
mgi_habit mgi_cycle_take(mgi_cycle *self, double reading, double time, double step, double deviation);

#endif
