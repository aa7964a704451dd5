/* Text files as people save them. */
#include "shell.h"

#include <stdio.h>

#define TRAIN "minigpt train --model mlp --hidden 8 --steps 3 --threads 1 --force "

/* `make` writes variant.txt, which must give the same weights and tokenizer as the clean file. */
static void assert_same_model(const char *make, const char *flags, const char *clean) {
    succeeds("%s > variant.txt && " TRAIN "--out m %s && minigpt export m --format minigpt --out variant --force && "
             "cmp variant %s",
             make, flags, clean);
}

static void marks_and_line_ends_change_nothing(void **state) {
    (void)state;
    assert_same_model("(printf '\\357\\273\\277'; cat story.txt)", "--data variant.txt", "story");
    assert_same_model("sed 's/$/\\r/' story.txt", "--data variant.txt", "story");
    assert_same_model("tr '\\n' '\\r' < story.txt", "--data variant.txt", "story");
    assert_same_model("head -c -1 story.txt", "--data variant.txt", "story");
}

static void blank_lines_and_trailing_blanks_change_no_model_of_lines(void **state) {
    (void)state;
    assert_same_model("sed G words.txt", "--lines --data variant.txt", "words");
    assert_same_model("sed 's/$/ \\r/' words.txt", "--lines --data variant.txt", "words");
}

static void other_encodings_are_refused_until_they_are_named(void **state) {
    (void)state;
    static const char *const encodings[] = {"latin1", "windows-1252", "utf-16", "utf-16be", "utf-32"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        char make[64];
        char flags[64];
        snprintf(make, sizeof make, "iconv -f utf-8 -t %s story.txt", encodings[i]);
        snprintf(flags, sizeof flags, "--data variant.txt --encoding %s", encodings[i]);
        assert_same_model(make, flags, "story");
        refuses(1, "--encoding", TRAIN "--out m --data variant.txt");
        refuses(1, "--encoding", "minigpt eval story --data variant.txt");
    }
}

static void russian_in_windows_1251_gives_the_model_of_its_utf8(void **state) {
    (void)state;
    succeeds("sed 's/cat/кот/; s/café/ёж/' story.txt > russian.txt && " TRAIN "--data russian.txt --out m && "
             "minigpt export m --format minigpt --out russian");
    assert_same_model("iconv -f utf-8 -t windows-1251 russian.txt", "--data variant.txt --encoding cp1251", "russian");
}

static void a_refusal_gives_the_offset(void **state) {
    (void)state;
    succeeds("(printf 'caf\\351 '; cat story.txt) > bad.txt");
    refuses(1, "offset 3", TRAIN "--out m --data bad.txt");
    succeeds("cp bad.txt worse.txt; test $(" TRAIN "--out m --data bad.txt --validation worse.txt 2>&1 | "
             "grep -o 'name its encoding' | wc -l) -eq 1");
    refuses(1, "bad.txt is not ascii at offset 3", TRAIN "--out m --data bad.txt --encoding ascii");
    succeeds(TRAIN "--out m --data bad.txt --tokenizer byte");
}

static void pipes_and_standard_input_are_read_as_a_file_is(void **state) {
    (void)state;
    assert_same_model("cat story.txt", "--data - < variant.txt", "story");
    succeeds("cat story.txt | " TRAIN "--out m --data /dev/stdin && "
             "minigpt export m --format minigpt --out variant --force && cmp variant story");
}

static void a_character_split_between_two_reads_is_converted(void **state) {
    (void)state;
    succeeds("yes '𝄞é' | head -n 30000 > long.txt && " TRAIN "--data long.txt --out m && "
             "minigpt export m --format minigpt --out long");
    assert_same_model("cat long.txt", "--data variant.txt --encoding utf-8", "long");
}

static void a_large_corpus_takes_little_more_memory_than_its_ids(void **state) {
    (void)state;
#ifdef SANITIZED
    print_message("a sanitizer's own memory hides the program's\n");
    skip();
#endif
    const size_t bytes = 100000000;
    const size_t small = succeeds("exec " TRAIN "--out m --data story.txt").peak_bytes;
    succeeds("yes \"$(cat story.txt)\" | head -c %zu > large.txt", bytes);
    const size_t large = succeeds("exec " TRAIN "--out m --data large.txt --model bigram --tokenizer byte").peak_bytes;
    assert_in_range(large - small, bytes * 9 / 10, bytes * 5 / 4);
}

static void spaces_that_look_like_others_are_pointed_out(void **state) {
    (void)state;
    assert_int_equal(count_of(succeeds(TRAIN "--data story.txt --out m").err, "learned apart"), 0);
    assert_contains(succeeds("sed 's/ /\u00A0/' story.txt | " TRAIN "--data - --out m").err, "no-break spaces");
}

static void a_text_or_a_prompt_may_have_its_accents_in_either_form(void **state) {
    (void)state;
    succeeds("sed 's/é/e\u0301/' story.txt > nfd.txt && " TRAIN "--data nfd.txt --out nfd");
    succeeds("for model in story nfd; do for prompt in café cafe\u0301; do "
             "minigpt generate $model --prompt $prompt --seed 1 | tail -c 100 > $prompt || exit; done; "
             "test -s café && cmp café cafe\u0301 || exit; done");
    refuses(2, "'Ж' (U+0416) at offset 0", "minigpt generate nfd --prompt Жé");
    assert_same_model("cat nfd.txt", "--data variant.txt", "story");
    succeeds("minigpt eval story --data story.txt > composed && minigpt eval story --data nfd.txt | cmp - composed");
}

static void a_text_with_a_character_that_the_model_lacks_is_a_failure(void **state) {
    (void)state;
    succeeds("(cat story.txt; echo Ж) > foreign.txt");
    refuses(1, "U+0416", "minigpt eval story --data foreign.txt");
    succeeds(
        "minigpt train --from story --data foreign.txt --steps 2 --out tuned && minigpt eval tuned --data foreign.txt");
    refuses(1, "U+0416", "minigpt tokenize story < foreign.txt");
}

static void a_prompt_may_have_the_line_ends_of_windows(void **state) {
    (void)state;
    succeeds("minigpt generate story --prompt 'a\r\nc' --seed 1 | tr -d '\r' > windows && "
             "minigpt generate story --prompt 'a\nc' --seed 1 | cmp - windows");
}

static int train_models(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds(TRAIN "--data story.txt --out m && minigpt export m --format minigpt --out story");
    succeeds(TRAIN "--data words.txt --lines --out m && minigpt export m --format minigpt --out words");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_and_line_ends_change_nothing),
        cmocka_unit_test(blank_lines_and_trailing_blanks_change_no_model_of_lines),
        cmocka_unit_test(other_encodings_are_refused_until_they_are_named),
        cmocka_unit_test(russian_in_windows_1251_gives_the_model_of_its_utf8),
        cmocka_unit_test(a_refusal_gives_the_offset),
        cmocka_unit_test(pipes_and_standard_input_are_read_as_a_file_is),
        cmocka_unit_test(a_character_split_between_two_reads_is_converted),
        cmocka_unit_test(a_large_corpus_takes_little_more_memory_than_its_ids),
        cmocka_unit_test(spaces_that_look_like_others_are_pointed_out),
        cmocka_unit_test(a_text_or_a_prompt_may_have_its_accents_in_either_form),
        cmocka_unit_test(a_text_with_a_character_that_the_model_lacks_is_a_failure),
        cmocka_unit_test(a_prompt_may_have_the_line_ends_of_windows),
    };
    return cmocka_run_group_tests(tests, train_models, shell_close);
}
