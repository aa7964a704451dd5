/* The state of the text that a session is writing. */
#ifndef MINIGPT_GENERATE_WRITER_H
#define MINIGPT_GENERATE_WRITER_H

#include "generate/matcher.h"
#include "generate/transcript.h"

/* What decides the next token: the sampler, and the rules that the token must obey. */
typedef struct mgi_drawer {
    mgpt_sampler *sampler;
    mgi_matcher *matcher; /* Follows the text through its constraint; NULL if there is none. */
    bool owes_space;      /* The prompt's last space was left out, so the next token must start with it. */
    /* These two are made when a token is first ruled out, and have one element for each token. */
    float *masked_logits;
    int16_t *first_bytes;
} mgi_drawer;

/* Zeroed, it has begun no text. */
typedef struct mgi_writer {
    mgpt_generate_options options; /* With the defaults filled in. The caller's strings are not used again. */
    mgi_stops stops;
    mgi_drawer drawer;
    int32_t drawn; /* The next token, between its draw and its being taken. */
    mgi_array ids;
    mgi_transcript transcript;
    size_t dropped_tokens;
    mgpt_ending ending;
    bool is_writing;
} mgi_writer;

void mgi_writer_free(mgi_writer *self);

/* Draws a token that may follow `history`. Its random numbers are number `step` of `key`, and others made from that.
 * It gives MGPT_NO_TOKEN if the text matches its constraint, and the model has no token to end it or to go on with. */
mgpt_status mgi_draw_token(mgi_drawer *self, const mgpt_language_model_info *model, const float *logits,
                           const mgi_array *history, uint64_t key, uint64_t step, int32_t *token);

#endif
