/* Conversations as token ids. A chat model was trained on one layout of turns, which its chat template gives in Jinja.
 * The template belongs to the tokenizer, and is saved, copied and exported with it. */
#ifndef MINIGPT_CHAT_H
#define MINIGPT_CHAT_H

#include <minigpt/tokenizer.h>

MGPT_BEGIN_DECLS

/** The most bytes in a chat template, and the most messages in a conversation. */
enum { MGPT_MAX_CHAT_TEMPLATE = 1 << 18, MGPT_MAX_MESSAGES = 65535 };

typedef struct mgpt_message {
    const char *role;    /**< Who speaks: "system", "user", "assistant" or "tool". */
    const char *content; /**< What is said, in UTF-8. It stays text, whatever markers it spells. */
} mgpt_message;

typedef struct mgpt_chat_options {
    bool open_reply; /**< Ends with the start of an assistant's turn, for the model to complete. */
    bool think;      /**< Lets a model that can reason before it answers, such as Qwen3, do so. */
    int64_t now;     /**< The time for a template that states the date, in seconds since 1970. Default: the present. */
    MGPT_RESERVED;
} mgpt_chat_options;

typedef struct mgpt_token_span {
    size_t first; /**< The index of the span's first id. */
    size_t count; /**< How many ids it has. */
} mgpt_token_span;

/** An encoded conversation. It is one block of memory, to free with mgpt_free. */
typedef struct mgpt_chat_ids {
    const int32_t *ids; /**< The whole conversation, with the start token once if the model expects one. */
    size_t count;       /**< How many `ids` there are. */
    /** For each assistant's message in order, the ids that the model would generate: from the end of the turn's header
     *  through the token that ends the turn. Training scores these. */
    const mgpt_token_span *replies;
    size_t reply_count; /**< How many `replies` there are. */
} mgpt_chat_ids;

/** Lays out a conversation with the tokenizer's template and encodes it, as transformers' apply_chat_template does.
 *  A template may rewrite earlier turns. So for each turn of a chat, encode all the messages again, and keep the part
 *  of the KV cache whose ids have not changed.
 *  @return MGPT_ERROR_ARGUMENT if there is no template, or with the template's own words if it rejects the
 *  conversation; MGPT_ERROR_UNSUPPORTED, naming it, for a part of Jinja that is not implemented. */
MGPT_API mgpt_status mgpt_chat_encode(const mgpt_tokenizer *tokenizer, const mgpt_message *messages, size_t count,
                                      const mgpt_chat_options *options, mgpt_chat_ids **chat);

/** Gives the text that the template makes of a conversation, to look at and to free with mgpt_free. */
MGPT_API mgpt_status mgpt_chat_render(const mgpt_tokenizer *tokenizer, const mgpt_message *messages, size_t count,
                                      const mgpt_chat_options *options, char **text);

/** Copies in a template, or removes it if `source` is NULL or blank. One that cannot be rendered is kept all the
 *  same, so that its model still opens and exports; the two calls above then say what is wrong with it. */
MGPT_API mgpt_status mgpt_tokenizer_set_chat_template(mgpt_tokenizer *tokenizer, const char *source);

/** Sets ChatML as the template, and makes <|im_end|> an end token. If the vocabulary lacks <|im_start|> and <|im_end|>,
 *  they become its last tokens when `may_grow` is set. Otherwise a turn starts with ordinary text, and ends with the
 *  end-of-text token. */
MGPT_API mgpt_status mgpt_tokenizer_use_chatml(mgpt_tokenizer *tokenizer, bool may_grow);

MGPT_END_DECLS

#endif
