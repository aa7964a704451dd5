/* What Hugging Face folders and GGUF files say of a tokenizer, beyond tokenizer.json. */
#ifndef MINIGPT_TOKENIZER_EXCHANGE_H
#define MINIGPT_TOKENIZER_EXCHANGE_H

#include "core/json.h"

#include <minigpt/chat.h>

/* As mgpt_tokenizer_from_json, from a tree that is already parsed, and which it may change. */
mgpt_status mgi_tokenizer_from_tree(mgpt_context *context, json_t *root, int32_t end_of_text,
                                    mgpt_tokenizer **tokenizer);

/* Takes bos_token, eos_token, pad_token and chat_template from tokenizer_config.json or special_tokens_map.json.
 * The eos_token becomes `end_of_text`, and earlier end tokens stay. */
mgpt_status mgi_tokenizer_read_config(mgpt_tokenizer *tokenizer, const json_t *config);

/* Sets those four and unk_token in a tokenizer_config.json, where the tokenizer has them. */
mgpt_status mgi_tokenizer_write_config(const mgpt_tokenizer *tokenizer, json_t *config);

/* The values of GGUF's tokenizer.ggml.* keys that mgpt_tokenizer_info lacks. */
typedef struct mgi_gguf_vocabulary {
    const char *model;     /* "gpt2", which needs merges; "llama", which needs scores; or NULL if GGUF has none. */
    bool add_space_prefix; /* Whether a space is put before a text. */
    int32_t unknown_token; /* The id of <unk>, or MGPT_NO_TOKEN. */
} mgi_gguf_vocabulary;

mgi_gguf_vocabulary mgi_tokenizer_gguf_vocabulary(const mgpt_tokenizer *tokenizer);

/* GGUF's token_type for any id: 1 normal, 2 unknown, 3 control, 4 user-defined, 5 unused or 6 byte. */
uint32_t mgi_tokenizer_gguf_type(const mgpt_tokenizer *tokenizer, int32_t id);

/* Fills in `count` scores, under which llama.cpp makes the same merges in the same order. */
void mgi_tokenizer_gguf_scores(const mgpt_tokenizer *tokenizer, float *scores, size_t count);

#endif
