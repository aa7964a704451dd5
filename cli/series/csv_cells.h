/* Writes cells of CSV to standard output. */
#ifndef CLI_SERIES_CSV_CELLS_H
#define CLI_SERIES_CSV_CELLS_H

/** Writes `text` and `suffix` as one cell. A spreadsheet will take it for text, never for a formula. */
void cli_print_cell(const char *text, const char *suffix);

/** Writes enough digits to show changes much smaller than `resolution`; nothing for a NaN. */
void cli_print_number(double value, double resolution);

#endif
