/* Scoring, saving and loading language models. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_language_model *model_of(const char *text, mgpt_network_kind kind, bool lines, size_t window) {
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.kind = kind;
    options.settings.model.lines = lines;
    options.settings.model.gpt.context = window;
    options.settings.model.gpt.dropout = options.settings.model.mlp.dropout = 0.3;
    return trained(&options, NULL);
}

static mgpt_status evaluate(const mgpt_language_model *model, const char *text, mgpt_corpus_format format,
                            const mgpt_evaluation_options *options, mgpt_loss_total *total) {
    const mgpt_source source = source_of(text);
    const mgpt_corpus_options reading = {.format = format, .tokenizer = mgpt_language_model_get_info(model).tokenizer};
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &source, 1, &reading, &corpus));
    const mgpt_status status = mgpt_language_model_evaluate(model, corpus, options, total);
    mgpt_corpus_destroy(corpus);
    return status;
}

/* Adds the loss of a text from token `scored` on, starting afresh every `window` tokens. | is the end of a text. */
static void add_expected(const mgpt_language_model *model, const char *text, size_t scored, size_t window,
                         mgpt_loss_total *total) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    int32_t *ids = checked_calloc(strlen(text), sizeof *ids);
    size_t count = 0;
    while (*text) {
        size_t size = strcspn(text, "|"), encoded = 0;
        assert_ok(mgpt_tokenizer_encode_piece(info.tokenizer, text, size, 0, ids + count, &encoded));
        count += encoded;
        if (text[size]) ids[count++] = info.end_token;
        text += size + (text[size] != 0);
    }
    for (size_t at = scored; at < count; at++, total->count++) {
        const size_t start = (at - 1) / window * window;
        total->sum += loss_of_next(model, ids + start, at - start);
    }
    free(ids);
}

static void assert_same_loss(mgpt_loss_total actual, mgpt_loss_total expected) {
    assert_int_equal(actual.count, expected.count);
    assert_near(mgpt_mean_loss(actual), mgpt_mean_loss(expected), 1e-5);
}

/* Every model here has dropout, which the slow scoring never applies. */
static void text_is_scored_at_every_position_with_dropout_off(void **state) {
    (void)state;
    char *text = random_lines(60, 1), *other = random_lines(13, 2);
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        mgpt_language_model *model = model_of(text, kind, false, 8);
        const size_t windows[] = {0, 5, 21};
        for (size_t index = 0; index < (kind == MGPT_GPT ? 3U : 1U); index++) {
            mgpt_loss_total actual = {0}, expected = {0};
            assert_ok(evaluate(model, other, 0, &(mgpt_evaluation_options){.context = windows[index]}, &actual));
            add_expected(model, other, 1, kind != MGPT_GPT ? SIZE_MAX : index ? windows[index] : 8, &expected);
            assert_same_loss(actual, expected);
        }
        mgpt_language_model_destroy(model);
    }
    free(other);
    free(text);
}

static void each_line_is_scored_alone_with_its_end(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        mgpt_language_model *model = model_of(text, kind, true, 16);
        mgpt_loss_total actual = {0}, expected = {0};
        assert_ok(evaluate(model, text, MGPT_CORPUS_LINES, NULL, &actual));
        for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
            char framed[64];
            snprintf(framed, sizeof framed, "|%.*s|", (int)strcspn(line, "\n"), line);
            add_expected(model, framed, 1, kind == MGPT_GPT ? 16 : SIZE_MAX, &expected);
        }
        assert_same_loss(actual, expected);
        mgpt_language_model_destroy(model);
    }
    free(text);
}

static void only_completions_are_scored_and_a_long_prompt_keeps_its_end(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    mgpt_language_model *model = model_of(text, MGPT_GPT, true, 8);
    mgpt_loss_total actual = {0}, expected = {0};
    assert_ok(evaluate(model,
                       "{\"prompt\": \"sun \", \"completion\": \"a\"}\n"
                       "{\"prompt\": \"\", \"completion\": \"moon\"}\n"
                       "{\"prompt\": \"moon\", \"completion\": \"\"}\n"
                       "{\"prompt\": \"moon moon stone\", \"completion\": \" a\"}\n"
                       "{\"prompt\": \"moon moon stone\", \"completion\": \" nuns nuns\"}\n",
                       MGPT_CORPUS_PAIRS, NULL, &actual));
    add_expected(model, "sun a|", 4, 8, &expected);
    add_expected(model, "|moon|", 1, 8, &expected);
    add_expected(model, "moon|", 4, 8, &expected);
    add_expected(model, " stone a|", 6, 8, &expected);
    add_expected(model, "tone nuns nuns|", 4, 8, &expected);
    assert_same_loss(actual, expected);
    mgpt_language_model_destroy(model);
    free(text);
}

static void a_saved_model_comes_back_from_a_path_and_from_memory(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        mgpt_language_model *model = model_of(text, kind, true, 8), *loaded[2] = {NULL};
        assert_ok(mgpt_language_model_save(model, "saved.safetensors", NULL));
        assert_ok(mgpt_language_model_load(context, "saved.safetensors", NULL, &loaded[0]));
        mgpt_input *input = NULL;
        assert_ok(mgpt_input_open(context, "saved.safetensors", &input));
        const mgpt_bytes bytes = mgpt_input_bytes(input);
        assert_ok(mgpt_language_model_load_memory(context, bytes.data, bytes.size, NULL, &loaded[1]));

        const mgpt_language_model_info saved = mgpt_language_model_get_info(model);
        for (size_t index = 0; index < 2; index++) {
            const mgpt_language_model_info info = mgpt_language_model_get_info(loaded[index]);
            assert_true(info.description.kind == kind && info.description.lines && info.context == saved.context);
            assert_true(info.steps == saved.steps && info.start_token == info.end_token);
            assert_near(weight_distance(loaded[index], model), 0, 0);
            mgpt_loss_total total = {0};
            assert_ok(evaluate(loaded[index], text, MGPT_CORPUS_LINES,
                               &(mgpt_evaluation_options){.validation_only = true}, &total));
            assert_near(mgpt_mean_loss(total), info.val_loss, 1e-6);
            mgpt_language_model_destroy(loaded[index]);
        }
        mgpt_input_destroy(input);
        mgpt_language_model_destroy(model);
    }
    remove("saved.safetensors");
    free(text);
}

static void parts_that_do_not_fit_are_refused(void **state) {
    (void)state;
    mgpt_description description = {.kind = MGPT_MLP, .mlp.vocabulary = 3};
    mgpt_model *network = NULL;
    mgpt_tokenizer *small = NULL, *large = NULL;
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_mlp_create(context, &description.mlp, NULL, &network));
    assert_ok(mgpt_tokenizer_create(context, NULL, "\tb\n", 3, &small));
    assert_ok(mgpt_tokenizer_create(context, NULL, "abcd", 4, &large));

    assert_fails(mgpt_language_model_create(&description, network, large, &model), MGPT_ERROR_ARGUMENT, "has 4 tokens");
    description.lines = true;
    assert_fails(mgpt_language_model_create(&description, network, small, &model), MGPT_ERROR_ARGUMENT, "end-of-text");
    description = (mgpt_description){.gpt.vocabulary = 3};
    assert_fails(mgpt_language_model_create(&description, network, small, &model), MGPT_ERROR_ARGUMENT, "description");
    description.kind = 7;
    assert_fails(mgpt_language_model_create(&description, network, small, &model), MGPT_ERROR_ARGUMENT, "kind is 7");

    assert_ok(mgpt_model_save(network, "bare.safetensors", NULL));
    assert_fails(mgpt_language_model_load(context, "bare.safetensors", NULL, &model), MGPT_ERROR_FORMAT,
                 "not a language model");
    remove("bare.safetensors");

    description = (mgpt_description){.kind = MGPT_MLP, .mlp.vocabulary = 3};
    assert_ok(mgpt_language_model_create(&description, network, small, &model));
    assert_int_equal(mgpt_language_model_get_info(model).start_token, 1);
    mgpt_language_model_destroy(model);
    mgpt_tokenizer_destroy(large);
}

static void scoring_that_cannot_work_is_refused(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text), other = source_of("xyz");
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.gpt.architecture = MGPT_GPT2;
    mgpt_language_model *gpt = trained(&options, NULL), *mlp = model_of(text, MGPT_MLP, false, 0);
    mgpt_loss_total total = {0};
    const mgpt_evaluation_options longer = {.context = 9};
    assert_fails(evaluate(gpt, text, 0, &longer, &total), MGPT_ERROR_ARGUMENT, "only 8 positions");
    assert_fails(evaluate(mlp, text, 0, &longer, &total), MGPT_ERROR_ARGUMENT, "always sees 8");
    assert_fails(evaluate(gpt, "\n", 0, NULL, &total), MGPT_ERROR_FORMAT, "nothing to score");

    mgpt_corpus *foreign = NULL, *equal = NULL;
    assert_ok(mgpt_corpus_create(context, &other, 1, NULL, &foreign));
    assert_ok(mgpt_corpus_create(context, &source, 1, NULL, &equal));
    assert_fails(mgpt_language_model_evaluate(gpt, foreign, NULL, &total), MGPT_ERROR_ARGUMENT, "another tokenizer");
    assert_ok(mgpt_language_model_evaluate(gpt, equal, NULL, &total));
    mgpt_corpus_destroy(equal);
    mgpt_corpus_destroy(foreign);
    mgpt_language_model_destroy(mlp);
    mgpt_language_model_destroy(gpt);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_scored_at_every_position_with_dropout_off),
        cmocka_unit_test(each_line_is_scored_alone_with_its_end),
        cmocka_unit_test(only_completions_are_scored_and_a_long_prompt_keeps_its_end),
        cmocka_unit_test(a_saved_model_comes_back_from_a_path_and_from_memory),
        cmocka_unit_test(parts_that_do_not_fit_are_refused),
        cmocka_unit_test(scoring_that_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
