/* What becomes of the tokens: pieces, stop strings and endings, from models that follow a script. */
#include "models.h"

#include <math.h>
#include <string.h>

#define COLOURS "red green blue<|endoftext|>red green blue"

static mgpt_language_model *byte_model(mgpt_context *context, bool end_of_text, bool lines, const char *script) {
    return scripted_model(context, byte_tokenizer(context, end_of_text), lines, script);
}

typedef struct listener {
    char pieces[2000]; /* Each with a | after it. */
    size_t calls, last_call;
} listener;

static bool listen_to(void *user, size_t index, const char *piece, size_t size) {
    (void)index;
    listener *self = user;
    assert_ok(mgpt_utf8_check(piece, size, 0));
    strncat(self->pieces, piece, size);
    strncat(self->pieces, "|", 2);
    return ++self->calls != self->last_call;
}

/* The callback gets `pieces`, and the result is the same text. */
static void check(const mgpt_language_model *model, mgpt_generate_options options, const char *pieces,
                  mgpt_ending ending) {
    listener heard = {.calls = 0};
    options.on_text = listen_to;
    options.user = &heard;
    mgpt_generation *result;
    assert_ok(mgpt_generate(model, &options, &result));
    assert_string_equal(heard.pieces, pieces);
    char text[sizeof heard.pieces] = "";
    for (const char *at = pieces; *at; at++) {
        if (*at != '|') strncat(text, at, 1);
    }
    assert_string_equal(result->text, text);
    assert_int_equal(result->size, strlen(text));
    assert_int_equal(result->tokens, heard.calls);
    assert_int_equal(result->ending, ending);
    mgpt_free(result);
}

#define STOPS(...)                                                                                                     \
    .stops = (const char *[]){__VA_ARGS__}, .stop_count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

static void only_whole_characters_are_emitted(void **state) {
    mgpt_language_model *model = byte_model(*state, false, false, "aé日😀");
    check(model, (mgpt_generate_options){.length = 12}, "a||é|||日||||😀|\n|a|", MGPT_ENDED_BY_LENGTH);
    check(model, (mgpt_generate_options){.length = 5}, "a||é|||", MGPT_ENDED_BY_LENGTH);
    check(model, (mgpt_generate_options){.length = 3, .prompt = "aé"}, "||日|", MGPT_ENDED_BY_LENGTH);
    mgpt_language_model_destroy(model);

    model = byte_model(*state, false, false, "\x80x\xE2\x82y\xC3");
    check(model, (mgpt_generate_options){.length = 7}, "\uFFFD|x|||\uFFFD\uFFFDy||\uFFFD\n|", MGPT_ENDED_BY_LENGTH);
    mgpt_language_model_destroy(model);
}

static void a_stop_split_across_tokens_is_found_and_not_emitted(void **state) {
    mgpt_language_model *model = byte_model(*state, false, false, "abécd");
    check(model, (mgpt_generate_options){STOPS("béc")}, "a|||||", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("a")}, "|", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("abéx", "d")}, "||||abéc||", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("abécd", "c", "éc")}, "||||ab|", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("béc"), .length = 4}, "a|||bé|", MGPT_ENDED_BY_LENGTH);
    check(model, (mgpt_generate_options){STOPS("béc"), .length = 5}, "a|||||", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("ab"), .prompt = "a", .length = 1}, "b|", MGPT_ENDED_BY_LENGTH);
    mgpt_language_model_destroy(model);
}

static void a_stop_may_lie_inside_a_token(void **state) {
    mgpt_tokenizer *tokenizer = bpe_or_skip(*state, COLOURS);
    mgpt_language_model *model = scripted_model(*state, tokenizer, false, "red green blue");
    check(model, (mgpt_generate_options){STOPS("ee")}, "red| gr|", MGPT_ENDED_BY_STOP);
    check(model, (mgpt_generate_options){STOPS("en b")}, "red| gre||", MGPT_ENDED_BY_STOP);
    mgpt_language_model_destroy(model);
}

static void the_end_of_text_ends_it(void **state) {
    mgpt_language_model *model = byte_model(*state, true, false, "ab");
    check(model, (mgpt_generate_options){.length = SIZE_MAX}, "a|b||", MGPT_ENDED_BY_MODEL);
    check(model, (mgpt_generate_options){STOPS("bc")}, "a||b|", MGPT_ENDED_BY_MODEL);
    mgpt_generation *result;
    assert_ok(mgpt_generate(model, &(mgpt_generate_options){.ignore_end = true, .length = 4}, &result));
    assert_string_equal(result->text, "ab<|endoftext|>a");
    mgpt_free(result);
    mgpt_language_model_destroy(model);
}

static void a_model_of_lines_gives_whole_lines(void **state) {
    mgpt_language_model *model = byte_model(*state, true, true, "emily");
    check(model, (mgpt_generate_options){.prompt = NULL}, "e|m|i|l|y||", MGPT_ENDED_BY_MODEL);
    check(model, (mgpt_generate_options){.prompt = "emi"}, "l|y||", MGPT_ENDED_BY_MODEL);
    check(model, (mgpt_generate_options){.prompt = "emi\n", .length = 1}, "e|", MGPT_ENDED_BY_LENGTH);
    check(model, (mgpt_generate_options){.prompt = "l", .ignore_end = true, .length = 3}, "y|\n|e|",
          MGPT_ENDED_BY_LENGTH);

    double log_probability;
    size_t tokens;
    assert_ok(mgpt_log_probability(model, "e", "mily\r\nemi\n", &log_probability, &tokens));
    assert_near(log_probability, -100, 1e-3); /* Only the last line's end is off the script. */
    assert_int_equal(tokens, 9);
    mgpt_language_model_destroy(model);

    model = byte_model(*state, true, true, "a\nb");
    check(model, (mgpt_generate_options){.prompt = ""}, "a||", MGPT_ENDED_BY_MODEL);
    mgpt_language_model_destroy(model);
}

static void the_callback_may_end_every_text(void **state) {
    mgpt_language_model *model = byte_model(*state, false, false, "abc");
    listener heard = {.last_call = 34};
    const mgpt_generate_options options = {.count = 40, .on_text = listen_to, .user = &heard};
    mgpt_generation *texts;
    assert_ok(mgpt_generate(model, &options, &texts));
    assert_int_equal(heard.calls, 34);
    for (size_t i = 0; i < options.count; i++) {
        assert_string_equal(texts[i].text, i < 2 ? "ab" : i < 32 ? "a" : "");
        assert_int_equal(texts[i].ending, MGPT_ENDED_BY_CALLBACK);
    }
    mgpt_free(texts);

    heard = (listener){.calls = 0};
    assert_ok(mgpt_generate(model, &(mgpt_generate_options){.on_text = listen_to, .user = &heard}, NULL));
    assert_int_equal(heard.calls, 200);
    mgpt_language_model_destroy(model);
}

static void any_of_the_end_tokens_ends_it(void **state) {
    mgpt_tokenizer *tokenizer = byte_tokenizer(*state, true);
    assert_ok(mgpt_tokenizer_add_end_token(tokenizer, 'c'));
    mgpt_language_model *model = scripted_model(*state, tokenizer, false, "abcd");
    check(model, (mgpt_generate_options){.length = 9}, "a|b||", MGPT_ENDED_BY_MODEL);
    check(model, (mgpt_generate_options){.prompt = "c"}, "d||", MGPT_ENDED_BY_MODEL);
    mgpt_language_model_destroy(model);
}

static float likes_red_then_green(mgpt_token token) {
    return strcmp(token.bytes, "red") == 0 ? 200.F : strcmp(token.bytes, " green") == 0 ? 100.F : 0;
}

static void a_trailing_space_is_healed_and_nothing_else_is(void **state) {
    mgpt_language_model *model = scripted_model(*state, bpe_or_skip(*state, COLOURS), false, "red green blue");
    check(model, (mgpt_generate_options){.prompt = "red "}, "green| blue||", MGPT_ENDED_BY_MODEL);
    check(model, (mgpt_generate_options){.prompt = "red ", STOPS(" ")}, "green||", MGPT_ENDED_BY_STOP);
    double log_probability;
    size_t tokens;
    assert_ok(mgpt_log_probability(model, "red ", "green", &log_probability, &tokens));
    assert_near(log_probability, 0, 1e-6);
    assert_int_equal(tokens, 1);
    mgpt_language_model_destroy(model);

    for (int pairs = 0; pairs < 2; pairs++) {
        model = unigram_model(*state, bpe_or_skip(*state, COLOURS), (mgpt_description){.pairs = pairs},
                              likes_red_then_green);
        check(model, (mgpt_generate_options){.prompt = "a ", .length = 2}, pairs ? "red|red|" : "green|red|",
              MGPT_ENDED_BY_LENGTH);
        check(model, (mgpt_generate_options){.prompt = "a gr", .length = 1}, "red|", MGPT_ENDED_BY_LENGTH);
        check(model, (mgpt_generate_options){.prompt = "a\n", .length = 1}, "red|", MGPT_ENDED_BY_LENGTH);
        mgpt_language_model_destroy(model);
    }
}

static void a_literal_prompt_has_no_markers(void **state) {
    mgpt_language_model *model = scripted_model(*state, bpe_or_skip(*state, COLOURS), false, "red green>!");
    mgpt_generate_options options = {.prompt = "<|endoftext|>", .length = 1};
    check(model, options, "red|", MGPT_ENDED_BY_LENGTH);
    options.literal = true;
    check(model, options, "!|", MGPT_ENDED_BY_LENGTH);
    mgpt_language_model_destroy(model);
}

static float is_broken(mgpt_token token) { return token.bytes[0] == 'x' ? NAN : 0; }

static void a_nan_is_never_a_result(void **state) {
    mgpt_language_model *model = unigram_model(*state, byte_tokenizer(*state, true), (mgpt_description){0}, is_broken);
    double log_probability;
    assert_fails(mgpt_log_probability(model, "a", "bc", &log_probability, NULL), MGPT_ERROR_NUMERIC, "NaN");
    assert_fails(mgpt_generate(model, NULL, NULL), MGPT_ERROR_NUMERIC, "NaN");
    mgpt_session *session;
    const float *logits;
    size_t best;
    assert_ok(mgpt_session_create(model, NULL, &session));
    assert_ok(mgpt_session_add_text(session, "a", 1, false));
    assert_fails(mgpt_session_logits(session, &logits), MGPT_ERROR_NUMERIC, "NaN");
    const mgpt_choice_options choices = {.choices = (const char *[]){"b"}, .count = 1};
    assert_fails(mgpt_session_choose(session, &choices, &best, NULL), MGPT_ERROR_NUMERIC, "NaN");
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
}

static void wrong_calls_are_refused(void **state) {
    mgpt_language_model *model;
    assert_ok(create_random_model(*state, (mgpt_description){.kind = MGPT_GPT}, 4, &model));
    const struct {
        mgpt_generate_options options;
        const char *words;
    } cases[] = {
        {{.prompt = "abЖc"}, "in the prompt, the character 'Ж' (U+0416) at offset 2"},
        {{STOPS("a", "")}, "0 bytes"},
        {{STOPS("\xC3")}, "not UTF-8"},
        {{.stop_count = 1}, "0 bytes"},
        {{.stop_count = MGPT_MAX_STOPS + 1}, "limit"},
        {{.count = SIZE_MAX}, "count"},
        {{.sampling.top_p = 2}, "top_p"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(mgpt_generate(model, &cases[i].options, NULL), MGPT_ERROR_ARGUMENT, cases[i].words);
    }
    double log_probability;
    assert_fails(mgpt_generate(model, &(mgpt_generate_options){.prompt = "\xE9"}, NULL), MGPT_ERROR_FORMAT, "UTF-8");
    assert_fails(mgpt_log_probability(model, NULL, "az", &log_probability, NULL), MGPT_ERROR_ARGUMENT, "'z'");
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_characters_are_emitted),
        cmocka_unit_test(a_stop_split_across_tokens_is_found_and_not_emitted),
        cmocka_unit_test(a_stop_may_lie_inside_a_token),
        cmocka_unit_test(the_end_of_text_ends_it),
        cmocka_unit_test(a_model_of_lines_gives_whole_lines),
        cmocka_unit_test(the_callback_may_end_every_text),
        cmocka_unit_test(any_of_the_end_tokens_ends_it),
        cmocka_unit_test(a_trailing_space_is_healed_and_nothing_else_is),
        cmocka_unit_test(a_literal_prompt_has_no_markers),
        cmocka_unit_test(a_nan_is_never_a_result),
        cmocka_unit_test(wrong_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
