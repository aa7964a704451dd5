/* Changes a language model in place for fine-tuning, in a way that can be undone. */
#ifndef MINIGPT_TRAIN_TUNING_H
#define MINIGPT_TRAIN_TUNING_H

#include "models/language_model.h"

typedef struct mgi_tuning {
    mgpt_language_model *model;   /* NULL until the tuning begins. */
    mgpt_language_model original; /* The model's members as they were. Those that it no longer has are kept here. */
    bool thaws_tokens;            /* The vocabulary has grown, so its tables learn even beside adapters. */
} mgi_tuning;

/* Gives the model a description, and a new network if the adapters, the dropout or the vocabulary differ. It takes over
 * `*tokenizer`, unless that is NULL. End the tuning after a failure too. */
mgpt_status mgi_tuning_begin(mgi_tuning *tuning, mgpt_language_model *model, const mgpt_description *description,
                             mgpt_tokenizer **tokenizer, uint64_t seed);

/* Whether training writes to the model's original weights, which mgi_tuning_end cannot bring back. */
static inline bool mgi_tuning_is_in_place(const mgi_tuning *tuning) {
    return tuning->model && tuning->model->network == tuning->original.network;
}

/* Frees the original members that were replaced or, unless `keep`, puts them back. Does nothing if it never began. */
void mgi_tuning_end(mgi_tuning *tuning, bool keep);

#endif
