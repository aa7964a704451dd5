/* From a JSON Schema to a grammar over bytes. */
#ifndef MINIGPT_GENERATE_JSON_SCHEMA_H
#define MINIGPT_GENERATE_JSON_SCHEMA_H

#include "generate/grammar.h"

#include <minigpt/io.h>

/* Everything that the grammar matches is valid under the schema, and every partial match can be completed. The caller
 * frees the grammar, even after a failure. */
mgpt_status mgi_json_schema_to_grammar(mgpt_context *context, mgpt_bytes schema, mgi_grammar *grammar);

#endif
