/* The training job, and the inputs that break others like it. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_status refusal_of(const mgpt_training_options *options) {
    mgpt_training *job = NULL;
    const mgpt_status status = mgpt_training_create(context, options, &job);
    assert_null(job);
    return status;
}

static double distance_between(const mgpt_training_options *a, const mgpt_training_options *b) {
    mgpt_language_model *first = trained(a, NULL), *second = trained(b, NULL);
    const double distance = weight_distance(first, second);
    mgpt_language_model_destroy(second);
    mgpt_language_model_destroy(first);
    return distance;
}

static void every_network_and_optimizer_beats_the_bigram(void **state) {
    (void)state;
    char *text = random_lines(400, 1);
    const mgpt_source source = source_of(text);
    const struct {
        mgpt_description model;
        const mgpt_optimizer_type *optimizer;
    } cases[] = {{{.gpt.architecture = MGPT_MODERN}, NULL},
                 {{.gpt.architecture = MGPT_MODERN, .lines = true}, NULL},
                 {{.gpt.architecture = MGPT_MODERN}, mgpt_adam()},
                 {{.gpt.architecture = MGPT_MODERN}, mgpt_sgd()},
                 {{.gpt.architecture = MGPT_GPT2}, mgpt_muon()},
                 {{.gpt.architecture = MGPT_LLAMA}, NULL},
                 {{.kind = MGPT_MLP}, NULL},
                 {{.kind = MGPT_MLP, .lines = true}, mgpt_muon()}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        mgpt_training_options options = tiny_job(&source);
        options.settings.model.kind = cases[index].model.kind;
        options.settings.model.lines = cases[index].model.lines;
        options.settings.model.gpt.architecture = cases[index].model.gpt.architecture;
        options.settings.model.mlp.context = 4;
        options.settings.optimizer.type = cases[index].optimizer;
        options.settings.steps = 200;
        options.settings.batch = 16;

        mgpt_training *job = NULL;
        mgpt_training_report report;
        double bigram = 0;
        assert_ok(mgpt_training_create(context, &options, &job));
        assert_ok(mgpt_training_run(job, &report));
        assert_ok(mgpt_corpus_bigram_loss(mgpt_training_get_plan(job)->corpus, &bigram));
        if (!(report.val_loss < bigram - 0.05))
            fail_test("case %zu: %g, and the bigram %g", index, report.val_loss, bigram);
        mgpt_training_destroy(job);
    }
    free(text);
}

static void too_little_text_is_refused_with_the_count_and_the_minimum(void **state) {
    (void)state;
    char text[80] = {0};
    for (size_t at = 0; at < 40; at++) text[at] = (char)('a' + at % 3);
    mgpt_source source = source_of(text);
    source.path = "notes.txt";
    mgpt_training_options options = {.sources = &source, .settings = {.model.gpt.context = 64, .steps = 1}};
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT,
                 "notes.txt has 41 tokens, but a context of 64 needs at least 73");
    memset(text + 40, 'a', 32);
    source.size = 71;
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT, "has 72 tokens");
    source.size = 72;
    assert_ok(mgpt_train(context, &options, NULL, NULL));

    options.settings.model.gpt.context = 0;
    source.size = 9;
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT, "has 10 tokens, but a context of 1 needs at least 11");
    source = source_of("aaaaaaaaaaaaaaaaaaaaaaaa");
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT, "1 symbol");
    options.settings.model.lines = true;
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT, "1 example, but needs at least 2");
    source = source_of("");
    assert_fails(refusal_of(&options), MGPT_ERROR_FORMAT, "0 tokens");
}

static void a_default_context_shrinks_to_fit(void **state) {
    (void)state;
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        for (int lines = 0; lines < 2; lines++) {
            const mgpt_source source = source_of("abcde\nbcda");
            const mgpt_training_options options = {.sources = &source,
                                                   .settings = {.model = {.kind = kind, .lines = lines}, .steps = 2}};
            mgpt_training_report report;
            assert_ok(mgpt_train(context, &options, NULL, &report));
            assert_true(isfinite(report.val_loss) && isfinite(report.train_loss));
        }
    }
}

static void settings_that_cannot_work_are_refused_before_any_step(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    const struct {
        mgpt_training_settings settings;
        const char *words;
    } cases[] = {
        {{.model.gpt = {.width = 64, .heads = 5}}, "5 heads do not divide"},
        {{.model.gpt.vocabulary = 3}, "the network has only 3"},
        {{.model.gpt.lora.rank = 4}, "already trained"},
        {{.batch = SIZE_MAX / 2, .accumulate = 4}, "batch × accumulate × context"},
        {{.steps = UINT64_MAX}, "steps is"},
        {{.preset = 4}, "preset is 4"},
        {{.optimizer.learning_rate = -1}, "-1"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_fails(refusal_of(&(mgpt_training_options){.sources = &source, .settings = cases[index].settings}),
                     MGPT_ERROR_ARGUMENT, cases[index].words);
    }
    assert_fails(refusal_of(NULL), MGPT_ERROR_ARGUMENT, "no sources");
    free(text);
}

static void memory_is_stated_and_too_much_is_refused_before_allocating(void **state) {
    (void)state;
    char *text = random_lines(600, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = {.sources = &source, .settings = {.model.gpt = {.width = 2048, .blocks = 8}}};
    mgpt_context *limited = NULL;
    mgpt_training *job = NULL;
    mgpt_context_info info;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 200000000}, &limited));
    assert_fails(mgpt_training_create(limited, &options, &job), MGPT_ERROR_MEMORY, "training");
    mgpt_context_get_info(limited, &info);
    assert_true(info.memory_peak < 10000000);

    options.settings.model.gpt = (mgpt_gpt_options){.width = 256, .blocks = 2};
    assert_ok(mgpt_training_create(limited, &options, &job));
    mgpt_context_get_info(limited, &info);
    assert_near((double)mgpt_training_get_plan(job)->memory / (double)info.memory_used, 1, 0.15);
    mgpt_training_destroy(job);
    mgpt_context_destroy(limited);
    free(text);
}

typedef struct history {
    double lowest, last;
    uint64_t lowest_step, calls, tokens;
} history;

static bool record(void *user, const mgpt_progress *progress) {
    history *seen = user;
    assert_int_equal(progress->step, ++seen->calls);
    assert_true(isfinite(progress->loss) && progress->learning_rate > 0 && isfinite(progress->learning_rate));
    seen->tokens = progress->tokens;
    if (progress->validated && (!seen->lowest_step || progress->val_loss < seen->lowest)) {
        seen->lowest = progress->val_loss;
        seen->lowest_step = progress->step;
    }
    seen->last = progress->val_loss;
    return true;
}

static void a_small_corpus_keeps_its_best_weights(void **state) {
    (void)state;
    char text[301] = {0};
    uint64_t seed = 1;
    for (size_t at = 0; at < 300; at++) text[at] = (char)('a' + test_below(&seed, 6));
    const mgpt_source source = source_of(text);
    history seen = {0};
    mgpt_training_options options = tiny_job(&source);
    options.settings.steps = 200;
    options.settings.batch = 16;
    options.settings.model.gpt.dropout = MGPT_ZERO;
    options.output = "best.safetensors";
    options.overwrite = true;
    options.progress = record;
    options.user = &seen;

    mgpt_training_report report;
    mgpt_language_model *model = trained(&options, &report), *saved = NULL;
    assert_true(seen.last > seen.lowest + 0.1);
    assert_int_equal(report.best_step, seen.lowest_step);
    assert_near(report.val_loss, seen.lowest, 0);
    assert_ok(mgpt_language_model_load(context, options.output, NULL, &saved));
    assert_near(weight_distance(saved, model), 0, 0);

    mgpt_corpus *corpus = NULL;
    mgpt_loss_total total = {0};
    assert_ok(mgpt_corpus_create(context, &source, 1, NULL, &corpus));
    assert_ok(mgpt_language_model_evaluate(saved, corpus, &(mgpt_evaluation_options){.validation_only = true}, &total));
    assert_near(mgpt_mean_loss(total), seen.lowest, 1e-5);
    mgpt_corpus_destroy(corpus);
    mgpt_language_model_destroy(saved);
    mgpt_language_model_destroy(model);
    remove(options.output);
}

static void checks_may_sample_but_the_last_validation_scores_it_all(void **state) {
    (void)state;
    char *text = random_lines(4000, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.eval_every = 6;
    options.settings.validation_share = 0.5;
    mgpt_training *job = NULL;
    mgpt_training_report report;
    mgpt_loss_total total = {0};
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_ok(mgpt_training_run(job, &report));
    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    assert_ok(mgpt_language_model_evaluate(plan->model, plan->corpus,
                                           &(mgpt_evaluation_options){.validation_only = true}, &total));
    assert_true(total.count > 20000 && plan->validated_share == 1);
    assert_near(report.val_loss, mgpt_mean_loss(total), 1e-6);
    mgpt_training_destroy(job);
    free(text);
}

static bool sample_midway(void *user, const mgpt_progress *progress) {
    (void)progress;
    mgpt_training *const *job = user;
    assert_ok(mgpt_generate(mgpt_training_get_plan(*job)->model, &(mgpt_generate_options){.length = 3}, NULL));
    return true;
}

static void validating_and_sampling_do_not_change_the_run(void **state) {
    (void)state;
    char *text = random_lines(200, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.gpt.dropout = 0.1;
    options.settings.eval_every = MGPT_AT_END;
    mgpt_training_report undisturbed, watched;
    assert_ok(mgpt_train(context, &options, NULL, &undisturbed));

    mgpt_training *job = NULL;
    options.settings.eval_every = 1;
    options.progress = sample_midway;
    options.user = &job;
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_ok(mgpt_training_run(job, &watched));
    assert_near(watched.train_loss, undisturbed.train_loss, 0);
    mgpt_training_destroy(job);
    free(text);
}

static void seed_zero_is_a_seed_like_any_other(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options zero = tiny_job(&source), other = zero;
    assert_near(distance_between(&zero, &other), 0, 0);
    other.settings.seed = 1;
    assert_true(distance_between(&zero, &other) > 0.1);
    free(text);
}

static void accumulated_lines_give_the_step_of_one_large_batch(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options large = tiny_job(&source);
    large.settings.model.lines = true;
    large.settings.model.gpt.context = 0;
    large.settings.model.gpt.dropout = MGPT_ZERO;
    large.settings.optimizer.type = mgpt_sgd();
    large.settings.eval_every = MGPT_AT_END;
    large.settings.batch = 15;
    mgpt_training_options accumulated = large;
    accumulated.settings.batch = 1;
    accumulated.settings.accumulate = 15;
    assert_near(distance_between(&large, &accumulated), 0, 1e-5);
    free(text);
}

/* Line n has 2ⁿ tokens, so a count of tokens says which lines were taken. */
static void a_pass_takes_each_training_line_once_and_no_other(void **state) {
    (void)state;
    char text[512] = {0};
    for (size_t at = 0, length = 2; length <= 128; at += length, length *= 2) {
        memset(text + at, 'a', length - 1);
        text[at + length - 1] = '\n';
    }
    const mgpt_source source = source_of(text);
    size_t held_out = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        history seen = {0};
        mgpt_training_options options = tiny_job(&source);
        options.settings = (mgpt_training_settings){
            .model = {.lines = true, .gpt = {.width = 4, .blocks = 1}}, .seed = seed, .steps = 3, .batch = 4};
        options.progress = record;
        options.user = &seen;
        mgpt_training *job = NULL;
        mgpt_loss_total total = {0};
        assert_ok(mgpt_training_create(context, &options, &job));
        assert_ok(mgpt_training_run(job, NULL));
        const mgpt_training_plan *plan = mgpt_training_get_plan(job);
        assert_ok(mgpt_language_model_evaluate(plan->model, plan->corpus,
                                               &(mgpt_evaluation_options){.validation_only = true}, &total));
        assert_int_equal(seen.tokens, 2 * (254 - total.count));
        held_out |= total.count;
        mgpt_training_destroy(job);
    }
    assert_true(held_out & (held_out - 1));
}

static void one_step_has_a_finite_rate_and_a_profile(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    history seen = {0};
    mgpt_training_options options = tiny_job(&source);
    options.settings.steps = 1;
    options.profile = true;
    options.progress = record;
    options.user = &seen;
    mgpt_training *job = NULL;
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_ok(mgpt_training_run(job, NULL));
    assert_true(seen.calls == 1 && seen.tokens == 4 * 8);
    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    const mgpt_layer *layers = mgpt_model_get_info(mgpt_language_model_get_info(plan->model).network).layers;
    assert_true(mgpt_trainer_seconds(plan->trainer, mgpt_part(layers, 1), MGPT_FORWARD) > 0);
    mgpt_training_destroy(job);
    free(text);
}

static void a_run_that_diverges_fails_and_names_the_step(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.kind = MGPT_MLP;
    options.settings.model.mlp.activation = MGPT_RELU_SQUARED;
    options.settings.optimizer = (mgpt_optimizer_options){.type = mgpt_sgd(), .learning_rate = 1e12};
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_NUMERIC, "step");
    /* Here no later step would notice. */
    options.settings.optimizer.learning_rate = 1e30;
    options.settings.steps = 1;
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_NUMERIC, "after step 1");
    free(text);
}

static double planned_flops(const char *text, mgpt_preset preset, size_t *parameters) {
    const mgpt_source source = source_of(text);
    mgpt_training *job = NULL;
    assert_ok(
        mgpt_training_create(context, &(mgpt_training_options){.sources = &source, .settings.preset = preset}, &job));
    const double flops = mgpt_training_get_plan(job)->flops;
    *parameters = mgpt_training_get_plan(job)->parameters;
    mgpt_training_destroy(job);
    return flops;
}

static void work_grows_with_the_preset_and_with_the_text(void **state) {
    (void)state;
    char *small = random_lines(2000, 1), *large = random_lines(200000, 1);
    double last = 0;
    for (mgpt_preset preset = MGPT_PRESET_QUICK; preset <= MGPT_PRESET_BEST; preset++) {
        size_t small_size = 0, large_size = 0;
        const double flops = planned_flops(large, preset, &large_size);
        assert_true(flops > 3 * last && flops > planned_flops(small, preset, &small_size) && large_size >= small_size);
        last = flops;
    }
    free(large);
    free(small);
}

static void with_no_validation_every_line_trains_and_the_last_weights_stay(void **state) {
    (void)state;
    const mgpt_source source = source_of("a\naaa\naaaaaaa\n");
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        history seen = {0};
        mgpt_training_options options = {
            .sources = &source, .progress = kind == MGPT_BIGRAM ? NULL : record, .user = &seen};
        options.settings = (mgpt_training_settings){
            .model = {.kind = kind, .lines = true}, .validation_share = MGPT_ZERO, .steps = 3, .batch = 2};
        mgpt_training_report report;
        assert_ok(mgpt_train(context, &options, NULL, &report));
        assert_true(isnan(report.val_loss) && isfinite(report.train_loss) && report.best_step == report.steps);
        assert_true(kind == MGPT_BIGRAM || (seen.tokens == 2 * 14 && !seen.lowest_step));
    }
}

static void the_widest_default_models_learn(void **state) {
    (void)state;
    char *text = random_lines(100, 1);
    const mgpt_source source = source_of(text);
    const struct {
        size_t width;
        double rate;
    } shapes[] = {{192, 0.015}, {256, 0.012}};
    for (size_t index = 0; index < COUNT_OF(shapes); index++) {
        mgpt_training_options options = tiny_job(&source);
        options.settings.model.gpt = (mgpt_gpt_options){.width = shapes[index].width, .blocks = 1, .context = 16};
        options.settings.optimizer.learning_rate = shapes[index].rate;
        options.settings.steps = 5;
        mgpt_training_report report;
        assert_ok(mgpt_train(context, &options, NULL, &report));
        assert_true(report.val_loss < log(14) - 0.3); /* The text has 14 characters. */
    }
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_network_and_optimizer_beats_the_bigram),
        cmocka_unit_test(too_little_text_is_refused_with_the_count_and_the_minimum),
        cmocka_unit_test(a_default_context_shrinks_to_fit),
        cmocka_unit_test(settings_that_cannot_work_are_refused_before_any_step),
        cmocka_unit_test(memory_is_stated_and_too_much_is_refused_before_allocating),
        cmocka_unit_test(a_small_corpus_keeps_its_best_weights),
        cmocka_unit_test(checks_may_sample_but_the_last_validation_scores_it_all),
        cmocka_unit_test(validating_and_sampling_do_not_change_the_run),
        cmocka_unit_test(seed_zero_is_a_seed_like_any_other),
        cmocka_unit_test(accumulated_lines_give_the_step_of_one_large_batch),
        cmocka_unit_test(a_pass_takes_each_training_line_once_and_no_other),
        cmocka_unit_test(one_step_has_a_finite_rate_and_a_profile),
        cmocka_unit_test(a_run_that_diverges_fails_and_names_the_step),
        cmocka_unit_test(work_grows_with_the_preset_and_with_the_text),
        cmocka_unit_test(with_no_validation_every_line_trains_and_the_last_weights_stay),
        cmocka_unit_test(the_widest_default_models_learn),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
