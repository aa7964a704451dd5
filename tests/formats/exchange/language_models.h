/* Tiny language models to export, and their logits. */
#ifndef MINIGPT_TESTS_LANGUAGE_MODELS_H
#define MINIGPT_TESTS_LANGUAGE_MODELS_H

#include "formats/scratch.h"

/* More rows than the tokenizer has tokens. */
enum { VOCABULARY = 270 };

/* Two blocks, 32 wide, with two heads. */
mgpt_gpt_options tiny_options(mgpt_architecture architecture);

/* Every weight is random, gains and adapters too. */
mgpt_status make_language_model(mgpt_context *context, const mgpt_description *description, mgpt_tokenizer_kind tokens,
                                mgpt_language_model **model);
mgpt_language_model *tiny_language_model(mgpt_context *context, mgpt_gpt_options gpt);

/* Writes a tiny model to the folder "model". */
void export_tiny(mgpt_context *context, mgpt_architecture architecture);

/* The largest difference between two models' logits on a short text. */
double logit_distance(const mgpt_language_model *a, const mgpt_language_model *b);

#endif
