/* Turns sources into a corpus's ids, in up to three walks over them: one that finds their format, one that builds or
 * adapts the tokenizer, and one that encodes. */
#include "core/sizes.h"
#include "data/encoder.h"
#include "data/records.h"

#include <string.h>

typedef struct reader {
    mgpt_corpus *corpus;
    const mgpt_corpus_options *options;
    const mgpt_source *files;
    mgi_document *documents;
    size_t count;

    const char *first_name; /* The first document that is not empty, whose format the others must have. */
    uint64_t bytes;         /* The size of all the documents, with a last newline for each. */

    mgpt_tokenizer_builder *builder; /* It takes the text in the second walk, if the vocabulary may grow. */
    bool has_conversations;

    mgi_corpus_encoder encoder;
    size_t *source_ends;
    mgi_array chunk; /* Plain text with its line endings as LF, waiting to be taken. */
} reader;

/* What a walk does with each unit of the three formats. */
typedef struct taker {
    mgi_line_visitor chunk, line;
    mgi_example_visitor example;
} taker;

/* ---- Walking ---- */

/* Fills the chunk up to `room` bytes with text from `*at` on. */
static mgpt_status fill_chunk(mgi_array *chunk, size_t room, const mgi_document *document, size_t *at) {
    char *bytes = chunk->items;
    while (chunk->count < room && *at < document->size) {
        mgpt_bytes view;
        MGPT_TRY(mgi_document_view(document, *at, 2, &view));
        const char *text = view.data;
        /* A view's last byte waits for the next view, since it may be the first half of a CRLF. */
        const size_t most = size_min(room - chunk->count, size_max(view.size - 1, 1));
        const char *carriage_return = memchr(text, '\r', most);
        const size_t size = carriage_return ? (size_t)(carriage_return - text) : most;
        memcpy(bytes + chunk->count, text, size);
        chunk->count += size;
        if (carriage_return) bytes[chunk->count++] = '\n';
        *at += carriage_return ? mgi_past_newline(view, size) : size;
    }
    return MGPT_OK;
}

static mgpt_status visit_chunks(reader *self, const mgi_document *document, mgi_line_visitor take) {
    mgi_array *chunk = &self->chunk;
    for (size_t at = document->start, origin = 0; at < document->size;) {
        /* Doubling what could not be cut keeps the work linear. The last byte is for a missing newline. */
        const size_t room = chunk->count + size_min(size_max(MGI_CHUNK_BYTES, chunk->count), document->size - at);
        MGPT_TRY(mgi_array_reserve(self->corpus->context, chunk, room + 1, 1));
        MGPT_TRY(fill_chunk(chunk, room, document, &at));

        char *text = chunk->items;
        const bool last = at == document->size;
        if (last && text[chunk->count - 1] != '\n') text[chunk->count++] = '\n';
        const size_t size = last ? chunk->count : mgpt_tokenizer_cut(self->corpus->info.tokenizer, text, chunk->count);
        const mgpt_status status = size > 0 ? take(self, text, size, origin) : MGPT_OK;
        /* A chunk has lost its place in the file: going through the lines finds where the unknown character is. */
        if (status == MGPT_ERROR_FORMAT) MGPT_TRY(mgi_document_visit_lines(document, take, self));
        MGPT_TRY(status);
        origin = size_add(origin, size);
        chunk->count -= size;
        memmove(text, text + size, chunk->count);
    }
    return MGPT_OK;
}

static mgpt_status open_document(const reader *self, size_t index) {
    mgi_document *document = &self->documents[index];
    if (!document->text) MGPT_TRY(mgi_document_open(self->corpus->context, &self->files[index], document));
    document->skips_system = self->corpus->reads_as_0_1;
    return MGPT_OK;
}

/* Of many files, only one is in memory at a time. A pipe stays, since it cannot be read again. */
static void release_document(const reader *self, size_t index) {
    mgi_document *document = &self->documents[index];
    if (self->count > 1 && document->input && mgpt_path_get_kind(document->name) == MGPT_PATH_FILE) {
        mgi_document_close(document);
    }
}

static mgpt_status walk_document(reader *self, const mgi_document *document, const taker *take) {
    switch (self->corpus->info.format) {
    case MGPT_CORPUS_TEXT: return mgi_document_blame(document, visit_chunks(self, document, take->chunk));
    case MGPT_CORPUS_LINES: return mgi_document_blame(document, mgi_document_visit_lines(document, take->line, self));
    default: return mgi_visit_examples(self->corpus->context, document, take->example, self);
    }
}

static mgpt_status walk(reader *self, const taker *take) {
    const mgpt_corpus *corpus = self->corpus;
    for (size_t index = 0; index < self->count; index++) {
        MGPT_TRY(open_document(self, index));
        MGPT_TRY(walk_document(self, &self->documents[index], take));
        release_document(self, index);
        self->source_ends[index] = corpus->info.format == MGPT_CORPUS_TEXT ? corpus->ids.count : corpus->ends.count;
    }
    return MGPT_OK;
}

/* ---- The first walk: the format ---- */

static mgpt_status inspect(reader *self, const mgi_document *document, mgpt_tokenizer_kind tokenizer) {
    const mgpt_corpus_options *options = self->options;
    mgpt_corpus_format format = options->format;
    if (!format) format = options->lines ? MGPT_CORPUS_LINES : MGPT_CORPUS_TEXT;
    if (!options->format && mgi_holds_examples(document, options->lines)) format = MGPT_CORPUS_EXAMPLES;
    if (tokenizer != MGPT_TOKENIZER_BYTE || format == MGPT_CORPUS_EXAMPLES) {
        MGPT_TRY(mgi_document_blame(document, mgi_document_check_encoding(document)));
    }
    MGPT_REQUIRE(!self->first_name || format == self->corpus->info.format,
                 "only one of %s and %s holds examples; give sources of one kind, or choose the format",
                 self->first_name, document->name);
    if (!self->first_name) self->first_name = document->name;
    self->corpus->info.format = format;
    return MGPT_OK;
}

static mgpt_status find_format(reader *self, mgpt_tokenizer_kind tokenizer) {
    for (size_t index = 0; index < self->count; index++) {
        const mgi_document *document = &self->documents[index];
        MGPT_TRY(open_document(self, index));
        if (document->start < document->size) MGPT_TRY(inspect(self, document, tokenizer));
        self->bytes += (uint64_t)document->size + 1;
        release_document(self, index);
    }
    if (self->first_name) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is empty: it has 0 tokens, but needs at least 2", self->corpus->name);
}

/* ---- The second walk: the tokenizer ---- */

static mgpt_status show_text(void *user, const char *text, size_t size, size_t origin) {
    const reader *self = user;
    return self->builder && size > 0 ? mgpt_tokenizer_builder_add(self->builder, text, size, origin) : MGPT_OK;
}

static mgpt_status show_example(void *user, const mgpt_example *example) {
    reader *self = user;
    self->has_conversations = self->has_conversations || example->kind == MGPT_EXAMPLE_CONVERSATION;
    for (const mgpt_message *message = example->messages; message < example->messages + example->count; message++) {
        MGPT_TRY(show_text(self, message->content, strlen(message->content), 0));
    }
    return MGPT_OK;
}

static mgpt_status start_builder(reader *self, const mgpt_tokenizer *given, mgpt_tokenizer_kind kind) {
    const bool needs_end = self->corpus->info.format != MGPT_CORPUS_TEXT;
    if (given && kind != MGPT_TOKENIZER_CHAR) return MGPT_OK;
    if (given) return mgpt_tokenizer_builder_create_from(given, needs_end, &self->builder);
    mgpt_tokenizer_options options = self->options->tokenizer_options;
    options.end_of_text = options.end_of_text || needs_end;
    return mgpt_tokenizer_builder_create(self->corpus->context, &options, &self->builder);
}

/* Builds a tokenizer, or adapts a copy of the given one if that lacks anything. For a new one, `info` has only the
 * kind. */
static mgpt_status make_tokenizer(reader *self, const mgpt_tokenizer_info *info) {
    static const char chatml_words[] = "system user assistant\n";
    static const taker show = {show_text, show_text, show_example};
    mgpt_corpus *corpus = self->corpus;
    const mgpt_tokenizer *given = corpus->info.tokenizer;
    MGPT_TRY(start_builder(self, given, info->kind));
    const bool may_need_template = corpus->info.format == MGPT_CORPUS_EXAMPLES && !info->chat_template;
    if (may_need_template || (self->builder && info->kind != MGPT_TOKENIZER_BYTE)) MGPT_TRY(walk(self, &show));

    const bool needs_template = may_need_template && self->has_conversations;
    if (needs_template) MGPT_TRY(show_text(self, chatml_words, sizeof chatml_words - 1, 0));
    if (self->builder) {
        MGPT_TRY(mgpt_tokenizer_builder_finish(self->builder, &corpus->own_tokenizer));
    } else if (needs_template) {
        MGPT_TRY(mgpt_tokenizer_copy(given, &corpus->own_tokenizer));
    }
    /* A pretrained vocabulary gains no tokens for the markers, since adapters could not learn their rows. */
    if (needs_template) MGPT_TRY(mgpt_tokenizer_use_chatml(corpus->own_tokenizer, self->builder != NULL));
    mgpt_tokenizer_builder_destroy(self->builder);
    self->builder = NULL;

    mgpt_tokenizer_info made = *info;
    if (corpus->own_tokenizer) mgpt_tokenizer_get_info(corpus->own_tokenizer, &made);
    if (made.vocabulary == info->vocabulary && !needs_template) {
        mgpt_tokenizer_destroy(corpus->own_tokenizer);
        corpus->own_tokenizer = NULL;
    } else {
        corpus->info.tokenizer = corpus->own_tokenizer;
    }
    return MGPT_OK;
}

/* ---- The third walk: the ids ---- */

static mgpt_status encode_chunk(void *user, const char *text, size_t size, size_t origin) {
    return mgi_encode_chunk(&((reader *)user)->encoder, text, size, origin);
}

static mgpt_status encode_line(void *user, const char *text, size_t size, size_t origin) {
    if (size <= MGPT_MAX_EXAMPLE_SIZE) return mgi_encode_line(&((reader *)user)->encoder, text, size, origin);
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "it has %zu bytes, but an example may have at most %d", size,
                     MGPT_MAX_EXAMPLE_SIZE);
}

static mgpt_status encode_example(void *user, const mgpt_example *example) {
    return mgi_encode_example(&((reader *)user)->encoder, example);
}

static mgpt_status read_documents(reader *self) {
    const mgpt_corpus_options *options = self->options;
    mgpt_tokenizer_info tokenizer = {.kind = options->tokenizer_options.kind};
    if (options->tokenizer) mgpt_tokenizer_get_info(options->tokenizer, &tokenizer);
    MGPT_TRY(find_format(self, tokenizer.kind));
    if (!options->tokenizer || options->adapt_tokenizer) MGPT_TRY(make_tokenizer(self, &tokenizer));
    MGPT_TRY(mgi_corpus_encoder_start(&self->encoder, self->bytes + 1));
    return walk(self, &(taker){encode_chunk, encode_line, encode_example});
}

mgpt_status mgi_corpus_fill(mgpt_corpus *corpus, const mgpt_source *files, size_t count,
                            const mgpt_corpus_options *options, size_t *source_ends) {
    reader self = {.corpus = corpus, .options = options, .files = files, .count = count};
    self.encoder = (mgi_corpus_encoder){.corpus = corpus, .literal = options->literal};
    self.source_ends = source_ends;
    self.documents = mgpt_allocate(corpus->context, count, sizeof *self.documents);
    if (!self.documents) return MGPT_ERROR_MEMORY;
    const mgpt_status status = read_documents(&self);

    for (size_t index = 0; index < count; index++) mgi_document_close(&self.documents[index]);
    mgpt_tokenizer_builder_destroy(self.builder);
    mgpt_free(self.encoder.ids.items);
    mgpt_free(self.chunk.items);
    mgpt_free(self.documents);
    return status;
}
