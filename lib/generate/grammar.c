#include "generate/grammar.h"

typedef struct part {
    size_t rule;
    mgi_repeats repeats;
} part;

typedef struct rule {
    mgi_rule_kind kind;
    size_t first, count; /* Its parts in the grammar's array. A lexeme has none, and `first` is its number. */
} rule;

/* ---- Writing a grammar ---- */

static void append(mgi_grammar *self, mgi_array *array, const void *items, size_t count, size_t size) {
    if (self->lexemes.status == MGPT_OK && count > 0)
        self->lexemes.status = mgi_array_append(self->lexemes.context, array, items, count, size);
}

static size_t add_rule(mgi_grammar *self, rule added) {
    append(self, &self->rules, &added, 1, sizeof added);
    return self->rules.count - 1;
}

void mgi_grammar_free(mgi_grammar *self) {
    mgpt_free(self->lexemes.text.items);
    mgpt_free(self->rules.items);
    mgpt_free(self->parts.items);
    mgpt_free(self->pending.items);
}

mgi_pattern *mgi_grammar_begin_lexeme(mgi_grammar *self) {
    mgi_pattern_add(&self->lexemes, "(?:");
    return &self->lexemes;
}

size_t mgi_grammar_end_lexeme(mgi_grammar *self) {
    static const char end[] = ")\\z";
    mgi_pattern_add_bytes(&self->lexemes, end, sizeof end);
    return add_rule(self, (rule){MGI_RULE_LEXEME, self->lexeme_count++, 0});
}

void mgi_grammar_push(mgi_grammar *self, size_t pushed, mgi_repeats repeats) {
    append(self, &self->pending, &(part){pushed, repeats}, 1, sizeof(part));
}

size_t mgi_grammar_define(mgi_grammar *self, mgi_rule_kind kind, size_t mark) {
    const rule defined = {kind, self->parts.count, self->pending.count - mark};
    if (defined.count > 0) append(self, &self->parts, (part *)self->pending.items + mark, defined.count, sizeof(part));
    self->pending.count = mark;
    return add_rule(self, defined);
}

void mgi_grammar_replace(mgi_grammar *self, size_t placeholder, size_t replacement) {
    rule *rules = self->rules.items;
    if (self->lexemes.status == MGPT_OK) rules[placeholder] = rules[replacement];
}

/* ---- Earley's parser ----
 *
 * Each offset of the text has a set of items: the rules that are under way there. Alternatives that stay open together
 * share their items, so no grammar takes exponential time. A set never changes once the next is begun, so trying some
 * bytes and taking them back is only a matter of dropping the last sets. */

typedef struct item {
    uint32_t rule, origin;  /* The rule's number, and the offset at which it began. */
    uint32_t place, passes; /* The part that it has come to (Earley's dot), and how often that part has matched. */
} item;

struct mgi_parser {
    mgpt_context *context;
    const mgi_grammar *grammar;
    mgi_lexeme_test *test;
    void *user;
    mgi_array items;      /* All the sets, one after another. */
    mgi_array sets;       /* For each offset, a size_t: the index of its first item. */
    uint64_t sets_begun;  /* Numbers the last set. Unlike an offset, it never repeats. */
    uint64_t predicted[]; /* For each rule, the number of the last set in which it began. */
};

static size_t offset_of(const mgi_parser *self) { return self->sets.count - 1; }
static item item_at(const mgi_parser *self, size_t index) { return ((const item *)self->items.items)[index]; }
static rule rule_of(const mgi_parser *self, size_t number) {
    return ((const rule *)self->grammar->rules.items)[number];
}

static size_t set_start(const mgi_parser *self, size_t offset) {
    return offset < self->sets.count ? ((const size_t *)self->sets.items)[offset] : self->items.count;
}

/* The part that an item has come to. It is NULL for a lexeme, and at the end of a rule. */
static const part *part_of(const mgi_parser *self, item at) {
    const rule own = rule_of(self, at.rule);
    return at.place < own.count ? (const part *)self->grammar->parts.items + own.first + at.place : NULL;
}

static mgpt_status add_item(mgi_parser *self, item added) {
    return mgi_array_append(self->context, &self->items, &added, 1, sizeof added);
}

static bool last_set_has(const mgi_parser *self, item wanted) {
    for (size_t i = set_start(self, offset_of(self)); i < self->items.count; i++) {
        const item had = item_at(self, i);
        if (had.rule == wanted.rule && had.origin == wanted.origin && had.place == wanted.place &&
            had.passes == wanted.passes) {
            return true;
        }
    }
    return false;
}

static mgpt_status begin_set(mgi_parser *self) {
    self->sets_begun++;
    return mgi_array_append(self->context, &self->sets, &self->items.count, 1, sizeof(size_t));
}

/* Begins a rule at the last offset: a choice at each of its parts, and any other at its start. */
static mgpt_status predict(mgi_parser *self, size_t number) {
    if (self->predicted[number] == self->sets_begun) return MGPT_OK;
    self->predicted[number] = self->sets_begun;
    const rule begun = rule_of(self, number);
    for (uint32_t place = 0; place < (begun.kind == MGI_RULE_CHOICE ? begun.count : 1); place++)
        MGPT_TRY(add_item(self, (item){(uint32_t)number, (uint32_t)offset_of(self), place, 0}));
    return MGPT_OK;
}

/* Carries on the items that were waiting for a rule which has now matched. */
static mgpt_status complete(mgi_parser *self, item matched) {
    for (size_t i = set_start(self, matched.origin); i < set_start(self, matched.origin + 1); i++) {
        item waiting = item_at(self, i);
        const part *awaited = part_of(self, waiting);
        if (!awaited || awaited->rule != matched.rule || waiting.passes == awaited->repeats.most) continue;
        waiting.passes++;
        if (!last_set_has(self, waiting)) MGPT_TRY(add_item(self, waiting));
    }
    return MGPT_OK;
}

/* Adds to the last set all that follows from its items, the new ones included. An item begins its part if that may
 * match again, and steps past it if it has matched often enough: a sequence to its next part, a choice to its end. */
static mgpt_status close_set(mgi_parser *self) {
    const size_t offset = offset_of(self);
    for (size_t i = set_start(self, offset); i < self->items.count; i++) {
        const item at = item_at(self, i);
        const rule own = rule_of(self, at.rule);
        const part *next = part_of(self, at);
        if (next) {
            const uint32_t after = own.kind == MGI_RULE_CHOICE ? (uint32_t)own.count : at.place + 1;
            if (at.passes < next->repeats.most) MGPT_TRY(predict(self, next->rule));
            if (at.passes >= next->repeats.least) MGPT_TRY(add_item(self, (item){at.rule, at.origin, after, 0}));
        } else if (own.kind != MGI_RULE_LEXEME ||
                   (at.origin < offset && self->test(self->user, own.first, at.origin, offset, true))) {
            MGPT_TRY(complete(self, at));
        }
    }
    return MGPT_OK;
}

/* The next set starts with the lexemes that can take one more byte. */
static mgpt_status scan(mgi_parser *self) {
    const size_t offset = offset_of(self);
    MGPT_TRY(begin_set(self));
    for (size_t i = set_start(self, offset); i < set_start(self, offset + 1); i++) {
        const item at = item_at(self, i);
        const rule own = rule_of(self, at.rule);
        if (own.kind == MGI_RULE_LEXEME && self->test(self->user, own.first, at.origin, offset + 1, false))
            MGPT_TRY(add_item(self, at));
    }
    return close_set(self);
}

mgpt_status mgi_parser_create(mgpt_context *context, const mgi_grammar *grammar, mgi_lexeme_test *test, void *user,
                              mgi_parser **parser) {
    mgi_parser *self = mgpt_allocate(context, 1, sizeof *self + grammar->rules.count * sizeof *self->predicted);
    if (!self) return MGPT_ERROR_MEMORY;
    self->context = context;
    self->grammar = grammar;
    self->test = test;
    self->user = user;
    mgpt_status status = begin_set(self);
    if (status == MGPT_OK) status = predict(self, grammar->root);
    if (status == MGPT_OK) status = close_set(self);
    if (status == MGPT_OK) {
        *parser = self;
    } else {
        mgi_parser_destroy(self);
    }
    return status;
}

void mgi_parser_destroy(mgi_parser *self) {
    if (!self) return;
    mgpt_free(self->items.items);
    mgpt_free(self->sets.items);
    mgpt_free(self);
}

mgpt_status mgi_parser_read(mgi_parser *self, size_t size) {
    while (offset_of(self) < size && mgi_parser_is_alive(self)) MGPT_TRY(scan(self));
    return MGPT_OK;
}

void mgi_parser_rewind(mgi_parser *self, size_t size) {
    self->items.count = set_start(self, size + 1);
    if (size < offset_of(self)) self->sets.count = size + 1;
}

bool mgi_parser_is_alive(const mgi_parser *self) { return set_start(self, offset_of(self)) < self->items.count; }

bool mgi_parser_is_complete(const mgi_parser *self) {
    const size_t root = self->grammar->root;
    return last_set_has(self, (item){(uint32_t)root, 0, (uint32_t)rule_of(self, root).count, 0});
}
