/* What --data, --format and --validation read, and what train and eval say about it. */
#include "shell.h"

#include <string.h>

#define TRAIN "minigpt train " TINY " --steps 3 --force "
#define TUNE "minigpt train --threads 1 --force "

static int make_files(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds("for n in $(seq 10 39); do echo \"{\\\"prompt\\\": \\\"a$n?\\\", \\\"completion\\\": \\\"$n\\\"}\"; done "
             "> p.jsonl");
    succeeds("(echo prompt,completion; for n in $(seq 10 39); do echo \"a$n?,$n\"; done) > p.csv");
    succeeds(TRAIN "--data p.jsonl --out pairs && " TRAIN "--data words.txt --lines --tokenizer byte --out lines");
    succeeds("minigpt train " TINY " --steps 100 --data story.txt --out story");
    return 0;
}

static void examples_are_recognised_however_they_come(void **state) {
    (void)state;
    succeeds("cat p.jsonl | " TRAIN "--data - --out m && cmp m pairs");
    succeeds("cat p.csv | " TRAIN "--data /dev/stdin --out m && cmp m pairs");
    succeeds(TRAIN "--data p.csv --out m && cmp m pairs");
    assert_contains(succeeds(TRAIN "--data p.jsonl --out m").err, "in 30 examples (3 held out)");
    assert_contains(succeeds(TRAIN "--data p.jsonl --format lines --out m").err, "in 30 lines");
    assert_int_equal(count_of(succeeds(TRAIN "--data p.jsonl --format text --out m").err, "held out"), 0);
    refuses(2, "contradicts", TRAIN "--data p.jsonl --lines --format text --out m");

    /* Each completion has two digits and an end. */
    assert_near(number_at(json_from("minigpt eval lines --data p.jsonl --json"), "tokens"), 90, 0);
    assert_true(number_at(json_from("minigpt eval lines --data p.jsonl --format lines --json"), "tokens") > 900);
}

static void bad_records_and_encodings_name_their_cause(void **state) {
    (void)state;
    succeeds("(head -n 1 p.jsonl; echo '{\"prompt\":\"a\",\"completion\":\"1\",\"score\":NaN}') > nan.jsonl");
    refuses(1, "nan.jsonl: line 2: NaN and Infinity are not JSON", TRAIN "--data nan.jsonl --out m");
    refuses(2, "write latin1", TRAIN "--data story.txt --encoding no-such-name --out m");
    refuses(2, "byte-order mark", TRAIN "--data story.txt --encoding utf-8-sig --out m");
    succeeds("iconv -t latin1 story.txt > latin.txt");
    refuses(1, "--encoding", TRAIN "--data story.txt --validation latin.txt --out m");
}

static void a_folder_and_a_wildcard_are_their_files(void **state) {
    (void)state;
    succeeds("mkdir parts && split -n l/3 story.txt parts/ && " TRAIN "--data parts/aa --data parts/ab --data parts/ac "
             "--out three");
    succeeds(TRAIN "--data parts/* --out m && cmp m three");
    succeeds(TRAIN "--data parts --out parts/m.safetensors && cmp parts/m.safetensors three");
    succeeds(TUNE "--data parts --out parts/m.safetensors --resume --steps 5");
    const double loss = number_at(json_from("minigpt eval story --data story.txt --json"), "loss");
    assert_near(number_at(json_from("minigpt eval story --data parts --json"), "loss"), loss, 0);
}

static void a_small_second_file_is_learned(void **state) {
    (void)state;
    succeeds("head -c 5000 story.txt > big.txt && yes 0123456789 | head -n 40 > small.txt && "
             "minigpt train --model mlp --context 2 --steps 300 --lr 0.01 --data big.txt small.txt --out both");
    assert_true(number_at(json_from("minigpt eval both --data small.txt --json"), "loss") < 0.5);
}

static void validation_is_a_share_a_file_or_nothing(void **state) {
    (void)state;
    assert_contains(succeeds(TRAIN "--data p.jsonl --validation 0.5 --out m").err, "(15 held out)");
    const outcome all = succeeds(TRAIN "--data p.jsonl --validation 0 --out m --plot loss.svg");
    assert_contains(all.err, "(0 held out)");
    assert_contains(all.out, "nothing was held out");
    assert_true(
        json_is_null(json_object_get(json_from(TRAIN "--data story.txt --validation 0 --out m --json"), "val_loss")));

    const double loss =
        number_at(json_from(TRAIN "--data story.txt --validation words.txt --out m --json"), "val_loss");
    assert_near(number_at(json_from("minigpt eval m --data words.txt --json"), "loss"), loss, 1e-5);
    refuses(2, "not the text", TUNE "--data story.txt --out m --resume");
    refuses(2, "an input is never replaced", TRAIN "--data story.txt --validation words.txt --out words.txt");
    refuses(2, "must be a share", TRAIN "--data story.txt --validation 10 --out m");
    refuses(1, "10%", TRAIN "--data story.txt --validation 10%% --out m");
}

static void copies_of_a_line_do_not_flatter_the_validation(void **state) {
    (void)state;
    /* Twenty lines, ten times each. The share is 24 copies, which is two whole lines. */
    succeeds("for n in $(seq 10); do seq 10 29; done > copies.txt");
    assert_contains(succeeds(TRAIN "--data copies.txt --lines --validation 0.12 --out m").err, "(20 held out)");
}

static void a_tuning_that_does_harm_says_so_and_keeps_the_start(void **state) {
    (void)state;
    const json_t *result = json_from(TUNE "--from story --data story.txt --lr 0.3 --steps 5 --out m --json");
    assert_near(number_at(result, "best_step"), 0, 0);
    assert_near(number_at(result, "val_loss"), number_at(result, "start_val_loss"), 0);
    const double before = number_at(json_from("minigpt eval story --data story.txt --json"), "loss");
    assert_near(number_at(json_from("minigpt eval m --data story.txt --json"), "loss"), before, 0);
    assert_contains(succeeds(TUNE "--from story --data story.txt --lr 0.3 --steps 5 --out m").out, "did not help");
}

static void cut_examples_are_counted(void **state) {
    (void)state;
    succeeds("(cat words.txt; printf '%%040d\\n%%050d\\n' 1 2) > long.txt");
    assert_near(number_at(json_from(TUNE "--from lines --data long.txt --steps 2 --out m --json"), "cut_examples"), 2,
                0);
    assert_contains(succeeds(TUNE "--from lines --data long.txt --steps 2 --out m").err, "2 examples are cut");
    assert_near(number_at(json_from("minigpt eval lines --data long.txt --json"), "cut_examples"), 2, 0);
}

static void lora_says_when_the_model_will_not_stop(void **state) {
    (void)state;
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
    succeeds("minigpt train " TINY " --steps 60 --data story.txt --tokenizer bpe --vocab 260 --out endless");
    const char *said = succeeds(TUNE "--from endless --lora 2 --data p.jsonl --steps 30 --out m").err;
    assert_contains(said, "looks untrained");
    assert_contains(said, "The model may never stop");
    assert_true(strstr(said, "looks untrained") < strstr(said, "It validates first"));
}

static void a_resume_on_a_new_split_says_so(void **state) {
    (void)state;
    succeeds("split -n l/2 story.txt half_ && " TRAIN "--data story.txt --out m");
    assert_contains(succeeds(TUNE "--data half_* --out m --resume --steps 5").err, "validated again");
    assert_int_equal(count_of(succeeds(TUNE "--data half_* --out m --resume --steps 7").err, "validated again"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_are_recognised_however_they_come),
        cmocka_unit_test(bad_records_and_encodings_name_their_cause),
        cmocka_unit_test(a_folder_and_a_wildcard_are_their_files),
        cmocka_unit_test(a_small_second_file_is_learned),
        cmocka_unit_test(validation_is_a_share_a_file_or_nothing),
        cmocka_unit_test(copies_of_a_line_do_not_flatter_the_validation),
        cmocka_unit_test(a_tuning_that_does_harm_says_so_and_keeps_the_start),
        cmocka_unit_test(cut_examples_are_counted),
        cmocka_unit_test(lora_says_when_the_model_will_not_stop),
        cmocka_unit_test(a_resume_on_a_new_split_says_so),
    };
    return cmocka_run_group_tests(tests, make_files, shell_close);
}
