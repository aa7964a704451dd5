/* Small models to save, and ways to compare them. */
#ifndef MINIGPT_TESTS_FORMATS_MODELS_H
#define MINIGPT_TESTS_FORMATS_MODELS_H

#include "formats/scratch.h"

/* One id out of 5, through "embedding" (`width`), "hidden" (`width`) and tanh, to 5 logits from "head". */
mgpt_status make_model(mgpt_context *context, size_t width, uint64_t seed, mgpt_model **model);

/* Saves that model as "model.safetensors". */
void save_model(mgpt_context *context, size_t width);

/* Whether two models have the same parameters, to the bit. */
bool same_weights(const mgpt_model *a, const mgpt_model *b);

/* A trainer for that model, and steps on batches that depend only on the step's number. */
mgpt_status make_trainer(mgpt_model *model, const mgpt_optimizer_options *optimizer, mgpt_trainer **trainer);
mgpt_status take_steps(mgpt_trainer *trainer, size_t steps);

/* Saves the model with its training state. */
mgpt_status save_checkpoint(const mgpt_model *model, const mgpt_snapshot *best, const mgpt_trainer *trainer,
                            const char *path);

#endif
