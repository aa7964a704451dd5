/* A text as it is generated. It takes the bytes of tokens, and releases whole characters once they can no longer turn
 * out to be the start of a stop string. */
#ifndef MINIGPT_GENERATE_TRANSCRIPT_H
#define MINIGPT_GENERATE_TRANSCRIPT_H

#include "core/array.h"

#include <minigpt/generate.h>
#include <minigpt/io.h>

typedef struct mgi_stops {
    mgpt_bytes strings[MGPT_MAX_STOPS + 1]; /* The user's, and the end of a line. */
    size_t count;
    char *bytes; /* Holds the copies of the user's strings. */
} mgi_stops;

/* Checks and copies the user's stop strings, and adds a newline after them if asked. `self` starts zeroed. */
mgpt_status mgi_stops_init(mgpt_context *context, const char *const *strings, size_t count, bool newline,
                           mgi_stops *self);
void mgi_stops_free(mgi_stops *self);

/* Zeroed, it is empty. */
typedef struct mgi_transcript {
    mgi_array text;       /* Valid UTF-8, with a NUL after it. */
    mgi_array unfinished; /* The first bytes of the next character. */
    size_t released;      /* The bytes of the text that the caller has been given. */
} mgi_transcript;

/* If the bytes complete a stop string, the text is cut before it, and `*stop` is its index. Else that is SIZE_MAX. */
mgpt_status mgi_transcript_append(mgpt_context *context, mgi_transcript *self, const mgi_stops *stops,
                                  const char *bytes, size_t size, size_t *stop);

/* The text since the last call, without an end that may start a stop string. With no `stops`, all of it. */
mgpt_bytes mgi_transcript_release(mgi_transcript *self, const mgi_stops *stops);

static inline const char *mgi_transcript_text(const mgi_transcript *self) {
    return self->text.items ? self->text.items : "";
}

void mgi_transcript_free(mgi_transcript *self);

#endif
