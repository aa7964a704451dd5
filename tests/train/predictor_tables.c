/* Predictors that learn from tables: how columns, categories and spellings are judged. */
#include "labelled.h"

#include <stdio.h>
#include <stdlib.h>

/* The class is the colour, unless the size is missing. The rows are sorted by it, so their numbers give it away. */
static char *colour_table(void) {
    static const char *const colours[] = {"red", "green", "None"};
    char *table = checked_calloc(130, 64), *end = table + sprintf(table, "id,key,day,size,colour,y\n");
    for (size_t row = 0; row < 120; row++) {
        end += sprintf(end, "%zu,k%zux,2024-01-%02zu,", row + 1, row * 7919 % 1000, 1 + row % 28);
        if (row < 90) end += sprintf(end, "%zu.5", row * 37 % 101);
        end +=
            sprintf(end, ",%s,%s\n", colours[row < 90 ? row / 30 : row % 3], row < 90 ? colours[row / 30] : "unsized");
    }
    sprintf(end, "121,z,2024-01-01,1,blue,rare\n122,w,2024-01-01,1,blue,\n");
    return table;
}

static void categories_and_missing_values_count_and_identifiers_do_not(void **state) {
    (void)state;
    char *table = colour_table();
    const mgpt_source source = source_of(table);
    const mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    assert_true(info.columns.count == 2 && info.unused_columns.count == 3 && !info.reads_text);
    assert_true(info.classes.count == 5 && info.skipped_rows == 1 && info.validation_rows == 12);

    const mgpt_source question = source_of("extra;Colour;size\n0; green ;3,5\n0;None;9\n0;red;NA\n0;pink;4\n");
    const char *const expected[] = {"green", "None", "unsized"};
    mgpt_predictions *predictions = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.tables = &question}, &predictions));
    assert_true(predictions->count == 4 && predictions->unseen_categories == 1);
    for (size_t row = 0; row < 3; row++)
        assert_string_equal(info.classes.items[predictions->classes[row]], expected[row]);
    mgpt_free(predictions);

    const mgpt_source answers = source_of("size,colour,y\n1,red,red\n2,red,mauve\n");
    const mgpt_predictor_score score = score_of(predictor, &(mgpt_dataset){.tables = &answers});
    assert_true(score.accuracy == 0.5 && score.unknown_classes == 1);
    const char *const bad[][2] = {{"size,other\n1,red\n", "colour"}, {"size,colour\n1,red\nbig,red\n", "line 3"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const mgpt_source text = source_of(bad[i][0]);
        assert_fails(mgpt_predictor_predict(predictor, &(mgpt_dataset){.tables = &text}, &predictions),
                     MGPT_ERROR_FORMAT, bad[i][1]);
    }
    const mgpt_dataset arrays = {.count = 1, .numbers = (const float[]){1, 2}, .width = 2};
    assert_fails(mgpt_predictor_predict(predictor, &arrays, &predictions), MGPT_ERROR_ARGUMENT, "colour holds words");
    mgpt_predictor_destroy(predictor);
    free(table);
}

/* The first 1,000 rows, by which the table's reader judges, have neither a size nor a target. */
static void columns_are_judged_by_all_their_rows(void **state) {
    (void)state;
    char *table = checked_calloc(1201, 64), *end = table + sprintf(table, "UserId,acid,kids,flat,size,y\n");
    for (size_t row = 0; row < 1200; row++) {
        end += sprintf(end, "%zu,%zu,%zu%s,0,", row * 7919 % 9973, row * 37 % 211, row % 4, row % 4 == 3 ? "+" : "");
        end +=
            row < 1000 ? sprintf(end, ",\n") : sprintf(end, "%zu.5,%zu.5\n", row % 50, row % 50 + 100 * (row % 4 == 3));
    }
    const mgpt_source source = source_of(table);
    const mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    assert_true(info.task == MGPT_TARGET_NUMBER && info.columns.count == 4 && info.unused_columns.count == 1);
    assert_string_equal(info.unused_columns.items[0], "UserId");

    const mgpt_source question =
        source_of("note,acid,kids,flat,size\n\"two\nlines\",90,3+,0,30.25\n,,,,\nx,90,3+,5000,30.25\n\n");
    mgpt_predictions *predictions = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.tables = &question}, &predictions));
    assert_true(predictions->count == 2 && predictions->unseen_categories == 0 && predictions->skipped_lines == 1);
    assert_near(predictions->values[0], 130.25, 15);
    assert_near(predictions->values[1], predictions->values[0], 1e-3);
    mgpt_free(predictions);
    mgpt_predictor_destroy(predictor);
    free(table);
}

static void codes_are_categories_but_a_repeated_word_among_numbers_is_named(void **state) {
    (void)state;
    char *table = checked_calloc(201, 64), *end = table + sprintf(table, "ticket,fare,y\n");
    for (size_t row = 0; row < 200; row++) {
        end += sprintf(end, "%s%zu,", row % 4 ? "" : "PC ", row % 100 * 37);
        end += row % 4 ? sprintf(end, "%zu,a\n", row) : sprintf(end, "free,b\n");
    }
    const mgpt_source source = source_of(table);
    mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_FORMAT, "free");
    options.columns = (mgpt_names){(const char *[]){"ticket"}, 1};
    mgpt_predictor *predictor = learned(&options, NULL);
    assert_true(score_of(predictor, &options.rows).accuracy > 0.9);
    mgpt_predictor_destroy(predictor);
    options.target = "ticket";
    options.columns = (mgpt_names){(const char *[]){"y"}, 1};
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_FORMAT, "PC ");
    free(table);
}

static void amounts_with_a_unit_or_a_limit_are_not_taken_for_codes(void **state) {
    (void)state;
    /* What a word has before its digits, what it has after them, and the fraction of every cell. */
    const char *const forms[][3] = {{"", " kg", ""}, {"<", "", ""}, {"about ", "", ".5"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char table[4096], *end = table + sprintf(table, "weight,y\n");
        for (size_t row = 0; row < 160; row++) {
            const bool is_word = row % 4 == 3;
            end += sprintf(end, "%s%zu%s%s,%zu\n", is_word ? forms[i][0] : "", row % 120, forms[i][2],
                           is_word ? forms[i][1] : "", row % 2);
        }
        const mgpt_source source = source_of(table);
        const mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
        assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_FORMAT, "line 5");
    }
}

static void columns_that_are_named_by_numbers_are_found_by_name(void **state) {
    (void)state;
    const mgpt_source source = source_of("0,1,2,y\n5,1,7,a\n6,9,7,b\n6,2,8,a\n5,8,8,b\n");
    const mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_source question = source_of("2,1,0\n7,9,6\n"), lacking = source_of("0,1,9\n6,9,7\n");
    mgpt_predictions *predictions = NULL;
    assert_fails(mgpt_predictor_predict(predictor, &(mgpt_dataset){.tables = &lacking}, &predictions),
                 MGPT_ERROR_FORMAT, "no column '2'");
    assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.tables = &question}, &predictions));
    assert_true(predictions->count == 1 && predictions->classes[0] == 1);
    mgpt_free(predictions);
    mgpt_predictor_destroy(predictor);
}

static void a_resume_may_name_its_columns_by_place_but_no_others(void **state) {
    (void)state;
    const mgpt_source source = source_of("u,v,y\n5,1,a\n6,9,b\n6,2,a\n5,8,b\n");
    mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    options.columns = (mgpt_names){(const char *[]){"v"}, 1};
    options.training.output = "by_place.safetensors";
    options.training.overwrite = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    options.training.resume = true;
    options.target = "1";
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "predicts y");
    options.target = "3";
    options.columns.items = (const char *[]){"1"};
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "other columns");
    options.target = "Y";
    options.columns.items = (const char *[]){"2"};
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    remove(options.training.output);
}

static void a_spelling_makes_no_class_nor_a_last_separator_a_column(void **state) {
    (void)state;
    const mgpt_source source = source_of("x,y,\n1,p\u00E3o,\n2,pa\u0303o,\n8,sol,\n9,sol,\n");
    mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    options.target = "Y";
    options.training.output = "spelling.safetensors";
    options.training.overwrite = true;
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    assert_true(info.classes.count == 2 && info.columns.count == 1);
    mgpt_predictor_destroy(predictor);

    options.training.resume = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    options.columns = (mgpt_names){(const char *const[]){"z"}, 1};
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "other columns");
    remove(options.training.output);
}

static void letter_case_and_width_give_the_result_of_a_clean_table(void **state) {
    (void)state;
    const mgpt_source clean = source_of("town,x,y\nS\u00E3o Paulo,0,Yes\nS\u00E3o Paulo,0,Yes\nS\u00E3o Paulo,0,Yes\n"
                                        "S\u00E3o Paulo,0,Yes\nrome,0,no\nrome,0,no\nrome,0,no\nrome,0,no\n");
    const mgpt_source messy =
        source_of("town,x,y\nS\u00C3O PAULO,0,yes\nS\u00E3o Paulo,0,Yes\nS\u00E3o\u00A0Paulo,0,Yes\n"
                  "S\u00E3o Paulo,0,\uFF39\uFF45\uFF53\nRome,0,NO\nrome,0,no\nrome\u00A0,0,no\nrome,0,no\n");
    const mgpt_dataset clean_rows = {.tables = &clean};
    mgpt_predictor_options options = brief(clean_rows);
    mgpt_predictor *expected = learned(&options, NULL), *loaded = NULL;
    const double loss = score_of(expected, &clean_rows).loss;
    options.rows.tables = &messy;
    assert_near(score_of(expected, &options.rows).loss, loss, 0);

    uint64_t stop = 13;
    options.training.output = "letter_case.safetensors";
    options.training.overwrite = true;
    options.training.progress = stop_at;
    options.training.user = &stop;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    options.training.resume = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    assert_ok(mgpt_predictor_load(context, options.training.output, NULL, &loaded));
    const mgpt_predictor_info info = mgpt_predictor_get_info(loaded);
    assert_true(info.classes.count == 2 && info.respelled_cells == 7);
    assert_string_equal(info.classes.items[0], "Yes");
    assert_near(score_of(loaded, &options.rows).loss, loss, 0);
    options.exact_spelling = true;
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "exact spelling");
    remove(options.training.output);
    mgpt_predictor_destroy(loaded);
    mgpt_predictor_destroy(expected);
}

static void exact_spelling_keeps_letter_case_apart(void **state) {
    (void)state;
    const mgpt_source source = source_of("gene,x,y\nAa,0,B\naa,0,b\nAa,0,B\naa,0,b\n");
    mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_FORMAT, "letter case");
    options.exact_spelling = true;
    mgpt_predictor *predictor = learned(&options, NULL);
    assert_near(score_of(predictor, &options.rows).accuracy, 1, 0);
    mgpt_predictor_destroy(predictor);
}

static void tables_that_teach_nothing_are_refused_with_the_cause(void **state) {
    (void)state;
    const struct {
        const char *table, *words;
        mgpt_status status;
    } cases[] = {
        {"x,y\n1,a\n2,a\n3,a\n", "y is the same in every row", MGPT_ERROR_FORMAT},
        {"x,y\n1,2.5\n2,2.50\n", "y is the same in every row", MGPT_ERROR_FORMAT},
        {"x,y\n1,\n2,\n", "no row has a value for y", MGPT_ERROR_FORMAT},
        {"y\na\nb\n", "no column to predict y from", MGPT_ERROR_FORMAT},
        {"x,x,y\n1,5,a\n2,6,b\n", "columns 1 and 2 need different names", MGPT_ERROR_FORMAT},
        {"x,y,y\n1,a,a\n2,b,b\n", "columns 2 and 3 need different names", MGPT_ERROR_FORMAT},
        {"x,y\n1,a\n1,b\n1,a\n1,b\nl,a\n", "'l' is not a number", MGPT_ERROR_FORMAT},
        {"x,z\n1,a\n2,b\n", "z", MGPT_ERROR_ARGUMENT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const mgpt_source source = source_of(cases[i].table);
        const mgpt_predictor_options options = brief((mgpt_dataset){.tables = &source});
        assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), cases[i].status, cases[i].words);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(categories_and_missing_values_count_and_identifiers_do_not),
        cmocka_unit_test(columns_are_judged_by_all_their_rows),
        cmocka_unit_test(codes_are_categories_but_a_repeated_word_among_numbers_is_named),
        cmocka_unit_test(amounts_with_a_unit_or_a_limit_are_not_taken_for_codes),
        cmocka_unit_test(columns_that_are_named_by_numbers_are_found_by_name),
        cmocka_unit_test(a_resume_may_name_its_columns_by_place_but_no_others),
        cmocka_unit_test(a_spelling_makes_no_class_nor_a_last_separator_a_column),
        cmocka_unit_test(letter_case_and_width_give_the_result_of_a_clean_table),
        cmocka_unit_test(exact_spelling_keeps_letter_case_apart),
        cmocka_unit_test(tables_that_teach_nothing_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
