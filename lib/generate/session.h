/* The inside of a session.
 *
 * The network sees a window of the tokens: the pinned ones, and then those that follow the dropped ones.
 *
 *     ids       | pinned | dropped |            the rest            |
 *     window    | pinned |            the rest            |
 *     KV cache  |       `cached` rows        |  waiting   |
 *
 * When a GPT's window is full, the older half of the rest is dropped, and the newer half is prefilled again. A token
 * thus costs two rows at most, and every prediction is from a window such as the model was trained on: one that starts
 * at position 0, where learned positions begin and where a model keeps its attention sink. */
#ifndef MINIGPT_GENERATE_SESSION_H
#define MINIGPT_GENERATE_SESSION_H

#include "generate/writer.h"

#include <minigpt/run.h>
#include <minigpt/session.h>
#include <minigpt/stream.h>

/* The most sessions that share one pass over the weights. */
enum { MGI_MAX_BATCH = 32 };

/* A run that is made again whenever a pass needs a larger one, with room for that pass's inputs. */
typedef struct mgi_workspace {
    mgpt_run *run;
    size_t sequences, rows;
    int32_t *inputs, *targets;
} mgi_workspace;

struct mgpt_session {
    mgpt_context *context;
    const mgpt_language_model *source;
    mgpt_language_model_info model;
    mgpt_session_options options; /* With the context filled in. */

    mgi_array ids;
    size_t pinned, dropped, cached;
    mgpt_stream *cache; /* A GPT's KV cache. Rows that it holds beyond `cached` are stale. */
    size_t capacity;    /* The rows that `cache` has room for. */
    uint64_t computed;

    float *logits; /* (vocabulary), for the token after the last of `ids`, while `has_logits` is set. */
    bool has_logits;
    mgi_workspace predicting, scoring;
    mgi_writer writer;
};

static inline bool mgi_session_has_cache(const mgpt_session *self) { return self->model.description.kind == MGPT_GPT; }

/* Slides the window, if it must, so that it reaches to the last of the first `count` tokens. */
void mgi_session_fit_window(mgpt_session *self, size_t count);

/* Makes an empty KV cache that suits the session. */
mgpt_status mgi_session_create_cache(const mgpt_session *self, size_t capacity, mgpt_stream **cache);

/* Gives the KV cache room for `rows` rows, and takes its stale rows away. */
mgpt_status mgi_session_prepare_cache(mgpt_session *self, size_t rows);

/* Fails unless the sessions are of one model, and none is given twice. */
mgpt_status mgi_check_sessions(mgpt_session *const *sessions, size_t count);

/* Computes the logits of at most MGI_MAX_BATCH sessions, in the workspace of `host`. */
mgpt_status mgi_sessions_predict(mgpt_session *host, mgpt_session *const *sessions, size_t count);

void mgi_workspace_free(mgi_workspace *self);

/* As mgpt_session_save, with a `note` of the caller's in the file. */
mgpt_status mgi_session_write(mgpt_session *self, mgpt_bytes note, const char *path);

/* Makes a session with the model and the options of `like` from a file. Free `*note`, which gains a NUL, with
 * mgpt_free. */
mgpt_status mgi_session_read(const mgpt_session *like, const char *path, mgpt_session **session, char **note);

/* Moves the contents of `source`, which it destroys, into `target`. */
void mgi_session_replace(mgpt_session *target, mgpt_session *source);

#endif
