/* Many threads read one file, and save one model. */
#include "formats/models.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 5 };

typedef struct shared {
    const mgpt_file *file;
    const mgpt_model *model;
} shared;

static void *load_and_save(void *user) {
    const shared *both = user;
    mgpt_status status = MGPT_OK;
    for (size_t round = 0; status == MGPT_OK && round < ROUNDS; round++) {
        mgpt_model *own = NULL;
        status = mgpt_file_load_model(both->file, &own);
        if (status == MGPT_OK) status = mgpt_model_save(round % 2 ? own : both->model, "saved", NULL);
        if (status == MGPT_OK) status = mgpt_file_export(both->file, "exported", NULL);
        mgpt_model_destroy(own);
    }
    return status == MGPT_OK ? user : NULL;
}

static void saves_to_one_path_leave_one_whole_file(void **state) {
    skip_without_threads();
    mgpt_file *file = NULL;
    mgpt_model *model = NULL;
    save_model(*state, 160);
    assert_ok(mgpt_file_open(*state, "model.safetensors", NULL, &file));
    assert_ok(mgpt_file_load_model(file, &model));
    shared both = {file, model};
    pthread_t threads[THREADS];
    void *results[THREADS];
    for (size_t i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, load_and_save, &both), 0);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], &results[i]);
    for (size_t i = 0; i < THREADS; i++) assert_non_null(results[i]);
    assert_true(same_contents("saved", "model.safetensors"));
    mgpt_model *exported = NULL;
    assert_ok(mgpt_model_load(*state, "exported", NULL, &exported));
    assert_true(same_weights(model, exported));
    assert_int_equal(count_files("."), 3);
    mgpt_model_destroy(exported);
    mgpt_file_destroy(file);
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(saves_to_one_path_leave_one_whole_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
