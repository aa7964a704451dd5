#include "cells.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400 };

bool cli_is_one_of(const char *text, const char *const *list) {
    for (; *list; list++) {
        if (strcasecmp(text, *list) == 0) return true;
    }
    return false;
}

bool cli_is_missing(const char *text) {
    static const char *const markers[] = {
        "",  "na", "n/a", "nan", "-nan",    "null",    "none",  "<na>",  "-",      "--",     "–",    "—",   "?",
        ".", "..", "...", ":",   "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#n/a", "\\n", NULL};
    return !isdigit((unsigned char)*text) && cli_is_one_of(text, markers);
}

/* Steps over the first of the prefixes that `*text` starts with. */
static bool skip(const char **text, const char *const *prefixes) {
    for (; *prefixes; prefixes++) {
        if (**text != **prefixes || strncmp(*text, *prefixes, strlen(*prefixes)) != 0) continue;
        *text += strlen(*prefixes);
        return true;
    }
    return false;
}

static size_t copy_digits(const char **text, char **plain) {
    const char *start = *text;
    while (isdigit((unsigned char)**text)) *(*plain)++ = *(*text)++;
    return (size_t)(*text - start);
}

static const char *const spaces[] = {" ", "\u00a0", "\u202f", NULL};

/* Copies the whole part of a number without the separators of its thousands, and counts its first group. */
static size_t copy_whole_part(const char **text, char mark, char **plain) {
    const char *const separators[] = {mark == '.' ? "," : ".", "'", NULL};
    const bool starts_with_zero = **text == '0';
    const size_t digits = copy_digits(text, plain);
    if (digits == 0 || digits > 3 || starts_with_zero) return digits;
    const char *group = *text;
    while ((skip(&group, separators) || skip(&group, spaces)) && strspn(group, "0123456789") == 3) {
        copy_digits(&group, plain);
        *text = group;
    }
    return digits;
}

bool cli_parse_number(const char *text, char mark, double *value) {
    static const char *const minus[] = {"-", "−", NULL};
    static const char *const plus[] = {"+", NULL};
    static const char *const units[] = {"$", "€", "£", "¥", "%", NULL};
    if (strnlen(text, LONGEST_NUMBER) == LONGEST_NUMBER) return false;
    char plain[LONGEST_NUMBER + 1];
    char *end = plain;

    /* Accounts write −5 as (5) or as 5-. */
    const bool bracketed = *text == '(';
    text += bracketed;
    bool negative = bracketed || (!skip(&text, plus) && skip(&text, minus));
    if (skip(&text, units)) skip(&text, spaces);
    negative = negative || skip(&text, minus);
    size_t digits = copy_whole_part(&text, mark, &end);
    if (*text == mark) {
        text++;
        *end++ = '.';
        digits += copy_digits(&text, &end);
    }
    if (digits == 0) return false;
    if (*text == 'e' || *text == 'E') {
        *end++ = *text++;
        if (*text == '+' || *text == '-') *end++ = *text++;
        if (copy_digits(&text, &end) == 0) return false;
    }
    skip(&text, spaces);
    skip(&text, units);
    *end = '\0';
    negative = negative || skip(&text, minus);
    if (strcmp(text, bracketed ? ")" : "") != 0) return false;
    *value = (negative ? -1 : 1) * strtod(plain, NULL);
    return true;
}

bool cli_is_number(const char *text) {
    double value = 0;
    return cli_parse_number(text, '.', &value) || cli_parse_number(text, ',', &value);
}

void cli_weigh_mark(const char *text, cli_mark_evidence *evidence) {
    double value = 0;
    const bool with_point = cli_parse_number(text, '.', &value);
    const bool with_comma = cli_parse_number(text, ',', &value);
    const char *mark = strpbrk(text, ".,");
    if (with_point != with_comma) {
        if (!evidence->proven) evidence->proven = with_point ? '.' : ',';
    } else if (with_point && mark) {
        if (evidence->doubtful != ',') evidence->doubtful = *mark;
    } else if (with_point && fabs(value) >= 100 && fabs(value) < 1000) {
        evidence->has_wholes = true;
    }
}

bool cli_choose_mark(cli_mark_evidence evidence, char separator, char *mark) {
    *mark = evidence.proven ? evidence.proven : evidence.doubtful;
    if (evidence.proven || !evidence.doubtful) return true;
    /* Semicolons come from the countries where either mark may be meant. Elsewhere a point is a point. */
    return separator == ';' ? !evidence.has_wholes : evidence.doubtful == '.';
}

void cli_print_cell(const char *text, const char *suffix) {
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted) putchar('"');
    if (*text && strchr("=+-@\t\r", *text) && !cli_is_number(text)) putchar('\'');
    for (; *text; text++) {
        if (*text == '"') putchar('"');
        putchar(*text);
    }
    fputs(suffix, stdout);
    if (quoted) putchar('"');
}

void cli_print_number(double value, double resolution) {
    if (isnan(value)) return;
    const double wanted = resolution > 0 && value != 0 ? 4 + log10(fabs(value)) - log10(resolution) : 15;
    printf("%.*g", (int)fmin(fmax(wanted, 7), 17), value);
}
