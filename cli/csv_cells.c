#include "csv_cells.h"

#include <minigpt/table.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

bool cli_is_formula(const char *text) {
    return *text && strchr("=+-@\t\r", *text) && mgpt_cell_get_kind(text) != MGPT_CELL_NUMBER;
}

void cli_print_cell(const char *text, const char *suffix) {
    const bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted) putchar('"');
    if (cli_is_formula(text)) putchar('\'');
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
