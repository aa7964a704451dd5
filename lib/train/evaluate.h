/* Scoring a language model on a corpus, for mgpt_language_model_evaluate and for a job's validations. */
#ifndef MINIGPT_TRAIN_EVALUATE_H
#define MINIGPT_TRAIN_EVALUATE_H

#include "data/batcher.h"

#include <minigpt/language_model.h>
#include <minigpt/trainer.h>

/* Sets up, but does not allocate, a batcher that lays a corpus out as the model takes it. */
mgi_batcher mgi_scoring_batcher(const mgpt_language_model *model, const mgpt_corpus *corpus, size_t gpt_context);

/* Adds the loss of the sweep's windows to `total`. It ends early if `watch`, which may be NULL, says to. */
mgpt_status mgi_score_sweep(mgi_batcher *batcher, mgpt_trainer *trainer, mgi_sweep sweep, mgpt_scoring_callback watch,
                            void *user, mgpt_loss_total *total);

#endif
