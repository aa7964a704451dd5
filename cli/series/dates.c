#define _XOPEN_SOURCE 700 /* strptime */

#include "dates.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Longer forms come before those that they start with. "" is a time with no date. strptime has no quarter, so the
 * one-digit day of the week, %w, stands in for it. */
static const char *const plain_dates[] = {
    "%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d",     "%d.%m.%Y", "%d.%m.%y",      "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
    "%d/%b/%Y", "%b %d, %Y", "%a, %d %b %Y", "%b %d %Y", "%a, %b %d, %Y", "%Y-%b-%d", "%b-%d-%Y", "%Y-Q%w",
    "%YQ%w",    "%Y Q%w",    "Q%w %Y",       "Q%w-%Y",   "%YM%m",         "%Y-%m",    "%Y/%m",    "%m/%Y",
    "%b %Y",    "%b-%Y",     "%b-%y",        "%Y-%b",    "%Y %b",         "",         NULL};
static const char *const compact_dates[] = {"%Y%m%d", "%Y%m", NULL};
static const char *const ordered_dates[CLI_DATE_ORDERS][5] = {{"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", NULL},
                                                              {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", NULL}};
static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
static const char *const compact_clocks[] = {"%H%M%S", NULL};

/* Days from 1970 to the first of a month. Years start in March here, so that the leap day comes last. */
static long days_before(long months) {
    const long year = (months - 2) / 12;
    const long month = (months - 2) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719468;
}

static long days_in(long months) { return days_before(months + 1) - days_before(months); }

double cli_day_start(long months, int day) {
    return (double)(days_before(months) + (day < days_in(months) ? day : days_in(months)) - 1) * CLI_DAY_SECONDS;
}

static struct tm fields_of(double seconds) {
    const time_t whole = (time_t)floor(seconds);
    struct tm fields = {0};
    gmtime_r(&whole, &fields);
    return fields;
}

static long months_of(const struct tm *fields) { return 12 * (fields->tm_year + 1900L) + fields->tm_mon; }

cli_day cli_day_of(double seconds) {
    const struct tm fields = fields_of(seconds);
    const long months = months_of(&fields);
    return (cli_day){.months = months,
                     .day = fields.tm_mday,
                     .ends_month = fields.tm_mday == days_in(months),
                     .is_weekend = fields.tm_wday == 0 || fields.tm_wday == 6,
                     .clock = seconds - cli_day_start(months, fields.tm_mday)};
}

/* Reads what may follow a time: decimals of a second, then +02, +02:00, or a zone's name, which moves nothing. */
static bool parse_ending(const char *text, cli_date_style *style, double *seconds) {
    if (*text == '.' || *text == ',') {
        for (text++; isdigit((unsigned char)*text) && style->decimals < 9; text++) {
            *seconds += (*text - '0') * pow(10, -++style->decimals);
        }
    }
    if (strlen(text) >= sizeof style->zone) return false;
    memcpy(style->zone, text, strlen(text) + 1);
    text += *text == ' ';
    if (!text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")]) return strlen(text) != 2; /* But not AM or PM. */
    if (*text != '+' && *text != '-') return false;
    struct tm offset = {0};
    const char *end = strptime(text + 1, "%H", &offset);
    if (end && *end) end = strptime(end + (*end == ':'), "%M", &offset);
    style->zone_seconds = (*text == '+' ? 60 : -60) * (60 * offset.tm_hour + offset.tm_min);
    *seconds -= style->zone_seconds;
    return end && !*end;
}

static bool parse_clock(const char *text, const char *const *formats, cli_date_style *style, double *seconds) {
    /* Meters write the end of a day as 24:00. */
    const bool ends_day = strncmp(text, "24:00", 5) == 0;
    char midnight[CLI_DATE_SIZE];
    if (ends_day) {
        snprintf(midnight, sizeof midnight, "00%s", text + 2);
        text = midnight;
        *seconds += CLI_DAY_SECONDS;
    }
    for (; *formats; formats++) {
        struct tm fields = {0};
        const char *end = strptime(text, *formats, &fields);
        if (!end) continue;
        style->clock = *formats;
        *seconds += 3600 * fields.tm_hour + 60 * fields.tm_min + fields.tm_sec;
        return parse_ending(end, style, seconds);
    }
    return false;
}

static bool parse_as(const char *text, const char *format, cli_date_style *style, double *seconds) {
    struct tm fields = {.tm_year = 70, .tm_mday = 1};
    const char *end = strptime(text, format, &fields);
    if (strstr(format, "%w")) {
        if (fields.tm_wday < 1 || fields.tm_wday > 4) return false;
        fields.tm_mon = 3 * (fields.tm_wday - 1);
    }
    /* %Y also takes 24, which is a day or a short year. */
    if (!end || fields.tm_year < 1000 - 1900 || fields.tm_mday > days_in(months_of(&fields))) return false;
    const bool compact = format == compact_dates[0] || format == compact_dates[1];
    if (compact && end - text != (format == compact_dates[0] ? 8 : 6)) return false;

    cli_date_style found = {.date = format, .clock = ""};
    *seconds = cli_day_start(months_of(&fields), fields.tm_mday);
    if (*end || !*format) {
        if (*format) {
            end += *end == ',';
            found.joint = *end++;
            if (found.joint != ' ' && found.joint != 'T') return false;
        }
        if (!parse_clock(end, compact && !strchr(end, ':') ? compact_clocks : clocks, &found, seconds)) return false;
    }
    *style = found;
    return true;
}

static bool parse_as_any(const char *text, const char *const *formats, cli_date_style *style, double *seconds) {
    for (; *formats; formats++) {
        if (parse_as(text, *formats, style, seconds)) return true;
    }
    return false;
}

bool cli_parse_date(const char *text, cli_date_order order, bool compact, cli_date_style *style, double *seconds) {
    if (strnlen(text, CLI_DATE_SIZE) == CLI_DATE_SIZE || !strpbrk(text, "0123456789")) return false;
    return (style->date && parse_as(text, style->date, style, seconds)) ||
           parse_as_any(text, plain_dates, style, seconds) ||
           parse_as_any(text, ordered_dates[order], style, seconds) ||
           (compact && parse_as_any(text, compact_dates, style, seconds));
}

bool cli_is_date(const char *text, bool compact, cli_date_style *style) {
    double seconds = 0;
    *style = (cli_date_style){0};
    return cli_parse_date(text, CLI_DAY_FIRST, compact, style, &seconds) ||
           cli_parse_date(text, CLI_MONTH_FIRST, compact, style, &seconds);
}

double cli_rough_date(const char *text) {
    static const char digits[] = "0123456789";
    double date = 0;
    double unit = 1;
    bool year_leads = true;
    for (const char *at = strpbrk(text, digits); at; at = strpbrk(at + strspn(at, digits), digits)) {
        const double number = (double)strtol(at, NULL, 10);
        if (date == 0 && number >= 1800 && number < 2200) {
            date = number;
        } else if (date == 0) {
            year_leads = false;
        } else if (year_leads && number < 400) {
            unit /= 400;
            date += unit * number;
        }
    }
    return date;
}

void cli_format_date(double seconds, const cli_date_style *style, char text[CLI_DATE_SIZE]) {
    const double scale = pow(10, style->decimals);
    /* A double holds a date to about a microsecond. */
    const double grain = fmin(scale, 1e6);
    const double rounded = round((seconds + style->zone_seconds) * grain) / grain;
    struct tm fields = fields_of(rounded);
    if (strstr(style->date, "%w")) fields.tm_wday = fields.tm_mon / 3 + 1;
    size_t size = strftime(text, CLI_DATE_SIZE / 3, style->date, &fields);
    if (style->joint) text[size++] = style->joint;
    size += strftime(text + size, CLI_DATE_SIZE / 3, style->clock, &fields);
    if (style->decimals) {
        const double fraction = round((rounded - floor(rounded)) * grain) * (scale / grain);
        size += (size_t)snprintf(text + size, CLI_DATE_SIZE - size, ".%0*.0f", style->decimals, fraction);
    }
    snprintf(text + size, CLI_DATE_SIZE - size, "%s", style->zone);
}
