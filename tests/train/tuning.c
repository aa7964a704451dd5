/* Fine-tuning, in full and with LoRA. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char base_path[] = "base.safetensors";

/* Words of the base model's text, in an order that it never saw. */
static const char pairs[] = "{\"prompt\": \"sun \", \"completion\": \"stone moon\"}\n"
                            "{\"prompt\": \"a \", \"completion\": \"nuns nuns\"}\n";

static mgpt_language_model *base_model(mgpt_architecture architecture) {
    char *text = random_lines(200, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.lines = true;
    options.settings.model.gpt =
        (mgpt_gpt_options){.architecture = architecture, .context = 16, .width = 32, .blocks = 1};
    options.settings.steps = 60;
    mgpt_language_model *model = trained(&options, NULL);
    assert_ok(mgpt_language_model_save(model, base_path, NULL));
    free(text);
    return model;
}

static mgpt_language_model *load(const char *path) {
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_language_model_load(context, path, NULL, &model));
    return model;
}

static mgpt_training_options tuning_job(mgpt_language_model *model, size_t rank) {
    static const mgpt_source source = {"pairs.jsonl", pairs, sizeof pairs - 1};
    return (mgpt_training_options){.sources = &source,
                                   .validation_sources = &source,
                                   .from = model,
                                   .settings = {.model.gpt.lora = {.rank = rank, .scale = rank ? 2 : 0}, .steps = 60}};
}

static double loss_on_pairs(const mgpt_language_model *model) {
    const mgpt_corpus_options options = {.format = MGPT_CORPUS_PAIRS,
                                         .tokenizer = mgpt_language_model_get_info(model).tokenizer};
    const mgpt_source source = source_of(pairs);
    mgpt_corpus *corpus = NULL;
    mgpt_loss_total total = {0};
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
    assert_ok(mgpt_language_model_evaluate(model, corpus, NULL, &total));
    mgpt_corpus_destroy(corpus);
    return mgpt_mean_loss(total);
}

static bool note_first_loss(void *user, const mgpt_progress *progress) {
    if (progress->step == 0 && progress->validated) *(double *)user = progress->val_loss;
    return true;
}

static void full_tuning_changes_the_model_in_place(void **state) {
    (void)state;
    mgpt_language_model *model = base_model(MGPT_MODERN), *base = load(base_path);
    double first_loss = NAN;
    mgpt_training_options options = tuning_job(model, 0);
    options.settings.precision = MGPT_PRECISION_F32; /* As in loss_on_pairs, even where bfloat16 is the default. */
    options.progress = note_first_loss;
    options.user = &first_loss;
    mgpt_training_report report;
    assert_ptr_equal(trained(&options, &report), model);
    assert_true(report.val_loss < first_loss - 0.2);
    assert_true(loss_on_pairs(model) < loss_on_pairs(base) - 0.2);
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_true(info.context == 16 && !info.description.lines && info.description.pairs);
    assert_near(report.start_val_loss, loss_on_pairs(base), 1e-5);
    mgpt_language_model_destroy(base);
    mgpt_language_model_destroy(model);
}

static void lora_leaves_the_weights_and_merges_to_the_same_function(void **state) {
    (void)state;
    for (mgpt_architecture architecture = MGPT_MODERN; architecture <= MGPT_LLAMA; architecture++) {
        mgpt_language_model *model = base_model(architecture), *base = load(base_path);
        const mgpt_training_options options = tuning_job(model, 2);
        mgpt_training *job = NULL;
        assert_ok(mgpt_training_create(context, &options, &job));
        assert_true(mgpt_training_get_plan(job)->trainable_parameters < mgpt_training_get_plan(job)->parameters / 10);
        assert_near(loss_on_pairs(model), loss_on_pairs(base), 1e-6);
        assert_ok(mgpt_training_run(job, NULL));
        mgpt_training_destroy(job);

        const double tuned = loss_on_pairs(model);
        assert_true(tuned < loss_on_pairs(base) - 0.1);
        assert_near(weight_distance(base, model), 0, 0);
        assert_ok(mgpt_language_model_save(model, "lora.safetensors", &(mgpt_save_options){.quantize = true}));
        mgpt_language_model *narrow = load("lora.safetensors");
        assert_ok(mgpt_language_model_merge_lora(narrow));
        assert_near(loss_on_pairs(narrow), tuned, 0.03);

        assert_ok(mgpt_language_model_merge_lora(model));
        assert_near(loss_on_pairs(model), tuned, 1e-4);
        assert_true(weight_distance(model, base) > 0.001);
        assert_int_equal(mgpt_language_model_get_info(model).description.gpt.lora.rank, 0);
        mgpt_language_model_destroy(narrow);
        mgpt_language_model_destroy(base);
        mgpt_language_model_destroy(model);
    }
    remove("lora.safetensors");
}

static void tuning_again_starts_from_the_adapted_model(void **state) {
    (void)state;
    mgpt_language_model *model = base_model(MGPT_MODERN);
    mgpt_training_options options = tuning_job(model, 2);
    trained(&options, NULL);
    const double adapted = loss_on_pairs(model);
    mgpt_training *job = NULL;
    options = tuning_job(model, 0);
    options.settings.model.gpt.dropout = 0.25;
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_near(loss_on_pairs(model), adapted, 1e-4);
    assert_int_equal(mgpt_training_get_plan(job)->trainable_parameters, mgpt_training_get_plan(job)->parameters);
    assert_near(mgpt_language_model_get_info(model).description.gpt.dropout, 0.25, 0);
    mgpt_training_destroy(job);
    mgpt_language_model_destroy(model);
}

static void tuning_resumes_exactly_without_its_base(void **state) {
    (void)state;
    mgpt_language_model_destroy(base_model(MGPT_LLAMA));
    for (size_t rank = 0; rank <= 2; rank += 2) {
        const uint64_t stops[] = {UINT64_MAX, 0, 7};
        for (size_t index = 0; index < COUNT_OF(stops); index++) {
            mgpt_training_options options = tuning_job(load(base_path), rank);
            options.settings.steps = 12;
            options.output = index ? "tuned_in_two.safetensors" : "tuned.safetensors";
            options.overwrite = true;
            options.progress = stop_at;
            options.user = (void *)&stops[index];
            mgpt_language_model_destroy(trained(&options, NULL));
            if (index == 0) continue;
            options.from = NULL;
            options.resume = true;
            assert_ok(mgpt_train(context, &options, NULL, NULL));
            assert_true(same_files("tuned.safetensors", options.output));
        }
    }
    remove("tuned.safetensors");
    remove("tuned_in_two.safetensors");
}

static void what_a_trained_model_cannot_change_is_refused(void **state) {
    (void)state;
    mgpt_language_model *model = base_model(MGPT_MODERN);
    const struct {
        mgpt_training_settings settings;
        const char *words;
    } cases[] = {
        {{.model.gpt.blocks = 3}, "gpt.blocks is 3, but the model to fine-tune has 1"},
        {{.model.gpt.architecture = MGPT_GPT2}, "gpt.architecture is gpt2"},
        {{.model.gpt.context = 17}, "has only 16"},
        {{.tokenizer.kind = MGPT_TOKENIZER_BYTE}, "keeps its char tokenizer"},
    };
    mgpt_training_options options = tuning_job(model, 0);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        options.settings = cases[index].settings;
        assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, cases[index].words);
    }
    mgpt_language_model_destroy(model);

    for (mgpt_network_kind kind = MGPT_MLP; kind <= MGPT_BIGRAM; kind++) {
        options = tuning_job(NULL, 0);
        options.settings.model.kind = kind;
        options = tuning_job(trained(&options, NULL), 2);
        assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT,
                     kind == MGPT_MLP ? "an MLP" : "bigram");
        mgpt_language_model_destroy(options.from);
    }
    remove(base_path);
}

static void the_start_wins_if_tuning_only_does_harm(void **state) {
    (void)state;
    char *text = random_lines(100, 2);
    const mgpt_source source = source_of(text);
    mgpt_language_model *base = base_model(MGPT_MODERN);
    for (size_t rank = 0; rank <= 2; rank += 2) {
        mgpt_training_options options = {.sources = &source, .from = load(base_path), .output = "harmed.safetensors"};
        options.settings = (mgpt_training_settings){
            .model.gpt.lora.rank = rank, .steps = 4, .eval_every = 4, .optimizer.learning_rate = 3};
        mgpt_training_report report;
        mgpt_language_model *model = trained(&options, &report), *saved = load(options.output);
        assert_true(report.best_step == 0 && report.steps == 4 && report.val_loss == report.start_val_loss);
        assert_near(loss_on_pairs(model), loss_on_pairs(base), 1e-6);
        assert_near(loss_on_pairs(saved), loss_on_pairs(base), 1e-6);
        mgpt_language_model_destroy(saved);
        mgpt_language_model_destroy(model);
        remove(options.output);
    }
    mgpt_language_model_destroy(base);
    free(text);
}

static void a_failed_tuning_leaves_the_model_as_it_was(void **state) {
    (void)state;
    mgpt_language_model *model = base_model(MGPT_GPT2);
    const mgpt_source new_letters = source_of("Ж sun\nЮ moon\n");
    for (int variant = 0; variant < 6; variant++) {
        mgpt_training_options options = tuning_job(model, variant % 3 == 1 ? 2 : 0);
        if (variant % 3 == 2) options.sources = options.validation_sources = &new_letters;
        /* With no validation, only the last step can tell. */
        if (variant >= 3)
            options = (mgpt_training_options){options.sources, .settings = options.settings, .from = model};
        if (variant >= 3) options.settings.validation_share = MGPT_ZERO;
        options.settings.steps = variant >= 3 ? 1 : 5;
        options.settings.optimizer = (mgpt_optimizer_options){.type = mgpt_sgd(), .learning_rate = 1e36};
        assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_NUMERIC, "step");
        assert_ok(mgpt_language_model_save(model, "after.safetensors", NULL));
        assert_true(same_files(base_path, "after.safetensors"));
    }
    remove("after.safetensors");
    mgpt_language_model_destroy(model);
}

static void repeated_lora_takes_no_more_memory(void **state) {
    (void)state;
    mgpt_language_model *model = base_model(MGPT_LLAMA);
    mgpt_context_info info[6];
    for (size_t run = 0; run < COUNT_OF(info); run++) {
        mgpt_training_options options = tuning_job(model, 2);
        options.settings.steps = 2;
        trained(&options, NULL);
        mgpt_context_get_info(context, &info[run]);
    }
    assert_int_equal(info[5].memory_used, info[1].memory_used);
    mgpt_language_model_destroy(model);
}

static void a_character_model_learns_new_characters_and_an_end(void **state) {
    (void)state;
    char *text = random_lines(100, 1);
    const mgpt_source old_text = source_of(text), lines = source_of("ЖЮЯ\n");
    for (size_t rank = 0; rank <= 2; rank += 2) {
        mgpt_training_options options = tiny_job(&old_text);
        mgpt_language_model *model = trained(&options, NULL);
        const mgpt_language_model_info before = mgpt_language_model_get_info(model);
        const int32_t old_id = mgpt_tokenizer_find(before.tokenizer, "м", 2);

        options = (mgpt_training_options){.sources = &lines, .from = model, .output = "grown.safetensors"};
        options.settings = (mgpt_training_settings){.model = {.lines = true, .gpt.lora.rank = rank},
                                                    .validation_share = MGPT_ZERO,
                                                    .steps = 60,
                                                    .batch = 1,
                                                    .optimizer.learning_rate = 0.02};
        mgpt_language_model *models[] = {trained(&options, NULL), NULL};
        models[1] = load(options.output);
        for (size_t i = 0; i < COUNT_OF(models); i++) {
            const mgpt_language_model_info after = mgpt_language_model_get_info(models[i]);
            assert_int_equal(after.vocabulary, before.vocabulary + 4);
            assert_int_equal(mgpt_tokenizer_find(after.tokenizer, "м", 2), old_id);
            assert_int_equal(after.start_token, after.end_token);
            const int32_t ids[] = {after.end_token, mgpt_tokenizer_find(after.tokenizer, "Ж", 2),
                                   mgpt_tokenizer_find(after.tokenizer, "Ю", 2),
                                   mgpt_tokenizer_find(after.tokenizer, "Я", 2), after.end_token};
            for (size_t at = 1; at < COUNT_OF(ids); at++) assert_true(loss_of_next(models[i], ids, at) < 0.5);
            mgpt_language_model_destroy(models[i]);
        }
        remove(options.output);
    }
    free(text);
}

static void lora_reports_an_end_token_that_it_cannot_teach(void **state) {
    (void)state;
    char *text = random_lines(200, 1);
    const mgpt_source source = source_of(text);
    for (int lines = 0; lines < 2; lines++) {
        /* Plain text never has the end token. Among bytes, it is one of many tokens that were never seen. */
        mgpt_training_options options = tiny_job(&source);
        options.settings.model.lines = lines;
        options.settings.model.gpt.context = 16;
        options.settings.tokenizer = (mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BYTE, .end_of_text = true};
        options.settings.steps = 60;
        options = tuning_job(trained(&options, NULL), 2);
        mgpt_training *job = NULL;
        mgpt_training_report report;
        assert_ok(mgpt_training_create(context, &options, &job));
        const double before = mgpt_training_get_plan(job)->end_probability;
        if (!(lines ? before > 0.1 : before < 1.0 / 257)) fail_test("lines %d: the end starts at %g", lines, before);
        assert_ok(mgpt_training_run(job, &report));
        mgpt_training_destroy(job);
        mgpt_language_model_destroy(options.from);
        if (!(lines ? report.end_probability > 0.2 : report.end_probability < 0.01))
            fail_test("lines %d: the end has a probability of %g", lines, report.end_probability);
    }
    free(text);
}

static mgpt_training_plan plan_of(mgpt_context *on, const mgpt_training_options *options) {
    mgpt_training *job = NULL;
    assert_ok(mgpt_training_create(on, options, &job));
    const mgpt_training_plan plan = *mgpt_training_get_plan(job);
    mgpt_training_destroy(job);
    return plan;
}

static void long_examples_are_whole_or_counted(void **state) {
    (void)state;
    char text[4000] = "ab\nba\n";
    memset(text + 6, 'a', 1499);
    text[1505] = '\n';
    memset(text + 1506, 'b', 729);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = {.sources = &source, .settings = {.model = {.lines = true, .gpt.blocks = 1}}};
    options.settings.model.gpt.width = 256;
    options.settings.batch = 1;
    mgpt_training *job = NULL;
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_true(mgpt_training_get_plan(job)->context == 1500 && mgpt_training_get_plan(job)->cut_examples == 0);
    assert_ok(mgpt_language_model_save(mgpt_training_get_plan(job)->model, base_path, NULL));
    mgpt_training_destroy(job);

    options = (mgpt_training_options){.sources = &source, .from = load(base_path), .settings.batch = 1};
    const mgpt_training_plan whole = plan_of(context, &options);
    assert_true(whole.context == 1500 && whole.cut_examples == 0);
    options.settings.model.gpt.context = 600;
    assert_int_equal(plan_of(context, &options).cut_examples, 2);
    mgpt_language_model_destroy(options.from);

    mgpt_context *small = NULL;
    assert_ok(
        mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = whole.memory * 9 / 10}, &small));
    assert_ok(mgpt_language_model_load(small, base_path, NULL, &options.from));
    options.settings.model.gpt.context = 0;
    const mgpt_training_plan halved = plan_of(small, &options);
    assert_true(halved.context == 750 && halved.cut_examples == 1);
    mgpt_language_model_destroy(options.from);
    mgpt_context_destroy(small);
}

static void the_defaults_see_every_example_and_small_sets_several_times(void **state) {
    (void)state;
    /* A model so wide that the budget buys few steps, as for a pretrained one. Nothing is trained. */
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_model *network = NULL;
    mgpt_training_options options = {0};
    const mgpt_description description = {.gpt = {.vocabulary = 1 << 18, .width = 8, .blocks = 1, .context = 512}};
    const mgpt_tokenizer_options bytes = {.kind = MGPT_TOKENIZER_BYTE, .end_of_text = true};
    assert_ok(mgpt_tokenizer_create(context, &bytes, NULL, 0, &tokenizer));
    assert_ok(mgpt_gpt_create(context, &description.gpt, NULL, &network));
    assert_ok(mgpt_language_model_create(&description, network, tokenizer, &options.from));
    const struct {
        size_t examples;
        double least_epochs;
    } cases[] = {{20, 10}, {300, 2.9}, {1000, 1}, {10000, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = checked_calloc(cases[i].examples, 160), *end = text;
        for (size_t n = 0; n < cases[i].examples; n++) end += sprintf(end, "{\"text\": \"%0120zu\"}\n", n);
        const mgpt_source source = source_of(text);
        options.sources = &source;
        const mgpt_training_plan plan = plan_of(context, &options);
        const double seen = (double)(plan.settings.steps * plan.settings.batch) / (0.9 * (double)cases[i].examples);
        assert_true(seen >= cases[i].least_epochs && seen < 13);
        assert_near(plan.epochs, seen, 0.01);
        free(text);
    }
    mgpt_language_model_destroy(options.from);
    remove(base_path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_tuning_changes_the_model_in_place),
        cmocka_unit_test(lora_leaves_the_weights_and_merges_to_the_same_function),
        cmocka_unit_test(tuning_again_starts_from_the_adapted_model),
        cmocka_unit_test(tuning_resumes_exactly_without_its_base),
        cmocka_unit_test(what_a_trained_model_cannot_change_is_refused),
        cmocka_unit_test(the_start_wins_if_tuning_only_does_harm),
        cmocka_unit_test(a_failed_tuning_leaves_the_model_as_it_was),
        cmocka_unit_test(repeated_lora_takes_no_more_memory),
        cmocka_unit_test(a_character_model_learns_new_characters_and_an_end),
        cmocka_unit_test(lora_reports_an_end_token_that_it_cannot_teach),
        cmocka_unit_test(long_examples_are_whole_or_counted),
        cmocka_unit_test(the_defaults_see_every_example_and_small_sets_several_times),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
