/* Reads the examples of a document. A record is one JSON object, or one row of a table: records.c finds where each
 * starts and ends, and layouts.c turns it into an example. */
#ifndef MINIGPT_DATA_RECORDS_H
#define MINIGPT_DATA_RECORDS_H

#include "core/array.h"
#include "core/json.h"
#include "data/document.h"

#include <minigpt/examples.h>

/* Whether the name or the first bytes show that the document holds examples. A table with no column of an example
 * counts as examples, to be refused, unless the caller `expects_lines`. */
bool mgi_holds_examples(const mgi_document *document, bool expects_lines);

/* Calls `visit` for each example, which lasts until it returns. A failure names the document and the line. */
typedef mgpt_status (*mgi_example_visitor)(void *user, const mgpt_example *example);
mgpt_status mgi_visit_examples(mgpt_context *context, const mgi_document *document, mgi_example_visitor visit,
                               void *user);

/* The names that a record's members or a table's columns may have, ending with NULL. */
extern const char *const mgi_record_keys[];

/* Fills in the kind and the messages of `example`. The messages go into `messages`, an array of mgpt_message, and
 * point into the record, which may gain members to hold texts that had to be joined. */
mgpt_status mgi_example_from_record(mgpt_context *context, json_t *record, mgi_array *messages, mgpt_example *example);

#endif
