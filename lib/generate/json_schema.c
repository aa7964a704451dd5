/* Each subschema becomes a numbered group in a DEFINE block, which others call as (?N). The pattern thus grows with the
 * schema's text, however often a part is used. It matches one layout of the valid values: a single line, with an
 * object's members in the schema's order and at most one space after a colon or a comma. */
#include "generate/json_schema.h"

#include "core/json.h"
#include "core/sizes.h"
#include "generate/pattern.h"

#include <float.h>
#include <math.h>
#include <minigpt/tokenizer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 64, MOST_REPEATS = 65535, LONGEST_PATTERN = 1 << 20, PATH_SIZE = 200 };

/* ---- The groups that every pattern starts with ---- */

/* What a string may hold. An escape is never half of a surrogate pair, nor the NUL that many readers refuse. */
#define PLAIN "[ !#-\\[\\]-\\x7f]"
#define TAIL "[\\x80-\\xbf]"
#define NOT_PLAIN                                                                                                      \
    "\\\\(?:[\"\\\\/bfnrt]|u(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4})|[\\xc2-\\xdf]" TAIL "|(?:\\xe0[\\xa0-\\xbf]|"       \
    "[\\xe1-\\xec\\xee\\xef]" TAIL "|\\xed[\\x80-\\x9f]|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3]" TAIL                      \
    "|\\xf4[\\x80-\\x8f])" TAIL ")" TAIL
#define INTEGER "-?(?:0|[1-9]\\d{0,14})"
#define NUMBER INTEGER "(?:\\.\\d{1,15})?(?:[eE][+-]?\\d{1,2})?"

enum { CHARACTER_GROUP = 1, STRING_GROUP, ANY_GROUP };

static const char prelude[] = "(?(DEFINE)"
                              "(" PLAIN "|" NOT_PLAIN ")"
                              "(\"(?:" PLAIN "++|" NOT_PLAIN ")*+\")"
                              "((?>(?2)|" NUMBER "|true|false|null|\\[(?:(?3)(?:, ?(?3))*+)?+\\]|"
                              "\\{(?:(?2): ?(?3)(?:, ?(?2): ?(?3))*+)?+\\}))";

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
    size_t group; /* 0 while the target is being translated. */
} reference;

typedef struct translator {
    json_t *root;
    mgi_pattern groups;
    size_t group_count;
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

/* Makes a group of `body`, whose text it frees. */
static mgpt_status define_group(translator *self, mgi_pattern *body, size_t *group) {
    mgi_pattern_add(&self->groups, "(");
    mgi_pattern_add_bytes(&self->groups, body->text.items, body->text.count);
    mgi_pattern_add(&self->groups, ")");
    mgpt_free(body->text.items);
    *group = ++self->group_count;
    MGPT_TRY(body->status);
    if (self->groups.text.count <= LONGEST_PATTERN) return self->groups.status;
    return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the schema is too large for PCRE2");
}

static mgpt_status translate(translator *self, json_t *schema, size_t *group);

/* Translates the subschema under `keyword`, and under `name` within that unless it is NULL. */
static mgpt_status translate_part(translator *self, json_t *schema, const char *keyword, const char *name,
                                  size_t *group) {
    const size_t length = strlen(self->path);
    snprintf(self->path + length, PATH_SIZE - length, "/%s%s%s", keyword, name ? "/" : "", name ? name : "");
    const mgpt_status status = translate(self, schema ? schema : json_true(), group);
    self->path[length] = '\0';
    return status;
}

/* Adds what matches `value` in JSON, with as few digits as give its numbers back. */
static mgpt_status add_value(const json_t *value, mgi_pattern *body) {
    for (size_t digits = 15;; digits++) {
        char *text = NULL;
        MGPT_TRY(mgi_json_print(body->context, value, JSON_REAL_PRECISION(digits), &text));
        json_t *again = json_loads(text, JSON_DECODE_ANY, NULL);
        const bool is_exact = digits == 17 || json_equal(again, value);
        if (is_exact) mgi_pattern_add_literal(body, text, strlen(text));
        json_decref(again);
        mgpt_free(text);
        if (is_exact) return MGPT_OK;
    }
}

/* ---- Repeats ---- */

typedef struct repeats {
    size_t least, most; /* `most` is SIZE_MAX for no bound. */
} repeats;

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
                                repeats *counts) {
    *counts = (repeats){0, SIZE_MAX};
    MGPT_TRY(read_count(self, schema, least, &counts->least));
    MGPT_TRY(read_count(self, schema, most, &counts->most));
    if (counts->least > MOST_REPEATS) {
        return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "\"%s\" is above the limit of %d", least, MOST_REPEATS);
    }
    return counts->least <= counts->most ? MGPT_OK : impossible(self, "the least size is above the greatest");
}

/* Adds exactly `count` units, given the groups that match 1, 2, 4, ... of them. */
static void add_exactly(const size_t *powers, size_t count, mgi_pattern *body) {
    for (size_t bit = 0; count >> bit; bit++) {
        if (count >> bit & 1) mgi_pattern_format(body, "(?%zu)", powers[bit]);
    }
}

/* PCRE2 compiles (...){0,1000} as a thousand copies, so counts are made of powers of two instead. The optional part is
 * runs of 1, 2, 4, ... units and one run of what is left. Taking each run if it fits, that one first and then from the
 * longest down, reaches every count with no backtracking. */
static mgpt_status add_repeats(translator *self, size_t unit, repeats counts, mgi_pattern *body) {
    const size_t optional = counts.most == SIZE_MAX ? 0 : counts.most - counts.least;
    size_t powers[32] = {unit}, bits = 0;
    for (size_t bit = 1; size_max(counts.least, optional) >> bit; bit++) {
        mgi_pattern twice = {.context = body->context};
        mgi_pattern_format(&twice, "(?%zu)(?%zu)", powers[bit - 1], powers[bit - 1]);
        MGPT_TRY(define_group(self, &twice, &powers[bit]));
    }
    add_exactly(powers, counts.least, body);
    if (counts.most == SIZE_MAX) mgi_pattern_format(body, "(?:(?%zu))*+", unit);
    if (optional == 0) return MGPT_OK;
    while (optional >> (bits + 1)) bits++;
    mgi_pattern_add(body, "(?:");
    add_exactly(powers, optional - (((size_t)1 << bits) - 1), body);
    mgi_pattern_add(body, ")?+");
    while (bits > 0) mgi_pattern_format(body, "(?:(?%zu))?+", powers[--bits]);
    return MGPT_OK;
}

/* ---- Types ---- */

static mgpt_status add_string(translator *self, const json_t *schema, mgi_pattern *body) {
    repeats length;
    MGPT_TRY(read_repeats(self, schema, "minLength", "maxLength", &length));
    if (length.least == 0 && length.most == SIZE_MAX) {
        mgi_pattern_format(body, "(?%d)", STRING_GROUP);
        return MGPT_OK;
    }
    mgi_pattern_add(body, "\"");
    MGPT_TRY(add_repeats(self, CHARACTER_GROUP, length, body));
    mgi_pattern_add(body, "\"");
    return MGPT_OK;
}

static mgpt_status add_number(const translator *self, const json_t *schema, bool whole, mgi_pattern *body) {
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
    if (low == -INFINITY && high == INFINITY) {
        mgi_pattern_add(body, whole ? INTEGER : NUMBER);
        return MGPT_OK;
    }
    if (mgi_pattern_add_range(body, low, high, whole)) return MGPT_OK;
    return FAIL_AT(self, MGPT_ERROR_FORMAT, "no %s of at most %d digits lies within the bounds",
                   whole ? "integer" : "number", MGI_NUMBER_DIGITS);
}

static mgpt_status add_array(translator *self, const json_t *schema, mgi_pattern *body) {
    repeats items;
    MGPT_TRY(read_repeats(self, schema, "minItems", "maxItems", &items));
    mgi_pattern_add(body, "\\[");
    if (items.most > 0) {
        size_t item, later_item;
        MGPT_TRY(translate_part(self, json_object_get(schema, "items"), "items", NULL, &item));
        mgi_pattern later = {.context = body->context};
        mgi_pattern_format(&later, ", ?(?%zu)", item);
        MGPT_TRY(define_group(self, &later, &later_item));
        const repeats others = {items.least - (items.least > 0), items.most - (items.most < SIZE_MAX)};
        mgi_pattern_format(body, "(?:(?%zu)", item);
        MGPT_TRY(add_repeats(self, later_item, others, body));
        mgi_pattern_add(body, items.least > 0 ? ")" : ")?+");
    }
    mgi_pattern_add(body, "\\]");
    return MGPT_OK;
}

/* A comma comes before every member but the one that follows the brace. No value ends with an opening brace. */
#define BEFORE_MEMBER "(?:(?:(?<=\\{)|(?<!\\{), ?)"

static mgpt_status add_member(const char *name, size_t group, bool is_required, mgi_pattern *body) {
    json_t *key = json_string(name);
    mgi_pattern_add(body, BEFORE_MEMBER);
    const mgpt_status status = key ? add_value(key, body) : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    mgi_pattern_format(body, ": ?(?%zu))%s", group, is_required ? "" : "?+");
    json_decref(key);
    return status;
}

/* `required` is the set of those names, as an object, and loses each one that has a property. */
static mgpt_status add_members(translator *self, json_t *schema, json_t *required, mgi_pattern *body) {
    json_t *properties = json_object_get(schema, "properties"), *part;
    json_t *additional = json_object_get(schema, "additionalProperties");
    const char *name;
    size_t group;
    if (properties && !json_is_object(properties)) return wrong(self, "properties", "an object");
    const bool names_members = json_object_size(properties) + json_object_size(required) > 0;
    json_object_foreach(properties, name, part) {
        const bool is_required = json_object_del(required, name) == 0;
        if (json_is_false(part) && !is_required) continue;
        MGPT_TRY(translate_part(self, part, "properties", name, &group));
        MGPT_TRY(add_member(name, group, is_required, body));
    }
    /* Other members appear only where they are required, or where the schema names none. */
    if (json_object_size(required) == 0 && (names_members || json_is_false(additional))) return MGPT_OK;
    if (json_is_false(additional)) return impossible(self, "a required name is not among the properties");
    MGPT_TRY(translate_part(self, additional, "additionalProperties", NULL, &group));
    json_object_foreach(required, name, part) MGPT_TRY(add_member(name, group, true, body));
    if (names_members) return MGPT_OK;
    mgi_pattern_add(body, BEFORE_MEMBER);
    mgi_pattern_format(body, "(?%d): ?(?%zu))*+", STRING_GROUP, group);
    return MGPT_OK;
}

static mgpt_status add_object(translator *self, json_t *schema, mgi_pattern *body) {
    const json_t *names = json_object_get(schema, "required");
    if (names && !json_is_array(names)) return wrong(self, "required", "an array of names");
    json_t *required = json_object();
    mgpt_status status = required ? MGPT_OK : MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    for (size_t i = 0; i < json_array_size(names) && status == MGPT_OK; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        status = name ? mgi_json_set(required, name, json_true()) : wrong(self, "required", "an array of names");
    }
    mgi_pattern_add(body, "\\{");
    if (status == MGPT_OK) status = add_members(self, schema, required, body);
    mgi_pattern_add(body, "\\}");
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
static mgpt_status add_types(translator *self, json_t *schema, unsigned types, mgi_pattern *body) {
    for (size_t type = 0; type < TYPE_COUNT && !json_object_get(schema, "type"); type++) {
        for (const char *const *keyword = type_keywords[type]; *keyword; keyword++) {
            if (json_object_get(schema, *keyword)) types |= 1U << type;
        }
    }
    if (types == 0) mgi_pattern_format(body, "(?%d)", ANY_GROUP);
    for (value_type type = OBJECT; type < TYPE_COUNT; type++) {
        if (!(types >> type & 1)) continue;
        if (types & ((1U << type) - 1)) mgi_pattern_add(body, "|");
        if (type == OBJECT) MGPT_TRY(add_object(self, schema, body));
        if (type == ARRAY) MGPT_TRY(add_array(self, schema, body));
        if (type == STRING) MGPT_TRY(add_string(self, schema, body));
        if (type == NUMBER_TYPE || type == INTEGER_TYPE) MGPT_TRY(add_number(self, schema, type == INTEGER_TYPE, body));
        if (type == BOOLEAN) mgi_pattern_add(body, "true|false");
        if (type == NULL_TYPE) mgi_pattern_add(body, "null");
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

static mgpt_status add_values(const translator *self, const json_t *schema, unsigned types, mgi_pattern *body) {
    const json_t *list = json_object_get(schema, "enum"), *only = json_object_get(schema, "const");
    if (list && !json_is_array(list)) return wrong(self, "enum", "an array");
    size_t added = 0;
    for (size_t i = 0; i < (list ? json_array_size(list) : 1); i++) {
        const json_t *value = list ? json_array_get(list, i) : only;
        if ((types && !(types & types_of(value))) || (only && !json_equal(only, value))) continue;
        if (added++) mgi_pattern_add(body, "|");
        MGPT_TRY(add_value(value, body));
    }
    return added ? MGPT_OK : impossible(self, "none is listed that fits the other keywords");
}

static mgpt_status add_alternatives(translator *self, const json_t *list, mgi_pattern *body) {
    if (json_array_size(list) == 0) return wrong(self, "anyOf", "an array of at least one schema");
    for (size_t i = 0, group; i < json_array_size(list); i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        MGPT_TRY(translate_part(self, json_array_get(list, i), "anyOf", name, &group));
        mgi_pattern_format(body, "%s(?%zu)", i ? "|" : "", group);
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

static mgpt_status add_reference(translator *self, const char *address, mgi_pattern *body) {
    if (!address) return wrong(self, "$ref", "a string");
    if (address[0] != '#') {
        return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "\"$ref\" leads outside the schema, to \"%s\"", address);
    }
    json_t *target = follow_pointer(self->root, address + 1);
    if (!target) return FAIL_AT(self, MGPT_ERROR_FORMAT, "\"$ref\" leads to \"%s\", which is not there", address);
    size_t index = 0, group;
    while (index < self->references.count && ((reference *)self->references.items)[index].target != target) index++;
    if (index == self->references.count) {
        MGPT_TRY(mgi_array_append(body->context, &self->references, &(reference){target, 0}, 1, sizeof(reference)));
        MGPT_TRY(translate_part(self, target, "$ref", NULL, &group));
        ((reference *)self->references.items)[index].group = group;
    }
    group = ((reference *)self->references.items)[index].group;
    if (group == 0) return FAIL_AT(self, MGPT_ERROR_UNSUPPORTED, "the \"$ref\" to \"%s\" is recursive", address);
    mgi_pattern_format(body, "(?%zu)", group);
    return MGPT_OK;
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

static mgpt_status add_schema(translator *self, json_t *schema, mgi_pattern *body) {
    unsigned types;
    MGPT_TRY(check_keywords(self, schema));
    MGPT_TRY(read_types(self, schema, &types));
    const json_t *address = json_object_get(schema, "$ref"), *alternatives = json_object_get(schema, "anyOf");
    if (address) return add_reference(self, json_string_value(address), body);
    if (alternatives) return add_alternatives(self, alternatives, body);
    if (json_object_get(schema, "enum") || json_object_get(schema, "const"))
        return add_values(self, schema, types, body);
    return add_types(self, schema, types, body);
}

static mgpt_status translate(translator *self, json_t *schema, size_t *group) {
    if (json_is_false(schema)) return impossible(self, "the schema is false");
    if (!json_is_object(schema) && !json_is_true(schema)) {
        return FAIL_AT(self, MGPT_ERROR_FORMAT, "%s", "a schema must be an object");
    }
    if (self->depth == DEEPEST) {
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the schema is nested more than %d deep", DEEPEST);
    }
    /* A value is matched up to what follows it, and then never tried another way: matching stays near linear. */
    mgi_pattern body = {.context = self->groups.context};
    mgi_pattern_add(&body, "(?>(?:");
    self->depth++;
    const mgpt_status status = add_schema(self, schema, &body);
    self->depth--;
    mgi_pattern_add(&body, ")(?=[,\\]}]|\\z))");
    if (status == MGPT_OK) return define_group(self, &body, group);
    mgpt_free(body.text.items);
    return status;
}

mgpt_status mgi_json_schema_to_pattern(mgpt_context *context, mgpt_bytes schema, mgi_array *pattern) {
    const size_t mark = mgpt_utf8_bom_size(schema.data, schema.size);
    translator self = {.groups.context = context, .group_count = ANY_GROUP};
    MGPT_TRY(mgi_json_parse(context, (mgpt_bytes){(const char *)schema.data + mark, schema.size - mark}, "the schema",
                            &self.root));
    mgi_pattern_add(&self.groups, prelude);
    size_t group = 0;
    const mgpt_status status = translate(&self, self.root, &group);
    mgi_pattern_format(&self.groups, ")(?%zu)\\z", group);
    json_decref(self.root);
    mgpt_free(self.references.items);
    *pattern = self.groups.text;
    return status == MGPT_OK ? self.groups.status : status;
}
