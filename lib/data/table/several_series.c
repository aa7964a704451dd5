/* Tables that hold several series where one was expected: one below another, or with time running across. Read as one
 * series they would give a forecast of nothing, so they are recognised from the sample and named. */
#include "data/table/table_parts.h"

#include "data/table/cells.h"
#include "data/table/label_columns.h"

#include <stdio.h>
#include <string.h>

enum { ROWS_THAT_SHOW_SERIES = 6, TIMES_THAT_SHOW_A_HEADER = 3 };

static bool share_cell(mgi_record a, mgi_record b, size_t column) {
    return strcmp(mgi_cell(a, column), mgi_cell(b, column)) == 0;
}

/* Counts a column's distinct cells. Gives SIZE_MAX if it cannot name series: if it has fractions, or if two rows agree
 * in both it and their label. */
static size_t count_series(const mgpt_table *table, size_t column) {
    const mgi_record *rows = table->sample->data;
    size_t distinct = 0;
    for (size_t row = 0; row < table->sample->data_count; row++) {
        const char *cell = mgi_cell(rows[row], column);
        if (!*cell || (strpbrk(cell, ".,") && mgi_is_number(cell))) return SIZE_MAX;
        bool is_new = true;
        for (size_t earlier = 0; earlier < row; earlier++) {
            if (!share_cell(rows[row], rows[earlier], column)) continue;
            if (mgi_share_label(&table->layout, rows[row], rows[earlier])) return SIZE_MAX;
            is_new = false;
        }
        distinct += is_new;
    }
    return distinct;
}

/* The column that tells the rows of one label apart with the fewest names, which must be at most `most`. */
static const char *find_by_column(const mgpt_table *table, size_t most) {
    enum { COLUMNS_TRIED = 64 };
    const mgi_table_layout *layout = &table->layout;
    const char *best = NULL;
    for (size_t i = 0; i < layout->width && i < COLUMNS_TRIED; i++) {
        const bool is_only_channel = layout->channel_count == 1 && layout->channels[0] == i;
        if (layout->columns[i].role == MGPT_COLUMN_LABEL || is_only_channel) continue;
        const size_t count = count_series(table, i);
        if (count == 0 || count > most) continue;
        best = layout->columns[i].name;
        most = count - 1;
    }
    return best;
}

const char *mgi_guess_by_column(const mgpt_table *table) { return find_by_column(table, MGI_SAMPLE_LINES); }

static mgpt_status check_stream(const mgpt_table *table) {
    const mgi_table_sample *sample = table->sample;
    /* The stream may be resumed with too few rows to show it, which would then be read in another way. */
    if (table->layout.unsure_clock) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s seems to have the time of day in its column '%s'; a stream must write that as 13:00, or "
                         "as 13 in a column named hour; or give --dates ignore",
                         table->name, table->layout.unsure_clock);
    }
    const size_t repeats = mgi_count_repeated_labels(sample, &table->layout);
    if (sample->data_count < ROWS_THAT_SHOW_SERIES || 3 * repeats < sample->data_count) return MGPT_OK;
    const char *column = find_by_column(table, sample->data_count / 2);
    if (!column) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s holds a series for each %s, and a stream must be one; give each its own columns or its own "
                     "stream, or forecast with --by %s; if the rows are one series, give --dates ignore",
                     table->name, column, column);
}

static bool holds_months(const mgpt_table *table, size_t column) {
    const mgpt_column *own = &table->layout.columns[column];
    char date[32];
    snprintf(date, sizeof date, "2000-%.20s", mgi_cell(table->sample->data[0], column));
    return mgi_is_alike(own->name, "month") ||
           (own->kind == MGPT_CELL_TEXT && mgi_is_date(date, false, &(mgi_date_style){0}));
}

/* The months of a fiscal year share its label, and would pass for twelve series. */
static mgpt_status check_fiscal_years(const mgpt_table *table) {
    const mgi_table_layout *layout = &table->layout;
    const mgi_record *rows = table->sample->data;
    if (table->year_form != MGI_FISCAL_YEARS && !(layout->label_kind == MGI_DATE_LABEL && layout->period))
        return MGPT_OK;
    size_t month = 0;
    while (month < layout->width && (month == layout->by || !holds_months(table, month))) month++;
    for (size_t row = 1; row < table->sample->data_count && month < layout->width; row++) {
        for (size_t earlier = 0; earlier < row; earlier++) {
            const mgi_record a = rows[earlier], b = rows[row];
            if (!mgi_share_label(layout, a, b) || !share_cell(a, b, layout->by) || share_cell(a, b, month)) continue;
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the column '%s' has months of a fiscal year, whose calendar years are not "
                             "known; write calendar years, or give --dates ignore",
                             table->name, b.line, layout->columns[month].name);
        }
    }
    return MGPT_OK;
}

/* Whether the record is a word or two, and then dates or years that follow each other. */
static bool names_times(mgi_record record) {
    size_t times = 0;
    double before = 0;
    for (size_t i = record.count; i-- > 0; times++) {
        double year = 0;
        const bool is_year = mgi_parse_number(record.cells[i], '.', &year) && year >= 1800 && year < 2200 &&
                             (times == 0 || year == before - 1 || year == before + 1);
        if (!is_year && mgpt_cell_get_kind(record.cells[i]) != MGPT_CELL_DATE) break;
        before = year;
    }
    return times >= TIMES_THAT_SHOW_A_HEADER && times < record.count && 2 * times > record.count;
}

mgpt_status mgi_check_one_series_down(const mgpt_table *table) {
    const mgi_table_sample *sample = table->sample;
    if (table->options.dates == MGPT_DATES_IGNORE) return MGPT_OK;
    MGPT_TRY(check_fiscal_years(table));
    if (table->is_timed) return table->options.form == MGPT_TABLE_STREAM ? check_stream(table) : MGPT_OK;
    const mgi_record first = sample->header ? *sample->header : sample->data[0];
    if (!names_times(first)) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu: time runs across the columns, up to %.40s, but it must run down the rows; "
                     "transpose the table",
                     table->name, first.line, first.cells[first.count - 1]);
}
