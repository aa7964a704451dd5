/* What goes wrong on a device gives a status and its cause, and leaks nothing. */
#define _GNU_SOURCE /* feenableexcept */
#include "devices/opencl/twins.h"
#include "support/allocator.h"

#include <fenv.h>
#include <string.h>

enum { DEVICE_MEMORY = 64000000, THREADS = 4 };

/* This is the first test, since a build that succeeds is kept. */
static void a_failed_build_shows_the_log_and_can_be_tried_again(void **state) {
    (void)state;
    const mgpt_context_options options = opencl_options();
    mgpt_context *context = NULL;
    spy.build_options = "-DSIDE=nonsense";
    assert_fails(mgpt_context_create(&options, &context), MGPT_ERROR_DEVICE, "did not build");
    assert_non_null(strstr(mgpt_last_error(), "nonsense"));
    spy = (driver_spy){.memory = DEVICE_MEMORY};
    assert_ok(mgpt_context_create(&options, &context));
    mgpt_context_destroy(context);
}

static void an_index_past_the_last_device_is_refused(void **state) {
    (void)state;
    mgpt_context_options options = opencl_options();
    mgpt_context *context = NULL;
    mgpt_opencl_info info;
    assert_ok(mgpt_opencl_count(&options.device_index));
    assert_fails(mgpt_context_create(&options, &context), MGPT_ERROR_ARGUMENT, "there is no OpenCL device");
    assert_fails(mgpt_opencl_get_info(options.device_index, &info), MGPT_ERROR_ARGUMENT, "numbered from 0");
}

static void more_than_the_device_holds_is_refused_with_both_figures(void **state) {
    mgpt_context *context = ((twins *)*state)->contexts[OPENCL];
    mgpt_tensor first, second;
    assert_fails(mgpt_tensor_create(context, MGPT_F32, 1000000, 1000000, &first), MGPT_ERROR_MEMORY,
                 "4000000 MB of device memory in one buffer");
    assert_ok(mgpt_tensor_create(context, MGPT_F32, 1000, 10000, &first));
    assert_fails(mgpt_tensor_create(context, MGPT_F32, 1000, 10000, &second), MGPT_ERROR_MEMORY,
                 "has 64 MB, with 40 in use");
    mgpt_buffer_destroy(first.buffer);
    assert_ok(mgpt_tensor_create(context, MGPT_F32, 1000, 10000, &second));
    mgpt_buffer_destroy(second.buffer);
}

static mgpt_status predict(mgpt_model *model, float outputs[TINY_LENGTH * TINY_VOCABULARY]) {
    mgpt_run *run = NULL;
    id_batch ids;
    MGPT_TRY(mgpt_run_create(model, &(mgpt_run_options){.length = TINY_LENGTH}, &run));
    const mgpt_status status = mgpt_predict(run, fill_batch(&ids, 1, TINY_LENGTH, 1), outputs);
    mgpt_run_destroy(run);
    return status;
}

static void float64_is_refused(void **state) {
    twins *pair = *state;
    pair->models[OPENCL] = tiny_gpt(pair->contexts[OPENCL], 8, 0, MGPT_F64);
    assert_fails(predict(pair->models[OPENCL], NULL), MGPT_ERROR_UNSUPPORTED, "float64");
}

static mgpt_status train_a_step(mgpt_context *context, void *user) {
    (void)user;
    const mgpt_gpt_options gpt = {.vocabulary = TINY_VOCABULARY, .context = TINY_LENGTH, .width = 8, .blocks = 1};
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .sequences = 8, .length = TINY_LENGTH};
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    id_batch ids;
    mgpt_status status = mgpt_gpt_create(context, &gpt, NULL, &model);
    if (status == MGPT_OK) status = mgpt_trainer_create(model, &options, &trainer);
    if (status == MGPT_OK) status = mgpt_trainer_step(trainer, fill_batch(&ids, 8, TINY_LENGTH, 1), 1, NULL);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    return status;
}

static void each_host_allocation_may_fail(void **state) {
    (void)state;
    const mgpt_context_options options = opencl_options();
    spy = (driver_spy){.uploads = 0};
    assert_true(fail_each_allocation(&options, train_a_step, NULL) > 10);
    assert_int_equal(spy.buffers_released, spy.buffers_made);
}

static void each_device_allocation_and_each_launch_may_fail(void **state) {
    mgpt_context *context = ((twins *)*state)->contexts[OPENCL];
    spy = (driver_spy){.uploads = 0};
    assert_ok(train_a_step(context, NULL));
    const size_t buffers = spy.buffers_made, launches = spy.launches;
    assert_true(buffers > 5 && launches > 20);
    for (size_t i = 1; i <= buffers; i++) {
        spy = (driver_spy){.failing_buffer = i};
        assert_fails(train_a_step(context, NULL), MGPT_ERROR_MEMORY, "the device is out of memory");
        assert_int_equal(spy.buffers_released, spy.buffers_made);
    }
    for (size_t i = 1; i <= launches; i++) {
        spy = (driver_spy){.failing_launch = i};
        assert_fails(train_a_step(context, NULL), MGPT_ERROR_DEVICE, "OpenCL failed to");
        assert_int_equal(spy.buffers_released, spy.buffers_made);
    }
    spy = (driver_spy){.uploads = 0};
}

static void a_nan_moves_no_weight_even_where_the_host_traps(void **state) {
    twins *pair = *state;
    mgpt_model *model = pair->models[OPENCL] = tiny_gpt(pair->contexts[OPENCL], 8, 0, MGPT_F32);
    const float huge[8] = {3e38F, -3e38F, 3e38F, -3e38F, 3e38F, -3e38F, 3e38F, -3e38F};
    assert_ok(mgpt_model_write(model, parameter_named(model, "norm.gain"), MGPT_F32, huge));
    const numbers before = all_weights(model);
    mgpt_trainer *trainer = NULL;
    id_batch ids;
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .length = TINY_LENGTH};
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
#ifdef __GLIBC__
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
    const int traps = fegetexcept();
#endif
    const mgpt_status status = mgpt_trainer_step(trainer, fill_batch(&ids, 2, TINY_LENGTH, 1), 1, NULL);
#ifdef __GLIBC__
    assert_int_equal(fedisableexcept(FE_ALL_EXCEPT), traps);
#endif
    assert_fails(status, MGPT_ERROR_NUMERIC, "the step changed no weight");
    assert_near(distance(before, all_weights(model)), 0, 0);
    mgpt_trainer_destroy(trainer);
}

typedef struct shared_model {
    mgpt_model *model;
    float outputs[THREADS + 1][TINY_LENGTH * TINY_VOCABULARY];
} shared_model;

static mgpt_status predict_often(void *user, size_t index) {
    shared_model *shared = user;
    for (size_t i = 0; i < 10; i++) MGPT_TRY(predict(shared->model, shared->outputs[index]));
    return MGPT_OK;
}

static void threads_share_a_model(void **state) {
    twins *pair = *state;
    shared_model shared = {.model = pair->models[OPENCL] = tiny_gpt(pair->contexts[OPENCL], 8, 0, MGPT_F32)};
    mgpt_context *threads = new_context(THREADS);
    assert_ok(predict(shared.model, shared.outputs[THREADS]));
    assert_ok(mgpt_parallel(threads, THREADS, predict_often, &shared));
    for (size_t i = 0; i < THREADS; i++)
        assert_memory_equal(shared.outputs[i], shared.outputs[THREADS], sizeof *shared.outputs);
    mgpt_context_destroy(threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_build_shows_the_log_and_can_be_tried_again),
        cmocka_unit_test(an_index_past_the_last_device_is_refused),
        twins_test(more_than_the_device_holds_is_refused_with_both_figures),
        twins_test(float64_is_refused),
        cmocka_unit_test(each_host_allocation_may_fail),
        twins_test(each_device_allocation_and_each_launch_may_fail),
        twins_test(a_nan_moves_no_weight_even_where_the_host_traps),
        twins_test(threads_share_a_model),
    };
    require_a_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
