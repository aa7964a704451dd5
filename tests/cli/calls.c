/* How the command is called: help, the manual, and wrong calls. */
#include "shell.h"

static const char *const commands[] = {"train",   "generate", "chat",     "eval",  "predict",
                                       "compare", "info",     "tokenize", "export"};

static void help_lists_every_command_and_describes_each(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(succeeds("minigpt --help").out, commands[i]);
        const outcome help = succeeds("minigpt %s --help", commands[i]);
        assert_contains(help.out, "--json");
        assert_string_equal(help.err, "");
    }
    assert_contains(succeeds("minigpt generate -h").out, "--topk");
    assert_contains(succeeds("minigpt help train").out, "--arch llama --tokenizer bpe");
}

static void version_is_the_librarys(void **state) {
    (void)state;
    assert_string_equal(succeeds("minigpt --version").out, "minigpt " MGPT_VERSION "\n");
    assert_string_equal(succeeds("minigpt train --version").out, "minigpt " MGPT_VERSION "\n");
}

static void manual_has_every_flag_of_help(void **state) {
    (void)state;
    succeeds("minigpt manual | sed 's/\\\\-/-/g' > manual");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        succeeds("set -e; flags=$(minigpt %s --help | grep -o '^  --[a-z-]*'); "
                 "for flag in $flags; do grep -q -e \"^\\\\\\\\&$flag \" manual; done",
                 commands[i]);
    }
}

static void mistyped_names_get_a_suggestion(void **state) {
    (void)state;
    refuses(2, "did you mean 'train'?", "minigpt trian");
    refuses(2, "did you mean --steps?", "minigpt train --setps 5");
    refuses(2, "did you mean --steps?", "minigpt train --step=5");
    refuses(2, "did you mean --temp?", "minigpt generate m --temperature 1");
    refuses(2, "did you mean --topk?", "minigpt generate m --top-k 1");
    refuses(2, "did you mean --heads?", "minigpt train -heads 2");
    refuses(2, "did you mean --data?", "minigpt train -data story.txt");
    refuses(2, "--help lists the flags", "minigpt train --zzzzzz");
    refuses(2, "--help lists the commands", "minigpt zzzzzz");
}

static void incomplete_calls_exit_with_2(void **state) {
    (void)state;
    refuses(2, "Usage:", "minigpt");
    refuses(2, "--out MODEL is required", "minigpt train --data story.txt");
    refuses(2, "--data needs a value", "minigpt train --data");
    refuses(2, "--lines takes no value", "minigpt train --lines=yes");
    refuses(2, "MODEL is missing", "minigpt generate");
    refuses(2, "'world' belongs to no flag", "minigpt generate m --prompt hello world");
}

static void bad_values_are_named_before_any_work(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--steps 0", "above 0"},           {"--steps -3", "whole number"},
        {"--steps 1e3", "whole number"},    {"--batch 99999999999999999999", "whole number"},
        {"--lr 0,01", "takes a number"},    {"--lr nan", "takes a number"},
        {"--dropout 1", "below 1"},         {"--model rnn", "gpt, mlp or bigram"},
        {"--vocab 300", "--tokenizer bpe"}, {"--lora 4", "--from"},
        {"--embed 30 --heads 4", "heads"},  {"--device abacus", "abacus"},
        {"--encoding klingon", "klingon"},  {"--plot story.txt", ".svg"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refuses(2, cases[i][1], "minigpt train --data story.txt --out m %s", cases[i][0]);
    }
    succeeds("test ! -e m");
}

static void files_that_cannot_be_used_exit_with_1(void **state) {
    (void)state;
    refuses(1, "absent.txt", "minigpt train --data absent.txt --out m");
    refuses(1, "absent.safetensors", "minigpt generate absent.safetensors");
    refuses(1, "story.txt", "minigpt info story.txt");
    refuses(1, "config.json", "minigpt info .");
}

static void a_result_that_cannot_be_written_is_a_failure(void **state) {
    (void)state;
    refuses(1, "cannot write standard output", "minigpt --help > /dev/full");
}

/* The limit is less than one buffer of OpenBLAS, whose own threads would wait for theirs and so block the exit. */
static void under_a_limit_on_memory_the_command_trains_and_exits(void **state) {
    (void)state;
#ifdef SANITIZED
    print_message("skipped: a sanitizer maps more than any such limit\n");
    skip();
#endif
    succeeds("unset OPENBLAS_NUM_THREADS; ulimit -d 100000; timeout -s KILL 30 minigpt train --data story.txt " TINY
             " --steps 50 --out limited");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_lists_every_command_and_describes_each),
        cmocka_unit_test(version_is_the_librarys),
        cmocka_unit_test(manual_has_every_flag_of_help),
        cmocka_unit_test(mistyped_names_get_a_suggestion),
        cmocka_unit_test(incomplete_calls_exit_with_2),
        cmocka_unit_test(bad_values_are_named_before_any_work),
        cmocka_unit_test(files_that_cannot_be_used_exit_with_1),
        cmocka_unit_test(a_result_that_cannot_be_written_is_a_failure),
        cmocka_unit_test(under_a_limit_on_memory_the_command_trains_and_exits),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
