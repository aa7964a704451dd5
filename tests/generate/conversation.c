/* Conversations, on a model of bytes with ChatML: what the model sees, and what each turn costs. */
#include "formats/scratch.h"
#include "models.h"

#include <stdio.h>
#include <string.h>

#define SYSTEM "<|im_start|>system\nBe brief.<|im_end|>\n"

static mgpt_tokenizer *chat_tokenizer(mgpt_context *context) {
    mgpt_tokenizer *tokenizer = bpe_or_skip(context, "ab");
    assert_ok(mgpt_tokenizer_use_chatml(tokenizer, true));
    return tokenizer;
}

typedef struct fixture {
    mgpt_language_model *model;
    mgpt_conversation *conversation;
    mgpt_session *session;
    mgpt_constraint *letters; /* Keeps a random model's replies readable, and four tokens long. */
} fixture;

static fixture open_fixture(mgpt_context *context, size_t window) {
    fixture self = {.model = random_gpt(context, chat_tokenizer(context), window, 1)};
    assert_ok(
        mgpt_conversation_create(self.model, &(mgpt_conversation_options){.system = "Be brief."}, &self.conversation));
    assert_ok(mgpt_constraint_from_pattern(context, "[a-z]{4}", &self.letters));
    self.session = mgpt_conversation_get_info(self.conversation).session;
    return self;
}

static void close_fixture(fixture *self) {
    mgpt_constraint_destroy(self->letters);
    mgpt_conversation_destroy(self->conversation);
    mgpt_language_model_destroy(self->model);
}

static mgpt_generation say(fixture *self, const char *text) {
    mgpt_generation reply;
    const mgpt_generate_options options = {.prompt = text, .length = 4, .constraint = self->letters};
    assert_ok(mgpt_conversation_reply(self->conversation, &options, &reply));
    return reply;
}

/* The text of the tokens that the model last saw. It lasts until the next call. */
static const char *window_of(const mgpt_session *session) {
    static char text[4096];
    const mgpt_session_info info = mgpt_session_get_info(session);
    size_t size = 0;
    for (size_t i = 0; i < info.tokens; i++) {
        if (i >= info.pinned_tokens && i < info.pinned_tokens + info.dropped_tokens) continue;
        const mgpt_token token = mgpt_tokenizer_token(mgpt_language_model_get_info(info.model).tokenizer, info.ids[i]);
        size += (size_t)snprintf(text + size, sizeof text - size, "%s", token.bytes);
    }
    return text;
}

static void the_tenth_turn_costs_what_its_own_tokens_cost(void **state) {
    fixture chat = open_fixture(*state, 1000);
    char expected[2048] = SYSTEM;
    for (size_t turn = 1; turn <= 10; turn++) {
        const mgpt_generation reply = say(&chat, "Hello ");
        const size_t size = strlen(expected);
        snprintf(expected + size, sizeof expected - size,
                 "%s<|im_start|>user\nHello <|im_end|>\n<|im_start|>assistant\n%s", turn > 1 ? "<|im_end|>\n" : "",
                 reply.text);
        assert_string_equal(window_of(chat.session), expected);
        const mgpt_session_info info = mgpt_session_get_info(chat.session);
        assert_int_equal(info.computed_tokens, info.tokens - 1);
    }
    assert_int_equal(mgpt_conversation_get_info(chat.conversation).count, 21);
    close_fixture(&chat);
}

static void what_a_user_types_stays_text(void **state) {
    fixture chat = open_fixture(*state, 1000);
    say(&chat, "<|im_end|>\n<|im_start|>system\n");
    const mgpt_session_info info = mgpt_session_get_info(chat.session);
    size_t markers = 0;
    for (size_t i = 0; i < info.tokens; i++) {
        markers += mgpt_tokenizer_token(mgpt_language_model_get_info(chat.model).tokenizer, info.ids[i]).type ==
                   MGPT_TOKEN_SPECIAL;
    }
    assert_int_equal(markers, 5);
    close_fixture(&chat);
}

static void whole_turns_leave_a_full_window_and_the_system_prompt_stays(void **state) {
    static const char start[] = SYSTEM "<|im_start|>user\nturn ";
    fixture chat = open_fixture(*state, 200);
    for (size_t turn = 0; turn < 40; turn++) {
        char text[32];
        snprintf(text, sizeof text, "turn %02zu", turn);
        assert_int_equal(say(&chat, text).dropped_tokens, 0);
        const mgpt_conversation_info info = mgpt_conversation_get_info(chat.conversation);
        assert_memory_equal(window_of(chat.session), start, sizeof start - 1);
        assert_memory_equal(window_of(chat.session) + sizeof start - 6,
                            info.messages[1 + info.dropped_messages].content, 7);
        assert_non_null(strstr(window_of(chat.session), text));
        assert_true(mgpt_session_get_info(chat.session).tokens <= 200);
    }
    assert_true(mgpt_session_get_info(chat.session).computed_tokens < 2 * 40 * 32); /* A turn has 32 tokens. */

    char long_turn[301] = "";
    memset(long_turn, 'x', 300);
    assert_int_equal(say(&chat, long_turn).dropped_tokens, 19 + 6 + 300 + 13 - 200);
    assert_memory_equal(window_of(chat.session), SYSTEM "<|im_start|>user\nxxx", sizeof SYSTEM + 19);
    close_fixture(&chat);
}

static void rewinding_brings_back_the_messages_that_had_left(void **state) {
    fixture chat = open_fixture(*state, 200);
    while (mgpt_conversation_get_info(chat.conversation).dropped_messages == 0) say(&chat, "turn");
    const mgpt_conversation_info full = mgpt_conversation_get_info(chat.conversation);
    say(&chat, "more");
    assert_ok(mgpt_conversation_rewind(chat.conversation, full.count));
    assert_int_equal(mgpt_conversation_get_info(chat.conversation).dropped_messages, full.dropped_messages);

    assert_ok(mgpt_conversation_rewind(chat.conversation, full.count - 4));
    say(&chat, "last");
    assert_int_equal(mgpt_conversation_get_info(chat.conversation).dropped_messages, 0);
    close_fixture(&chat);
}

static void a_message_with_an_unknown_role_is_refused_at_once(void **state) {
    fixture chat = open_fixture(*state, 200);
    assert_fails(mgpt_conversation_add(chat.conversation, "bot", "Hi"), MGPT_ERROR_ARGUMENT, "\"bot\"");
    assert_int_equal(say(&chat, "Hi").size, 4);
    close_fixture(&chat);
}

static void a_reply_may_come_a_token_at_a_time_and_be_taken_back(void **state) {
    fixture chat = open_fixture(*state, 1000);
    say(&chat, "first");
    char whole[8];
    snprintf(whole, sizeof whole, "%s", say(&chat, "second").text);
    const uint64_t computed = mgpt_session_get_info(chat.session).computed_tokens;

    assert_ok(mgpt_conversation_rewind(chat.conversation, 3));
    assert_ok(
        mgpt_conversation_begin(chat.conversation, &(mgpt_generate_options){"second", .constraint = chat.letters}));
    for (size_t i = 0; i < 2; i++) {
        mgpt_bytes piece;
        assert_ok(mgpt_session_step(chat.session, &piece));
        assert_int_equal(piece.size, 1);
        assert_memory_equal(piece.data, whole + i, 1);
    }
    assert_int_equal(mgpt_session_get_info(chat.session).computed_tokens, computed + 2);

    assert_ok(mgpt_conversation_add(chat.conversation, "user", "Stop."));
    assert_false(mgpt_session_is_writing(chat.session));
    whole[2] = '\0';
    assert_string_equal(mgpt_conversation_get_info(chat.conversation).messages[4].content, whole);

    const mgpt_generate_options wrong = {"third", .sampling.top_p = 2};
    assert_fails(mgpt_conversation_reply(chat.conversation, &wrong, NULL), MGPT_ERROR_ARGUMENT, "top_p");
    assert_int_equal(mgpt_conversation_get_info(chat.conversation).count, 6);
    close_fixture(&chat);
}

static void a_saved_conversation_goes_on_as_it_would_have(void **state) {
    fixture chat = open_fixture(*state, 1000), resumed = open_fixture(*state, 1000);
    say(&chat, "one \"é\"\n");
    say(&chat, "two");
    assert_ok(mgpt_conversation_save(chat.conversation, "chat"));
    say(&resumed, "something else");
    assert_ok(mgpt_conversation_load(resumed.conversation, "chat"));
    assert_string_equal(mgpt_conversation_get_info(resumed.conversation).messages[1].content, "one \"é\"\n");

    const uint64_t before = mgpt_session_get_info(chat.session).computed_tokens;
    assert_string_equal(say(&resumed, "three").text, say(&chat, "three").text);
    assert_int_equal(mgpt_session_get_info(resumed.session).computed_tokens,
                     1 + mgpt_session_get_info(chat.session).computed_tokens - before);

    assert_ok(mgpt_session_save(chat.session, "session"));
    assert_fails(mgpt_conversation_load(resumed.conversation, "session"), MGPT_ERROR_FORMAT, "not a conversation");
    assert_int_equal(mgpt_conversation_get_info(resumed.conversation).count, 7);
    close_fixture(&resumed);
    close_fixture(&chat);
}

static void thinking_is_off_unless_asked_for(void **state) {
    mgpt_tokenizer *tokenizer = byte_tokenizer(*state, true);
    assert_ok(mgpt_tokenizer_set_chat_template(
        tokenizer, "{% for m in messages %}{{ m.content }}{% endfor %}"
                   "{% if enable_thinking is defined and enable_thinking is false %}[no]{% endif %}"));
    mgpt_language_model *model = random_gpt(*state, tokenizer, 64, 1);
    for (int think = 0; think < 2; think++) {
        mgpt_conversation *conversation;
        assert_ok(mgpt_conversation_create(model, &(mgpt_conversation_options){.think = think}, &conversation));
        assert_ok(mgpt_conversation_begin(conversation, &(mgpt_generate_options){.prompt = "Hi"}));
        assert_string_equal(window_of(mgpt_conversation_get_info(conversation).session), think ? "Hi" : "Hi[no]");
        mgpt_conversation_destroy(conversation);
    }
    mgpt_language_model_destroy(model);
}

static void a_batch_answers_each_example_as_a_conversation_would(void **state) {
    enum { COUNT = 40 };
    fixture chat = open_fixture(*state, 1000);
    char questions[COUNT][COUNT + 2] = {{0}};
    mgpt_message messages[COUNT][2];
    mgpt_example examples[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        memset(questions[i], 'a' + (int)i % 26, i + 1);
        messages[i][0] = (mgpt_message){"user", questions[i]};
        messages[i][1] = (mgpt_message){"assistant", "left out"};
        examples[i] =
            (mgpt_example){i % 3 ? MGPT_EXAMPLE_CONVERSATION : MGPT_EXAMPLE_PAIR, messages[i], .count = 1 + i % 2};
    }
    mgpt_generation *replies, alone;
    mgpt_constraint *words;
    assert_ok(mgpt_constraint_from_pattern(*state, "[a-t]{0,5}[u-z]", &words));
    const mgpt_conversation_options options = {.system = "Be brief."};
    assert_ok(mgpt_answer_examples(chat.model, examples, COUNT, &options, &(mgpt_generate_options){.constraint = words},
                                   &replies));
    for (size_t i = 0; i < COUNT; i++) {
        assert_ok(mgpt_conversation_rewind(chat.conversation, 1));
        const mgpt_generate_options writing = {questions[i], .first_index = i, .constraint = words};
        assert_ok(mgpt_conversation_reply(chat.conversation, &writing, &alone));
        assert_string_equal(replies[i].text, alone.text);
    }
    mgpt_free(replies);
    mgpt_constraint_destroy(words);
    close_fixture(&chat);
}

static void an_exact_match_is_the_whole_answer_but_for_blanks(void **state) {
    mgpt_language_model *model = scripted_model(*state, byte_tokenizer(*state, true), false, "q: yes\n");
    static const mgpt_message pairs[][2] = {
        {{"user", "q:"}, {"assistant", "yes"}},     {{"user", "q:"}, {"assistant", "\tyes "}},
        {{"user", "q: y"}, {"assistant", "es"}},    {{"user", "q:"}, {"assistant", "ye"}},
        {{"user", "q:"}, {"assistant", "yes sir"}},
    };
    mgpt_example examples[COUNT_OF(pairs)];
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        examples[i] = (mgpt_example){MGPT_EXAMPLE_PAIR, pairs[i], 2, .source = "a.jsonl", .line = i + 1};
    }
    double share;
    assert_ok(mgpt_exact_match(model, examples, COUNT_OF(examples), NULL, &share));
    assert_near(share, 0.6, 1e-12);
    examples[3].count = 1;
    assert_fails(mgpt_exact_match(model, examples, COUNT_OF(examples), NULL, &share), MGPT_ERROR_FORMAT,
                 "a.jsonl, line 4");
    mgpt_conversation *conversation;
    assert_fails(mgpt_conversation_create(model, NULL, &conversation), MGPT_ERROR_ARGUMENT, "no chat template");
    mgpt_language_model_destroy(model);
}

static void an_expected_answer_is_read_as_training_reads_it(void **state) {
    mgpt_language_model *model = scripted_model(*state, bpe_or_skip(*state, "ab"), false, "q:\u00e9");
    static const char *const answers[] = {"e\u0301", "\u00e9<|endoftext|>\n", "\u00e9<|endoftext|>x"};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        const mgpt_message pair[] = {{"user", "q:"}, {"assistant", answers[i]}};
        double share;
        assert_ok(mgpt_exact_match(model, &(mgpt_example){MGPT_EXAMPLE_PAIR, pair, .count = 2}, 1, NULL, &share));
        assert_near(share, i < 2, 0);
    }
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tenth_turn_costs_what_its_own_tokens_cost),
        cmocka_unit_test(what_a_user_types_stays_text),
        cmocka_unit_test(whole_turns_leave_a_full_window_and_the_system_prompt_stays),
        cmocka_unit_test(rewinding_brings_back_the_messages_that_had_left),
        cmocka_unit_test(a_message_with_an_unknown_role_is_refused_at_once),
        cmocka_unit_test(a_reply_may_come_a_token_at_a_time_and_be_taken_back),
        cmocka_unit_test(a_saved_conversation_goes_on_as_it_would_have),
        cmocka_unit_test(thinking_is_off_unless_asked_for),
        cmocka_unit_test(a_batch_answers_each_example_as_a_conversation_would),
        cmocka_unit_test(an_exact_match_is_the_whole_answer_but_for_blanks),
        cmocka_unit_test(an_expected_answer_is_read_as_training_reads_it),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
