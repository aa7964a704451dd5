/* Writing many texts with a few sessions, each of which takes the next text when its own has ended. */
#ifndef MINIGPT_GENERATE_BATCH_H
#define MINIGPT_GENERATE_BATCH_H

#include <minigpt/session.h>

typedef struct mgi_batch_request {
    const mgpt_language_model *model;
    mgpt_session_options session;
    mgpt_generate_options options; /* Its `count` is the number of texts, and each begins with its `prompt`. */
    size_t prompt_tokens;          /* About how many a prompt has, to judge how many KV caches fit in memory. */
    /* Puts what precedes text number `index` in the session, which may hold an earlier text. It may change the options
     * of that one text. */
    mgpt_status (*prepare)(void *user, mgpt_session *session, size_t index, mgpt_generate_options *options);
    void *user;
} mgi_batch_request;

/* `texts` is as in mgpt_generate. */
mgpt_status mgi_write_texts(const mgi_batch_request *request, mgpt_generation **texts);

#endif
