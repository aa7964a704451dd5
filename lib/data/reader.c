/* Turns sources into a corpus's ids, a piece at a time. If the tokenizer is still to be built, the same walk over the
 * text is made twice: once to show it to the builder, and once to encode it. */
#include "core/sizes.h"
#include "data/corpus.h"

#include <jansson.h>
#include <minigpt/io.h>
#include <string.h>

enum { PIECE = 1 << 20 };

typedef struct document {
    const char *name;
    mgpt_input *input; /* NULL for text in memory. */
    const char *text;
    size_t start, size; /* `start` is past the byte-order mark. */
} document;

typedef struct reader {
    mgpt_corpus *corpus;
    document *documents;
    size_t count;
    mgpt_tokenizer_builder *builder; /* Set during the first walk only. */
    int32_t end_of_text;
    char *piece;
    int32_t *ids;
    size_t piece_room, ids_room;
} reader;

static void evict(const document *doc, size_t from, size_t to) {
    if (doc->input) mgpt_input_evict(doc->input, (mgpt_bytes){doc->text + from, to - from});
}

static mgpt_status open_document(mgpt_context *context, const mgpt_source *source, document *doc) {
    *doc = (document){.name = mgi_source_name(source), .text = source->text, .size = source->size};
    if (!source->text) {
        MGPT_TRY(mgpt_input_open(context, source->path, &doc->input));
        doc->text = mgpt_input_bytes(doc->input).data;
        doc->size = mgpt_input_bytes(doc->input).size;
    }
    if (doc->size >= 3 && memcmp(doc->text, "\xEF\xBB\xBF", 3) == 0) doc->start = 3;
    return MGPT_OK;
}

/* Checked on the bytes as they are stored, so that a message has the true offset. */
static mgpt_status check_encoding(const document *doc) {
    for (size_t at = doc->start, size = 0; at < doc->size; at += size) {
        const char *text = doc->text + at;
        size = doc->size - at > PIECE ? mgpt_tokenizer_cut(NULL, text, PIECE) : 0;
        if (size == 0) size = doc->size - at;
        MGPT_TRY(mgpt_utf8_check(text, size, at));
        const char *nul = memchr(text, 0, size);
        if (nul) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "a NUL at offset %zu shows that it is not UTF-8 text; it may be UTF-16",
                             (size_t)(nul - doc->text));
        }
        evict(doc, at, at + size);
    }
    return MGPT_OK;
}

static mgpt_status take(reader *self, const char *text, size_t size, size_t origin) {
    if (size == 0) return MGPT_OK;
    if (self->builder) return mgpt_tokenizer_builder_add(self->builder, text, size, origin);
    if (size > self->ids_room) {
        const size_t room = size_max(size + size / 8, 1024);
        int32_t *ids = mgpt_reallocate(self->corpus->context, self->ids, room, sizeof *ids);
        if (!ids) return MGPT_ERROR_MEMORY;
        self->ids = ids;
        self->ids_room = room;
    }
    size_t count = 0;
    MGPT_TRY(mgpt_tokenizer_encode_piece(self->corpus->info.tokenizer, text, size, origin, self->ids, &count));
    return mgi_packed_push_ids(&self->corpus->ids, self->ids, count);
}

/* ---- Lines ---- */

/* The position after the LF, CRLF or CR at `at`. */
static size_t past_newline(const document *doc, size_t at) {
    return at + 1 < doc->size && doc->text[at] == '\r' && doc->text[at + 1] == '\n' ? at + 2 : at + 1;
}

typedef mgpt_status (*line_action)(reader *self, const char *text, size_t size, size_t origin);

static mgpt_status for_each_line(reader *self, const document *doc, line_action act) {
    size_t evicted = 0;
    for (size_t at = doc->start, line = 1; at < doc->size; line++) {
        size_t end = at;
        while (end < doc->size && doc->text[end] != '\n' && doc->text[end] != '\r') end++;
        size_t size = end - at;
        while (size > 0 && (doc->text[at + size - 1] == ' ' || doc->text[at + size - 1] == '\t')) size--;

        const mgpt_status status = size > 0 ? act(self, doc->text + at, size, at) : MGPT_OK;
        if (status != MGPT_OK) return MGPT_FAIL(status, "line %zu: %s", line, mgpt_last_error());
        at = past_newline(doc, end);
        if (end - evicted > PIECE) {
            evict(doc, evicted, end);
            evicted = end;
        }
    }
    return MGPT_OK;
}

static mgpt_status check_example_size(size_t size) {
    if (size <= MGPT_MAX_EXAMPLE_SIZE) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has %zu bytes, but an example may have at most %d", size,
                     MGPT_MAX_EXAMPLE_SIZE);
}

static mgpt_status end_example(reader *self) {
    if (self->builder) return MGPT_OK;
    MGPT_TRY(mgi_packed_push(&self->corpus->ends, self->corpus->ids.count));
    return mgi_packed_push(&self->corpus->ids, (uint64_t)self->end_of_text);
}

static mgpt_status take_line(reader *self, const char *text, size_t size, size_t origin) {
    MGPT_TRY(check_example_size(size));
    MGPT_TRY(take(self, text, size, origin));
    return end_example(self);
}

static mgpt_status take_member(reader *self, const json_t *pair, const char *name) {
    const json_t *member = json_object_get(pair, name);
    if (!json_is_string(member)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has no string \"%s\"; write {\"prompt\": \"…\", \"completion\": \"…\"}",
                         name);
    }
    const mgpt_status status = take(self, json_string_value(member), json_string_length(member), 0);
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "in the %s: %s", name, mgpt_last_error());
}

static mgpt_status take_pair(reader *self, const char *text, size_t size, size_t origin) {
    (void)origin;
    MGPT_TRY(check_example_size(size));
    json_error_t error;
    json_t *pair = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!pair) {
        return MGPT_FAIL(json_error_code(&error) == json_error_out_of_memory ? MGPT_ERROR_MEMORY : MGPT_ERROR_FORMAT,
                         "column %d: %s; JSON Lines has one whole object on each line", error.column, error.text);
    }
    mgpt_status status = take_member(self, pair, "prompt");
    if (status == MGPT_OK && !self->builder)
        status = mgi_packed_push(&self->corpus->completions, self->corpus->ids.count);
    if (status == MGPT_OK) status = take_member(self, pair, "completion");
    json_decref(pair);
    if (status != MGPT_OK || self->builder) return status;

    /* A completion in a chat model's own markers already has its end, which must not be learned twice. */
    mgpt_corpus *corpus = self->corpus;
    const size_t last = corpus->ids.count - 1;
    const bool has_end = last >= mgi_packed_at(&corpus->completions, corpus->completions.count - 1) &&
                         mgi_packed_at(&corpus->ids, last) == (size_t)self->end_of_text;
    return has_end ? mgi_packed_push(&corpus->ends, last) : end_example(self);
}

/* ---- Plain text ---- */

/* Adds text from `*at` to the `held` bytes of the piece, with each line ending as LF, and gives the new size. */
static size_t fill_piece(reader *self, size_t held, size_t room, const document *doc, size_t *at) {
    while (held < room && *at < doc->size) {
        const char *text = doc->text + *at;
        const size_t most = size_min(room - held, doc->size - *at);
        const char *carriage_return = memchr(text, '\r', most);
        const size_t size = carriage_return ? (size_t)(carriage_return - text) : most;
        memcpy(self->piece + held, text, size);
        held += size;
        *at += size;
        if (carriage_return) {
            self->piece[held++] = '\n';
            *at = past_newline(doc, *at);
        }
    }
    return held;
}

static mgpt_status take_text(reader *self, const document *doc) {
    size_t held = 0;
    for (size_t at = doc->start; at < doc->size;) {
        /* Doubling what could not be cut keeps the work linear. The last byte is for a missing newline. */
        const size_t room = held + size_min(size_max(PIECE, held), doc->size - at), from = at;
        if (room + 1 > self->piece_room) {
            char *piece = mgpt_reallocate(self->corpus->context, self->piece, room + 1, 1);
            if (!piece) return MGPT_ERROR_MEMORY;
            self->piece = piece;
            self->piece_room = room + 1;
        }
        held = fill_piece(self, held, room, doc, &at);
        evict(doc, from, at);

        const bool last = at == doc->size;
        if (last && self->piece[held - 1] != '\n') self->piece[held++] = '\n';
        const size_t size = last ? held : mgpt_tokenizer_cut(self->corpus->info.tokenizer, self->piece, held);
        const mgpt_status status = take(self, self->piece, size, 0);
        /* A piece has lost its place in the file: going through the lines finds where the unknown character is. */
        if (status == MGPT_ERROR_ARGUMENT) MGPT_TRY(for_each_line(self, doc, take));
        MGPT_TRY(status);
        held -= size;
        memmove(self->piece, self->piece + size, held);
    }
    return MGPT_OK;
}

/* ---- The walks ---- */

static mgpt_status name_failure(const document *doc, mgpt_status status) {
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "%s: %s", doc->name, mgpt_last_error());
}

static mgpt_status walk(reader *self) {
    const mgpt_corpus_format format = self->corpus->info.format;
    const line_action act = format == MGPT_CORPUS_PAIRS ? take_pair : take_line;
    for (const document *doc = self->documents; doc < self->documents + self->count; doc++) {
        MGPT_TRY(name_failure(doc, format == MGPT_CORPUS_TEXT ? take_text(self, doc) : for_each_line(self, doc, act)));
    }
    return MGPT_OK;
}

static mgpt_status build_tokenizer(reader *self, const mgpt_tokenizer_options *options) {
    mgpt_corpus *corpus = self->corpus;
    MGPT_TRY(mgpt_tokenizer_builder_create(corpus->context, options, &self->builder));
    if (options->kind != MGPT_TOKENIZER_BYTE) MGPT_TRY(walk(self));
    MGPT_TRY(mgpt_tokenizer_builder_finish(self->builder, &corpus->own_tokenizer));
    mgpt_tokenizer_builder_destroy(self->builder);
    self->builder = NULL;
    corpus->info.tokenizer = corpus->own_tokenizer;
    return MGPT_OK;
}

static mgpt_status encode(reader *self) {
    mgpt_corpus *corpus = self->corpus;
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(corpus->info.tokenizer, &tokenizer);
    self->end_of_text = tokenizer.end_of_text;
    corpus->info.vocabulary = tokenizer.vocabulary;

    /* A source has no more tokens than bytes and a last newline. Positions take at least four bytes, so that the
     * identity of a corpus does not depend on its line endings. */
    uint64_t most_tokens = 1;
    for (size_t index = 0; index < self->count; index++) most_tokens += self->documents[index].size + 1;
    corpus->ids = mgi_packed_make(corpus->context, tokenizer.vocabulary - 1);
    corpus->ends = corpus->completions = mgi_packed_make(corpus->context, most_tokens | UINT32_MAX);

    if (corpus->info.format != MGPT_CORPUS_TEXT) {
        MGPT_REQUIRE(tokenizer.end_of_text != MGPT_NO_TOKEN,
                     "the tokenizer has no end-of-text token to end an example with; read %s as plain text",
                     corpus->name);
        MGPT_TRY(mgi_packed_push(&corpus->ids, (uint64_t)tokenizer.end_of_text));
    }
    return walk(self);
}

static mgpt_status read_sources(reader *self, const mgpt_source *sources, const mgpt_tokenizer_options *options) {
    mgpt_corpus *corpus = self->corpus;
    mgpt_tokenizer_info tokenizer = {.kind = options->kind};
    if (corpus->info.tokenizer) mgpt_tokenizer_get_info(corpus->info.tokenizer, &tokenizer);
    const bool any_bytes = tokenizer.kind == MGPT_TOKENIZER_BYTE && corpus->info.format != MGPT_CORPUS_PAIRS;

    bool empty = true;
    for (size_t index = 0; index < self->count; index++) {
        document *doc = &self->documents[index];
        MGPT_TRY(open_document(corpus->context, &sources[index], doc));
        if (!any_bytes) MGPT_TRY(name_failure(doc, check_encoding(doc)));
        empty = empty && doc->start == doc->size;
    }
    if (empty) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is empty: it has 0 tokens, but needs at least 2", corpus->name);
    if (!corpus->info.tokenizer) MGPT_TRY(build_tokenizer(self, options));
    return encode(self);
}

mgpt_status mgi_corpus_fill(mgpt_corpus *corpus, const mgpt_source *sources, size_t count,
                            const mgpt_tokenizer_options *tokenizer_options) {
    reader self = {.corpus = corpus, .count = count};
    self.documents = mgpt_allocate(corpus->context, count, sizeof *self.documents);
    if (!self.documents) return MGPT_ERROR_MEMORY;
    const mgpt_status status = read_sources(&self, sources, tokenizer_options);

    for (size_t index = 0; index < count; index++) mgpt_input_destroy(self.documents[index].input);
    mgpt_tokenizer_builder_destroy(self.builder);
    mgpt_free(self.ids);
    mgpt_free(self.piece);
    mgpt_free(self.documents);
    return status;
}
