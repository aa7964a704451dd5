/* Encoding into a growing array, for the rest of the library. */
#ifndef MINIGPT_TOKENIZER_ENCODE_H
#define MINIGPT_TOKENIZER_ENCODE_H

#include "tokenizer/special.h"

#include <minigpt/chat.h>

/* As mgpt_tokenizer_encode_with, but appends to an array of int32_t. After a failure its count is as it was. */
mgpt_status mgi_tokenizer_append(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                 const mgpt_encode_options *options, mgi_array *ids);

/* Appends the ids of a rendered conversation, whose bytes have authors. `places` holds offsets in the text, in rising
 * order. Each is replaced by the index in `ids` of the token that holds that byte. */
mgpt_status mgi_tokenizer_append_chat(const mgpt_tokenizer *tokenizer, const mgi_marked_text *text, size_t *places,
                                      size_t place_count, mgi_array *ids);

/* Fails unless a conversation may hold the message. An error calls it by its `number`. */
mgpt_status mgi_check_message(mgpt_message message, size_t number);

#endif
