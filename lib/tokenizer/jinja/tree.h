/* A parsed template, and the operations that its nodes stand for. */
#ifndef MINIGPT_TOKENIZER_JINJA_TREE_H
#define MINIGPT_TOKENIZER_JINJA_TREE_H

#include "tokenizer/jinja/jinja.h"

/* The comments call a node's parts a, b, c and d, and its own `value` v. A part that is left out is NULL. */
typedef enum mgi_node_kind {
    MGI_NODE_CONSTANT, /* v */
    MGI_NODE_VARIABLE, /* The variable named v. */
    MGI_NODE_LIST,     /* [a, ...] */
    MGI_NODE_ITEM,     /* a[b], or a.b with b a constant. */
    MGI_NODE_SLICE,    /* a[b:c:d] */
    MGI_NODE_KEYWORD,  /* v=a, among the arguments of a call. */
    MGI_NODE_FUNCTION, /* v(b, ...) */
    MGI_NODE_METHOD,   /* a.v(b, ...) */
    MGI_NODE_FILTER,   /* a | v(b, ...) */
    MGI_NODE_TEST,     /* a is v */
    MGI_NODE_NOT,      /* not a */
    MGI_NODE_AND,      /* a and b */
    MGI_NODE_OR,       /* a or b */
    MGI_NODE_OPERATOR, /* a v b */
    MGI_NODE_CHOICE,   /* b if a else c */

    MGI_NODE_PRINT, /* {{ a }}, or text outside the tags. */
    MGI_NODE_IF,    /* {% if a %} b {% else %} c; an elif is an if within c. */
    MGI_NODE_FOR,   /* {% for a, ... in b %} c */
    MGI_NODE_SET,   /* {% set a = b %} */
    MGI_NODE_BREAK,
    MGI_NODE_CONTINUE
} mgi_node_kind;

typedef struct mgi_node {
    mgi_node_kind kind;
    size_t line;
    mgi_value value;
    struct mgi_node *a, *b, *c, *d;
    struct mgi_node *next; /* The next statement of a body, or the next of a list of expressions. */
} mgi_node;

struct mgi_jinja {
    char *source; /* The copy that the nodes' texts point into. */
    mgi_node *nodes, *body;
};

/* ---- operators.c ---- */

/* `sign` is one of + - * // % ~ == != < <= > >= in. */
mgpt_status mgi_jinja_operate(mgi_render *render, mgi_value sign, mgi_value a, mgi_value b, mgi_value *result);
mgpt_status mgi_jinja_get_item(mgi_render *render, mgi_value from, mgi_value key, mgi_value *result);

/* `bounds` are the start, the stop and the step, each an integer or none. */
mgpt_status mgi_jinja_slice(mgi_render *render, mgi_value from, const mgi_value bounds[3], mgi_value *result);

/* ---- builtins.c ---- */

typedef struct mgi_call {
    mgi_node_kind kind; /* It is a function, a method, a filter or a test. */
    mgi_value name, subject;
    mgi_value arguments, keywords; /* A list and a map. */
} mgi_call;

mgpt_status mgi_jinja_call(mgi_render *render, const mgi_call *call, mgi_value *result);
bool mgi_jinja_has_function(mgi_value name);

#endif
