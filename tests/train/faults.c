/* Each allocation of each job fails in turn. */
#include "support/texts.h"

#include "support/allocator.h"
#include <stdio.h>
#include <stdlib.h>

static const char path[] = "faults.safetensors";
static const char pairs[] =
    "{\"prompt\": \"ab\", \"completion\": \"ba\"}\n{\"prompt\": \"b\", \"completion\": \"a\"}\n";

static mgpt_training_options small_job(mgpt_network_kind kind) {
    static const mgpt_source source = {"pairs.jsonl", pairs, sizeof pairs - 1};
    const mgpt_description model = {kind, .gpt = {.width = 4, .blocks = 1}, .mlp = {.width = 2, .hidden = 3}};
    return (mgpt_training_options){.sources = &source,
                                   .settings = {.model = model, .steps = 2, .batch = 2, .eval_every = 1}};
}

static mgpt_status train_and_score(mgpt_context *failing, void *kind) {
    const mgpt_training_options options = small_job(*(mgpt_network_kind *)kind);
    mgpt_training *job = NULL;
    mgpt_loss_total total;
    double loss = 0;
    MGPT_TRY(mgpt_training_create(failing, &options, &job));
    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    mgpt_status status = mgpt_training_run(job, NULL);
    if (status == MGPT_OK) status = mgpt_language_model_evaluate(plan->model, plan->corpus, NULL, &total);
    if (status == MGPT_OK) status = mgpt_corpus_bigram_loss(plan->corpus, &loss);
    mgpt_training_destroy(job);
    return status;
}

static void training_survives(void **state) {
    (void)state;
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_BIGRAM; kind++) {
        assert_true(fail_each_allocation(NULL, train_and_score, &kind) > 20);
    }
}

static mgpt_status read_text(mgpt_context *failing, void *unused) {
    (void)unused;
    const mgpt_source sources[] = {source_of("one\r\n"), source_of("and a longer one")};
    mgpt_corpus *corpus = NULL;
    const mgpt_status status = mgpt_corpus_create(failing, sources, 2, NULL, &corpus);
    mgpt_corpus_destroy(corpus);
    return status;
}

static void reading_survives(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, read_text, NULL) > 5);
}

static void save_first_step(void) {
    uint64_t stop = 1;
    mgpt_training_options options = small_job(MGPT_GPT);
    options.output = path;
    options.overwrite = true;
    options.progress = stop_at;
    options.user = &stop;
    assert_ok(mgpt_train(context, &options, NULL, NULL));
}

/* Only the last attempt gets as far as replacing the checkpoint, so each one before it proves that it is intact. */
static mgpt_status resume(mgpt_context *failing, void *unused) {
    (void)unused;
    mgpt_training_options options = small_job(MGPT_GPT);
    options.output = path;
    options.resume = true;
    return mgpt_train(failing, &options, NULL, NULL);
}

static void resuming_and_saving_survive(void **state) {
    (void)state;
    save_first_step();
    assert_true(fail_each_allocation(NULL, resume, NULL) > 20);
    remove(path);
}

static mgpt_status tune_and_merge(mgpt_context *failing, void *unused) {
    (void)unused;
    mgpt_training_options options = small_job(MGPT_GPT);
    options.settings.model.gpt.lora.rank = 1;
    MGPT_TRY(mgpt_language_model_load(failing, path, NULL, &options.from));
    mgpt_status status = mgpt_train(failing, &options, NULL, NULL);
    if (status == MGPT_OK) status = mgpt_language_model_merge_lora(options.from);
    /* Only one allocation fails, so the model must work now. */
    if (status != MGPT_OK) assert_ok(mgpt_generate(options.from, &(mgpt_generate_options){.length = 2}, NULL));
    mgpt_language_model_destroy(options.from);
    return status;
}

static void tuning_and_merging_survive(void **state) {
    (void)state;
    save_first_step();
    assert_true(fail_each_allocation(NULL, tune_and_merge, NULL) > 20);
    remove(path);
}

static mgpt_status train_a_predictor(mgpt_context *failing, void *table) {
    const mgpt_source source = source_of(table);
    const mgpt_predictor_options options = {
        .rows.tables = &source,
        .target = "y",
        .training = {.output = path, .overwrite = true, .settings = {.steps = 1, .validation_share = 0.4}}};
    mgpt_predictor *predictor = NULL;
    mgpt_predictor_score score;
    MGPT_TRY(mgpt_predictor_train(failing, &options, NULL, NULL));
    MGPT_TRY(mgpt_predictor_load(failing, path, NULL, &predictor));
    const mgpt_status status = mgpt_predictor_evaluate(predictor, &options.rows, &score);
    mgpt_predictor_destroy(predictor);
    return status;
}

static void predictors_survive(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, train_a_predictor, "x,c,y\n1,a,p\n2,b,q\n3,a,p\n5,b,q\n") > 20);
    assert_true(fail_each_allocation(NULL, train_a_predictor, "t,y\nab,p\ncd,q\nabc,p\ncde,q\n") > 20);
    remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_survives),           cmocka_unit_test(reading_survives),
        cmocka_unit_test(resuming_and_saving_survive), cmocka_unit_test(tuning_and_merging_survive),
        cmocka_unit_test(predictors_survive),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
