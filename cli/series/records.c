#include "records.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

struct cli_records {
    mgpt_context *context;
    cli_source source;
    struct csv_parser parser;

    char *text; /* What has been read and is still needed. */
    size_t size, capacity, position;
    size_t line, last_line;
    bool at_end, after_return;

    size_t count, used; /* Cells of the record, and their bytes. */
    bool complete, has_content;
    const char *cells[CLI_MAX_COLUMNS];
    char storage[CLI_MAX_RECORD_BYTES + 1]; /* Each cell's terminator takes the place of a separator. */
};

mgpt_status cli_records_open(mgpt_context *context, cli_source source, cli_records **records) {
    *records = mgpt_allocate(context, 1, sizeof **records);
    if (!*records) return MGPT_ERROR_MEMORY;
    (*records)->context = context;
    (*records)->source = source;
    csv_init(&(*records)->parser, CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&(*records)->parser, 1 << 16);
    return MGPT_OK;
}

void cli_records_close(cli_records *records) {
    if (!records) return;
    csv_free(&records->parser);
    mgpt_free(records->text);
    mgpt_free(records);
}

static int is_padding(unsigned char byte) { return byte == ' '; }

void cli_records_rewind(cli_records *records, char separator, size_t lines) {
    csv_fini(&records->parser, NULL, NULL, NULL);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_space_func(&records->parser, separator == '\t' ? is_padding : NULL);
    records->position = records->line = 0;
    records->after_return = false;
    records->last_line = lines;
}

size_t cli_lines_read(const cli_records *records) { return records->line; }

static bool is_sampling(const cli_records *self) { return self->last_line != SIZE_MAX; }

static mgpt_status read_more(cli_records *self) {
    if (!is_sampling(self) && self->position > 0) {
        self->size -= self->position;
        memmove(self->text, self->text + self->position, self->size);
        self->position = 0;
    }
    const char *bytes = NULL;
    size_t size = 0;
    MGPT_TRY(self->source.read(self->source.user, &bytes, &size));
    self->at_end = size == 0;
    if (self->at_end) return MGPT_OK;
    if (self->size + size > self->capacity) {
        char *larger = mgpt_reallocate(self->context, self->text, 2, self->size + size);
        if (!larger) return MGPT_ERROR_MEMORY;
        self->text = larger;
        self->capacity = 2 * (self->size + size);
    }
    memcpy(self->text + self->size, bytes, size);
    self->size += size;
    return MGPT_OK;
}

mgpt_status cli_count_backlog(cli_records *records, size_t most, size_t *lines) {
    const cli_source source = records->source;
    const double deadline = mgpt_seconds() + 0.1;
    *lines = 0;
    for (size_t at = 0; source.has_input && *lines < most && at <= CLI_MAX_RECORD_BYTES; at++) {
        if (at == records->size && !records->at_end) {
            const double left = deadline - mgpt_seconds();
            if (!source.has_input(source.user, left > 0 ? left : 0)) break;
            MGPT_TRY(read_more(records));
        }
        if (at == records->size) {
            *lines = most;
            break;
        }
        const char byte = records->text[at];
        *lines += byte == '\r' || (byte == '\n' && (at == 0 || records->text[at - 1] != '\r'));
    }
    return MGPT_OK;
}

static mgpt_status check_text(const cli_records *self, const char *line, size_t size) {
    if (self->line == 1 && size >= 4 && memcmp(line, "PK\3\4", 4) == 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is a workbook or an archive; save the table as CSV", self->source.name);
    }
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t symbol = (unsigned char)line[at];
        const utf8proc_ssize_t length =
            symbol < 128 ? 1 : utf8proc_iterate((const uint8_t *)line + at, (utf8proc_ssize_t)(size - at), &symbol);
        if (length < 0 || symbol == 0) {
            return MGPT_FAIL(
                MGPT_ERROR_FORMAT,
                "%s, line %zu: byte %zu is not UTF-8 text; give --encoding, such as windows-1252 or UTF-16",
                self->source.name, self->line, at + 1);
        }
        at += (size_t)length;
    }
    return MGPT_OK;
}

/* Gives a line without its end, or NULL. A return ends a line at once, so that a pipe is not waited on for an LF. A
 * line longer than a record is cut just past that limit. */
static mgpt_status next_line(cli_records *self, const char **line, size_t *size) {
    *line = NULL;
    *size = 0;
    if (self->line >= self->last_line || (is_sampling(self) && self->position > CLI_MAX_RECORD_BYTES)) return MGPT_OK;
    char byte = 0;
    while (*size <= CLI_MAX_RECORD_BYTES) {
        if (self->position + *size == self->size && !self->at_end) MGPT_TRY(read_more(self));
        if (self->position + *size == self->size) break;
        byte = self->text[self->position + *size];
        const bool ends_pair = self->after_return && byte == '\n';
        self->after_return = byte == '\r';
        if (ends_pair) {
            self->position++;
            byte = 0;
        } else if (byte == '\r' || byte == '\n') {
            break;
        } else {
            ++*size;
        }
    }
    const bool has_end = byte == '\r' || byte == '\n';
    if (*size == 0 && !has_end) return MGPT_OK;
    *line = self->text + self->position;
    self->position += *size + has_end;
    self->line++;
    if (*size >= 3 && memcmp(*line, "\xef\xbb\xbf", 3) == 0) *line += 3, *size -= 3;
    return MGPT_OK;
}

static void add_cell(void *bytes, size_t size, void *user) {
    cli_records *self = user;
    if (self->count++ >= CLI_MAX_COLUMNS) return;
    const char *text = bytes ? bytes : "";
    while (size > 0 && isspace((unsigned char)text[size - 1])) size--;
    while (size > 0 && isspace((unsigned char)*text)) text++, size--;
    char *cell = self->storage + self->used;
    memcpy(cell, text, size);
    cell[size] = '\0';
    self->cells[self->count - 1] = cell;
    self->used += size + 1;
    /* In a table of one column, "" is how a missing value differs from an empty line. */
    self->has_content |= size > 0 || (bytes && self->parser.delim_char == CLI_NO_SEPARATOR);
}

static void end_record(int terminator, void *user) {
    (void)terminator;
    ((cli_records *)user)->complete = true;
}

static bool is_blank(const char *line, size_t size) {
    while (size > 0 && (line[size - 1] == ' ' || line[size - 1] == '\t')) size--;
    return size == 0;
}

/* Feeds lines to the parser until it has a record, or there are no more. */
static mgpt_status parse_record(cli_records *self, size_t *first_line) {
    self->count = self->used = 0;
    self->complete = self->has_content = false;
    for (size_t bytes = 0; !self->complete;) {
        const char *line = NULL;
        size_t size = 0;
        MGPT_TRY(next_line(self, &line, &size));
        if (!line && (bytes == 0 || is_sampling(self))) return MGPT_OK;
        if (!line) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: a quote is opened and never closed", self->source.name,
                             *first_line);
        }
        if (bytes == 0 && size < CLI_MAX_RECORD_BYTES && is_blank(line, size)) continue;
        if (bytes == 0) *first_line = self->line;
        bytes += size + 1;
        if (bytes > CLI_MAX_RECORD_BYTES - 3) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: the row is longer than 1 MB, or a quote is never closed",
                             self->source.name, *first_line);
        }
        MGPT_TRY(check_text(self, line, size));
        if (csv_parse(&self->parser, line, size, add_cell, end_record, self) != size ||
            csv_parse(&self->parser, "\n", 1, add_cell, end_record, self) != 1) {
            return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for line %zu of %s", self->line, self->source.name);
        }
    }
    return MGPT_OK;
}

mgpt_status cli_next_record(cli_records *records, cli_record *record) {
    *record = (cli_record){.cells = records->cells};
    do {
        MGPT_TRY(parse_record(records, &record->line));
        if (!records->complete) return MGPT_OK;
    } while (!records->has_content);
    if (records->count > CLI_MAX_COLUMNS) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: the row has %zu cells, and the limit is %d",
                         records->source.name, record->line, records->count, CLI_MAX_COLUMNS);
    }
    record->count = records->count;
    return MGPT_OK;
}
