/* Each subschema becomes a rule: a choice among its types, values or alternatives. The grammar thus grows with the
 * schema's text, however often a part is used. It matches one layout of the valid values: a single line, with an
 * object's members in the schema's order and at most one space after a colon or a comma. */
#include "generate/json_schema.h"

#include "core/json.h"
#include "core/sizes.h"

#include <float.h>
#include <math.h>
#include <minigpt/tokenizer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 64,
    MOST_REPEATS = 65535,
    MOST_PATTERN_BYTES = 1 << 20, /* The limit on all the lexemes together. */
    LIST_BYTES = 4 << 10,         /* PCRE2 limits an expression's size and depth, so one lexeme lists this much text. */
    PATH_SIZE = 200
};

/* ---- Lexemes ---- */

/* One character of a string. An escape is never half of a surrogate pair, nor the NUL that many readers refuse. */
#define TAIL "[\\x80-\\xbf]"
#define CHARACTER                                                                                                      \
    "[ !#-\\[\\]-\\x7f]|\\\\(?:[\"\\\\/bfnrt]|u(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4})|[\\xc2-\\xdf]" TAIL              \
    "|(?:\\xe0[\\xa0-\\xbf]|[\\xe1-\\xec\\xee\\xef]" TAIL                                                              \
    "|\\xed[\\x80-\\x9f]|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3]" TAIL "|\\xf4[\\x80-\\x8f])" TAIL ")" TAIL
#define INTEGER "-?(?:0|[1-9]\\d{0,14})"
#define NUMBER INTEGER "(?:\\.\\d{1,15})?(?:[eE][+-]?\\d{1,2})?"

/* Every grammar starts with these rules, in this order. */
enum {
    OPEN_OBJECT_RULE,
    CLOSE_OBJECT_RULE,
    OPEN_ARRAY_RULE,
    CLOSE_ARRAY_RULE,
    COMMA_RULE,
    COLON_RULE,
    QUOTE_RULE,
    CHARACTER_RULE,
    INTEGER_RULE,
    NUMBER_RULE,
    BOOLEAN_RULE,
    NULL_RULE,
    ANY_RULE
};

static const char *const common_lexemes[ANY_RULE] = {
    [OPEN_OBJECT_RULE] = "\\{", [CLOSE_OBJECT_RULE] = "\\}",   [OPEN_ARRAY_RULE] = "\\[",
    [CLOSE_ARRAY_RULE] = "\\]", [COMMA_RULE] = ", ?",          [COLON_RULE] = ": ?",
    [QUOTE_RULE] = "\"",        [CHARACTER_RULE] = CHARACTER,  [INTEGER_RULE] = INTEGER,
    [NUMBER_RULE] = (NUMBER),   [BOOLEAN_RULE] = "true|false", [NULL_RULE] = "null",
};

/* ---- The shapes of JSON ---- */

#define ANY_NUMBER_OF ((mgi_repeats){0, SIZE_MAX})

static size_t define_between(mgi_grammar *grammar, size_t before, size_t inside, mgi_repeats repeats, size_t after) {
    const size_t mark = grammar->pending.count;
    mgi_grammar_push(grammar, before, MGI_EXACTLY_ONE);
    mgi_grammar_push(grammar, inside, repeats);
    mgi_grammar_push(grammar, after, MGI_EXACTLY_ONE);
    return mgi_grammar_define(grammar, MGI_RULE_SEQUENCE, mark);
}

static size_t define_pair(mgi_grammar *grammar, size_t first, size_t second, mgi_repeats seconds) {
    const size_t mark = grammar->pending.count;
    mgi_grammar_push(grammar, first, MGI_EXACTLY_ONE);
    mgi_grammar_push(grammar, second, seconds);
    return mgi_grammar_define(grammar, MGI_RULE_SEQUENCE, mark);
}

static size_t define_string(mgi_grammar *grammar, mgi_repeats length) {
    return define_between(grammar, QUOTE_RULE, CHARACTER_RULE, length, QUOTE_RULE);
}

/* open (element (comma element)*)? close, where `count` bounds the first element and the others together. */
static size_t define_list(mgi_grammar *grammar, size_t open, size_t element, mgi_repeats count, size_t close) {
    const mgi_repeats first = {count.least > 0, count.most > 0};
    const mgi_repeats others = {count.least - first.least, count.most == SIZE_MAX ? SIZE_MAX : count.most - first.most};
    const size_t later = define_pair(grammar, COMMA_RULE, element, MGI_EXACTLY_ONE);
    return define_between(grammar, open, define_pair(grammar, element, later, others), first, close);
}

/* An object whose members have any names. */
static size_t define_map(mgi_grammar *grammar, size_t value) {
    const size_t member =
        define_between(grammar, define_string(grammar, ANY_NUMBER_OF), COLON_RULE, MGI_EXACTLY_ONE, value);
    return define_list(grammar, OPEN_OBJECT_RULE, member, ANY_NUMBER_OF, CLOSE_OBJECT_RULE);
}

static void define_common_rules(mgi_grammar *grammar) {
    for (size_t rule = 0; rule < ANY_RULE; rule++) {
        mgi_pattern_add(mgi_grammar_begin_lexeme(grammar), common_lexemes[rule]);
        mgi_grammar_end_lexeme(grammar);
    }
    mgi_grammar_define(grammar, MGI_RULE_CHOICE, 0); /* It holds the place of ANY_RULE. */
    mgi_grammar_push(grammar, define_map(grammar, ANY_RULE), MGI_EXACTLY_ONE);
    mgi_grammar_push(grammar, define_list(grammar, OPEN_ARRAY_RULE, ANY_RULE, ANY_NUMBER_OF, CLOSE_ARRAY_RULE),
                     MGI_EXACTLY_ONE);
    mgi_grammar_push(grammar, define_string(grammar, ANY_NUMBER_OF), MGI_EXACTLY_ONE);
    for (size_t rule = NUMBER_RULE; rule <= NULL_RULE; rule++) mgi_grammar_push(grammar, rule, MGI_EXACTLY_ONE);
    mgi_grammar_replace(grammar, ANY_RULE, mgi_grammar_define(grammar, MGI_RULE_CHOICE, 0));
}

/* ---- Keywords ---- */

typedef enum value_type { OBJECT, ARRAY, STRING, NUMBER_TYPE, INTEGER_TYPE, BOOLEAN, NULL_TYPE, TYPE_COUNT } value_type;

static const char *const type_names[] = {"object", "array", "string", "number", "integer", "boolean", "null", NULL};

/* The keywords that bound each type. */
static const char *const type_keywords[TYPE_COUNT][5] = {
    [OBJECT] = {"properties", "required", "additionalProperties"},
    [ARRAY] = {"items", "minItems", "maxItems"},
    [STRING] = {"minLength", "maxLength"},
    [NUMBER_TYPE] = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"},
};

/* Each of these says by itself what the value is. */
static const char *const sole_keywords[] = {"$ref", "anyOf", "enum", "const", NULL};

static const char *const annotations[] = {"title",     "description", "default", "examples", "deprecated",  "readOnly",
                                          "writeOnly", "$comment",    "$schema", "$defs",    "definitions", NULL};

/* The index of `word`, or that of the NULL which ends the list. */
static size_t index_of(const char *const *words, const char *word) {
    size_t index = 0;
    while (words[index] && strcmp(words[index], word) != 0) index++;
    return index;
}

static bool is_among(const char *const *words, const char *word) { return words[index_of(words, word)] != NULL; }

/* ---- The translator ---- */

typedef struct reference {
    const json_t *target;
    size_t rule; /* 0 while the target is being translated. */
} reference;

typedef struct translator {
    json_t *root;
    mgpt_context *context;
    mgi_grammar *grammar;
    mgi_array references;
    size_t depth;
    char path[PATH_SIZE]; /* Where in the schema it is, for messages: "/properties/age". */
} translator;

#define FAIL_AT(self, status, format, ...) MGPT_FAIL(status, "in the schema at #%s, " format, (self)->path, __VA_ARGS__)

static mgpt_status wrong(const translator *self, const char *keyword, const char *rule) {
    return FAIL_AT(self, MGPT_ERROR_FORMAT, "\"%s\" must be %s", keyword, rule);
}

static mgpt_status impossible(const translator *self, const char *reason) {
    return FAIL_AT(self, MGPT_ERROR_FORMAT, "no value is valid: %s", reason);
}

/* Adds an alternative to the subschema that is being translated. */
static mgpt_status offer(translator *self, size_t rule) {
    if (self->grammar->lexemes.text.count > MOST_PATTERN_BYTES) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED,
                         "the schema is too large: its names, values and bounds make over %d MiB of patterns",
                         MOST_PATTERN_BYTES >> 20);
    }
    mgi_grammar_push(self->grammar, rule, MGI_EXACTLY_ONE);
    return self->grammar->lexemes.status;
}

static mgpt_status translate(translator *self, json_t *schema, size_t *rule);

/* Translates the subschema under `keyword`, and under `name` within that unless it is NULL. */
static mgpt_status translate_part(translator *self, json_t *schema, const char *keyword, const char *name,
                                  size_t *rule) {
    const size_t length = strlen(self->path);
    snprintf(self->path + length, PATH_SIZE - length, "/%s%s%s", keyword, name ? "/" : "", name ? name : "");
    const mgpt_status status = translate(self, schema ? schema : json_true(), rule);
    self->path[length] = '\0';
    return status;
}

/* Gives `value` in JSON, with as few digits as give its numbers back. Free the text with mgpt_free. */
static mgpt_status spell_value(mgpt_context *context, const json_t *value, char **text) {
    for (size_t digits = 15;; digits++) {
        MGPT_TRY(mgi_json_print(context, value, JSON_REAL_PRECISION(digits), text));
        json_t *again = json_loads(*text, JSON_DECODE_ANY, NULL);
        const bool is_exact = digits == 17 || json_equal(again, value);
        json_decref(again);
        if (is_exact) return MGPT_OK;
        mgpt_free(*text);
        *text = NULL;
    }
}

/* ---- Repeats ---- */

/* A count above the limit is read as one more than the limit, which for an upper bound only makes it stricter. */
static mgpt_status read_count(const translator *self, const json_t *schema, const char *keyword, size_t *count) {
    const json_t *value = json_object_get(schema, keyword);
    if (!value) return MGPT_OK;
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number != floor(number)) {
        return wrong(self, keyword, "a whole number, 0 or more");
    }
    *count = (size_t)fmin(number, MOST_REPEATS + 1);
    return MGPT_OK;
}

static mgpt_status read_repeats(const translator *self, const json_t *schema, const char *least, const char *most,
                                mgi_repeats *counts) {
    *counts = ANY_NUMBER_OF;
    MGPT_TRY(read_count(self, schema, least, &counts->least));
    MGPT_TRY(read_count(self, schema, most, &counts->most));
    if (counts->least > MOST_REPEATS) {
        return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "\"%s\" is above the limit of %d", least, MOST_REPEATS);
    }
    return counts->least <= counts->most ? MGPT_OK : impossible(self, "the least size is above the greatest");
}

/* ---- Types ---- */

static mgpt_status add_string(translator *self, const json_t *schema) {
    mgi_repeats length;
    MGPT_TRY(read_repeats(self, schema, "minLength", "maxLength", &length));
    return offer(self, define_string(self->grammar, length));
}

static mgpt_status add_number(translator *self, const json_t *schema, bool whole) {
    double low = -INFINITY, high = INFINITY;
    for (size_t i = 0; type_keywords[NUMBER_TYPE][i]; i++) {
        const json_t *value = json_object_get(schema, type_keywords[NUMBER_TYPE][i]);
        if (!value) continue;
        if (!json_is_number(value)) return wrong(self, type_keywords[NUMBER_TYPE][i], "a number");
        const bool is_low = i % 2 == 0, is_exclusive = i >= 2;
        double bound = json_number_value(value);
        /* DBL_MIN stands for the double next to 0, which a host that flushes denormals would take for 0. */
        if (is_exclusive)
            bound = bound == 0 ? (is_low ? DBL_MIN : -DBL_MIN) : nextafter(bound, is_low ? DBL_MAX : -DBL_MAX);
        if (is_low) low = fmax(low, bound);
        if (!is_low) high = fmin(high, bound);
    }
    if (low == -INFINITY && high == INFINITY) return offer(self, whole ? INTEGER_RULE : NUMBER_RULE);
    if (mgi_pattern_add_range(mgi_grammar_begin_lexeme(self->grammar), low, high, whole))
        return offer(self, mgi_grammar_end_lexeme(self->grammar));
    return FAIL_AT(self, MGPT_ERROR_FORMAT, "no %s of at most %d digits lies within the bounds",
                   whole ? "integer" : "number", MGI_NUMBER_DIGITS);
}

static mgpt_status add_array(translator *self, const json_t *schema) {
    mgi_repeats items;
    size_t item = ANY_RULE;
    MGPT_TRY(read_repeats(self, schema, "minItems", "maxItems", &items));
    if (items.most > 0) MGPT_TRY(translate_part(self, json_object_get(schema, "items"), "items", NULL, &item));
    return offer(self, define_list(self->grammar, OPEN_ARRAY_RULE, item, items, CLOSE_ARRAY_RULE));
}

static mgpt_status push_member(mgi_grammar *grammar, const char *name, size_t value, bool is_required) {
    json_t *key = json_string(name);
    mgi_pattern *pattern = mgi_grammar_begin_lexeme(grammar);
    /* A comma comes before every member but the one that follows the brace. No value ends with an opening brace. */
    mgi_pattern_add(pattern, "(?:(?<=\\{)|(?<!\\{), ?)");
    char *text = NULL;
    const mgpt_status status =
        key ? spell_value(pattern->context, key, &text) : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    if (status == MGPT_OK) mgi_pattern_add_literal(pattern, text, strlen(text));
    mgpt_free(text);
    json_decref(key);
    const size_t member = define_between(grammar, mgi_grammar_end_lexeme(grammar), COLON_RULE, MGI_EXACTLY_ONE, value);
    mgi_grammar_push(grammar, member, (mgi_repeats){is_required, 1});
    return status;
}

/* `required` is the set of those names, as an object, and loses each one that has a property. Members that are not
 * among the properties appear only where they are required, or where the schema names none. */
static mgpt_status add_members(translator *self, json_t *schema, json_t *required) {
    json_t *properties = json_object_get(schema, "properties"), *part;
    json_t *additional = json_object_get(schema, "additionalProperties");
    const char *name;
    size_t value;
    if (properties && !json_is_object(properties)) return wrong(self, "properties", "an object");
    if (json_object_size(properties) + json_object_size(required) == 0 && !json_is_false(additional)) {
        MGPT_TRY(translate_part(self, additional, "additionalProperties", NULL, &value));
        return offer(self, define_map(self->grammar, value));
    }
    const size_t mark = self->grammar->pending.count;
    mgi_grammar_push(self->grammar, OPEN_OBJECT_RULE, MGI_EXACTLY_ONE);
    json_object_foreach(properties, name, part) {
        const bool is_required = json_object_del(required, name) == 0;
        if (json_is_false(part) && !is_required) continue;
        MGPT_TRY(translate_part(self, part, "properties", name, &value));
        MGPT_TRY(push_member(self->grammar, name, value, is_required));
    }
    if (json_object_size(required) > 0) {
        if (json_is_false(additional)) return impossible(self, "a required name is not among the properties");
        MGPT_TRY(translate_part(self, additional, "additionalProperties", NULL, &value));
        json_object_foreach(required, name, part) MGPT_TRY(push_member(self->grammar, name, value, true));
    }
    mgi_grammar_push(self->grammar, CLOSE_OBJECT_RULE, MGI_EXACTLY_ONE);
    return offer(self, mgi_grammar_define(self->grammar, MGI_RULE_SEQUENCE, mark));
}

static mgpt_status add_object(translator *self, json_t *schema) {
    const json_t *names = json_object_get(schema, "required");
    if (names && !json_is_array(names)) return wrong(self, "required", "an array of names");
    json_t *required = json_object();
    mgpt_status status = required ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    for (size_t i = 0; i < json_array_size(names) && status == MGPT_OK; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        status = name ? mgi_json_set(required, name, json_true()) : wrong(self, "required", "an array of names");
    }
    if (status == MGPT_OK) status = add_members(self, schema, required);
    json_decref(required);
    return status;
}

/* Sets a bit for each type that "type" names. */
static mgpt_status read_types(const translator *self, const json_t *schema, unsigned *types) {
    const json_t *given = json_object_get(schema, "type");
    const size_t count = json_is_array(given) ? size_max(json_array_size(given), 1) : given != NULL;
    *types = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = json_string_value(json_is_array(given) ? json_array_get(given, i) : given);
        if (!name || !is_among(type_names, name)) {
            return wrong(self, "type", "object, array, string, number, integer, boolean or null, or an array of these");
        }
        *types |= 1U << index_of(type_names, name);
    }
    return MGPT_OK;
}

/* With no "type", the value has the types that the keywords speak of, or else is anything. */
static mgpt_status add_types(translator *self, json_t *schema, unsigned types) {
    for (size_t type = 0; type < TYPE_COUNT && !json_object_get(schema, "type"); type++) {
        for (const char *const *keyword = type_keywords[type]; *keyword; keyword++) {
            if (json_object_get(schema, *keyword)) types |= 1U << type;
        }
    }
    if (types == 0) return offer(self, ANY_RULE);
    for (value_type type = OBJECT; type < TYPE_COUNT; type++) {
        if (!(types >> type & 1)) continue;
        if (type == OBJECT) MGPT_TRY(add_object(self, schema));
        if (type == ARRAY) MGPT_TRY(add_array(self, schema));
        if (type == STRING) MGPT_TRY(add_string(self, schema));
        if (type == NUMBER_TYPE || type == INTEGER_TYPE) MGPT_TRY(add_number(self, schema, type == INTEGER_TYPE));
        if (type == BOOLEAN) MGPT_TRY(offer(self, BOOLEAN_RULE));
        if (type == NULL_TYPE) MGPT_TRY(offer(self, NULL_RULE));
    }
    return MGPT_OK;
}

/* ---- Lists of values and of schemas, and references ---- */

static unsigned types_of(const json_t *value) {
    if (json_is_number(value)) {
        const double number = json_number_value(value);
        return 1U << NUMBER_TYPE | (number == floor(number) ? 1U << INTEGER_TYPE : 0);
    }
    return 1U << (json_is_object(value)    ? OBJECT
                  : json_is_array(value)   ? ARRAY
                  : json_is_string(value)  ? STRING
                  : json_is_boolean(value) ? BOOLEAN
                                           : NULL_TYPE);
}

static int compare_texts(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* In sorted order, a value's first bytes rule out all the lexemes but one or two. */
static mgpt_status offer_texts(translator *self, char **texts, size_t count) {
    if (count == 0) return impossible(self, "none is listed that fits the other keywords");
    qsort(texts, count, sizeof *texts, compare_texts);
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (size_t bytes = 0; end < count && bytes <= LIST_BYTES; end++) bytes += strlen(texts[end]);
        mgi_pattern_add_any_of(mgi_grammar_begin_lexeme(self->grammar), texts + start, end - start);
        MGPT_TRY(offer(self, mgi_grammar_end_lexeme(self->grammar)));
    }
    return MGPT_OK;
}

static mgpt_status add_values(translator *self, const json_t *schema, unsigned types) {
    const json_t *list = json_object_get(schema, "enum"), *only = json_object_get(schema, "const");
    if (list && !json_is_array(list)) return wrong(self, "enum", "an array");
    const size_t listed = list ? json_array_size(list) : 1;
    char **texts = mgpt_allocate(self->context, listed, sizeof *texts);
    if (!texts) return MGPT_ERROR_MEMORY;
    size_t count = 0;
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < listed && status == MGPT_OK; i++) {
        const json_t *value = list ? json_array_get(list, i) : only;
        if ((types && !(types & types_of(value))) || (only && !json_equal(only, value))) continue;
        status = spell_value(self->context, value, &texts[count++]);
    }
    if (status == MGPT_OK) status = offer_texts(self, texts, count);
    for (size_t i = 0; i < count; i++) mgpt_free(texts[i]);
    mgpt_free(texts);
    return status;
}

static mgpt_status add_alternatives(translator *self, const json_t *list) {
    if (json_array_size(list) == 0) return wrong(self, "anyOf", "an array of at least one schema");
    for (size_t i = 0, rule; i < json_array_size(list); i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        MGPT_TRY(translate_part(self, json_array_get(list, i), "anyOf", name, &rule));
        MGPT_TRY(offer(self, rule));
    }
    return MGPT_OK;
}

/* Follows a JSON pointer such as "/$defs/a~1b", in which ~0 stands for ~, ~1 for /, and %20 for a space. */
static json_t *follow_pointer(json_t *value, const char *pointer) {
    while (value && *pointer == '/') {
        char name[PATH_SIZE];
        size_t size = 0;
        for (pointer++; *pointer && *pointer != '/' && size + 1 < sizeof name; size++) {
            name[size] = *pointer++;
            if (name[size] == '~' && (*pointer == '0' || *pointer == '1')) {
                name[size] = *pointer++ == '0' ? '~' : '/';
            } else if (name[size] == '%' && pointer[0] && pointer[1]) {
                name[size] = (char)strtol((char[]){pointer[0], pointer[1], '\0'}, NULL, 16);
                pointer += 2;
            }
        }
        name[size] = '\0';
        const bool is_index = json_is_array(value) && size > 0 && strspn(name, "0123456789") == size;
        value = is_index ? json_array_get(value, strtoul(name, NULL, 10)) : json_object_get(value, name);
    }
    return *pointer ? NULL : value;
}

static mgpt_status add_reference(translator *self, const char *address) {
    if (!address) return wrong(self, "$ref", "a string");
    if (address[0] != '#') {
        return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "\"$ref\" leads outside the schema, to \"%s\"", address);
    }
    json_t *target = follow_pointer(self->root, address + 1);
    if (!target) return FAIL_AT(self, MGPT_ERROR_FORMAT, "\"$ref\" leads to \"%s\", which is not there", address);
    size_t index = 0, rule;
    while (index < self->references.count && ((reference *)self->references.items)[index].target != target) index++;
    if (index == self->references.count) {
        MGPT_TRY(mgi_array_append(self->context, &self->references, &(reference){target, 0}, 1, sizeof(reference)));
        MGPT_TRY(translate_part(self, target, "$ref", NULL, &rule));
        ((reference *)self->references.items)[index].rule = rule;
    }
    rule = ((reference *)self->references.items)[index].rule;
    if (rule == 0) return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "the \"$ref\" to \"%s\" is recursive", address);
    return offer(self, rule);
}

/* ---- A whole subschema ---- */

/* A keyword that was ignored would let invalid answers through, so any that cannot be obeyed is refused. */
static mgpt_status check_keywords(const translator *self, json_t *schema) {
    const char *const *sole = sole_keywords, *keyword;
    while (*sole && !json_object_get(schema, *sole)) sole++;
    const bool lists_values = json_object_get(schema, "enum") || json_object_get(schema, "const");
    json_t *value;
    json_object_foreach(schema, keyword, value) {
        /* Below the root, an $id would change what references mean. */
        if (is_among(annotations, keyword) || (schema == self->root && strcmp(keyword, "$id") == 0)) continue;
        bool is_known = is_among(sole_keywords, keyword) || strcmp(keyword, "type") == 0;
        for (size_t type = 0; type < TYPE_COUNT; type++) is_known |= is_among(type_keywords[type], keyword);
        if (!is_known) return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "the keyword \"%s\" is not supported", keyword);
        if (!*sole || strcmp(keyword, *sole) == 0) continue;
        static const char *const value_keywords[] = {"enum", "const", "type", NULL};
        if (lists_values && is_among(value_keywords, *sole) && is_among(value_keywords, keyword)) continue;
        return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "the keyword \"%s\" is not supported beside \"%s\"", keyword,
                       *sole);
    }
    return MGPT_OK;
}

static mgpt_status add_schema(translator *self, json_t *schema) {
    unsigned types;
    MGPT_TRY(check_keywords(self, schema));
    MGPT_TRY(read_types(self, schema, &types));
    const json_t *address = json_object_get(schema, "$ref"), *alternatives = json_object_get(schema, "anyOf");
    if (address) return add_reference(self, json_string_value(address));
    if (alternatives) return add_alternatives(self, alternatives);
    if (json_object_get(schema, "enum") || json_object_get(schema, "const")) return add_values(self, schema, types);
    return add_types(self, schema, types);
}

static mgpt_status translate(translator *self, json_t *schema, size_t *rule) {
    if (json_is_false(schema)) return impossible(self, "the schema is false");
    if (!json_is_object(schema) && !json_is_true(schema)) {
        return FAIL_AT(self, MGPT_ERROR_FORMAT, "%s", "a schema must be an object");
    }
    if (self->depth == DEEPEST) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the schema is nested more than %d deep", DEEPEST);
    }
    const size_t mark = self->grammar->pending.count;
    self->depth++;
    MGPT_TRY(add_schema(self, schema));
    self->depth--;
    *rule = mgi_grammar_define(self->grammar, MGI_RULE_CHOICE, mark);
    return self->grammar->lexemes.status;
}

mgpt_status mgi_json_schema_to_grammar(mgpt_context *context, mgpt_bytes schema, mgi_grammar *grammar) {
    translator self = {.context = context, .grammar = grammar};
    *grammar = (mgi_grammar){.lexemes.context = context};
    MGPT_TRY(mgi_json_parse(context, schema, "the schema", &self.root));
    define_common_rules(grammar);
    const mgpt_status status = translate(&self, self.root, &grammar->root);
    json_decref(self.root);
    mgpt_free(self.references.items);
    return status;
}
