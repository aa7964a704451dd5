/* One cell of a table: a number as people write it, a missing value, or a word. */
#ifndef CLI_SERIES_CELLS_H
#define CLI_SERIES_CELLS_H

#include <minigpt/status.h>

/** Whether `text` is in the list, which ends with NULL, in any letter case. */
bool cli_is_one_of(const char *text, const char *const *list);

/** Empty, NA, NaN, null, a spreadsheet's #N/A and the like. */
bool cli_is_missing(const char *text);

/** Reads a number whose decimal mark is `mark`, '.' or ','. It may have its thousands grouped, a currency sign or %. */
bool cli_parse_number(const char *text, char mark, double *value);

/** Whether it is a number under either mark. */
bool cli_is_number(const char *text);

/** What the numbers seen so far say about a table's decimal mark. It starts as zeros. */
typedef struct cli_mark_evidence {
    char proven;     /**< By a number such as 12,5, which only one mark can read. */
    char doubtful;   /**< The mark in a number such as 1,234, which both can. */
    bool has_wholes; /**< Numbers such as 987, which are what grouped thousands look like below 1,000. */
} cli_mark_evidence;

void cli_weigh_mark(const char *text, cli_mark_evidence *evidence);

/** Gives the mark, or 0 if no number has had one. Returns false if only the user can tell. */
bool cli_choose_mark(cli_mark_evidence evidence, char separator, char *mark);

/** Writes a cell of CSV to standard output. A spreadsheet will take it for text, never for a formula. */
void cli_print_cell(const char *text, const char *suffix);

/** Writes enough digits to show changes much smaller than `resolution`; nothing for a NaN. */
void cli_print_number(double value, double resolution);

#endif
