/* minigpt train and compare. */
#include "shell.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRAIN "minigpt train --data story.txt --force "

static void a_gpt_learns_and_reports_one_object(void **state) {
    (void)state;
    const json_t *result = json_from(TRAIN TINY " --out m --steps 150 --json");
    assert_near(number_at(result, "steps"), 150, 0);
    assert_true(number_at(result, "val_loss") < number_at(result, "bigram_loss") / 2);
    assert_true(number_at(result, "train_loss") < number_at(result, "bigram_loss") / 2);
    assert_true(number_at(result, "seconds") > 0);
}

static void size_flags_give_the_parameters_that_the_formulas_do(void **state) {
    (void)state;
    succeeds(TRAIN "--out m --model bigram");
    const double v = number_at(json_from("minigpt info m --json"), "vocab");
    const json_t *mlp = json_from(TRAIN "--out m --model mlp --context 3 --embed 5 --hidden 7 --steps 2 --json");
    assert_near(number_at(mlp, "parameters"), v * 5 + (3 * 5 + 1) * 7 + (7 + 1) * v, 0);
    const json_t *gpt = json_from(TRAIN "--out m --embed 16 --heads 2 --blocks 3 --hidden 24 --steps 2 --json");
    assert_near(number_at(gpt, "parameters"), 2 * v * 16 + 3 * (4 * 16 * 16 + 2 * 16 * 24), 0);
}

static void every_setting_changes_the_run(void **state) {
    (void)state;
    static const char *const flags[] = {"--seed 0",       "--lr 0.003",  "--optimizer adam",  "--optimizer sgd",
                                        "--accumulate 2", "--batch 3",   "--dropout 0.5",     "--arch gpt2",
                                        "--arch llama",   "--context 9", "--activation tanh", "--tokenizer byte",
                                        "--lines",        "--heads 4"};
    const double plain = number_at(json_from(TRAIN TINY " --out m --steps 4 --json"), "val_loss");
    assert_near(number_at(json_from(TRAIN TINY " --out m --steps 4 --json --seed 1234"), "val_loss"), plain, 0);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const double loss = number_at(json_from(TRAIN TINY " --out m --steps 4 --json %s", flags[i]), "val_loss");
        if (loss == plain) fail_test("%s changed nothing", flags[i]);
    }
}

static void sizes_come_first_and_progress_is_plain_lines_in_a_pipe(void **state) {
    (void)state;
    const outcome run = succeeds(TRAIN TINY " --out m --steps 20 --eval-every 5");
    assert_contains(run.err, " parameters, ");
    assert_contains(run.err, "B of memory\n");
    assert_true(strstr(run.err, "memory") < strstr(run.err, "tokens/s"));
    assert_int_equal(count_of(run.err, "  validation "), 4);
    assert_null(strpbrk(run.err, "\r\033"));
    assert_contains(run.out, "\nvalidation loss ");
    assert_int_equal(count_of(succeeds(TRAIN TINY " --out m --steps 20 --eval-every 0").err, "  validation "), 1);
}

static void a_terminal_gets_a_bar_that_fits_its_width(void **state) {
    (void)state;
    const pid_t process = shell_start("TERM=xterm exec script -qfec 'stty cols 90; echo $$ > pid; exec " TRAIN TINY
                                      " --out m --steps 1000000' /dev/null");
    wait_for("stdout", " left\033[K");
    wait_for("pid", "\n");
    FILE *file = fopen("pid", "r");
    char pid[16] = "";
    assert_non_null(fgets(pid, sizeof pid, file));
    fclose(file);
    kill((pid_t)strtol(pid, NULL, 10), SIGINT);
    const outcome run = shell_finish(process);
    assert_int_equal(run.status, 130);
    const char *bar = strstr(run.out, "\r[");
    assert_non_null(bar);
    assert_in_range(strcspn(bar + 1, "\033"), 60, 89);
    assert_contains(run.out, "\r\033[KStopped after step");
}

static void a_flag_that_the_model_lacks_is_named(void **state) {
    (void)state;
    assert_contains(succeeds(TRAIN "--out m --model mlp --heads 2 --steps 1").err, "--heads has no effect on an MLP");
    assert_contains(succeeds(TRAIN "--out m --model bigram --steps 9").err, "--steps has no effect on a bigram");
}

static void out_is_refused_before_training_and_left_alone(void **state) {
    (void)state;
    succeeds("echo precious > taken; cp story.txt copy.txt; ln -s copy.txt link.txt");
    refuses(1, "--force replaces it", "minigpt train --data story.txt --out taken --steps 100000000");
    refuses(1, "taken", "minigpt train --data story.txt --out taken --resume");
    refuses(1, "no/such/m", TRAIN "--out no/such/m --steps 100000000");
    refuses(1, "cannot write", TRAIN "--out . --steps 100000000");
    refuses(1, "no/such.svg", TRAIN "--out m --plot no/such.svg --steps 100000000");
    refuses(2, "an input is never replaced", "minigpt train --data copy.txt --out link.txt --force");
    assert_string_equal(succeeds("cmp story.txt copy.txt && cat taken").out, "precious\n");
    succeeds(TRAIN "--out taken --model bigram && minigpt info taken");
}

static void too_little_text_and_too_much_model_are_failures(void **state) {
    (void)state;
    succeeds(": > empty.txt; echo 'just a few words' > short.txt");
    refuses(1, "empty.txt", "minigpt train --data empty.txt --out none");
    refuses(1, "17 tokens", "minigpt train --data short.txt --out none --context 64");
    refuses(1, "limit", "minigpt train --data story.txt --out none --embed 1048576 --blocks 64");
    succeeds("test ! -e none");
}

static void the_plot_of_a_long_run_is_thinned_and_reaches_both_ends(void **state) {
    (void)state;
    succeeds(TRAIN "--out m --model mlp --hidden 8 --batch 4 --steps 2500 --eval-every 500 --plot loss.svg");
    const char *plot = succeeds("cat loss.svg").out;
    assert_int_equal(count_of(plot, "<circle"), 5);
    assert_contains(plot, ">bigram</text>");
    assert_null(strstr(plot, "nan"));
    /* The axis runs from pixel 90 to 870, with a margin of 4% of the data's span on each side. */
    const char *curve = succeeds("grep -m1 stroke-width loss.svg").out;
    assert_in_range(count_of(curve, "L"), 500, 1001);
    assert_contains(curve, "\"M118.9 ");
    assert_memory_equal(strrchr(curve, 'L'), "L841.1 ", strlen("L841.1 "));
}

static void the_profile_names_layers_and_fits_in_the_run(void **state) {
    (void)state;
    assert_contains(succeeds(TRAIN TINY " --out m --steps 9 --profile").out, "\nblock*.attention.qkv ");
    const json_t *result = json_from(TRAIN TINY " --out m --steps 9 --profile --json");
    const json_t *profile = json_object_get(result, "profile");
    double total = 0;
    for (size_t i = 0; i < json_array_size(profile); i++) {
        const json_t *layer = json_array_get(profile, i);
        total += number_at(layer, "forward") + number_at(layer, "calc_hidden_gradient") +
                 number_at(layer, "calc_delta_weights") + number_at(layer, "update_weights");
    }
    assert_true(total > 0 && total < number_at(result, "seconds"));
}

static void fine_tuning_adapts_a_model_to_another_text(void **state) {
    (void)state;
    succeeds(TRAIN TINY " --out base --tokenizer byte --steps 40");
    const double before = number_at(json_from("minigpt eval base --data words.txt --json"), "loss");
    for (int lora = 0; lora <= 1; lora++) {
        const json_t *result = json_from("minigpt train --data words.txt --from base --out tuned --force --steps 40 "
                                         "--lr 0.01 --threads 1 --json %s",
                                         lora ? "--lora 2" : "");
        /* Rank 2 on matrices of 32 × 96, 32 × 32, 32 × 128 and 128 × 32. */
        assert_near(number_at(result, "trained_parameters"), lora ? 2 * 512 : number_at(result, "parameters"), 0);
        assert_true(number_at(json_from("minigpt eval tuned --data words.txt --json"), "loss") < before - 0.3);
    }
    refuses(2, "tokenizer", "minigpt train --data words.txt --from base --out other --tokenizer char");
}

static void compare_ranks_the_three_models(void **state) {
    (void)state;
    const json_t *models =
        json_object_get(json_from("minigpt compare --data - --steps 120 --json < story.txt"), "models");
    static const char *const names[] = {"bigram", "mlp", "gpt"};
    assert_int_equal(json_array_size(models), 3);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const json_t *model = json_array_get(models, i);
        assert_string_equal(json_string_value(json_object_get(model, "model")), names[i]);
        assert_true(json_string_length(json_object_get(model, "sample")) >= 200);
        assert_true(i == 0 || number_at(model, "val_loss") < number_at(json_array_get(models, 0), "val_loss"));
    }
    const char *table = succeeds("minigpt compare --data words.txt --lines --steps 2").out;
    assert_contains(table, "--- mlp ---\n");
    assert_contains(table, "validation loss");
}

static void the_plot_never_replaces_the_model(void **state) {
    (void)state;
    refuses(2, "would replace the model", "minigpt train --data story.txt --out both.svg --plot both.svg");
}

static void bfloat16_is_refused_without_it_and_named_where_it_runs(void **state) {
    (void)state;
    const char *train =
        "minigpt train --data story.txt --out mixed --precision bf16 --eval-every 0 --validation 0 " TINY;
    refuses(1, "train in f32", "MINIGPT_ISA=baseline %s --steps 1", train);
    assert_contains(succeeds("%s --steps 1 --device reference", train).err, "products in bfloat16");
    assert_contains(succeeds("MINIGPT_ISA=baseline %s --steps 2 --resume", train).err, "goes on without it");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpt_learns_and_reports_one_object),
        cmocka_unit_test(size_flags_give_the_parameters_that_the_formulas_do),
        cmocka_unit_test(every_setting_changes_the_run),
        cmocka_unit_test(sizes_come_first_and_progress_is_plain_lines_in_a_pipe),
        cmocka_unit_test(a_terminal_gets_a_bar_that_fits_its_width),
        cmocka_unit_test(a_flag_that_the_model_lacks_is_named),
        cmocka_unit_test(out_is_refused_before_training_and_left_alone),
        cmocka_unit_test(too_little_text_and_too_much_model_are_failures),
        cmocka_unit_test(the_plot_of_a_long_run_is_thinned_and_reaches_both_ends),
        cmocka_unit_test(the_profile_names_layers_and_fits_in_the_run),
        cmocka_unit_test(fine_tuning_adapts_a_model_to_another_text),
        cmocka_unit_test(bfloat16_is_refused_without_it_and_named_where_it_runs),
        cmocka_unit_test(compare_ranks_the_three_models),
        cmocka_unit_test(the_plot_never_replaces_the_model),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
