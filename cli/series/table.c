#include "table.h"

#include "cells.h"

#include <minigpt/learner.h>

#include <math.h>
#include <string.h>

/* How far a local clock goes back at the end of summer time, and how many names a list shows. */
enum { CLOCK_CHANGE_SECONDS = 3600, NAMES_LISTED = 20 };

/* Of one cell of a label, so that all of them fit. */
enum { PART_SIZE = 2 * CLI_DATE_SIZE / CLI_LABEL_PARTS - 1 };

static mgpt_status refuse_cell(const cli_table *table, cli_record record, size_t column, const char *problem) {
    const char *cell = cli_cell(record, column);
    int shown = (int)strnlen(cell, 60);
    while ((cell[shown] & 0xc0) == 0x80) shown--;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu, column %zu (%s): '%.*s' %s", table->name, record.line,
                     column + 1, table->layout.columns[column].name, shown, cell, problem);
}

/* Sets the decimal mark if these rows show it. */
static mgpt_status find_mark(cli_table *table, const cli_record *rows, size_t count) {
    const cli_layout *layout = &table->layout;
    cli_mark_evidence evidence = {0};
    cli_record doubtful_row = rows[0];
    size_t doubtful_column = 0;
    for (size_t column = 0; column < layout->width && !evidence.proven; column++) {
        if (layout->columns[column].kind > CLI_NUMBER || layout->columns[column].role == CLI_LABEL) continue;
        cli_mark_evidence own = {0};
        for (size_t row = 0; row < count; row++) {
            const char before = own.doubtful;
            cli_weigh_mark(cli_cell(rows[row], column), &own);
            if (own.doubtful == before || layout->columns[column].role != CLI_CHANNEL) continue;
            doubtful_row = rows[row];
            doubtful_column = column;
        }
        evidence.proven = own.proven;
        if (!own.doubtful || layout->columns[column].role != CLI_CHANNEL) continue;
        if (evidence.doubtful != ',') evidence.doubtful = own.doubtful;
        evidence.has_wholes |= own.has_wholes;
    }
    if (cli_choose_mark(evidence, table->sample->separator, &table->mark)) return MGPT_OK;
    return refuse_cell(table, doubtful_row, doubtful_column,
                       "may have decimals or thousands; give --decimal point or --decimal comma");
}

mgpt_status cli_table_open(mgpt_context *context, cli_source source, const cli_table_options *options,
                           cli_table *table) {
    table->name = source.name;
    table->options = *options;
    MGPT_TRY(cli_records_open(context, source, &table->records));
    MGPT_TRY(cli_take_sample(context, table->records, table->name, options->live, &table->sample));
    MGPT_TRY(cli_lay_out(context, table->sample, table->name, options->wanted, options->header, &table->layout));
    table->values = mgpt_allocate(context, table->layout.channel_count, sizeof *table->values);
    table->numbers_over_words = mgpt_allocate(context, table->layout.width, sizeof *table->numbers_over_words);
    if (!table->values || !table->numbers_over_words) return MGPT_ERROR_MEMORY;

    table->is_timed = table->layout.label_kind >= CLI_NUMBER_LABEL && options->dates != CLI_DATES_IGNORED;
    table->readings[CLI_DAY_FIRST].possible = options->dates != CLI_DATES_MDY;
    table->readings[CLI_MONTH_FIRST].possible = options->dates != CLI_DATES_DMY;
    cli_records_rewind(table->records, table->sample->separator, SIZE_MAX);
    if (options->decimal == CLI_FIND_DECIMAL) return find_mark(table, table->sample->data, table->sample->data_count);
    table->mark = options->decimal == CLI_DECIMAL_POINT ? '.' : ',';
    return MGPT_OK;
}

void cli_table_close(cli_table *table) {
    mgpt_free(table->values);
    mgpt_free(table->numbers_over_words);
    cli_release_layout(&table->layout);
    cli_free_sample(table->sample);
    cli_records_close(table->records);
}

/* Files that were joined, and a logger that restarted, repeat the header. */
static bool is_data(const cli_table *table, cli_record record) {
    const cli_record *header = table->sample->header;
    if (record.line < table->sample->data[0].line || cli_is_remark(record)) return false;
    if (!header || header->count != record.count) return true;
    for (size_t i = 0; i < record.count; i++) {
        if (strcmp(record.cells[i], header->cells[i]) != 0) return true;
    }
    return false;
}

static mgpt_status check_width(const cli_table *table, cli_record record) {
    const cli_layout *layout = &table->layout;
    bool fits = true;
    for (size_t i = record.count; i < layout->width; i++) fits &= layout->columns[i].role >= CLI_TEXT_COLUMN;
    for (size_t i = layout->width; i < record.count; i++) fits &= !*record.cells[i];
    if (fits) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: the row has %zu cell%s, but the table has %zu column%s",
                     table->name, record.line, record.count, record.count == 1 ? "" : "s", layout->width,
                     layout->width == 1 ? "" : "s");
}

/* A column is taken for text from its first rows, which in a pipe is one. It must not turn out to hold numbers. */
static mgpt_status check_text_columns(cli_table *table, cli_record record) {
    static const char *const totals[] = {"total", "total:", "totals", "grand total", "sum", "average", "mean", NULL};
    if (table->layout.columns[0].role != CLI_CHANNEL && cli_is_one_of(cli_cell(record, 0), totals)) {
        return refuse_cell(table, record, 0, "starts a row of totals; remove that row");
    }
    for (size_t i = 0; i < table->layout.width && table->options.wanted.count == 0; i++) {
        const char *cell = cli_cell(record, i);
        if (table->layout.columns[i].role < CLI_TEXT_COLUMN || cli_is_missing(cell)) continue;
        table->numbers_over_words[i] += cli_is_number(cell) ? 1 : -1;
        if (table->numbers_over_words[i] <= 0 || table->rows < table->sample->data_count) continue;
        return refuse_cell(table, table->sample->data[0], i,
                           "is not a number, but later rows have numbers there; correct it, or choose with --columns");
    }
    return MGPT_OK;
}

static mgpt_status read_value(cli_table *table, cli_record record, size_t column, double *value) {
    const char *cell = cli_cell(record, column);
    cli_column *own = &table->layout.columns[column];
    *value = NAN;
    const bool is_remark = own->is_unproven && !cli_is_missing(cell) && !cli_is_number(cell);
    if (is_remark && !own->word_line) own->word_line = record.line;
    if (is_remark || cli_is_missing(cell)) {
        table->missing_cells++;
        return MGPT_OK;
    }
    if (own->word_line) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s, line %zu, column %zu (%s): there is a word here, but a number on line %zu; correct it, "
                         "or choose with --columns",
                         table->name, own->word_line, column + 1, own->name, record.line);
    }
    own->is_unproven = false;
    if (!table->mark && strpbrk(cell, ".,")) MGPT_TRY(find_mark(table, &record, 1));
    if (cli_parse_number(cell, table->mark ? table->mark : '.', value)) {
        return fabs(*value) <= MGPT_MAX_READING ? MGPT_OK : refuse_cell(table, record, column, "is beyond 1e100");
    }
    if (!cli_is_number(cell)) {
        return refuse_cell(table, record, column, "is not a number; correct it, empty it, or choose with --columns");
    }
    return refuse_cell(table, record, column,
                       table->mark == ',' ? "has a decimal point, but other numbers have a comma"
                                          : "has a decimal comma, but other numbers have a point");
}

static const char *join_label(cli_table *table, cli_record record) {
    const cli_layout *layout = &table->layout;
    if (layout->label_part_count == 0) return NULL;
    if (layout->label_part_count == 1) return cli_cell(record, layout->label_parts[0]);
    const bool is_calendar = layout->label_kind == CLI_CALENDAR_LABEL;
    const char *joints = is_calendar ? "-- ::" : " ";
    char *end = table->label;
    for (size_t i = 0; i < layout->label_part_count; i++) {
        const char *part = cli_cell(record, layout->label_parts[i]);
        if (i > 0) *end++ = joints[i - 1];
        double value = 0;
        if ((is_calendar || i > 0) && cli_parse_number(part, table->mark ? table->mark : '.', &value)) {
            const bool is_hour = i + 1 == layout->label_part_count && (!is_calendar || i == 3);
            end += snprintf(end, PART_SIZE,
                            is_hour                         ? "%02g:00"
                            : i > 0 && layout->has_quarters ? "Q%g"
                                                            : "%02g",
                            value);
        } else {
            end += snprintf(end, PART_SIZE, "%s", strlen(part) < PART_SIZE ? part : "?");
        }
    }

    return table->label;
}

static bool parse_time(const cli_table *table, const char *label, cli_date_order order, cli_reading *reading) {
    if (table->layout.label_kind == CLI_NUMBER_LABEL) {
        const bool comma_first = table->mark == ',';
        return (cli_parse_number(label, comma_first ? ',' : '.', &reading->time) ||
                cli_parse_number(label, comma_first ? '.' : ',', &reading->time)) &&
               fabs(reading->time) <= MGPT_MAX_READING;
    }
    const double before = reading->time;
    const char *kind_before = reading->style.date;
    if (!cli_parse_date(label, order, true, &reading->style, &reading->time)) return false;
    if (kind_before && !*kind_before != !*reading->style.date) return false;
    /* A time with no date is on the day that puts it nearest to the row before. */
    if (kind_before && !*kind_before) reading->time = before + remainder(reading->time - before, CLI_DAY_SECONDS);
    return true;
}

/* Moves one reading on to this label. Returns what is wrong, or NULL. */
static const char *advance_reading(const cli_table *table, const char *label, cli_date_order order,
                                   cli_reading *reading) {
    const double before = reading->time;
    if (!parse_time(table, label, order, reading)) {
        return "does not fit the dates or numbers of its column; correct it, or give --dates ignore";
    }
    const double step = table->rows > 0 ? reading->time - before : 0;
    if (reading->direction == 0) {
        reading->direction = (step > 0) - (step < 0);
        if (step >= 0 || !table->options.oldest_first) return NULL;
        return "is earlier than the row before it: the table has its newest row first, and must have its oldest";
    }
    const double allowed = table->layout.label_kind == CLI_NUMBER_LABEL ? 0 : CLOCK_CHANGE_SECONDS;
    if (step * reading->direction >= -allowed) return NULL;
    return "is out of order; sort the rows by time, or give --dates ignore";
}

static mgpt_status read_time(cli_table *table, cli_record record, const char *label) {
    const char *problem = NULL;
    bool fits = false;
    for (cli_date_order order = 0; order < CLI_DATE_ORDERS; order++) {
        cli_reading *reading = &table->readings[order];
        if (!reading->possible) continue;
        const char *own = advance_reading(table, label, order, reading);
        if (own) problem = own;
        reading->possible = !own;
        fits |= !own;
    }
    if (fits) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu, column %zu (%s): '%.*s' %s", table->name, record.line,
                     table->layout.label_parts[0] + 1, table->layout.label_name, CLI_DATE_SIZE, label, problem);
}

/* Labels that cannot be read as dates may still show, by their years, that the newest row is first. */
static mgpt_status check_unread_dates(cli_table *table, cli_record record, const char *label) {
    const double before = table->rough_date;
    table->rough_date = cli_rough_date(label);
    table->rough_dates_rise |= before > 0 && table->rough_date > before;
    if (table->rough_dates_rise || table->rough_date == 0 || table->rough_date >= before) return MGPT_OK;
    return refuse_cell(table, record, table->layout.label_parts[0],
                       "seems earlier than the row before it; put the oldest row first, or give --dates ignore");
}

mgpt_status cli_table_next(cli_table *table, cli_row *row) {
    cli_record record;
    *row = (cli_row){0};
    do {
        MGPT_TRY(cli_next_record(table->records, &record));
        if (record.count == 0) return MGPT_OK;
    } while (!is_data(table, record));

    MGPT_TRY(check_width(table, record));
    MGPT_TRY(check_text_columns(table, record));
    for (size_t i = 0; i < table->layout.channel_count; i++) {
        MGPT_TRY(read_value(table, record, table->layout.channels[i], &table->values[i]));
    }
    const char *label = join_label(table, record);
    if (table->is_timed) MGPT_TRY(read_time(table, record, label));
    if (table->layout.label_kind == CLI_TEXT_LABEL && table->options.dates != CLI_DATES_IGNORED) {
        MGPT_TRY(check_unread_dates(table, record, label));
    }
    table->rows++;
    *row = (cli_row){table->values, label, record.line};
    return MGPT_OK;
}

static void list_columns(const cli_layout *layout, cli_role role, const char *heading, FILE *out) {
    size_t count = 0;
    for (size_t i = 0; i < layout->width; i++) {
        if (layout->columns[i].role != role || count++ >= NAMES_LISTED) continue;
        fprintf(out, "%s%s", count == 1 ? heading : ", ", layout->columns[i].name);
    }
    if (count > NAMES_LISTED) fprintf(out, " and %zu more", count - NAMES_LISTED);
    if (count > 0) fputc('\n', out);
}

void cli_describe_table(const cli_table *table, FILE *out) {
    const cli_sample *sample = table->sample;
    list_columns(&table->layout, CLI_CHANNEL, "columns used: ", out);
    list_columns(&table->layout, CLI_LABEL, "rows labelled by: ", out);
    list_columns(&table->layout, CLI_COUNTER, "not used, as counters: ", out);
    list_columns(&table->layout, CLI_TEXT_COLUMN, "not used, as text: ", out);
    if (sample->data - sample->records > (sample->header ? 1 : 0)) {
        fprintf(out, "the data start on line %zu", sample->data[0].line);
        if (sample->header) fprintf(out, ", and the header is line %zu", sample->header->line);
        fputc('\n', out);
    }
    if (!table->is_timed) fputs("no dates or counter to order the rows: the first is taken as the oldest\n", out);
}
