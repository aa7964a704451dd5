/* What every kind of tokenizer has: a table of tokens, and the functions in which the kinds differ. */
#ifndef MINIGPT_TEXT_TOKENIZER_VOCABULARY_H
#define MINIGPT_TEXT_TOKENIZER_VOCABULARY_H

#include "containers.h"
#include "formats/json.h"

#include <minigpt/tokenizer.h>

#define MGPT_END_OF_TEXT_NAME "<|endoftext|>"

#define MGPT_DAMAGED_TOKENIZER(...) MGPT_FAIL(MGPT_ERROR_FORMAT, "the tokenizer is damaged: " __VA_ARGS__)

typedef struct mgpt_token_entry {
    uint32_t bytes, name; /* Offsets in the tokenizer's strings. */
    uint32_t size;        /* 0 for an id that is not used. */
    mgpt_token_type type;
} mgpt_token_entry;

typedef struct mgpt_merge {
    int32_t left, right;
} mgpt_merge;

struct mgpt_tokenizer {
    mgpt_context *context;
    const struct mgpt_tokenizer_type *type;
    mgpt_tokenizer_info info;
    mgpt_array entries; /* Of mgpt_token_entry, by id. */
    mgpt_array strings;
    mgpt_array merges; /* Of mgpt_merge, by rank. */
    void *data;        /* The type's own. */
};

struct mgpt_tokenizer_builder {
    mgpt_context *context;
    const struct mgpt_tokenizer_type *type;
    mgpt_tokenizer_options options;
    void *data;
};

/* `finish` and `read` fill an empty tokenizer, which their caller destroys if they fail. */
typedef struct mgpt_tokenizer_type {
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
} mgpt_tokenizer_type;

extern const mgpt_tokenizer_type mgpt_char_tokenizer, mgpt_byte_tokenizer, mgpt_bpe_tokenizer;

mgpt_status mgpt_find_tokenizer_type(mgpt_tokenizer_kind kind, const mgpt_tokenizer_type **type);
mgpt_status mgpt_tokenizer_create_empty(mgpt_context *context, const mgpt_tokenizer_type *type,
                                        mgpt_tokenizer **tokenizer);

/* Copies in a token of at least one byte. Its name may be NULL, for the same as its bytes. */
mgpt_status mgpt_tokenizer_set_token(mgpt_tokenizer *tokenizer, size_t id, mgpt_token token);

#endif
