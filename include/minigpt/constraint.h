/* Constraints: answers that a program can parse. Give one in mgpt_generate_options, and only those tokens are drawn
 * that keep the text on the way to a match. A constraint never changes, and belongs to no model, so any number of
 * threads and sessions may share it. PCRE2 allocates for itself, outside the context's limit. A build without it gives
 * MGPT_ERROR_UNSUPPORTED. */
#ifndef MINIGPT_CONSTRAINT_H
#define MINIGPT_CONSTRAINT_H

#include <minigpt/context.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_constraint mgpt_constraint;

/** The whole text must match this regular expression, in PCRE2's syntax and UTF-8.
 *  @return MGPT_ERROR_ARGUMENT, with the offset and the reason, if it does not compile. */
MGPT_API mgpt_status mgpt_constraint_from_pattern(mgpt_context *context, const char *pattern,
                                                  mgpt_constraint **constraint);

/** The text must be one line of JSON that is valid under this JSON Schema. docs/chat.md lists the keywords.
 *  @return MGPT_ERROR_UNSUPPORTED, naming it, for any other keyword; MGPT_ERROR_FORMAT for a schema that is wrong, or
 *  that nothing satisfies. */
MGPT_API mgpt_status mgpt_constraint_from_schema(mgpt_context *context, const char *json, size_t size,
                                                 mgpt_constraint **constraint);
MGPT_API void mgpt_constraint_destroy(mgpt_constraint *constraint);

MGPT_END_DECLS

#endif
