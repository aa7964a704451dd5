/* The command on public data. */
#include "shell.h"

static void the_bigram_has_its_known_loss_on_shakespeare(void **state) {
    (void)state;
    const char *text = data_path("tinyshakespeare.txt");
    assert_contains(succeeds("minigpt train --data '%s' --model bigram --out bigram", text).out,
                    "validation loss 2.4819");
}

static void names_reach_a_loss_of_2_and_come_out_as_names(void **state) {
    (void)state;
    const char *names = data_path("names.txt");
    assert_true(number_at(json_from("minigpt train --data '%s' --lines --out names --json", names), "val_loss") <=
                2.00);
    assert_int_equal(
        count_of(succeeds("minigpt generate names --count 20 --seed 1 | grep -xE '[a-z]{2,15}'").out, "\n"), 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bigram_has_its_known_loss_on_shakespeare),
        cmocka_unit_test(names_reach_a_loss_of_2_and_come_out_as_names),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
