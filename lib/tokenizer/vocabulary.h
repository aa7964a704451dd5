/* A tokenizer is a table of tokens and five stages. A text passes through them as in Hugging Face's `tokenizers`:
 *
 *   special.c      finds the markers (special and added tokens), which no later stage may cut or merge
 *   normalize.c    rewrites the text between them
 *   split.c        cuts that into words
 *   the model      turns a word into ids: characters.c, bpe_encode.c or wordpiece.c
 *   decode.c       joins the tokens' bytes again
 *
 * encode.c runs the first four. */
#ifndef MINIGPT_TOKENIZER_VOCABULARY_H
#define MINIGPT_TOKENIZER_VOCABULARY_H

#include "core/json.h"
#include "tokenizer/containers.h"
#include "tokenizer/normalize.h"
#include "tokenizer/special.h"

#include <minigpt/chat.h>

#define MGI_END_OF_TEXT_NAME "<|endoftext|>"

#define MGI_DAMAGED_TOKENIZER(...) MGPT_FAIL(MGPT_ERROR_FORMAT, "the tokenizer is damaged: " __VA_ARGS__)

typedef struct mgi_token_entry {
    uint32_t bytes, name; /* Offsets in the tokenizer's strings. */
    uint32_t size;        /* The count of bytes, which is 0 for an id that is not used. */
    uint8_t type;         /* Its mgpt_token_type. */
    bool normalized;      /* It is a marker that is looked for in normalised text. */
} mgi_token_entry;

typedef struct mgi_merge {
    int32_t left, right;
} mgi_merge;

struct mgpt_tokenizer {
    mgpt_context *context;
    mgpt_tokenizer_info info;
    mgi_array entries;  /* An mgi_token_entry for each id. */
    mgi_array strings;  /* The bytes and names of all the tokens. */
    mgi_array merges;   /* An mgi_merge for each rank of BPE. */
    size_t first_added; /* Ids from here on are markers that tokenizer.json lists outside its "vocab". */

    mgi_markers markers;
    mgi_normalizer normalizer;
    const struct mgi_tokenizer_type *type; /* The model, which also calls its splitter. */
    void *data;                            /* The model's own tables. */
    bool strips_first_space;               /* Decoding drops the space that starts a text. */

    /* Bit b of joined[a] says that the bytes a and b may be neighbours in one token, so no cut falls between them. */
    uint8_t joined[256][32];
    bool forbids_cuts; /* A marker spans white space after normalising, which `joined` cannot foresee. */

    /* Tokens with a role, or MGPT_NO_TOKEN. The closing token, such as [SEP], is added after every text. */
    int32_t closing_token, unknown_token, padding_token;
    int32_t end_tokens[MGPT_MAX_END_TOKENS];

    char *chat_source;
    struct mgi_jinja *chat_template; /* The parsed source, or NULL if it does not parse. */
};

/* What a model needs during one call that encodes a text. */
typedef struct mgi_encoder {
    const mgpt_tokenizer *tokenizer;
    mgi_array *ids;      /* The output, with room for one more id for each byte that the model is given. */
    size_t text_size;    /* The size of the whole text, by which a model sizes its cache. */
    void *scratch;       /* The model's own memory, kept until the call ends. */
    const char *unknown; /* A model that fails on a character points this at it, and gives the cause. */
} mgi_encoder;

struct mgpt_tokenizer_builder {
    mgpt_tokenizer_options options;
    mgpt_tokenizer *draft;      /* It has the stages of the result, but not yet the vocabulary. */
    const mgpt_tokenizer *base; /* The tokenizer that is being grown, or NULL. */
    void *data;                 /* What the model has counted. */
    mgi_array held, normalized; /* The end of the last piece, which the next may continue; and room to normalise. */
    uint64_t next_origin;       /* The offset at which the last piece ended. */
};

/* A model. `start`, `finish` and `read` fill in a tokenizer, which their caller destroys if they fail. */
typedef struct mgi_tokenizer_type {
    mgpt_tokenizer_kind kind;
    const char *name;
    bool takes_any_bytes; /* Otherwise its functions are given valid UTF-8 only. */

    mgpt_status (*start)(mgpt_tokenizer *draft);
    mgpt_status (*learn)(mgpt_tokenizer_builder *builder, const char *text, size_t size);
    mgpt_status (*finish)(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer);
    void (*free_builder_data)(void *data);

    mgpt_status (*read)(mgpt_tokenizer *tokenizer, json_t *root);
    json_t *(*write)(const mgpt_tokenizer *tokenizer); /* Gives NULL if memory runs out. */

    /* Appends the ids of normalised text that holds no marker. */
    mgpt_status (*encode)(mgi_encoder *encoder, const char *text, size_t size);
    void (*free_scratch)(void *scratch);
    size_t (*cut)(const mgpt_tokenizer *tokenizer, const char *text, size_t size);
    void (*free_data)(void *data);
} mgi_tokenizer_type;

extern const mgi_tokenizer_type mgi_char_tokenizer, mgi_byte_tokenizer, mgi_bpe_tokenizer, mgi_wordpiece_tokenizer;

mgpt_status mgi_find_tokenizer_type(mgpt_tokenizer_kind kind, const mgi_tokenizer_type **type);
mgpt_status mgi_tokenizer_create_empty(mgpt_context *context, const mgi_tokenizer_type *type,
                                       mgpt_tokenizer **tokenizer);

/* Gives `made` to the caller if `status` is a success, and destroys it otherwise. */
mgpt_status mgi_tokenizer_hand_over(mgpt_status status, mgpt_tokenizer *made, mgpt_tokenizer **tokenizer);

/* Copies in a token of at least one byte. Its name may be NULL, for the same as its bytes. */
mgpt_status mgi_tokenizer_set_token(mgpt_tokenizer *tokenizer, size_t id, mgpt_token token);

/* The token with this name, or MGPT_NO_TOKEN. It searches the whole vocabulary. */
int32_t mgi_tokenizer_find_name(const mgpt_tokenizer *tokenizer, const char *name);

/* Records the neighbouring bytes of a token in `joined`. */
void mgi_tokenizer_join(mgpt_tokenizer *tokenizer, const char *bytes, size_t size);

/* Whether a token may hold both the byte before `at` and the byte at it. */
static inline bool mgi_tokenizer_joins(const mgpt_tokenizer *tokenizer, const char *at) {
    const unsigned char before = (unsigned char)at[-1], after = (unsigned char)at[0];
    return tokenizer->joined[before][after / 8] >> after % 8 & 1;
}

/* Jansson takes NULL for a value and fails in turn, so a writer gathers its failures and checks once, with this. */
static inline json_t *mgi_json_unless_failed(json_t *value, int failed) {
    if (failed) json_decref(value);
    return failed ? NULL : value;
}

static inline void mgi_encoder_put(mgi_encoder *encoder, int32_t id) {
    ((int32_t *)encoder->ids->items)[encoder->ids->count++] = id;
}

#endif
