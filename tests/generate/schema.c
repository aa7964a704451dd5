/* JSON under random schemas, checked by a validator that shares nothing with the library's patterns. */
#include "models.h"
#include "support/allocator.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Gives BPE tokens that cross the joints of JSON, as a real vocabulary has. */
#define SAMPLE "{\"a\": [1, -20, 3.5], \"b\": {\"é\": \"日本\"}, \"c\": [true, false, null, \"\\n\", [], {}]} "

/* ---- The validator ---- */

static double bound(const json_t *schema, const char *keyword, double otherwise) {
    const json_t *value = json_object_get(schema, keyword);
    return value ? json_number_value(value) : otherwise;
}

static bool is_within(const json_t *schema, const char *least, const char *most, double value) {
    return value >= bound(schema, least, -INFINITY) && value <= bound(schema, most, INFINITY);
}

static bool has_type(const json_t *value, const json_t *type) {
    if (!type) return true;
    for (size_t i = 0; i < json_array_size(type); i++) {
        if (has_type(value, json_array_get(type, i))) return true;
    }
    if (json_is_array(type)) return false;
    static const char *const names[] = {"object", "array", "string", "integer", "number", "boolean", "boolean", "null"};
    return strcmp(json_string_value(type), names[json_typeof(value)]) == 0 ||
           (json_is_integer(value) && strcmp(json_string_value(type), "number") == 0);
}

static bool is_valid(json_t *value, const json_t *schema, const json_t *root);

static bool has_valid_members(json_t *value, const json_t *schema, const json_t *root) {
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        if (!json_object_get(value, json_string_value(json_array_get(required, i)))) return false;
    }
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member) {
        const json_t *own = json_object_get(json_object_get(schema, "properties"), name);
        if (!is_valid(member, own ? own : json_object_get(schema, "additionalProperties"), root)) return false;
    }
    return true;
}

static bool is_valid(json_t *value, const json_t *schema, const json_t *root) {
    if (json_is_false(schema) || !has_type(value, json_object_get(schema, "type"))) return false;
    if (json_object_get(schema, "$ref"))
        return is_valid(value, json_object_get(json_object_get(root, "$defs"), "a/b"), root);
    const json_t *alternatives = json_object_get(schema, "anyOf"), *values = json_object_get(schema, "enum");
    bool is_listed = !alternatives && !values;
    for (size_t i = 0; i < json_array_size(alternatives); i++)
        is_listed |= is_valid(value, json_array_get(alternatives, i), root);
    for (size_t i = 0; i < json_array_size(values); i++) is_listed |= json_equal(value, json_array_get(values, i));
    if (!is_listed) return false;

    if (json_is_number(value)) {
        const double number = json_number_value(value);
        return is_within(schema, "minimum", "maximum", number) &&
               number > bound(schema, "exclusiveMinimum", -INFINITY) &&
               number < bound(schema, "exclusiveMaximum", INFINITY);
    }
    if (json_is_string(value)) {
        double characters = 0;
        for (const char *at = json_string_value(value); *at; at++) characters += (*at & 0xC0) != 0x80;
        return is_within(schema, "minLength", "maxLength", characters);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!is_valid(json_array_get(value, i), json_object_get(schema, "items"), root)) return false;
    }
    if (json_is_array(value)) return is_within(schema, "minItems", "maxItems", (double)json_array_size(value));
    return !json_is_object(value) || has_valid_members(value, schema, root);
}

/* ---- Random schemas ---- */

static void maybe_set(json_t *schema, const char *keyword, json_t *value, uint64_t *seed) {
    if (test_below(seed, 3)) json_object_set(schema, keyword, value);
    json_decref(value);
}

static json_t *with_sizes(json_t *schema, const char *least, const char *most, size_t limit, uint64_t *seed) {
    const size_t low = test_below(seed, limit), high = low + test_below(seed, limit);
    maybe_set(schema, least, json_integer((json_int_t)low), seed);
    maybe_set(schema, most, json_integer((json_int_t)high), seed);
    return schema;
}

static json_t *random_number_schema(bool whole, uint64_t *seed) {
    const double unit = pow(10, (double)test_below(seed, 9) - (whole ? 0 : 6));
    const double low = round(test_uniform(seed) * pow(10, (double)test_below(seed, 4))) * unit;
    const double high = low + (2 + (double)test_below(seed, 200) / 8) * unit;
    json_t *schema = json_pack("{ss}", "type", whole ? "integer" : "number");
    maybe_set(schema, test_below(seed, 2) ? "minimum" : "exclusiveMinimum", json_real(low), seed);
    maybe_set(schema, test_below(seed, 2) ? "maximum" : "exclusiveMaximum", json_real(high), seed);
    return schema;
}

static json_t *random_schema(size_t depth, bool may_refer, uint64_t *seed);

static json_t *random_object_schema(size_t depth, bool may_refer, uint64_t *seed) {
    static const char *const names[] = {"a", "ab", "é", "q\"(.*)", "type", ""};
    json_t *properties = json_object(), *required = json_array();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (test_below(seed, 2)) continue;
        json_object_set_new(properties, names[i], random_schema(depth, may_refer, seed));
        if (test_below(seed, 2)) json_array_append_new(required, json_string(names[i]));
    }
    json_t *schema =
        json_pack("{ss so so ss}", "type", "object", "properties", properties, "required", required, "title", "T");
    maybe_set(schema, "additionalProperties", json_false(), seed);
    return schema;
}

static json_t *random_schema(size_t depth, bool may_refer, uint64_t *seed) {
    const size_t kind = depth == 0 ? test_below(seed, 7) : 3 + test_below(seed, 10);
    json_t *parts[2] = {0};
    for (size_t i = 0; kind >= 7 && kind <= 10 && i < (kind == 7 ? 2U : 1); i++)
        parts[i] = random_schema(depth - 1, may_refer, seed);
    switch (kind) {
    case 0: return json_pack("{s[ss]}", "type", "boolean", "null");
    case 1: return json_loads("{\"enum\": [1, 12, 0.1, \"a\", \"a\\\"b\", null, [1, {\"é\": 2}]]}", 0, NULL);
    case 2: return json_object();
    case 3: return may_refer ? json_pack("{ss}", "$ref", "#/$defs/a~1b") : json_pack("{ss}", "type", "string");
    case 4: return with_sizes(json_pack("{ss}", "type", "string"), "minLength", "maxLength", 12, seed);
    case 5:
    case 6: return random_number_schema(kind == 5, seed);
    case 7: return json_pack("{s[oo]}", "anyOf", parts[0], parts[1]);
    case 8:
    case 9:
        return with_sizes(json_pack("{ss so}", "type", "array", "items", parts[0]), "minItems", "maxItems", 4, seed);
    case 10: return json_pack("{ss so}", "type", "object", "additionalProperties", parts[0]);
    default: return random_object_schema(depth - 1, may_refer, seed);
    }
}

/* ---- Tests ---- */

/* Any token may come, but those that close something are likelier, so that answers end. */
static float likes_closing(mgpt_token token) { return token.size == 1 && strchr("\",]}", token.bytes[0]) ? 5 : 0; }

static mgpt_language_model *open_model(mgpt_context *context) {
    return unigram_model(context, bpe_or_skip(context, SAMPLE SAMPLE), (mgpt_description){0}, likes_closing);
}

static mgpt_generation *answer(mgpt_context *context, const mgpt_language_model *model, const char *schema,
                               size_t count) {
    mgpt_constraint *constraint;
    mgpt_generation *texts;
    mgpt_status status = mgpt_constraint_from_schema(context, schema, strlen(schema), &constraint);
    if (status != MGPT_OK) fail_test("%s: %s", schema, mgpt_last_error());
    const mgpt_generate_options options = {.length = 100000,
                                           .count = count,
                                           .seed = strlen(schema),
                                           .sampling.temperature = 1.5,
                                           .constraint = constraint};
    status = mgpt_generate(model, &options, &texts);
    if (status != MGPT_OK) fail_test("%s: %s", schema, mgpt_last_error());
    mgpt_constraint_destroy(constraint);
    return texts;
}

static void a_thousand_answers_under_random_schemas_all_validate(void **state) {
    mgpt_language_model *model = open_model(*state);
    uint64_t seed = 1;
    for (size_t i = 0; i < 250; i++) {
        json_t *schema = random_schema(i % 4, true, &seed);
        json_object_set_new(schema, "$defs", json_pack("{so}", "a/b", random_schema(1, false, &seed)));
        char *text = json_dumps(schema, 0);
        mgpt_generation *answers = answer(*state, model, text, 4);
        for (size_t j = 0; j < 4; j++) {
            json_t *value = json_loadb(answers[j].text, answers[j].size, JSON_DECODE_ANY, NULL);
            if (!value || !is_valid(value, schema, schema))
                fail_test("%s is not valid under %s", answers[j].text, text);
            assert_int_equal(answers[j].ending, MGPT_ENDED_BY_MODEL);
            json_decref(value);
        }
        mgpt_free(answers);
        free(text);
        json_decref(schema);
    }
    mgpt_language_model_destroy(model);
}

/* Validity alone would be met by a constraint that allowed too little. */
static void every_value_within_the_bounds_comes(void **state) {
    static const struct {
        const char *schema;
        size_t values;
    } cases[] = {
        {"{\"type\": \"integer\", \"minimum\": -2, \"exclusiveMaximum\": 3}", 5},
        {"{\"type\": \"integer\", \"exclusiveMinimum\": 97.5, \"maximum\": 102}", 5},
        {"{\"type\": \"integer\", \"minimum\": -11, \"maximum\": -8}", 4},
        {"{\"type\": \"integer\", \"enum\": [1, 2.5, \"3\", 4]}", 2},
        {"{\"enum\": [12, 20, 1, 123, 12, 2, 13]}", 6},
        {"{\"enum\": [\"é\", \"ac\", \"è\", \"ab\"]}", 4},
        {"\xEF\xBB\xBF{\"const\": 0.1}", 1},
        {"{\"properties\": {\"a\": {\"const\": 1}, \"b\": {\"const\": 2}, \"c\": false}}", 4},
        {"{\"items\": {\"const\": 1}, \"minItems\": 1, \"maxItems\": 5}", 5},
    };
    mgpt_language_model *model = open_model(*state);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_generation *answers = answer(*state, model, cases[i].schema, 150);
        json_t *seen = json_object();
        for (size_t j = 0; j < 150; j++) {
            json_t *value = json_loads(answers[j].text, JSON_DECODE_ANY, NULL);
            char *plain = json_dumps(value, JSON_ENCODE_ANY);
            json_object_set_new(seen, plain, value);
            free(plain);
        }
        if (json_object_size(seen) != cases[i].values) fail_test("%s gave %s", cases[i].schema, json_dumps(seen, 0));
        json_decref(seen);
        mgpt_free(answers);
    }
    mgpt_language_model_destroy(model);
}

static void large_and_narrow_bounds_are_kept(void **state) {
    mgpt_language_model *model = open_model(*state);
    mgpt_generation *text =
        answer(*state, model,
               "{\"maxItems\": 1e9, \"minItems\": 1, \"items\": {\"minLength\": 100, \"maxLength\": 60000}}", 1);
    assert_true(text->size >= 104);
    mgpt_free(text);
    text = answer(*state, model, "{\"minimum\": 0.1, \"maximum\": 0.1}", 1);
    assert_true(strncmp(text->text, "0.100000000000000", text->size) == 0 && text->size >= 3);
    mgpt_free(text);
    mgpt_language_model_destroy(model);
}

/* Both arrays stay open until the end, and so do both kinds of item in most strings. */
static void a_long_answer_keeps_its_counts_and_alternatives(void **state) {
    static const char text[] =
        "{\"$defs\": {\"a/b\": {\"anyOf\": [{\"maxLength\": 3}, {\"minLength\": 1, \"maxLength\": 2}]}}, \"anyOf\": ["
        "{\"items\": {\"$ref\": \"#/$defs/a~1b\"}, \"minItems\": 3000, \"maxItems\": 3000},"
        "{\"items\": {\"$ref\": \"#/$defs/a~1b\"}, \"minItems\": 2999, \"maxItems\": 2999}]}";
    mgpt_language_model *model = open_model(*state);
    mgpt_generation *got = answer(*state, model, text, 1);
    json_t *schema = json_loads(text, 0, NULL), *value = json_loadb(got->text, got->size, 0, NULL);
    assert_in_range(json_array_size(value), 2999, 3000);
    assert_true(is_valid(value, schema, schema));
    json_decref(schema);
    json_decref(value);
    mgpt_free(got);
    mgpt_language_model_destroy(model);
}

/* There are 2^20 ways to be 20 arrays deep. */
static void alternatives_within_alternatives_share_their_work(void **state) {
    enum { DEPTH = 20 };
    json_t *levels = json_pack("[{si}]", "const", 7);
    char address[32];
    for (int level = 0; level < DEPTH; level++) {
        snprintf(address, sizeof address, "#/$defs/%d", level);
        json_t *array = json_pack("{s{ss} si si}", "items", "$ref", address, "minItems", 1, "maxItems", 1);
        json_array_append_new(levels, json_pack("{s[Oo]}", "anyOf", array, array));
    }
    snprintf(address, sizeof address, "#/$defs/%d", DEPTH);
    json_t *schema = json_pack("{so ss}", "$defs", levels, "$ref", address);
    char *text = json_dumps(schema, 0);
    mgpt_language_model *model = open_model(*state);
    mgpt_generation *got = answer(*state, model, text, 1);
    assert_string_equal(got->text, "[[[[[[[[[[[[[[[[[[[[7]]]]]]]]]]]]]]]]]]]]");
    mgpt_free(got);
    free(text);
    json_decref(schema);
    mgpt_language_model_destroy(model);
}

/* Allows the strings that are the numbers below `count`, each followed by 2,000 spaces. */
static mgpt_status create_long_enum(mgpt_context *context, int count, mgpt_constraint **constraint) {
    json_t *schema = json_pack("{s[]}", "enum");
    for (int i = 0; i < count; i++)
        json_array_append_new(json_object_get(schema, "enum"), json_sprintf("%02d%2000s", i, ""));
    char *text = json_dumps(schema, 0);
    const mgpt_status status = mgpt_constraint_from_schema(context, text, strlen(text), constraint);
    free(text);
    json_decref(schema);
    return status;
}

static void an_enum_may_be_longer_than_one_expression_of_pcre2(void **state) {
    enum { VALUES = 20, ANSWERS = 150 };
    mgpt_language_model *model = open_model(*state);
    mgpt_constraint *constraint;
    mgpt_generation *starts;
    assert_fails(create_long_enum(*state, 200, &constraint), MGPT_ERROR_UNSUPPORTED, "1 MiB");
    assert_ok(create_long_enum(*state, VALUES, &constraint));
    const mgpt_generate_options options = {.length = 3, .count = ANSWERS, .constraint = constraint};
    assert_ok(mgpt_generate(model, &options, &starts));
    uint32_t seen = 0;
    for (size_t i = 0; i < ANSWERS; i++) {
        const long number = strtol(starts[i].text + 1, NULL, 10);
        assert_in_range(number, 0, VALUES - 1);
        seen |= 1U << number;
    }
    assert_int_equal(seen, (1U << VALUES) - 1);
    mgpt_free(starts);
    mgpt_constraint_destroy(constraint);
    mgpt_language_model_destroy(model);
}

/* Each value starts as the one before it does, which nests their expression as deeply as any list can. */
static void an_enum_may_hold_a_long_chain_of_prefixes(void **state) {
    enum { VALUES = 400 };
    json_t *schema = json_pack("{s[]}", "enum");
    for (int size = 0; size < VALUES; size++)
        json_array_append_new(json_object_get(schema, "enum"), json_sprintf("%*s.", size, ""));
    char *text = json_dumps(schema, 0);
    mgpt_language_model *model = open_model(*state);
    mgpt_generation *got = answer(*state, model, text, 1);
    json_t *value = json_loads(got->text, JSON_DECODE_ANY, NULL);
    assert_true(value && is_valid(value, schema, schema));
    json_decref(value);
    mgpt_free(got);
    free(text);
    json_decref(schema);
    mgpt_language_model_destroy(model);
}

/* The model is loaded here, since the parser allocates in the model's context. */
static mgpt_status answer_under_a_schema(mgpt_context *context, void *path) {
    static const char schema[] =
        "{\"required\": [\"a\"], \"properties\": {\"a\": {\"items\": {\"$ref\": \"#/$defs/b\"},"
        "\"minItems\": 30, \"maxItems\": 30}}, \"$defs\": {\"b\": {\"anyOf\": [{\"minimum\": 1, \"maximum\": 1},"
        "{\"enum\": [2, 0.30000000000000004]}]}}}";
    mgpt_constraint *constraint;
    MGPT_TRY(mgpt_constraint_from_schema(context, schema, strlen(schema), &constraint));
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_language_model_load(context, path, NULL, &model);
    const mgpt_generate_options options = {.constraint = constraint, .length = 16};
    if (status == MGPT_OK) status = mgpt_generate(model, &options, NULL);
    mgpt_language_model_destroy(model);
    mgpt_constraint_destroy(constraint);
    return status;
}

static void any_allocation_for_a_grammar_or_its_parser_may_fail(void **state) {
    mgpt_language_model *model = open_model(*state);
    assert_ok(mgpt_language_model_save(model, "model", NULL));
    mgpt_language_model_destroy(model);
    assert_true(fail_each_allocation(NULL, answer_under_a_schema, "model") > 20);
}

static void what_cannot_be_obeyed_is_refused_by_name(void **state) {
    static const struct {
        const char *schema;
        mgpt_status status;
        const char *words;
    } cases[] = {
        {"{\"properties\": {\"a\": {\"format\": \"date\"}}}", MGPT_ERROR_UNSUPPORTED,
         "#/properties/a, the keyword \"format\""},
        {"{\"oneOf\": [{}]}", MGPT_ERROR_UNSUPPORTED, "\"oneOf\""},
        {"{\"items\": {}, \"uniqueItems\": true}", MGPT_ERROR_UNSUPPORTED, "\"uniqueItems\""},
        {"{\"enum\": [1, 9], \"maximum\": 5}", MGPT_ERROR_UNSUPPORTED, "\"maximum\" is not supported beside \"enum\""},
        {"{\"items\": {\"$ref\": \"#\"}}", MGPT_ERROR_UNSUPPORTED, "recursive"},
        {"{\"$ref\": \"other.json\"}", MGPT_ERROR_UNSUPPORTED, "outside"},
        {"{\"minLength\": 70000}", MGPT_ERROR_UNSUPPORTED, "limit"},
        {"{\"$ref\": \"#/$defs/a\"}", MGPT_ERROR_FORMAT, "not there"},
        {"{\"type\": \"float\"}", MGPT_ERROR_FORMAT, "\"type\" must be"},
        {"{\"items\": [{}]}", MGPT_ERROR_FORMAT, "must be an object"},
        {"{\"exclusiveMinimum\": true}", MGPT_ERROR_FORMAT, "must be a number"},
        {"{\"type\": \"integer\", \"minimum\": 0.2, \"maximum\": 0.8}", MGPT_ERROR_FORMAT, "no integer"},
        {"{\"enum\": []}", MGPT_ERROR_FORMAT, "no value is valid"},
        {"{\"minItems\": 2, \"maxItems\": 1}", MGPT_ERROR_FORMAT, "no value is valid"},
        {"{\"required\": [\"a\"], \"additionalProperties\": false}", MGPT_ERROR_FORMAT, "no value is valid"},
        {"{\"type\": \"string\",}", MGPT_ERROR_FORMAT, "line 1"},
    };
    mgpt_tokenizer_destroy(bpe_or_skip(*state, "ab"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_constraint *constraint;
        assert_fails(mgpt_constraint_from_schema(*state, cases[i].schema, strlen(cases[i].schema), &constraint),
                     cases[i].status, cases[i].words);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_answers_under_random_schemas_all_validate),
        cmocka_unit_test(every_value_within_the_bounds_comes),
        cmocka_unit_test(large_and_narrow_bounds_are_kept),
        cmocka_unit_test(a_long_answer_keeps_its_counts_and_alternatives),
        cmocka_unit_test(alternatives_within_alternatives_share_their_work),
        cmocka_unit_test(an_enum_may_be_longer_than_one_expression_of_pcre2),
        cmocka_unit_test(an_enum_may_hold_a_long_chain_of_prefixes),
        cmocka_unit_test(any_allocation_for_a_grammar_or_its_parser_may_fail),
        cmocka_unit_test(what_cannot_be_obeyed_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
