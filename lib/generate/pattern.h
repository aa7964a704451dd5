/* Writing a regular expression part by part. A failure is kept, so that only the result needs checking. */
#ifndef MINIGPT_GENERATE_PATTERN_H
#define MINIGPT_GENERATE_PATTERN_H

#include "core/array.h"

typedef struct mgi_pattern {
    mgpt_context *context;
    mgi_array text; /* With no terminator. */
    mgpt_status status;
} mgi_pattern;

void mgi_pattern_add_bytes(mgi_pattern *self, const void *bytes, size_t size);
void mgi_pattern_add(mgi_pattern *self, const char *text);

/* Adds a formatted part of under 64 bytes. */
void mgi_pattern_format(mgi_pattern *self, const char *format, ...) MGPT_PRINTF(2);

/* Adds what matches exactly these bytes. */
void mgi_pattern_add_literal(mgi_pattern *self, const char *bytes, size_t size);

/* Adds what matches any one of `count` strings, which are in the order of strcmp. There is at least one. */
void mgi_pattern_add_any_of(mgi_pattern *self, char *const *texts, size_t count);

/* The most digits on each side of a number's point. Every reader of JSON holds whole numbers of this size exactly. */
enum { MGI_NUMBER_DIGITS = 15 };

/* Adds what matches the decimal numerals from `low` to `high`, both included, with no exponent. With `whole` they have
 * no fraction. Returns false if there is no such numeral of at most MGI_NUMBER_DIGITS digits on each side. */
bool mgi_pattern_add_range(mgi_pattern *self, double low, double high, bool whole);

#endif
