/* Finds what each column of a table holds from all its rows. The table's reader judges by the first rows alone, but a
 * column may be empty there, and a job has the whole table at hand. */
#include "train/labelled/frame.h"

#include "core/utf8.h"

#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>

/* Counts different cells, until they are too many to be a few. */
typedef struct variety {
    uint64_t hashes[MGI_MOST_NUMERIC_CLASSES + 1];
    size_t count;
} variety;

static bool is_wide(const variety *seen) { return seen->count > MGI_MOST_NUMERIC_CLASSES; }

static void note_cell(variety *seen, const char *cell) {
    if (is_wide(seen)) return;
    const uint64_t hash = XXH3_64bits(cell, strlen(cell));
    for (size_t i = 0; i < seen->count; i++) {
        if (seen->hashes[i] == hash) return;
    }
    seen->hashes[seen->count++] = hash;
}

typedef struct column_survey {
    size_t cells[MGPT_CELL_TEXT + 1]; /* How many cells are of each kind. */
    variety values, codes; /* Of all the cells that are not missing, and of the words that start with a letter. */
    bool has_amounts;      /* Whether a number has more than digits, such as a fraction or a sign. */
} column_survey;

static bool starts_with_letter(const char *word) {
    int32_t first = 0;
    mgi_utf8_read(word, strlen(word), &first);
    const utf8proc_category_t category = utf8proc_category(first);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
}

static void count_cell(column_survey *column, const char *cell) {
    const mgpt_cell_kind kind = mgpt_cell_get_kind(cell);
    column->cells[kind]++;
    if (kind != MGPT_CELL_MISSING) note_cell(&column->values, cell);
    if (kind == MGPT_CELL_NUMBER && cell[strspn(cell, "0123456789 ")] != '\0') column->has_amounts = true;
    if (kind == MGPT_CELL_TEXT && starts_with_letter(cell)) note_cell(&column->codes, cell);
}

/* A few values with a word among them, such as 0, 1, 2 and 3+, are categories. So are codes, such as tickets 3101 and
 * PC 17599, which have many different words. Other words among numbers, such as 12 kg or <0.5, are more likely amounts
 * or slips; such a column stays one of numbers, so that reading it names the cell. */
static mgpt_cell_kind kind_of(const column_survey *column, bool is_target) {
    const size_t numbers = column->cells[MGPT_CELL_NUMBER], dates = column->cells[MGPT_CELL_DATE];
    const size_t words = column->cells[MGPT_CELL_TEXT];
    if (dates > numbers && dates >= words) return MGPT_CELL_DATE;
    const bool few_values = words > 1 && !is_wide(&column->values) && 2 * column->values.count <= numbers + words;
    const bool codes = !is_target && !column->has_amounts && is_wide(&column->codes) && 10 * words > numbers + words;
    return numbers == 0 || words > numbers || few_values || codes ? MGPT_CELL_TEXT : MGPT_CELL_NUMBER;
}

mgpt_status mgi_survey_table(mgpt_context *context, mgpt_table *table, size_t target, mgpt_cell_kind *kinds) {
    const size_t width = mgpt_table_get_info(table).column_count;
    column_survey *columns = mgpt_allocate(context, width, sizeof *columns);
    if (!columns) return MGPT_ERROR_MEMORY;
    mgpt_table_row row;
    mgpt_status status = mgpt_table_next(table, &row);
    for (; status == MGPT_OK && row.cells; status = mgpt_table_next(table, &row)) {
        for (size_t index = 0; index < width; index++) count_cell(&columns[index], row.cells[index]);
    }
    for (size_t index = 0; index < width; index++) kinds[index] = kind_of(&columns[index], index == target);
    mgpt_free(columns);
    return status;
}
