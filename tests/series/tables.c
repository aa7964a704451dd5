/* The table reader: separators, headers, numbers, columns and limits. */
#include "table_summary.h"

#include "support/allocator.h"

#include <math.h>
#include <stdlib.h>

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
    expect_whole("date,day,night\n2024-01-01,12,4\n2024-01-02,15,6\n2024-01-03,11,5\n2024-01-04,13,3\n",
                 "day night | 12 4 15 6 11 5 13 3 |");
    expect_whole("a,date,day\n4,2024-01-30,30\n6,2024-01-31,31\n5,2024-02-01,1\n3,2024-02-02,2\n7,2024-02-03,3\n"
                 "9,2024-02-04,4\n",
                 "a | 4 6 5 3 7 9 |");
    expect_whole("year,month,day,a\n2024,1,2,6\n2024,1,4,3\n2024,1,1,4\n2024,1,3,5\n", "a | 4 6 5 3 | 2024-01-05");
    expect("time\n5\n3\n4\n", "time | 5 3 4 |");
    expect_whole("a,k\n5,1\n3,2\n5,3\n3,4\n5,5\n3,6\n5,7\n3,8\n", "a | 5 3 5 3 5 3 5 3 | 9 | 10");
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
        cmocka_unit_test(a_stream_goes_on_after_a_bad_row),
        cmocka_unit_test(examples_keep_their_texts),
        cmocka_unit_test(a_long_quoted_text_is_one_cell),
        cmocka_unit_test(columns_are_chosen_by_name_or_number),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(a_live_table_reads_no_further_than_its_row),
        cmocka_unit_test(random_numbers_come_back_exactly),
        cmocka_unit_test(each_failed_allocation_is_survived),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
