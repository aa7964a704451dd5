/* Reads the rows of a table that is open: their readings, and their labels as times. */
#include "data/table/table_parts.h"

#include "core/sizes.h"
#include "core/utf8.h"
#include "data/table/cells.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The room for one cell of a label, so that all of them fit. */
enum { PART_SIZE = 2 * MGI_DATE_SIZE / MGI_LABEL_PARTS - 1 };

static mgpt_status refuse_cell(const mgpt_table *table, mgi_record record, size_t column, const char *problem) {
    const char *cell = mgi_cell(record, column);
    const int shown = (int)mgi_utf8_finished(cell, size_min(strlen(cell), 60));
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu, column %zu (%s): '%.*s' %s", table->name, record.line,
                     column + 1, table->layout.columns[column].name, shown, cell, problem);
}

mgpt_status mgi_find_mark(mgpt_table *table, const mgi_record *rows, size_t count) {
    const mgi_table_layout *layout = &table->layout;
    mgi_mark_evidence evidence = {0};
    mgi_record doubtful_row = rows[0];
    size_t doubtful_column = 0;
    for (size_t column = 0; column < layout->width && !evidence.proven; column++) {
        if (layout->columns[column].kind > MGPT_CELL_NUMBER || layout->columns[column].role == MGPT_COLUMN_LABEL ||
            column == layout->by)
            continue;
        mgi_mark_evidence own = {0};
        for (size_t row = 0; row < count; row++) {
            const char before = own.doubtful;
            mgi_weigh_mark(mgi_cell(rows[row], column), &own);
            if (own.doubtful == before || layout->columns[column].role != MGPT_COLUMN_CHANNEL) continue;
            doubtful_row = rows[row];
            doubtful_column = column;
        }
        evidence.proven = own.proven;
        if (!own.doubtful || layout->columns[column].role != MGPT_COLUMN_CHANNEL) continue;
        if (evidence.doubtful != ',') evidence.doubtful = own.doubtful;
        evidence.has_wholes |= own.has_wholes;
    }
    if (mgi_choose_mark(evidence, table->sample->separator, &table->mark)) return MGPT_OK;
    return refuse_cell(table, doubtful_row, doubtful_column,
                       "may have decimals or thousands; give --decimal point or --decimal comma");
}

/* Files that were joined, and a logger that restarted, repeat the header. */
static bool is_data(const mgpt_table *table, mgi_record record) {
    const mgi_record *header = table->sample->header;
    /* An example's text may well start with #. */
    const bool may_be_remark = table->options.form != MGPT_TABLE_EXAMPLES || record.count < table->layout.width;
    if (record.line < table->sample->data[0].line || (may_be_remark && mgi_is_remark(record))) return false;
    if (!header || header->count != record.count) return true;
    for (size_t i = 0; i < record.count; i++) {
        if (strcmp(record.cells[i], header->cells[i]) != 0) return true;
    }
    return false;
}

static mgpt_status check_width(const mgpt_table *table, mgi_record record) {
    const mgi_table_layout *layout = &table->layout;
    bool fits = true;
    /* A series may leave out last cells that nothing reads. */
    for (size_t i = record.count; i < layout->width; i++) {
        fits &= table->options.form != MGPT_TABLE_EXAMPLES && layout->columns[i].role >= MGPT_COLUMN_TEXT;
    }
    for (size_t i = layout->width; i < record.count; i++) fits &= !*record.cells[i];
    if (fits) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: the row has %zu cell%s, but the table has %zu column%s",
                     table->name, record.line, record.count, record.count == 1 ? "" : "s", layout->width,
                     layout->width == 1 ? "" : "s");
}

static mgpt_status check_for_totals(const mgpt_table *table, mgi_record record) {
    static const char *const totals[] = {"total", "total:", "totals", "grand total", "sum", "average", "mean", NULL};
    if (table->layout.columns[0].role != MGPT_COLUMN_CHANNEL && mgi_is_one_of(mgi_cell(record, 0), totals)) {
        return refuse_cell(table, record, 0, "starts a row of totals; remove that row");
    }
    return MGPT_OK;
}

/* A column is taken for text from its first rows, which in a pipe is one. It must not turn out to hold numbers. */
static mgpt_status check_text_columns(mgpt_table *table, mgi_record record) {
    for (size_t i = 0; i < table->layout.width && table->options.columns.count == 0; i++) {
        const char *cell = mgi_cell(record, i);
        if (table->layout.columns[i].role < MGPT_COLUMN_TEXT || mgi_is_missing(cell)) continue;
        table->tallies[i].numbers_over_words += mgi_is_number(cell) ? 1 : -1;
        if (table->tallies[i].numbers_over_words != 1 || table->rows < table->sample->data_count) continue;
        return refuse_cell(table, table->sample->data[0], i,
                           "is not a number, but later rows have numbers there; correct it, or choose with --columns");
    }
    return MGPT_OK;
}

static mgpt_status read_number(mgpt_table *table, mgi_record record, size_t column, double *value) {
    const char *cell = mgi_cell(record, column);
    *value = NAN;
    if (mgi_is_missing(cell)) return MGPT_OK;
    if (!table->mark && strpbrk(cell, ".,"))
        MGPT_TRY(mgi_find_mark(table, table->sample->data, table->sample->data_count));
    if (!table->mark && strpbrk(cell, ".,")) MGPT_TRY(mgi_find_mark(table, &record, 1));
    double number = 0;
    if (mgi_parse_number(cell, table->mark ? table->mark : '.', &number)) {
        if (fabs(number) > MGPT_MAX_READING) return refuse_cell(table, record, column, "is beyond 1e100");
        *value = number;
        return MGPT_OK;
    }
    if (!mgi_is_number(cell)) {
        return refuse_cell(table, record, column,
                           table->options.form == MGPT_TABLE_STREAM
                               ? "is not a number"
                               : "is not a number; correct it, empty it, or choose with --columns");
    }
    return refuse_cell(table, record, column,
                       table->mark == ',' ? "has a decimal point, but other numbers have a comma"
                                          : "has a decimal comma, but other numbers have a point");
}

mgpt_status mgpt_table_get_number(mgpt_table *table, size_t column, double *value) {
    MGPT_REQUIRE(table && value, "table and value must not be NULL");
    MGPT_REQUIRE(table->record.count > 0, "%s is not at a row; call mgpt_table_next", table->name);
    MGPT_REQUIRE(column < table->layout.width, "column is %zu, but %s has %zu", column, table->name,
                 table->layout.width);
    return read_number(table, table->record, column, value);
}

/* A channel that has had no number yet may be a column of remarks, so its words are missing readings until it has. */
static mgpt_status read_value(mgpt_table *table, mgi_record record, size_t column, double *value) {
    const char *cell = mgi_cell(record, column);
    mgi_column_tally *tally = &table->tallies[column];
    if (!tally->is_unproven || mgi_is_missing(cell)) return read_number(table, record, column, value);
    *value = NAN;
    if (!mgi_is_number(cell)) {
        if (!tally->word_line) tally->word_line = record.line;
        return MGPT_OK;
    }
    tally->is_unproven = false;
    MGPT_TRY(read_number(table, record, column, value));
    if (!tally->word_line) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT,
                     "%s, line %zu, column %zu (%s): there is a word here, but a number on line %zu; correct it, "
                     "or choose with --columns",
                     table->name, tally->word_line, column + 1, table->layout.columns[column].name, record.line);
}

static const char *join_label(mgpt_table *table, mgi_record record) {
    const mgi_table_layout *layout = &table->layout;
    if (layout->label_part_count == 0) return NULL;
    if (layout->label_part_count == 1) return mgi_cell(record, layout->label_parts[0]);
    const bool is_calendar = layout->label_kind == MGI_CALENDAR_LABEL;
    const char *joints = is_calendar ? "-- ::" : " ::";
    char *end = table->label;
    for (size_t i = 0; i < layout->label_part_count; i++) {
        const char *part = mgi_cell(record, layout->label_parts[i]);
        if (i > 0) *end++ = joints[i - 1];
        double value = 0;
        const mgi_trend *trend = i == 0 ? &layout->counter : &(mgi_trend){0};
        const bool is_count = (is_calendar || i > 0) && !layout->day_fraction.count;
        const bool is_hour = !layout->period && i + 1 == layout->label_part_count && joints[i - 1] == ' ';
        const size_t clock_size = is_hour ? mgi_spell_clock(part, layout->clock_digits, end) : 0;
        if (clock_size > 0) {
            end += clock_size;
        } else if (is_count && mgi_read_count(trend, part, table->mark, &value) && value == floor(value) &&
                   fabs(value) < 1e6) {
            if (i > 0 && layout->period) *end++ = layout->period;
            end += snprintf(end, PART_SIZE, is_hour ? "%02d:00" : layout->period == 'Q' ? "%d" : "%02d", (int)value);
        } else {
            end += snprintf(end, PART_SIZE, "%s", strlen(part) < PART_SIZE ? part : "?");
        }
    }
    return table->label;
}

/* A day's number may be followed by a time of day. */
static bool parse_number_label(const mgpt_table *table, const char *label, mgi_label_reading *reading) {
    const mgi_table_layout *layout = &table->layout;
    const char *number = mgi_cell(table->record, layout->label_parts[0]);
    reading->style.scale = layout->counter.scale;
    if (!mgi_read_count(&layout->counter, number, table->mark, &reading->time)) return false;
    if (layout->label_part_count == 1) return true;
    if (strlen(number) >= PART_SIZE) return false;
    const char *rest = label + strlen(number) + 1;
    mgi_date_style style = {0};
    double clock = 0;
    const bool fits = layout->day_fraction.count
                          ? mgi_read_day_fraction(&layout->day_fraction, rest, table->mark, &clock)
                          : mgi_parse_date(rest, MGI_DAY_FIRST, false, &style, &clock) && !*style.date;
    /* A live feed may start at midnight, and only then show that its numbers have the time too. */
    if (fmod(reading->time, MGI_DAY_SECONDS) == 0) reading->time += clock;
    return fits;
}

static bool parse_time(const mgpt_table *table, const char *label, mgi_date_order order, mgi_label_reading *reading) {
    if (table->layout.label_kind == MGI_NUMBER_LABEL) return parse_number_label(table, label, reading);
    if (table->year_form == MGI_FISCAL_YEARS) return mgi_parse_fiscal_year(label, &reading->style, &reading->time);
    const double before = reading->time;
    const char *kind_before = reading->style.date;
    if (!mgi_parse_date(label, order, true, &reading->style, &reading->time)) return false;
    if (kind_before && !*kind_before != !*reading->style.date) return false;
    /* A time with no date is on the day that puts it nearest to the row before. */
    if (kind_before && !*kind_before) reading->time = before + remainder(reading->time - before, MGI_DAY_SECONDS);
    return true;
}

/* Moves each reading of the labels that is still possible on to this one. If none fits, none moves. */
static mgpt_status read_time(mgpt_table *table, mgi_record record, const char *label) {
    mgi_label_reading next[MGI_DATE_ORDERS];
    bool fits = false, rises = false;
    for (mgi_date_order order = 0; order < MGI_DATE_ORDERS; order++) {
        next[order] = table->readings[order];
        next[order].possible = next[order].possible && parse_time(table, label, order, &next[order]);
        fits |= next[order].possible;
        rises |= next[order].possible && next[order].time >= table->readings[order].time;
    }
    const char *problem =
        fits ? NULL : "does not fit the dates or numbers of its column; correct it, or give --dates ignore";
    /* A stream's first step shows which way it runs. Later steps back are a clock that was set, or a restart. */
    if (fits && table->options.form == MGPT_TABLE_STREAM && table->has_time && !table->has_moved) {
        for (mgi_date_order order = 0; order < MGI_DATE_ORDERS; order++) {
            table->has_moved |= next[order].possible && next[order].time > table->readings[order].time;
        }
        table->runs_backwards = !rises;
        if (!rises)
            problem = "is earlier than the row before it: the table has its newest row first, and must have its oldest";
    }
    if (problem) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu, column %zu (%s): '%.*s' %s", table->name, record.line,
                         table->layout.label_parts[0] + 1, table->layout.label_name, MGI_DATE_SIZE, label, problem);
    }
    memcpy(table->readings, next, sizeof next);
    table->has_time = true;
    return MGPT_OK;
}

/* The last label's date, if it can be read in only one way. */
static double certain_date(const mgpt_table *table) {
    const mgi_label_reading *first = &table->readings[!table->readings[0].possible];
    const mgi_label_reading *second = &table->readings[table->readings[1].possible];
    const bool is_certain = first->time == second->time && table->year_form != MGI_MONTHS_OR_FISCAL_YEARS;
    return is_certain && mgi_has_calendar(&first->style) ? first->time : (double)NAN;
}

/* Labels that cannot be read as dates may still show, by their years, that the newest row is first. */
static mgpt_status check_unread_dates(mgpt_table *table, mgi_record record, const char *label) {
    const double before = table->rough_date;
    table->rough_date = mgi_rough_date(label);
    table->rough_dates_rise |= before > 0 && table->rough_date > before;
    if (table->rough_dates_rise || table->rough_date == 0 || table->rough_date >= before) return MGPT_OK;
    table->runs_backwards = true;
    return refuse_cell(table, record, table->layout.label_parts[0],
                       "seems earlier than the row before it; put the oldest row first, or give --dates ignore");
}

/* In a stream, a fault in the text becomes the row's, and reading goes on. */
static mgpt_status tolerate(mgpt_table *table, mgpt_status status, mgpt_table_row *row) {
    if (status != MGPT_ERROR_FORMAT || table->options.form != MGPT_TABLE_STREAM || table->runs_backwards) return status;
    if (!row->fault) snprintf(table->fault, sizeof table->fault, "%s", mgpt_last_error());
    row->fault = table->fault;
    return MGPT_OK;
}

static mgpt_status read_readings(mgpt_table *table, mgi_record record, mgpt_table_row *row) {
    if (!row->fault) MGPT_TRY(tolerate(table, check_for_totals(table, record), row));
    /* Totals are no readings, and the cells of a row that has too few or too many may not be those of their columns. */
    const bool is_whole = !row->fault;
    if (is_whole) MGPT_TRY(tolerate(table, check_text_columns(table, record), row));
    for (size_t i = 0; i < table->layout.channel_count; i++) {
        table->values[i] = NAN;
        if (is_whole)
            MGPT_TRY(tolerate(table, read_value(table, record, table->layout.channels[i], &table->values[i]), row));
        table->missing_cells += isnan(table->values[i]) != 0;
    }
    row->values = table->values;
    row->label = join_label(table, record);
    if (table->layout.label_kind == MGI_TEXT_LABEL && table->options.dates != MGPT_DATES_IGNORE && !table->options.by) {
        return check_unread_dates(table, record, row->label);
    }
    if (!table->is_timed || !is_whole) return MGPT_OK;
    const mgpt_status status = read_time(table, record, row->label);
    if (status != MGPT_OK) return tolerate(table, status, row);
    row->date = certain_date(table);
    const mgi_date_style *style = &table->readings[!table->readings[0].possible].style;
    row->may_follow_skipped_hour =
        !isnan(row->date) && mgi_may_be_clock_change(style, row->date - 3600, MGI_CLOCK_FORWARD);
    return MGPT_OK;
}

/* A slow stream was opened on too few rows to show that it mixes several series, or has fiscal years. */
static mgpt_status look_again(mgpt_table *table) {
    enum { ROWS = 24 };
    if (table->options.form != MGPT_TABLE_STREAM || table->sample->data_count >= ROWS) return MGPT_OK;
    MGPT_TRY(mgi_extend_sample(table->context, table->sample, table->record));
    table->year_form = mgi_find_year_form(table);
    return table->sample->data_count == ROWS ? mgi_check_one_series_down(table) : MGPT_OK;
}

mgpt_status mgpt_table_next(mgpt_table *table, mgpt_table_row *row) {
    MGPT_REQUIRE(table && row, "table and row must not be NULL");
    mgi_record *record = &table->record;
    *row = (mgpt_table_row){.date = NAN};
    do {
        const mgpt_status status = mgi_next_record(table->records, record);
        /* A fault of the source itself would only come again. */
        MGPT_TRY(record->line ? tolerate(table, status, row) : status);
        if (record->count == 0 && !row->fault) return MGPT_OK;
    } while (!row->fault && !is_data(table, *record));

    if (!row->fault) MGPT_TRY(tolerate(table, check_width(table, *record), row));
    if (!row->fault) MGPT_TRY(look_again(table));
    if (table->options.form != MGPT_TABLE_EXAMPLES) MGPT_TRY(read_readings(table, *record, row));
    for (size_t i = 0; i < table->layout.width; i++) table->cells[i] = mgi_cell(*record, i);
    table->rows++;
    row->cells = table->cells;
    row->line = record->line;
    return MGPT_OK;
}
