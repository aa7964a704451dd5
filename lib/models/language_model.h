/* The inside of a language model, and rebuilding its network. */
#ifndef MINIGPT_MODELS_LANGUAGE_MODEL_H
#define MINIGPT_MODELS_LANGUAGE_MODEL_H

#include <minigpt/language_model.h>

struct mgpt_language_model {
    mgpt_description description; /* What `network` was built from, with its defaults filled in. */
    mgpt_model *network;          /* It owns this and the tokenizer. */
    mgpt_tokenizer *tokenizer;
    int32_t start_token; /* This and the rest are as in mgpt_language_model_info. */
    uint64_t steps;
    double val_loss;
};

/* The same network with another description's dropout and adapters, or with a larger vocabulary. The model's own
 * adapters are merged into it. It shares the weights that stay the same and never changes them, so it lasts only while
 * the model does, unless the model adopts it. */
mgpt_status mgi_language_model_rebuild(const mgpt_language_model *model, const mgpt_description *description,
                                       uint64_t seed, mgpt_model **network);

/* A new float32 tensor with the weight of this name plus its adapter, W + scale·up·down; absent if it has no adapter.
 * The caller destroys its buffer, even after a failure. */
mgpt_status mgi_merged_weight(const mgpt_language_model *model, const char *name, mgpt_tensor *merged);

/* Puts a rebuilt network in the old one's place, and frees all of the old one that the new one does not share. */
void mgi_language_model_adopt(mgpt_language_model *model, const mgpt_description *description, mgpt_model *network);

/* Makes a bigram by counting the pairs of neighbouring tokens in the training part. */
mgpt_status mgi_bigram_create(const mgpt_corpus *corpus, mgpt_model **network);

#endif
