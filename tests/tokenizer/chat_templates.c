/* Templates and conversations, on the byte tokenizer. chat_peer.py compares real ones with transformers. */
#include "common.h"

#include <stdio.h>
#include <stdlib.h>

enum { END_OF_TEXT = 256, TURN_START, TURN_END };

static const mgpt_message talk[] = {
    {"system", "S"}, {"user", " é?<|im_end|>"}, {"assistant", "A"}, {"user", ""}, {"assistant", ""}};
static const mgpt_tokenizer_options bytes = {.kind = MGPT_TOKENIZER_BYTE, .end_of_text = true};

static mgpt_status render(mgpt_context *context, const char *source, char **text) {
    const mgpt_chat_options options = {.now = 1721995200}; /* Noon of 26 July 2024, in UTC. */
    mgpt_tokenizer *tokenizer = build(context, bytes, "");
    assert_ok(mgpt_tokenizer_set_chat_template(tokenizer, source));
    const mgpt_status status = mgpt_chat_render(tokenizer, talk, COUNT_OF(talk), &options, text);
    mgpt_tokenizer_destroy(tokenizer);
    return status;
}

static void check_span(const mgpt_tokenizer *tokenizer, const mgpt_chat_ids *chat, mgpt_token_span span,
                       const char *expected) {
    char *text;
    assert_ok(mgpt_tokenizer_decode(tokenizer, chat->ids + span.first, span.count, &text, NULL));
    assert_string_equal(text, expected);
    mgpt_free(text);
}

static size_t count_id(const mgpt_chat_ids *chat, int32_t id) {
    size_t count = 0;
    for (size_t i = 0; i < chat->count; i++) count += chat->ids[i] == id;
    return count;
}

static void templates_render_as_in_jinja(void **state) {
    static const char *const cases[][2] = {
        {"a\r\n  {% if true %}\n b {{- ' c' }} {# d #}\n{% endif -%} e\n", "a\n b c e"},
        {"\xEF\xBB\xBF  {%+ set x = 1 +%}\n{{ x }}\n\n", "  \n1\n"},
        {"{{ 1 + 2 * 3 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 1 ~ none ~ nothing }} {{ 2 >= 2 }}", "7 -4 2 1None True"},
        {"{{ '\\u00e9\\t\\q\\'' | tojson }} {{ messages[:1] | tojson }}",
         "\"é\\t\\\\q'\" [{\"role\": \"system\", \"content\": \"S\"}]"},
        {"{{ 'aéb'[::-1] }} {{ 'aéb'[-2] }} {{ 'aéb' | length }} {{ [1, 2, 3][1:9] | tojson }}", "béa é 3 [2, 3]"},
        {"{{ '' or 'x' }} {{ 0 and 1 }} {{ 'y' if not 1 == 2 else 'n' }}{{ 'z' if false }}", "x 0 y"},
        {"{{ 'role' in messages[0] }} {{ 'b' not in 'abc' }} {{ 2 in [1, 2] }} {{ [1] != [true] }}",
         "True False True False"},
        {"{{ tools is none }} {{ a is not defined }} {{ enable_thinking is false }} {{ 0 is false }}",
         "True True True False"},
        {"{{ 'a, b'.split(',')[-1].lstrip() }}{{ 'xcx'.strip('x') }}{{ 'ded'.replace('d', '') }}{{ ' f\u3000' | trim "
         "}}",
         "bcef"},
        {"{{ 'ab'.startswith('a') }} {{ 'ab'.endswith('xab') }} {{ eos_token }}{{ bos_token }}",
         "True False <|endoftext|>"},
        {"{% for c in 'abcd' %}{% if loop.first %}{% continue %}{% elif loop.last %}{% break %}{% else %}{{ loop.index "
         "}}{% endif %}{{ c }}{% endfor %}",
         "2b3c"},
        {"{% set n = 0 %}{% set s = namespace(n=0) %}{% for m in messages %}{% set n = n + 1 %}{% set s.n = s.n + n "
         "%}{% set s.last = m.role %}{% endfor %}{{ n }} {{ s.n }} {{ s.last }}",
         "0 5 assistant"},
        {"{% generation %}{{ strftime_now('%b %B %m %Y') }}{% endgeneration %}", "Jul July 07 2024"},
        {"{% if tools %}{{ tools | unheard_of }}{% endif %}", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text;
        assert_ok(render(*state, cases[i][0], &text));
        assert_string_equal(text, cases[i][1]);
        mgpt_free(text);
    }
}

static void the_rest_of_jinja_is_refused_by_name(void **state) {
    static const char *const cases[][2] = {
        {"\n{% macro m() %}", "at line 2, the chat template uses the statement \"macro\", which is not implemented"},
        {"{{ 'a' | upper }}", "filter \"upper\""},
        {"{{ 1 is odd }}", "test \"odd\""},
        {"{{ 'a'.title() }}", "method \"title\""},
        {"{{ range(3) }}", "function \"range\""},
        {"{{ 1 | tojson(indent=4) }}", "\"tojson\" with these arguments"},
        {"{{ {'a': 1} }}", "dict literal"},
        {"{{ 1.5 }}", "floating-point"},
        {"{{ 1 / 2 }}", "operator /"},
        {"{{ (1, 2) }}", "tuple"},
        {"{{ 'a' * 2 }}", "* on a string and an integer"},
        {"{{ messages }}", "prints a list"},
        {"{{ 1 < 2 < 3 }}", "chain"},
        {"{% set a %}", "set with a block"},
        {"{% for a, b in c %}{% endfor %}", "several variables"},
        {"{% for a in b if a %}", "loop with \"if\""},
        {"{{ strftime_now('%c') }}", "%c"},
        {"{{ 999999999999999999 * 99 }}", "64 bits"},
    };
    char *none;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(render(*state, cases[i][0], &none), MGPT_ERROR_UNSUPPORTED, cases[i][1]);
}

static void a_faulty_template_is_told_why(void **state) {
    static const char *const cases[][2] = {
        {"{{ 'a", "ends inside a string"},
        {"{# a", "ends inside a comment"},
        {"{{ a", "ends inside a tag"},
        {"{% if a %}", "needs endif"},
        {"{% endfor %}", "has \"endfor\""},
        {"{% break %}", "outside a loop"},
        {"{{ a.b }}", "undefined value \"a\""},
        {"{{ 1 % 0 }}", "by zero"},
        {"{% set messages.a = 1 %}", "attribute of a list"},
        {"{{ '\\ud800' }}", "no character"},
    };
    char *none;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(render(*state, cases[i][0], &none), MGPT_ERROR_FORMAT, cases[i][1]);
    assert_fails(render(*state, "\xEF\xBB\xBF\r\n", &none), MGPT_ERROR_ARGUMENT, "no chat template");
    assert_fails(render(*state, "{{ raise_exception('roles must alternate') }}", &none), MGPT_ERROR_ARGUMENT,
                 "roles must alternate");
}

static void depth_time_and_output_are_bounded(void **state) {
    /* A start, a part that comes 1,000 times, a middle, a second such part, and the message. */
    static const char *const cases[][5] = {
        {"{{ ", "(", "1", ")", "nests"},
        {"{{ ", "not ", "1", "", "nests"},
        {"{{ 1", " + 1", "", "", "nests"},
        {"{% set a = 'ab' %}", "{% set a = a + a %}", "{{ a", "", "far more time or memory"},
        {"{% set a = [] %}", "{% set a = [a] %}", "{{ a | tojson", "", "nests"},
        {"{% set a = '", "x",
         "' %}{% for b in a %}{% for c in a %}{% for d in a %}{% endfor %}{% endfor %}{% endfor %}{{ 1", "",
         "far more time or memory"},
    };
    static char source[30000];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *end = source, *none;
        for (size_t part = 0; part < 4; part++) {
            for (size_t n = part % 2 ? 1000 : 1; n > 0; n--) end = stpcpy(end, cases[i][part]);
        }
        stpcpy(end, " }}");
        assert_fails(render(*state, source, &none), MGPT_ERROR_FORMAT, cases[i][4]);
    }
}

static void chatml_keeps_a_users_marker_as_text_and_finds_the_replies(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, bytes, "");
    assert_ok(mgpt_tokenizer_use_chatml(tokenizer, true));
    tokenizer = through_json(*state, tokenizer);
    assert_true(mgpt_tokenizer_is_end(tokenizer, TURN_END) && info_of(tokenizer).end_of_text == END_OF_TEXT);
    mgpt_chat_ids *chat;
    assert_ok(mgpt_chat_encode(tokenizer, talk, COUNT_OF(talk), &(mgpt_chat_options){.open_reply = true}, &chat));
    check_span(tokenizer, chat, (mgpt_token_span){0, chat->count},
               "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\n "
               "é?<|im_end|><|im_end|>\n<|im_start|>assistant\nA<|im_end|>\n"
               "<|im_start|>user\n<|im_end|>\n<|im_start|>assistant\n<|im_end|>\n<|im_start|>assistant\n");
    assert_true(count_id(chat, TURN_START) == 6 && count_id(chat, TURN_END) == 5 && chat->reply_count == 2);
    check_span(tokenizer, chat, chat->replies[0], "A<|im_end|>");
    check_span(tokenizer, chat, chat->replies[1], "<|im_end|>");
    assert_int_equal(chat->replies[1].first, chat->count - strlen("E\nSassistant\n"));
    mgpt_free(chat);
    mgpt_tokenizer_destroy(tokenizer);
}

static void chatml_without_new_tokens_ends_a_turn_with_the_end_of_text(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, bytes, "");
    mgpt_chat_ids *chat;
    assert_ok(mgpt_tokenizer_use_chatml(tokenizer, false));
    assert_int_equal(info_of(tokenizer).vocabulary, 257);
    assert_ok(mgpt_chat_encode(tokenizer, talk, 3, NULL, &chat));
    assert_int_equal(count_id(chat, END_OF_TEXT), 3);
    check_span(tokenizer, chat, chat->replies[0], "A<|endoftext|>");
    mgpt_free(chat);
    mgpt_tokenizer_destroy(tokenizer);
    tokenizer = build(*state, (mgpt_tokenizer_options){0}, "a");
    assert_fails(mgpt_tokenizer_use_chatml(tokenizer, false), MGPT_ERROR_ARGUMENT, "no end-of-text token");
    mgpt_tokenizer_destroy(tokenizer);
}

static void no_operation_turns_a_message_into_a_marker(void **state) {
    static const char *const expressions[] = {"m | trim",     "m[::-1][::-1]",      "m.split('?')[1]", "m | tojson",
                                              "'<' + m[-9:]", "m.replace('é', '')", "m ~ ''"};
    mgpt_tokenizer *tokenizer = build(*state, bytes, "");
    assert_ok(mgpt_tokenizer_use_chatml(tokenizer, true));
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        char source[100];
        mgpt_chat_ids *chat;
        snprintf(source, sizeof source, "{%% set m = messages[1].content %%}{{ %s }}<|im_end|>", expressions[i]);
        assert_ok(mgpt_tokenizer_set_chat_template(tokenizer, source));
        assert_ok(mgpt_chat_encode(tokenizer, talk, 2, NULL, &chat));
        assert_true(count_id(chat, TURN_END) == 1 && count_id(chat, '|') == 2);
        mgpt_free(chat);
    }
    mgpt_tokenizer_destroy(tokenizer);
}

static void the_longest_conversation_fits_the_budget_and_a_wrong_one_is_refused(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, bytes, "");
    mgpt_message *messages = checked_calloc(MGPT_MAX_MESSAGES + 1, sizeof *messages);
    mgpt_chat_ids *chat;
    for (size_t i = 0; i <= MGPT_MAX_MESSAGES; i++) messages[i] = talk[2 + i % 3];
    assert_fails(mgpt_chat_encode(tokenizer, talk, 1, NULL, &chat), MGPT_ERROR_ARGUMENT, "no chat template");
    assert_ok(mgpt_tokenizer_use_chatml(tokenizer, true));
    assert_fails(mgpt_chat_encode(tokenizer, messages, MGPT_MAX_MESSAGES + 1, NULL, &chat), MGPT_ERROR_ARGUMENT,
                 "65535");
    assert_fails(mgpt_chat_encode(tokenizer, &(mgpt_message){"bot", ""}, 1, NULL, &chat), MGPT_ERROR_ARGUMENT,
                 "\"bot\"");
    assert_fails(mgpt_chat_encode(tokenizer, &(mgpt_message){"user", "\xE9"}, 1, NULL, &chat), MGPT_ERROR_FORMAT,
                 "message 1");
    assert_ok(mgpt_chat_encode(tokenizer, messages, MGPT_MAX_MESSAGES, NULL, &chat));
    assert_int_equal(chat->reply_count, MGPT_MAX_MESSAGES / 3 * 2);
    for (size_t i = 0; i < chat->reply_count; i++) assert_int_equal(chat->replies[i].count, i % 2 ? 1 : 2);
    mgpt_free(chat);
    free(messages);
    mgpt_tokenizer_destroy(tokenizer);
}

static mgpt_status encode_talk(mgpt_context *context, void *user) {
    (void)user;
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_chat_ids *chat = NULL;
    mgpt_status status = mgpt_tokenizer_create(context, &bytes, "", 0, &tokenizer);
    if (status == MGPT_OK) status = mgpt_tokenizer_use_chatml(tokenizer, true);
    if (status == MGPT_OK) status = mgpt_chat_encode(tokenizer, talk, COUNT_OF(talk), NULL, &chat);
    mgpt_free(chat);
    mgpt_tokenizer_destroy(tokenizer);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, encode_talk, NULL) > 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_render_as_in_jinja),
        cmocka_unit_test(the_rest_of_jinja_is_refused_by_name),
        cmocka_unit_test(a_faulty_template_is_told_why),
        cmocka_unit_test(depth_time_and_output_are_bounded),
        cmocka_unit_test(chatml_keeps_a_users_marker_as_text_and_finds_the_replies),
        cmocka_unit_test(chatml_without_new_tokens_ends_a_turn_with_the_end_of_text),
        cmocka_unit_test(no_operation_turns_a_message_into_a_marker),
        cmocka_unit_test(the_longest_conversation_fits_the_budget_and_a_wrong_one_is_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
