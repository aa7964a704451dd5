/* A session: the tokens of one growing text, with their KV cache. It takes text or ids, and gives logits, scores or the
 * next piece of text. mgpt_generate and chats are built on it.
 *
 * Adding tokens only records them. They go through the network, in batches (the prefill), when a prediction is first
 * needed, and never again while they stay in the window. One thread uses a session at a time; any number of sessions
 * may share a model, which must outlive them. */
#ifndef MINIGPT_SESSION_H
#define MINIGPT_SESSION_H

#include <minigpt/generate.h>
#include <minigpt/io.h>

MGPT_BEGIN_DECLS

typedef struct mgpt_session mgpt_session;

typedef struct mgpt_session_options {
    /** The most tokens in a GPT's window. Default, and at most: the model's context, or 65,536 if that is less. */
    size_t context;
    size_t threads; /**< Threads that each operation may use. Default: all of the context's. */
    MGPT_RESERVED;
} mgpt_session_options;

/** Makes an empty session. Its KV cache grows with the text, up to the size of the window. */
MGPT_API mgpt_status mgpt_session_create(const mgpt_language_model *model, const mgpt_session_options *options,
                                         mgpt_session **session);
MGPT_API void mgpt_session_destroy(mgpt_session *session);

typedef struct mgpt_session_info {
    const mgpt_language_model *model; /**< The model that the session was made from. */
    const int32_t *ids;               /**< Every token so far. The array lasts until the session next changes. */
    size_t tokens;                    /**< The length of `ids`. */
    size_t context;                   /**< The most tokens that the window holds. */
    size_t pinned_tokens;             /**< Tokens at the start that never leave the window. */
    size_t dropped_tokens;            /**< Tokens after the pinned ones that the last prediction could not see. */
    uint64_t computed_tokens;         /**< Tokens that have gone through the network, which is what takes the time. */
    MGPT_RESERVED;
} mgpt_session_info;

MGPT_API mgpt_session_info mgpt_session_get_info(const mgpt_session *session);

/* ---- Changing the tokens. Each of these calls ends a text that is being written. ---- */

/** Appends the tokens of `size` bytes of text. The first text of a session gets the start token if the model expects
 *  one, or if the text is empty. With `literal`, a marker such as <|endoftext|> stays ordinary text. */
MGPT_API mgpt_status mgpt_session_add_text(mgpt_session *session, const char *text, size_t size, bool literal);
MGPT_API mgpt_status mgpt_session_add_ids(mgpt_session *session, const int32_t *ids, size_t count);

/** Replaces all the tokens. The KV cache is kept for as many of the first ones as stay the same. */
MGPT_API mgpt_status mgpt_session_set_ids(mgpt_session *session, const int32_t *ids, size_t count);

/** Keeps the first `tokens` tokens, and forgets the others. */
MGPT_API mgpt_status mgpt_session_rewind(mgpt_session *session, size_t tokens);

/** Keeps the first `tokens` tokens, such as a system prompt, in view when the window fills and slides. */
MGPT_API mgpt_status mgpt_session_pin(mgpt_session *session, size_t tokens);

/** Gives `target` the tokens and the KV cache of `source`, so that several texts share one prefill. Both must have
 *  the same model and options. */
MGPT_API mgpt_status mgpt_session_copy(const mgpt_session *source, mgpt_session *target);

/* ---- Predicting ---- */

/** Runs at most `limit` of the waiting tokens through the network, to spread a long prompt over a game's frames.
 *  `*remaining`, unless it is NULL, becomes the number that still wait. */
MGPT_API mgpt_status mgpt_session_prefill(mgpt_session *session, size_t limit, size_t *remaining);

/** Points `*logits` at the scores of the next token, one for each of the model's `vocabulary`. They last until the
 *  session next changes. @return MGPT_ERROR_NUMERIC if one is NaN or infinite. */
MGPT_API mgpt_status mgpt_session_logits(mgpt_session *session, const float **logits);

/** Computes the logits of several sessions of one model together, which reads the weights once for up to 32 of them. */
MGPT_API mgpt_status mgpt_sessions_predict(mgpt_session *const *sessions, size_t count);

/** Gives the natural logarithm of the probability of the tokens from number `first` on, given those before them.
 *  `first` is at least 1. */
MGPT_API mgpt_status mgpt_session_score(mgpt_session *session, size_t first, double *log_probability);

enum { MGPT_MAX_CHOICES = 4096 };

typedef struct mgpt_choice_options {
    const char *prompt;         /**< Text to append to the session first. Default: none. */
    const char *const *choices; /**< The texts that may follow, all different. Markers in them stay text. Required. */
    size_t count;               /**< The length of `choices`. */
    bool literal;               /**< Reads the prompt as ordinary text, even where it spells a marker. */
    /** The text must end after the choice, as an answer does. A model of lines or of pairs implies this. */
    bool whole;
    MGPT_RESERVED;
} mgpt_choice_options;

/** Finds how likely each choice is to follow, given that one of them does, and stores the index of the likeliest in
 *  `*best`. `probabilities` is NULL, or gets one for each choice; they add up to 1. No choice is appended. */
MGPT_API mgpt_status mgpt_session_choose(mgpt_session *session, const mgpt_choice_options *options, size_t *best,
                                         double *probabilities);

/* ---- Writing a text, one token for each call ---- */

/** Appends `options->prompt` and starts a text. The options are copied, but a constraint must outlive the text.
 *  Their `count` must be 0 or 1, and the session's own threads apply. */
MGPT_API mgpt_status mgpt_session_begin(mgpt_session *session, const mgpt_generate_options *options);

/** Whether a text has begun and has not yet ended. */
MGPT_API bool mgpt_session_is_writing(const mgpt_session *session);

/** Draws one token and appends it. `*piece`, unless it is NULL, becomes the new text, as for mgpt_text_callback, and
 *  lasts until the session next changes. If no text is being written, nothing happens and the piece is empty. */
MGPT_API mgpt_status mgpt_session_step(mgpt_session *session, mgpt_bytes *piece);

/** The same for several sessions of one model, which share each pass over the weights. `pieces` is NULL, or has room
 *  for `count`. A callback that returns false ends all their texts. */
MGPT_API mgpt_status mgpt_sessions_step(mgpt_session *const *sessions, size_t count, mgpt_bytes *pieces);

/** The text that was last begun, as far as it has come. It lasts until the next begin or step. Until the text ends by
 *  itself, its `ending` is MGPT_ENDED_BY_CALLBACK. */
MGPT_API mgpt_generation mgpt_session_text(const mgpt_session *session);

/* ---- Files ---- */

/** Writes the tokens and the KV cache to `path`, replacing it atomically. A text that is being written is saved only
 *  as its tokens. */
MGPT_API mgpt_status mgpt_session_save(mgpt_session *session, const char *path);

/** Replaces the session's tokens by those of a saved one. Its KV cache is used only if this session reproduces the
 *  saved logits from it; after any change of weights, adapter or precision, the tokens are read again instead.
 *  @return MGPT_ERROR_FORMAT if the file is damaged, or is of a model with another tokenizer. */
MGPT_API mgpt_status mgpt_session_load(mgpt_session *session, const char *path);

MGPT_END_DECLS

#endif
