/* The label of a row as a point in time: read, and written again in the same manner. */
#ifndef CLI_SERIES_DATES_H
#define CLI_SERIES_DATES_H

#include <minigpt/status.h>

enum { CLI_DATE_SIZE = 96, CLI_DAY_SECONDS = 86400 };

/** The two ways to read 01/02/2024. Other dates read the same both ways. */
typedef enum cli_date_order { CLI_DAY_FIRST, CLI_MONTH_FIRST, CLI_DATE_ORDERS } cli_date_order;

/** How a date was written. */
typedef struct cli_date_style {
    const char *date, *clock; /**< Formats of strftime. Either may be "". */
    char joint;               /**< Between them. */
    int decimals;             /**< Of a second. */
    char zone[8];             /**< As it was written. */
    double zone_seconds;
} cli_date_style;

/** Gives seconds since 1970, or since midnight for a time with no date. `style` starts as zeros; the one that it holds
 *  is tried first. Digits alone, as in 20240131, are a date only if `compact`. */
bool cli_parse_date(const char *text, cli_date_order order, bool compact, cli_date_style *style, double *seconds);

/** Whether `text` is a date or a time in either order. If so, `style` says which. */
bool cli_is_date(const char *text, bool compact, cli_date_style *style);

/** For text that is no known date but holds a year: that year, and as a fraction the numbers after it if the year
 *  leads, as in 2024-W05. Otherwise 0. */
double cli_rough_date(const char *text);

void cli_format_date(double seconds, const cli_date_style *style, char text[CLI_DATE_SIZE]);

typedef struct cli_day {
    long months; /**< Since the year 0. */
    int day;     /**< Of the month, from 1. */
    bool ends_month, is_weekend;
    double clock; /**< Seconds since midnight. */
} cli_day;

cli_day cli_day_of(double seconds);

/** The midnight that starts this day of the month, or its last day if it has fewer. */
double cli_day_start(long months, int day);

#endif
