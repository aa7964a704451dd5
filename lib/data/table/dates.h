/* The label of a row as a point in time: read, and written again in the same manner. */
#ifndef MINIGPT_DATA_TABLE_DATES_H
#define MINIGPT_DATA_TABLE_DATES_H

#include <minigpt/status.h>

enum { MGI_DATE_SIZE = 96, MGI_DAY_SECONDS = 86400 };

/* The two ways to read 01/02/2024. Other dates read the same both ways. */
typedef enum mgi_date_order { MGI_DAY_FIRST, MGI_MONTH_FIRST, MGI_DATE_ORDERS } mgi_date_order;

/* How a number counts time, as a spreadsheet's serial date or a Unix time does. */
typedef struct mgi_time_scale {
    double per_second; /* How many units make a second; 0 if they are days. */
    double at_1970;    /* The count at the start of 1970. */
} mgi_time_scale;

extern const mgi_time_scale mgi_serial_days;

/* The scale on which `count` is a likely time, or NULL: days from 1927 to 2119, or seconds, milliseconds, microseconds
 * or nanoseconds from 1973 to 2065. No two of these ranges meet. */
const mgi_time_scale *mgi_time_scale_of(double count);

/* Gives seconds since 1970. A count that is only good to within `slack` gives the roundest time that it may stand for,
 * as 45292.0417 does 01:00. Returns false if the year would not have four digits. */
bool mgi_count_to_time(const mgi_time_scale *scale, double count, double slack, double *seconds);
double mgi_time_to_count(const mgi_time_scale *scale, double seconds);

/* How a date was written. */
typedef struct mgi_date_style {
    /* Formats as for strftime, with %q for a quarter and %n or %N for the next year. Either may be "". */
    const char *date, *clock;
    char joint;                  /* What stands between them. */
    int decimals;                /* The digits after the whole seconds. */
    char zone[8];                /* The time zone, as it was written. */
    double zone_seconds;         /* How far that zone is ahead of UTC. */
    const mgi_time_scale *scale; /* That of a date which is one number, and so has no formats; otherwise NULL. */
} mgi_date_style;

/* Whether the times of this style lie on the calendar, as those of a clock alone or a plain counter do not. */
static inline bool mgi_has_calendar(const mgi_date_style *style) {
    return style->scale || (style->date && *style->date);
}

/* Gives seconds since 1970, or since midnight for a time with no date. `style` starts as zeros; the one that it holds
 * is tried first. Digits alone, as in 20240131, are a date only if `compact`. */
bool mgi_parse_date(const char *text, mgi_date_order order, bool compact, mgi_date_style *style, double *seconds);

/* The same for 2023/24, 2023-2024, FY2024 and the like. So 2000/01 is a year here, and a month above. */
bool mgi_parse_fiscal_year(const char *text, mgi_date_style *style, double *seconds);

/* Whether `text` is a date or a time in either order, or a fiscal year. If so, `style` says which. */
bool mgi_is_date(const char *text, bool compact, mgi_date_style *style);

/* Writes a time of day that is one number, hh, hhmm or hhmmss by its `digits`, with colons. Returns its length, or 0 if
 * `cell` is no such time. Leading zeros may be absent. */
enum { MGI_CLOCK_SIZE = sizeof "00:00:00" };
size_t mgi_spell_clock(const char *cell, size_t digits, char clock[MGI_CLOCK_SIZE]);

typedef enum mgi_clock_change { MGI_CLOCK_BACK, MGI_CLOCK_FORWARD } mgi_clock_change;

/* Whether a local clock with no UTC offset may repeat this time or skip it: early on a Sunday in a month in which
 * summer time ends or starts, north or south. */
bool mgi_may_be_clock_change(const mgi_date_style *style, double seconds, mgi_clock_change change);

/* For text that is no known date but holds a year: that year, and as a fraction the numbers after it if the year
 * leads, as in 2024 no. 5. Otherwise 0. */
double mgi_rough_date(const char *text);

void mgi_format_date(double seconds, const mgi_date_style *style, char text[MGI_DATE_SIZE]);

typedef struct mgi_day {
    long months;  /* Months since the start of the year 0. */
    int day;      /* The day of the month, from 1. */
    int weekday;  /* From 0 for Monday to 6 for Sunday. */
    double clock; /* Seconds since midnight. */
} mgi_day;

mgi_day mgi_day_of(double seconds);

/* Whether two times fall on the same day of their months, or both on the last. */
bool mgi_share_day_of_month(double from, double to);

/* The midnight that starts this day of the month, or its last day if it has fewer. */
double mgi_day_start(long months, int day);

#endif
