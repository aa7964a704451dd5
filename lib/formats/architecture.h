/* A model without its weights, as JSON: the input, the tree of layers with their settings, and what is frozen. */
#ifndef MINIGPT_FORMATS_ARCHITECTURE_H
#define MINIGPT_FORMATS_ARCHITECTURE_H

#include "core/json.h"

#include <minigpt/model.h>

/* Sets a key of `object` for each member of `record` that is not zero. */
mgpt_status mgi_print_settings(const mgpt_setting *schema, const void *record, json_t *object);

/* Free the text with mgpt_free. */
mgpt_status mgi_architecture_print(const mgpt_model *model, char **text);

/* Makes a model that has no weights yet, so nothing large is allocated. */
mgpt_status mgi_architecture_parse(mgpt_context *context, const char *text, mgpt_model **model);

#endif
