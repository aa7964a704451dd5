#include "data/table/sample.h"

#include "data/table/cells.h"
#include "data/table/dates.h"

#include <ctype.h>
#include <string.h>

enum { MAX_PREAMBLE = 100, LONGEST_UNIT = 5 };

mgpt_cell_kind mgi_column_kind(const mgi_record *rows, size_t count, size_t column) {
    size_t cells[MGPT_CELL_TEXT + 1] = {0};
    for (size_t row = 0; row < count; row++) cells[mgpt_cell_get_kind(mgi_cell(rows[row], column))]++;
    cells[MGPT_CELL_MISSING] = 0;
    mgpt_cell_kind most = MGPT_CELL_MISSING;
    for (mgpt_cell_kind kind = MGPT_CELL_NUMBER; kind <= MGPT_CELL_TEXT; kind++) {
        if (cells[kind] > cells[most]) most = kind;
    }
    return most;
}

bool mgi_is_remark(mgi_record record) {
    const char *first = mgi_cell(record, 0);
    return strncmp(first, "```", 3) == 0 || strncmp(first, "# ", 2) == 0 ||
           (record.count == 1 && *first == '#' && !mgi_is_missing(first));
}

static size_t count_kind(mgi_record record, mgpt_cell_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < record.count; i++) count += mgpt_cell_get_kind(record.cells[i]) == kind;
    return count;
}

/* Whether it has a number, or a date and only missing values. */
static bool has_values(mgi_record record) {
    if (mgi_is_remark(record)) return false;
    for (size_t i = 0; i < record.count; i++) {
        if (mgi_is_number(record.cells[i])) return true;
    }
    for (size_t i = 0; i < record.count; i++) {
        if (mgpt_cell_get_kind(record.cells[i]) == MGPT_CELL_TEXT) return false;
    }
    return record.count > 1 && count_kind(record, MGPT_CELL_DATE) > 0;
}

static bool holds_examples(const mgi_table_sample *sample) { return sample->options->form == MGPT_TABLE_EXAMPLES; }

/* The first record that holds one of the names which the options expect in the header of examples, or NULL. A name that
 * is a number, as pandas gives to unnamed columns, counts only in the first record. */
static const mgi_record *find_named(const mgi_table_sample *sample) {
    const mgpt_names names = sample->options->columns;
    for (size_t row = 0; row < sample->count && row < MAX_PREAMBLE && holds_examples(sample); row++) {
        for (size_t i = 0; i < sample->records[row].count * names.count; i++) {
            const char *cell = sample->records[row].cells[i / names.count];
            if (mgi_is_alike(cell, names.items[i % names.count]) && (row == 0 || !mgi_is_number(cell)))
                return &sample->records[row];
        }
    }
    return NULL;
}

static void clear(mgi_table_sample *sample) {
    while (sample->count > 0) mgpt_free((void *)sample->records[--sample->count].cells);
}

void mgi_free_sample(mgi_table_sample *sample) {
    if (sample) clear(sample);
    mgpt_free(sample);
}

static mgpt_status keep(mgpt_context *context, mgi_table_sample *sample, mgi_record record) {
    size_t bytes = record.count * sizeof(char *);
    for (size_t i = 0; i < record.count; i++) bytes += strlen(record.cells[i]) + 1;
    const char **cells = mgpt_allocate(context, bytes, 1);
    if (!cells) return MGPT_ERROR_MEMORY;
    char *text = (char *)(cells + record.count);
    for (size_t i = 0; i < record.count; i++) {
        const size_t size = strlen(record.cells[i]) + 1;
        cells[i] = memcpy(text, record.cells[i], size);
        text += size;
    }
    record.cells = cells;
    sample->records[sample->count++] = record;
    return MGPT_OK;
}

mgpt_status mgi_extend_sample(mgpt_context *context, mgi_table_sample *sample, mgi_record record) {
    if (sample->count == MGI_SAMPLE_LINES || record.line <= sample->records[sample->count - 1].line) return MGPT_OK;
    MGPT_TRY(keep(context, sample, record));
    sample->data_count++;
    return MGPT_OK;
}

/* Reads the first lines with one separator, and finds the commonest width among the rows that have values. */
static mgpt_status read_lines(mgpt_context *context, mgi_records *records, char separator, size_t lines,
                              mgi_table_sample *sample) {
    clear(sample);
    sample->separator = separator;
    sample->width = 0;
    mgi_records_rewind(records, separator, lines);
    size_t widths[MGI_SAMPLE_LINES];
    size_t valued = 0;
    size_t best = 0;
    for (;;) {
        mgi_record record;
        MGPT_TRY(mgi_next_record(records, &record));
        if (record.count == 0) break;
        MGPT_TRY(keep(context, sample, record));
        if (holds_examples(sample) ? mgi_is_remark(record) : !has_values(record)) continue;
        widths[valued++] = record.count;
        size_t alike = 0;
        for (size_t i = 0; i < valued; i++) alike += widths[i] == record.count;
        if (alike >= best) best = alike, sample->width = record.count;
    }
    const mgi_record *named = find_named(sample);
    if (named) sample->width = named->count;
    return MGPT_OK;
}

/* How many rows the separator explains. With none, 12,5 is one number, unless the line above has two names. */
static size_t score_separator(const mgi_table_sample *sample) {
    const bool single = sample->separator == MGI_NO_SEPARATOR;
    if (sample->width == 0 || (sample->width == 1) != single) return 0;
    size_t score = find_named(sample) ? MGI_SAMPLE_LINES : 0;
    bool started = false;
    for (size_t i = 0; i < sample->count; i++) {
        const mgi_record record = sample->records[i];
        const bool valued = has_values(record);
        if (single && valued && !started && i > 0 && strchr(sample->records[i - 1].cells[0], ',')) return 0;
        started |= valued;
        score += record.count == sample->width &&
                 (!single || (valued && mgi_is_number(record.cells[0])) || !strpbrk(record.cells[0], ",;\t|"));
    }
    return score;
}

/* Leaves the sample with a width of 0 if no separator finds a number. */
static mgpt_status read_best(mgpt_context *context, mgi_records *records, size_t lines, mgi_table_sample *sample) {
    /* The earlier wins a tie, since a comma may also be a decimal mark. */
    static const char separators[] = {'\t', ';', '|', ',', MGI_NO_SEPARATOR};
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
static bool has_figure(mgi_record record) {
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
static size_t find_data(const mgi_table_sample *sample) {
    size_t dates = 0;
    while (dates < sample->width && mgi_column_kind(sample->records, sample->count, dates) != MGPT_CELL_DATE) dates++;
    size_t first_valued = 0;
    bool starts_data = true;
    for (size_t row = 0; row < sample->count; row++) {
        const mgi_record record = sample->records[row];
        if (!has_values(record)) {
            /* A header shows that the narrow rows above it were not data. */
            starts_data =
                starts_data || (record.count >= sample->width && sample->records[first_valued].count < sample->width);
            continue;
        }
        if (starts_data) first_valued = row;
        starts_data = false;
        if (dates < sample->width && mgpt_cell_get_kind(mgi_cell(record, dates)) == MGPT_CELL_DATE) return row;
        if (dates == sample->width && record.count >= sample->width) break;
    }
    return first_valued;
}

/* Whether all its cells are short or in brackets, as kg and [m/s] are. */
static bool may_be_units(mgi_record record) {
    static const char *const names[] = {"date", "time", "month", "year", NULL};
    if (mgi_is_one_of(record.cells[0], names)) return false;
    for (size_t i = 0; i < record.count; i++) {
        if (strlen(record.cells[i]) > LONGEST_UNIT && !strchr("([", *record.cells[i])) return false;
    }
    return true;
}

/* Dashes just under a header stand for no unit. */
static bool is_empty_data(mgi_record record) {
    return count_kind(record, MGPT_CELL_MISSING) == record.count && strcmp(record.cells[record.count - 1], "-") != 0;
}

/* A group's name, such as a ticker, may stand over each of its columns. */
static size_t count_names(mgi_record record) {
    size_t count = 0;
    for (size_t i = 0; i < record.count; i++) {
        count += !mgi_is_missing(record.cells[i]) && (i == 0 || strcmp(record.cells[i], record.cells[i - 1]) != 0);
    }
    return count;
}

/* The header is the row above the data with the most names: the others hold titles, groups or units. */
static void find_header(mgi_table_sample *sample) {
    size_t first = find_data(sample);
    const mgi_record *rows = sample->records;
    const bool has_dates = count_kind(rows[first], MGPT_CELL_DATE) > 0;
    while (!has_dates && first > 0 && is_empty_data(rows[first - 1])) first--;
    /* A damaged row just under the header is data, so that it is reported. */
    if (first >= 2 && has_figure(rows[first - 1]) && !has_figure(rows[first - 2]) && !mgi_is_remark(rows[first - 1]) &&
        !mgi_is_remark(rows[first - 2]) && rows[first - 2].line + 1 == rows[first - 1].line &&
        count_kind(rows[first - 2], MGPT_CELL_TEXT) >= sample->width) {
        first--;
    }
    size_t most = sample->width > 1 ? 1 : 0;
    for (size_t row = first; row-- > 0 && row + 3 >= first;) {
        const size_t names = count_names(rows[row]);
        if (strncmp(rows[row].cells[0], "```", 3) == 0 || (sample->header && mgi_is_remark(rows[row]))) break;
        /* Units come directly under their names, and a title over one column is not its name. */
        const bool over_units = sample->header && sample->width > 1 && may_be_units(*sample->header) &&
                                !has_figure(rows[row]) && rows[row].line + 1 == sample->header->line;
        if (mgi_is_remark(rows[row]) && rows[row].count != sample->width) break;
        const bool fills_the_row = !sample->header && rows[row].count == sample->width;
        if (names > most || (names == most && names > 0 && (over_units || fills_the_row))) {
            sample->header = &rows[row];
            most = names;
        }
    }
    sample->data = rows + first;
    sample->data_count = sample->count - first;
}

/* A spreadsheet pads a title with empty cells. */
static bool is_title(mgi_record record) {
    return !has_values(record) && *record.cells[0] && 2 * count_names(record) <= record.count;
}

/* A row of examples need have no numbers, so their header is the first full row, unless that row has numbers. */
static void find_header_of_examples(mgi_table_sample *sample) {
    const mgi_record *row = find_named(sample);
    const mgi_record *end = sample->records + sample->count;
    sample->header = row;
    if (!row) {
        row = sample->records;
        while (row + 1 < end && (row->count != sample->width || mgi_is_remark(*row) || is_title(*row))) row++;
        if (!has_values(*row)) sample->header = row;
    }
    row += sample->header != NULL;
    bool has_units = false;
    for (size_t i = 0; sample->header && row + 1 < end && i < row->count && !has_values(*row) && may_be_units(*row);
         i++) {
        has_units |= mgpt_cell_get_kind(row->cells[i]) == MGPT_CELL_TEXT && mgi_is_number(mgi_cell(row[1], i));
    }
    sample->data = row + has_units;
    sample->data_count = (size_t)(end - sample->data);
}

static char proven_mark(const mgi_table_sample *sample) {
    if (sample->options->decimal != MGPT_DECIMAL_FIND)
        return sample->options->decimal == MGPT_DECIMAL_POINT ? '.' : ',';
    mgi_mark_evidence evidence = {0};
    for (const mgi_record *row = sample->data; row < sample->data + sample->data_count && !evidence.proven; row++) {
        for (size_t i = 0; i < row->count; i++) {
            if (strpbrk(row->cells[i], ".,")) mgi_weigh_mark(row->cells[i], &evidence);
        }
    }
    return evidence.proven;
}

static mgpt_status fill(mgpt_context *context, mgi_records *records, const char *name, mgi_table_sample *sample) {
    const bool live = sample->options->live && !holds_examples(sample);
    for (size_t lines = 1; live && lines <= MAX_PREAMBLE && sample->width == 0; lines++) {
        MGPT_TRY(read_best(context, records, lines, sample));
        if (mgi_lines_read(records) < lines) break;
    }
    size_t lines = MGI_SAMPLE_LINES;
    if (live) MGPT_TRY(mgi_count_backlog(records, MGI_SAMPLE_LINES, &lines));
    if (lines > mgi_lines_read(records)) MGPT_TRY(read_best(context, records, lines, sample));
    if (sample->count == 0)
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is empty, or opens a quote and never closes it", name);
    if (sample->width == 0) {
        const mgi_record last = sample->records[sample->count - 1];
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has no row of numbers up to line %zu ('%.60s'); cells must be separated by commas, "
                         "semicolons, tabs or bars",
                         name, last.line, last.cells[0]);
    }
    if (holds_examples(sample)) {
        find_header_of_examples(sample);
        return sample->data_count ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has a header, but no rows", name);
    }
    find_header(sample);
    sample->mark = proven_mark(sample);
    const mgi_record *header = sample->header;
    if (header && mgi_column_kind(sample->data, sample->data_count, header->count) == MGPT_CELL_NUMBER &&
        header->count < sample->width) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s, line %zu: the header has %zu names, but the rows have %zu cells; add the missing names, "
                         "or quote numbers that have a comma",
                         name, header->line, header->count, sample->width);
    }
    return MGPT_OK;
}

mgpt_status mgi_take_sample(mgpt_context *context, mgi_records *records, const char *name,
                            const mgpt_table_options *options, mgi_table_sample **sample) {
    *sample = mgpt_allocate(context, 1, sizeof **sample);
    if (!*sample) return MGPT_ERROR_MEMORY;
    (*sample)->options = options;
    const mgpt_status status = fill(context, records, name, *sample);
    if (status != MGPT_OK) {
        mgi_free_sample(*sample);
        *sample = NULL;
    }
    return status;
}
