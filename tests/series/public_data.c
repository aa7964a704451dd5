/* The commands' accuracy on public series, with their defaults. */
#include "cli/shell.h"

#include <stdio.h>
#include <stdlib.h>

static void watch_learns_etth1_in_one_pass(void **state) {
    (void)state;
    /* Scales by rows 0 to 8,639 and scores rows 11,520 to 14,399. */
    static const char score[] =
        "NR > 1 && NR <= 8641 { for (c = 2; c <= 8; c++) { s[c] += $c / 8640; q[c] += $c ^ 2 / 8640 } } "
        "NR > 11521 { for (c = 2; c <= 8; c++) e += ($c - $(2 * c + 6)) ^ 2 / (q[c] - s[c] ^ 2) } "
        "END { print e / 7 / 2880 }";
    const outcome result =
        succeeds("head -n 14401 '%s' > e.csv && minigpt watch < e.csv | paste -d, e.csv - | awk -F, '%s'",
                 data_path("ETTh1.csv"), score);
    const double mse = strtod(result.out, NULL);
    printf("watch, ETTh1.csv: %.4f\n", mse);
    assert_true(mse > 0.05 && mse <= 0.110);
}

static void forecast_matches_patchtst_on_etth1(void **state) {
    (void)state;
    const json_t *result =
        json_from("minigpt forecast --data '%s' --horizon 96 --split 8640,2880,2880 --json", data_path("ETTh1.csv"));
    assert_near(number_at(result, "last_value_mse"), 1.2944, 1e-4);
    assert_true(number_at(result, "test_mse") <= 0.370);
}

static void forecast_beats_the_last_value(void **state) {
    (void)state;
    static const char *const files[] = {"pollution.csv", "daily-min-temperatures.csv", "airline-passengers.csv"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const json_t *result = json_from("minigpt forecast --data '%s' --horizon 12 --json", data_path(files[i]));
        assert_true(number_at(result, "test_mse") < 0.9 * number_at(result, "last_value_mse"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(watch_learns_etth1_in_one_pass),
        cmocka_unit_test(forecast_matches_patchtst_on_etth1),
        cmocka_unit_test(forecast_beats_the_last_value),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
