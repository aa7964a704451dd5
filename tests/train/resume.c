/* Checkpoints: stopping, being killed, and going on. */
#include "support/texts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char whole_path[] = "whole.safetensors", broken_path[] = "broken.safetensors";

static void assert_resumes_exactly(mgpt_context *on, mgpt_training_options options) {
    options.overwrite = true;
    options.output = whole_path;
    mgpt_training_report whole, resumed;
    assert_ok(mgpt_train(on, &options, NULL, &whole));

    const uint64_t stops[] = {1, 4, 7, options.settings.steps - 1};
    options.output = broken_path;
    options.progress = stop_at;
    for (size_t index = 0; index < COUNT_OF(stops); index++) {
        options.user = (void *)&stops[index];
        assert_ok(mgpt_train(on, &options, NULL, &resumed));
        assert_true(resumed.stopped && resumed.steps == stops[index]);
        options.resume = true;
        if (index % 2) options.settings = (mgpt_training_settings){0};
    }
    assert_false(same_files(whole_path, broken_path));
    /* The second time there is nothing left to do. */
    for (int time = 0; time < 2; time++) {
        assert_ok(mgpt_train(on, &options, NULL, &resumed));
        assert_true(same_files(whole_path, broken_path) && !resumed.stopped && resumed.best_step == whole.best_step);
        assert_near(resumed.val_loss, whole.val_loss, 0);
        assert_near(resumed.train_loss, whole.train_loss, 0);
    }
    remove(whole_path);
    remove(broken_path);
}

static void a_stopped_run_ends_with_the_file_of_an_unbroken_one(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_context *threads = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 3}, &threads));
    for (int variant = 0; variant < 4; variant++) {
        mgpt_training_options options = tiny_job(&source);
        options.settings.seed = 5;
        options.settings.model.gpt.dropout = options.settings.model.mlp.dropout = 0.2;
        options.settings.eval_every = variant == 0 ? MGPT_AT_END : 2;
        options.settings.model.lines = variant == 1;
        options.settings.model.gpt.architecture = variant == 2 ? MGPT_GPT2 : MGPT_MODERN;
        options.settings.model.kind = variant == 3 ? MGPT_MLP : MGPT_GPT;
        assert_resumes_exactly(variant % 2 ? context : threads, options);
    }
    mgpt_context_destroy(threads);
    free(text);
}

static void a_resume_keeps_best_weights_that_are_not_the_last(void **state) {
    (void)state;
    /* The validation part contradicts the training part, so every step makes it worse. */
    const mgpt_source source =
        source_of("abcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcabcbacbacb");
    mgpt_training_options options = tiny_job(&source);
    options.settings.eval_every = 2;
    mgpt_training_report report;
    assert_ok(mgpt_train(context, &options, NULL, &report));
    assert_int_equal(report.best_step, 2);
    assert_resumes_exactly(context, options);
}

/* What a kill at step 7 would leave: the checkpoint of step 5. */
static bool copy_checkpoint(void *user, const mgpt_progress *progress) {
    (void)user;
    assert_int_equal(progress->saved, progress->step % 5 == 0 || progress->step == progress->steps);
    if (progress->step == 7) assert_int_equal(rename(whole_path, broken_path), 0);
    return true;
}

static void a_killed_run_goes_on_from_its_last_save(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.output = whole_path;
    options.overwrite = true;
    options.save_every = 5;
    options.progress = copy_checkpoint;
    assert_ok(mgpt_train(context, &options, NULL, NULL));

    mgpt_training *job = NULL;
    options = (mgpt_training_options){.sources = &source, .output = broken_path, .resume = true};
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_true(mgpt_training_get_plan(job)->first_step == 5 && mgpt_training_get_plan(job)->threads == 1);
    assert_ok(mgpt_training_run(job, NULL));
    mgpt_training_destroy(job);
    assert_true(same_files(whole_path, broken_path));
    remove(whole_path);
    remove(broken_path);
    free(text);
}

static void a_job_goes_on_after_a_stop_and_after_a_failed_save(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.eval_every = 2;
    options.output = whole_path;
    options.overwrite = true;
    assert_ok(mgpt_train(context, &options, NULL, NULL));

    uint64_t stop = 5;
    options.output = "passing/model.safetensors";
    options.progress = stop_at;
    options.user = &stop;
    mgpt_training *job = NULL;
    assert_true(create_folder("passing"));
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_int_equal(rename("passing", "elsewhere"), 0);
    assert_fails(mgpt_training_run(job, NULL), MGPT_ERROR_IO, options.output);
    assert_fails(mgpt_training_run(job, NULL), MGPT_ERROR_IO, options.output);
    assert_int_equal(rename("elsewhere", "passing"), 0);
    assert_ok(mgpt_training_run(job, NULL));
    mgpt_training_destroy(job);

    assert_true(same_files(whole_path, options.output));
    remove(options.output);
    rmdir("passing");
    remove(whole_path);
    free(text);
}

static void a_finished_run_can_be_lengthened(void **state) {
    (void)state;
    char *text = random_lines(200, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.settings.eval_every = MGPT_AT_END;
    options.output = whole_path;
    options.overwrite = true;
    mgpt_training_report brief, longer;
    assert_ok(mgpt_train(context, &options, NULL, &brief));
    options.resume = true;
    options.settings.steps = 60;
    assert_ok(mgpt_train(context, &options, NULL, &longer));
    assert_true(longer.steps == 60 && longer.val_loss < brief.val_loss - 0.2);
    options.settings.steps = 30;
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "already taken 60");
    remove(whole_path);
    free(text);
}

static void an_output_is_never_lost_and_a_resume_never_differs_silently(void **state) {
    (void)state;
    char *text = random_lines(60, 1), *other = random_lines(60, 2);
    mgpt_source source = source_of(text);
    mgpt_training_options options = tiny_job(&source);
    options.output = "no/such/folder";
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_IO, "no/such/folder");
    options.output = whole_path;
    remove(whole_path);
    mgpt_language_model *model = trained(&options, NULL);
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_IO, "exists");

    const struct {
        mgpt_training_settings settings;
        const char *words;
    } cases[] = {
        {{.batch = 5}, "batch is 5, but the run to resume has 4"},
        {{.model.gpt.width = 32}, "gpt.width is 32, but the run to resume has 16"},
        {{.model.lines = true}, "lines is on"},
        {{.model.kind = MGPT_MLP}, "kind is mlp, but the run to resume has gpt"},
        {{.optimizer.learning_rate = 0.5}, "learning_rate is 0.5"},
        {{.optimizer.type = mgpt_sgd()}, "sgd"},
    };
    options.resume = true;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        options.settings = cases[index].settings;
        assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, cases[index].words);
    }
    options.settings = (mgpt_training_settings){0};
    source = source_of(other);
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "is not the text");
    assert_ok(mgpt_language_model_save(model, whole_path, NULL));
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "no run to resume");
    options.output = NULL;
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "needs an output");
    mgpt_language_model_destroy(model);
    remove(whole_path);
    free(other);
    free(text);
}

/* As if the other rank had the same values. */
static mgpt_status start_sum(void *user, mgpt_dtype dtype, void *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (dtype == MGPT_F64) ((double *)values)[i] *= 2;
        if (dtype == MGPT_F32) ((float *)values)[i] *= 2;
    }
    ++*(size_t *)user;
    return MGPT_OK;
}

static mgpt_status finish_sums(void *user) {
    (void)user;
    return MGPT_OK;
}

static void only_the_first_rank_saves(void **state) {
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = source_of(text);
    for (size_t rank = 0; rank < 2; rank++) {
        size_t sums = 0;
        const mgpt_team team = {
            .rank = rank, .size = 2, .start_sum = start_sum, .finish_sums = finish_sums, .user = &sums};
        mgpt_training_options options = tiny_job(&source);
        options.output = whole_path;
        options.team = &team;
        remove(whole_path);
        assert_ok(mgpt_train(context, &options, NULL, NULL));
        assert_true(sums >= options.settings.steps);
        assert_int_equal(mgpt_path_get_kind(whole_path), rank == 0 ? MGPT_PATH_FILE : MGPT_PATH_MISSING);
    }
    free(text);
}

static bool count_down(void *calls_left, double share) {
    assert_true(share > 0 && share < 1);
    return --*(int *)calls_left != 0;
}

static void a_run_stopped_in_any_validation_ends_with_the_file_of_an_unbroken_one(void **state) {
    (void)state;
    char *text = random_lines(6000, 1);
    const mgpt_source source = source_of(text);
    mgpt_training_options options = {
        .sources = &source, .output = whole_path, .overwrite = true, .scoring = count_down};
    options.settings =
        (mgpt_training_settings){.model = {.kind = MGPT_MLP, .mlp = {.context = 2, .width = 2, .hidden = 2}},
                                 .validation_share = 0.5,
                                 .steps = 4};
    /* Only a validation of the whole part is long enough to be watched: the last, with or without earlier ones. */
    for (int variant = 0; variant < 3; variant++) {
        int calls_left = 0;
        options.user = &calls_left;
        options.settings.eval_every = variant ? 2 : MGPT_AT_END;
        options.settings.optimizer.learning_rate = variant == 2 ? 3 : 0.01;
        options.output = whole_path;
        options.resume = false;
        mgpt_training_report report;
        assert_ok(mgpt_train(context, &options, NULL, &report));
        const int calls = -calls_left;
        assert_true(calls > 0 && !report.stopped);
        options.output = broken_path;
        for (int stop = 1; stop <= calls; stop++) {
            calls_left = stop;
            options.resume = false;
            assert_ok(mgpt_train(context, &options, NULL, &report));
            assert_true(report.stopped && calls_left == 0);
            options.resume = true;
            assert_ok(mgpt_train(context, &options, NULL, &report));
            assert_true(!report.stopped && same_files(whole_path, broken_path));
        }
    }
    remove(whole_path);
    remove(broken_path);
    free(text);
}

static void a_job_that_loses_patience_ends_early_and_resumes_exactly(void **state) {
    (void)state;
    const mgpt_source source = source_of("abcabcabcabcabcabcabcabcabcabc"), opposite = source_of("cbacbacba");
    mgpt_training_options options = tiny_job(&source);
    options.validation_sources = &opposite;
    options.settings.eval_every = 2;
    options.settings.patience = 3;
    options.output = whole_path;
    options.overwrite = true;
    mgpt_training_report report;
    assert_ok(mgpt_train(context, &options, NULL, &report));
    assert_true(report.best_step == 2 && report.steps == 8 && !report.stopped);

    uint64_t stop = 5;
    options.output = broken_path;
    options.progress = stop_at;
    options.user = &stop;
    for (int time = 0; time < 3; time++, options.resume = true) assert_ok(mgpt_train(context, &options, NULL, NULL));
    assert_true(same_files(whole_path, broken_path));
    remove(whole_path);
    remove(broken_path);
}

static void a_second_job_cannot_have_the_output_nor_any_job_a_source(void **state) {
    skip_without_locks();
    (void)state;
    char *text = random_lines(60, 1);
    const mgpt_source source = {.path = "source.txt"};
    assert_ok(mgpt_write_file(context, source.path, text, strlen(text)));
    mgpt_training_options options = tiny_job(&source);
    options.overwrite = true;
    options.output = "./source.txt";
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_ARGUMENT, "input");
    options.output = whole_path;
    mgpt_training *job = NULL;
    assert_ok(mgpt_training_create(context, &options, &job));
    assert_fails(mgpt_train(context, &options, NULL, NULL), MGPT_ERROR_IO, whole_path);
    mgpt_training_destroy(job);
    assert_ok(mgpt_train(context, &options, NULL, NULL));
    remove(whole_path);
    remove(source.path);
    free(text);
}

static void copy_released(const char *path) {
    mgpt_input *file = NULL;
    assert_ok(mgpt_input_open(context, path, &file));
    assert_ok(mgpt_write_file(context, broken_path, mgpt_input_bytes(file).data, mgpt_input_bytes(file).size));
    mgpt_input_destroy(file);
}

/* Resumes a copy of a checkpoint that version 0.1.0 wrote, and checks its loss against a scoring of its own. */
static mgpt_training_report resume_released(const char *path, const mgpt_source *sources, size_t count, bool changed) {
    copy_released(path);
    const mgpt_training_options options = {sources, count, .output = broken_path, .resume = true};
    mgpt_training_report report;
    for (int time = 0; time < 2; time++) {
        mgpt_training *job = NULL;
        mgpt_loss_total total = {0};
        assert_ok(mgpt_training_create(context, &options, &job));
        const mgpt_training_plan *plan = mgpt_training_get_plan(job);
        assert_int_equal(plan->split_changed, changed && time == 0);
        assert_ok(mgpt_training_run(job, &report));
        assert_ok(mgpt_language_model_evaluate(
            plan->model, plan->corpus, &(mgpt_evaluation_options){.context = plan->context, .validation_only = true},
            &total));
        assert_near(report.val_loss, mgpt_mean_loss(total), 1e-5);
        mgpt_training_destroy(job);
    }
    remove(broken_path);
    return report;
}

static void released_checkpoints_resume(void **state) {
    (void)state;
    const mgpt_source text = {.path = RELEASED_FILES "/text.txt"};
    /* The values are those of that version's unbroken run. */
    const mgpt_training_report report = resume_released(RELEASED_FILES "/checkpoint.safetensors", &text, 1, false);
    assert_true(report.steps == 60 && report.best_step == 60);
    assert_near(report.val_loss, 1.420596, 2e-3);
    assert_near(report.train_loss, 1.519917, 2e-3);
    assert_int_equal(resume_released(RELEASED_FILES "/lora.safetensors", &text, 1, false).steps, 40);
}

static void a_released_checkpoint_on_another_split_is_validated_again(void **state) {
    (void)state;
    /* This run has ended, so only a new validation can change its loss. */
    const mgpt_source text = {.path = RELEASED_FILES "/text.txt"};
    assert_int_equal(resume_released(RELEASED_FILES "/lines.safetensors", &text, 1, true).steps, 10);

    /* That version split several sources as one text. */
    mgpt_input *file = NULL;
    assert_ok(mgpt_input_open(context, text.path, &file));
    const mgpt_bytes bytes = mgpt_input_bytes(file);
    const char *start = bytes.data, *cut = (const char *)memchr(start + bytes.size / 2, '\n', bytes.size / 2) + 1;
    const mgpt_source halves[] = {{NULL, start, (size_t)(cut - start)},
                                  {NULL, cut, bytes.size - (size_t)(cut - start)}};
    assert_int_equal(resume_released(RELEASED_FILES "/checkpoint.safetensors", halves, 2, true).steps, 60);
    mgpt_input_destroy(file);
}

/* Lengthens a released run twice, since the second time starts from a file of this version. */
static void lengthen_released(const char *path, const char *text, const char *other_text) {
    copy_released(path);
    for (uint64_t steps = 4; steps <= 5; steps++) {
        mgpt_source source = {NULL, other_text, strlen(other_text)};
        const mgpt_training_options options = {&source, .output = broken_path, .resume = true, .settings.steps = steps};
        mgpt_training *job = NULL;
        assert_fails(mgpt_training_create(context, &options, &job), MGPT_ERROR_ARGUMENT, "is not the text");
        source = (mgpt_source){NULL, text, strlen(text)};
        assert_ok(mgpt_training_create(context, &options, &job));
        const bool validates = mgpt_training_get_plan(job)->validated_share > 0;
        assert_int_equal(validates, !strstr(path, "equal_lines"));
        assert_int_equal(mgpt_training_get_plan(job)->split_changed, steps == 4);
        mgpt_training_report report;
        assert_ok(mgpt_training_run(job, &report));
        assert_true(report.steps == steps && (validates ? report.val_loss > 0 : report.best_step == steps));
        mgpt_training_destroy(job);
    }
    remove(broken_path);
}

static void released_runs_keep_their_ids_and_refuse_another_text(void **state) {
    (void)state;
#define PAIRS(more) "{\"prompt\": \"a \", \"completion\": \"b\"" more "}\n{\"prompt\": \"b \", \"completion\": \"a\"}\n"
    lengthen_released(RELEASED_FILES "/pairs.safetensors", PAIRS(""), PAIRS("") PAIRS(""));
    lengthen_released(RELEASED_FILES "/pairs.safetensors", PAIRS(", \"system\": \"a\""), PAIRS("") PAIRS(""));
    lengthen_released(RELEASED_FILES "/pairs.safetensors", PAIRS(", \"system\": [7]"), PAIRS("") PAIRS(""));
    lengthen_released(RELEASED_FILES "/equal_lines.safetensors", "ab\nab\nab\n", "ba\nba\nba\n");
#ifdef MINIGPT_BPE
    lengthen_released(RELEASED_FILES "/marked_lines.safetensors", "a<|endoftext|>b\nba\nab\n",
                      "b<|endoftext|>a\nba\nab\n");
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_run_ends_with_the_file_of_an_unbroken_one),
        cmocka_unit_test(a_resume_keeps_best_weights_that_are_not_the_last),
        cmocka_unit_test(a_killed_run_goes_on_from_its_last_save),
        cmocka_unit_test(a_job_goes_on_after_a_stop_and_after_a_failed_save),
        cmocka_unit_test(a_finished_run_can_be_lengthened),
        cmocka_unit_test(an_output_is_never_lost_and_a_resume_never_differs_silently),
        cmocka_unit_test(only_the_first_rank_saves),
        cmocka_unit_test(a_run_stopped_in_any_validation_ends_with_the_file_of_an_unbroken_one),
        cmocka_unit_test(a_job_that_loses_patience_ends_early_and_resumes_exactly),
        cmocka_unit_test(a_second_job_cannot_have_the_output_nor_any_job_a_source),
        cmocka_unit_test(released_checkpoints_resume),
        cmocka_unit_test(a_released_checkpoint_on_another_split_is_validated_again),
        cmocka_unit_test(released_runs_keep_their_ids_and_refuse_another_text),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
