/* Runs any kind of language model along texts that grow, and keeps each within the model's context.
 *
 * A GPT's past is in its streams. When they are full, they start again from the newer half of the window, which goes
 * through as one batch. A token thus costs two rows at most, and every prediction is from a window such as the model
 * was trained on: it starts at position 0, where learned positions begin and where attention learns to rest. */
#ifndef MINIGPT_GENERATE_PREDICTOR_H
#define MINIGPT_GENERATE_PREDICTOR_H

#include <minigpt/language_model.h>
#include <minigpt/stream.h>

enum { MGI_MAX_LANES = 32 };

typedef struct mgi_predictor_options {
    size_t lanes;   /* The most texts that would advance together. */
    size_t prompt;  /* Their tokens at the start, */
    size_t longest; /* and at the last prediction. */
    size_t threads;
    bool scores; /* It is for mgi_predictor_score, not for mgi_predictor_next. */
} mgi_predictor_options;

typedef struct mgi_predictor {
    mgpt_language_model_info model;
    mgpt_run *run;
    size_t lanes, rows; /* The most that a pass takes. */
    mgpt_stream *streams[MGI_MAX_LANES];
    size_t start, fed; /* The streams hold the tokens from `start` to before `fed`. */
    int32_t *inputs, *targets;
    float *logits; /* (lanes, vocabulary) */
} mgi_predictor;

/* `self` starts zeroed, and needs mgi_predictor_free even after a failure. It may take fewer lanes than asked. */
mgpt_status mgi_predictor_init(mgi_predictor *self, const mgpt_language_model *model,
                               const mgi_predictor_options *options);
void mgi_predictor_free(mgi_predictor *self);

/* Starts `lanes` texts from one prompt, and fills their logits. */
mgpt_status mgi_predictor_begin(mgi_predictor *self, const int32_t *prompt, size_t count, size_t lanes);

/* Fills the logits of texts that have each grown to `count` tokens. Text i is in lane lanes[i], and gets row i. */
mgpt_status mgi_predictor_next(mgi_predictor *self, const int32_t *const *texts, const size_t *lanes, size_t text_count,
                               size_t count);

/* Adds up the loss of the tokens from `first` on, each from the window that generation would have drawn it from. */
mgpt_status mgi_predictor_score(mgi_predictor *self, const int32_t *ids, size_t first, size_t count, double *loss);

#endif
