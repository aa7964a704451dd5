/* Tensors, and the checks that every operation makes before a device sees it. */
#include "support/tensors.h"

#include <math.h>

#define assert_refused(call) assert_fails(call, MGPT_ERROR_ARGUMENT, " ")

static int open_bench(void **state) {
    static bench on;
    bench_open(&on, "the CPU", &(mgpt_context_options){.threads = 1}, MGPT_F32);
    *state = &on;
    return 0;
}

static int close_bench(void **state) {
    bench_close(*state);
    return 0;
}

static mgpt_tensor some(bench *on, size_t rows, size_t cols) { return dense_matrix(on, rows, cols, 1).tensor; }

static void a_new_tensor_is_zero_and_its_windows_share_it(void **state) {
    bench *on = *state;
    mgpt_tensor tensor;
    assert_ok(mgpt_tensor_create(on->context, MGPT_F32, 3, 4, &tensor));
    assert_ok(mgpt_tensor_write(mgpt_cols(mgpt_rows(tensor, 1, 2), 1, 2), (float[]){1, 2, 3, 4}));
    assert_ok(mgpt_tensor_write(mgpt_carve(tensor, 11, 1, 1), (float[]){5}));

    mgpt_view view;
    assert_ok(mgpt_map(mgpt_cols(tensor, 2, 2), MGPT_READ_WRITE, &view));
    mgpt_set(view, 0, 1, 10 * mgpt_get(view, 2, 0));
    assert_ok(mgpt_unmap(view));

    const float expected[] = {0, 0, 0, 40, 0, 1, 2, 0, 0, 3, 4, 5};
    float actual[12];
    assert_ok(mgpt_tensor_read(tensor, actual));
    assert_memory_equal(actual, expected, sizeof expected);
    mgpt_buffer_destroy(tensor.buffer);
}

static void sizes_that_overflow_are_refused(void **state) {
    bench *on = *state;
    mgpt_tensor tensor;
    assert_int_not_equal(mgpt_tensor_create(on->context, MGPT_F32, SIZE_MAX / 2 + 2, 2, &tensor), MGPT_OK);
    assert_int_not_equal(mgpt_tensor_create(on->context, MGPT_F64, 1 << 30, 1 << 30, &tensor), MGPT_OK);
}

static void a_window_past_the_buffer_is_refused(void **state) {
    bench *on = *state;
    const mgpt_tensor beyond = mgpt_rows(some(on, 20, 30), 10, 20);
    float values[20 * 30] = {0};
    mgpt_view view;
    assert_refused(mgpt_tensor_read(beyond, values));
    assert_refused(mgpt_tensor_write(beyond, values));
    assert_refused(mgpt_map(beyond, MGPT_READ, &view));
    assert_refused(mgpt_clear(on->queue, beyond));
    assert_refused(mgpt_tensor_read(mgpt_absent(), values));
}

static void an_absent_result_costs_nothing(void **state) {
    bench *on = *state;
    const matrix x = random_matrix(on, 2, 2, 1);
    const mgpt_tensor none = mgpt_absent();
    const mgpt_normalization norm = {.x = x.tensor, .statistics = some(on, 2, 2), .groups = 1};
    assert_ok(mgpt_matmul_add(on->queue, x.tensor, x.tensor, none));
    assert_ok(mgpt_copy(on->queue, x.tensor, none));
    assert_ok(mgpt_clear(on->queue, none));
    assert_ok(mgpt_add_row_sums(on->queue, x.tensor, none));
    assert_ok(mgpt_activate_gradient(on->queue, MGPT_TANH, x.tensor, x.tensor, none));
    assert_ok(mgpt_drop(on->queue, 0.5, (mgpt_noise){0}, x.tensor, none));
    assert_ok(mgpt_normalize_gradient(on->queue, &norm, x.tensor, none));
    assert_ok(mgpt_add_gain_gradient(on->queue, &norm, x.tensor, none));
    assert_ok(mgpt_scatter_add(on->queue, random_ids(on, 2, 1, 2).tensor, x.tensor, none));
    assert_matrix(on, x, 0);
}

static void row_operations_check_their_shapes(void **state) {
    bench *on = *state;
    mgpt_queue *queue = on->queue;
    const matrix result = random_matrix(on, 4, 6, 1);
    const mgpt_tensor y = result.tensor, x = some(on, 4, 6), narrow = some(on, 4, 5), low = some(on, 3, 6);
    const mgpt_tensor ids = random_ids(on, 4, 6, 3).tensor;
    double sum = 0;
    assert_refused(mgpt_matmul(queue, narrow, low, y));
    assert_refused(mgpt_matmul(queue, some(on, 4, 3), some(on, 3, 5), y));
    assert_refused(mgpt_multiply(queue, &(mgpt_product){some(on, 4, 3), low, y, some(on, 1, 5), .alpha = 1}));
    assert_refused(mgpt_copy(queue, narrow, y));
    assert_refused(mgpt_copy(queue, mgpt_absent(), y));
    assert_refused(mgpt_copy(queue, mgpt_transposed(some(on, 6, 4)), y));
    assert_refused(mgpt_add(queue, x, ids, y));
    assert_refused(mgpt_add(queue, x, narrow, y));
    assert_refused(mgpt_add_row_sums(queue, narrow, y));
    assert_refused(mgpt_collect(queue, mgpt_rows(y, 0, 1), (mgpt_tensor[]){some(on, 1, 5)}, 1, &sum));
    assert_refused(mgpt_activate(queue, MGPT_SWIGLU, x, y));
    assert_refused(mgpt_activate(queue, (mgpt_activation)99, x, y));
    assert_refused(mgpt_activate_gradient(queue, MGPT_TANH, x, low, y));
    assert_refused(mgpt_drop(queue, 1, (mgpt_noise){0}, x, y));
    assert_refused(mgpt_drop(queue, NAN, (mgpt_noise){0}, x, y));
    assert_refused(mgpt_gather(queue, low, ids, y));
    assert_refused(mgpt_scatter_add(queue, ids, x, y));
    assert_refused(mgpt_score(queue, MGPT_CROSS_ENTROPY, x, x, some(on, 4, 1), y));
    assert_refused(mgpt_score(queue, MGPT_MSE, x, narrow, some(on, 4, 1), y));
    assert_refused(mgpt_score(queue, (mgpt_loss)0, x, x, some(on, 4, 1), y));
    assert_refused(mgpt_apply_adam(queue, &(mgpt_adam_update){.weight = x, .gradient = x, .mean = low, .square = x}));
    assert_matrix(on, result, 0);
}

static void norms_and_attention_check_their_shapes(void **state) {
    bench *on = *state;
    mgpt_queue *queue = on->queue;
    const matrix result = random_matrix(on, 4, 6, 1);
    const mgpt_tensor y = result.tensor, x = some(on, 4, 6), narrow = some(on, 4, 4), pairs = some(on, 4, 2);
    assert_refused(mgpt_normalize(queue, &(mgpt_normalization){.x = x, .statistics = pairs, .groups = 0}, y));
    assert_refused(mgpt_normalize(queue, &(mgpt_normalization){.x = x, .statistics = pairs, .groups = 2}, y));
    assert_refused(mgpt_normalize(queue, &(mgpt_normalization){.x = x, .statistics = some(on, 4, 8), .groups = 4}, y));
    assert_refused(mgpt_rotate(queue, &(mgpt_rotation){{2, 2, NULL}, .head_size = 3, .base = 100}, x, y));
    assert_refused(mgpt_rotate(queue, &(mgpt_rotation){{2, 3, NULL}, .head_size = 2, .base = 100}, x, y));

    mgpt_attention attention = {{2, 2, NULL}, x, y, narrow, narrow, some(on, 4, 3), .head_size = 2};
    assert_refused(mgpt_attend(queue, &attention));
    attention.k = attention.v = pairs;
    assert_refused(mgpt_attend_gradient(queue, &attention, x, y, narrow, narrow));
    attention.head_size = 0;
    assert_refused(mgpt_attend(queue, &attention));
    assert_matrix(on, result, 0);
}

#define bench_test(name) cmocka_unit_test_setup_teardown(name, open_bench, close_bench)

int main(void) {
    const struct CMUnitTest tests[] = {
        bench_test(a_new_tensor_is_zero_and_its_windows_share_it),
        bench_test(sizes_that_overflow_are_refused),
        bench_test(a_window_past_the_buffer_is_refused),
        bench_test(an_absent_result_costs_nothing),
        bench_test(row_operations_check_their_shapes),
        bench_test(norms_and_attention_check_their_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
