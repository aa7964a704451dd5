/* A document is one source, opened: its bytes in memory, and the ways to walk over them. */
#ifndef MINIGPT_DATA_DOCUMENT_H
#define MINIGPT_DATA_DOCUMENT_H

#include <minigpt/corpus.h>
#include <minigpt/io.h>

/* Long texts are checked, encoded and given back to the system in chunks of this many bytes. */
enum { MGI_CHUNK_BYTES = 1 << 20 };

typedef struct mgi_document {
    const char *name;
    mgpt_input *input; /* The open file, or NULL for text that the caller holds in memory. */
    const char *text;  /* NULL while the document is closed. */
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

/* Gives back the memory behind the bytes between two offsets, which have been dealt with. */
void mgi_document_evict(const mgi_document *document, size_t from, size_t to);

/* Fails, with the offset in the file, unless the document is UTF-8 with no NUL. */
mgpt_status mgi_document_check_encoding(const mgi_document *document);

/* The offset after the LF, CRLF or CR at `at`. */
size_t mgi_document_past_newline(const mgi_document *document, size_t at);

/* Calls `visit` for each line that is not blank, without the blanks at its end. `origin` is the line's offset.
 * The message of a failure gains the line's number. */
typedef mgpt_status (*mgi_line_visitor)(void *user, const char *text, size_t size, size_t origin);
mgpt_status mgi_document_visit_lines(const mgi_document *document, mgi_line_visitor visit, void *user);

/* Returns `status`. If it is a failure, its message gains the document's name. */
mgpt_status mgi_document_blame(const mgi_document *document, mgpt_status status);

#endif
