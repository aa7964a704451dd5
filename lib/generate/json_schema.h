/* From a JSON Schema to a regular expression over bytes. */
#ifndef MINIGPT_GENERATE_JSON_SCHEMA_H
#define MINIGPT_GENERATE_JSON_SCHEMA_H

#include "core/array.h"

#include <minigpt/io.h>

/* Everything that the pattern matches is valid under the schema, and every partial match can be completed. The caller
 * frees `pattern->items`, even after a failure. */
mgpt_status mgi_json_schema_to_pattern(mgpt_context *context, mgpt_bytes schema, mgi_array *pattern);

#endif
