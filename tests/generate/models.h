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

/* The models below take over their tokenizer. This one is a small GPT with random weights. */
mgpt_language_model *random_gpt(mgpt_context *context, mgpt_tokenizer *tokenizer, size_t window, uint64_t seed);

/* The same with these options, but for its sizes. */
mgpt_language_model *random_gpt_like(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_gpt_options options,
                                     uint64_t seed);

/* `table` has the logits that follow each token. Only the flags of the description count. */
mgpt_language_model *bigram_model(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_description description,
                                  const float *table);

/* A model that gives each token the same logit wherever it comes. */
mgpt_language_model *unigram_model(mgpt_context *context, mgpt_tokenizer *tokenizer, mgpt_description description,
                                   float (*logit_of)(mgpt_token token));

/* A bigram that says `script` after its start token and then ends the text, or
 * starts again if it cannot. No token may come twice in the script. */
mgpt_language_model *scripted_model(mgpt_context *context, mgpt_tokenizer *tokenizer, bool lines, const char *script);

mgpt_tokenizer *byte_tokenizer(mgpt_context *context, bool end_of_text);

/* BPE with a token for each word that comes twice in `text`. Skips the test in a build without PCRE2. */
mgpt_tokenizer *bpe_or_skip(mgpt_context *context, const char *text);

#endif
