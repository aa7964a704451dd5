/* What the rest of the library needs to know of a GPT. The options given here have their defaults filled in. */
#ifndef MINIGPT_MODELS_GPT_H
#define MINIGPT_MODELS_GPT_H

#include <minigpt/gpt.h>

/* Appends every layer but the head, for a model that puts something else on the hidden states. */
mgpt_status mgi_add_gpt_body(mgpt_layer *layers, const mgpt_gpt_options *gpt);

/* Whether the block with this index, from 0, sees only the sliding window. */
bool mgi_block_has_window(const mgpt_gpt_options *gpt, size_t block);

/* Whether the embeddings start with a deviation of 1, and so take a far larger learning rate. */
bool mgi_gpt_has_unit_embeddings(const mgpt_gpt_options *gpt);

#endif
