/* Texts under a regular expression, from models that know nothing of it. */
#include "models.h"

#include <math.h>
#include <string.h>

#define WORDS "yes yes no no 12 12 345 345 é é 日本 日本"

static float even(mgpt_token token) { return token.type == MGPT_TOKEN_SPECIAL ? 2 : 0; }

static mgpt_status generate(mgpt_context *context, const mgpt_language_model *model, const char *pattern,
                            mgpt_generate_options options, mgpt_generation **texts) {
    mgpt_constraint *constraint;
    MGPT_TRY(mgpt_constraint_from_pattern(context, pattern, &constraint));
    options.constraint = constraint;
    const mgpt_status status = mgpt_generate(model, &options, texts);
    mgpt_constraint_destroy(constraint);
    return status;
}

static void every_match_comes_and_nothing_else(void **state) {
    static const struct {
        const char *pattern, *matches[5];
    } cases[] = {
        {"yes|no|not", {"yes", "no", "not"}},
        {"(12|345)?", {"", "12", "345"}},
        {"[éè]|日本|\\x{1F63B}", {"é", "è", "日本", "😻"}},
        {"^(?i)(a)\\1$", {"aa", "aA", "Aa", "AA"}},
        {"\\Q<|endoftext|>", {"<|endoftext|>"}},
        {"(?x) 1 \\n 2 # a comment", {"1\n2"}},
    };
    mgpt_language_model *model = unigram_model(*state, bpe_or_skip(*state, WORDS), (mgpt_description){0}, even);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_generation *texts;
        size_t counts[5] = {0};
        assert_ok(generate(*state, model, cases[i].pattern,
                           (mgpt_generate_options){.prompt = i % 2 ? "a " : "a", .count = 80}, &texts));
        for (size_t j = 0; j < 80; j++) {
            size_t match = 0;
            while (cases[i].matches[match] && strcmp(cases[i].matches[match], texts[j].text) != 0) match++;
            if (!cases[i].matches[match]) fail_test("\"%s\" does not match %s", texts[j].text, cases[i].pattern);
            assert_int_equal(texts[j].ending, MGPT_ENDED_BY_MODEL);
            counts[match]++;
        }
        for (size_t match = 0; cases[i].matches[match]; match++) assert_true(counts[match] > 0);
        mgpt_free(texts);
    }
    mgpt_language_model_destroy(model);
}

static void a_class_of_characters_is_spelled_from_single_bytes(void **state) {
    mgpt_language_model *model = unigram_model(*state, bpe_or_skip(*state, "ab"), (mgpt_description){0}, even);
    mgpt_generation *texts;
    assert_ok(
        generate(*state, model, "[\\x{4E21}-\\x{4E25}]\\p{Hiragana}", (mgpt_generate_options){.count = 10}, &texts));
    for (size_t i = 0; i < 10; i++) {
        assert_in_range(texts[i].size, 6, 7);
        assert_true(strncmp(texts[i].text, "\u4E21", 3) >= 0 && strncmp(texts[i].text, "\u4E25", 3) <= 0);
        assert_null(strstr(texts[i].text, "\uFFFD"));
    }
    mgpt_free(texts);
    mgpt_language_model_destroy(model);
}

static float a_thrice_b(mgpt_token token) { return token.bytes[0] == 'a' ? logf(3) : 0; }

static void allowed_tokens_keep_their_odds(void **state) {
    enum { DRAWS = 2000 };
    mgpt_language_model *model = unigram_model(*state, bpe_or_skip(*state, "ab"), (mgpt_description){0}, a_thrice_b);
    mgpt_generation *texts;
    assert_ok(generate(*state, model, "[ab]", (mgpt_generate_options){.count = DRAWS}, &texts));
    double count = 0;
    for (size_t i = 0; i < DRAWS; i++) count += texts[i].text[0] == 'a';
    assert_near(count / DRAWS, 0.75, 4 * sqrt(0.75 * 0.25 / DRAWS));
    mgpt_free(texts);
    assert_ok(generate(*state, model, "[b-z][0a]", (mgpt_generate_options){.sampling.temperature = MGPT_ZERO}, &texts));
    assert_string_equal(texts->text, "ba");
    mgpt_free(texts);
    mgpt_language_model_destroy(model);
}

static void a_text_that_the_length_cuts_is_reported(void **state) {
    mgpt_language_model *model = unigram_model(*state, bpe_or_skip(*state, "ab"), (mgpt_description){0}, even);
    for (size_t length = 3; length <= 5; length++) {
        mgpt_generation *text;
        assert_ok(generate(*state, model, "\\d{4}", (mgpt_generate_options){.length = length}, &text));
        assert_int_equal(text->ending, length < 4 ? MGPT_ENDED_BY_LENGTH : MGPT_ENDED_BY_MODEL);
        assert_int_equal(text->tokens, length < 4 ? 3 : 4);
        mgpt_free(text);
    }
    mgpt_language_model_destroy(model);
}

static void what_cannot_work_is_refused(void **state) {
    mgpt_tokenizer_destroy(bpe_or_skip(*state, "ab"));
    mgpt_language_model *model;
    mgpt_generation *text;
    const mgpt_generate_options plain = {0}, stopped = {.stops = (const char *[]){"a"}, .stop_count = 1};
    assert_ok(create_random_model(*state, (mgpt_description){.kind = MGPT_GPT}, 8, &model));
    assert_fails(generate(*state, model, "ab)(c", plain, NULL), MGPT_ERROR_ARGUMENT, "offset 2");
    assert_fails(generate(*state, model, "\xE9", plain, NULL), MGPT_ERROR_ARGUMENT, "UTF-8");
    assert_fails(generate(*state, model, "abz", plain, NULL), MGPT_ERROR_ARGUMENT, "after 2 tokens");
    assert_fails(generate(*state, model, "a", stopped, NULL), MGPT_ERROR_ARGUMENT, "stop strings");
    assert_fails(generate(*state, model, "(?:a|a|aa){60}(?:b|c)", plain, NULL), MGPT_ERROR_ARGUMENT, "gave up");
    /* This model has no end token, so a match that it cannot extend ends the text. */
    assert_ok(generate(*state, model, "abz?", plain, &text));
    assert_string_equal(text->text, "ab");
    assert_int_equal(text->ending, MGPT_ENDED_BY_MODEL);
    mgpt_free(text);
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_match_comes_and_nothing_else),
        cmocka_unit_test(a_class_of_characters_is_spelled_from_single_bytes),
        cmocka_unit_test(allowed_tokens_keep_their_odds),
        cmocka_unit_test(a_text_that_the_length_cuts_is_reported),
        cmocka_unit_test(what_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
