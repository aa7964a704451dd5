#include "data/table/dates.h"

#include "data/table/cells.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Longer forms come before those that they start with. "" is a time with no date. */
static const char *const plain_dates[] = {
    "%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d",     "%d.%m.%Y", "%d.%m.%y",      "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
    "%d/%b/%Y", "%b %d, %Y", "%a, %d %b %Y", "%b %d %Y", "%a, %b %d, %Y", "%Y-%b-%d", "%b-%d-%Y", "%Y-Q%q",
    "%YQ%q",    "%Y Q%q",    "Q%q %Y",       "Q%q-%Y",   "%YM%m",         "%Y-%m",    "%Y/%m",    "%m/%Y",
    "%b %Y",    "%b-%Y",     "%b-%y",        "%Y-%b",    "%Y %b",         "%G-W%V",   "%GW%V",    "",
    NULL};
/* %n and %N are the year after %Y. A fiscal year stands for the first day of the year that it names first. */
static const char *const fiscal_years[] = {"%Y/%N",   "%Y-%N",   "%Y–%N",    "%Y/%n",    "%Y-%n",   "%Y–%n",
                                           "FY%Y/%n", "FY%Y-%n", "FY %Y/%n", "FY %Y-%n", "FY%y/%n", "FY%y-%n",
                                           "FY%Y",    "FY %Y",   "FY%y",     NULL};
static const char *const fiscal_quarters[] = {"FY%Y Q%q",  "FY%y Q%q",  "FY%Y-Q%q",  "FY%y-Q%q",  "Q%q FY%Y",
                                              "Q%q FY%y",  "%Y/%n Q%q", "%Y-%n Q%q", "%Y/%N Q%q", "%Y-%N Q%q",
                                              "Q%q %Y/%n", "Q%q %Y-%n", NULL};
static const char *const compact_dates[] = {"%Y%m%d", "%Y%m", NULL};
static const char *const ordered_dates[MGI_DATE_ORDERS][5] = {{"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", NULL},
                                                              {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", NULL}};
static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
static const char *const compact_clocks[] = {"%H%M%S", NULL};

static const char *const month_names[] = {"January", "February",  "March",   "April",    "May",      "June", "July",
                                          "August",  "September", "October", "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday",    NULL};
static const char *const day_halves[] = {"AM", "PM", NULL};

/* What each letter of a format stands for: one of some names, or a number. strptime and strftime would follow the
 * host's locale, and Windows lacks the first. */
typedef struct directive {
    char letter;
    int digits, least, most;
    const char *const *names;
} directive;

static const directive directives[] = {
    {'Y', 4, 1000, 9999, NULL}, {'G', 4, 1000, 9999, NULL}, {'y', 2, 0, 99, NULL},      {'q', 1, 1, 4, NULL},
    {'m', 2, 1, 12, NULL},      {'V', 2, 1, 53, NULL},      {'d', 2, 1, 31, NULL},      {'H', 2, 0, 23, NULL},
    {'I', 2, 1, 12, NULL},      {'M', 2, 0, 59, NULL},      {'S', 2, 0, 60, NULL},      {'b', .names = month_names},
    {'a', .names = day_names},  {'p', .names = day_halves}, {'N', 4, 1000, 9999, NULL}, {'n', 2, 0, 99, NULL}};

/* The value of each directive, indexed by its letter. A name's is its place in the list, from 1. */
typedef struct fields {
    int of['z' + 1];
} fields;

static const directive *directive_of(char letter) {
    const directive *found = directives;
    while (found->letter != letter) found++;
    return found;
}

/* Reads a name in full, or its first three letters. Returns what follows, or NULL. */
static const char *scan_name(const char *text, const char *const *names, int *value) {
    for (*value = 1; *names; names++, ++*value) {
        const size_t size = strlen(*names);
        if (mgi_starts_alike(text, *names, size)) return text + size;
        if (size > 3 && mgi_starts_alike(text, *names, 3)) return text + 3;
    }
    return NULL;
}

static const char *scan_number(const char *text, const directive *kind, int *value) {
    int digits = 0;
    text += strspn(text, " ");
    for (*value = 0; digits < kind->digits && isdigit((unsigned char)text[digits]); digits++) {
        *value = 10 * *value + (text[digits] - '0');
    }
    return digits > 0 && *value >= kind->least && *value <= kind->most ? text + digits : NULL;
}

/* Reads the start of `text` by a format, in which a space stands for any number. Returns what follows, or NULL. */
static const char *scan(const char *text, const char *format, fields *found) {
    *found = (fields){0};
    for (; text && *format; format++) {
        if (*format == '%') {
            const directive *kind = directive_of(*++format);
            int *value = &found->of[(int)kind->letter];
            text = kind->names ? scan_name(text, kind->names, value) : scan_number(text, kind, value);
        } else if (*format == ' ') {
            text += strspn(text, " ");
        } else {
            text = *text == *format ? text + 1 : NULL;
        }
    }
    return text;
}

/* Returns the end of what it wrote. No format takes more than a third of MGI_DATE_SIZE. */
static char *print(char *text, const char *format, const fields *values) {
    enum { ROOM = 12 };
    for (; *format; format++) {
        if (*format != '%') {
            *text++ = *format;
            continue;
        }
        const directive *kind = directive_of(*++format);
        const int value = values->of[(int)kind->letter];
        text += kind->names ? snprintf(text, ROOM, "%.3s", kind->names[value - 1])
                            : snprintf(text, ROOM, "%0*d", kind->digits, value);
    }
    return text;
}

/* Days from 1970 to the first of a month. Years start in March here, so that the leap day comes last. */
static long days_before(long months) {
    const long year = (months - 2) / 12;
    const long month = (months - 2) % 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719468;
}

static long days_in(long months) { return days_before(months + 1) - days_before(months); }

double mgi_day_start(long months, int day) {
    return (double)(days_before(months) + (day < days_in(months) ? day : days_in(months)) - 1) * MGI_DAY_SECONDS;
}

/* 1970 began on a Thursday. */
static int weekday_of(long days) { return (int)((days % 7 + 10) % 7); }

mgi_day mgi_day_of(double seconds) {
    const long days = (long)floor(seconds / MGI_DAY_SECONDS);
    long months = 12L * 1970 + (long)floor((double)days / (365.2425 / 12)) + 1;
    while (days_before(months) > days) months--;
    return (mgi_day){months, (int)(days - days_before(months)) + 1, weekday_of(days),
                     seconds - (double)days * MGI_DAY_SECONDS};
}

bool mgi_share_day_of_month(double from, double to) {
    return mgi_day_of(from).day == mgi_day_of(to).day ||
           (mgi_day_of(from + MGI_DAY_SECONDS).day == 1 && mgi_day_of(to + MGI_DAY_SECONDS).day == 1);
}

/* The day, from 1970, on which an ISO week 1 starts: the Monday of the week that holds 4 January. */
static long first_week(long year) { return days_before(12 * year) + 3 - weekday_of(days_before(12 * year) + 3); }

/* Gives the midnight that starts the date which `format` has read. Returns false if there is no such day. */
static bool find_midnight(const fields *date, const char *format, double *seconds) {
    const int *of = date->of;
    if (of['G']) {
        const long monday = first_week(of['G']) + 7L * (of['V'] - 1);
        *seconds = (double)monday * MGI_DAY_SECONDS;
        return monday < first_week(of['G'] + 1);
    }
    const long year = !*format ? 1970 : of['Y'] ? of['Y'] : of['y'] + (of['y'] < 69 ? 2000 : 1900);
    if ((of['N'] && of['N'] != year + 1) || (strstr(format, "%n") && of['n'] != (year + 1) % 100)) return false;
    const long month = of['q'] ? 3 * of['q'] - 2 : of['m'] + of['b'];
    const long months = 12 * year + (month ? month - 1 : 0);
    *seconds = mgi_day_start(months, of['d'] ? of['d'] : 1);
    return of['d'] <= days_in(months);
}

static fields fields_of(double seconds) {
    const mgi_day day = mgi_day_of(seconds);
    const int year = (int)(day.months / 12), month = (int)(day.months % 12) + 1;
    const int clock = (int)day.clock, hour = clock / 3600;
    const long monday = days_before(day.months) + day.day - 1 - day.weekday;
    const int week_year = year + (monday >= first_week(year + 1)) - (monday < first_week(year));
    return (fields){{['Y'] = year,
                     ['y'] = year % 100,
                     ['N'] = year + 1,
                     ['n'] = (year + 1) % 100,
                     ['q'] = (month + 2) / 3,
                     ['m'] = month,
                     ['b'] = month,
                     ['d'] = day.day,
                     ['a'] = day.weekday + 1,
                     ['G'] = week_year,
                     ['V'] = (int)(monday - first_week(week_year)) / 7 + 1,
                     ['H'] = hour,
                     ['I'] = (hour + 11) % 12 + 1,
                     ['p'] = hour / 12 + 1,
                     ['M'] = clock / 60 % 60,
                     ['S'] = clock % 60}};
}

/* Reads what may follow a time: decimals of a second, then +02, +02:00, or a zone's name, which moves nothing. */
static bool parse_ending(const char *text, mgi_date_style *style, double *seconds) {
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
    fields hours, minutes = {0};
    const char *end = scan(text + 1, "%H", &hours);
    if (end && *end) end = scan(end + (*end == ':'), "%M", &minutes);
    style->zone_seconds = (*text == '+' ? 60 : -60) * (60 * hours.of['H'] + minutes.of['M']);
    *seconds -= style->zone_seconds;
    return end && !*end;
}

static bool parse_clock(const char *text, const char *const *formats, mgi_date_style *style, double *seconds) {
    /* Meters write the end of a day as 24:00. */
    const bool ends_day = strncmp(text, "24:00", 5) == 0;
    char midnight[MGI_DATE_SIZE];
    if (ends_day) {
        snprintf(midnight, sizeof midnight, "00%s", text + 2);
        text = midnight;
        *seconds += MGI_DAY_SECONDS;
    }
    for (; *formats; formats++) {
        fields clock;
        const char *end = scan(text, *formats, &clock);
        if (!end) continue;
        style->clock = *formats;
        const int hour = clock.of['I'] ? clock.of['I'] % 12 + 12 * (clock.of['p'] - 1) : clock.of['H'];
        *seconds += 3600 * hour + 60 * clock.of['M'] + clock.of['S'];
        return parse_ending(end, style, seconds);
    }
    return false;
}

static bool parse_as(const char *text, const char *format, mgi_date_style *style, double *seconds) {
    fields date;
    const char *end = scan(text, format, &date);
    if (!end || !find_midnight(&date, format, seconds)) return false;
    const bool compact = format == compact_dates[0] || format == compact_dates[1];
    if (compact && end - text != (format == compact_dates[0] ? 8 : 6)) return false;

    mgi_date_style found = {.date = format, .clock = ""};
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

static bool parse_as_any(const char *text, const char *const *formats, mgi_date_style *style, double *seconds) {
    for (; *formats; formats++) {
        if (parse_as(text, *formats, style, seconds)) return true;
    }
    return false;
}

bool mgi_parse_date(const char *text, mgi_date_order order, bool compact, mgi_date_style *style, double *seconds) {
    if (strlen(text) >= MGI_DATE_SIZE || !strpbrk(text, "0123456789")) return false;
    return (style->date && parse_as(text, style->date, style, seconds)) ||
           parse_as_any(text, plain_dates, style, seconds) ||
           parse_as_any(text, ordered_dates[order], style, seconds) ||
           parse_as_any(text, fiscal_quarters, style, seconds) ||
           (compact && parse_as_any(text, compact_dates, style, seconds));
}

bool mgi_parse_fiscal_year(const char *text, mgi_date_style *style, double *seconds) {
    return parse_as_any(text, fiscal_years, style, seconds);
}

bool mgi_is_date(const char *text, bool compact, mgi_date_style *style) {
    double seconds = 0;
    *style = (mgi_date_style){0};
    return mgi_parse_date(text, MGI_DAY_FIRST, compact, style, &seconds) ||
           mgi_parse_date(text, MGI_MONTH_FIRST, compact, style, &seconds) ||
           mgi_parse_fiscal_year(text, style, &seconds);
}

size_t mgi_spell_clock(const char *cell, size_t digits, char clock[MGI_CLOCK_SIZE]) {
    const size_t size = strlen(cell);
    if (size == 0 || size > digits || digits > 6 || strspn(cell, "0123456789") < size) return 0;
    char padded[] = "000000";
    for (size_t i = 0; i < size; i++) padded[digits - size + i] = cell[i];
    const int length =
        snprintf(clock, MGI_CLOCK_SIZE, digits > 4 ? "%.2s:%.2s:%.2s" : "%.2s:%.2s", padded, padded + 2, padded + 4);
    double seconds = 0;
    return parse_clock(clock, clocks, &(mgi_date_style){0}, &seconds) ? (size_t)length : 0;
}

bool mgi_may_be_clock_change(const mgi_date_style *style, double seconds, mgi_clock_change change) {
    static const char *const universal[] = {"Z", " Z", "UTC", " UTC", NULL};
    const bool is_exact = strpbrk(style->zone, "+-") || mgi_is_one_of(style->zone, universal);
    const bool is_local = style->scale ? style->scale == &mgi_serial_days : mgi_has_calendar(style) && *style->clock;
    if (!is_local || is_exact) return false;
    const mgi_day day = mgi_day_of(seconds);
    const long month = day.months % 12 + 1;
    const bool is_due =
        month == 10 || (change == MGI_CLOCK_BACK ? month == 4 || month == 11 : month == 3 || month == 9);
    return is_due && day.weekday == 6 && day.clock >= 3600 && day.clock < 4 * 3600;
}

const mgi_time_scale mgi_serial_days = {.at_1970 = 25569};

const mgi_time_scale *mgi_time_scale_of(double count) {
    static const mgi_time_scale unix_scales[] = {{1, 0}, {1e3, 0}, {1e6, 0}, {1e9, 0}};
    for (size_t i = 0; i < sizeof unix_scales / sizeof *unix_scales; i++) {
        if (count >= 1e8 * unix_scales[i].per_second && count < 3e9 * unix_scales[i].per_second) return &unix_scales[i];
    }
    return count >= 10000 && count < 80000 ? &mgi_serial_days : NULL;
}

static double in_seconds(const mgi_time_scale *scale, double units) {
    return scale->per_second > 0 ? units / scale->per_second : units * MGI_DAY_SECONDS;
}

bool mgi_count_to_time(const mgi_time_scale *scale, double count, double slack, double *seconds) {
    static const double grains[] = {3600, 1800, 900, 600, 300, 60, 30, 10, 1};
    const double exact = *seconds = in_seconds(scale, count - scale->at_1970);
    for (size_t i = sizeof grains / sizeof *grains; i-- > 0;) {
        const double rounded = round(exact / grains[i]) * grains[i];
        if (fabs(rounded - exact) <= in_seconds(scale, slack)) *seconds = rounded;
    }
    return exact >= mgi_day_start(12L * 1000, 1) && exact < mgi_day_start(12L * 10000, 1);
}

double mgi_time_to_count(const mgi_time_scale *scale, double seconds) {
    return scale->at_1970 + (scale->per_second > 0 ? seconds * scale->per_second : seconds / MGI_DAY_SECONDS);
}

double mgi_rough_date(const char *text) {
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

void mgi_format_date(double seconds, const mgi_date_style *style, char text[MGI_DATE_SIZE]) {
    const double scale = pow(10, style->decimals);
    /* A double holds a date to about a microsecond. */
    const double grain = fmin(scale, 1e6);
    const double rounded = round((seconds + style->zone_seconds) * grain) / grain;
    const fields values = fields_of(rounded);
    char *end = print(text, style->date, &values);
    if (style->joint) *end++ = style->joint;
    size_t size = (size_t)(print(end, style->clock, &values) - text);
    if (style->decimals) {
        const double fraction = round((rounded - floor(rounded)) * grain) * (scale / grain);
        size += (size_t)snprintf(text + size, MGI_DATE_SIZE - size, ".%0*.0f", style->decimals, fraction);
    }
    snprintf(text + size, MGI_DATE_SIZE - size, "%s", style->zone);
}
