/* Reads a table from a string, and sums it up as "names | rows | the next two labels | season". */
#ifndef MINIGPT_TESTS_TABLE_SUMMARY_H
#define MINIGPT_TESTS_TABLE_SUMMARY_H

#include "memory_table.h"

#include "support/support.h"

#include <stdio.h>
#include <string.h>

static mgpt_context *context;

static inline void sum_up(const memory_table *input, FILE *out) {
    const mgpt_time_grid_info grid = mgpt_time_grid_get_info(input->grid);
    const mgpt_column *columns = mgpt_table_get_info(input->table).columns;
    for (size_t c = 0; c < grid.series->channels; c++) fprintf(out, "%s ", columns[grid.columns[c]].name);
    for (size_t s = 0; s < grid.series_count; s++) {
        const mgpt_series series = grid.series[s];
        fprintf(out, "%s|", grid.names[s]);
        for (size_t i = 0; i < series.rows * series.channels; i++) fprintf(out, " %.12g", series.values[i]);
        mgpt_label labels[2];
        assert_ok(mgpt_time_grid_label(input->grid, s, series.rows, 2, labels));
        fprintf(out, " | %s | %s | ", labels[0].text, labels[1].text);
    }
    fprintf(out, "season %zu", grid.season);
}

/* Rows that are read one by one are summed up as "names | a row's cells or readings, and its fault | …". */
static inline mgpt_status list_rows(mgpt_table *table, mgpt_table_form form, FILE *out) {
    const mgpt_table_info info = mgpt_table_get_info(table);
    for (size_t i = 0; i < info.column_count; i++) fprintf(out, "%s ", info.columns[i].name);
    for (mgpt_table_row row;;) {
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) return MGPT_OK;
        fputc('|', out);
        for (size_t c = 0; c < info.channel_count; c++) fprintf(out, " %g", row.values[c]);
        for (size_t i = 0; form == MGPT_TABLE_EXAMPLES && i < info.column_count; i++) {
            double value = 0;
            if (info.columns[i].kind == MGPT_CELL_NUMBER) MGPT_TRY(mgpt_table_get_number(table, i, &value));
            info.columns[i].kind == MGPT_CELL_NUMBER ? fprintf(out, " %g", value) : fprintf(out, " [%s]", row.cells[i]);
        }
        fprintf(out, row.fault ? " (%s) " : " ", row.fault);
    }
}

/* The summary, or the message of the failure. */
static inline const char *read_as(mgpt_table_options options, const char *text, size_t size) {
    static char summary[4096];
    memory_table input = {text, size, .piece = size > 1000 ? 1 << 16 : 3};
    FILE *out = tmpfile();
    assert_non_null(out);
    mgpt_status status = open_memory_table(context, options, &input);
    if (status == MGPT_OK) {
        status = options.form == MGPT_TABLE_SERIES ? mgpt_time_grid_read(input.table, &input.grid)
                                                   : list_rows(input.table, options.form, out);
    }
    if (input.grid) sum_up(&input, out);
    if (status != MGPT_OK) fprintf(out, "refused: %s", mgpt_last_error());
    rewind(out);
    summary[fread(summary, 1, sizeof summary - 1, out)] = '\0';
    fclose(out);
    close_memory_table(&input);
    return summary;
}

static inline void expect_with(mgpt_table_options options, const char *text, const char *expected) {
    const char *summary = read_as(options, text, strlen(text));
    if (!strstr(summary, expected)) fail_test("%.200s\ngave '%s', not '%s'", text, summary, expected);
}

static inline void expect_whole(const char *text, const char *expected) {
    expect_with((mgpt_table_options){0}, text, expected);
}

/* From a file and from a pipe. */
static inline void expect(const char *text, const char *expected) {
    expect_whole(text, expected);
    expect_with((mgpt_table_options){.live = true}, text, expected);
}

static inline int open_context(void **state) {
    (void)state;
    return mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) != MGPT_OK;
}

static inline int close_context(void **state) {
    (void)state;
    mgpt_context_destroy(context);
    return 0;
}

#endif
