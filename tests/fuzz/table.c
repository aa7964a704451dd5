/* The table reader in each of its forms, and the time grid. The first byte chooses the options. */
#include "series/memory_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void check_grid(const mgpt_time_grid *grid) {
    const mgpt_time_grid_info info = mgpt_time_grid_get_info(grid);
    for (size_t s = 0; s < info.series_count; s++) {
        const mgpt_series series = info.series[s];
        mgpt_label labels[4];
        if (series.rows == 0 || series.channels == 0) abort();
        if (mgpt_time_grid_label(grid, s, series.rows - 1, 4, labels) != MGPT_OK) abort();
        for (size_t i = 0; i < series.rows * series.channels; i++) {
            if (fabs(series.values[i]) > MGPT_MAX_READING) abort();
        }
    }
}

static void read_rows(mgpt_table *table) {
    for (mgpt_table_row row; mgpt_table_next(table, &row) == MGPT_OK && row.cells;) {
        for (size_t i = 0; i < mgpt_table_get_info(table).column_count; i++) {
            double value = 0;
            const bool is_number = mgpt_table_get_number(table, i, &value) == MGPT_OK && !isnan(value);
            if (is_number && mgpt_cell_get_kind(row.cells[i]) != MGPT_CELL_NUMBER) abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static mgpt_context *context;
    static const char *const names[] = {"a", "2"};
    if (!context && mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) != MGPT_OK) abort();
    if (size == 0) return 0;
    const int variant = data[0] >> 5 & 3;
    const mgpt_table_options options = {.form = data[0] & 1 ? MGPT_TABLE_STREAM + variant % 2 : MGPT_TABLE_SERIES,
                                        .live = variant == 2,
                                        .by = variant == 3 ? "1" : NULL,
                                        .dates = data[0] >> 1 & 3,
                                        .decimal = (data[0] >> 3 & 3) % 3,
                                        .columns = {names, data[0] & 128 ? 2 : 0}};
    memory_table input = {(const char *)data + 1, size - 1, .piece = 61};
    if (options.form == MGPT_TABLE_SERIES) {
        if (read_memory_table(context, options, &input) == MGPT_OK) check_grid(input.grid);
    } else if (open_memory_table(context, options, &input) == MGPT_OK) {
        read_rows(input.table);
    }
    close_memory_table(&input);
    return 0;
}
