/* A text as it is generated: it takes the bytes of tokens, and releases whole characters that no stop string can claim.
 */
#ifndef MINIGPT_GENERATE_TRANSCRIPT_H
#define MINIGPT_GENERATE_TRANSCRIPT_H

#include "core/array.h"

#include <minigpt/generate.h>
#include <minigpt/io.h>

typedef struct mgi_stops {
    mgpt_bytes strings[MGPT_MAX_STOPS + 1]; /* The user's, and the end of a line. */
    size_t count;
} mgi_stops;

/* Zeroed, it is empty. */
typedef struct mgi_transcript {
    mgi_array text;       /* Valid UTF-8. */
    mgi_array unfinished; /* The first bytes of the next character. */
    size_t released;      /* Bytes of the text. */
} mgi_transcript;

/* If the bytes complete a stop string, the text is cut before it, and `*stop` is its index. Else that is SIZE_MAX. */
mgpt_status mgi_transcript_append(mgpt_context *context, mgi_transcript *self, const mgi_stops *stops,
                                  const char *bytes, size_t size, size_t *stop);

/* The text since the last call, without an end that may start a stop string. With no `stops`, all of it. */
mgpt_bytes mgi_transcript_release(mgi_transcript *self, const mgi_stops *stops);

void mgi_transcript_clear(mgi_transcript *self);
void mgi_transcript_free(mgi_transcript *self);

#endif
