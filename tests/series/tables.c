/* The table reader. A table is summed up as "names | rows | the next two labels". */
#include "memory_table.h"

#include "support/allocator.h"
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_context *context;

static void sum_up(const memory_table *input, FILE *out) {
    const mgpt_time_grid_info grid = mgpt_time_grid_get_info(input->grid);
    const mgpt_column *columns = mgpt_table_get_info(input->table).columns;
    for (size_t c = 0; c < grid.series->channels; c++) fprintf(out, "%s ", columns[grid.columns[c]].name);
    for (size_t s = 0; s < grid.series_count; s++) {
        const mgpt_series series = grid.series[s];
        fprintf(out, "%s|", grid.names[s]);
        for (size_t i = 0; i < series.rows * series.channels; i++) fprintf(out, " %.12g", series.values[i]);
        mgpt_label labels[2];
        assert_ok(mgpt_time_grid_label(input->grid, s, series.rows, 2, labels));
        fprintf(out, " | %s | %s | ", labels[0].text, labels[1].text);
    }
    fprintf(out, "season %zu", grid.season);
}

/* Rows that are read one by one are summed up as "names | a row's cells or readings, and its fault | …". */
static mgpt_status list_rows(mgpt_table *table, mgpt_table_form form, FILE *out) {
    const mgpt_table_info info = mgpt_table_get_info(table);
    for (size_t i = 0; i < info.column_count; i++) fprintf(out, "%s ", info.columns[i].name);
    for (mgpt_table_row row;;) {
        MGPT_TRY(mgpt_table_next(table, &row));
        if (!row.cells) return MGPT_OK;
        fputc('|', out);
        for (size_t c = 0; c < info.channel_count; c++) fprintf(out, " %g", row.values[c]);
        for (size_t i = 0; form == MGPT_TABLE_EXAMPLES && i < info.column_count; i++) {
            double value = 0;
            if (info.columns[i].kind == MGPT_CELL_NUMBER) MGPT_TRY(mgpt_table_get_number(table, i, &value));
            info.columns[i].kind == MGPT_CELL_NUMBER ? fprintf(out, " %g", value) : fprintf(out, " [%s]", row.cells[i]);
        }
        fprintf(out, row.fault ? " (%s) " : " ", row.fault);
    }
}

/* The summary, or the message of the failure. */
static const char *read_as(mgpt_table_options options, const char *text, size_t size) {
    static char summary[4096];
    memory_table input = {text, size, .piece = size > 1000 ? 1 << 16 : 3};
    FILE *out = tmpfile();
    assert_non_null(out);
    mgpt_status status = open_memory_table(context, options, &input);
    if (status == MGPT_OK) {
        status = options.form == MGPT_TABLE_SERIES ? mgpt_time_grid_read(input.table, &input.grid)
                                                   : list_rows(input.table, options.form, out);
    }
    if (input.grid) sum_up(&input, out);
    if (status != MGPT_OK) fprintf(out, "refused: %s", mgpt_last_error());
    rewind(out);
    summary[fread(summary, 1, sizeof summary - 1, out)] = '\0';
    fclose(out);
    close_memory_table(&input);
    return summary;
}

static void expect_with(mgpt_table_options options, const char *text, const char *expected) {
    const char *summary = read_as(options, text, strlen(text));
    if (!strstr(summary, expected)) fail_test("%.200s\ngave '%s', not '%s'", text, summary, expected);
}

static void expect_whole(const char *text, const char *expected) {
    expect_with((mgpt_table_options){0}, text, expected);
}

/* From a file and from a pipe. */
static void expect(const char *text, const char *expected) {
    expect_whole(text, expected);
    expect_with((mgpt_table_options){.live = true}, text, expected);
}

#define CLEAN "a b | 1.5 20 2.5 -30 | 2024-02-01 | 2024-02-02"

static void ways_of_saving_give_the_clean_table(void **state) {
    (void)state;
    static const char *const variants[] = {
        "date,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "\ufeffdate,a,b\r\n2024-01-30,1.5,20\r\n2024-01-31,2.5,-30",
        "date,a,b\r2024-01-30,1.5,20\r2024-01-31,2.5,-30\r",
        "date;a;b\n2024-01-30;1,5;20\n2024-01-31;2,5;-30\n",
        "date\ta\tb\n2024-01-30\t1,5\t20\n\t\t\n2024-01-31\t2,5\t-30\n",
        "date|a|b\n2024-01-30|1.5|20\n2024-01-31|2.5|-30\n",
        "\"date\",\"a\",\"b\"\n\"2024-01-30\",\"1,5\",\"20\"\n\"2024-01-31\",\"2,5\",\"-30\"\n",
        "date , a , b \n2024-01-30, 15e-1, +20\n  \n2024-01-31, 2.5, −30\n\n,,\n",
        "Report, first quarter\n\ndate,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "Report,,\n,,\ndate,a,b,\n2024-01-30,1.5,20,\n2024-01-31,2.5,-30,\n",
        "# Exported: 2024-02-01\n# date,a,b\n2024-01-30,1.5,20\n# restarted\n2024-01-31,2.5,-30\n",
        "sep=;\ndate;a;b\n2024-01-30;1.5;20\n2024-01-31;2.5;-30\n",
        "```csv\ndate,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n```\n",
        "date,a,b\n,m/s2,-\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "date,a,b\nUTC,kg,m\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "When,Values,\ndate,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "date,a,b\n2024-01-30,1.5,20\ndate,a,b\n2024-01-31,2.5,-30\n",
        "a,note,b,date\n1.5,\"two\nlines, \"\"so\"\"\",20,2024-01-30\n2.5,fine,-30,2024-01-31\n",
        "date,a,b,empty\n2024-01-30,$1.5,20%,\n2024-01-31,2.5 €,-$30,\n",
        "date,a,b\n2024-01-31,2.5,-30\n2024-01-30,1.5,20\n",
        "date,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,(30)\n",
        "date,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,30-\n",
        "year,month,day,a,b\n-,-,-,-,-\n2024.0,1.0,30.0,1.5,20\n2024.0,1.0,31.0,2.5,-30\n",
        "date,a,b\nTicker,X,X\nDate,,\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n",
        "date,RECORD,a,b\n2024-01-30,0,1.5,20\n2024-01-31,1,2.5,-30\n",
        "date,a,b,note\n2024-01-30,1.5,20,\n2024-01-31,2.5,-30,rain\n",
        ",date,a,b\n0,2024-01-30,1.5,20\n1,2024-01-31,2.5,-30\n",
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) expect(variants[i], CLEAN);
    expect_whole("Station,1234\nHeight,12\ndate,a,b\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n", CLEAN);
    expect_whole("Station,1234\na,b,c\n5,1,2\n3,4,1\n", "a b c | 5 1 2 3 4 1 |");
    expect_whole("date,0,1\n2024-01-30,1.5,20\n2024-01-31,2.5,-30\n", "0 1 | 1.5 20 2.5 -30 |");
}

static void a_table_needs_no_header_and_no_label(void **state) {
    (void)state;
    expect("2024-01-30,1.5,20\n2024-01-31,2.5,-30\n", "column2 column3 | 1.5 20 2.5 -30 | 2024-02-01");
    expect("5,7\n3,8\n", "column1 column2 | 5 7 3 8 | 3 | 4");
    expect("Details,Values\nMonth,Passengers\n1949-01,5\n1949-02,3\n", "Passengers | 5 3 |");
    expect("Details,Values\nDate,Temp\n1949-01,5\n1949-02,3\n", "Temp | 5 3 |");
    expect("a,\n5,\n3,\n", "a | 5 3 |");
    expect("5\n3\n", "column1 | 5 3 | 3 | 4");
    expect("Title\nt\n12,5\n\n13\n\"\"\n14,25\n", "t | 12.5 13 nan 14.25 | 5");
    const char *const header[] = {"No", "a"};
    expect_with((mgpt_table_options){.header = {header, 2}, .live = true}, "7,5\n8,3\n", "a | 5 3 | 9 | 10");
}

static void missing_cells_are_never_zero(void **state) {
    (void)state;
    expect("a,b\nNA,1\n,2\nNaN,null\n#DIV/0!,n/a\n4,5\n", "a b | nan 1 nan 2 nan nan nan nan 4 5 |");
    expect("a,b\nNA,NA\n4,5\n", "a b | nan nan 4 5 |");
    expect("date,a\n2024-01-30,\n2024-01-31,5\n", "a | nan 5 | 2024-02-01");
}

static void a_stray_word_is_reported_where_it_is(void **state) {
    (void)state;
    expect("a,b\n1,2\n\n3,oops\n5,6\n", "t.csv, line 4, column 2 (b): 'oops' is not a number");
    expect("a,b\n1,about 2\n3,4\n5,6\n", "line 2, column 2 (b): 'about 2' is not a number");
    expect("a\nabout 2\n4\n6\n", "line 2, column 1 (a): 'about 2' is not a number");
    expect("a\n2\noops\n6\n", "line 3, column 1 (a): 'oops'");
    expect("a,b\n1,\n2,oops\n3,4\n5,6\n", "line 3, column 2 (b): ");
    expect("a,b\n1,2\n3,inf\n5,6\n", "line 3, column 2 (b): 'inf' is not a number");
    expect("a,b\n1,2\n3,1e999\n", "'1e999' is beyond 1e100");
    expect("shop,a\nx,2\ny,3\nTotal,5\n", "line 4, column 1 (shop): 'Total' starts a row of totals");
    expect("date,a\n2024-01-30,2\n2024-02-30,3\n2024-03-01,3\n", "line 3, column 1 (date): '2024-02-30' does not fit");
    expect_whole("date,a\nyesterday,2\n2024-01-30,3\n2024-01-31,3\n", "line 2, column 1 (date): 'yesterday'");
    expect("a,b\n1,5,2,5\n3,5,4,5\n", "line 1: the header has 2 names, but the rows have 4 cells");
    expect("a,b\n1,2\n3\n5,6\n", "line 3: the row has 1 cell, but the table has 2 columns");
    expect("a,b\n1,2\n3,4,5\n6,7\n", "line 3: the row has 3 cells");
    expect("a,b\n1,2\n3,\"4\n5,6\n", "line 3: a quote is opened and never closed");
}

static void thousands_are_never_taken_for_decimals(void **state) {
    (void)state;
    expect("a;b\n1.234,5;2\n1 000;3\n", "a b | 1234.5 2 1000 3 |");
    expect("a,b\n\"1,234\",2.5\n\"1,234,567\",3\n", "a b | 1234 2.5 1234567 3 |");
    expect("a,b\n1.234,2\n987,3\n", "a b | 1.234 2 987 3 |");
    expect("a;b\n5,827;2\n5,693;3\n", "a b | 5.827 2 5.693 3 |");
    expect("a,b\n987,2\n\"1,234\",3\n", "line 3, column 1 (a): '1,234' may have decimals or thousands");
    expect_whole("a;b\n987;2\n1.234;3\n", "'1.234' may have decimals or thousands; give --decimal");
    expect("a;b\n1,5;2\n2.5;3\n", "'2.5' has a decimal point, but other numbers have a comma");
    expect_with((mgpt_table_options){.decimal = MGPT_DECIMAL_COMMA}, "a;b\n987;2\n1.234;3\n", "| 987 2 1234 3 |");
    expect_with((mgpt_table_options){.decimal = MGPT_DECIMAL_POINT}, "a;b\n987;2\n1,234;3\n", "| 987 2 1234 3 |");
}

static void dates_counters_and_text_are_not_channels(void **state) {
    (void)state;
    expect("No,year,month,day,hour,pm,wind\n1,2010,12,31,22,NA,NW\n2,2010,12,31,23,5,cv\n",
           "pm | nan 5 | 2011-01-01 00:00 | 2011-01-01 01:00");
    expect("<DATE>\t<TIME>\t<OPEN>\t<VOL>\n2024.01.31\t23:58:00\t1.08\t0\n2024.01.31\t23:59:00\t1.09\t0\n",
           "<OPEN> <VOL> | 1.08 0 1.09 0 | 2024.02.01 00:00:00 | 2024.02.01 00:01:00");
    expect("time (s),a\n0.5,7\n1.0,3\n", "a | 7 3 | 1.5 | 2");
    expect("timestamp,a\n1700000000000,7\n1700000060000,3\n", "a | 7 3 | 1700000120000 |");
    expect("Year,a\n2021,7\n2020,3\n", "a | 3 7 | 2022 | 2023");
    expect("date,T,NO\n2024-01-30,1,2\n2024-01-31,2,3\n", "T NO | 1 2 2 3 |");
    expect("seq,a\n7,5\n8,3\n", "a | 5 3 | 9 | 10");
    expect("a,created_at\n7,1700000000\n3,1700000060\n", "a | 7 3 | 1700000120 |");
    expect("T,a\n21.5,7\n21.75,3\n21,5\n", "T a | 21.5 7 21.75 3 21 5 |");
    expect("year,quarter,a\n2023,4,7\n2024,1,3\n", "a | 7 3 | 2024-Q2 | 2024-Q3");
    expect("Year,Month,a\n2023,December,7\n2024,January,3\n", "a | 7 3 | 2024-Feb | 2024-Mar");
    expect("date,hour,a\n2024-01-31,23,7\n2024-01-31,24,3\n", "a | 7 3 | 2024-02-01 01:00 |");
    expect("time\n5\n3\n4\n", "time | 5 3 4 |");
    expect_whole("a,k\n5,1\n3,2\n5,3\n3,4\n5,5\n3,6\n5,7\n3,8\n", "a | 5 3 5 3 5 3 5 3 | 9 | 10");
}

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

static void fiscal_years_are_not_months(void **state) {
    (void)state;
    expect_whole("year,a\n2010-11,7\n2011-12,3\n", "| 2012-13 | 2013-14 | season 1");
    expect_with((mgpt_table_options){.form = MGPT_TABLE_STREAM, .live = true},
                "year,a\n2010/11,1\n2011/12,5\n2012/13,2\n2013/14,3\n", "| 5 | 2 | 3");
    expect_whole("year,a\n2010/11,1\n2011/12,5\n2012/13,2\n2014/15,3\n", "| 1 5 2 nan 3 | 2015/16 |");
    expect_whole("year,a\n2003/04,1\n2004/05,5\n2005/07,2\n2006/07,3\n", "'2005/07' does not fit");
    expect("month,a\n2012-11,1\n2012-12,5\n2012-13,2\n2013-02,3\n", "'2012-13' does not fit");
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

static void a_stream_goes_on_after_a_bad_row(void **state) {
    (void)state;
    const mgpt_table_options stream = {.form = MGPT_TABLE_STREAM, .live = true};
    expect_with(stream, "a,b\n1,2\n3,ERR\n5,6\n", "| 3 nan (t.csv, line 3, column 2 (b): 'ERR' is not a number) | 5 6");
    expect_with(stream, "a,b\n1,2\n3\n5,6\n",
                "| nan nan (t.csv, line 3: the row has 1 cell, but the table has 2 columns) | 5 6");
    expect_with(stream, "a,b\n1,2\n3,\xff\n5,6\n", "UTF-16) | 5 6");
    expect_with(stream, "date,a\n2024-01-01,2\n2024-13-02,3\n2024-01-03,4\n", "ignore) | 4");
    expect_with(stream, "seq,a\n7,2\n8,3\n1,4\n", "| 2 | 3 | 4");
}

static void examples_keep_their_texts(void **state) {
    (void)state;
    const mgpt_table_options examples = {.form = MGPT_TABLE_EXAMPLES};
    static const char *const ways[] = {"text,label\n\"a, \"\"b\"\"\n\nc\",\" x\"\n# d; e,y\n",
                                       "\ufefftext;label\r\n\"a, \"\"b\"\"\r\n\r\nc\";\" x\"\r\n\"# d; e\";y",
                                       "Tickets\t\n\ntext\tlabel\n\"a, \"\"b\"\"\n\nc\"\t\" x\"\n# d; e\ty\n"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        expect_with(examples, ways[i], "text label | [a, \"b\"\n\nc] [ x] | [# d; e] [y] ");
    }
    expect_with(examples, "size;colour\nNA;red\n1,5;\n", "size colour | nan [red] | 1.5 [] ");
    expect_with(examples, "size,colour\ncm,\n2,red\n", "size colour | 2 [red] ");
    expect_with(examples, "5,red\n7,blue\n", "column1 column2 | 5 [red] | 7 [blue] ");
    expect_with(examples, "a,b\nx,y\nz\nx,y\n", "line 3: the row has 1 cell");
    expect_with(examples, "a,b\n1,x\nq,y\n2,z\n", "line 3, column 1 (a): 'q' is not a number");
    expect_with(examples, "a,b\n", "has a header, but no rows");
    const char *const names[] = {"text"};
    const mgpt_table_options named = {.form = MGPT_TABLE_EXAMPLES, .columns = {names, 1}};
    expect_with(named, "0,1,text\n5,3,x\n", "0 1 text | 5 3 [x] ");
    expect_with(named, "text\nyes, please\nno, thanks\n", "text | [yes, please] | [no, thanks] ");
}

static void a_long_quoted_text_is_one_cell(void **state) {
    (void)state;
    enum { SIZE = 3 << 20 };
    char *text = checked_calloc(SIZE + 1, 1);
    for (size_t i = 0; i < SIZE; i++) text[i] = i % 100 ? 'x' : '\n';
    text[sprintf(text, "text,label\n")] = '"';
    memcpy(text + SIZE - 4, "\",y\n", 5);
    mgpt_table *table = NULL;
    mgpt_table_row row;
    size_t column = 0;
    assert_ok(mgpt_table_open(context, (mgpt_table_source){"t.csv", .bytes = {text, SIZE}},
                              &(mgpt_table_options){.form = MGPT_TABLE_EXAMPLES}, &table));
    assert_ok(mgpt_table_find_column(table, "Label", &column));
    assert_ok(mgpt_table_next(table, &row));
    assert_int_equal(strlen(row.cells[0]), SIZE - 16);
    assert_string_equal(row.cells[column], "y");
    mgpt_table_destroy(table);
    free(text);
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

static void columns_are_chosen_by_name_or_number(void **state) {
    (void)state;
    const char *const text = "No,<CLOSE>,Temp,note,empty\n1,5,6,x,\n2,7,8,9,\n";
    const char *const names[] = {"temp", "close", "1", "Temp", "speed", "empty"};
    expect_with((mgpt_table_options){.columns = {names, 3}}, text, "Temp <CLOSE> No | 6 5 1 8 7 2 |");
    expect_with((mgpt_table_options){.columns = {names, 4}}, text, "'Temp' is asked for twice");
    expect_with((mgpt_table_options){.columns = {names + 4, 1}}, text, "no column 'speed'; it has No, <CLOSE>, Temp");
    expect_with((mgpt_table_options){.columns = {names + 5, 1}}, text, "no value in the column 'empty'");
}

static void other_files_are_named_for_what_they_are(void **state) {
    (void)state;
    expect("", "t.csv is empty");
    expect("date,a\n", "no row of numbers");
    expect_whole("x,y,z\n1\nx,y,z\n2024-01,NA\nx,y,z\n", "refused");
    expect("a b\n1.5 2.5\n", "cells must be separated by commas");
    expect("PK\3\4abc", "save the table as CSV");
    expect("a,\xb0"
           "C\n1,2\n",
           "line 1: byte 3 is not UTF-8 text; give --encoding");
    assert_non_null(strstr(read_as((mgpt_table_options){0}, "a\0,\0b\0\n\0", 8), "UTF-16"));
}

static void limits_are_refused_by_name(void **state) {
    (void)state;
    const size_t size = 17 << 20;
    char *text = checked_calloc(size + 1, 1);
    memset(text, 'x', size);
    expect_whole(text, "line 1: the row is longer than 16 MB");
    for (size_t i = 0; i <= 16384; i++) memcpy(text + 2 * i, "1,", 3);
    expect(text, "line 1: the row has 16386 cells, and the limit is 16384");
    text[2 * MGPT_MAX_CHANNELS + 1] = '\0';
    expect(text, "4097 columns of numbers, and the limit is 4096");
    free(text);
}

static void a_live_table_reads_no_further_than_its_row(void **state) {
    (void)state;
    memory_table input = {"a,b\r\n1,2\r\n3,4\r\n", 15, .piece = 1};
    mgpt_table_row row;
    assert_ok(open_memory_table(context, (mgpt_table_options){.live = true}, &input));
    assert_ok(mgpt_table_next(input.table, &row));
    assert_int_equal(input.given, strlen("a,b\r\n1,2\r"));
    assert_ok(mgpt_table_next(input.table, &row));
    assert_int_equal(row.line, 3);
    assert_int_equal(input.given, strlen("a,b\r\n1,2\r\n3,4\r"));
    close_memory_table(&input);
}

static void random_numbers_come_back_exactly(void **state) {
    (void)state;
    enum { CELLS = 3 * 1500 };
    static double values[CELLS];
    static char text[32 * CELLS];
    uint64_t seed = 1;
    size_t size = 0;
    for (size_t i = 0; i < CELLS; i++) {
        values[i] = test_uniform(&seed) * pow(10, 30 * test_uniform(&seed));
        size += (size_t)snprintf(text + size, 32, "%.17g%c", values[i], i % 3 == 2 ? '\n' : ';');
    }
    for (char *point = strchr(text, '.'); point; point = strchr(point, '.')) *point = ',';
    memory_table input = {text, size, .piece = 1000};
    assert_ok(read_memory_table(context, (mgpt_table_options){0}, &input));
    const mgpt_series series = *mgpt_time_grid_get_info(input.grid).series;
    assert_int_equal(series.rows * series.channels, CELLS);
    for (size_t i = 0; i < CELLS; i++) assert_near(series.values[i], values[i], 0);
    close_memory_table(&input);
}

static mgpt_status read_job(mgpt_context *own, void *text) {
    memory_table input = {text, strlen(text), .piece = 16};
    const mgpt_status status = read_memory_table(own, (mgpt_table_options){0}, &input);
    close_memory_table(&input);
    return status;
}

static void each_failed_allocation_is_survived(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, read_job, "date,a\n2024-01-30,1\n2024-01-31,2\n") > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ways_of_saving_give_the_clean_table),
        cmocka_unit_test(a_table_needs_no_header_and_no_label),
        cmocka_unit_test(missing_cells_are_never_zero),
        cmocka_unit_test(a_stray_word_is_reported_where_it_is),
        cmocka_unit_test(thousands_are_never_taken_for_decimals),
        cmocka_unit_test(dates_counters_and_text_are_not_channels),
        cmocka_unit_test(labels_go_on_as_they_were_written),
        cmocka_unit_test(opening_days_and_hours_are_followed),
        cmocka_unit_test(months_go_on_by_their_own_rule),
        cmocka_unit_test(absent_rows_are_missing_and_blank_last_rows_are_forecast),
        cmocka_unit_test(fiscal_years_are_not_months),
        cmocka_unit_test(rows_from_before_a_change_of_step_are_left_out),
        cmocka_unit_test(several_series_are_never_joined),
        cmocka_unit_test(a_stream_goes_on_after_a_bad_row),
        cmocka_unit_test(examples_keep_their_texts),
        cmocka_unit_test(a_long_quoted_text_is_one_cell),
        cmocka_unit_test(day_and_month_are_told_apart_or_asked_for),
        cmocka_unit_test(rows_are_sorted_and_count_once),
        cmocka_unit_test(columns_are_chosen_by_name_or_number),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(a_live_table_reads_no_further_than_its_row),
        cmocka_unit_test(random_numbers_come_back_exactly),
        cmocka_unit_test(each_failed_allocation_is_survived),
    };
    if (mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) != MGPT_OK) return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mgpt_context_destroy(context);
    return failures;
}
