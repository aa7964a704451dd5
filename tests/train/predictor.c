/* The job on labelled rows, and the predictor that it makes. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_predictor *learned(const mgpt_predictor_options *options, mgpt_training_report *report) {
    mgpt_predictor *predictor = NULL;
    assert_ok(mgpt_predictor_train(context, options, &predictor, report));
    return predictor;
}

static mgpt_predictor_score score_of(const mgpt_predictor *predictor, const mgpt_dataset *rows) {
    mgpt_predictor_score score;
    assert_ok(mgpt_predictor_evaluate(predictor, rows, &score));
    return score;
}

/* Few steps of a small network, which the rules in these tests do not outgrow. */
static mgpt_predictor_options brief(mgpt_dataset rows) {
    return (mgpt_predictor_options){
        .rows = rows, .target = "y", .training.settings = {.model.mlp = {.hidden = 16, .width = 8}, .steps = 200}};
}

enum { ROWS = 4000, TRAINING_ROWS = 2000 };

/* Two inputs in very different units, u and v once they are scaled to (−1, 1), and a third that is constant. */
static float numbers[ROWS][3], values[ROWS];

static void fill_rows(double (*target)(double u, double v, double noise)) {
    for (size_t row = 0; row < ROWS; row++) {
        const double u = 2 * mgpt_random_uniform(1, row) - 1, v = 2 * mgpt_random_uniform(2, row) - 1;
        numbers[row][0] = (float)(5e6 + 1e5 * u);
        numbers[row][1] = (float)(1e-4 * v);
        numbers[row][2] = 7;
        values[row] = (float)target(u, v, mgpt_random_uniform(3, row));
    }
}

static mgpt_dataset rows_from(size_t first, size_t count) {
    return (mgpt_dataset){.count = count, .numbers = numbers[first], .width = 3, .values = values + first};
}

static double noisy_side(double u, double v, double noise) { return noise < 1 / (1 + exp(-3 * (u + v))); }
static double plane(double u, double v, double noise) { return 1e6 + 300 * u - 400 * v + 10 * noise; }

static void probabilities_are_those_that_made_the_labels(void **state) {
    (void)state;
    fill_rows(noisy_side);
    const mgpt_predictor_options options = brief(rows_from(0, TRAINING_ROWS));
    const mgpt_dataset test = rows_from(TRAINING_ROWS, ROWS - TRAINING_ROWS);
    mgpt_predictor *predictor = learned(&options, NULL);
    const mgpt_predictor_info info = mgpt_predictor_get_info(predictor);
    assert_true(info.task == MGPT_TARGET_CLASSES && info.validation_rows == 200 && info.training_rows == 1800);
    assert_string_equal(info.classes.items[1], "1");

    mgpt_predictions *predictions = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &test, &predictions));
    double gap = 0, right = 0;
    for (size_t row = 0; row < test.count; row++) {
        const float *x = numbers[TRAINING_ROWS + row];
        gap += fabs(predictions->probabilities[2 * row + 1] - 1 / (1 + exp(-3 * ((x[0] - 5e6) / 1e5 + x[1] / 1e-4))));
        right += (float)predictions->classes[row] == test.values[row];
    }
    assert_true(gap / (double)test.count < 0.04);
    const mgpt_predictor_score score = score_of(predictor, &test);
    assert_near(score.accuracy, right / (double)test.count, 1e-12);
    assert_near(score.baseline_accuracy, 0.5, 0.04);
    assert_near(score.calibration_error, 0, 0.04);
    assert_int_equal(score.confusions[2].count, 0);
    assert_int_equal(score.confusions[0].count + score.confusions[1].count, test.count - (size_t)right);
    mgpt_free(predictions);
    mgpt_predictor_destroy(predictor);
}

static void a_number_comes_back_in_its_own_units_from_the_file(void **state) {
    (void)state;
    fill_rows(plane);
    values[3] = numbers[5][1] = NAN;
    mgpt_predictor_options options = brief(rows_from(0, 500));
    options.training.output = "number.safetensors";
    options.training.overwrite = true;
    mgpt_training_report report;
    mgpt_predictor *predictor = learned(&options, &report), *loaded = NULL;
    assert_ok(mgpt_predictor_load(context, options.training.output, NULL, &loaded));
    assert_true(mgpt_predictor_get_info(loaded).task == MGPT_TARGET_NUMBER &&
                mgpt_predictor_get_info(loaded).skipped_rows == 1);
    const mgpt_dataset test = rows_from(TRAINING_ROWS, 1000);
    const mgpt_predictor_score score = score_of(loaded, &test);
    assert_near(score.baseline_rmse, 500 / sqrt(3), 15);
    assert_true(score.rmse < 40 && report.val_metric < 60);
    assert_near(score.rmse, score_of(predictor, &test).rmse, 0);
    mgpt_predictor_destroy(loaded);
    mgpt_predictor_destroy(predictor);
    remove(options.training.output);
}

static void a_stopped_run_ends_with_the_file_of_an_unbroken_one(void **state) {
    (void)state;
    fill_rows(noisy_side);
    mgpt_predictor_options options = brief(rows_from(0, 200));
    options.training.settings.steps = 40;
    options.training.output = "labelled_whole.safetensors";
    options.training.overwrite = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    uint64_t stop = 13;
    options.training.output = "labelled_broken.safetensors";
    options.training.progress = stop_at;
    options.training.user = &stop;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    options.training.resume = true;
    assert_ok(mgpt_predictor_train(context, &options, NULL, NULL));
    assert_true(same_files("labelled_whole.safetensors", options.training.output));
    options.rows.count--;
    assert_fails(mgpt_predictor_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "the table is not");
    remove("labelled_whole.safetensors");
    remove(options.training.output);
}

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
    const mgpt_dataset arrays = {.count = 1, .numbers = numbers[0], .width = 2};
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

static void equal_rows_fall_on_one_side_and_every_class_trains(void **state) {
    (void)state;
    /* Two classes of ten different rows, six times each, and one class that has only copies of one row. */
    for (size_t row = 0; row < 150; row++) {
        numbers[row][0] = numbers[row][1] = numbers[row][2] = (float)(row < 120 ? row % 20 : 99);
        values[row] = (float)(row < 120 ? row % 2 : 2);
    }
    for (uint64_t seed = 0; seed < 5; seed++) {
        mgpt_predictor_options options = brief(rows_from(0, 150));
        options.training.settings.seed = seed;
        mgpt_training *job = NULL;
        assert_ok(mgpt_predictor_training_create(context, &options, &job));
        const size_t held_out = mgpt_predictor_get_info(mgpt_training_get_predictor(job)).validation_rows;
        assert_true(held_out == 12 || held_out == 6);
        mgpt_training_destroy(job);
    }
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

/* ---- Texts ---- */

enum { TEXTS = 120 };

/* Lines of random words. The class says whether a line has a "moon". Free the first text. */
static mgpt_dataset moon_texts(const char **texts, const char **labels) {
    char *line = random_lines(TEXTS, 5);
    for (size_t row = 0; row < TEXTS; row++) {
        texts[row] = line;
        line = strchr(line, '\n');
        *line++ = '\0';
        labels[row] = strstr(texts[row], "moon") ? "night" : "day";
    }
    return (mgpt_dataset){.count = TEXTS, .texts = texts, .labels = labels};
}

static void assert_independent_of_the_batch(const mgpt_predictor *predictor, const char *const *texts, size_t count) {
    mgpt_predictions *together = NULL, *alone = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.count = count, .texts = texts}, &together));
    for (size_t row = 0; row < count; row++) {
        assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.count = 1, .texts = texts + row}, &alone));
        assert_near(alone->probabilities[0], together->probabilities[2 * row], 1e-5);
        mgpt_free(alone);
    }
    mgpt_free(together);
}

static void texts_are_learned_from_nothing_in_any_case_or_form(void **state) {
    (void)state;
    const char *texts[TEXTS], *labels[TEXTS];
    const mgpt_predictor_options options = brief(moon_texts(texts, labels));
    mgpt_predictor *predictor = learned(&options, NULL);
    assert_true(score_of(predictor, &options.rows).accuracy > 0.97);

    char *endless = checked_calloc(20001, 1);
    for (size_t at = 0; at < 20000; at++) endless[at] = "sun "[at % 4];
    const char *const questions[] = {"mão moon", "MA\u0303O \t MOON", "", endless, "月亮 🌙"};
    mgpt_predictions *predictions = NULL;
    assert_ok(mgpt_predictor_predict(predictor, &(mgpt_dataset){.count = 5, .texts = questions}, &predictions));
    assert_true(predictions->classes[0] == 1 && predictions->classes[3] == 0 && predictions->cut_texts == 1);
    assert_near(predictions->probabilities[0], predictions->probabilities[2], 1e-6);
    assert_independent_of_the_batch(predictor, questions, COUNT_OF(questions));
    mgpt_free(predictions);
    mgpt_predictor_destroy(predictor);
    free(endless);
    free((void *)texts[0]);
}

static void a_pretrained_model_gets_a_head_and_is_not_changed(void **state) {
    (void)state;
    const char *texts[TEXTS], *labels[TEXTS];
    char *lines = random_lines(100, 1);
    const mgpt_source source = source_of(lines);
    mgpt_training_options pretraining = tiny_job(&source);
    pretraining.settings.model.gpt.context = 24;
    mgpt_language_model *twin = trained(&pretraining, NULL);
    mgpt_predictor_options options = {.rows = moon_texts(texts, labels)};
    for (int variant = 0; variant < 3; variant++) {
        options.training = (mgpt_training_options){
            .from = trained(&pretraining, NULL), .output = "headed.safetensors", .overwrite = true};
        options.training.settings =
            (mgpt_training_settings){.preset = variant ? MGPT_PRESET_STANDARD : MGPT_PRESET_QUICK,
                                     .model.gpt.lora.rank = variant == 2 ? 2 : 0,
                                     .steps = variant ? 150 : 0};
        mgpt_predictor *predictor = learned(&options, NULL), *loaded = NULL;
        assert_near(weight_distance(options.training.from, twin), 0, 0);
        mgpt_language_model_destroy(options.training.from);

        assert_ok(mgpt_predictor_load(context, options.training.output, NULL, &loaded));
        const mgpt_predictor_score score = score_of(predictor, &options.rows);
        if (!(score.accuracy > 0.85 && score.accuracy > score.baseline_accuracy + 0.1))
            fail_test("variant %d: %g", variant, score.accuracy);
        assert_near(score_of(loaded, &options.rows).loss, score.loss, 1e-6);
        const char *const questions[] = {texts[1], "", texts[2], "sun sun sun sun sun sun sun sun sun"};
        assert_independent_of_the_batch(loaded, questions, COUNT_OF(questions));
        mgpt_predictor_destroy(loaded);
        mgpt_predictor_destroy(predictor);
    }
    remove(options.training.output);
    mgpt_language_model_destroy(twin);
    free((void *)texts[0]);
    free(lines);
}

static mgpt_parameter_info parameter_of(const mgpt_predictor *predictor, const char *name) {
    const mgpt_model *network = mgpt_predictor_get_info(predictor).network;
    assert_true(mgpt_model_find(network, name) != 0);
    return mgpt_model_parameter(network, mgpt_model_find(network, name));
}

static void a_head_learns_from_vectors_that_all_point_one_way(void **state) {
    (void)state;
    const char *texts[TEXTS], *labels[TEXTS];
    char *lines = random_lines(100, 1);
    const mgpt_source source = source_of(lines);
    mgpt_training_options pretraining = tiny_job(&source);
    pretraining.settings.model.gpt = (mgpt_gpt_options){.context = 24, .width = 32, .heads = 2, .blocks = 1};
    mgpt_language_model *from = trained(&pretraining, NULL);
    /* As in GPT-2, one dimension dwarfs the others, and is nearly the same for every token. */
    mgpt_model *body = (mgpt_model *)mgpt_language_model_get_info(from).network;
    const mgpt_parameter table = mgpt_model_find(body, "embedding.table");
    const size_t tokens = mgpt_model_parameter(body, table).weight.rows;
    float *vectors = checked_calloc(tokens * 32, sizeof *vectors);
    for (size_t at = 0; at < tokens * 32; at++) vectors[at] = at % 32 ? (float)mgpt_random_uniform(7, at) : 30;
    assert_ok(mgpt_model_write(body, table, MGPT_F32, vectors));

    const mgpt_dataset rows = moon_texts(texts, labels);
    const mgpt_training_settings frozen_and_tuned[] = {{.preset = MGPT_PRESET_QUICK}, {.steps = 20}};
    const double most_loss[] = {0.3, 0.5};
    for (size_t i = 0; i < COUNT_OF(frozen_and_tuned); i++) {
        const mgpt_predictor_options options = {.rows = rows,
                                                .training = {.from = from, .settings = frozen_and_tuned[i]}};
        mgpt_predictor *predictor = learned(&options, NULL);
        const double loss = score_of(predictor, &rows).loss;
        if (!(loss < most_loss[i])) fail_test("the loss of run %zu is %g", i, loss);
        mgpt_predictor_destroy(predictor);
    }
    mgpt_language_model_destroy(from);
    free(vectors);
    free((void *)texts[0]);
    free(lines);
}

static void the_preset_chooses_which_blocks_train_and_quick_keeps_8_bits(void **state) {
    (void)state;
    const struct {
        mgpt_preset preset;
        mgpt_precision precision;
        bool trains_first, trains_last;
        mgpt_dtype dtype;
    } cases[] = {{MGPT_PRESET_QUICK, MGPT_PRECISION_AUTO, false, false, MGPT_Q8_0},
                 {MGPT_PRESET_QUICK, MGPT_PRECISION_F32, false, false, MGPT_F32},
                 {MGPT_PRESET_STANDARD, MGPT_PRECISION_AUTO, false, true, MGPT_F32},
                 {MGPT_PRESET_BEST, MGPT_PRECISION_AUTO, true, true, MGPT_F32}};
    const char *texts[TEXTS], *labels[TEXTS];
    char *lines = random_lines(100, 1);
    const mgpt_source source = source_of(lines);
    mgpt_training_options pretraining = tiny_job(&source);
    pretraining.settings.model.gpt = (mgpt_gpt_options){.context = 8, .width = 32, .heads = 2, .blocks = 2};
    mgpt_predictor_options options = {.rows = moon_texts(texts, labels)};
    options.training =
        (mgpt_training_options){.from = trained(&pretraining, NULL), .output = "body.safetensors", .overwrite = true};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        options.training.settings =
            (mgpt_training_settings){.preset = cases[i].preset, .precision = cases[i].precision, .steps = 3};
        mgpt_predictor *predictor = learned(&options, NULL), *loaded = NULL;
        assert_true(parameter_of(predictor, "embedding.table").frozen);
        assert_true(parameter_of(predictor, "block0.feed_forward.up.weight").frozen != cases[i].trains_first);
        assert_true(parameter_of(predictor, "block1.feed_forward.up.weight").frozen != cases[i].trains_last);
        assert_ok(mgpt_predictor_load(context, options.training.output, NULL, &loaded));
        assert_int_equal(parameter_of(loaded, "block0.feed_forward.up.weight").weight.dtype, cases[i].dtype);
        assert_near(score_of(loaded, &options.rows).loss, score_of(predictor, &options.rows).loss, 1e-6);
        assert_independent_of_the_batch(loaded, texts, 4);
        mgpt_predictor_destroy(loaded);
        mgpt_predictor_destroy(predictor);
    }
    remove(options.training.output);
    mgpt_language_model_destroy(options.training.from);
    free((void *)texts[0]);
    free(lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probabilities_are_those_that_made_the_labels),
        cmocka_unit_test(a_number_comes_back_in_its_own_units_from_the_file),
        cmocka_unit_test(a_stopped_run_ends_with_the_file_of_an_unbroken_one),
        cmocka_unit_test(categories_and_missing_values_count_and_identifiers_do_not),
        cmocka_unit_test(columns_are_judged_by_all_their_rows),
        cmocka_unit_test(codes_are_categories_but_a_repeated_word_among_numbers_is_named),
        cmocka_unit_test(amounts_with_a_unit_or_a_limit_are_not_taken_for_codes),
        cmocka_unit_test(columns_that_are_named_by_numbers_are_found_by_name),
        cmocka_unit_test(a_resume_may_name_its_columns_by_place_but_no_others),
        cmocka_unit_test(a_spelling_makes_no_class_nor_a_last_separator_a_column),
        cmocka_unit_test(letter_case_and_width_give_the_result_of_a_clean_table),
        cmocka_unit_test(exact_spelling_keeps_letter_case_apart),
        cmocka_unit_test(equal_rows_fall_on_one_side_and_every_class_trains),
        cmocka_unit_test(tables_that_teach_nothing_are_refused_with_the_cause),
        cmocka_unit_test(texts_are_learned_from_nothing_in_any_case_or_form),
        cmocka_unit_test(a_pretrained_model_gets_a_head_and_is_not_changed),
        cmocka_unit_test(a_head_learns_from_vectors_that_all_point_one_way),
        cmocka_unit_test(the_preset_chooses_which_blocks_train_and_quick_keeps_8_bits),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
