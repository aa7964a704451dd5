/* One cell of a table: a number as people write it, a missing value, or a word. */
#ifndef MINIGPT_DATA_TABLE_CELLS_H
#define MINIGPT_DATA_TABLE_CELLS_H

#include <minigpt/table.h>

/* Whether `text` starts with the first `size` bytes of `word`, in any case of their ASCII letters. The C library's
 * functions would follow the host's locale. */
bool mgi_starts_alike(const char *text, const char *word, size_t size);
bool mgi_is_alike(const char *text, const char *word);

/* Whether `text` is in the list, which ends with NULL, in any letter case. */
bool mgi_is_one_of(const char *text, const char *const *list);

/* Whether it is empty, NA, NaN, null, a spreadsheet's #N/A or the like. */
bool mgi_is_missing(const char *text);

/* Reads a number whose decimal mark is `mark`, '.' or ','. It may have its thousands grouped, a currency sign or %. */
bool mgi_parse_number(const char *text, char mark, double *value);

/* The same, but a number that only the other mark can read is read by that. */
bool mgi_parse_either(const char *text, char mark, double *value);

static inline char mgi_other_mark(char mark) { return mark == ',' ? '.' : ','; }

/* Whether it is a number under either mark. */
bool mgi_is_number(const char *text);

/* What the numbers seen so far say about a table's decimal mark. It starts as zeros. */
typedef struct mgi_mark_evidence {
    char proven;   /* The mark in a number such as 12,5, which only one mark can read. */
    char doubtful; /* The mark in a number such as 1,234, which both can. */
    bool
        has_wholes; /* Whether there are numbers such as 987, which are what grouped thousands look like below 1,000. */
} mgi_mark_evidence;

void mgi_weigh_mark(const char *text, mgi_mark_evidence *evidence);

/* Gives the mark, or 0 if no number has had one. Returns false if only the user can tell. */
bool mgi_choose_mark(mgi_mark_evidence evidence, char separator, char *mark);

#endif
