/* What `generate` and `chat` share: the flags that say how a text is written, and the report on the texts. */
#ifndef CLI_WRITING_H
#define CLI_WRITING_H

#include "command.h"

#include <minigpt/session.h>

#include <jansson.h>

/** A command's options start with this, so that the offsets of CLI_WRITING_FLAGS hold for them. */
typedef struct cli_writing_flags {
    const char *prompt, *prompt_file, *adapter, *pattern, *schema;
    size_t length, topk, count;
    double temp, topp, repeat_penalty;
    cli_texts stop, choice;
    unsigned long long seed;
    bool literal;
} cli_writing_flags;

#define CLI_WRITING_FIELD(member) CLI_FIELD(cli_writing_flags, member)

/** Rows of a flag table. The command gives those of --prompt, --length and --count, in its own words. */
// clang-format off
#define CLI_WRITING_FLAGS                                                                                              \
    {"prompt-file", "FILE", "read the prompt from this file, or from - for standard input",                            \
     CLI_WRITING_FIELD(prompt_file), .is_input = true},                                                                \
    {"literal", NULL, "keep a marker such as <|endoftext|> as text in a plain prompt, as in a chat's turns",           \
     CLI_WRITING_FIELD(literal)},                                                                                      \
    {"stop", "TEXT", "end before this text; repeat the flag for more", CLI_WRITING_FIELD(stop)},                       \
    {"adapter", "PATH", "apply the LoRA adapter in this folder to the model", CLI_WRITING_FIELD(adapter),              \
     .is_input = true},                                                                                                \
    {"choice", "TEXT", "answer with the likeliest of these texts; repeat the flag for each",                           \
     CLI_WRITING_FIELD(choice), .heading = "Answers that a program can parse"},                                        \
    {"pattern", "REGEX", "answer with a text that matches this regular expression", CLI_WRITING_FIELD(pattern)},       \
    {"schema", "FILE", "answer with JSON that is valid under this JSON Schema", CLI_WRITING_FIELD(schema),             \
     .is_input = true},                                                                                                \
    {"temp", "X", "lower is tamer, and 0 always takes the likeliest token (default: 1)", CLI_WRITING_FIELD(temp),      \
     .may_be_zero = true, .heading = "Sampling"},                                                                      \
    {"topk", "K", "draw from the K likeliest tokens (default, or 0: all)", CLI_WRITING_FIELD(topk),                    \
     .may_be_zero = true},                                                                                             \
    {"topp", "P", "draw from the likeliest tokens that hold this share of the probability (default: 1)",               \
     CLI_WRITING_FIELD(topp), .maximum = 1},                                                                           \
    {"repeat-penalty", "X", "above 1, makes recent tokens less likely (default: 1)",                                   \
     CLI_WRITING_FIELD(repeat_penalty)},                                                                               \
    {"seed", "N", "gives the same text again (default: a new one each time)", CLI_SEED_FIELD(cli_writing_flags, seed)}
// clang-format on

/** What the flags ask for, and what has been written so far. */
typedef struct cli_writing {
    const cli_call *call;
    const mgpt_language_model *model; /**< The call's model, with the adapter if there is one. */
    mgpt_generate_options options;    /**< The `prompt` is NULL unless one was given. */
    mgpt_choice_options choices;      /**< The `count` is 0 unless there are choices. */
    double *probabilities;            /**< Room for one for each choice. */
    double started;                   /**< When the writing began, on the clock of mgpt_seconds. */
    /** The results that --json prints. They are NULL without it. */
    json_t *texts, *endings, *all_probabilities;
    size_t tokens;         /**< The tokens drawn for all the texts. */
    size_t dropped_tokens; /**< The most tokens that any prompt lost. */
    size_t cut;            /**< The texts that the length cut short. */
} cli_writing;

/** Opens the model and what the flags name, has `work` write, and ends with the report. `key` is the name of the texts
 *  in the JSON. `options` start with a cli_writing_flags. */
mgpt_status cli_write(const cli_call *call, const void *options, const char *key,
                      mgpt_status (*work)(cli_writing *writing, const void *options));

/** Adds a text to the report. */
mgpt_status cli_record_text(cli_writing *writing, const mgpt_generation *text);

/** The same for a choice that `session` has just made, whose probabilities are in `writing`. */
mgpt_status cli_record_choice(cli_writing *writing, const mgpt_session *session, size_t best);

#endif
