/* A parser by recursive descent, with Jinja's order of operators. */
#include "tokenizer/jinja/lexer.h"
#include "tokenizer/jinja/tree.h"

enum { MOST_ARGUMENTS = 32 };

typedef struct parser {
    const mgi_lexeme *at;
    mgi_node *unused; /* There is room for two nodes for each lexeme, and no rule makes more. */
    size_t depth, loops;
} parser;

static bool is_word(const mgi_lexeme *lexeme, const char *word) {
    return (lexeme->kind == MGI_LEXEME_NAME || lexeme->kind == MGI_LEXEME_SIGN) &&
           mgi_same_text(lexeme->value, mgi_text_value(word));
}

static bool accept(parser *self, const char *word) {
    const bool found = is_word(self->at, word);
    self->at += found;
    return found;
}

static mgpt_status unexpected(const parser *self, const char *wanted) {
    const mgi_value found = self->at->value.kind == MGI_VALUE_TEXT ? self->at->value : mgi_text_value("an integer");
    if (is_word(self->at, "/") || is_word(self->at, "**"))
        return MGI_JINJA_UNSUPPORTED(self->at->line, "uses the operator %.*s", MGI_SHOW(found));
    if (is_word(self->at, ",")) return MGI_JINJA_UNSUPPORTED(self->at->line, "uses a tuple");
    return MGI_JINJA_FAULT(self->at->line, "needs %s, but has \"%.*s\"", wanted, MGI_SHOW(found));
}

static mgpt_status expect(parser *self, const char *word) {
    return accept(self, word) ? MGPT_OK : unexpected(self, word);
}

static mgi_node *make(parser *self, mgi_node_kind kind, mgi_node *a) {
    *self->unused = (mgi_node){.kind = kind, .line = self->at->line, .a = a};
    return self->unused++;
}

static mgi_node *make_constant(parser *self, mgi_value value) {
    mgi_node *node = make(self, MGI_NODE_CONSTANT, NULL);
    node->value = value;
    return node;
}

/* Makes a node whose value is the next name. */
static mgpt_status parse_name(parser *self, mgi_node_kind kind, mgi_node *a, mgi_node **node) {
    if (self->at->kind != MGI_LEXEME_NAME) return unexpected(self, "a name");
    *node = make(self, kind, a);
    (*node)->value = self->at++->value;
    return MGPT_OK;
}

/* Every rule that can lead back to itself is called through this. */
static mgpt_status nest(parser *self, mgpt_status (*rule)(parser *, mgi_node **), mgi_node **node) {
    if (++self->depth > MGI_JINJA_MAX_DEPTH)
        return MGI_JINJA_FAULT(self->at->line, "nests more than %d deep", MGI_JINJA_MAX_DEPTH);
    MGPT_TRY(rule(self, node));
    self->depth--;
    return MGPT_OK;
}

/* ---- Expressions, from the tightest to the loosest ---- */

static mgpt_status parse_choice(parser *self, mgi_node **node);

static mgpt_status parse_expression(parser *self, mgi_node **node) { return nest(self, parse_choice, node); }

/* Parses the items of a list, or the arguments of a call, which may have keywords. */
static mgpt_status parse_sequence(parser *self, const char *closer, mgi_node **link) {
    const bool is_call = *closer == ')';
    for (size_t count = 0; !accept(self, closer); link = &(*link)->next) {
        if (is_call && ++count > MOST_ARGUMENTS)
            return MGI_JINJA_UNSUPPORTED(self->at->line, "gives over %d arguments", MOST_ARGUMENTS);
        const bool has_keyword = is_call && self->at->kind == MGI_LEXEME_NAME && is_word(self->at + 1, "=");
        if (has_keyword) MGPT_TRY(parse_name(self, MGI_NODE_KEYWORD, NULL, link));
        self->at += has_keyword;
        MGPT_TRY(parse_expression(self, has_keyword ? &(*link)->a : link));
        if (!is_word(self->at, closer)) MGPT_TRY(expect(self, ","));
    }
    return MGPT_OK;
}

static mgpt_status parse_primary(parser *self, mgi_node **node) {
    if (self->at->kind == MGI_LEXEME_LITERAL) {
        *node = make_constant(self, self->at++->value);
    } else if (accept(self, "true") || accept(self, "True")) {
        *node = make_constant(self, mgi_boolean_value(true));
    } else if (accept(self, "false") || accept(self, "False")) {
        *node = make_constant(self, mgi_boolean_value(false));
    } else if (accept(self, "none") || accept(self, "None")) {
        *node = make_constant(self, (mgi_value){.kind = MGI_VALUE_NONE});
    } else if (accept(self, "(")) {
        MGPT_TRY(parse_expression(self, node));
        return expect(self, ")");
    } else if (accept(self, "[")) {
        *node = make(self, MGI_NODE_LIST, NULL);
        return parse_sequence(self, "]", &(*node)->a);
    } else {
        MGPT_TRY(parse_name(self, MGI_NODE_VARIABLE, NULL, node));
        if (!accept(self, "(")) return MGPT_OK;
        (*node)->kind = MGI_NODE_FUNCTION;
        return parse_sequence(self, ")", &(*node)->b);
    }
    return MGPT_OK;
}

static mgpt_status parse_subscript(parser *self, mgi_node *node) {
    if (!is_word(self->at, ":")) MGPT_TRY(parse_expression(self, &node->b));
    mgi_node **later_bounds[] = {&node->c, &node->d};
    for (size_t i = 0; i < 2 && accept(self, ":"); i++) {
        node->kind = MGI_NODE_SLICE;
        if (!is_word(self->at, ":") && !is_word(self->at, "]")) MGPT_TRY(parse_expression(self, later_bounds[i]));
    }
    return expect(self, "]");
}

static mgpt_status parse_attribute(parser *self, mgi_node **node) {
    if (self->at->kind == MGI_LEXEME_NAME && is_word(self->at + 1, "(")) {
        MGPT_TRY(parse_name(self, MGI_NODE_METHOD, *node, node));
        self->at++;
        return parse_sequence(self, ")", &(*node)->b);
    }
    *node = make(self, MGI_NODE_ITEM, *node);
    return parse_name(self, MGI_NODE_CONSTANT, NULL, &(*node)->b);
}

static mgpt_status parse_signed(parser *self, mgi_node **node) {
    if (is_word(self->at, "-")) {
        *node = make(self, MGI_NODE_OPERATOR, make_constant(self, mgi_integer_value(0)));
        (*node)->value = self->at++->value;
        return nest(self, parse_signed, &(*node)->b);
    }
    MGPT_TRY(parse_primary(self, node));
    for (;;) {
        if (accept(self, ".")) {
            MGPT_TRY(parse_attribute(self, node));
        } else if (accept(self, "[")) {
            *node = make(self, MGI_NODE_ITEM, *node);
            MGPT_TRY(parse_subscript(self, *node));
        } else {
            return MGPT_OK;
        }
    }
}

static mgpt_status parse_filtered(parser *self, mgi_node **node) {
    MGPT_TRY(parse_signed(self, node));
    while (is_word(self->at, "|") || is_word(self->at, "is")) {
        const bool is_test = is_word(self->at++, "is"), negated = is_test && accept(self, "not");
        MGPT_TRY(parse_name(self, is_test ? MGI_NODE_TEST : MGI_NODE_FILTER, *node, node));
        if (accept(self, "(")) {
            MGPT_TRY(parse_sequence(self, ")", &(*node)->b));
        } else if (is_test && self->at->kind == MGI_LEXEME_LITERAL) {
            MGPT_TRY(parse_primary(self, &(*node)->b));
        }
        if (negated) *node = make(self, MGI_NODE_NOT, *node);
    }
    return MGPT_OK;
}

enum { OR_LEVEL, AND_LEVEL, COMPARISON_LEVEL, SUM_LEVEL, CONCATENATION_LEVEL, PRODUCT_LEVEL, LEVELS };

static bool is_operator(const mgi_lexeme *lexeme, size_t level) {
    static const char *const signs[LEVELS][8] = {{"or"},     {"and"}, {"==", "!=", "<", "<=", ">", ">=", "in"},
                                                 {"+", "-"}, {"~"},   {"*", "//", "%"}};
    for (const char *const *sign = signs[level]; *sign; sign++) {
        if (is_word(lexeme, *sign)) return true;
    }
    return false;
}

static mgpt_status parse_negation(parser *self, mgi_node **node);

/* Parses the operands of one level's operators, and joins them from the left. */
static mgpt_status parse_level(parser *self, size_t level, mgi_node **node) {
    if (level == LEVELS) return parse_filtered(self, node);
    if (level == COMPARISON_LEVEL && is_word(self->at, "not")) return nest(self, parse_negation, node);
    MGPT_TRY(parse_level(self, level + 1, node));
    for (size_t count = 0;; count++) {
        const bool negated = level == COMPARISON_LEVEL && is_word(self->at, "not") && is_word(self->at + 1, "in");
        self->at += negated;
        if (!is_operator(self->at, level)) return MGPT_OK;
        if (level == COMPARISON_LEVEL && count > 0)
            return MGI_JINJA_UNSUPPORTED(self->at->line, "uses a chain of comparisons");
        *node = make(self,
                     level == OR_LEVEL    ? MGI_NODE_OR
                     : level == AND_LEVEL ? MGI_NODE_AND
                                          : MGI_NODE_OPERATOR,
                     *node);
        (*node)->value = self->at++->value;
        MGPT_TRY(parse_level(self, level + 1, &(*node)->b));
        if (negated) *node = make(self, MGI_NODE_NOT, *node);
    }
}

static mgpt_status parse_negation(parser *self, mgi_node **node) {
    self->at++;
    *node = make(self, MGI_NODE_NOT, NULL);
    return parse_level(self, COMPARISON_LEVEL, &(*node)->a);
}

static mgpt_status parse_choice(parser *self, mgi_node **node) {
    MGPT_TRY(parse_level(self, OR_LEVEL, node));
    if (!accept(self, "if")) return MGPT_OK;
    mgi_node *chosen = *node;
    *node = make(self, MGI_NODE_CHOICE, NULL);
    (*node)->b = chosen;
    MGPT_TRY(parse_level(self, OR_LEVEL, &(*node)->a));
    return accept(self, "else") ? parse_expression(self, &(*node)->c) : MGPT_OK;
}

/* ---- Statements ---- */

static mgpt_status parse_body(parser *self, mgi_node **link);

/* Parses the end of the tag, and then statements as far as the name in a tag that closes them. */
static mgpt_status parse_block(parser *self, mgi_node **body) {
    MGPT_TRY(expect(self, "%}"));
    return nest(self, parse_body, body);
}

static mgpt_status parse_if(parser *self, mgi_node **node) {
    do {
        *node = make(self, MGI_NODE_IF, NULL);
        MGPT_TRY(parse_level(self, OR_LEVEL, &(*node)->a));
        MGPT_TRY(parse_block(self, &(*node)->b));
        node = &(*node)->c;
    } while (accept(self, "elif"));
    if (accept(self, "else")) MGPT_TRY(parse_block(self, node));
    return expect(self, "endif");
}

static mgpt_status parse_for(parser *self, mgi_node *node) {
    mgi_node **link = &node->a;
    do {
        MGPT_TRY(parse_name(self, MGI_NODE_VARIABLE, NULL, link));
        link = &(*link)->next;
    } while (accept(self, ","));
    MGPT_TRY(expect(self, "in"));
    MGPT_TRY(parse_level(self, OR_LEVEL, &node->b));
    if (is_word(self->at, "if") || is_word(self->at, "recursive"))
        return MGI_JINJA_UNSUPPORTED(node->line, "uses a loop with \"%.*s\"", MGI_SHOW(self->at->value));
    self->loops++;
    MGPT_TRY(parse_block(self, &node->c));
    self->loops--;
    if (is_word(self->at, "else")) return MGI_JINJA_UNSUPPORTED(node->line, "uses a loop with \"else\"");
    return expect(self, "endfor");
}

static mgpt_status parse_set(parser *self, mgi_node *node) {
    MGPT_TRY(parse_name(self, MGI_NODE_VARIABLE, NULL, &node->a));
    if (accept(self, ".")) {
        node->a = make(self, MGI_NODE_ITEM, node->a);
        MGPT_TRY(parse_name(self, MGI_NODE_CONSTANT, NULL, &node->a->b));
    }
    if (is_word(self->at, "%}")) return MGI_JINJA_UNSUPPORTED(node->line, "uses set with a block");
    MGPT_TRY(expect(self, "="));
    return parse_expression(self, &node->b);
}

/* Parses from after a {% to before the last %} of the statement. */
static mgpt_status parse_statement(parser *self, mgi_node **node) {
    if (accept(self, "if")) return parse_if(self, node);
    if (accept(self, "for")) return parse_for(self, *node = make(self, MGI_NODE_FOR, NULL));
    if (accept(self, "set")) return parse_set(self, *node = make(self, MGI_NODE_SET, NULL));
    if (accept(self, "generation")) {
        /* With this tag transformers marks the assistant's text, which we find without it. */
        *node = make(self, MGI_NODE_IF, make_constant(self, mgi_boolean_value(true)));
        MGPT_TRY(parse_block(self, &(*node)->b));
        return expect(self, "endgeneration");
    }
    if (is_word(self->at, "break") || is_word(self->at, "continue")) {
        if (self->loops == 0)
            return MGI_JINJA_FAULT(self->at->line, "has %.*s outside a loop", MGI_SHOW(self->at->value));
        return parse_name(self, is_word(self->at, "break") ? MGI_NODE_BREAK : MGI_NODE_CONTINUE, NULL, node);
    }
    if (self->at->kind != MGI_LEXEME_NAME) return unexpected(self, "a statement");
    return MGI_JINJA_UNSUPPORTED(self->at->line, "uses the statement \"%.*s\"", MGI_SHOW(self->at->value));
}

static bool closes_body(const mgi_lexeme *name) {
    return is_word(name, "elif") || is_word(name, "else") || is_word(name, "endif") || is_word(name, "endfor") ||
           is_word(name, "endgeneration");
}

static mgpt_status parse_body(parser *self, mgi_node **link) {
    for (; self->at->kind != MGI_LEXEME_END; link = &(*link)->next) {
        if (self->at->kind == MGI_LEXEME_DATA) {
            *link = make(self, MGI_NODE_PRINT, make_constant(self, self->at->value));
            self->at++;
        } else if (accept(self, "{{")) {
            *link = make(self, MGI_NODE_PRINT, NULL);
            MGPT_TRY(parse_expression(self, &(*link)->a));
            MGPT_TRY(expect(self, "}}"));
        } else {
            MGPT_TRY(expect(self, "{%"));
            if (closes_body(self->at)) break;
            MGPT_TRY(parse_statement(self, link));
            MGPT_TRY(expect(self, "%}"));
        }
    }
    return MGPT_OK;
}

/* ---- The template ---- */

static mgpt_status parse_source(mgpt_context *context, const char *source, mgi_array *lexemes, mgi_jinja *parsed) {
    const size_t size = strlen(source) + 1;
    parsed->source = mgpt_allocate(context, size, 1);
    if (!parsed->source) return MGPT_ERROR_MEMORY;
    memcpy(parsed->source, source, size);
    MGPT_TRY(mgi_jinja_lex(context, parsed->source, lexemes));
    parsed->nodes = mgpt_allocate(context, 2 * lexemes->count, sizeof *parsed->nodes);
    if (!parsed->nodes) return MGPT_ERROR_MEMORY;
    parser self = {.at = lexemes->items, .unused = parsed->nodes};
    MGPT_TRY(parse_body(&self, &parsed->body));
    return self.at->kind == MGI_LEXEME_END ? MGPT_OK : unexpected(&self, "a statement");
}

mgpt_status mgi_jinja_parse(mgpt_context *context, const char *source, mgi_jinja **parsed) {
    mgi_jinja *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    mgi_array lexemes = {0};
    const mgpt_status status = parse_source(context, source, &lexemes, self);
    mgpt_free(lexemes.items);
    if (status == MGPT_OK) {
        *parsed = self;
    } else {
        mgi_jinja_destroy(self);
    }
    return status;
}

void mgi_jinja_destroy(mgi_jinja *parsed) {
    if (!parsed) return;
    mgpt_free(parsed->source);
    mgpt_free(parsed->nodes);
    mgpt_free(parsed);
}
