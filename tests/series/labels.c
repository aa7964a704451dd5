/* The labels of rows: how dates are read, and how they go on. */
#include "table_summary.h"

#include <math.h>

static void labels_go_on_as_they_were_written(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"1960-11", "1960-12", "1961-01 | 1961-02"},
        {"2023-11-30", "2023-12-31", "2024-01-31 | 2024-02-29"},
        {"2023-04-01", "2023-07-01", "2023-10-01 | 2024-01-01"},
        {"2024-02-14", "2024-02-21", "2024-02-28 | 2024-03-06"},
        {"30.12.2023", "31.12.2023", "01.01.2024 | 02.01.2024"},
        {"30/01/2024", "31/01/2024", "01/02/2024 | 02/02/2024"},
        {"1/30/24 10:00 PM", "1/30/24 11:00 PM", "01/31/24 12:00 AM | 01/31/24 01:00 AM"},
        {"30 Jan 2024", "31 Jan 2024", "01 Feb 2024 | 02 Feb 2024"},
        {"\"Jan 30, 2024\"", "\"Jan 31, 2024\"", "Feb 01, 2024 | Feb 02, 2024"},
        {"Nov-23", "Dec-23", "Jan-24 | Feb-24"},
        {"1997-98", "1998-99", "1999-00 | 2000-01"},
        {"2022/2023", "2023/2024", "2024/2025 | 2025/2026"},
        {"FY23", "FY24", "FY25 | FY26"},
        {"2000-01", "2000-02", "2000-03 | 2000-04 | season 12"},
        {"2000-01", "2001-01", "2002-01 | 2003-01"},
        {"2023 Q3", "2023 Q4", "2024 Q1 | 2024 Q2"},
        {"2020-W52", "2020-W53", "2021-W01 | 2021-W02"},
        {"2023Q3", "2023Q4", "2024Q1 | 2024Q2"},
        {"Dec-1-2023", "Jan-1-2024", "Feb-01-2024 | Mar-01-2024"},
        {"Q4 2023", "Q1 2024", "Q2 2024 | Q3 2024"},
        {"2023M11", "2023M12", "2024M01 | 2024M02"},
        {"\"Tuesday, January 30, 2024\"", "\"Wednesday, January 31, 2024\"", "Thu, Feb 01, 2024 | Fri, Feb 02, 2024"},
        {"2024-01-31 23:00 CET", "2024-01-31 24:00 CET", "2024-02-01 01:00 CET | 2024-02-01 02:00 CET"},
        {"20240130", "20240131", "20240201 | 20240202"},
        {"23:59:30", "00:00:00", "00:00:30 | 00:01:00"},
        {"2024-01-31T23:59:59.700Z", "2024-01-31T23:59:59.800Z", "2024-01-31T23:59:59.900Z | 2024-02-01T00:00:00.000Z"},
        {"2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00", "2024-03-31 04:00+02:00 | 2024-03-31 05:00+02:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        char expected[256];
        snprintf(expected, sizeof expected, "a | 7 3 | %s", cases[i][2]);
        snprintf(text, sizeof text, "date,a\n%s,7\n%s,3\n", cases[i][0], cases[i][1]);
        expect(text, expected);
        snprintf(text, sizeof text, "date,a\n%s,3\n%s,7\n", cases[i][1], cases[i][0]);
        expect(text, expected);
    }
}

static void fiscal_years_are_not_months(void **state) {
    (void)state;
    expect_whole("year,a\n2010-11,7\n2011-12,3\n", "| 2012-13 | 2013-14 | season 1");
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM, .live = true},
                "year,a\n2010/11,1\n2011/12,5\n2012/13,2\n2013/14,3\n", "| 5 | 2 | 3");
    expect_whole("year,a\n2010/11,1\n2011/12,5\n2012/13,2\n2014/15,3\n", "| 1 5 2 nan 3 | 2015/16 |");
    expect_whole("year,a\n2003/04,1\n2004/05,5\n2005/07,2\n2006/07,3\n", "'2005/07' does not fit");
    expect("month,a\n2012-11,1\n2012-12,5\n2012-13,2\n2013-02,3\n", "'2012-13' does not fit");
}

static void day_and_month_are_told_apart_or_asked_for(void **state) {
    (void)state;
    const char *const either = "date,a\n01/02/2024,7\n01/03/2024,3\n";
    expect(either, "line 2: the dates from here on may have the day or the month first; give --dates");
    expect_with((mgpt_table_options){.dates = MGPT_DATES_DMY}, either, "| 01/04/2024 |");
    expect_with((mgpt_table_options){.dates = MGPT_DATES_MDY}, "date,a\n01/11/2024,7\n01/12/2024,3\n",
                "| 01/13/2024 |");
    expect("date,a\n01/11/2023,7\n01/12/2023,3\n01/01/2024,5\n", "| 01/02/2024 | 01/03/2024");
    expect("date,a\n11/01/2023,7\n12/01/2023,3\n01/01/2024,5\n", "| 02/01/2024 | 03/01/2024");
}

/* A spreadsheet's 45292 is Monday 1 January 2024. */
static void serial_dates_may_have_their_thousands_grouped(void **state) {
    (void)state;
    static const char *const tables[] = {"date;a\n45.292;7\n45.293;3\n45.294;5\n45.295;4\n",
                                         "date;a\n45,292;7\n45,293;3\n45,294;5\n45,295;4\n",
                                         "date;a\n45 292;7\n45 293;3\n45 294;5\n45 295;4\n",
                                         "date;a\n45,292;7,0\n45,293;3\n45,294;5\n45,295;4\n",
                                         "date;a\n45.292,00;7\n45.293,00;3\n45.294,00;5\n45.295,00;4\n",
                                         "date,a\n\"45,292\",7\n\"45,293\",3\n\"45,294\",5\n\"45,295\",4\n",
                                         "date\ta\n45.292\t7\n45.293\t3\n45.294\t5\n45.295\t4\n"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) expect(tables[i], "a | 7 3 5 4 | 45296 | 45297 | season 7");
    expect_whole("Tag;a\n45.292;7,0\n45.293;3\n45.294;5\n45.295;4\n", "a | 7 3 5 4 | 45296 | 45297 | season 7");
    expect_whole("45.292;7\n45.293;3\n45.294;5\n45.295;4\n", "column2 | 7 3 5 4 | 45296 | 45297 | season 7");
    expect("date;a\n45.292;7.125\n45.293;3.375\n", "a | 7.125 3.375 | 45294 |");
    expect("year;a\n2.022;7\n2.023;3\n", "a | 7 3 | 2024 |");
    expect("year;month;a\n2.023;11;7\n2.023;12;3\n", "a | 7 3 | 2024-01 |");
    expect_whole("No;a\n998;7\n999;3\n1.000;5\n1.001;4\n", "a | 7 3 5 4 | 1002 |");
    expect_whole("time;a\n45.292;7\n45.293;3\n45.294;5\n45.295;4\n", "a | 7 3 5 4 | 45.296 | 45.297 | season 0");
    expect_whole("45.292,7\n45.293,3\n45.294,5\n45.295,4\n", "column1 column2 | 45.292 7 45.293 3");
}

static void numbers_that_count_time_follow_the_calendar(void **state) {
    (void)state;
    static const char *const cases[][5] = {
        {"45292", "45323", "45352", "45383", "45413 | 45444 | season 12"},
        {"45260", "45291", "45322", "45351", "45382 | 45412 | season 12"},
        {"17899", "17989", "18080", "18172", "18264 | 18354 | season 4"},
        {"45292", "45299", "45306", "45313", "45320 | 45327 | season 52"},
        {"45292.0833333", "45292.125", "45292.1666667", "45292.2083333", "45292.25 | 45292.2916667 | season 24"},
        {"45292.08", "45292.13", "45292.17", "45292.21", "45292.25 | 45292.2916667 | season 24"},
        {"1704067200", "1706745600", "1709251200", "1711929600", "1714521600 | 1717200000 | season 12"},
        {"631152000", "633830400", "636249600", "638928000", "641520000 | 644198400 | season 12"},
        {"1704067200000", "1706745600000", "1709251200000", "1711929600000",
         "1714521600000 | 1717200000000 | season 12"},
        {"1704067200000000000", "1704070800000000000", "1704074400000000000", "1704078000000000000",
         "1704081600000000000 | 1704085200000000000 | season 24"},
        {"1704067200100001", "1704067200200001", "1704067200300001", "1704067200400001",
         "1704067200500001 | 1704067200600001 | season 0"},
    };
    static const char *const headers[] = {"date,a\n", "time,a\n", "Zeit,a\n", ""};
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(headers); i++) {
        const char *const *own = cases[i / COUNT_OF(headers)];
        char text[256], expected[256];
        snprintf(text, sizeof text, "%s%s,7\n%s,3\n%s,5\n%s,4\n", headers[i % COUNT_OF(headers)], own[0], own[1],
                 own[2], own[3]);
        snprintf(expected, sizeof expected, "| 7 3 5 4 | %s", own[4]);
        expect_whole(text, expected);
    }
    expect_whole("45295,7\n45296,3\n45299,5\n45300,4\n45301,6\n45302,2\n45303,8\n",
                 "column2 | 7 3 5 4 6 2 8 | 45306 |");
    expect("month,a\n45323,3\n45292,7\n45352,5\n", "a | 7 3 5 | 45383 |");
    expect_with((mgpt_table_options){.by = "1"}, "x,45292,7\nx,45323,3\nx,45352,5\nx,45383,4\n",
                "x| 7 3 5 4 | 45413 |");
}

static void a_day_is_joined_to_its_time(void **state) {
    (void)state;
    /* The times alone would not show that a whole day is absent. */
    static const char *const cases[][5] = {{"date,time", "45292,00:00", "45292,12:00", "45293,00:00", "45294,12:00"},
                                           {"date,hour", "45292,0", "45292,12", "45293,0", "45294,12"},
                                           {"hour,date", "24,45291", "12,45292", "24,45292", "12,45294"},
                                           {"Date,Time", "45292,0", "45292,0.5", "45293,0", "45294,0.5"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *own = cases[i];
        char text[256];
        snprintf(text, sizeof text, "%s,a\n%s,7\n%s,3\n%s,5\n%s,4\n", own[0], own[1], own[2], own[3], own[4]);
        expect(text, "a | 7 3 5 nan nan 4 | 45295 | 45295.5 | season 2");
    }
    expect_whole(
        "45292,0:00,7\n45292,12:00,3\n45293,0:00,5\n45293,12:00,4\n45294,0:00,6\n45294,12:00,2\n45295,0:00,8\n",
        "column3 | 7 3 5 4 6 2 8 | 45295.5 |");
    expect("date,time,a\n45292,0:00,7\n45292.5,12:00,3\n", "a | 7 3 | 45293 |");
    expect("timestamp,time,a\n1704067200,1:00,7\n1704153600,1:00,3\n", "a | 7 3 | 1704240000 |");
    expect("date,hour,minute,a\n2024-01-01,9,30,7\n2024-01-01,9,45,3\n", "a | 7 3 | 2024-01-01 10:00 |");
    expect("year,month,day,time,a\n2024,1,1,9:30,7\n2024,1,1,9:45,3\n", "a | 7 3 | 2024-01-01 10:00 |");
    expect("date,time,a\n45292,0:00,7\n45292,12:00,3\n45293,noon,3\n", "'45293 noon' does not fit");
}

static void a_time_of_day_may_be_one_number(void **state) {
    (void)state;
    static const char *const cases[][6] = {{"hr", "22", "23", "0", "1", "02:00"},
                                           {"hour_of_day", "23", "24", "1", "2", "03:00"},
                                           {"Hour (PST)", "2300", "2400", "0100", "0200", "03:00"},
                                           {"hour", "2300", "2330", "0", "30", "01:00"},
                                           {"time", "2330", "2345", "0", "15", "00:30"},
                                           {"<TIME>", "235000", "235500", "000000", "000500", "00:10:00"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *own = cases[i];
        char text[256], expected[64];
        snprintf(text, sizeof text, "date,%s,a\n2024-01-01,%s,7\n2024-01-01,%s,3\n2024-01-02,%s,5\n2024-01-02,%s,4\n",
                 own[0], own[1], own[2], own[3], own[4]);
        snprintf(expected, sizeof expected, "a | 7 3 5 4 | 2024-01-02 %s |", own[5]);
        expect_whole(text, expected);
        expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM}, text, "a stream must write that as 13:00");
    }
    expect_whole("date,hr,minute,a\n2024-01-01,9,30,7\n2024-01-01,10,0,3\n2024-01-01,10,30,5\n2024-01-01,11,0,4\n",
                 "a | 7 3 5 4 | 2024-01-01 11:30 |");
    expect_whole("date,hr,a\n2024-01-01,9,7\n2024-01-01,10,3\n2024-01-01,11,5\n2024-01-01,,4\n", "line 5");
    expect_whole("date,hr,shop,a\n2024-01-01,9,x,7\n2024-01-01,9,y,1\n2024-01-01,10,x,3\n2024-01-01,10,y,2\n"
                 "2024-01-01,11,x,3\n2024-01-01,11,y,2\n",
                 "give --by shop");
    expect_whole("date,time,a\n45292,0,7\n45292,1200,3\n45293,0,5\n45293,1200,4\n", "a | 7 3 5 4 | 45294 | 45294.5 |");
    expect_with((mgpt_table_options){.by = "shop"},
                "date,hr,shop,a\n2024-01-01,9,x,7\n2024-01-01,9,y,1\n2024-01-01,10,x,3\n2024-01-01,10,y,2\n",
                "a x| 7 3 | 2024-01-01 11:00 |");
}

static void a_duration_is_no_time_of_day(void **state) {
    (void)state;
    expect_whole("date,hr,time\n2024-01-01,7,30\n2024-01-02,8,30\n2024-01-03,6,1200\n", "hr time | 7 30 8 30 6 1200 |");
    expect_whole("date,hr,a\n2024-01-01,70,1\n2024-01-01,80,2\n2024-01-02,60,3\n2024-01-02,90,5\n", "the same date");
    expect_whole("date,time,a\n2024-01-01,1203,1\n2024-01-01,1217,2\n2024-01-02,1156,3\n2024-01-02,1241,5\n",
                 "the same date");
    expect_whole("date,hr,pay\n2024-01-01,3,1\n2024-01-01,8,2\n2024-01-02,6,3\n2024-01-02,2,5\n", "the same date");
    /* Minutes and seconds since midnight, which also read as 05:40 and 02:16:00. */
    expect_whole("date,time,a\n2024-01-01,540,1\n2024-01-01,720,2\n2024-01-02,540,3\n2024-01-02,720,5\n",
                 "the same date");
    expect_whole("date,time,a\n2024-01-01,21600,1\n2024-01-01,43200,2\n2024-01-02,21600,3\n2024-01-02,43200,5\n",
                 "the same date");
    expect_whole("date,time,a\n2024-01-01,0540,1\n2024-01-01,0720,2\n2024-01-02,0540,3\n2024-01-02,0720,5\n",
                 "a | 1 2 3 5 |");
    expect_whole("date,time,a\n2024-01-01,930,1\n2024-01-01,1500,2\n2024-01-02,930,3\n2024-01-02,1500,5\n",
                 "a | 1 2 3 5 |");
    static const char *const durations[] = {"time (min)", "time spent", "time_ms", "hh_size"};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        char text[256];
        snprintf(text, sizeof text, "date,%s,a\n2024-01-01,15,1\n2024-01-01,120,2\n2024-01-02,30,3\n2024-01-02,45,5\n",
                 durations[i]);
        expect_whole(text, "the same date");
    }
    expect_with((mgpt_table_options){.dates = MGPT_DATES_IGNORE},
                "date,hr,a\n2024-01-01,3,1\n2024-01-01,8,2\n2024-01-02,2,3\n2024-01-02,6,5\n", "hr a | 3 1 8 2");
}

static void a_growing_run_time_is_a_reading(void **state) {
    (void)state;
    static const char *const dates[][2] = {{"date", "2024-01-0"}, {"day", "2024010"}, {"year,month,day", "2024,1,"}};
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        char text[512];
        int size = snprintf(text, sizeof text, "%s,run time,open time,a\n", dates[i][0]);
        for (int day = 1; day <= 9; day++) {
            size += snprintf(text + size, sizeof text - (size_t)size, "%s%d,%d,%d,5\n", dates[i][1], day, day * day,
                             24 * day + (day > 5));
        }
        expect_whole(text, "run time a | 1 5 4 5 9 5");
    }
}

static void a_shared_label_gives_way_to_a_finer_one(void **state) {
    (void)state;
    expect("month,date,a\n2024-01,2024-01-08,7\n2024-01,2024-01-09,3\n", "a | 7 3 | 2024-01-10 |");
    expect("year,month,date,a\n2024,1,45292,7\n2024,1,45293,3\n", "a | 7 3 | 45294 |");
    expect("date,timestamp,a\n2024-01-01,1704067200,7\n2024-01-01,1704070800,3\n", "a | 7 3 | 1704074400 |");
    expect("year,date,a\n2024,45292,7\n2024,45293,3\n", "a | 7 3 | 45294 |");
    expect_whole("month,date,a\n2024-01,2024-01-08,7\n2024-02,2024-02-25,3\n", "a | 7 3 | 2024-03 |");
}

static void a_row_a_day_at_any_time_is_daily(void **state) {
    (void)state;
    expect_whole("date,closed,a\n2024-01-01,17:05,7\n2024-01-02,22:40,3\n2024-01-03,9:15,5\n2024-01-04,19:50,4\n"
                 "2024-01-05,23:10,6\n2024-01-07,7:30,2\n2024-01-08,18:00,8\n2024-01-09,20:25,1\n",
                 "a | 7 3 5 4 6 nan 2 8 1 | 2024-01-10 | 2024-01-11 | season 7");
}

static void readings_beside_the_rows_times_are_no_dates(void **state) {
    (void)state;
    expect_whole("kWh,date,a\n45292.5,2024-01-01,7\n45293,2024-01-02,3\n45293.5,2024-01-03,5\n45294,2024-01-04,4\n",
                 "kWh a | 45292.5 7");
    expect_whole("bytes,date,a\n1200000000,45292,7\n1200000020,45293,3\n1200000045,45294,5\n1200000061,45295,4\n",
                 "bytes a | 1200000000 7");
    expect_whole("12345,9:00,7\n12346,9:01,3\n12347,9:02,5\n12348,9:03,4\n", "| 09:04 | 09:05 |");
    char text[512] = "date,sales to date,cash at bank,created_at,time,a\n";
    for (int day = 0; day < 9; day++) {
        snprintf(text + strlen(text), sizeof text - strlen(text), "%d,%d,%d,%d,0.%d,5\n", 45292 + day, day * day,
                 3 * day * day, 2 * day * day, day % 3 + 1);
    }
    expect_whole(text, "sales to date cash at bank time a | 0 0 0.1 5 1 3 0.2 5");
    expect_whole("a,OrderDate\n7,45292\n3,45293\n5,45294\n4,45296\n", "a | 7 3 5 nan 4 | 45297 |");
}

static void readings_of_a_dates_size_stay_readings(void **state) {
    (void)state;
    expect_whole("45292,7\n45321,3\n45352,5\n45380,4\n", "column1 column2 | 45292 7 45321 3");
    expect_whole("m3,a\n45292,7\n45292,3\n45293,5\n45294,4\n45294,6\n45294,2\n45295,8\n45296,1\n", "m3 a | 45292 7");
    expect_whole("kWh,a\n45292.02,7\n45292.06,3\n45292.14,5\n45292.16,4\n45292.29,6\n", "kWh a | 45292.02 7");
    expect_whole("a,sales to date\n7,45292\n3,45410\n5,45677\n4,45702\n", "a sales to date | 7 45292");
    expect_whole("time_ns,a\n1700000000,7\n1200000000,3\n1900000000,5\n", "time_ns a | 1700000000 7");
    expect_whole("id,a\n45292,7\n45293,3\n45294,5\n45295,4\n", "a | 7 3 5 4 | 45296 | 45297 | season 0");
    expect_whole("timestamp,a\n45000,7\n46000,3\n47000,5\n48000,4\n", "a | 7 3 5 4 | 49000 | 50000 | season 0");
}

/* The date of a slow stream's last row, in days since 1970. */
static double last_day_of(const char *text) {
    memory_table input = {text, strlen(text), .piece = 1};
    assert_ok(open_memory_table(context, (mgpt_table_options){.form = MGPT_TABLE_STREAM, .live = true}, &input));
    double date = 0;
    for (mgpt_table_row row;;) {
        assert_ok(mgpt_table_next(input.table, &row));
        if (!row.cells) break;
        date = row.date;
    }
    close_memory_table(&input);
    return date / 86400;
}

/* 2010 began on day 14610. */
static void a_stream_gives_only_dates_that_are_certain(void **state) {
    (void)state;
    assert_near(last_day_of("year,a\n2010/11,1\n"), 14610, 0);
    assert_near(last_day_of("month,a\n2010/11,1\n"), 14610 + 304, 0);
    assert_true(isnan(last_day_of("when,a\n2010/11,1\n")));
    assert_near(last_day_of("when,a\n2010/11,1\n2011/12,5\n"), 14610 + 365, 0);
    assert_near(last_day_of("when,a\n2010/11,1\n2010/12,5\n"), 14610 + 334, 0);
    assert_near(last_day_of("date;a\n40.179;1\n"), 14610, 0);
    assert_near(last_day_of("date,time,a\n40179,18:00,1\n"), 14610.75, 0);
    assert_near(last_day_of("ts,a\n1262304000000,1\n"), 14610, 0);
    assert_true(isnan(last_day_of("time,a\n40179,1\n")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_go_on_as_they_were_written),
        cmocka_unit_test(fiscal_years_are_not_months),
        cmocka_unit_test(day_and_month_are_told_apart_or_asked_for),
        cmocka_unit_test(serial_dates_may_have_their_thousands_grouped),
        cmocka_unit_test(numbers_that_count_time_follow_the_calendar),
        cmocka_unit_test(a_day_is_joined_to_its_time),
        cmocka_unit_test(a_time_of_day_may_be_one_number),
        cmocka_unit_test(a_duration_is_no_time_of_day),
        cmocka_unit_test(a_growing_run_time_is_a_reading),
        cmocka_unit_test(a_shared_label_gives_way_to_a_finer_one),
        cmocka_unit_test(a_row_a_day_at_any_time_is_daily),
        cmocka_unit_test(readings_beside_the_rows_times_are_no_dates),
        cmocka_unit_test(readings_of_a_dates_size_stay_readings),
        cmocka_unit_test(a_stream_gives_only_dates_that_are_certain),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
