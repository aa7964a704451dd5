/* minigpt forecast and minigpt watch, as a user runs them. */
#include "cli/shell.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* 72 months, to the end of 2005, of a season on a trend and of a constant. */
static int open_with_table(void **state) {
    if (shell_open(state) != 0) return 1;
    succeeds("awk 'BEGIN { print \"month,sales,shop,price\"; for (i = 0; i < 72; i++) "
             "printf \"%%d-%%02d,%%d,north,2.5\\n\", 2000 + i / 12, i %% 12 + 1, 100 + i + 10 * (i %% 4) }' > t.csv");
    return 0;
}

static void forecast_continues_the_table(void **state) {
    (void)state;
    const outcome result = succeeds("minigpt forecast --data t.csv --horizon 2 | "
                                    "awk -F, 'NR == 1 { print; next } { printf \"%%s %%.0f %%s\\n\", $1, $2, $3 }'");
    assert_string_equal(result.out, "month,sales,price\n2006-01 172 2.5\n2006-02 183 2.5\n");
    assert_contains(result.err, "columns used: sales, price\n");
    assert_contains(result.err, "not used, as text: shop\n");
    assert_contains(result.err, "last value");
    assert_contains(succeeds("minigpt forecast --data - --horizon 1 --columns price --band < t.csv").out,
                    "month,price,price_low,price_high\n2006-01,2.5,2.5,2.5\n");
}

static void forecast_gives_json_and_a_plot(void **state) {
    (void)state;
    const json_t *result = json_from("minigpt forecast --data t.csv --horizon 3 --split 50,10,12 --json --plot t.svg");
    assert_string_equal(json_string_value(json_array_get(json_object_get(result, "columns"), 1)), "price");
    assert_near(json_number_value(json_array_get(json_array_get(json_object_get(result, "forecast"), 2), 0)), 194, 0.5);
    assert_true(number_at(result, "test_mse") < number_at(result, "last_value_mse") / 100);
    assert_contains(succeeds("cat t.svg").out, "80% band");
    assert_contains(succeeds("cat t.svg").out, ">2005-12</text>");
}

static void newest_first_is_reversed_by_forecast_and_refused_by_watch(void **state) {
    (void)state;
    succeeds(
        "(head -n 1 t.csv; tail -n +2 t.csv | sort -r) > r.csv && minigpt forecast --data t.csv --horizon 3 > a && "
        "minigpt forecast --data r.csv --horizon 3 | cmp - a");
    refuses(1, "newest row first", "minigpt watch --state r.safetensors < r.csv > r.out");
    succeeds("test ! -e r.safetensors");
}

static void a_saved_forecaster_finds_its_columns_and_trains_nothing(void **state) {
    (void)state;
    succeeds("minigpt forecast --data t.csv --horizon 3 --out m.safetensors > a");
    const outcome again = succeeds("awk -F, -v OFS=, '{ print $1, $4, NR * NR, $2 }' t.csv | sed 1s/,1,/,more,/ | "
                                   "minigpt forecast --data - --from m.safetensors | cmp - a");
    assert_int_equal(count_of(again.err, "step "), 0);
    assert_int_equal(count_of(succeeds("minigpt forecast --data t.csv --from m.safetensors --horizon 1").out, "\n"), 2);
    refuses(2, "at most 3", "minigpt forecast --data t.csv --from m.safetensors --horizon 4");
    refuses(2, "--from trains nothing", "minigpt forecast --data t.csv --from m.safetensors --context 4");
    refuses(1, "no column 'price'", "cut -d, -f1,2 t.csv | minigpt forecast --data - --from m.safetensors");
    refuses(1, "made for 2 columns", "minigpt forecast --data t.csv --from m.safetensors --columns sales");
    refuses(1, "--force", "minigpt forecast --data t.csv --horizon 3 --out m.safetensors");
    refuses(1, "not a learner", "minigpt watch --state m.safetensors < t.csv");
}

static void wrong_calls_name_their_cause(void **state) {
    (void)state;
    refuses(2, "--horizon", "minigpt forecast --data t.csv");
    refuses(2, "three counts", "minigpt forecast --data t.csv --horizon 1 --split 0.7,0.1,0.2");
    refuses(2, "no column 'cost'", "minigpt forecast --data t.csv --horizon 1 --columns 'sales, cost'");
    refuses(2, "input", "minigpt forecast --data t.csv --horizon 1 --out t.csv --force");
    refuses(2, "a percentage below 100", "minigpt forecast --data t.csv --horizon 1 --level 100");
    refuses(1, "72 rows, but a context of 9 and a horizon of 30 need at least 103",
            "minigpt forecast --data t.csv --horizon 30 --context 9");
}

static void watch_predicts_each_row_before_reading_it(void **state) {
    (void)state;
    assert_contains(
        succeeds("minigpt watch < t.csv | tee w.csv").out,
        "month,sales_predicted,sales_next,price_predicted,price_next,anomaly,alarm\n2000-01,,100,,2.5,0.00,\n");
    succeeds("awk -F, 'NR > 2 && $2 != before { exit 1 } { before = $3 } END { exit NR != 73 }' w.csv");
    succeeds("head -n 40 w.csv > a && head -n 40 t.csv | minigpt watch | cmp - a");
}

static void watch_goes_on_from_its_state_with_or_without_a_header(void **state) {
    (void)state;
    succeeds("minigpt watch < t.csv > whole && head -n 30 t.csv | minigpt watch --state s.safetensors > parts && "
             "sed -n '1p;31,50p' t.csv | minigpt watch --state s.safetensors | tail -n +2 >> parts && "
             "tail -n +51 t.csv | minigpt watch --state s.safetensors | tail -n +2 >> parts && cmp whole parts");
}

static void watch_judges_a_pipe_by_the_rows_that_have_come(void **state) {
    (void)state;
    succeeds(
        "awk '{ print NR == 1 ? \"lap,sales\" : NR \",\" NR %% 5 }' t.csv > l.csv && minigpt watch < l.csv > l.out && "
        "cat l.csv | minigpt watch | cmp - l.out");
    assert_contains(succeeds("head -n 1 l.out").out, "lap,sales_predicted,sales_next,anomaly");
}

static void a_column_of_remarks_that_starts_empty_stops_nothing(void **state) {
    (void)state;
    succeeds("printf 'a,note\\n5,\\n' | minigpt watch --state n.safetensors");
    assert_contains(succeeds("printf 'a,note\\n5,rain\\n' | minigpt watch --state n.safetensors").out, "\n2,5,5,,,");
}

static void watch_answers_at_once_and_saves_on_ctrl_c(void **state) {
    (void)state;
    /* The shell holds the pipe open, with half a row in it. */
    const pid_t process = shell_start("mkfifo pipe; exec 3<>pipe; printf 'a\\n5\\n7\\n1' >&3; "
                                      "exec minigpt watch --state i.safetensors < pipe > live.csv");
    wait_for("live.csv", "\n2,5,");
    kill(process, SIGINT);
    assert_int_equal(shell_finish(process).status, 130);
    assert_contains(succeeds("echo 6 | minigpt watch --state i.safetensors").out, "alarm\n3,");
}

static void names_stay_text_in_any_encoding(void **state) {
    (void)state;
    assert_contains(
        succeeds("printf 'who;=1+1;\"a,\"\"\\260C\"\\n@x;1;2\\n' | minigpt watch --encoding latin1").out,
        "who,'=1+1_predicted,'=1+1_next,\"a,\"\"°C_predicted\",\"a,\"\"°C_next\",anomaly,alarm\n'@x,,1,,2,");
}

static void the_example_finds_its_two_faults(void **state) {
    (void)state;
    const outcome result = succeeds("stream_forecast");
    assert_contains(result.out, "row 2501: alarm: temperature spike");
    assert_contains(result.out, "row 3203: alarm: pressure level");
    assert_int_equal(count_of(result.out, "alarm"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forecast_continues_the_table),
        cmocka_unit_test(forecast_gives_json_and_a_plot),
        cmocka_unit_test(newest_first_is_reversed_by_forecast_and_refused_by_watch),
        cmocka_unit_test(a_saved_forecaster_finds_its_columns_and_trains_nothing),
        cmocka_unit_test(wrong_calls_name_their_cause),
        cmocka_unit_test(watch_predicts_each_row_before_reading_it),
        cmocka_unit_test(watch_goes_on_from_its_state_with_or_without_a_header),
        cmocka_unit_test(watch_judges_a_pipe_by_the_rows_that_have_come),
        cmocka_unit_test(a_column_of_remarks_that_starts_empty_stops_nothing),
        cmocka_unit_test(watch_answers_at_once_and_saves_on_ctrl_c),
        cmocka_unit_test(names_stay_text_in_any_encoding),
        cmocka_unit_test(the_example_finds_its_two_faults),
    };
    return cmocka_run_group_tests(tests, open_with_table, shell_close);
}
