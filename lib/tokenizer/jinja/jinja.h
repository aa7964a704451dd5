/* The part of Jinja that chat templates use, with the settings that transformers gives it. lexer.c cuts the source into
 * tokens, parser.c makes a tree of them, and interpreter.c walks it. What is not implemented is refused by name.
 *
 * A template comes with a model, from anywhere, so its depth, time and memory are bounded. */
#ifndef MINIGPT_TOKENIZER_JINJA_H
#define MINIGPT_TOKENIZER_JINJA_H

#include "tokenizer/jinja/value.h"

typedef struct mgi_jinja mgi_jinja;

/* The source is UTF-8. */
mgpt_status mgi_jinja_parse(mgpt_context *context, const char *source, mgi_jinja **parsed);
void mgi_jinja_destroy(mgi_jinja *parsed);

/* Sets a variable in the innermost scope. */
mgpt_status mgi_jinja_set(mgi_render *render, mgi_value name, mgi_value value);

/* Appends to the render's `output` and `owners`. */
mgpt_status mgi_jinja_render(const mgi_jinja *parsed, mgi_render *render);

#endif
