/* The stage that finds markers: the special and added tokens, which are recognised by their spelling. */
#ifndef MINIGPT_TOKENIZER_SPECIAL_H
#define MINIGPT_TOKENIZER_SPECIAL_H

#include "tokenizer/containers.h"

#include <minigpt/tokenizer.h>

typedef enum mgi_marker_set {
    MGI_RAW_MARKERS,        /* These are found first, in the text as it came. */
    MGI_NORMALIZED_MARKERS, /* These are found in what lies between, once it is normalised. */
    /* A conversation uses these in place of the first set. They include every marker that steers the model, because
     * only the text as it came shows who wrote each byte. */
    MGI_CHAT_MARKERS,
    MGI_MARKER_SETS
} mgi_marker_set;

/* Who wrote a byte, which decides the markers that it may be part of. */
typedef enum mgi_author {
    MGI_AUTHOR_PROGRAM,   /* A template, or the writer of a raw prompt, may spell any marker. */
    MGI_AUTHOR_ASSISTANT, /* The model also writes tags such as <think>, but no special token. */
    MGI_AUTHOR_USER       /* A user may spell only the added tokens that are ordinary words. */
} mgi_author;

typedef struct mgi_markers {
    mgi_pair_map trie; /* Maps (node, byte) to the next node and the marker that ends there. Each set has a root. */
    bool starts[MGI_MARKER_SETS][256]; /* Whether a marker of the set starts with the byte. */
    size_t counts[MGI_MARKER_SETS];
} mgi_markers;

typedef struct mgi_marked_text {
    const char *bytes;
    size_t size;
    const uint8_t *authors; /* The mgi_author of each byte, or NULL if `author` wrote them all. */
    mgi_author author;
} mgi_marked_text;

typedef struct mgi_marker {
    size_t start, end;
    int32_t id;
} mgi_marker;

/* The leftmost marker from `from` on, and the longest there. If there is none, an empty one at the end of the text. */
mgi_marker mgi_find_marker(const mgpt_tokenizer *tokenizer, mgi_marker_set set, const mgi_marked_text *text,
                           size_t from);

/* Makes `name` a marker. If the id has a token already, that must be its name. */
mgpt_status mgi_set_marker(mgpt_tokenizer *tokenizer, size_t id, const char *name, mgpt_token_type type,
                           bool normalized);
mgpt_status mgi_append_special_token(mgpt_tokenizer *tokenizer, const char *name);

/* Makes `id` the end-of-text token, and keeps the other end tokens after it. */
mgpt_status mgi_set_end_of_text(mgpt_tokenizer *tokenizer, int32_t id);

/* Fails unless the name has a size that a token may have. */
mgpt_status mgi_check_token_name(const char *name);

#endif
