#include "data/table/cells.h"

#include "data/table/dates.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400, LARGEST_EXPONENT = 100000 };

static int lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

bool mgi_starts_alike(const char *text, const char *word, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (lower(text[i]) != lower(word[i])) return false;
    }
    return true;
}

bool mgi_is_alike(const char *text, const char *word) { return mgi_starts_alike(text, word, strlen(word) + 1); }

bool mgi_is_one_of(const char *text, const char *const *list) {
    for (; *list; list++) {
        if (mgi_is_alike(text, *list)) return true;
    }
    return false;
}

bool mgi_is_missing(const char *text) {
    static const char *const markers[] = {
        "",  "na", "n/a", "nan", "-nan",    "null",    "none",  "<na>",  "-",      "--",     "–",    "—",   "?",
        ".", "..", "...", ":",   "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#n/a", "\\n", NULL};
    return !isdigit((unsigned char)*text) && mgi_is_one_of(text, markers);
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

/* Reads what follows the e of 1.5e-3. */
static bool read_exponent(const char **text, long *exponent) {
    const bool negative = **text == '-';
    *text += negative || **text == '+';
    const char *start = *text;
    long size = 0;
    for (; isdigit((unsigned char)**text); ++*text) size = size < LARGEST_EXPONENT ? 10 * size + (**text - '0') : size;
    *exponent += negative ? -size : size;
    return *text > start;
}

/* The digits go to strtod as a whole number and an exponent, since it would look for the locale's decimal mark. */
bool mgi_parse_number(const char *text, char mark, double *value) {
    static const char *const minus[] = {"-", "−", NULL};
    static const char *const plus[] = {"+", NULL};
    static const char *const units[] = {"$", "€", "£", "¥", "%", NULL};
    if (strlen(text) >= LONGEST_NUMBER) return false;
    char plain[LONGEST_NUMBER + 16];
    char *end = plain;

    /* Accounts write −5 as (5) or as 5-. */
    const bool bracketed = *text == '(';
    text += bracketed;
    bool negative = bracketed || (!skip(&text, plus) && skip(&text, minus));
    if (skip(&text, units)) skip(&text, spaces);
    negative = negative || skip(&text, minus);
    copy_whole_part(&text, mark, &end);
    long exponent = 0;
    if (*text == mark) {
        text++;
        exponent = -(long)copy_digits(&text, &end);
    }
    if (end == plain) return false;
    if (*text == 'e' || *text == 'E') {
        text++;
        if (!read_exponent(&text, &exponent)) return false;
    }
    skip(&text, spaces);
    skip(&text, units);
    negative = negative || skip(&text, minus);
    if (strcmp(text, bracketed ? ")" : "") != 0) return false;
    snprintf(end, sizeof plain - LONGEST_NUMBER, "e%d", (int)exponent);
    *value = (negative ? -1 : 1) * strtod(plain, NULL);
    return true;
}

bool mgi_parse_either(const char *text, char mark, double *value) {
    return mgi_parse_number(text, mark, value) || mgi_parse_number(text, mgi_other_mark(mark), value);
}

bool mgi_is_number(const char *text) { return mgi_parse_either(text, '.', &(double){0}); }

void mgi_weigh_mark(const char *text, mgi_mark_evidence *evidence) {
    double value = 0;
    const bool with_point = mgi_parse_number(text, '.', &value);
    const bool with_comma = mgi_parse_number(text, ',', &value);
    const char *mark = strpbrk(text, ".,");
    if (with_point != with_comma) {
        if (!evidence->proven) evidence->proven = with_point ? '.' : ',';
    } else if (with_point && mark) {
        if (evidence->doubtful != ',') evidence->doubtful = *mark;
    } else if (with_point && fabs(value) >= 100 && fabs(value) < 1000) {
        evidence->has_wholes = true;
    }
}

bool mgi_choose_mark(mgi_mark_evidence evidence, char separator, char *mark) {
    *mark = evidence.proven ? evidence.proven : evidence.doubtful;
    if (evidence.proven || !evidence.doubtful) return true;
    /* Semicolons come from the countries where either mark may be meant. Elsewhere a point is a point. */
    return separator == ';' ? !evidence.has_wholes : evidence.doubtful == '.';
}

mgpt_cell_kind mgpt_cell_get_kind(const char *cell) {
    mgi_date_style style;
    if (!cell || mgi_is_missing(cell)) return MGPT_CELL_MISSING;
    if (mgi_is_number(cell)) return MGPT_CELL_NUMBER;
    if (!mgi_is_date(cell, false, &style)) return MGPT_CELL_TEXT;
    return *style.date ? MGPT_CELL_DATE : MGPT_CELL_CLOCK;
}
