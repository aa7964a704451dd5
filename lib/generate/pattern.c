#include "generate/pattern.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void mgi_pattern_add_bytes(mgi_pattern *self, const void *bytes, size_t size) {
    if (self->status == MGPT_OK && size > 0)
        self->status = mgi_array_append(self->context, &self->text, bytes, size, 1);
}

void mgi_pattern_add(mgi_pattern *self, const char *text) { mgi_pattern_add_bytes(self, text, strlen(text)); }

void mgi_pattern_format(mgi_pattern *self, const char *format, ...) {
    char part[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part, sizeof part, format, arguments);
    va_end(arguments);
    mgi_pattern_add(self, part);
}

void mgi_pattern_add_literal(mgi_pattern *self, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) mgi_pattern_format(self, "\\x%02x", (unsigned char)bytes[i]);
}

/* ---- Lists of texts ----
 *
 * PCRE2 tries alternatives one by one. So a list is written as a trie, ca(?:r|t)|dog, and a match reads each byte once.
 */

/* The texts agree in their first `depth` bytes, which have been written. */
static void add_trie(mgi_pattern *self, char *const *texts, size_t count, size_t depth) {
    const char *first = texts[0], *last = texts[count - 1];
    size_t fork = depth;
    while (first[fork] && first[fork] == last[fork]) fork++;
    mgi_pattern_add_literal(self, first + depth, fork - depth);
    if (first[fork] == last[fork]) return; /* They are all one text. */
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && texts[end][fork] == texts[start][fork]) end++;
        mgi_pattern_add(self, start == 0 ? "(?:" : "|");
        add_trie(self, texts + start, end - start, fork);
    }
    mgi_pattern_add(self, ")");
}

void mgi_pattern_add_any_of(mgi_pattern *self, char *const *texts, size_t count) { add_trie(self, texts, count, 0); }

/* ---- Ranges of numbers ----
 *
 * A pattern must have no dead end, or generation could walk into it. So a range is spelled out digit by digit: while
 * the digits so far equal a bound's, the next one is held by that bound, and after that any digits will do. */

enum { POINT = MGI_NUMBER_DIGITS, PLACES = 2 * MGI_NUMBER_DIGITS };

/* A magnitude in fixed point, as a string of PLACES digits of which the first POINT are the whole part. */
typedef struct numeral {
    char digits[PLACES + 1];
} numeral;

/* Adds or subtracts one unit in the place before `end`. The caller sees that it does not overflow. */
static void step_numeral(numeral *self, size_t end, bool up) {
    while (self->digits[--end] == (up ? '9' : '0')) self->digits[end] = up ? '0' : '9';
    self->digits[end] = (char)(self->digits[end] + (up ? 1 : -1));
}

/* The numeral of at most `end` places that is nearest to `bound` on its inner side, as a reader of JSON sees it: so
 * 0.1 stays 0.1, although no double equals it. */
static numeral round_inwards(double bound, bool is_low, size_t end) {
    char text[PLACES + 16];
    double parsed = 0;
    int decimals = -1;
    do {
        snprintf(text, sizeof text, "%.*f", ++decimals, bound);
        parsed = strtod(text, NULL);
    } while (parsed != bound && (size_t)decimals < end - POINT);

    numeral result = {{0}};
    memset(result.digits, '0', PLACES);
    const size_t whole = strspn(text, "0123456789"); /* The point that follows is the locale's. */
    memcpy(result.digits + POINT - whole, text, whole);
    memcpy(result.digits + POINT, text + strlen(text) - decimals, (size_t)decimals);
    if (is_low ? parsed < bound : parsed > bound) step_numeral(&result, end, is_low);
    return result;
}

/* Any digits from `place` on: the rest of the whole part, and then perhaps a fraction. */
static void add_any_digits(mgi_pattern *self, size_t place, size_t end) {
    if (place < POINT) mgi_pattern_format(self, "\\d{%zu}", POINT - place);
    if (place <= POINT && end > POINT) mgi_pattern_format(self, "(?:\\.\\d{1,%zu})?", end - POINT);
    if (place > POINT && place < end) mgi_pattern_format(self, "\\d{0,%zu}", end - place);
}

/* The digits from `place` on. `low` and `high` are the bounds that those before it equal, and otherwise NULL. */
static void add_digits(mgi_pattern *self, size_t place, size_t end, const char *low, const char *high) {
    if (low && strspn(low + place, "0") >= end - place) low = NULL;
    if (high && strspn(high + place, "9") >= end - place) high = NULL;
    if (!low && !high) {
        add_any_digits(self, place, end);
        return;
    }
    const int first = low ? low[place] : '0', last = high ? high[place] : '9';
    mgi_pattern_add(self, place == POINT ? "(?:\\.(?:" : "(?:(?:");
    for (int digit = first; digit <= last; digit++) {
        const char *next_low = digit == first ? low : NULL, *next_high = digit == last ? high : NULL;
        const int from = digit;
        if (!next_low && !next_high) digit = high ? last - 1 : last; /* The digits between the bounds go together. */
        mgi_pattern_format(self, "%s[%c-%c]", from == first ? "" : "|", from, digit);
        add_digits(self, place + 1, end, next_low, next_high);
    }
    /* A fraction may stop anywhere, as if zeros followed, unless that would leave it below the low bound. */
    mgi_pattern_add(self, place >= POINT && !low ? "))?" : "))");
}

/* The place of a numeral's first digit. A whole part of 0 is written with one digit. */
static size_t first_place(const numeral *self) {
    const size_t zeros = strspn(self->digits, "0");
    return zeros < POINT ? zeros : POINT - 1;
}

/* Adds an alternative for each length of the whole part, and counts them. */
static void add_magnitudes(mgi_pattern *self, const char *sign, double low, double high, size_t end, size_t *count) {
    high = fmin(high, pow(10, MGI_NUMBER_DIGITS) - 1);
    if (low > high) return;
    const numeral least = round_inwards(fabs(low), true, end), most = round_inwards(fabs(high), false, end);
    if (strcmp(least.digits, most.digits) > 0) return;
    const size_t longest = first_place(&most), shortest = first_place(&least);
    for (size_t place = longest; place <= shortest; place++) {
        numeral power = {{0}}; /* The least numeral of this length, since none starts with a 0. */
        memset(power.digits, '0', PLACES);
        power.digits[place] = '1';
        mgi_pattern_format(self, "%s%s", (*count)++ ? "|" : "", sign);
        add_digits(self, place, end, place == shortest ? least.digits : power.digits,
                   place == longest ? most.digits : NULL);
    }
}

bool mgi_pattern_add_range(mgi_pattern *self, double low, double high, bool whole) {
    const size_t end = whole ? POINT : PLACES;
    size_t count = 0;
    mgi_pattern_add(self, "(?:");
    add_magnitudes(self, "", fmax(low, 0), high, end, &count);
    add_magnitudes(self, "-", fmax(-high, DBL_MIN), -low, end, &count);
    mgi_pattern_add(self, ")");
    return count > 0;
}
