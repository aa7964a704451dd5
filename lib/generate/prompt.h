/* From a prompt's text to ids. */
#ifndef MINIGPT_GENERATE_PROMPT_H
#define MINIGPT_GENERATE_PROMPT_H

#include "core/array.h"

#include <minigpt/language_model.h>

/* Appends the ids of a text. If `ids` was empty, the text starts the sequence, and leaves at least one id. After a
 * failure some ids may have been appended. */
mgpt_status mgi_append_text(const mgpt_language_model_info *model, const char *text, size_t size, bool literal,
                            mgi_array *ids);

/* The size of the part of a prompt to tokenize: all of it, or all but a trailing space that must be healed.
 *
 * BPE joins a space to the word that follows, so a space that stands alone as the last token is something that the
 * model has hardly seen. Healing leaves it out, and lets the next token bring it. */
size_t mgi_healed_size(const mgpt_language_model_info *model, const char *prompt);

/* Passes a status on. If it is a failure, its message now says that the fault is in the prompt. */
mgpt_status mgi_in_prompt(mgpt_status status);

/* The number of ids at the start of two sequences that are the same. */
size_t mgi_common_prefix(const int32_t *a, size_t a_count, const int32_t *b, size_t b_count);

#endif
