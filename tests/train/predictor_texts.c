/* Predictors that learn from texts, from nothing or as a head on a pretrained model. */
#include "labelled.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
        cmocka_unit_test(texts_are_learned_from_nothing_in_any_case_or_form),
        cmocka_unit_test(a_pretrained_model_gets_a_head_and_is_not_changed),
        cmocka_unit_test(a_head_learns_from_vectors_that_all_point_one_way),
        cmocka_unit_test(the_preset_chooses_which_blocks_train_and_quick_keeps_8_bits),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
