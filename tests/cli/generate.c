/* minigpt generate. */
#include "shell.h"

#include <stdio.h>
#include <string.h>

static const char *text_of(const json_t *result, size_t index) {
    const char *text = json_string_value(json_array_get(json_object_get(result, "texts"), index));
    if (!text) fail_test("there is no text %zu", index);
    return text;
}

static void it_prints_the_prompt_then_200_tokens_then_a_newline(void **state) {
    (void)state;
    const char *out = succeeds("minigpt generate story --prompt 'a dog ' | sed s/é/e/g").out;
    assert_memory_equal(out, "a dog ", 6);
    assert_int_equal(strlen(out), 6 + 200 + 1);
}

static void json_has_the_same_text_without_the_prompt(void **state) {
    (void)state;
    const json_t *result = json_from("minigpt generate story --prompt 'a dog ' --length 50 --seed 5 --json");
    assert_near(number_at(result, "tokens"), 50, 0);
    char expected[256];
    snprintf(expected, sizeof expected, "a dog %s\n", text_of(result, 0));
    assert_string_equal(succeeds("minigpt generate story --prompt 'a dog ' --length 50 --seed 5").out, expected);
}

static void only_a_seed_repeats_a_text(void **state) {
    (void)state;
    succeeds("minigpt generate story --seed 0 > a && minigpt generate story --seed 0 | cmp - a");
    succeeds("minigpt generate story --seed 1 > b && ! cmp a b");
    succeeds("minigpt generate story > a && minigpt generate story > b && ! cmp a b");
    const json_t *unseeded = json_from("minigpt generate story --json");
    assert_contains(succeeds("minigpt generate story --seed %.0f", number_at(unseeded, "seed")).out,
                    text_of(unseeded, 0));
}

static void every_way_to_be_greedy_gives_what_was_learned(void **state) {
    (void)state;
    static const char *const flags[] = {"--temp 0", "--temp 1e-30", "--topk 1", "--topp 1e-9"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        assert_string_equal(succeeds("minigpt generate story --prompt 'a dog hides rain' --length 8 %s", flags[i]).out,
                            "a dog hides rain & snow.\n");
    }
}

static void filters_that_cut_nothing_change_nothing_and_a_penalty_does(void **state) {
    (void)state;
    succeeds("minigpt generate story --seed 3 > a");
    succeeds("minigpt generate story --seed 3 --topk 9999 --topp 1 --temp 1 --repeat-penalty 1 | cmp - a");
    succeeds("minigpt generate story --seed 3 --repeat-penalty 5 > b && ! cmp a b");
}

static void the_first_stop_ends_the_text_and_is_not_printed(void **state) {
    (void)state;
    assert_string_equal(
        succeeds("minigpt generate story --prompt 'a dog hides rain' --temp 0 --stop now --stop zebra").out,
        "a dog hides rain & s\n");
}

static void count_gives_texts_with_a_rule_between_them(void **state) {
    (void)state;
    const json_t *result = json_from("minigpt generate story --count 3 --length 40 --seed 1 --json");
    assert_near(number_at(result, "tokens"), 120, 0);
    char expected[512];
    snprintf(expected, sizeof expected, "%s\n---\n%s\n---\n%s\n", text_of(result, 0), text_of(result, 1),
             text_of(result, 2));
    assert_string_not_equal(text_of(result, 0), text_of(result, 1));
    assert_string_equal(succeeds("minigpt generate story --count 3 --length 40 --seed 1").out, expected);
}

static void a_model_of_lines_gives_whole_lines(void **state) {
    (void)state;
    assert_int_equal(count_of(succeeds("minigpt generate words --count 20 --seed 1 | tee names").out, "\n"), 20);
    assert_in_range(count_of(succeeds("grep -xFf words.txt names").out, "\n"), 17, 20);
    assert_int_equal(count_of(succeeds("minigpt generate words --count 5 --prompt jo | grep ^jo").out, "\n"), 5);
    assert_int_equal(count_of(succeeds("minigpt generate words").out, "\n"), 1);
}

static void every_kind_of_model_goes_past_its_context(void **state) {
    (void)state;
    static const char *const kinds[] = {"--model bigram", "--model mlp", "--arch gpt2", "--arch llama"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        succeeds("minigpt train --data story.txt --out m --force --steps 2 " TINY " %s", kinds[i]);
        const json_t *result = json_from("minigpt generate m --prompt \"$(head -n 9 story.txt)\" --length 70 --json");
        assert_near(number_at(result, "tokens"), 70, 0);
    }
}

static void random_bytes_are_printed_as_whole_utf8(void **state) {
    (void)state;
    succeeds("minigpt train --data story.txt --out m --force --model bigram --tokenizer byte");
    const char *out = succeeds("minigpt generate m --temp 100 --length 2000 --seed 1 | tr -d '\\0'").out;
    assert_true(strlen(out) > 1000);
    assert_ok(mgpt_utf8_check(out, strlen(out), 0));
    json_from("minigpt generate m --temp 100 --length 2000 --json");
}

static void it_says_how_much_of_a_long_prompt_was_dropped(void **state) {
    (void)state;
    assert_contains(succeeds("minigpt generate story --prompt 'a dog hides rain & snow.' --length 1").err,
                    "8 of its oldest");
    assert_string_equal(succeeds("minigpt generate story --prompt 'a dog hides rain' --length 40").err, "");
    const json_t *result = json_from("minigpt generate story --prompt 'a dog hides rain & snow.' --length 1 --json");
    assert_near(number_at(result, "dropped_tokens"), 8, 0);
}

static void json_says_how_each_text_ended(void **state) {
    (void)state;
    assert_contains(succeeds("minigpt generate story --count 2 --length 3 --json").out, "[\"length\", \"length\"]");
    assert_contains(succeeds("minigpt generate story --stop ' ' --json").out, "\"endings\": [\"stop\"]");
    assert_contains(succeeds("minigpt generate words --json").out, "\"endings\": [\"model\"]");
}

static void a_stop_that_was_typed_with_a_backslash_is_pointed_out(void **state) {
    (void)state;
    assert_contains(succeeds("minigpt generate story --stop '\\n'").err, "--stop $'\\n'");
    assert_string_equal(succeeds("minigpt generate story --stop '\n'").err, "");
}

static void a_prompt_file_is_read_as_it_would_have_been_typed(void **state) {
    (void)state;
    succeeds("minigpt generate story --seed 1 --prompt 'snow.\na dog' > typed");
    succeeds("printf '\\357\\273\\277snow.\\r\\na dog' > p && minigpt generate story --seed 1 --prompt-file p | cmp - "
             "typed");
    succeeds("printf 'snow.\\na dog' | iconv -t UTF-16 > p");
    succeeds("minigpt generate story --seed 1 --prompt-file - --encoding UTF-16 < p | cmp - typed");
    refuses(1, "--encoding", "minigpt generate story --prompt-file p");
    refuses(2, "either", "minigpt generate story --prompt a --prompt-file p");
}

static void the_likeliest_choice_follows_the_prompt(void **state) {
    (void)state;
    assert_string_equal(succeeds("minigpt generate story --prompt 'hides rain & ' --choice rain --choice snow").out,
                        "hides rain & snow\n");
}

static void refusals_print_no_text(void **state) {
    (void)state;
    refuses(2, "Ж", "minigpt generate story --prompt 'a Ж'");
    refuses(2, "at most 1", "minigpt generate story --topp 1.5");
    refuses(2, "0 or more", "minigpt generate story --temp -1");
    refuses(1, "cannot write standard output", "minigpt generate story > /dev/full");
    succeeds(
        "head -c -1 story > cut && cp story changed && printf damage | dd of=changed bs=1 seek=30000 conv=notrunc");
    refuses(1, "truncated", "minigpt generate cut");
    refuses(1, "checksum", "minigpt generate changed");
}

static int train_models(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds("minigpt train --data story.txt --out story --steps 200 " TINY);
    succeeds("minigpt train --data words.txt --lines --out words --steps 200 " TINY);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_prints_the_prompt_then_200_tokens_then_a_newline),
        cmocka_unit_test(json_has_the_same_text_without_the_prompt),
        cmocka_unit_test(only_a_seed_repeats_a_text),
        cmocka_unit_test(every_way_to_be_greedy_gives_what_was_learned),
        cmocka_unit_test(filters_that_cut_nothing_change_nothing_and_a_penalty_does),
        cmocka_unit_test(the_first_stop_ends_the_text_and_is_not_printed),
        cmocka_unit_test(count_gives_texts_with_a_rule_between_them),
        cmocka_unit_test(a_model_of_lines_gives_whole_lines),
        cmocka_unit_test(every_kind_of_model_goes_past_its_context),
        cmocka_unit_test(random_bytes_are_printed_as_whole_utf8),
        cmocka_unit_test(it_says_how_much_of_a_long_prompt_was_dropped),
        cmocka_unit_test(json_says_how_each_text_ended),
        cmocka_unit_test(a_stop_that_was_typed_with_a_backslash_is_pointed_out),
        cmocka_unit_test(a_prompt_file_is_read_as_it_would_have_been_typed),
        cmocka_unit_test(the_likeliest_choice_follows_the_prompt),
        cmocka_unit_test(refusals_print_no_text),
    };
    return cmocka_run_group_tests(tests, train_models, shell_close);
}
