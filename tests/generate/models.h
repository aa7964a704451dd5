/* Language models whose weights are set by hand, with no training. */
#ifndef MINIGPT_TESTS_GENERATION_MODELS_H
#define MINIGPT_TESTS_GENERATION_MODELS_H

#include "support/context.h"
#include "support/support.h"

/* The characters of a random model. The first is a newline. */
#define ALPHABET "\nabcdefghij"

/* A small GPT or MLP with random weights, over ALPHABET. Only its kind, architecture and `lines` need be given. */
mgpt_status create_random_model(mgpt_context *context, mgpt_description description, size_t window,
                                mgpt_language_model **model);

/* A bigram over the tokenizer, which it takes, that says `script` after its start token and then ends the text, or
 * starts again if it cannot. No token may come twice in the script. */
mgpt_language_model *scripted_model(mgpt_context *context, mgpt_tokenizer *tokenizer, bool lines, const char *script);

#endif
