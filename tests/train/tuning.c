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
    static mgpt_source sources[5];
    for (size_t index = 0; index < COUNT_OF(sources); index++) {
        sources[index] = (mgpt_source){"pairs.jsonl", pairs, sizeof pairs - 1};
    }
    return (mgpt_training_options){.sources = sources,
                                   .source_count = COUNT_OF(sources),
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
    options.progress = note_first_loss;
    options.user = &first_loss;
    mgpt_training_report report;
    assert_ptr_equal(trained(&options, &report), model);
    assert_true(report.val_loss < first_loss - 0.2);
    assert_true(loss_on_pairs(model) < loss_on_pairs(base) - 0.2);
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_true(info.context == 16 && !info.description.lines);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_tuning_changes_the_model_in_place),
        cmocka_unit_test(lora_leaves_the_weights_and_merges_to_the_same_function),
        cmocka_unit_test(tuning_again_starts_from_the_adapted_model),
        cmocka_unit_test(tuning_resumes_exactly_without_its_base),
        cmocka_unit_test(what_a_trained_model_cannot_change_is_refused),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
