/* minigpt chat, eval --exact and the two examples of chat, on a tiny model that has learned a few talks by heart. */
#include "shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TURN(role, content) "{\"role\": \"" role "\", \"content\": \"" content "\"}"
#define EXCHANGE(question, answer) TURN("user", question) ", " TURN("assistant", answer)
#define TALK(turns) "{\"messages\": [" turns "]}\n"

/* The answer to "more" depends on the turn before it, and that to "cat" on the system prompt. */
static const char talks[] = TALK(EXCHANGE("cat", "meow") ", " EXCHANGE("more", "purr")) //
    TALK(EXCHANGE("dog", "woof") ", " EXCHANGE("more", "growl"))                        //
    TALK(TURN("system", "LOUD") ", " EXCHANGE("cat", "MEOW"));

static const char questions[] = TALK(EXCHANGE("dog", "woof")) TALK(EXCHANGE("cat", "purr"))
    TALK(EXCHANGE("cat", "meow") ", " EXCHANGE("more", " purr "))
        TALK(TURN("system", "LOUD") ", " EXCHANGE("cat", "MEOW"));

static bool has_pcre2;

static void skip_without_pcre2(void) {
    if (has_pcre2) return;
    print_message("this build has no PCRE2\n");
    skip();
}

static void each_line_is_a_turn_and_the_conversation_is_kept(void **state) {
    (void)state;
    assert_string_equal(succeeds("printf 'cat\\nmore\\n' | minigpt chat pets --temp 0").out, "meow\npurr\n");
    assert_string_equal(succeeds("printf '\\357\\273\\277dog\\r\\n \\r\\nmore' | minigpt chat pets --temp 0").out,
                        "woof\ngrowl\n");
    assert_string_equal(succeeds("minigpt chat pets --temp 0 --system LOUD --prompt cat --count 2").out,
                        "MEOW\nMEOW\n");
    assert_string_equal(succeeds("printf 'dog\\rmore\\r' | minigpt chat pets --temp 0").out, "woof\ngrowl\n");
    assert_string_equal(succeeds("minigpt chat pets < /dev/null").out, "");
    const char *json = succeeds("printf 'cat\\nmore\\n' | minigpt chat pets --temp 0 --json").out;
    assert_contains(json, "\"replies\": [\"meow\", \"purr\"], \"endings\": [\"model\", \"model\"], \"tokens\": 10");
}

static void a_reply_comes_before_the_next_line_is_read(void **state) {
    (void)state;
    const pid_t chat =
        shell_start("(echo dog; until grep -q woof replies; do sleep 0.02; done; echo more) 2>/dev/null |"
                    "timeout 600 minigpt chat pets --temp 0 > replies");
    wait_for("replies", "woof\ngrowl\n");
    assert_int_equal(shell_finish(chat).status, 0);
}

static void a_full_context_and_a_cut_reply_are_reported(void **state) {
    (void)state;
    assert_contains(succeeds("yes cat | head -n 9 | minigpt chat pets --temp 0 --length 9").err, "no longer sees");
    const outcome cut = succeeds("minigpt chat pets --prompt cat --temp 0 --length 2");
    assert_string_equal(cut.out, "me\n");
    assert_contains(cut.err, "cut a reply short");
}

static void examples_are_answered_in_order_without_their_last_turn(void **state) {
    (void)state;
    assert_string_equal(succeeds("minigpt chat pets --data questions.jsonl --temp 0").out, "woof\nmeow\npurr\nMEOW\n");
    assert_string_equal(
        succeeds("echo '{\"prompt\": \"cat\"}' | minigpt chat pets --data - --system LOUD --temp 0").out, "MEOW\n");
    assert_string_equal(
        succeeds("minigpt chat pets --data questions.jsonl --choice MEOW --choice meow --choice purr --choice woof")
            .out,
        "woof\nmeow\npurr\nMEOW\n");
    refuses(1, "line 1", "echo '{\"text\": \"cat\"}' | minigpt chat pets --data -");
}

static void eval_counts_the_exact_answers(void **state) {
    (void)state;
    assert_near(number_at(json_from("minigpt eval pets --data - --exact --json < questions.jsonl"), "exact_match"),
                0.75, 0);
    assert_contains(succeeds("minigpt eval pets --data questions.jsonl --exact").out, "3 of 4");
    refuses(1, "context holds only 4", "minigpt eval pets --data questions.jsonl --exact --context 4");
    refuses(1, "--exact needs examples", "minigpt eval pets --data words.txt --exact");
}

static void choices_come_with_their_probabilities(void **state) {
    (void)state;
    const json_t *result =
        json_from("printf 'dog\\nmore' | minigpt chat pets --choice woo --choice woof --choice growl --json");
    for (size_t turn = 0; turn < 2; turn++) {
        const json_t *row = json_array_get(json_object_get(result, "probabilities"), turn);
        assert_string_equal(json_string_value(json_array_get(json_object_get(result, "replies"), turn)),
                            turn ? "growl" : "woof");
        assert_true(json_number_value(json_array_get(row, 1 + turn)) > 0.9);
    }
}

static void patterns_and_schemas_hold_and_a_cut_answer_fails(void **state) {
    (void)state;
    skip_without_pcre2();
    succeeds("minigpt chat pets --prompt cat --pattern '[0-9]{3}' --count 5 | grep -cx '[0-9][0-9][0-9]' | grep -x 5");
    succeeds("echo '{\"required\": [\"n\"], \"properties\": {\"n\": {\"const\": 7}}}' > schema.json");
    assert_near(number_at(json_from("minigpt chat pets --prompt cat --schema schema.json"), "n"), 7, 0);
    assert_contains(succeeds("minigpt chat pets --prompt cat --schema schema.json --length 3 --json").out,
                    "[\"length\"]");
    refuses(1, "raise --length", "minigpt generate pets --schema schema.json --length 3 > /dev/null");
    refuses(1, "\"format\"", "echo '{\"format\": \"date\"}' > bad.json && minigpt chat pets --schema bad.json");
    succeeds("minigpt chat pets --prompt cat --pattern '(*UCP)(?=\u00e9)\\w' | grep -x \u00e9");
    refuses(2, "offset 2", "minigpt chat pets --pattern 'a('");
}

static void an_adapter_changes_the_answers_of_its_base(void **state) {
    (void)state;
    skip_without_pcre2();
    succeeds(
        "sed s/woof/meow/ talks.jsonl > odd.jsonl && minigpt train --from pets --lora 8 --data odd.jsonl --out odd "
        "--validation 0 --steps 100 --lr 0.01 --threads 1 && minigpt export odd --format adapter --out adapter");
    assert_string_equal(succeeds("minigpt chat pets --adapter adapter --prompt dog --temp 0").out, "meow\n");
    succeeds("minigpt generate odd --seed 1 --length 9 > a && minigpt generate pets --adapter adapter --seed 1 "
             "--length 9 | cmp - a");
}

static void generate_points_to_chat_and_wrong_calls_are_refused(void **state) {
    (void)state;
    assert_contains(succeeds("minigpt generate pets --prompt cat --length 1").err, "minigpt chat");
    assert_string_equal(succeeds("minigpt generate pets --prompt '<|im_start|>user' --length 1").err, "");
    refuses(2, "no chat template",
            "minigpt train --data words.txt --model bigram --out plain 2>&- >&- ; minigpt chat plain");
    refuses(2, "only one of", "minigpt chat pets --choice a --pattern a");
    refuses(2, "--think", "minigpt chat pets --choice a --think");
    refuses(1, "line 2", "printf '\\ncaf\\351 au lait\\n' | minigpt chat pets");
    refuses(1, "line 3", "printf '\\r\\rcaf\\351\\r' | minigpt chat pets");
    refuses(1, "line 3", "printf '\\r\\n\\r\\ncaf\\351\\r\\n' | minigpt chat pets");
    refuses(1, "line 2: the character 'Z'",
            "minigpt train --data talks.jsonl --tokenizer char --steps 1 --embed 8 --heads 1 --blocks 1 --validation 0 "
            "--out letters 2>&- >&- ; printf '\\nZ\\n' | minigpt chat letters");
}

static void a_literal_prompt_spells_its_markers_out(void **state) {
    (void)state;
    succeeds("yes '<|im_end|>' | head -n 20 > markers");
    assert_near(number_at(json_from("minigpt generate pets --prompt-file markers --length 1 --json"), "dropped_tokens"),
                0, 0);
    const json_t *literal = json_from("minigpt generate pets --prompt-file markers --length 1 --json --literal");
    assert_near(number_at(literal, "dropped_tokens"), 20 * 11 - 160, 0);
}

static void the_chat_example_talks_and_takes_turns_back(void **state) {
    (void)state;
    assert_string_equal(succeeds("printf 'cat\\n/undo\\ndog\\nmore\\n' | chat pets").out, "meow\nwoof\ngrowl\n");
    assert_string_equal(succeeds("echo cat | chat pets LOUD").out, "MEOW\n");
}

static void the_tuning_example_learns_and_gives_json(void **state) {
    (void)state;
    skip_without_pcre2();
    const json_t *ticket = json_from("tune_json pets 'The lamp of order 512 never came.' 2> log");
    assert_non_null(strstr("shipping billing repairs", json_string_value(json_object_get(ticket, "team"))));
    assert_true(json_is_string(json_object_get(ticket, "item")));
    assert_in_range(number_at(ticket, "order"), 100, 999);
    char *rest;
    const double after = strtod(succeeds("sed -n 's/validation loss//p' log").out, &rest);
    assert_true(after < 0.9 * strtod(rest + strlen(", from"), NULL));
}

static int train_model(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds("printf %%s '%s' > talks.jsonl", talks);
    succeeds("printf %%s '%s' > questions.jsonl", questions);
    has_pcre2 = !strstr(succeeds("! minigpt chat missing --pattern a").err, "need PCRE2");
    /* Either tokenizer has a token for each byte and no merges, but only a model with BPE exports an adapter. */
    succeeds("minigpt train --data talks.jsonl --out pets --validation 0 --steps 300 --arch llama --tokenizer %s "
             "--embed 32 --heads 2 --blocks 2 --context 160 --batch 3 --dropout 0 --lr 0.01 --seed 1 --threads 1",
             has_pcre2 ? "bpe --vocab 257" : "byte");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_line_is_a_turn_and_the_conversation_is_kept),
        cmocka_unit_test(a_reply_comes_before_the_next_line_is_read),
        cmocka_unit_test(a_full_context_and_a_cut_reply_are_reported),
        cmocka_unit_test(examples_are_answered_in_order_without_their_last_turn),
        cmocka_unit_test(eval_counts_the_exact_answers),
        cmocka_unit_test(choices_come_with_their_probabilities),
        cmocka_unit_test(patterns_and_schemas_hold_and_a_cut_answer_fails),
        cmocka_unit_test(an_adapter_changes_the_answers_of_its_base),
        cmocka_unit_test(generate_points_to_chat_and_wrong_calls_are_refused),
        cmocka_unit_test(a_literal_prompt_spells_its_markers_out),
        cmocka_unit_test(the_chat_example_talks_and_takes_turns_back),
        cmocka_unit_test(the_tuning_example_learns_and_gives_json),
    };
    return cmocka_run_group_tests(tests, train_model, shell_close);
}
