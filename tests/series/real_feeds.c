/* Feeds as sensors really send them, with restarts, gaps and bad cells, through minigpt watch. */
#include "sales_tables.h"

static void watch_skips_the_dates_that_it_has_learned_but_no_counter(void **state) {
    (void)state;
    succeeds(
        "minigpt watch < week.csv | tail -n 40 > whole && head -n 101 week.csv | minigpt watch --state d.safetensors");
    assert_contains(succeeds("minigpt watch --state d.safetensors < week.csv | tail -n +2 | cmp - whole").err,
                    "skipped 100 rows");
    for (int run = 0; run < 2; run++) {
        assert_int_equal(
            count_of(succeeds("printf 'seq,a\\n1,5\\n2,7\\n1,6\\n' | minigpt watch --state c.safetensors").out, "\n"),
            4);
    }
}

static void watch_recovers_from_a_clock_that_ran_ahead(void **state) {
    (void)state;
    succeeds("sed 's/^2024/2042/; 5q' week.csv | minigpt watch --state k.safetensors");
    assert_contains(succeeds("sed 5q week.csv | minigpt watch --state k.safetensors").err, "give --dates ignore");
    succeeds("sed 5q week.csv | minigpt watch --state k.safetensors --dates ignore");
    assert_contains(succeeds("sed '2,5d; 9q' week.csv | minigpt watch --state k.safetensors").err, "rows: 4;");
}

static void watch_learns_no_row_of_totals(void **state) {
    (void)state;
    assert_contains(succeeds("(cat week.csv; echo Total,15000) | minigpt watch | tail -n 1").out, ",0.00,\n");
}

static void watch_names_a_stuck_sensor_once(void **state) {
    (void)state;
    succeeds("awk 'BEGIN { print \"n,v\"; for (i = 1; i <= 500; i++) print i \",\" 50 + 5 * sin((i < 300 ? i : 300) / "
             "4) }' > stuck.csv");
    assert_string_equal(succeeds("minigpt watch < stuck.csv | awk -F, 'NR > 1 && $5 { print $1, $5 }'").out,
                        "312 v stuck\n");
    assert_contains(succeeds("minigpt watch --threshold 1000 < stuck.csv").err, "alarms: 0");
}

static void watch_calls_no_sensor_stuck_that_has_always_rested(void **state) {
    (void)state;
    assert_string_equal(succeeds("awk 'BEGIN { print \"v\"; for (i = 1; i <= 300; i++) print 5 + (i == 200) }' | "
                                 "minigpt watch | awk -F, 'NR > 1 && $5 { print $1, $5 }'")
                            .out,
                        "201 v spike\n");
}

static void watch_calls_absent_dates_silent_across_a_restart(void **state) {
    (void)state;
    static const char alarms[] = "awk -F, 'NR > 1 && $5 { print $1, $5 }'";
    assert_string_equal(succeeds("sed 100,106d week.csv | minigpt watch | %s", alarms).out,
                        "2024-04-15 sales silent\n");
    succeeds("sed 99q week.csv | minigpt watch --state s.safetensors");
    assert_string_equal(succeeds("sed 2,106d week.csv | minigpt watch --state s.safetensors | %s", alarms).out,
                        "2024-04-15 sales silent\n");
}

static void watch_calls_neither_summer_time_nor_each_night_silent(void **state) {
    (void)state;
    static const char rows[] =
        "{ printf \"2024-03-%02d %02d:%02d,%d\\n\", 9 + i / 288, i / 12 % 24, i % 12 * 5, i * i * 37 % 41 }";
    static const char feed[] =
        "awk 'BEGIN { for (i = 0; i < 1400; i++) if (%s) %s }' | minigpt watch | grep silent | cut -d, -f1";
    assert_string_equal(succeeds(feed, "int(i / 12) != 26 && int(i / 12) != 50", rows).out, "2024-03-11 03:00\n");
    assert_string_equal(succeeds(feed, "i % 288 >= 108 && i % 288 < 204", rows).out, "2024-03-10 09:00\n");
}

static void watch_outlives_a_bad_cell(void **state) {
    (void)state;
    const outcome result = succeeds("sed '100s/,.*/,ERR/' week.csv | minigpt watch | tail -n 1");
    assert_contains(result.out, "2024-05-19,");
    assert_contains(result.err, "line 100, column 2 (sales): 'ERR' is not a number; taken as missing");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(watch_skips_the_dates_that_it_has_learned_but_no_counter),
        cmocka_unit_test(watch_recovers_from_a_clock_that_ran_ahead),
        cmocka_unit_test(watch_learns_no_row_of_totals),
        cmocka_unit_test(watch_names_a_stuck_sensor_once),
        cmocka_unit_test(watch_calls_no_sensor_stuck_that_has_always_rested),
        cmocka_unit_test(watch_calls_absent_dates_silent_across_a_restart),
        cmocka_unit_test(watch_calls_neither_summer_time_nor_each_night_silent),
        cmocka_unit_test(watch_outlives_a_bad_cell),
    };
    return cmocka_run_group_tests(tests, open_with_tables, shell_close);
}
