/* A host program finds its own state as it left it. */
#define _GNU_SOURCE
#include "support/networks.h"

#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WIDTH = 32, SEQUENCES = 32 };

static id_batch ids;

/* The loss at the second of two steps, or NaN. It may run in a child, so it asserts nothing. */
static double train(mgpt_context *context) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .length = TINY_LENGTH, .optimizer.clip_norm = 1};
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    mgpt_step_report report = {.loss = NAN};
    if (create_tiny_gpt(context, WIDTH, 0.1, MGPT_F32, &model) == MGPT_OK &&
        mgpt_trainer_create(model, &options, &trainer) == MGPT_OK &&
        mgpt_trainer_step(trainer, fill_batch(&ids, SEQUENCES, TINY_LENGTH, 1), 1, NULL) == MGPT_OK)
        mgpt_trainer_step(trainer, &ids.batch, 1, &report);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    return report.loss;
}

static double train_in_a_new_context(void) {
    mgpt_context *context = new_context(2);
    const double loss = train(context);
    mgpt_context_destroy(context);
    return loss;
}

static void a_child_trains_in_the_context_of_its_parent(void **state) {
    (void)state;
    mgpt_context *context = new_context(3);
    const double expected = train(context);
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        const bool same = train(context) == expected;
        mgpt_context_destroy(context);
        _exit(same && fabs(train_in_a_new_context() - expected) < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    assert_near(train(context), expected, 0);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    mgpt_context_destroy(context);
}

static void check_thread_setting(const char *setter, const char *getter) {
    void (*set)(int) = NULL;
    int (*get)(void) = NULL;
    *(void **)&set = dlsym(RTLD_DEFAULT, setter);
    *(void **)&get = dlsym(RTLD_DEFAULT, getter);
    if (!set || !get) {
        print_message("skipped: this BLAS has no %s\n", setter);
        skip();
        return;
    }
    set(3);
    const int before = get();
    assert_true(train_in_a_new_context() > 0);
    assert_int_equal(get(), before);
}

static void openblas_keeps_the_hosts_thread_count(void **state) {
    (void)state;
    check_thread_setting("openblas_set_num_threads", "openblas_get_num_threads");
}

static void openmp_keeps_the_hosts_thread_count(void **state) {
    (void)state;
    void (*set_blas)(int) = NULL;
    *(void **)&set_blas = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    if (set_blas) set_blas(2);
    check_thread_setting("omp_set_num_threads", "omp_get_max_threads");
}

static void the_floating_point_mode_is_kept(void **state) {
    (void)state;
    const double expected = train_in_a_new_context();
    fesetround(FE_UPWARD);
    const double loss = train_in_a_new_context();
    /* Arithmetic tells, since fegetround reads the x87's mode and not SSE's. */
    volatile float one = 1, tiny = FLT_MIN;
    const volatile float rounded = one + tiny, subnormal = tiny / 4, restored = subnormal * 4;
    fesetround(FE_TONEAREST);
    assert_true(rounded > 1 && restored == FLT_MIN);
    assert_near(loss, expected, 1e-4);
}

/* Extremes overflow on the way, and a NaN must come back as a status. */
static mgpt_status step_on(mgpt_context *context, float input) {
    mgpt_layer *layers = NULL;
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    assert_ok(mgpt_add_activation(layers, NULL, MGPT_GELU));
    assert_ok(mgpt_add_activation(layers, NULL, MGPT_TANH));
    assert_ok(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = 3}));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {2, 0}}, &model));
    assert_ok(mgpt_trainer_create(model, &(mgpt_trainer_options){.loss = MGPT_CROSS_ENTROPY}, &trainer));
    const mgpt_batch batch = {.inputs = (float[]){input, -input}, .targets = (int32_t[]){1}, .sequences = 1};
    const mgpt_status status = mgpt_trainer_step(trainer, &batch, 1, NULL);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_sequence_destroy(layers);
    return status;
}

#ifndef __GLIBC__ /* Standard C cannot ask for traps. */
#define feenableexcept(traps) (-1)
#define fedisableexcept(traps) (-1)
#endif

static void a_host_may_trap_floating_point_exceptions(void **state) {
    (void)state;
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
    const double expected = train_in_a_new_context();
    feclearexcept(FE_ALL_EXCEPT);
    if (feenableexcept(traps) < 0) {
        print_message("skipped: this CPU or this C library cannot trap\n");
        skip();
    }
    mgpt_context *context = new_context(2);
    const double loss = train(context);
    const mgpt_status extreme = step_on(context, 1e30F), not_a_number = step_on(context, NAN);
    mgpt_context_destroy(context);
    assert_int_equal(fedisableexcept(traps), traps);
    assert_near(loss, expected, 0);
    assert_int_equal(extreme, MGPT_OK);
    assert_int_not_equal(not_a_number, MGPT_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_trains_in_the_context_of_its_parent),
        cmocka_unit_test(openblas_keeps_the_hosts_thread_count),
        cmocka_unit_test(openmp_keeps_the_hosts_thread_count),
        cmocka_unit_test(the_floating_point_mode_is_kept),
        cmocka_unit_test(a_host_may_trap_floating_point_exceptions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
