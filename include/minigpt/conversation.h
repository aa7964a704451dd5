/* Talking with a chat model. A conversation holds the messages, lays them out with the model's chat template, and keeps
 * their KV cache in a session, so that a turn costs only its own tokens. One thread uses it at a time.
 *
 * What a message says stays text, whatever markers it spells, and it gets no token healing. When the window fills, the
 * oldest turns leave it and the system prompt stays. */
#ifndef MINIGPT_CONVERSATION_H
#define MINIGPT_CONVERSATION_H

#include <minigpt/examples.h>
#include <minigpt/session.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_conversation mgpt_conversation;

/** The default `length` of a reply. */
enum { MGPT_REPLY_LENGTH = 1024 };

typedef struct mgpt_conversation_options {
    const char *system;           /**< The system prompt. Default: the template's own, if it has one. */
    bool think;                   /**< Lets a model that can reason before it answers, such as Qwen3, do so. */
    mgpt_session_options session; /**< The window and the threads. */
    MGPT_RESERVED;
} mgpt_conversation_options;

/** The model must outlive the conversation. @return MGPT_ERROR_ARGUMENT if it has no chat template. */
MGPT_API mgpt_status mgpt_conversation_create(const mgpt_language_model *model,
                                              const mgpt_conversation_options *options,
                                              mgpt_conversation **conversation);
MGPT_API void mgpt_conversation_destroy(mgpt_conversation *conversation);

typedef struct mgpt_conversation_info {
    /** Every message, the system prompt first if there is one. They last until the conversation next changes. */
    const mgpt_message *messages;
    size_t count;            /**< The length of `messages`. */
    size_t dropped_messages; /**< Messages that had left the window before the last reply. */
    mgpt_session *session;   /**< The conversation's own session, in which each reply is written. */
    MGPT_RESERVED;
} mgpt_conversation_info;

MGPT_API mgpt_conversation_info mgpt_conversation_get_info(const mgpt_conversation *conversation);

/** Appends a copy of a message, and asks for no reply. `role` is one of those that mgpt_message lists. */
MGPT_API mgpt_status mgpt_conversation_add(mgpt_conversation *conversation, const char *role, const char *content);

/** Appends `options->prompt`, unless it is NULL, as the user's message, and then the assistant's whole reply.
 *  `*reply`, unless it is NULL, lasts until the next reply is begun. After a failure neither message is kept. */
MGPT_API mgpt_status mgpt_conversation_reply(mgpt_conversation *conversation, const mgpt_generate_options *options,
                                             mgpt_generation *reply);

/** The same, but only begins the reply. Give the conversation's session to mgpt_session_step for each token, or to
 *  mgpt_sessions_step with those of other conversations. Whatever it has written by the next call here is the reply. */
MGPT_API mgpt_status mgpt_conversation_begin(mgpt_conversation *conversation, const mgpt_generate_options *options);

/** The same, with the likeliest of the choices as the reply. `best` and `probabilities` are as in
 *  mgpt_session_choose. */
MGPT_API mgpt_status mgpt_conversation_choose(mgpt_conversation *conversation, const mgpt_choice_options *options,
                                              size_t *best, double *probabilities);

/** Keeps the first `count` messages, with their KV cache, and forgets the others. Messages that had left the window
 *  come back if they were still in it at that point. */
MGPT_API mgpt_status mgpt_conversation_rewind(mgpt_conversation *conversation, size_t count);

/** Write and read the messages together with the session, as mgpt_session_save and mgpt_session_load do. */
MGPT_API mgpt_status mgpt_conversation_save(mgpt_conversation *conversation, const char *path);
MGPT_API mgpt_status mgpt_conversation_load(mgpt_conversation *conversation, const char *path);

/* ---- Answering examples, each by itself ---- */

/** Replaces the session's tokens by the example's question: all but a last message of the assistant, laid out as
 *  training lays it out. The `system` of the options serves a conversation that has no system prompt. */
MGPT_API mgpt_status mgpt_session_set_question(mgpt_session *session, const mgpt_example *example,
                                               const mgpt_conversation_options *options);

/** Answers the examples in batches. `*replies` becomes an array, to free with one mgpt_free, with `writing->count`
 *  replies (default: 1) for each example in turn. `writing` has no prompt, and `replies` may be NULL. */
MGPT_API mgpt_status mgpt_answer_examples(const mgpt_language_model *model, const mgpt_example *examples, size_t count,
                                          const mgpt_conversation_options *options,
                                          const mgpt_generate_options *writing, mgpt_generation **replies);

/** Answers each example greedily, and gives the share of the answers that equal its last message, blanks at either end
 *  aside. That message is first normalised as in training, and loses an end token that a pair's completion spells.
 *  @return MGPT_ERROR_FORMAT, with its line, if an example has no question or no answer. */
MGPT_API mgpt_status mgpt_exact_match(const mgpt_language_model *model, const mgpt_example *examples, size_t count,
                                      const mgpt_conversation_options *options, double *share);

MGPT_END_DECLS

#endif
