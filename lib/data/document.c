#include "data/document.h"

#include "core/utf8.h"

#include <string.h>

const char *mgi_source_name(const mgpt_source *source) { return source->path ? source->path : "the text"; }

mgpt_status mgi_document_open(mgpt_context *context, const mgpt_source *source, mgi_document *document) {
    *document = (mgi_document){.name = mgi_source_name(source), .text = source->text, .size = source->size};
    if (!source->text) {
        MGPT_TRY(mgpt_input_open(context, source->path, &document->input));
        document->text = mgpt_input_bytes(document->input).data;
        document->size = mgpt_input_bytes(document->input).size;
    }
    document->start = mgpt_utf8_bom_size(document->text, document->size);
    return MGPT_OK;
}

void mgi_document_close(mgi_document *document) {
    mgpt_input_destroy(document->input);
    document->input = NULL;
    document->text = NULL;
}

bool mgi_spells(const char *text, size_t size, const char *word) {
    if (size != strlen(word)) return false;
    for (size_t at = 0; at < size; at++) {
        const bool upper = text[at] >= 'A' && text[at] <= 'Z';
        if ((upper ? text[at] - 'A' + 'a' : text[at]) != word[at]) return false;
    }
    return true;
}

bool mgi_has_suffix(const char *name, const char *suffix) {
    const char *dot = strrchr(name, '.');
    return dot && mgi_spells(dot, strlen(dot), suffix);
}

void mgi_document_evict(const mgi_document *document, size_t from, size_t to) {
    if (document->input) mgpt_input_evict(document->input, (mgpt_bytes){document->text + from, to - from});
}

mgpt_status mgi_document_check_encoding(const mgi_document *document) {
    for (size_t at = document->start, size = 0; at < document->size; at += size) {
        const char *text = document->text + at;
        size = document->size - at > MGI_CHUNK_BYTES ? mgi_utf8_finished(text, MGI_CHUNK_BYTES) : document->size - at;
        MGPT_TRY(mgpt_utf8_check(text, size, at));
        const char *nul = memchr(text, 0, size);
        if (nul) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "a NUL at offset %zu shows that it is not UTF-8 text; it may be UTF-16",
                             (size_t)(nul - document->text));
        }
        mgi_document_evict(document, at, at + size);
    }
    return MGPT_OK;
}

size_t mgi_document_past_newline(const mgi_document *document, size_t at) {
    return at + 1 < document->size && document->text[at] == '\r' && document->text[at + 1] == '\n' ? at + 2 : at + 1;
}

mgpt_status mgi_document_visit_lines(const mgi_document *document, mgi_line_visitor visit, void *user) {
    const char *text = document->text;
    size_t evicted = 0;
    for (size_t at = document->start, line = 1; at < document->size; line++) {
        size_t end = at;
        while (end < document->size && text[end] != '\n' && text[end] != '\r') end++;
        size_t size = end - at;
        while (size > 0 && (text[at + size - 1] == ' ' || text[at + size - 1] == '\t')) size--;

        const mgpt_status status = size > 0 ? visit(user, text + at, size, at) : MGPT_OK;
        if (status != MGPT_OK) return MGPT_FAIL(status, "line %zu: %s", line, mgpt_last_error());
        at = mgi_document_past_newline(document, end);
        if (end - evicted > MGI_CHUNK_BYTES) {
            mgi_document_evict(document, evicted, end);
            evicted = end;
        }
    }
    return MGPT_OK;
}

mgpt_status mgi_document_blame(const mgi_document *document, mgpt_status status) {
    return status == MGPT_OK ? MGPT_OK : MGPT_FAIL(status, "%s: %s", document->name, mgpt_last_error());
}
