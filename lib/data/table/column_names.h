/* What a column's name says about its numbers. */
#ifndef MINIGPT_DATA_TABLE_COLUMN_NAMES_H
#define MINIGPT_DATA_TABLE_COLUMN_NAMES_H

#include <stdbool.h>

extern const char *const mgi_date_words[];    /* They name nothing but dates. */
extern const char *const mgi_serial_words[];  /* They number rows or things. */
extern const char *const mgi_time_words[];    /* As a word of a longer name, they point to a time. */
extern const char *const mgi_time_alone[];    /* The one of those that may also mean a duration. */
extern const char *const mgi_counter_words[]; /* They also name measurements: response time, nitric oxide. */

extern const char *const mgi_calendar_parts[]; /* From the year down to the second. */
extern const char *const mgi_other_calendar_words[];

/* Whole numbers under these names count time even where they are in no order, or start again for another series. */
extern const char *const mgi_step_words[];

/* Whether a column's name, without the brackets of <DATE> and a unit as in "time (s)" or "time_ms", is in the list. */
bool mgi_is_named(const char *name, const char *const *list, bool may_have_unit);

/* Whether any word of the name, as of open_time, is in the list. The words of "sales to date" and "cash at
 * bank" point to no time. */
bool mgi_has_word(const char *name, const char *const *list);

#endif
