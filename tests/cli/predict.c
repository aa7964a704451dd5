/* train --target, predict, and eval on a table. */
#include "shell.h"

#define TRAIN "minigpt train --threads 1 --force --hidden 16 --steps 150 "

static int make_tables(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds(
        "awk 'BEGIN { print \"id,weight,price,kind\"; for (i = 1; i <= 200; i++) { w = i * 37 %% 101 * 100; "
        "print i \",\" w \",\" w / 8 + 0.25 \",\" (w < 5000 ? \"=light\" : \"\\\"heavy, very\\\"\") } }' > items.csv");
    succeeds("printf 'note,weight\\nx,100\\ny,9000\\n' > new.csv && " TRAIN
             "--data items.csv --target kind --columns weight --out kinds");
    return 0;
}

static void classes_are_predicted_and_scored(void **state) {
    (void)state;
    const outcome result = succeeds("minigpt predict kinds --data - < new.csv");
    assert_contains(result.out, "prediction,probability\n'=light,");
    assert_contains(result.out, "\n\"heavy, very\",");
    const json_t *json = json_from("minigpt predict kinds --data new.csv --json");
    assert_string_equal(json_string_value(json_array_get(json_object_get(json, "predictions"), 0)), "=light");
    assert_true(json_real_value(json_array_get(json_object_get(json, "probabilities"), 1)) > 0.9);
    assert_contains(succeeds("printf 'weight,note\\n,x\\n5,y\\n' | minigpt predict kinds --data -").err,
                    "count as its mean: 1");
    assert_contains(succeeds("printf 'weight,note\\n4,x\\n,\\n5,y\\n' | minigpt predict kinds --data -").err,
                    "have no prediction: 1");
    assert_contains(succeeds("minigpt info kinds").out, "columns     weight\nclasses     =light\n");
    assert_contains(succeeds("minigpt info kinds --tensors").out, "head.weight");
    assert_true(json_array_size(json_object_get(json_from("minigpt info kinds --tensors --json"), "tensors")) > 0);
    assert_true(number_at(json_from("minigpt eval kinds --data items.csv --json"), "accuracy") > 0.95);
    assert_contains(succeeds("sed 's/=light/\"heavy, very\"/' items.csv | minigpt eval kinds --data -").out,
                    "heavy, very taken for =light");
}

static void the_guess_and_the_unused_columns_are_shown(void **state) {
    (void)state;
    const outcome result = succeeds(TRAIN "--data items.csv --target price --out prices --plot loss.svg");
    assert_contains(result.err, "price: a number (a guess");
    assert_contains(result.err, "unused  id");
    const json_t *score = json_from("minigpt eval prices --data items.csv --json");
    assert_true(number_at(score, "rmse") < number_at(score, "baseline_rmse") / 4);
    assert_true(number_at(json_from(TRAIN "--data items.csv --target kind --out m --json"), "val_accuracy") > 0.9);
    assert_contains(succeeds("minigpt train --threads 1 --data items.csv --out m --resume --steps 160").err,
                    "2 classes");
    succeeds("minigpt train --threads 1 --data items.csv --target kind --out idle --lr 1e-30 --patience 2");
    assert_contains(succeeds("minigpt train --threads 1 --data items.csv --out idle --resume --steps 9000").err,
                    "2 validations in a row found no better weights");
}

static void joined_spellings_are_counted_and_can_be_kept_apart(void **state) {
    (void)state;
    succeeds("printf 'x,y\\n1,Yes\\n2,Yes\\n3,yes\\n8,no\\n9,no\\n' > case.csv");
    assert_contains(succeeds(TRAIN "--data case.csv --target y --out joined").err, "Yes, no\ninputs  x\njoined  1 of");
    assert_contains(succeeds(TRAIN "--data case.csv --target y --out apart --exact-spelling").err, "Yes, no, yes\n");
}

static void an_export_predicts_the_same(void **state) {
    (void)state;
    succeeds("minigpt export kinds --format minigpt --out small && minigpt export kinds --format c --out kinds.c && "
             "minigpt predict kinds --data new.csv > first && minigpt predict small --data new.csv | cmp - first");
    refuses(2, "only with --format minigpt or c", "minigpt export kinds --format gguf --out kinds.gguf");
    refuses(2, "no run to resume; start a new one", "minigpt train --data items.csv --out small --resume");
}

static void wrong_calls_name_their_cause(void **state) {
    (void)state;
    refuses(2, "weight", TRAIN "--data items.csv --target colour --out m");
    refuses(2, "cannot be an input too", TRAIN "--data items.csv --target kind --columns weight,kind --out m");
    refuses(1, "line 2", TRAIN "--data items.csv --target kind --task number --out m");
    refuses(2, "need --target", TRAIN "--data items.csv --columns weight --out m");
    refuses(1, "name it as the target", TRAIN "--data items.csv --out m");
    refuses(1, "weight", "printf 'a,b\\n1,2\\n' | minigpt predict kinds --data -");
    refuses(1, "kind", "minigpt eval kinds --data new.csv");
    refuses(2, "--exact is for a language model", "minigpt eval kinds --data items.csv --exact");
    refuses(2, "--embeddings is for a language model", "minigpt info kinds --embeddings kinds.svg");
    refuses(1, "not a language model", "minigpt generate kinds");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_predicted_and_scored),
        cmocka_unit_test(the_guess_and_the_unused_columns_are_shown),
        cmocka_unit_test(joined_spellings_are_counted_and_can_be_kept_apart),
        cmocka_unit_test(an_export_predicts_the_same),
        cmocka_unit_test(wrong_calls_name_their_cause),
    };
    return cmocka_run_group_tests(tests, make_tables, shell_close);
}
