/* Encoding into a growing array, for the rest of the library. */
#ifndef MINIGPT_TOKENIZER_ENCODE_H
#define MINIGPT_TOKENIZER_ENCODE_H

#include "core/array.h"

#include <minigpt/tokenizer.h>

/* As mgpt_tokenizer_encode_with, but appends to an array of int32_t. After a failure its count is as it was. */
mgpt_status mgi_tokenizer_append(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                 const mgpt_encode_options *options, mgi_array *ids);

#endif
