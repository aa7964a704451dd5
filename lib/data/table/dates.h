/* The label of a row as a point in time: read, and written again in the same manner. */
#ifndef MINIGPT_DATA_TABLE_DATES_H
#define MINIGPT_DATA_TABLE_DATES_H

#include <minigpt/status.h>

enum { MGI_DATE_SIZE = 96, MGI_DAY_SECONDS = 86400 };

/* The two ways to read 01/02/2024. Other dates read the same both ways. */
typedef enum mgi_date_order { MGI_DAY_FIRST, MGI_MONTH_FIRST, MGI_DATE_ORDERS } mgi_date_order;

/* How a date was written. */
typedef struct mgi_date_style {
    /* Formats as for strftime, with %q for a quarter and %n or %N for the next year. Either may be "". */
    const char *date, *clock;
    char joint;          /* What stands between them. */
    int decimals;        /* The digits after the whole seconds. */
    char zone[8];        /* The time zone, as it was written. */
    double zone_seconds; /* How far that zone is ahead of UTC. */
} mgi_date_style;

/* Gives seconds since 1970, or since midnight for a time with no date. `style` starts as zeros; the one that it holds
 * is tried first. Digits alone, as in 20240131, are a date only if `compact`. */
bool mgi_parse_date(const char *text, mgi_date_order order, bool compact, mgi_date_style *style, double *seconds);

/* The same for 2023/24, 2023-2024, FY2024 and the like. So 2000/01 is a year here, and a month above. */
bool mgi_parse_fiscal_year(const char *text, mgi_date_style *style, double *seconds);

/* Whether `text` is a date or a time in either order, or a fiscal year. If so, `style` says which. */
bool mgi_is_date(const char *text, bool compact, mgi_date_style *style);

typedef enum mgi_clock_change { MGI_CLOCK_BACK, MGI_CLOCK_FORWARD } mgi_clock_change;

/* Whether a local clock with no UTC offset may repeat this time or skip it: early on a Sunday in a month in which
 * summer time ends or starts, north or south. */
bool mgi_may_be_clock_change(const mgi_date_style *style, double seconds, mgi_clock_change change);

/* If `value` could count the time from 1970 to between 2001 and 2065, how many of its units make a second: 1, 1,000 and
 * so on. Otherwise 0. */
double mgi_unix_unit(double value);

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

/* The midnight that starts this day of the month, or its last day if it has fewer. */
double mgi_day_start(long months, int day);

#endif
