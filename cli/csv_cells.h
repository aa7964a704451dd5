/* Writes cells of CSV to standard output. */
#ifndef CLI_CSV_CELLS_H
#define CLI_CSV_CELLS_H

#include <stdbool.h>

/** Whether a spreadsheet would run this cell, unless an apostrophe comes first. */
bool cli_is_formula(const char *text);

/** Writes `text` and `suffix` as one cell. A spreadsheet will take it for text, never for a formula. */
void cli_print_cell(const char *text, const char *suffix);

/** Writes enough digits to show changes much smaller than `resolution`; nothing for a NaN. */
void cli_print_number(double value, double resolution);

#endif
