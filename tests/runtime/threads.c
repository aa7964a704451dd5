/* The host's threads, on one model and on several. */
#include "support/networks.h"

#include <pthread.h>
#include <string.h>

enum { HOSTS = 4, ROUNDS = 5, WIDTH = 32, SEQUENCES = 24, LOGITS = SEQUENCES * TINY_LENGTH * TINY_VOCABULARY };

/* cmocka's assertions work only on the main thread, so a job keeps its status. */
typedef struct job {
    mgpt_model *model;
    id_batch ids;
    float logits[LOGITS];
    mgpt_status status;
} job;

static job alone[HOSTS], together[HOSTS];

static void *predict(void *user) {
    job *j = user;
    mgpt_run *run = NULL;
    j->status = mgpt_run_create(j->model, &(mgpt_run_options){.sequences = SEQUENCES, .length = TINY_LENGTH}, &run);
    for (int i = 0; i < ROUNDS && j->status == MGPT_OK; i++) j->status = mgpt_predict(run, &j->ids.batch, j->logits);
    mgpt_run_destroy(run);
    return NULL;
}

static void *train_then_predict(void *user) {
    job *j = user;
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .sequences = SEQUENCES, .length = TINY_LENGTH};
    mgpt_trainer *trainer = NULL;
    j->status = mgpt_trainer_create(j->model, &options, &trainer);
    for (int i = 0; i < 2 && j->status == MGPT_OK; i++) j->status = mgpt_trainer_step(trainer, &j->ids.batch, 1, NULL);
    if (j->status == MGPT_OK) j->status = mgpt_trainer_predict(trainer, &j->ids.batch, j->logits);
    mgpt_trainer_destroy(trainer);
    return NULL;
}

static void assert_same_alone_and_together(void *(*work)(void *)) {
    pthread_t threads[HOSTS];
    for (size_t i = 0; i < HOSTS; i++) {
        fill_batch(&alone[i].ids, SEQUENCES, TINY_LENGTH, i);
        fill_batch(&together[i].ids, SEQUENCES, TINY_LENGTH, i);
        work(&alone[i]);
    }
    for (size_t i = 0; i < HOSTS; i++) assert_int_equal(pthread_create(&threads[i], NULL, work, &together[i]), 0);
    for (size_t i = 0; i < HOSTS; i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < HOSTS; i++) {
        assert_true(alone[i].status == MGPT_OK && together[i].status == MGPT_OK);
        assert_memory_equal(alone[i].logits, together[i].logits, sizeof alone[i].logits);
    }
}

static void many_threads_predict_from_one_model(void **state) {
    (void)state;
    skip_without_threads();
    mgpt_context *context = new_context(3);
    mgpt_model *model = tiny_gpt(context, WIDTH, 0, MGPT_F32);
    for (size_t i = 0; i < HOSTS; i++) alone[i].model = together[i].model = model;
    assert_same_alone_and_together(predict);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
}

static void models_train_side_by_side_in_shared_and_separate_contexts(void **state) {
    (void)state;
    skip_without_threads();
    mgpt_context *contexts[] = {new_context(2), new_context(3)};
    for (size_t i = 0; i < HOSTS; i++) {
        alone[i].model = tiny_gpt(contexts[i % 2], WIDTH, 0.1, MGPT_F32);
        together[i].model = tiny_gpt(contexts[i % 2], WIDTH, 0.1, MGPT_F32);
    }
    assert_same_alone_and_together(train_then_predict);
    for (size_t i = 0; i < HOSTS; i++) mgpt_model_destroy(alone[i].model), mgpt_model_destroy(together[i].model);
    mgpt_context_destroy(contexts[0]), mgpt_context_destroy(contexts[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_predict_from_one_model),
        cmocka_unit_test(models_train_side_by_side_in_shared_and_separate_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
