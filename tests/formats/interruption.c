/* A save that is cut short leaves a file that loads. */
#include "formats/models.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 400, KILLS = 100 };

static const char PATH[] = "model.safetensors";

/* Which of the two models the file holds. */
static size_t loaded_index(mgpt_context *context, mgpt_model *const *models) {
    mgpt_model *loaded = NULL;
    assert_ok(mgpt_model_load(context, PATH, NULL, &loaded));
    const size_t index = !same_weights(loaded, models[0]);
    assert_true(same_weights(loaded, models[index]));
    mgpt_model_destroy(loaded);
    return index;
}

/* The child saves the two models in turn for ever, and is killed `delay` seconds after it has begun. */
static void kill_a_saver(mgpt_model *const *models, size_t first, double delay) {
    int ends[2];
    char byte = 0;
    assert_int_equal(pipe(ends), 0);
    const pid_t parent = getpid(), child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        bool working = write(ends[1], &byte, 1) == 1;
        for (size_t turn = first; working && getppid() == parent; turn++)
            working = mgpt_model_save(models[turn % 2], PATH, NULL) == MGPT_OK;
        _exit(1);
    }
    assert_int_equal(read(ends[0], &byte, 1), 1);
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * delay)}, NULL);
    int status = 0;
    kill(child, SIGKILL);
    assert_true(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    close(ends[0]);
    close(ends[1]);
}

static void a_hundred_kills_leave_a_whole_file(void **state) {
    mgpt_model *models[2] = {0};
    for (size_t i = 0; i < 2; i++) assert_ok(make_model(*state, WIDTH, i, &models[i]));
    assert_ok(mgpt_model_save(models[0], PATH, NULL));
    /* The delay follows the time that a save takes here, so that about half of the kills come before its end. */
    double typical = 0.002;
    size_t held = 0, replaced = 0;
    uint64_t random = 1;
    for (size_t round = 0; round < KILLS; round++) {
        kill_a_saver(models, !held, typical * (1 + test_uniform(&random)));
        const size_t now = loaded_index(*state, models);
        replaced += now != held;
        typical *= now != held ? 0.8 : typical < 0.05 ? 1.1 : 1;
        held = now;
    }
    assert_in_range(replaced, 1, KILLS - 1);
    for (size_t i = 0; i < 2; i++) mgpt_model_destroy(models[i]);
}

static void a_full_disk_leaves_the_earlier_file(void **state) {
    mgpt_model *models[2] = {0};
    for (size_t i = 0; i < 2; i++) assert_ok(make_model(*state, WIDTH, i, &models[i]));
    assert_ok(mgpt_model_save(models[0], PATH, NULL));
    const contents file = read_contents(PATH);
    /* Closer together than the writes are, so that each write fails in turn. */
    for (size_t room = (file.size - 1) % 4096; room < file.size; room += 4096) {
        limit_file_size(room);
        const mgpt_status status = mgpt_model_save(models[1], PATH, NULL);
        limit_file_size(SIZE_MAX);
        assert_fails(status, MGPT_ERROR_IO, "cannot write model.safetensors");
    }
    assert_int_equal(loaded_index(*state, models), 0);
    assert_ok(mgpt_model_save(models[1], PATH, NULL));
    assert_int_equal(loaded_index(*state, models), 1);
    assert_int_equal(count_files("."), 1);
    free(file.data);
    for (size_t i = 0; i < 2; i++) mgpt_model_destroy(models[i]);
}

/* Large enough to be mapped. */
static void a_model_outlives_the_file_that_it_came_from(void **state) {
    mgpt_model *model = NULL, *loaded = NULL;
    assert_ok(make_model(*state, 2048, 1, &model));
    assert_ok(mgpt_model_save(model, PATH, NULL));
    assert_ok(mgpt_model_load(*state, PATH, NULL, &loaded));
    assert_ok(mgpt_model_save(loaded, PATH, NULL));
    save_model(*state, 2);
    assert_true(same_weights(model, loaded));
    mgpt_model_destroy(loaded);
    mgpt_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_hundred_kills_leave_a_whole_file),
        scratch_test(a_full_disk_leaves_the_earlier_file),
        scratch_test(a_model_outlives_the_file_that_it_came_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
