#include "data/table/csv_records.h"

#include "core/array.h"
#include "core/file_input.h"
#include "core/utf8.h"

#include <csv.h>
#include <string.h>

/* A sample starts no record beyond SAMPLE_BYTES. A stream gives up on a quote that is open for so many lines. */
enum { SAMPLE_BYTES = 1 << 20, LONGEST_STREAM_RECORD = 20 };

struct mgi_records {
    mgpt_context *context;
    mgpt_table_source source;
    mgpt_input *file;   /* The source, if it is a file. */
    size_t file_offset; /* How much of a large file has been read. */
    mgpt_table_form form;
    bool live;
    struct csv_parser parser;

    mgi_array buffer; /* What the source's function has given, and is still needed. */
    const char *text; /* That buffer, or the whole text. */
    size_t size, position;
    size_t line, last_line;
    bool at_end, after_return;

    size_t count, used; /* The record's cells so far, and their bytes. */
    bool complete, has_content;
    mgi_array storage; /* The cells, each with a terminator in the place of its separator. */
    const char *cells[MGI_MAX_COLUMNS];
};

static mgpt_status read_file(void *user, const char **bytes, size_t *size) {
    mgi_records *self = user;
    mgpt_bytes view;
    MGPT_TRY(mgi_input_view(self->file, self->file_offset, 1, &view));
    self->file_offset += view.size;
    *bytes = view.data;
    *size = view.size;
    return MGPT_OK;
}

mgpt_status mgi_records_open(mgpt_context *context, mgpt_table_source source, mgpt_table_form form, bool live,
                             mgi_records **records) {
    mgi_records *self = mgpt_allocate(context, 1, sizeof *self);
    *records = self;
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = context;
    self->source = source;
    self->form = form;
    self->live = live;
    csv_init(&self->parser, CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&self->parser, 1 << 16);
    if (source.read) return MGPT_OK;
    if (!source.bytes.data) {
        MGPT_TRY(mgpt_input_open(context, source.name, &self->file));
        source.bytes = mgpt_input_bytes(self->file);
    }
    if (mgi_input_maps(self->file, source.bytes.data)) {
        self->source = (mgpt_table_source){.name = source.name, .read = read_file, .user = self};
        return MGPT_OK;
    }
    self->text = source.bytes.data;
    self->size = source.bytes.size;
    self->at_end = true;
    return MGPT_OK;
}

void mgi_records_close(mgi_records *records) {
    if (!records) return;
    csv_free(&records->parser);
    mgpt_input_destroy(records->file);
    mgpt_free(records->buffer.items);
    mgpt_free(records->storage.items);
    mgpt_free(records);
}

static int is_padding(unsigned char byte) { return byte == ' '; }

void mgi_records_rewind(mgi_records *records, char separator, size_t lines) {
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_space_func(&records->parser, separator == '\t' ? is_padding : NULL);
    records->position = records->line = 0;
    records->after_return = false;
    records->last_line = lines;
}

size_t mgi_lines_read(const mgi_records *records) { return records->line; }

static bool is_sampling(const mgi_records *self) { return self->last_line != SIZE_MAX; }

static mgpt_status read_more(mgi_records *self) {
    if (!is_sampling(self) && self->position > 0) {
        self->size -= self->position;
        self->buffer.count = self->size;
        memmove(self->buffer.items, self->text + self->position, self->size);
        self->position = 0;
    }
    const char *bytes = NULL;
    size_t size = 0;
    MGPT_TRY(self->source.read(self->source.user, &bytes, &size));
    self->at_end = size == 0;
    if (self->at_end) return MGPT_OK;
    MGPT_TRY(mgi_array_append(self->context, &self->buffer, bytes, size, 1));
    self->text = self->buffer.items;
    self->size = self->buffer.count;
    return MGPT_OK;
}

mgpt_status mgi_count_backlog(mgi_records *records, size_t most, size_t *lines) {
    const mgpt_table_source source = records->source;
    const double deadline = mgpt_seconds() + 0.1;
    *lines = 0;
    for (size_t at = 0; source.has_input && *lines < most && at <= SAMPLE_BYTES; at++) {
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

static mgpt_status check_text(const mgi_records *self, const char *line, size_t size) {
    if (self->line == 1 && size >= 4 && memcmp(line, "PK\3\4", 4) == 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is a workbook or an archive; save the table as CSV", self->source.name);
    }
    for (size_t at = 0; at < size;) {
        int32_t symbol = (unsigned char)line[at];
        const size_t length = symbol < 128 ? 1 : mgi_utf8_read(line + at, size - at, &symbol);
        if (length == 0 || symbol == 0) {
            return MGPT_FAIL(
                MGPT_ERROR_FORMAT,
                "%s, line %zu: byte %zu is not UTF-8 text; give --encoding, such as windows-1252 or UTF-16",
                self->source.name, self->line, at + 1);
        }
        at += length;
    }
    return MGPT_OK;
}

/* Gives a line without its end, or NULL. A return ends a line at once, so that a pipe is not waited on for an LF. A
 * line longer than a record is cut just past that limit. */
static mgpt_status next_line(mgi_records *self, const char **line, size_t *size) {
    *line = NULL;
    *size = 0;
    char byte = 0;
    while (*size <= MGI_MAX_RECORD_BYTES) {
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
    /* Files that were joined have a byte-order mark at the start of each. */
    const size_t mark = mgpt_utf8_bom_size(*line, *size);
    *line += mark;
    *size -= mark;
    return MGPT_OK;
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/* libcsv has removed the spaces around a cell, but not those inside its quotes. */
static void add_cell(void *bytes, size_t size, void *user) {
    mgi_records *self = user;
    if (self->count++ >= MGI_MAX_COLUMNS) return;
    const char *text = bytes ? bytes : "";
    if (self->form != MGPT_TABLE_EXAMPLES) {
        while (size > 0 && is_space(text[size - 1])) size--;
        while (size > 0 && is_space(*text)) text++, size--;
    }
    char *cell = (char *)self->storage.items + self->used;
    memcpy(cell, text, size);
    cell[size] = '\0';
    self->used += size + 1;
    /* In a table of one column, "" is how a missing value differs from an empty line. */
    self->has_content |= size > 0 || (bytes && self->parser.delim_char == MGI_NO_SEPARATOR);
}

static void end_record(int terminator, void *user) {
    (void)terminator;
    ((mgi_records *)user)->complete = true;
}

static bool is_blank(const char *line, size_t size) {
    while (size > 0 && (line[size - 1] == ' ' || line[size - 1] == '\t')) size--;
    return size == 0;
}

/* A sample ends between records, unless waiting for the rest of one would hold up a live table. */
static bool ends_sample(const mgi_records *self, bool in_record) {
    return is_sampling(self) && (self->live || !in_record) &&
           (self->line >= self->last_line || self->position > SAMPLE_BYTES);
}

/* Feeds lines to the parser until it has a record, or there are no more. */
static mgpt_status parse_record(mgi_records *self, size_t *first_line) {
    self->count = self->used = 0;
    self->complete = self->has_content = false;
    csv_fini(&self->parser, NULL, NULL, NULL);
    for (size_t bytes = 0; !self->complete;) {
        const char *line = NULL;
        size_t size = 0;
        if (!ends_sample(self, bytes > 0)) MGPT_TRY(next_line(self, &line, &size));
        if (!line && (bytes == 0 || is_sampling(self))) return MGPT_OK;
        if (!line ||
            (self->form == MGPT_TABLE_STREAM && bytes > 0 && self->line > *first_line + LONGEST_STREAM_RECORD)) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: a quote is opened and never closed", self->source.name,
                             *first_line);
        }
        if (bytes == 0 && size < MGI_MAX_RECORD_BYTES && is_blank(line, size)) continue;
        if (bytes == 0) *first_line = self->line;
        bytes += size + 1;
        if (bytes > MGI_MAX_RECORD_BYTES - 3) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT,
                             "%s, line %zu: the row is longer than 16 MB, or a quote is never closed",
                             self->source.name, *first_line);
        }
        MGPT_TRY(check_text(self, line, size));
        MGPT_TRY(mgi_array_reserve(self->context, &self->storage, bytes + 1, 1));
        if (csv_parse(&self->parser, line, size, add_cell, end_record, self) != size ||
            csv_parse(&self->parser, "\n", 1, add_cell, end_record, self) != 1) {
            return MGPT_FAIL(MGPT_ERROR_MEMORY, "no memory for line %zu of %s", self->line, self->source.name);
        }
    }
    return MGPT_OK;
}

mgpt_status mgi_next_record(mgi_records *records, mgi_record *record) {
    *record = (mgi_record){.cells = records->cells};
    do {
        MGPT_TRY(parse_record(records, &record->line));
        if (!records->complete) return MGPT_OK;
    } while (!records->has_content);
    if (records->count > MGI_MAX_COLUMNS) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s, line %zu: the row has %zu cells, and the limit is %d",
                         records->source.name, record->line, records->count, MGI_MAX_COLUMNS);
    }
    const char *cell = records->storage.items;
    for (size_t i = 0; i < records->count; i++, cell += strlen(cell) + 1) records->cells[i] = cell;
    record->count = records->count;
    return MGPT_OK;
}
