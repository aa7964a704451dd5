/* Finds the records of a document: in JSON Lines, in a JSON array, or in a table. */
#include "data/records.h"

#include "core/sizes.h"

#include <minigpt/table.h>
#include <string.h>

/* How much of a document's start is searched for the names of an example's members. */
enum { SNIFFED_BYTES = 4096 };

/* A place in a document. */
typedef struct cursor {
    const mgi_document *document;
    size_t at, line;
    mgpt_status status; /* Why `peek` could not read on. */
} cursor;

static cursor start_of(const mgi_document *document) { return (cursor){document, document->start, 1, MGPT_OK}; }

/* Moves over the first `size` bytes of a view that starts at the cursor. */
static void advance(cursor *place, mgpt_bytes view, size_t size) {
    const char *text = view.data;
    size_t at = 0;
    for (; at < size; at = mgi_past_newline(view, at)) place->line += text[at] == '\n' || text[at] == '\r';
    place->at += at;
}

/* Moves to the next byte that is not white space, and gives it; 0 at the end, or after a failure. */
static char peek(cursor *place) {
    while (place->at < place->document->size && place->status == MGPT_OK) {
        mgpt_bytes view;
        place->status = mgi_document_view(place->document, place->at, 2, &view);
        if (place->status != MGPT_OK) break;
        const char byte = *(const char *)view.data;
        if (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r') return byte;
        advance(place, view, 1);
    }
    return 0;
}

static bool accept(cursor *place, char byte) {
    const bool found = peek(place) == byte;
    place->at += found;
    return found;
}

/* ---- Recognising examples ---- */

static bool is_named_as_json(const char *name) {
    return mgi_has_suffix(name, ".jsonl") || mgi_has_suffix(name, ".ndjson") || mgi_has_suffix(name, ".json");
}

static bool starts_as_json(const mgi_document *document) {
    cursor place = start_of(document);
    accept(&place, '[');
    return accept(&place, '{') && accept(&place, '"');
}

/* Whether `key` stands by itself near the start, between quotes or a table's separators, before any of `stops`. */
static bool mentions(const mgi_document *document, const char *key, const char *stops) {
    mgpt_bytes view;
    /* The walk that follows meets the same failure, and reports it. */
    if (mgi_document_view(document, 0, SNIFFED_BYTES, &view) != MGPT_OK) return false;
    const char *text = view.data;
    const size_t end = size_min(view.size, SNIFFED_BYTES);
    for (size_t first = document->start, at = first; at < end; at++) {
        const char byte = text[at];
        if (!strchr("\",;\t|\r\n", byte)) continue;
        while (text[first] == ' ') first++;
        if (mgi_spells(text + first, at - first, key)) return true;
        if (strchr(stops, byte)) break;
        first = at + 1;
    }
    return false;
}

static bool mentions_any_key(const mgi_document *document, const char *stops) {
    const char *const *key = mgi_record_keys;
    while (*key && !mentions(document, *key, stops)) key++;
    return *key != NULL;
}

bool mgi_holds_examples(const mgi_document *document, bool expects_lines) {
    static const char header_end[] = "\r\n";
    const char *name = document->name;
    if (is_named_as_json(name)) return true;
    if (starts_as_json(document)) {
        return mentions_any_key(document, "") || !(expects_lines || mgi_has_suffix(name, ".txt"));
    }
    if (mgi_has_suffix(name, ".csv") || mgi_has_suffix(name, ".tsv")) {
        return !expects_lines || mentions_any_key(document, header_end);
    }
    return (mentions(document, "prompt", header_end) && mentions(document, "completion", header_end)) ||
           (mentions(document, "instruction", header_end) && mentions(document, "output", header_end));
}

/* ---- Handing a record on ---- */

typedef struct walk {
    mgpt_context *context;
    const mgi_document *document;
    mgi_example_visitor visit;
    void *user;
    mgi_array messages; /* Of the present example. */
} walk;

/* Takes over `record`. */
static mgpt_status visit_record(walk *self, json_t *record, size_t line, bool literal) {
    mgpt_example example = {.literal = literal, .source = self->document->name, .line = line};
    if (self->document->skips_system) json_object_del(record, "system");
    mgpt_status status = mgi_example_from_record(self->context, record, &self->messages, &example);
    if (status == MGPT_OK) status = self->visit(self->user, &example);
    json_decref(record);
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "line %zu: %s", line, mgpt_last_error());
}

/* ---- JSON ---- */

/* Whether the parser, which has read `size` of the `most` bytes, stopped at one of Python's names for a number. */
static bool stopped_at_nan(const char *text, size_t size, size_t most) {
    return (size >= 3 && mgi_spells(text + size - 3, 3, "nan")) ||
           (size >= 8 && mgi_spells(text + size - 8, 8, "infinity")) ||
           (size + 8 <= most && mgi_spells(text + size, 8, "infinity"));
}

static mgpt_status explain_json(mgpt_bytes view, size_t line, const json_error_t *error) {
    const size_t position = (size_t)error->position;
    if (json_error_code(error) == json_error_out_of_memory) {
        return MGPT_FAIL(MGPT_ERROR_MEMORY, "line %zu: out of memory", line);
    }
    if (position == MGPT_MAX_EXAMPLE_SIZE) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: an example may have at most %d bytes", line,
                         MGPT_MAX_EXAMPLE_SIZE);
    }
    if (json_error_code(error) == json_error_null_character) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: a string holds \\u0000, which is not text; remove it", line);
    }
    if (stopped_at_nan(view.data, position, view.size)) {
        return MGPT_FAIL(
            MGPT_ERROR_FORMAT,
            "line %zu: NaN and Infinity are not JSON, though Python writes them; write null in their place",
            line + (size_t)error->line - 1);
    }
    if (error->line == 1) return MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: it is not JSON: %s", line, error->text);
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: the record that starts here is not JSON: %s, on line %zu", line,
                     error->text, line + (size_t)error->line - 1);
}

/* Records are parsed one at a time, so that a large array is never in memory as a whole. */
static mgpt_status visit_object(walk *self, cursor *place) {
    if (peek(place) != '{') {
        MGPT_TRY(place->status);
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: an example must be a JSON object, which starts with {",
                         place->line);
    }
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK;
    const size_t most = size_min(self->document->size - place->at, MGPT_MAX_EXAMPLE_SIZE), line = place->line;
    mgpt_bytes view = {0};
    json_error_t error;
    json_t *record = NULL;
    /* A record that does not parse may only reach beyond the view. */
    do {
        MGPT_TRY(mgi_document_view(self->document, place->at, size_min(2 * view.size + 1, most), &view));
        view.size = size_min(view.size, most);
        record = json_loadb(view.data, view.size, flags, &error);
    } while (!record && view.size < most && json_error_code(&error) != json_error_out_of_memory);
    if (!record) return explain_json(view, line, &error);
    advance(place, view, (size_t)error.position);
    return visit_record(self, record, line, false);
}

static mgpt_status visit_json(walk *self) {
    cursor place = start_of(self->document);
    bool in_array = false;
    while (peek(&place)) {
        if (accept(&place, in_array ? ']' : '[')) {
            in_array = !in_array;
            continue;
        }
        MGPT_TRY(visit_object(self, &place));
        accept(&place, ',');
    }
    MGPT_TRY(place.status);
    return in_array ? MGPT_FAIL(MGPT_ERROR_FORMAT, "line %zu: the array has no closing ]; the file may be cut short",
                                place.line)
                    : MGPT_OK;
}

/* ---- Tables ---- */

static mgpt_status fill_record(const mgpt_table_info *table, const char *const *cells, json_t *record) {
    for (size_t column = 0; column < table->column_count; column++) {
        const char *name = table->columns[column].name;
        for (const char *const *key = mgi_record_keys; *key; key++) {
            if (mgi_spells(name, strlen(name), *key)) MGPT_TRY(mgi_json_set_text(record, *key, cells[column]));
        }
    }
    return MGPT_OK;
}

static mgpt_status visit_rows(walk *self, mgpt_table *table) {
    const mgpt_table_info info = mgpt_table_get_info(table);
    for (;;) {
        mgpt_table_row row;
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) return MGPT_OK;
        json_t *record = json_object();
        const mgpt_status status = fill_record(&info, row.cells, record);
        if (status != MGPT_OK) json_decref(record);
        MGPT_TRY(status);
        MGPT_TRY(mgi_document_blame(self->document, visit_record(self, record, row.line, true)));
    }
}

static mgpt_status visit_table(walk *self) {
    mgpt_table_options options = {.form = MGPT_TABLE_EXAMPLES, .columns.items = mgi_record_keys};
    while (mgi_record_keys[options.columns.count]) options.columns.count++;
    mgpt_table *table = NULL;
    MGPT_TRY(mgpt_table_open(self->context, mgi_document_as_table(self->document), &options, &table));
    const mgpt_status status = visit_rows(self, table);
    mgpt_table_destroy(table);
    return status;
}

mgpt_status mgi_visit_examples(mgpt_context *context, const mgi_document *document, mgi_example_visitor visit,
                               void *user) {
    walk self = {.context = context, .document = document, .visit = visit, .user = user};
    cursor place = start_of(document);
    const char first = peek(&place);
    const bool json = !first || first == '{' || first == '[' || is_named_as_json(document->name);
    /* The table reader names the document in its own messages. */
    const mgpt_status status = json ? mgi_document_blame(document, visit_json(&self)) : visit_table(&self);
    mgpt_free(self.messages.items);
    return status;
}
