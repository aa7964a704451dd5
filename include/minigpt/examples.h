/* Examples as people have them: conversations, prompts with completions, and texts, in JSON Lines, a JSON array or a
 * CSV table. A corpus reads them for training; this header gives them to a program that wants to answer them itself.
 * docs/training.md shows each layout. */
#ifndef MINIGPT_EXAMPLES_H
#define MINIGPT_EXAMPLES_H

#include <minigpt/chat.h>
#include <minigpt/corpus.h>

MGPT_BEGIN_DECLS

typedef enum mgpt_example_kind {
    MGPT_EXAMPLE_TEXT = 1,    /**< A text with no prompt, held as one message of the assistant. */
    MGPT_EXAMPLE_PAIR,        /**< A prompt as the user's message, and its completion, if any, as the assistant's. */
    MGPT_EXAMPLE_CONVERSATION /**< Any number of messages, from `messages`, ShareGPT or Alpaca. */
} mgpt_example_kind;

typedef struct mgpt_example {
    mgpt_example_kind kind;       /**< How the file laid it out. */
    const mgpt_message *messages; /**< Its turns, with the roles "system", "user" and "assistant" in every layout. */
    size_t count;                 /**< How many messages there are: at least one. */
    bool literal;                 /**< It is from a table, so a marker that it spells is only text. */
    const char *source;           /**< The name of its file, for messages. */
    size_t line;                  /**< The line on which it starts, from 1. */
} mgpt_example;

/** Reads every example of the sources, in order. One may lack an answer. Free `*examples`, and with it all that it
 *  points to, with mgpt_free.
 *  @return MGPT_ERROR_FORMAT, with the file and the line, for a bad record, and if there is no example. */
MGPT_API mgpt_status mgpt_examples_read(mgpt_context *context, const mgpt_source *sources, size_t source_count,
                                        mgpt_example **examples, size_t *count);

/** Whether training with this tokenizer puts the example through a chat template. A conversation always goes through
 *  one. A pair does if the tokenizer has a template, unless the pair already holds the template's markers. */
MGPT_API bool mgpt_example_is_chat(const mgpt_example *example, const mgpt_tokenizer *tokenizer);

MGPT_END_DECLS

#endif
