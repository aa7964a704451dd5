/* Finds what each column of a table holds from all its rows. The table's reader judges by the first rows alone, but a
 * column may be empty there, and a job has the whole table at hand. */
#include "train/labelled/frame.h"

#include <string.h>
#include <xxhash.h>

typedef struct column_survey {
    size_t cells[MGPT_CELL_TEXT + 1];              /* How many cells are of each kind. */
    uint64_t values[MGI_MOST_NUMERIC_CLASSES + 1]; /* The hashes of its first different values. */
    size_t value_count;
} column_survey;

static void count_cell(column_survey *column, const char *cell) {
    const mgpt_cell_kind kind = mgpt_cell_get_kind(cell);
    column->cells[kind]++;
    if (kind == MGPT_CELL_MISSING || column->value_count > MGI_MOST_NUMERIC_CLASSES) return;
    const uint64_t hash = XXH3_64bits(cell, strlen(cell));
    for (size_t i = 0; i < column->value_count; i++) {
        if (column->values[i] == hash) return;
    }
    column->values[column->value_count++] = hash;
}

/* A few values with a word among them, such as 0, 1, 2 and 3+, are categories. A lone word is more likely a slip, and
 * so are words among many different numbers; those stay numbers, so that reading them names the cell. */
static mgpt_cell_kind kind_of(const column_survey *column) {
    const size_t numbers = column->cells[MGPT_CELL_NUMBER], dates = column->cells[MGPT_CELL_DATE];
    const size_t words = column->cells[MGPT_CELL_TEXT];
    if (dates > numbers && dates >= words) return MGPT_CELL_DATE;
    const bool few_values =
        column->value_count <= MGI_MOST_NUMERIC_CLASSES && 2 * column->value_count <= numbers + words;
    return numbers == 0 || words > numbers || (words > 1 && few_values) ? MGPT_CELL_TEXT : MGPT_CELL_NUMBER;
}

mgpt_status mgi_survey_table(mgpt_context *context, mgpt_table *table, mgpt_cell_kind *kinds) {
    const size_t width = mgpt_table_get_info(table).column_count;
    column_survey *columns = mgpt_allocate(context, width, sizeof *columns);
    if (!columns) return MGPT_ERROR_MEMORY;
    mgpt_table_row row;
    mgpt_status status = mgpt_table_next(table, &row);
    for (; status == MGPT_OK && row.cells; status = mgpt_table_next(table, &row)) {
        for (size_t index = 0; index < width; index++) count_cell(&columns[index], row.cells[index]);
    }
    for (size_t index = 0; index < width; index++) kinds[index] = kind_of(&columns[index]);
    mgpt_free(columns);
    return status;
}
