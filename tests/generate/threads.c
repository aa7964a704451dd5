#include "models.h"

#include <pthread.h>
#include <string.h>

enum { THREADS = 6, MODELS = 2 };

typedef struct job {
    const mgpt_language_model *model;
    uint64_t seed;
    mgpt_status status;
    mgpt_generation *texts;
    double log_probability;
} job;

static void *work(void *user) {
    job *self = user;
    const mgpt_generate_options options = {.prompt = "abc", .length = 60, .count = 3, .seed = self->seed};
    self->status = mgpt_generate(self->model, &options, &self->texts);
    if (self->status == MGPT_OK) {
        self->status = mgpt_log_probability(self->model, "abc", self->texts[0].text, &self->log_probability, NULL);
    }
    return NULL;
}

static void threads_on_shared_models_get_what_one_thread_gets(void **state) {
    (void)state;
    skip_without_threads();
    mgpt_context *context;
    mgpt_language_model *models[MODELS];
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 2}, &context));
    assert_ok(create_random_model(context, (mgpt_description){.kind = MGPT_GPT}, 16, &models[0]));
    assert_ok(create_random_model(context, (mgpt_description){.kind = MGPT_MLP}, 4, &models[1]));

    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i] = (job){.model = models[i % MODELS], .seed = i};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &jobs[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (size_t i = 0; i < THREADS; i++) {
        job alone = {.model = jobs[i].model, .seed = i};
        work(&alone);
        assert_ok(alone.status);
        assert_ok(jobs[i].status);
        for (size_t text = 0; text < 3; text++) assert_string_equal(jobs[i].texts[text].text, alone.texts[text].text);
        assert_string_not_equal(alone.texts[0].text, alone.texts[1].text);
        assert_near(jobs[i].log_probability, alone.log_probability, 1e-3);
        mgpt_free(alone.texts);
        mgpt_free(jobs[i].texts);
    }
    for (size_t i = 0; i < MODELS; i++) mgpt_language_model_destroy(models[i]);
    mgpt_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_on_shared_models_get_what_one_thread_gets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
