/* Generating text from a language model, and scoring a given text. Any number of threads may share one model.
 * To keep a text's KV cache from one call to the next, or to take one token at a time, use session.h. */
#ifndef MINIGPT_GENERATE_H
#define MINIGPT_GENERATE_H

#include <minigpt/constraint.h>
#include <minigpt/language_model.h>

MGPT_BEGIN_DECLS

enum { MGPT_MAX_STOPS = 64, MGPT_MAX_STOP_SIZE = 1024 };

/** How a token is drawn from the logits. The settings apply in this order. */
typedef struct mgpt_sampling_options {
    /** Divides the positive logits, and multiplies the negative ones, of recent tokens. Default: 1, no penalty. */
    double repeat_penalty;
    size_t repeat_window; /**< How many tokens are recent, the prompt's among them. Default: 64. */
    double temperature;   /**< Divides the logits. Default: 1. MGPT_ZERO always takes the likeliest token. */
    size_t top_k;         /**< Keeps this many of the likeliest tokens. Default: all. */
    double top_p;         /**< Of those, keeps the fewest that hold this share of the probability. Default: 1. */
    MGPT_RESERVED;
} mgpt_sampling_options;

/** Called once for each token of text number `index`, on the caller's thread. A piece is whole UTF-8 with no
 *  terminator. It is empty while part of a character, or what may start a stop string, is held back.
 *  Return false to end all the texts where they are. */
typedef bool (*mgpt_text_callback)(void *user, size_t index, const char *piece, size_t size);

typedef struct mgpt_generate_options {
    const char *prompt; /**< The text to continue. Default: none. For a model of lines, the start of each line. */
    size_t length;      /**< The most tokens in each text. Default: 200. */
    size_t count;       /**< The number of texts. They advance together in batches, which is faster. Default: 1. */
    uint64_t seed;      /**< The random numbers of text number i depend on this and on i alone. */
    mgpt_sampling_options sampling; /**< How each token is drawn. */
    const char *const *stops;       /**< A text ends before the first of these strings that it comes to. */
    size_t stop_count;              /**< The length of `stops`. */
    bool ignore_end;                /**< Goes on past the end of a text or of a line, to the full length. */
    size_t threads;                 /**< Threads that each operation may use. Default: all of the context's. */
    mgpt_text_callback on_text;     /**< Is told each text as it comes. Default: none. */
    void *user;                     /**< The first argument of `on_text`. */
    /** Reads the prompt as ordinary text, even where it spells a marker such as <|endoftext|>. */
    bool literal;
    size_t first_index; /**< The number of the first text, for its random numbers and for `on_text`. Default: 0. */
    /** What each text must match. It is a whole match only if it has MGPT_ENDED_BY_MODEL. Default: anything. */
    const mgpt_constraint *constraint;
    MGPT_RESERVED;
} mgpt_generate_options;

typedef enum mgpt_ending {
    MGPT_ENDED_BY_LENGTH, /**< The text reached `length` tokens, and is cut short. */
    /** The text is whole: the model drew an end token or ended its line, or the constraint allows nothing more. */
    MGPT_ENDED_BY_MODEL,
    MGPT_ENDED_BY_STOP,    /**< The text came to one of `stops`. */
    MGPT_ENDED_BY_CALLBACK /**< The caller ended the text. */
} mgpt_ending;

/** The names of the endings ("length", "model", "stop", "callback"), ending with NULL. */
MGPT_API extern const char *const mgpt_ending_names[];

typedef struct mgpt_generation {
    /** UTF-8 and a NUL, with neither the prompt nor what ended it. U+FFFD stands for bytes that are no character. */
    const char *text;
    size_t size;        /**< The bytes of `text`, without the NUL. */
    const int32_t *ids; /**< Every token that was drawn, those that ended the text among them. */
    size_t tokens;      /**< The length of `ids`. */
    mgpt_ending ending; /**< Why the text ended. */
    /** Tokens of the prompt that did not fit in the context, so that the model never saw them. */
    size_t dropped_tokens;
} mgpt_generation;

/** Continues the prompt. Beyond the model's context, the oldest tokens fall out of view.
 *  `*texts` becomes an array of `count` results, to free with one mgpt_free. `texts` may be NULL.
 *  @return MGPT_ERROR_ARGUMENT, showing the character, if the prompt has one that the vocabulary lacks. */
MGPT_API mgpt_status mgpt_generate(const mgpt_language_model *model, const mgpt_generate_options *options,
                                   mgpt_generation **texts);

/** The natural logarithm of the probability that `text` follows `prompt`, which may be NULL. Each is tokenized alone,
 *  but for a space at the end of the prompt, which goes with the text as in generation (token healing).
 *  For a model of lines, end `text` with "\n" to score the end of the line too. `tokens` may be NULL.
 *  @return MGPT_ERROR_NUMERIC if the model gives a NaN or an infinity. */
MGPT_API mgpt_status mgpt_log_probability(const mgpt_language_model *model, const char *prompt, const char *text,
                                          double *log_probability, size_t *tokens);

/* ---- Sampling, for a loop of one's own ---- */

/** Options and scratch memory. One thread uses it at a time. */
typedef struct mgpt_sampler mgpt_sampler;

MGPT_API mgpt_status mgpt_sampler_create(mgpt_context *context, const mgpt_sampling_options *options, size_t vocabulary,
                                         mgpt_sampler **sampler);
MGPT_API void mgpt_sampler_destroy(mgpt_sampler *sampler);

/** Draws the token that follows the `count` ids of `history`. `uniform` is from [0, 1), as mgpt_random_uniform gives.
 *  A logit of −∞ rules its token out. Of tokens with equal logits, the lower id counts as the likelier.
 *  @return MGPT_ERROR_NUMERIC if a logit is NaN or +∞, or if all are −∞. */
MGPT_API mgpt_status mgpt_sample(mgpt_sampler *sampler, const float *logits, const int32_t *history, size_t count,
                                 double uniform, int32_t *token);

MGPT_END_DECLS

#endif
