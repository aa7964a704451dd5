/* Runs a network that pools, and so gives one row for each text, on many texts at once. They go in batches of similar
 * length with no padding, and each thread takes whole batches. */
#ifndef MINIGPT_MODELS_TEXT_RUNNER_H
#define MINIGPT_MODELS_TEXT_RUNNER_H

#include "data/texts.h"

#include <minigpt/model.h>

/* It keeps its working memory from one call to the next. One thread uses it at a time. */
typedef struct mgi_text_runner mgi_text_runner;

/* `network` must outlive the runner. */
mgpt_status mgi_text_runner_create(const mgpt_model *network, mgi_text_runner **runner);
void mgi_text_runner_destroy(mgi_text_runner *runner);

/* Writes each text's row of the network's output to `outputs`, in the order of the texts. */
mgpt_status mgi_text_runner_predict(mgi_text_runner *runner, const mgi_texts *texts, float *outputs);

#endif
