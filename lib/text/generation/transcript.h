/* A text as it is generated: it takes the bytes of tokens, and releases whole characters that no stop string can claim.
 */
#ifndef MINIGPT_TEXT_GENERATION_TRANSCRIPT_H
#define MINIGPT_TEXT_GENERATION_TRANSCRIPT_H

#include "text/tokenizer/containers.h"

#include <minigpt/generate.h>
#include <minigpt/io.h>

typedef struct mgpt_stops {
    mgpt_bytes strings[MGPT_MAX_STOPS + 1]; /* The user's, and the end of a line. */
    size_t count;
} mgpt_stops;

/* Zeroed, it is empty. */
typedef struct mgpt_transcript {
    mgpt_array text;       /* Valid UTF-8. */
    mgpt_array unfinished; /* The first bytes of the next character. */
    size_t released;       /* Bytes of the text. */
} mgpt_transcript;

/* If the bytes complete a stop string, the text is cut before it, and `*stop` is its index. Else that is SIZE_MAX. */
mgpt_status mgpt_transcript_append(mgpt_context *context, mgpt_transcript *self, const mgpt_stops *stops,
                                   const char *bytes, size_t size, size_t *stop);

/* The text since the last call, without an end that may start a stop string. With no `stops`, all of it. */
mgpt_bytes mgpt_transcript_release(mgpt_transcript *self, const mgpt_stops *stops);

void mgpt_transcript_clear(mgpt_transcript *self);
void mgpt_transcript_free(mgpt_transcript *self);

#endif
