/* The time grid: the order of rows, their step, opening times, and several series. */
#include "table_summary.h"

#include <math.h>

/* A table of the hours from Monday 1 January 2024 on at which `is_open`, with the hour of the week as its reading. */
static const char *opening_table(int hours, int step, bool (*is_open)(int hour)) {
    static char text[1 << 14];
    size_t size = (size_t)snprintf(text, sizeof text, "time,a\n");
    for (int hour = 0; hour < hours; hour += step) {
        if (!is_open(hour)) continue;
        size += (size_t)snprintf(text + size, 32, "2024-%02d-%02d %02d:00,%d\n", hour / 744 + 1, hour / 24 % 31 + 1,
                                 hour % 24, hour % 168);
    }
    return text;
}

static bool on_working_days(int hour) { return hour % 168 < 120; }
static bool on_six_days(int hour) { return hour % 168 < 144; }
static bool on_six_days_and_one_sunday(int hour) { return on_six_days(hour) || hour == 312; }
static bool on_three_days(int hour) { return hour % 168 < 120 && hour % 168 % 48 == 0; }
static bool in_office_hours(int hour) { return on_working_days(hour) && hour % 24 >= 9 && hour % 24 < 17; }
static bool but_for_a_holiday(int hour) { return on_working_days(hour) && hour != 168; }

static void opening_days_and_hours_are_followed(void **state) {
    (void)state;
    expect(opening_table(504, 24, on_working_days), "96 | 2024-01-22 00:00 | 2024-01-23 00:00 | season 5");
    expect(opening_table(336, 24, on_working_days), "96 | 2024-01-15 00:00 |");
    expect(opening_table(504, 24, but_for_a_holiday), "96 nan 24 48 72 96 0 24 48 72 96 | 2024-01-22 00:00 |");
    expect(opening_table(504, 24, on_six_days), "120 | 2024-01-22 00:00 | 2024-01-23 00:00 | season 6");
    expect(opening_table(840, 24, on_six_days_and_one_sunday), "120 | 2024-02-05 00:00 | 2024-02-06 00:00 | season 6");
    expect(opening_table(504, 24, on_three_days), "96 | 2024-01-22 00:00 | 2024-01-24 00:00 | season 3");
    expect(opening_table(504, 1, in_office_hours), "112 | 2024-01-22 09:00 | 2024-01-22 10:00 | season 8");
    expect(opening_table(72, 1, in_office_hours), "64 | 2024-01-04 09:00 |");
}

static void months_go_on_by_their_own_rule(void **state) {
    (void)state;
    expect("date,a\n2023-12-29,1\n2024-01-31,5\n2024-02-29,2\n2024-03-29,3\n2024-04-30,4\n",
           "| 2024-05-31 | 2024-06-28 | season 12");
    expect("date,a\n2024-04-01,1\n2024-05-01,5\n2024-06-03,2\n2024-07-01,3\n", "| 2024-08-01 | 2024-09-02 |");
    expect("date,a\n2024-01-01,1\n2024-01-29,5\n2024-02-26,2\n", "| 2024-03-25 | 2024-04-22 | season 13");
    expect("period,a\n202311,7\n202312,3\n", "a | 7 3 | 202401 | 202402 | season 12");
    expect("year,week,a\n2023,51,7\n2023,52,3\n", "a | 7 3 | 2024-W01 | 2024-W02 | season 52");
    expect("year,a\n2022,7\n2023,3\n", "| 2024 | 2025 | season 1");
}

static void absent_rows_are_missing_and_blank_last_rows_are_forecast(void **state) {
    (void)state;
    expect("date,a\n2024-01-01,1\n2024-01-02,5\n2024-01-04,2\n2024-01-05,3\n", "| 1 5 nan 2 3 | 2024-01-06 |");
    expect("date,a\n2024-01,1\n2024-02,5\n2024-05,2\n2024-06,3\n", "| 1 5 nan nan 2 3 | 2024-07 |");
    expect("t,a\n10,1\n20.5,5\n39.5,2\n50,3\n", "| 1 5 nan 2 3 |");
    expect("date,a\n2024-01-01,1\n2024-01-02,5\n2024-01-03,2\n2204-01-04,3\n", "| 1 5 2 3 |");
    expect("date,a\n2024-01-01,1\n2024-01-02,5\n2024-01-03,\n2024-01-04,\n", "| 1 5 | 2024-01-03 |");
    expect("year,a,promo\n2020,1,0\n2021,5,1\n2022,2,0\n2023,,1\n", "| 1 0 5 1 2 0 | 2023 |");
    expect("year,promo,a\n2020,0,1\n2021,1,5\n2022,0,2\n2023,1,\n", "| 0 1 1 5 0 2 | 2023 |");
    expect("year,a,b\n2020,1,4\n2021,5,9\n2022,2,3\n2023,,7\n", "| 1 4 5 9 2 3 nan 7 | 2024 |");
}

static bool weekly_and_then_daily(int hour) { return hour % 168 == 0 || hour > 8 * 168; }

static void rows_from_before_a_change_of_step_are_left_out(void **state) {
    (void)state;
    expect(opening_table(1440, 24, weekly_and_then_daily),
           "a | 24 48 72 | 2024-03-01 00:00 | 2024-03-02 00:00 | season 7");
    expect("t,a\n1,9\n2,8\n3,9\n4,7\n10,1\n20,2\n30,1\n40,3\n50,1\n60,4\n70,1\n80,5\n90,1\n",
           "a | 1 2 1 3 1 4 1 5 1 | 100 |");
}

static void several_series_are_never_joined(void **state) {
    (void)state;
    const char *const by_year = "country,year,gdp\nA,2001,1.5\nA,2002,5\nA,2003,2\nB,2001,7\nB,2002,9\nB,2003,8\n";
    const char *const by_id = "date,store,sales\n2024-01-01,1,9.5\n2024-01-01,2,5\n2024-01-02,1,8\n2024-01-02,2,6\n"
                              "2024-01-03,1,7\n2024-01-03,2,4\n";
    expect_whole(by_year, "--by country");
    expect_whole(by_id, "--by store");
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM}, by_year, "--by country");
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM}, by_id, "--by store");
    expect_with((mgpt_table_options){.by = "country"}, by_year, "gdp A| 1.5 5 2 | 2004 | 2005 | B| 7 9 8 | 2004 |");
    expect_with((mgpt_table_options){.by = "store"}, by_id, "sales 1| 9.5 8 7 | 2024-01-04 | 2024-01-05 | 2| 5 6 4 |");
    expect_with((mgpt_table_options){.by = "id"}, "id,ds,y\na,1,5\nb,1,7\na,2,3\n", "y a| 5 3 | 3 | 4 | b| 7 | 2 |");
    expect_with((mgpt_table_options){.by = "id"}, "id,y\na,5\nb,7\na,3\n", "y a| 5 3 | 3 | 4 | b| 7 | 2 |");
    char slow[1024] = "date,store,sales\n";
    for (int i = 0; i < 30; i++) snprintf(slow + strlen(slow), 32, "2024-01-%02d,%d,%d.5\n", i / 2 + 1, i % 2, i);
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM, .live = true}, slow, "--by store");
    expect_with((mgpt_table_options){.by = "shop"}, by_id, "no column 'shop'");
    expect("region,2021,2022,2023\nA,5,3,4\nB,1,7,2\n", "line 1: time runs across the columns");
    expect("region,2024-01,2024-02,2024-03\nA,5,3,4\nB,1,7,2\n", "time runs across the columns");
}

static void a_name_spelt_two_ways_cuts_no_series(void **state) {
    (void)state;
    const mgpt_table_options by = {.by = "shop"};
    expect_with(by, "shop,ds,y\nNorth,1,5\nNorth,2,7\nNORTH,3,4\n", "line 4: the series 'NORTH' may be that of line 2");
    expect_with(by, "shop,ds,y\nAcme Inc,1,5\nAcme Inc.,2,7\n", "spelt another way");
    expect_with(by, "shop,ds,y\nCaf\u00e9,1,5\nCafe\u0301,2,7\n", "spelt another way");
    static const char *const names[][3] = {{"St Ives", "St. Ives", "spelt"},
                                           {"North-East", "north  east", "spelt"},
                                           {"Joe's", "Joe\u2019s", "spelt"},
                                           {"Caf\u00e9", "Cafe", "spelt"},
                                           {"007", "7", "spelt"},
                                           {"7", "7.00", "spelt"},
                                           {"7.5", "7", "7| 7"},
                                           {"1-12", "11-2", "11-2| 7"},
                                           {"101", "11", "11| 7"},
                                           {"C", "C++", "C++| 7"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char text[128];
        snprintf(text, sizeof text, "shop,ds,y\n%s,1,5\n%s,2,7\n", names[i][0], names[i][1]);
        expect_with(by, text, names[i][2]);
    }
    expect_with(by, "shop,ds,y\naB,1,5\naB,2,7\nAb,2,4\nAb,3,6\n", "y aB| 5 7 | 3 | 4 | Ab| 4 6 | 4 |");
}

static void rows_are_sorted_and_count_once(void **state) {
    (void)state;
    const char *const shuffled = "date,a\n2024-01-02,7\n2024-01-03,3\n2024-01-01,5\n";
    expect("date,shop,a\n2024-01-01,x,1\n2024-01-01,y,5\n2024-01-02,x,2\n2024-01-02,y,6\n",
           "lines 2 and 3: the rows have the same date but other values");
    expect("date,a\n2024-01-01,7\n2024-01-02,3\n2024-01-02,3\n", "a | 7 3 | 2024-01-03");
    expect("date,a\n2024-01-02,7\n2024-01-01,3\n2024-01-02,4\n", "lines 2 and 4");
    expect("week,a\n2024 no. 2,7\n2024 no. 1,3\n", "line 3, column 1 (week): '2024 no. 1' seems earlier");
    expect("week,a\n2023-W52,7\n2024-W01,3\n", "a | 7 3 |");
    expect("when,a\nMon Jan 1 08:00:00 2024,7\nSun Dec 31 08:00:00 2023,3\n", "seems earlier");
    expect(shuffled, "a | 5 7 3 | 2024-01-04");
    expect_with((mgpt_table_options){.dates = MGPT_DATES_IGNORE}, shuffled, "a | 7 3 5 | 4 | 5");
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM}, "date,a\n2024-01-02,7\n2024-01-01,3\n",
                "newest row first");
    expect("date,a\n2024-10-27 02:00,1\n2024-10-27 02:30,5\n2024-10-27 02:00,2\n2024-10-27 02:30,3\n",
           "| 1 5 | 2024-10-27 03:00");
}

/* 200 rows, of which the last three have no `a`. */
static const char *table_beside(double (*other)(int row)) {
    static char text[1 << 12];
    size_t size = (size_t)snprintf(text, sizeof text, "step,a,b\n");
    for (int row = 0; row < 200; row++) {
        size += (size_t)snprintf(text + size, 32, "%d,%.0d,%g\n", row, row < 197 ? 1 + row * row % 41 : 0, other(row));
    }
    return text;
}

static double rain(int row) { return row % 13 ? 0 : row / 10.0; }
static double price(int row) { return 5 + floor(row / 13.0) / 10; }
static double discount(int row) { return row % 13 ? 0 : 10 + row % 3 * 5; }

static void a_reading_that_is_mostly_zero_is_no_plan(void **state) {
    (void)state;
    expect(table_beside(rain), "nan 0 | 200 |");
    expect(table_beside(price), "| 197 |");
    expect(table_beside(discount), "| 197 |");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_days_and_hours_are_followed),
        cmocka_unit_test(months_go_on_by_their_own_rule),
        cmocka_unit_test(absent_rows_are_missing_and_blank_last_rows_are_forecast),
        cmocka_unit_test(rows_from_before_a_change_of_step_are_left_out),
        cmocka_unit_test(several_series_are_never_joined),
        cmocka_unit_test(a_name_spelt_two_ways_cuts_no_series),
        cmocka_unit_test(rows_are_sorted_and_count_once),
        cmocka_unit_test(a_reading_that_is_mostly_zero_is_no_plan),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
