/* A grammar whose lexemes are regular expressions, and a parser that follows a growing text through it.
 *
 * PCRE2 cannot take up a match where it stopped, except in its DFA matcher, which forgets the calls of groups that
 * nesting needs. So it is given only lexemes, which are short, and a byte costs the same wherever it is in the text. */
#ifndef MINIGPT_GENERATE_GRAMMAR_H
#define MINIGPT_GENERATE_GRAMMAR_H

#include "generate/pattern.h"

/* No rule may match an empty text. */
typedef enum mgi_rule_kind { MGI_RULE_LEXEME, MGI_RULE_SEQUENCE, MGI_RULE_CHOICE } mgi_rule_kind;

typedef struct mgi_repeats {
    size_t least, most; /* `most` is SIZE_MAX for no bound. */
} mgi_repeats;

#define MGI_EXACTLY_ONE ((mgi_repeats){1, 1})

/* Zeroed but for `lexemes.context`, it is empty. A failure is kept in `lexemes.status`. Rules go by their numbers. */
typedef struct mgi_grammar {
    mgi_pattern lexemes; /* Their patterns in order, each with a NUL after it. */
    size_t lexeme_count;
    mgi_array rules, parts;
    mgi_array pending; /* A stack of the parts that belong to no rule yet. */
    size_t root;       /* The sequence or choice that the whole text must match. */
} mgi_grammar;

void mgi_grammar_free(mgi_grammar *self);

/* What is written to the pattern between these two calls becomes a rule. */
mgi_pattern *mgi_grammar_begin_lexeme(mgi_grammar *self);
size_t mgi_grammar_end_lexeme(mgi_grammar *self);

/* Adds a pending part. A rule is made of those that were pushed since `pending.count` was `mark`. */
void mgi_grammar_push(mgi_grammar *self, size_t pushed, mgi_repeats repeats);
size_t mgi_grammar_define(mgi_grammar *self, mgi_rule_kind kind, size_t mark);

/* Makes `placeholder` mean what `replacement` does, which lets a rule contain itself. */
void mgi_grammar_replace(mgi_grammar *self, size_t placeholder, size_t replacement);

/* Whether the text from `start` to `end` matches a lexeme or, without `whole`, is the start of a match. */
typedef bool mgi_lexeme_test(void *user, size_t lexeme, size_t start, size_t end, bool whole);

typedef struct mgi_parser mgi_parser;

mgpt_status mgi_parser_create(mgpt_context *context, const mgi_grammar *grammar, mgi_lexeme_test *test, void *user,
                              mgi_parser **parser);
void mgi_parser_destroy(mgi_parser *self);

/* Reads on until it has read `size` bytes, or until the text cannot match. After a failure it must be rewound. */
mgpt_status mgi_parser_read(mgi_parser *self, size_t size);

/* Forgets all but the first `size` bytes. */
void mgi_parser_rewind(mgi_parser *self, size_t size);

/* Whether the text that was read is the start of a match, and whether it is a whole one. */
bool mgi_parser_is_alive(const mgi_parser *self);
bool mgi_parser_is_complete(const mgi_parser *self);

#endif
