#include "data/document.h"

#include "core/file_input.h"
#include "core/sizes.h"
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
    mgpt_bytes view;
    const mgpt_status status = mgi_document_view(document, 0, MGI_CHUNK_BYTES, &view);
    if (status == MGPT_OK) document->start = mgpt_utf8_bom_size(view.data, view.size);
    if (status != MGPT_OK) mgi_document_close(document);
    return status;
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

mgpt_status mgi_document_view(const mgi_document *document, size_t at, size_t least, mgpt_bytes *view) {
    if (document->input) return mgi_input_view(document->input, at, least, view);
    *view = (mgpt_bytes){document->text + at, document->size - at};
    return MGPT_OK;
}

mgpt_table_source mgi_document_as_table(const mgi_document *document) {
    mgpt_table_source source = {.name = document->name};
    /* The table opens a large file for itself, to read it a part at a time. */
    if (!mgi_input_maps(document->input, document->text)) source.bytes = (mgpt_bytes){document->text, document->size};
    return source;
}

mgpt_status mgi_document_check_encoding(const mgi_document *document) {
    for (size_t at = document->start, size = 0; at < document->size; at += size) {
        mgpt_bytes view;
        MGPT_TRY(mgi_document_view(document, at, MGI_CHUNK_BYTES, &view));
        const char *text = view.data;
        size = document->size - at > MGI_CHUNK_BYTES ? mgi_utf8_finished(text, MGI_CHUNK_BYTES) : document->size - at;
        MGPT_TRY(mgpt_utf8_check(text, size, at));
        const char *nul = memchr(text, 0, size);
        if (nul) {
            return MGPT_FAIL(MGPT_ERROR_FORMAT, "a NUL at offset %zu shows that it is not UTF-8 text; it may be UTF-16",
                             at + (size_t)(nul - text));
        }
    }
    return MGPT_OK;
}

/* Gives a view of the line at `at` with the whole of its ending, and the line's size without that. */
static mgpt_status view_line(const mgi_document *document, size_t at, mgpt_bytes *view, size_t *size) {
    size_t end = 0;
    do {
        MGPT_TRY(mgi_document_view(document, at, size_multiply(end + 1, 2), view));
        const char *text = view->data;
        while (end < view->size && text[end] != '\n' && text[end] != '\r') end++;
    } while (end + 1 >= view->size && at + view->size < document->size);
    *size = end;
    return MGPT_OK;
}

mgpt_status mgi_document_visit_lines(const mgi_document *document, mgi_line_visitor visit, void *user) {
    for (size_t at = document->start, line = 1; at < document->size; line++) {
        mgpt_bytes view;
        size_t size = 0;
        MGPT_TRY(view_line(document, at, &view, &size));
        const char *text = view.data;
        const size_t next = at + mgi_past_newline(view, size);
        while (size > 0 && (text[size - 1] == ' ' || text[size - 1] == '\t')) size--;

        const mgpt_status status = size > 0 ? visit(user, text, size, at) : MGPT_OK;
        if (status != MGPT_OK) return MGPT_FAIL(status, "line %zu: %s", line, mgpt_last_error());
        at = next;
    }
    return MGPT_OK;
}

mgpt_status mgi_document_blame(const mgi_document *document, mgpt_status status) {
    if (status == MGPT_OK || status == MGPT_ERROR_IO) return status; /* A failure to read has named its file. */
    return MGPT_FAIL(status, "%s: %s", document->name, mgpt_last_error());
}
