/* A document is one source, opened: its bytes, and the ways to walk over them. */
#ifndef MINIGPT_DATA_DOCUMENT_H
#define MINIGPT_DATA_DOCUMENT_H

#include <minigpt/corpus.h>
#include <minigpt/io.h>
#include <minigpt/table.h>

/* Long texts are checked and encoded in chunks of this many bytes. */
enum { MGI_CHUNK_BYTES = 1 << 20 };

typedef struct mgi_document {
    const char *name;
    mgpt_input *input; /* The open file, or NULL for text that the caller holds in memory. */
    const char *text;  /* NULL while the document is closed. Read it only through mgi_document_view. */
    size_t start;      /* The offset of the first byte after the byte-order mark. */
    size_t size;
    bool skips_system; /* A record's "system" is ignored, whatever it holds. */
} mgi_document;

/* What messages call a source. */
const char *mgi_source_name(const mgpt_source *source);

mgpt_status mgi_document_open(mgpt_context *context, const mgpt_source *source, mgi_document *document);
void mgi_document_close(mgi_document *document);

/* Whether the name ends in `suffix`, which is in lower case, in any letter case. */
bool mgi_has_suffix(const char *name, const char *suffix);

/* Whether `size` bytes of `text` spell `word`, which is in lower case, in any letter case. */
bool mgi_spells(const char *text, size_t size, const char *word);

/* Gives the bytes from offset `at` on: at least `least`, unless the document ends sooner. They last until the next
 * call. */
mgpt_status mgi_document_view(const mgi_document *document, size_t at, size_t least, mgpt_bytes *view);

/* What to give mgpt_table_open. */
mgpt_table_source mgi_document_as_table(const mgi_document *document);

/* Fails, with the offset in the file, unless the document is UTF-8 with no NUL. */
mgpt_status mgi_document_check_encoding(const mgi_document *document);

/* The offset after the character at `at` in a view, where CRLF counts as one character. */
static inline size_t mgi_past_newline(mgpt_bytes view, size_t at) {
    const char *text = view.data;
    return at + 1 < view.size && text[at] == '\r' && text[at + 1] == '\n' ? at + 2 : at + 1;
}

/* Calls `visit` for each line that is not blank, without the blanks at its end. `origin` is the line's offset.
 * The message of a failure gains the line's number. */
typedef mgpt_status (*mgi_line_visitor)(void *user, const char *text, size_t size, size_t origin);
mgpt_status mgi_document_visit_lines(const mgi_document *document, mgi_line_visitor visit, void *user);

/* Returns `status`. If it is a failure, its message gains the document's name. */
mgpt_status mgi_document_blame(const mgi_document *document, mgpt_status status);

#endif
