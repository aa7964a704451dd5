/* What every kind of tokenizer has: a table of tokens, and the functions in which the kinds differ. */
#ifndef MINIGPT_TOKENIZER_VOCABULARY_H
#define MINIGPT_TOKENIZER_VOCABULARY_H

#include "core/json.h"
#include "tokenizer/containers.h"

#include <minigpt/tokenizer.h>

#define MGI_END_OF_TEXT_NAME "<|endoftext|>"

#define MGI_DAMAGED_TOKENIZER(...) MGPT_FAIL(MGPT_ERROR_FORMAT, "the tokenizer is damaged: " __VA_ARGS__)

typedef struct mgi_token_entry {
    uint32_t bytes, name; /* Offsets in the tokenizer's strings. */
    uint32_t size;        /* 0 for an id that is not used. */
    mgpt_token_type type;
} mgi_token_entry;

typedef struct mgi_merge {
    int32_t left, right;
} mgi_merge;

struct mgpt_tokenizer {
    mgpt_context *context;
    const struct mgi_tokenizer_type *type;
    mgpt_tokenizer_info info;
    mgi_array entries; /* Of mgi_token_entry, by id. */
    mgi_array strings;
    mgi_array merges; /* Of mgi_merge, by rank. */
    void *data;       /* The type's own. */
};

struct mgpt_tokenizer_builder {
    mgpt_context *context;
    const struct mgi_tokenizer_type *type;
    mgpt_tokenizer_options options;
    void *data;
};

/* `finish` and `read` fill an empty tokenizer, which their caller destroys if they fail. */
typedef struct mgi_tokenizer_type {
    mgpt_tokenizer_kind kind;
    const char *name;
    bool takes_any_bytes; /* Otherwise its functions are given valid UTF-8 only. */

    mgpt_status (*learn)(mgpt_tokenizer_builder *builder, const char *text, size_t size);
    mgpt_status (*finish)(const mgpt_tokenizer_builder *builder, mgpt_tokenizer *tokenizer);
    void (*free_builder_data)(void *data);

    mgpt_status (*read)(mgpt_tokenizer *tokenizer, json_t *root);
    json_t *(*write)(const mgpt_tokenizer *tokenizer); /* NULL if memory runs out. */
    mgpt_status (*encode)(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin, int32_t *ids,
                          size_t *count);
    size_t (*cut)(const mgpt_tokenizer *tokenizer, const char *text, size_t size);
    void (*free_data)(void *data);
} mgi_tokenizer_type;

extern const mgi_tokenizer_type mgi_char_tokenizer, mgi_byte_tokenizer, mgi_bpe_tokenizer;

mgpt_status mgi_find_tokenizer_type(mgpt_tokenizer_kind kind, const mgi_tokenizer_type **type);
mgpt_status mgi_tokenizer_create_empty(mgpt_context *context, const mgi_tokenizer_type *type,
                                       mgpt_tokenizer **tokenizer);

/* Copies in a token of at least one byte. Its name may be NULL, for the same as its bytes. */
mgpt_status mgi_tokenizer_set_token(mgpt_tokenizer *tokenizer, size_t id, mgpt_token token);

#endif
