/* Tables as businesses and sensors really keep them, through minigpt forecast. */
#include "sales_tables.h"

#include <stdio.h>
#include <string.h>

static const double week[] = {100, 100, 100, 100, 120, 200, 20};
static const double year[] = {100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 200};

static double cell_at(const json_t *result, const char *key, size_t row) {
    return json_number_value(json_array_get(json_array_get(json_object_get(result, key), row), 0));
}

static const char *label_at(const json_t *result, size_t row) {
    return json_string_value(json_array_get(json_object_get(result, "labels"), row));
}

/* Forecasts the table that a shell command prints, and checks its first label and, unless NULL, its values. */
static const json_t *expect(const char *table, const char *first_label, const double *values, size_t horizon) {
    const json_t *result = json_from("(%s) | minigpt forecast --data - --horizon %zu --json", table, horizon);
    assert_string_equal(label_at(result, 0), first_label);
    for (size_t row = 0; values && row < horizon; row++) assert_near(cell_at(result, "forecast", row), values[row], 5);
    return result;
}

static void an_absent_row_is_a_missing_reading(void **state) {
    (void)state;
    expect("sed 137d week.csv", "2024-05-20", week, 7);
    succeeds("sed 137d week.csv | minigpt forecast --data - --horizon 7 > a && "
             "sed '137s/,.*/,/' week.csv | minigpt forecast --data - --horizon 7 | cmp - a");
}

static void a_repeated_row_counts_once_unless_it_differs(void **state) {
    (void)state;
    expect("cat week.csv; tail -n 1 week.csv", "2024-05-20", week, 7);
    refuses(1, "lines 141 and 142", "(cat week.csv; echo 2024-05-19,77) | minigpt forecast --data - --horizon 7");
}

static void blank_last_rows_are_the_ones_forecast(void **state) {
    (void)state;
    expect("awk '{ print $0 \",\" (NR == 1 ? \"promo\" : NR % 5 == 0) }' week.csv; for d in 20 21 22 23 24 25 26; do "
           "echo 2024-05-$d,,0; done",
           "2024-05-20", week, 7);
}

static void a_column_that_has_stopped_holds_back_no_other(void **state) {
    (void)state;
    succeeds("awk -F, '{ print $1 \",\" (NR > 120 ? \"\" : $2) \",\" $2 1 }' week.csv > stopped.csv");
    expect("cat stopped.csv", "2024-05-20", week, 7);
    assert_contains(succeeds("minigpt forecast --data stopped.csv --horizon 7").err, "blank last rows of sales: 21");
    expect("awk -F, 'NR == 1 { print \"day,a,b\" } NR > 1 { v[NR - 2] = $2 } END { for (i = 0; i < 280; i++) print i "
           "\",\" "
           "(i < 90 ? v[i] : \"\") \",\" v[i % 140] }' week.csv",
           "280", week, 7);
}

static void flags_that_outlast_the_horizon_are_ambiguous(void **state) {
    (void)state;
    succeeds("awk -F, '{ print $1 \",\" (NR > 120 ? \"\" : $2) \",\" (NR == 1 ? \"open\" : NR %% 5 > 0) }' week.csv > "
             "flags.csv");
    refuses(1, "the last 21 rows hold only flags or prices", "minigpt forecast --data flags.csv --horizon 7");
    expect("cat flags.csv", "2024-04-29", NULL, 21);
    expect("cut -d, -f1,2 flags.csv", "2024-04-29", week, 7);
    expect("sed 's/,0$/,1/' flags.csv", "2024-04-29", week, 7);
}

static void weekly_totals_that_turn_daily_give_days(void **state) {
    (void)state;
    expect("awk -F, -v OFS=, 'NR == 1 || NR > 99 { print; next } NR % 7 == 2 { print $1, 640 + $2 }' week.csv",
           "2024-05-20", week, 7);
}

static void a_few_rows_show_a_new_step(void **state) {
    (void)state;
    expect("awk -F, -v OFS=, 'NR < 100 { print; next } NR % 7 == 1 { print $1, 740 }' week.csv", "2024-05-26",
           (double[]){740, 740}, 2);
    expect("awk -F, -v OFS=, 'NR == 1 || (NR > 134 && NR < 138) { print; next } NR < 135 && NR % 7 == 2 { print $1, "
           "740 }' week.csv",
           "2024-05-16", (double[]){100, 100}, 2);
}

static void a_series_with_a_step_of_its_own_is_refused(void **state) {
    (void)state;
    static const char forecast[] = "minigpt forecast --data - --by shop --horizon 3 --linear";
    refuses(1, "the series 'B' has another step",
            "(sed '1s/^/shop,/; 2,$s/^/A,/' week.csv; sed '1d; s/,/-01,/; s/^/B,/' months.csv) | %s", forecast);
    refuses(1, "the series 'A' has another step",
            "awk 'NR == 1 { print \"shop,\" $0 } NR > 1 && NR < 6 { print \"A,\" $0 } NR %% 3 == 2 { for (s = 0; s < "
            "4; s++) print \"s\" s \",\" $0 }' months.csv | %s",
            forecast);
    const outcome market = succeeds("awk 'NR == 1 { print \"shop,\" $0 } NR > 1 { print \"A,\" $0 } NR %% 7 == 0 { "
                                    "print \"B,\" $0 }' week.csv | %s",
                                    forecast);
    assert_contains(market.err, "no readings at such times: 3");
    succeeds("sed '1s/[^,]*/shop/; 2,$s/[^,]*/A/; 70,$s/A/B/' week.csv | %s", forecast);
}

static void fiscal_quarters_are_dates_and_fiscal_months_are_refused(void **state) {
    (void)state;
    expect("awk 'BEGIN { print \"period,v\"; for (i = 23; i >= 0; i--) if (i != 21) print \"Q\" i % 4 + 1 \" FY\" 18 + "
           "int(i / 4) \",\" (i % 4 == 3 ? 200 : 100) }'",
           "Q1 FY24", (double[]){100, 100, 100, 200}, 4);
    expect("echo year,quarter,v; printf '%s,5\\n' 2022/23,3 2022/23,4 2023/24,1", "2023/24 Q2", NULL, 1);
    expect("echo fy,quarter,v; printf '%s,5\\n' FY22,Q2 FY22,Q3 FY22,Q4", "FY23 Q1", NULL, 1);
    expect("printf '%s,5\\n' FY20/21 FY21/22 FY22/23", "FY23/24", NULL, 1);
    refuses(1, "line 11: January follows December in the same year",
            "awk 'BEGIN { print \"year,month,v\"; for (i = 0; i < 36; i++) print 2020 + int(i / 12) \",\" (i + 3) %% "
            "12 + 1 \",\" i * i %% 7 }' | minigpt forecast --data - --horizon 3");
}

static void months_beside_a_fiscal_year_are_no_series(void **state) {
    (void)state;
    succeeds("(echo fy,period,v; v=1; for y in 2020-21 2021-22; do for m in Apr May Jun Jul Aug Sep Oct Nov Dec Jan "
             "Feb Mar; do v=$((v * 7 %% 41)); echo $y,$m,$v; done; done) > fiscal.csv");
    static const char cause[] = "line 3: the column 'period' has months of a fiscal year";
    refuses(1, cause, "minigpt forecast --data fiscal.csv --horizon 3");
    refuses(1, cause, "minigpt watch < fiscal.csv");
    refuses(1, cause, "sed '1s/^/shop,/; 2,$s/^/A,/' fiscal.csv | minigpt forecast --data - --by shop --horizon 3");
    succeeds("minigpt forecast --data fiscal.csv --horizon 3 --dates ignore");
    expect("echo fy,month,v; printf '%s,5\\n' 2020-21,May 2021-22,Jun 2022-23,May", "2023-24", NULL, 1);
}

static void a_short_series_with_a_longer_step_is_refused(void **state) {
    (void)state;
    static const char forecast[] = "(sed '1s/^/shop,/; 2,$s/^/A,/' week.csv; printf '%%s,5\\n' %s) | minigpt forecast "
                                   "--data - --by shop --horizon 3 --linear";
    static const char cause[] = "the series 'B' has another step";
    refuses(1, cause, forecast, "B,2024-03-31 B,2024-04-30");
    refuses(1, cause, forecast, "B,2024-04-01 B,2024-04-15 B,2024-04-29");
    refuses(1, cause, forecast, "B,2024-03-29 B,2024-04-30");
    refuses(1, cause, forecast, "B,2024-04-15 B,2024-04-29");
    refuses(1, cause, forecast, "B,2024-04-01 B,2024-05-01 C,2024-05-01 C,2024-05-04 C,2024-05-15");
    refuses(1, cause,
            "(sed '1s/^/shop,/; 2,$s/^/A,/' months.csv; printf 'B,2023-%%s,5\\n' 07 10) | minigpt forecast --data - "
            "--by shop --horizon 3");
    refuses(1, cause, forecast,
            "B,2024-02-01 B,2024-03-01 B,2024-04-01 B,2024-05-01 C,2024-05-01 C,2024-05-04 C,2024-05-15");
    succeeds(forecast, "B,2024-05-10 B,2024-05-15");
    succeeds(forecast, "B,2024-05-10 B,2024-05-13 B,2024-05-16 C,2024-05-01 C,2024-05-04 C,2024-05-15");
}

static void a_young_saturday_market_is_forecast_on_saturdays(void **state) {
    (void)state;
    for (int weeks = 2; weeks <= 8; weeks++) {
        const json_t *series = json_object_get(
            json_from(
                "awk 'NR == 1 { print \"shop,\" $0 } NR > 1 { print \"A,\" $0 } NR %% 7 == 0 && NR > 140 - 7 * %d { "
                "print \"B,\" $0 }' week.csv | minigpt forecast --data - --by shop --horizon 7 --linear --json",
                weeks),
            "series");
        const json_t *market = json_object_get(series, "B");
        assert_string_equal(label_at(market, 6), "2024-05-25");
        assert_near(cell_at(market, "forecast", 6), 200, 5);
        for (size_t row = 0; row < 6; row++)
            assert_true(json_is_null(json_array_get(json_array_get(json_object_get(market, "forecast"), row), 0)));
    }
}

/* A spreadsheet's 45292 is Monday 1 January 2024. */
static void a_counter_of_days_follows_opening_days(void **state) {
    (void)state;
    succeeds("awk -F, -v OFS=, 'NR > 1 { $1 = 45290 + NR } NR == 1 || NR %% 7 > 1' week.csv > serial.csv");
    const json_t *result = expect("cat serial.csv", "45432", (double[]){100, 100, 100, 100, 120, 100}, 6);
    assert_string_equal(label_at(result, 5), "45439");
    assert_near(number_at(result, "season"), 5, 0);
    expect("sed 's/,/;/; s/[.]/,/; s/^45/45./' serial.csv", "45432", week, 5);
    expect("sed 1d serial.csv", "45432", week, 5);
    expect("sed 11q serial.csv", "45306", NULL, 1);
    expect("awk 'NR == 1 || NR % 5 == 2 || NR % 5 == 4 || NR % 5 == 1' serial.csv", "45432", NULL, 1);
    expect("awk -F, -v OFS=, 'NR > 1 { $1 -= 45291 } 1' serial.csv", "141", NULL, 1);
    expect("echo step,v; printf '%s,5\\n' 2 3 4 5 6 9 10 11 12 13", "14", NULL, 1);
    expect("awk -F, -v OFS=, 'NR > 1 { $1 = NR + (NR > 60) } 1' week.csv", "143", NULL, 1);
}

static void periods_of_four_and_five_weeks_go_on(void **state) {
    (void)state;
    const json_t *result = expect("printf '%s,400\\n%s,400\\n%s,500\\n' 2023-02-25 2023-03-25 2023-04-29 2023-05-27 "
                                  "2023-06-24 2023-07-29 2023-08-26 2023-09-23 2023-10-28",
                                  "2023-11-25", NULL, 3);
    assert_string_equal(label_at(result, 2), "2024-01-27");
    assert_near(number_at(result, "season"), 12, 0);
}

static void a_weekday_of_each_month_goes_on(void **state) {
    (void)state;
    expect("printf '2024-%s,5\\n' 01-19 02-16 03-15 04-19 05-17", "2024-06-21", NULL, 1);
    expect("printf '2024-%s,5\\n' 01-26 02-23 03-29 04-26 05-31", "2024-06-28", NULL, 1);
}

static void a_sparse_series_is_not_closed_by_chance(void **state) {
    (void)state;
    assert_contains(succeeds("awk 'NR == 1 { print \"shop,\" $0 } NR > 1 { print \"A,\" $0 } NR ~ "
                             "/^(72|87|96|104|116|125|141)$/ { print \"B,\" $0 }' week.csv | sed '/^B/s/[^,]*$/5/' | "
                             "minigpt forecast --data - --by shop --horizon 1 --linear")
                        .out,
                    "\nB,2024-05-20,5");
}

static void local_midnights_in_utc_are_months(void **state) {
    (void)state;
    const json_t *result = expect("printf '%s:00Z,5\\n' 2023-01-01T00 2023-02-01T00 2023-03-01T00 2023-03-31T23 "
                                  "2023-04-30T23 2023-05-31T23 2023-06-30T23 2023-07-31T23",
                                  "2023-08-31T23:00Z", NULL, 2);
    assert_string_equal(label_at(result, 1), "2023-09-30T23:00Z");
}

static void part_of_a_season_shows_no_false_trend(void **state) {
    (void)state;
    expect("tail -n 3 week.csv", "2024-05-20", (double[]){113, 113, 113}, 3);
    expect("printf '2024-0%s0\\n' 1,11 2,12 3,13 4,14 5,15 6,16", "2024-07", (double[]){170, 180}, 2);
}

static void a_day_that_has_lately_opened_disturbs_no_other(void **state) {
    (void)state;
    expect("awk 'NR == 1 || NR > 112 || NR % 7 > 1' week.csv", "2024-05-20", week, 7);
}

/* Each shop lacks one of the last days, so some forecasts lean on a gap. */
static void a_gap_in_one_of_many_series_is_not_carried_forward(void **state) {
    (void)state;
    const json_t *series = json_object_get(
        json_from(
            "awk 'NR == 1 { print \"shop,\" $0 } NR > 1 { for (s = 0; s < 8; s++) if (NR != 133 + s && NR > 9 * s) "
            "print \"s\" s \",\" $0 }' week.csv | minigpt forecast --data - --by shop --horizon 7 --linear --json"),
        "series");
    for (int shop = 0; shop < 8; shop++) {
        const json_t *own = json_object_get(series, (char[]){'s', (char)('0' + shop), '\0'});
        for (size_t row = 0; row < 7; row++) assert_near(cell_at(own, "forecast", row), week[row], 3);
    }
}

/* Hours from 1 October on, whose clock goes from +02:00 to another offset on the 27th. */
static void a_daily_peak_keeps_to_its_own_clock(void **state) {
    (void)state;
    static const struct {
        int offset;
        const char *peak, *first_label;
        double values[4];
    } cases[] = {{1, "local % 24 == 2", "2024-10-30T00:00+01:00", {100, 100, 200, 100}},
                 {3, "local % 24 == 2", "2024-10-30T00:00+03:00", {100, 100, 200, 100}},
                 {1, "i % 24 == 2", "2024-10-30T00:00+01:00", {100, 200, 100, 100}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char table[512];
        snprintf(table, sizeof table,
                 "awk 'BEGIN { print \"time,load\"; for (i = 0; local < 695; i++) { zone = i < 629 ? 2 : %d; "
                 "local = i + zone - 2; printf \"2024-10-%%02dT%%02d:00+0%%d:00,%%g\\n\", local / 24 + 1, local %% 24, "
                 "zone, "
                 "(%s ? 200 : 100) + (i * i * 37 %% 41 - 20) / 10 } }'",
                 cases[i].offset, cases[i].peak);
        expect(table, cases[i].first_label, cases[i].values, 4);
    }
}

static void opening_days_and_hours_are_followed(void **state) {
    (void)state;
    assert_string_equal(label_at(expect("awk 'NR == 1 || NR % 7 != 1' week.csv", "2024-05-20", week, 6), 5),
                        "2024-05-25");
    assert_string_equal(label_at(expect("awk 'NR == 1 || NR % 7 != 1' week.csv", "2024-05-20", NULL, 7), 6),
                        "2024-05-27");
    expect("awk 'BEGIN { print \"time,calls\"; for (d = 1; d <= 19; d++) for (h = 9; h < 17 && (d - 1) % 7 < 5; h++) "
           "printf \"2024-01-%02d %02d:00,%d\\n\", d, h, 10 * h + d * h % 3 }'",
           "2024-01-22 09:00", (double[]){90, 100, 110, 120, 130, 140, 150}, 7);
}

static void closed_days_stay_at_zero(void **state) {
    (void)state;
    const json_t *result =
        expect("awk -F, -v OFS=, 'NR > 1 { $2 = NR % 7 < 2 ? 0 : 60 - NR / 4 + NR * NR % 9 } 1' week.csv", "2024-05-20",
               NULL, 7);
    for (size_t row = 0; row < 7; row++) {
        assert_near(cell_at(result, "forecast", row), row < 5 ? 28 : 0, row < 5 ? 8 : 0);
        assert_true(cell_at(result, "low", row) >= 0);
    }
}

static void a_launch_after_zeros_has_the_recent_shape(void **state) {
    (void)state;
    expect("awk -F, -v OFS=, 'NR > 1 && NR < 102 { $2 = 0 } 1' week.csv", "2024-05-20", week, 7);
    expect("awk -F, -v OFS=, 'NR > 1 && NR < 85 { $2 = 0 } 1' week.csv", "2024-05-20", week, 7);
}

static void a_few_years_of_months_keep_their_peak(void **state) {
    (void)state;
    assert_true(number_at(expect("cat months.csv", "2024-01", year, 12), "context") >= 12);
    expect("sed 2,13d months.csv", "2024-01", year, 12);
    expect("sed 2,25d months.csv", "2024-01", year, 12);
}

static void compact_months_and_weeks_go_on(void **state) {
    (void)state;
    expect("sed 's/-//; s/month/period/' months.csv", "202401", year, 12);
    const json_t *result = expect("awk 'BEGIN { print \"year,week,sales\"; for (i = 0; i < 60; i++) print 2023 + int(i "
                                  "/ 52) \",\" i % 52 + 1 \",\" 100 + i }'",
                                  "2024-W09", (double[]){160, 161}, 2);
    assert_string_equal(label_at(result, 1), "2024-W10");
}

static void rows_in_no_order_are_sorted(void **state) {
    (void)state;
    expect("head -n 1 week.csv; tail -n +2 week.csv | sort -t, -k2", "2024-05-20", week, 7);
}

static void several_series_are_named_or_forecast_by_their_column(void **state) {
    (void)state;
    succeeds("awk -F, 'NR == 1 { print \"date,store,sales\" } NR > 1 { print $1 \",1,\" $2 } NR > 50 { print $1 "
             "\",2,\" 10 * $2 }' week.csv > stores.csv && "
             "awk 'BEGIN { print \"country,year,gdp\"; for (i = 0; i < 60; i++) print (i < 30 ? \"A,\" : \"=B,\") 1994 "
             "+ i %% 30 \",\" 100.5 + i }' > gdp.csv");
    refuses(1, "--by store", "minigpt forecast --data stores.csv --horizon 7");
    refuses(1, "--by country", "minigpt forecast --data gdp.csv --horizon 7");
    refuses(1, "--by store", "minigpt watch < stores.csv");
    refuses(1, "--by country", "minigpt watch < gdp.csv");
    refuses(1, "time runs across",
            "printf 'region,2021,2022,2023\\nA,5,3,4\\nB,1,7,2\\n' | minigpt forecast --data - --horizon 1");

    assert_string_equal(succeeds("minigpt forecast --data gdp.csv --horizon 1 --by country | cut -d. -f1").out,
                        "country,year,gdp\nA,2024,130\n'=B,2024,160\n");
    const json_t *series = json_object_get(json_from("minigpt forecast --data stores.csv --horizon 7 --by store "
                                                     "--steps 4 --json --out m.safetensors --plot p.svg"),
                                           "series");
    for (size_t row = 0; row < 7; row++)
        assert_near(cell_at(json_object_get(series, "2"), "forecast", row), 10 * week[row], 50);
    assert_string_equal(label_at(json_object_get(series, "1"), 0), "2024-05-20");
    assert_contains(succeeds("minigpt forecast --data stores.csv --by store --from m.safetensors").out,
                    "\n2,2024-05-26,");
}

static void twice_monthly_rows_keep_their_days(void **state) {
    (void)state;
    const json_t *result = expect("awk -F, 'NR == 1; NR > 1 && NR != 48 { print $1 \"-01,100\" } NR > 1 { print $1 "
                                  "\"-15,150\" }' months.csv",
                                  "2024-01-01", (double[]){100, 150, 100}, 3);
    assert_string_equal(label_at(result, 1), "2024-01-15");
    assert_string_equal(label_at(result, 2), "2024-02-01");
    assert_near(number_at(result, "season"), 24, 0);
    result = expect("printf '%s,1\\n' 2023-10-31 2023-11-15 2023-11-30 2023-12-15 2023-12-31 2024-01-15", "2024-01-31",
                    NULL, 3);
    assert_string_equal(label_at(result, 2), "2024-02-29");
}

static void a_mistyped_year_is_refused(void **state) {
    (void)state;
    refuses(1, "line 50: the date is out of order, and far later",
            "sed 50s/2024/2042/ week.csv | minigpt forecast --data - --horizon 7");
    refuses(1, "line 50: the date is out of order",
            "sed '1s/^/shop,/; 2,99s/^/A,/; 100,$s/^/B,/; 50s/2024/2042/' week.csv | minigpt forecast --data - --by "
            "shop --horizon 7");
    refuses(1, "far earlier", "sed 50s/2024/2014/ week.csv | minigpt forecast --data - --horizon 7");
}

static void each_of_many_series_keeps_its_own_days(void **state) {
    (void)state;
    assert_contains(succeeds("awk 'NR == 1 { print \"shop,\" $0 } NR > 1 { print \"A,\" $0 } NR %% 7 != 1 { print "
                             "\"B,\" $0 }' week.csv | minigpt forecast --data - --by shop --horizon 2 --linear")
                        .out,
                    "\nB,2024-05-19,\nB,2024-05-20,");
    const outcome result = succeeds("awk -F, 'NR == 1 { print \"meter,\" $0 } NR > 1 { print \"A,\" $1 \"-01,\" $2; "
                                    "print \"B,\" $1 \"-20,\" $2 }' months.csv | minigpt forecast --data - --by meter "
                                    "--horizon 1 --linear");
    assert_contains(result.out, "\nA,2024-01-01,");
    assert_contains(result.out, "\nB,2024-01-20,");
    refuses(1, "join them into one for --by",
            "awk 'NR == 1 { print \"shop,item,\" $0 } NR > 1 { print \"A,x,\" $0; print \"A,y,\" $0 1 }' week.csv | "
            "minigpt forecast --data - --by shop --horizon 2");
}

static void a_higher_level_widens_the_band(void **state) {
    (void)state;
    const double usual =
        cell_at(json_from("minigpt forecast --data week.csv --horizon 7 --json --out w.safetensors"), "high", 0);
    assert_true(cell_at(json_from("minigpt forecast --data week.csv --horizon 7 --json --level 0.5"), "high", 0) <
                usual);
    assert_true(cell_at(json_from("minigpt forecast --data week.csv --from w.safetensors --json --level 99"), "high",
                        0) > usual);
    assert_contains(succeeds("minigpt forecast --data week.csv --horizon 7 --level 95").err, "seasonal naive");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_absent_row_is_a_missing_reading),
        cmocka_unit_test(a_repeated_row_counts_once_unless_it_differs),
        cmocka_unit_test(blank_last_rows_are_the_ones_forecast),
        cmocka_unit_test(a_column_that_has_stopped_holds_back_no_other),
        cmocka_unit_test(flags_that_outlast_the_horizon_are_ambiguous),
        cmocka_unit_test(a_young_saturday_market_is_forecast_on_saturdays),
        cmocka_unit_test(weekly_totals_that_turn_daily_give_days),
        cmocka_unit_test(a_day_that_has_lately_opened_disturbs_no_other),
        cmocka_unit_test(a_gap_in_one_of_many_series_is_not_carried_forward),
        cmocka_unit_test(a_daily_peak_keeps_to_its_own_clock),
        cmocka_unit_test(opening_days_and_hours_are_followed),
        cmocka_unit_test(closed_days_stay_at_zero),
        cmocka_unit_test(a_launch_after_zeros_has_the_recent_shape),
        cmocka_unit_test(a_few_years_of_months_keep_their_peak),
        cmocka_unit_test(compact_months_and_weeks_go_on),
        cmocka_unit_test(rows_in_no_order_are_sorted),
        cmocka_unit_test(several_series_are_named_or_forecast_by_their_column),
        cmocka_unit_test(twice_monthly_rows_keep_their_days),
        cmocka_unit_test(a_mistyped_year_is_refused),
        cmocka_unit_test(each_of_many_series_keeps_its_own_days),
        cmocka_unit_test(a_higher_level_widens_the_band),
        cmocka_unit_test(a_few_rows_show_a_new_step),
        cmocka_unit_test(a_series_with_a_step_of_its_own_is_refused),
        cmocka_unit_test(fiscal_quarters_are_dates_and_fiscal_months_are_refused),
        cmocka_unit_test(periods_of_four_and_five_weeks_go_on),
        cmocka_unit_test(local_midnights_in_utc_are_months),
        cmocka_unit_test(part_of_a_season_shows_no_false_trend),
        cmocka_unit_test(a_weekday_of_each_month_goes_on),
        cmocka_unit_test(a_sparse_series_is_not_closed_by_chance),
        cmocka_unit_test(months_beside_a_fiscal_year_are_no_series),
        cmocka_unit_test(a_short_series_with_a_longer_step_is_refused),
        cmocka_unit_test(a_counter_of_days_follows_opening_days),
    };
    return cmocka_run_group_tests(tests, open_with_tables, shell_close);
}
