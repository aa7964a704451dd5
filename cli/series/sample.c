#include "sample.h"

#include "cells.h"
#include "dates.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LIVE_PREAMBLE = 100, LONGEST_UNIT = 5 };

static cli_cell_kind kind_of(const char *cell) {
    cli_date_style style;
    if (cli_is_missing(cell)) return CLI_MISSING;
    if (cli_is_number(cell)) return CLI_NUMBER;
    if (!cli_is_date(cell, false, &style)) return CLI_WORD;
    return *style.date ? CLI_DATE : CLI_CLOCK;
}

cli_cell_kind cli_column_kind(const cli_record *rows, size_t count, size_t column) {
    size_t cells[CLI_CELL_KINDS] = {0};
    for (size_t row = 0; row < count; row++) cells[kind_of(cli_cell(rows[row], column))]++;
    cells[CLI_MISSING] = 0;
    cli_cell_kind most = CLI_MISSING;
    for (cli_cell_kind kind = CLI_NUMBER; kind < CLI_CELL_KINDS; kind++) {
        if (cells[kind] > cells[most]) most = kind;
    }
    return most;
}

bool cli_is_remark(cli_record record) {
    const char *first = cli_cell(record, 0);
    return strncmp(first, "```", 3) == 0 || strncmp(first, "# ", 2) == 0 ||
           (record.count == 1 && *first == '#' && !cli_is_missing(first));
}

static size_t count_kind(cli_record record, cli_cell_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < record.count; i++) count += kind_of(record.cells[i]) == kind;
    return count;
}

/* Whether it has a number, or a date and only missing values. */
static bool has_values(cli_record record) {
    if (cli_is_remark(record)) return false;
    for (size_t i = 0; i < record.count; i++) {
        if (cli_is_number(record.cells[i])) return true;
    }
    for (size_t i = 0; i < record.count; i++) {
        if (kind_of(record.cells[i]) == CLI_WORD) return false;
    }
    return record.count > 1 && count_kind(record, CLI_DATE) > 0;
}

static void clear(cli_sample *sample) {
    while (sample->count > 0) mgpt_free((void *)sample->records[--sample->count].cells);
}

void cli_free_sample(cli_sample *sample) {
    if (sample) clear(sample);
    mgpt_free(sample);
}

static mgpt_status keep(mgpt_context *context, cli_sample *sample, cli_record record) {
    size_t bytes = record.count * sizeof(char *);
    for (size_t i = 0; i < record.count; i++) bytes += strlen(record.cells[i]) + 1;
    const char **cells = mgpt_allocate(context, bytes, 1);
    if (!cells) return MGPT_ERROR_MEMORY;
    char *text = (char *)(cells + record.count);
    for (size_t i = 0; i < record.count; i++) {
        cells[i] = text;
        text = stpcpy(text, record.cells[i]) + 1;
    }
    record.cells = cells;
    sample->records[sample->count++] = record;
    return MGPT_OK;
}

/* Reads the first lines with one separator, and finds the commonest width among the rows that have values. */
static mgpt_status read_lines(mgpt_context *context, cli_records *records, char separator, size_t lines,
                              cli_sample *sample) {
    clear(sample);
    sample->separator = separator;
    sample->width = 0;
    cli_records_rewind(records, separator, lines);
    size_t widths[CLI_SAMPLE_LINES];
    size_t valued = 0;
    size_t best = 0;
    for (;;) {
        cli_record record;
        MGPT_TRY(cli_next_record(records, &record));
        if (record.count == 0) return MGPT_OK;
        MGPT_TRY(keep(context, sample, record));
        if (!has_values(record)) continue;
        widths[valued++] = record.count;
        size_t alike = 0;
        for (size_t i = 0; i < valued; i++) alike += widths[i] == record.count;
        if (alike >= best) best = alike, sample->width = record.count;
    }
}

/* How many rows the separator explains. With none, 12,5 is one number, unless the line above has two names. */
static size_t score_separator(const cli_sample *sample) {
    const bool single = sample->separator == CLI_NO_SEPARATOR;
    if (sample->width == 0 || (sample->width == 1) != single) return 0;
    size_t score = 0;
    bool started = false;
    for (size_t i = 0; i < sample->count; i++) {
        const cli_record record = sample->records[i];
        const bool valued = has_values(record);
        if (single && valued && !started && i > 0 && strchr(sample->records[i - 1].cells[0], ',')) return 0;
        started |= valued;
        score += record.count == sample->width && (!single || valued || !strpbrk(record.cells[0], ",;\t|"));
    }
    return score;
}

/* Leaves the sample with a width of 0 if no separator finds a number. */
static mgpt_status read_best(mgpt_context *context, cli_records *records, size_t lines, cli_sample *sample) {
    /* The earlier wins a tie, since a comma may also be a decimal mark. */
    static const char separators[] = {'\t', ';', '|', ',', CLI_NO_SEPARATOR};
    size_t best_score = 0;
    char best = ',';
    for (size_t i = 0; i < sizeof separators; i++) {
        const mgpt_status status = read_lines(context, records, separators[i], lines, sample);
        if (status != MGPT_OK && status != MGPT_ERROR_FORMAT) return status;
        const size_t score = score_separator(sample);
        if (score > best_score) best_score = score, best = separators[i];
    }
    return read_lines(context, records, best, lines, sample);
}

/* Whether a word starts with a digit, as in "about 5" but not in "m/s2". */
static bool has_figure(cli_record record) {
    for (size_t i = 0; i < record.count; i++) {
        for (const char *at = record.cells[i]; *at; at++) {
            if (strncmp(at, "０", 3) >= 0 && strncmp(at, "９", 3) <= 0) return true;
            if (isdigit((unsigned char)*at) && (at == record.cells[i] || strchr(" ~<>-", at[-1]))) return true;
        }
    }
    return false;
}

/* The first row with a date where most rows have one; in a table with no dates, the first with a number. Lines such as
 * "Station,1234" may come before it. */
static size_t find_data(const cli_sample *sample) {
    size_t dates = 0;
    while (dates < sample->width && cli_column_kind(sample->records, sample->count, dates) != CLI_DATE) dates++;
    size_t first_valued = 0;
    bool starts_data = true;
    for (size_t row = 0; row < sample->count; row++) {
        const cli_record record = sample->records[row];
        if (!has_values(record)) {
            /* A header shows that the narrow rows above it were not data. */
            starts_data =
                starts_data || (record.count >= sample->width && sample->records[first_valued].count < sample->width);
            continue;
        }
        if (starts_data) first_valued = row;
        starts_data = false;
        if (dates < sample->width && kind_of(cli_cell(record, dates)) == CLI_DATE) return row;
        if (dates == sample->width && record.count >= sample->width) break;
    }
    return first_valued;
}

/* Whether all its cells are short or in brackets, as kg and [m/s] are. */
static bool may_be_units(cli_record record) {
    static const char *const names[] = {"date", "time", "month", "year", NULL};
    if (cli_is_one_of(record.cells[0], names)) return false;
    for (size_t i = 0; i < record.count; i++) {
        if (strlen(record.cells[i]) > LONGEST_UNIT && !strchr("([", *record.cells[i])) return false;
    }
    return true;
}

/* Dashes just under a header stand for no unit. */
static bool is_empty_data(cli_record record) {
    return count_kind(record, CLI_MISSING) == record.count && strcmp(record.cells[record.count - 1], "-") != 0;
}

/* A group's name, such as a ticker, may stand over each of its columns. */
static size_t count_names(cli_record record) {
    size_t count = 0;
    for (size_t i = 0; i < record.count; i++) {
        count += !cli_is_missing(record.cells[i]) && (i == 0 || strcmp(record.cells[i], record.cells[i - 1]) != 0);
    }
    return count;
}

/* The header is the row above the data with the most names: the others hold titles, groups or units. */
static void find_header(cli_sample *sample) {
    size_t first = find_data(sample);
    const cli_record *rows = sample->records;
    const bool has_dates = count_kind(rows[first], CLI_DATE) > 0;
    while (!has_dates && first > 0 && is_empty_data(rows[first - 1])) first--;
    /* A damaged row just under the header is data, so that it is reported. */
    if (first >= 2 && has_figure(rows[first - 1]) && !has_figure(rows[first - 2]) && !cli_is_remark(rows[first - 1]) &&
        !cli_is_remark(rows[first - 2]) && rows[first - 2].line + 1 == rows[first - 1].line &&
        count_kind(rows[first - 2], CLI_WORD) >= sample->width) {
        first--;
    }
    size_t most = sample->width > 1 ? 1 : 0;
    for (size_t row = first; row-- > 0 && row + 3 >= first;) {
        const size_t names = count_names(rows[row]);
        if (strncmp(rows[row].cells[0], "```", 3) == 0 || (sample->header && cli_is_remark(rows[row]))) break;
        /* Units come directly under their names, and a title over one column is not its name. */
        const bool over_units = sample->header && sample->width > 1 && may_be_units(*sample->header) &&
                                !has_figure(rows[row]) && rows[row].line + 1 == sample->header->line;
        if (cli_is_remark(rows[row]) && rows[row].count != sample->width) break;
        const bool fills_the_row = !sample->header && rows[row].count == sample->width;
        if (names > most || (names == most && names > 0 && (over_units || fills_the_row))) {
            sample->header = &rows[row];
            most = names;
        }
    }
    sample->data = rows + first;
    sample->data_count = sample->count - first;
}

static mgpt_status fill(mgpt_context *context, cli_records *records, const char *name, bool live, cli_sample *sample) {
    for (size_t lines = 1; live && lines <= MAX_LIVE_PREAMBLE && sample->width == 0; lines++) {
        MGPT_TRY(read_best(context, records, lines, sample));
        if (cli_lines_read(records) < lines) break;
    }
    size_t lines = CLI_SAMPLE_LINES;
    if (live) MGPT_TRY(cli_count_backlog(records, CLI_SAMPLE_LINES, &lines));
    if (lines > cli_lines_read(records)) MGPT_TRY(read_best(context, records, lines, sample));
    sample->is_live = live;
    if (sample->count == 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is empty, or opens a quote and never closes it", name);
    if (sample->width == 0) {
        const cli_record last = sample->records[sample->count - 1];
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has no row of numbers up to line %zu ('%.60s'); cells must be separated by commas, "
                         "semicolons, tabs or bars",
                         name, last.line, last.cells[0]);
    }
    find_header(sample);
    const cli_record *header = sample->header;
    if (header && cli_column_kind(sample->data, sample->data_count, header->count) == CLI_NUMBER &&
        header->count < sample->width) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s, line %zu: the header has %zu names, but the rows have %zu cells; add the missing names, "
                         "or quote numbers that have a comma",
                         name, header->line, header->count, sample->width);
    }
    return MGPT_OK;
}

mgpt_status cli_take_sample(mgpt_context *context, cli_records *records, const char *name, bool live,
                            cli_sample **sample) {
    *sample = mgpt_allocate(context, 1, sizeof **sample);
    if (!*sample) return MGPT_ERROR_MEMORY;
    const mgpt_status status = fill(context, records, name, live, *sample);
    if (status != MGPT_OK) {
        cli_free_sample(*sample);
        *sample = NULL;
    }
    return status;
}
