#include "train/labelled/frame.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "core/utf8.h"
#include "data/document.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static void free_column(mgi_frame_column *column) {
    mgpt_free(column->numbers.items);
    mgpt_free(column->cells.items);
}

void mgi_frame_free(mgi_frame *frame) {
    for (size_t index = 0; index < frame->columns.count; index++) free_column(mgi_frame_column_at(frame, index));
    free_column(&frame->target);
    mgpt_free(frame->columns.items);
    mgpt_free(frame->texts.items);
}

mgpt_status mgi_frame_add_column(mgi_frame *frame, const char *name, bool is_number) {
    mgi_frame_column column = {.is_number = is_number};
    snprintf(column.name, sizeof column.name, "%s", name);
    return mgi_array_append(frame->context, &frame->columns, &column, 1, sizeof column);
}

void mgi_frame_drop_column(mgi_frame *frame, size_t index) {
    mgi_frame_column *column = mgi_frame_column_at(frame, index);
    free_column(column);
    memmove(column, column + 1, (--frame->columns.count - index) * sizeof *column);
}

/* ---- Cells ---- */

static mgpt_status add_number(const mgi_frame *frame, mgi_frame_column *column, double number) {
    return mgi_array_append(frame->context, &column->numbers, &number, 1, sizeof number);
}

/* One category may be saved as " a" and "a", or as "1.0" and "1", so blanks at the ends and a zero fraction go. */
static mgpt_status add_trimmed_cell(mgi_frame *frame, mgi_frame_column *column, const char *text) {
    text += strspn(text, " \t");
    size_t size = strlen(text);
    while (size > 0 && (text[size - 1] == ' ' || text[size - 1] == '\t')) size--;
    const size_t digits = strspn(text, "-0123456789");
    if (digits > 0 && digits + 1 < size && text[digits] == '.' && digits + 1 + strspn(text + digits + 1, "0") == size) {
        size = digits;
    }
    MGPT_TRY(mgi_array_append(frame->context, &column->cells, &frame->texts.count, 1, sizeof frame->texts.count));
    MGPT_TRY(mgi_array_append(frame->context, &frame->texts, text, size, 1));
    return mgi_array_append(frame->context, &frame->texts, "", 1, 1);
}

/* An accented letter has two spellings in Unicode, which must be one class or category. */
static mgpt_status add_cell(mgi_frame *frame, mgi_frame_column *column, const char *text) {
    const size_t size = strlen(text);
    if (mgi_utf8_count_ascii(text, size) == size) return add_trimmed_cell(frame, column, text);
    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
    if (!composed) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for normalising a text");
    const mgpt_status status = add_trimmed_cell(frame, column, composed);
    free(composed);
    return status;
}

static bool is_blank(const char *text) { return text[strspn(text, " \t")] == '\0'; }

/* ---- Tables ---- */

static mgpt_status add_table_column(mgi_frame *frame, const char *name, mgpt_cell_kind kind) {
    MGPT_TRY(mgi_frame_add_column(frame, name, kind == MGPT_CELL_NUMBER));
    mgi_frame_column_at(frame, frame->columns.count - 1)->is_date = kind == MGPT_CELL_DATE;
    return MGPT_OK;
}

/* `kinds` is room for a kind for each of the table's columns. */
static mgpt_status choose_table_columns(mgi_frame *frame, mgpt_table *table, mgpt_cell_kind *kinds) {
    const mgpt_predictor_options *request = frame->request;
    const mgpt_table_info info = mgpt_table_get_info(table);
    size_t target = 0;
    MGPT_REQUIRE(request->target, "the options name no target; give the column to predict");
    MGPT_TRY(mgpt_table_find_column(table, request->target, &target));
    MGPT_TRY(mgi_survey_table(frame->context, table, target, kinds));
    memcpy(frame->target.name, info.columns[target].name, sizeof frame->target.name);
    frame->target.is_number = request->task ? request->task == MGPT_TARGET_NUMBER : kinds[target] == MGPT_CELL_NUMBER;

    for (size_t index = 0; index < (request->columns.count ? request->columns.count : info.column_count); index++) {
        size_t column = index;
        if (request->columns.count) MGPT_TRY(mgpt_table_find_column(table, request->columns.items[index], &column));
        MGPT_REQUIRE(column != target || !request->columns.count, "%s is the target, so it cannot be an input too",
                     frame->target.name);
        if (column != target) MGPT_TRY(add_table_column(frame, info.columns[column].name, kinds[column]));
    }
    return MGPT_OK;
}

static mgpt_status add_table_cell(mgi_frame *frame, mgi_frame_column *column, mgpt_table *table,
                                  const mgpt_table_row *row, size_t place) {
    double number = 0;
    if (column->is_number) MGPT_TRY(mgpt_table_get_number(table, place, &number));
    if (column->is_number) MGPT_TRY(add_number(frame, column, number));
    return add_cell(frame, column, row->cells[place]);
}

/* Whether the table's reader may take this name for a column's number. */
static bool is_place(const char *name) { return name[strspn(name, "0123456789")] == '\0'; }

/* The model names the column, so a table that lacks it, or has it twice, is at fault. */
static mgpt_status find_only_column(const mgpt_table *table, const char *name, size_t *place) {
    if (mgpt_table_find_column(table, name, place) != MGPT_OK) return MGPT_ERROR_FORMAT;
    const mgpt_table_info info = mgpt_table_get_info(table);
    if (is_place(name) && strcmp(info.columns[*place].name, name) != 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has no column '%s'", info.name, name);
    for (size_t other = *place + 1; other < info.column_count; other++) {
        if (strcmp(info.columns[other].name, info.columns[*place].name) != 0) continue;
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s: columns %zu and %zu need different names, but both are called '%s'",
                         info.name, *place + 1, other + 1, name);
    }
    return MGPT_OK;
}

/* The line after a row, whose quoted cells may hold line breaks. */
static size_t line_after(size_t line, const char *const *cells, size_t count) {
    for (size_t index = 0; index < count; index++) {
        for (const char *at = strchr(cells[index], '\n'); at; at = strchr(at + 1, '\n')) line++;
    }
    return line + 1;
}

static bool names_place(const mgpt_table *table, const char *name, size_t place) {
    size_t found = 0;
    return mgpt_table_find_column(table, name, &found) == MGPT_OK && found == place;
}

/* A caller may give a column by its place or in another letter case, so only the table can compare the names. */
static mgpt_status check_repeated_request(mgi_frame *frame, const mgpt_table *table, const size_t *places) {
    const mgpt_predictor_options *request = frame->repeated_request;
    const size_t count = frame->columns.count;
    frame->repeated_request = NULL;
    MGPT_REQUIRE(!request->target || names_place(table, request->target, places[count]),
                 "the run to resume predicts %s; leave the target unset", frame->target.name);
    for (size_t index = 0; index < request->columns.count; index++) {
        MGPT_REQUIRE(request->columns.count == count &&
                         names_place(table, request->columns.items[index], places[index]),
                     "the run to resume has other columns; leave them unset");
    }
    return MGPT_OK;
}

/* `places` gets the table's column for each input, and then for the target. */
static mgpt_status read_table_rows(mgi_frame *frame, mgpt_table *table, size_t *places) {
    const size_t count = frame->columns.count;
    for (size_t index = 0; index < count + frame->has_target; index++) {
        const char *name = index < count ? mgi_frame_column_at(frame, index)->name : frame->target.name;
        MGPT_TRY(find_only_column(table, name, &places[index]));
    }
    if (frame->repeated_request) MGPT_TRY(check_repeated_request(frame, table, places));
    const mgpt_table_info info = mgpt_table_get_info(table);
    size_t next_line = line_after(info.header_line, info.header.items, info.header.count);
    /* Among words, "None" may be a class. Among numbers it is a missing one. */
    const bool numeric_target =
        frame->has_target && (frame->target.is_number || info.columns[places[count]].kind == MGPT_CELL_NUMBER);
    for (;;) {
        mgpt_table_row row;
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) return MGPT_OK;
        if (row.line > next_line) frame->skipped_lines += row.line - next_line;
        next_line = line_after(row.line, row.cells, info.column_count);
        if (frame->has_target) {
            const char *target = row.cells[places[count]];
            const bool missing = numeric_target ? mgpt_cell_get_kind(target) == MGPT_CELL_MISSING : is_blank(target);
            frame->skipped_rows += missing;
            if (missing) continue;
            MGPT_TRY(add_table_cell(frame, &frame->target, table, &row, places[count]));
        }
        for (size_t index = 0; index < count; index++) {
            MGPT_TRY(add_table_cell(frame, mgi_frame_column_at(frame, index), table, &row, places[index]));
        }
        frame->rows++;
    }
}

/* A name that is `known` shows the table's reader where the header is. It must outlive the table. */
static mgpt_status open_table(const mgi_frame *frame, const mgi_document *document, const char *const *known,
                              mgpt_table **table) {
    const mgpt_table_options options = {.form = MGPT_TABLE_EXAMPLES, .columns = {known, *known != NULL}};
    return mgpt_table_open(frame->context, mgi_document_as_table(document), &options, table);
}

static mgpt_status take_columns_from(mgi_frame *frame, const mgi_document *document) {
    /* A target that is given by its place says nothing of the header. */
    const char *target = frame->request->target, *known = target && !is_place(target) ? target : NULL;
    mgpt_table *table = NULL;
    MGPT_TRY(open_table(frame, document, &known, &table));
    mgpt_cell_kind *kinds = mgpt_allocate(frame->context, mgpt_table_get_info(table).column_count, sizeof *kinds);
    const mgpt_status status = kinds ? choose_table_columns(frame, table, kinds) : MGPT_ERROR_MEMORY;
    frame->request = NULL;
    mgpt_free(kinds);
    mgpt_table_destroy(table);
    return status;
}

static mgpt_status take_rows_from(mgi_frame *frame, const mgi_document *document) {
    const char *known = frame->has_target ? frame->target.name : mgi_frame_column_at(frame, 0)->name;
    mgpt_table *table = NULL;
    MGPT_TRY(open_table(frame, document, &known, &table));
    size_t *places = mgpt_allocate(frame->context, frame->columns.count + 1, sizeof *places);
    const mgpt_status status = places ? read_table_rows(frame, table, places) : MGPT_ERROR_MEMORY;
    mgpt_free(places);
    mgpt_table_destroy(table);
    return status;
}

/* The file is opened once for both walks, since it may be a pipe. */
static mgpt_status read_table(mgi_frame *frame, const mgpt_source *file) {
    mgi_document document;
    MGPT_TRY(mgi_document_open(frame->context, file, &document));
    mgpt_status status = frame->request ? take_columns_from(frame, &document) : MGPT_OK;
    if (status == MGPT_OK) status = take_rows_from(frame, &document);
    mgi_document_close(&document);
    return status;
}

static mgpt_status read_tables(mgi_frame *frame, const mgpt_dataset *rows) {
    mgpt_source *files = NULL;
    size_t count = 0;
    mgpt_status status =
        mgpt_sources_expand(frame->context, rows->tables, size_max(rows->table_count, 1), &files, &count);
    for (size_t index = 0; status == MGPT_OK && index < count; index++) status = read_table(frame, &files[index]);
    mgpt_free(files);
    return status;
}

/* ---- Arrays ---- */

static mgpt_status choose_array_columns(mgi_frame *frame, const mgpt_dataset *rows) {
    MGPT_REQUIRE(!rows->labels || frame->request->task != MGPT_TARGET_NUMBER, "a number needs `values`, not `labels`");
    snprintf(frame->target.name, sizeof frame->target.name, "%s",
             frame->request->target ? frame->request->target : "target");
    frame->target.is_number = !rows->labels;
    frame->request = NULL;
    if (rows->texts) return mgi_frame_add_column(frame, "text", false);
    for (size_t index = 0; index < rows->width; index++) {
        char name[32];
        snprintf(name, sizeof name, "column%zu", index + 1);
        MGPT_TRY(mgi_frame_add_column(frame, name, true));
    }
    return MGPT_OK;
}

static mgpt_status check_arrays(const mgi_frame *frame, const mgpt_dataset *rows) {
    MGPT_REQUIRE(frame->columns.count == (rows->texts ? 1 : rows->width),
                 "the predictor takes %zu columns, but the arrays have %zu", frame->columns.count,
                 rows->texts ? 1 : rows->width);
    for (size_t index = 0; index < frame->columns.count; index++) {
        const mgi_frame_column *column = mgi_frame_column_at(frame, index);
        MGPT_REQUIRE(column->is_number == !rows->texts, "the column %s holds %s; give it in a table, or as `%s`",
                     column->name, column->is_number ? "numbers" : "words", column->is_number ? "numbers" : "texts");
    }
    MGPT_REQUIRE(!frame->has_target || rows->values || (rows->labels && !frame->target.is_number),
                 "the rows have no targets; give `values`, or `labels` for classes");
    return MGPT_OK;
}

static mgpt_status add_array_text(mgi_frame *frame, mgi_frame_column *column, const char *text) {
    MGPT_REQUIRE(text, "its text is NULL");
    MGPT_TRY(mgpt_utf8_check(text, strlen(text), 0));
    return add_cell(frame, column, text);
}

static mgpt_status add_array_row(mgi_frame *frame, const mgpt_dataset *rows, size_t row) {
    if (frame->has_target) {
        const bool has_label = rows->labels && !frame->target.is_number;
        const bool missing = has_label ? !rows->labels[row] || is_blank(rows->labels[row]) : isnan(rows->values[row]);
        frame->skipped_rows += missing;
        if (missing) return MGPT_OK;
        char label[64] = "";
        if (!has_label) {
            MGPT_REQUIRE(isfinite(rows->values[row]), "its value is infinite");
            snprintf(label, sizeof label, "%.0f", rows->values[row] + 0.0);
            MGPT_TRY(add_number(frame, &frame->target, rows->values[row]));
        }
        MGPT_TRY(add_array_text(frame, &frame->target, has_label ? rows->labels[row] : label));
    }
    if (rows->texts) MGPT_TRY(add_array_text(frame, mgi_frame_column_at(frame, 0), rows->texts[row]));
    for (size_t index = 0; !rows->texts && index < rows->width; index++) {
        const float number = rows->numbers[row * rows->width + index];
        MGPT_REQUIRE(!isinf(number), "number %zu is infinite", index);
        MGPT_TRY(add_number(frame, mgi_frame_column_at(frame, index), number));
    }
    frame->rows++;
    return MGPT_OK;
}

mgpt_status mgi_frame_read(mgi_frame *frame, const mgpt_dataset *rows) {
    MGPT_TRY(MGI_CHECK_RESERVED(rows));
    MGPT_REQUIRE(rows && (rows->tables != NULL) + (rows->numbers != NULL) + (rows->texts != NULL) == 1,
                 "rows need exactly one of `tables`, `numbers` and `texts`");
    if (rows->tables) return read_tables(frame, rows);
    MGPT_REQUIRE(rows->count > 0 && (rows->texts || rows->width > 0), "arrays need a `count`, and numbers a `width`");
    if (frame->request) MGPT_TRY(choose_array_columns(frame, rows));
    MGPT_TRY(check_arrays(frame, rows));
    for (size_t row = 0; row < rows->count; row++) {
        const mgpt_status status = add_array_row(frame, rows, row);
        if (status != MGPT_OK) return MGPT_FAIL(status, "row %zu, from 0: %s", row, mgpt_last_error());
    }
    return MGPT_OK;
}
