/* The members of mgpt_description by name, for saving it and for comparing two. */
#ifndef MINIGPT_MODELS_DESCRIPTION_H
#define MINIGPT_MODELS_DESCRIPTION_H

#include "runtime/schema.h"

#include <minigpt/language_model.h>

extern const mgpt_setting mgi_description_schema[];

/* As mgi_schema_match, but only the options of the fixed description's kind count. */
mgpt_status mgi_match_descriptions(mgpt_description given, const mgpt_description *fixed, const char *owner);

#endif
