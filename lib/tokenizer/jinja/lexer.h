/* Cutting a template into lexemes, with Jinja's rules for the white space around tags. */
#ifndef MINIGPT_TOKENIZER_JINJA_LEXER_H
#define MINIGPT_TOKENIZER_JINJA_LEXER_H

#include "tokenizer/jinja/value.h"

typedef enum mgi_lexeme_kind {
    MGI_LEXEME_END,
    MGI_LEXEME_DATA,    /* Text outside the tags. */
    MGI_LEXEME_NAME,    /* A variable or a keyword. */
    MGI_LEXEME_LITERAL, /* A string or an integer. */
    MGI_LEXEME_SIGN     /* An operator, a bracket, or one of {{ }} {% %}. */
} mgi_lexeme_kind;

typedef struct mgi_lexeme {
    mgi_lexeme_kind kind;
    size_t line;
    mgi_value value; /* A literal's value, or else the lexeme's text. */
} mgi_lexeme;

/* Appends the lexemes, and then an MGI_LEXEME_END. They point into `source`, which is rewritten in place. */
mgpt_status mgi_jinja_lex(mgpt_context *context, char *source, mgi_array *lexemes);

#endif
