/* Matrix products, and the sums and copies of rows. */
#include "devices/ops/ops.h"

#include <math.h>
#include <minigpt/device.h>
#include <stdlib.h>

typedef struct product_shape {
    size_t m, n, k;
} product_shape;

static const product_shape product_shapes[] = {
    {1, 1, 1},    {1, 7, 5},    {1, 131, 67},   {5, 1, 9},     {4, 6, 1},     {2, 3, 4},     {7, 17, 9},
    {33, 65, 31}, {96, 64, 32}, {101, 131, 70}, {3, 300, 270}, {610, 17, 33}, {20, 19, 800},
};

/* A (rows, cols) operand, stored as its transpose if asked. */
static matrix operand(bench *on, size_t rows, size_t cols, bool transposed, double scale) {
    return transposed ? random_matrix(on, cols, rows, scale) : random_matrix(on, rows, cols, scale);
}

static double element(matrix m, bool transposed, size_t row, size_t col) {
    return transposed ? AT(m, col, row) : AT(m, row, col);
}

static void check_product(bench *on, product_shape shape, bool turn_a, bool turn_b, double beta, bool has_bias) {
    const double alpha = has_bias ? 1 : -0.75;
    const matrix a = operand(on, shape.m, shape.k, turn_a, 1);
    const matrix b = operand(on, shape.k, shape.n, turn_b, 1 / sqrt((double)shape.k));
    const matrix c = beta == 0 ? blank_matrix(on, shape.m, shape.n) : random_matrix(on, shape.m, shape.n, 1);
    const matrix bias = random_matrix(on, 1, shape.n, 1);
    const mgpt_product product = {.a = turn_a ? mgpt_transposed(a.tensor) : a.tensor,
                                  .b = turn_b ? mgpt_transposed(b.tensor) : b.tensor,
                                  .c = c.tensor,
                                  .bias = has_bias ? bias.tensor : mgpt_absent(),
                                  .alpha = alpha,
                                  .beta = beta};
    assert_ok(mgpt_multiply(on->queue, &product));

    FOR_EACH_ELEMENT(c, row, col) {
        double sum = 0;
        for (size_t i = 0; i < shape.k; i++) sum += element(a, turn_a, row, i) * element(b, turn_b, i, col);
        AT(c, row, col) = alpha * sum + (beta == 0 ? 0 : beta * AT(c, row, col)) + (has_bias ? AT(bias, 0, col) : 0);
    }
    assert_matrix(on, c, 2);
    bench_clear(on);
}

static void multiply_in_every_form(void **state) {
    for (size_t i = 0; i < COUNT_OF(product_shapes); i++) {
        for (int form = 0; form < 4; form++) {
            check_product(*state, product_shapes[i], form & 1, form & 2, 0, i % 2);
            check_product(*state, product_shapes[i], form & 1, form & 2, i % 3 ? 1 : 0.5, !(i % 2));
        }
    }
}

static void matmul_overwrites_and_matmul_add_adds(void **state) {
    bench *on = *state;
    const matrix a = random_matrix(on, 3, 1, 1), b = random_matrix(on, 1, 5, 1), c = blank_matrix(on, 3, 5);
    assert_ok(mgpt_matmul(on->queue, a.tensor, b.tensor, c.tensor));
    assert_ok(mgpt_matmul_add(on->queue, a.tensor, b.tensor, c.tensor));
    FOR_EACH_ELEMENT(c, row, col) AT(c, row, col) = 2 * AT(a, row, 0) * AT(b, 0, col);
    assert_matrix(on, c, 1);
}

/* Stores `weights` in few bits, and leaves in its values what those bits mean. */
static mgpt_tensor narrowed(bench *on, matrix weights, mgpt_dtype dtype) {
    const size_t count = weights.rows * weights.cols;
    void *bytes = checked_calloc(mgpt_dtype_bytes(dtype, count), 1);
    mgpt_tensor tensor;
    assert_ok(mgpt_convert(MGPT_F64, weights.values, dtype, bytes, count));
    assert_ok(mgpt_convert(dtype, bytes, MGPT_F64, weights.values, count));
    assert_ok(mgpt_tensor_create(on->context, dtype, weights.rows, weights.cols, &tensor));
    assert_ok(mgpt_tensor_write(tensor, bytes));
    free(bytes);
    return tensor;
}

static void check_narrow_weights(bench *on, mgpt_dtype dtype, product_shape shape) {
    const matrix x = random_matrix(on, shape.m, shape.k, 1), y = blank_matrix(on, shape.m, shape.n);
    const matrix weights = dense_matrix(on, shape.n, shape.k, 1 / sqrt((double)shape.k));
    const matrix bias = random_matrix(on, 1, shape.n, 1);
    const matrix ids = random_ids(on, shape.m, 1, shape.n), found = blank_matrix(on, shape.m, shape.k);
    const matrix dy = random_matrix(on, shape.m, shape.n, 1), dx = blank_matrix(on, shape.m, shape.k);
    const mgpt_tensor narrow = narrowed(on, weights, dtype);
    const mgpt_product product = {x.tensor, mgpt_transposed(narrow), y.tensor, bias.tensor, .alpha = 1};
    const mgpt_status status = mgpt_multiply(on->queue, &product);
    if (dtype == MGPT_Q8_0 && !on->queue->type->runs_on_host) {
        assert_fails(status, MGPT_ERROR_UNSUPPORTED, "8-bit");
        assert_fails(mgpt_gather(on->queue, narrow, ids.tensor, found.tensor), MGPT_ERROR_UNSUPPORTED, "8-bit");
        mgpt_buffer_destroy(narrow.buffer);
        bench_clear(on);
        return;
    }
    assert_ok(status);
    assert_ok(mgpt_gather(on->queue, narrow, ids.tensor, found.tensor));
    assert_ok(mgpt_matmul(on->queue, dy.tensor, narrow, dx.tensor));

    FOR_EACH_ELEMENT(y, row, col) {
        AT(y, row, col) = AT(bias, 0, col);
        for (size_t i = 0; i < shape.k; i++) AT(y, row, col) += AT(x, row, i) * AT(weights, col, i);
    }
    FOR_EACH_ELEMENT(found, row, col) AT(found, row, col) = AT(weights, (size_t)AT(ids, row, 0), col);
    FOR_EACH_ELEMENT(dx, row, col) {
        AT(dx, row, col) = 0;
        for (size_t i = 0; i < shape.n; i++) AT(dx, row, col) += AT(dy, row, i) * AT(weights, i, col);
    }
    assert_matrix(on, dx, 2);
    /* Against 8-bit weights a device may round x to 8 bits too. */
    assert_matrix(on, y, dtype == MGPT_Q8_0 ? 1e-2 / on->tolerance : 2);
    assert_matrix(on, found, 1);
    mgpt_buffer_destroy(narrow.buffer);
    bench_clear(on);
}

static void multiply_and_gather_read_narrow_weights(void **state) {
    bench *on = *state;
    if (on->dtype == MGPT_F64) {
        print_message("skipped: 8- and 16-bit weights are for float32 models\n");
        skip();
    }
    const product_shape shapes[] = {{1, 1, 32},    {1, 7, 96},    {2, 33, 64},   {5, 9, 160},
                                    {1, 701, 288}, {37, 131, 96}, {19, 260, 288}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const product_shape ragged = {shapes[i].m, shapes[i].n, shapes[i].k - 3 * i};
        check_narrow_weights(on, MGPT_BF16, ragged);
        check_narrow_weights(on, MGPT_Q8_0, shapes[i]);
    }
}

static void combine_repeats_the_rows_of_b(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix a = random_matrix(on, 2 * shape->rows, shape->cols, 1);
        const matrix b = random_matrix(on, shape->rows, shape->cols, 1), y = blank_matrix(on, a.rows, a.cols);
        assert_ok(mgpt_combine(on->queue, 0.5, a.tensor, -3, b.tensor, y.tensor));
        FOR_EACH_ELEMENT(y, row, col) AT(y, row, col) = 0.5 * AT(a, row, col) - 3 * AT(b, row % b.rows, col);
        assert_matrix(on, y, 1);

        assert_ok(mgpt_add(on->queue, y.tensor, mgpt_rows(b.tensor, 0, 1), y.tensor));
        assert_ok(mgpt_combine(on->queue, 2, y.tensor, 1, mgpt_absent(), y.tensor));
        FOR_EACH_ELEMENT(y, row, col) AT(y, row, col) = 2 * (AT(y, row, col) + AT(b, 0, col));
        assert_matrix(on, y, 2);
    }
}

static void copy_and_clear_overwrite(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 1);
        const matrix copy = blank_matrix(on, x.rows, x.cols), zeros = blank_matrix(on, x.rows, x.cols);
        assert_ok(mgpt_copy(on->queue, x.tensor, copy.tensor));
        assert_ok(mgpt_clear(on->queue, zeros.tensor));
        FOR_EACH_ELEMENT(x, row, col) AT(copy, row, col) = AT(x, row, col), AT(zeros, row, col) = 0;
        assert_matrix(on, copy, 0);
        assert_matrix(on, zeros, 0);
    }
}

static void row_sums_add_to_what_is_there(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        for (size_t period = 1; period <= 3; period += 2) {
            const matrix x = random_matrix(on, period * shape->rows, shape->cols, 1 / sqrt((double)shape->rows));
            const matrix sums = random_matrix(on, period, x.cols, 1);
            assert_ok(mgpt_add_row_sums(on->queue, x.tensor, sums.tensor));
            FOR_EACH_ELEMENT(x, row, col) AT(sums, row % period, col) += AT(x, row, col);
            assert_matrix(on, sums, 2);
        }
    }
}

static void collect_sums_clears_and_measures(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t size = shape->rows * shape->cols, count = size % 3;
        const matrix total = dense_matrix(on, 1, size, 1);
        const matrix others[] = {dense_matrix(on, 1, size, 1), dense_matrix(on, 1, size, 1)};
        const mgpt_tensor tensors[] = {others[0].tensor, others[1].tensor};
        double actual = -1, expected = 0;
        assert_ok(mgpt_collect(on->queue, total.tensor, tensors, count, &actual));
        for (size_t i = 0; i < size; i++) {
            for (size_t other = 0; other < count; other++) {
                total.values[i] += others[other].values[i];
                others[other].values[i] = 0;
            }
            expected += total.values[i] * total.values[i];
        }
        assert_matrix(on, total, 1);
        assert_matrix(on, others[0], 0);
        assert_matrix(on, others[1], 0);
        assert_near(actual, expected, 5 * on->tolerance * fmax(1, expected));
    }
}

static void collect_shows_a_nan_or_an_infinity_anywhere(void **state) {
    bench *on = *state;
    for (size_t at = 0; at < 37; at++, bench_clear(on)) {
        const matrix total = dense_matrix(on, 1, 37, 1);
        total.values[at] = at % 2 ? NAN : -INFINITY;
        upload(total);
        double sum = 0;
        assert_ok(mgpt_collect(on->queue, total.tensor, NULL, 0, &sum));
        assert_false(isfinite(sum));
    }
}

static void gather_sets_rows_side_by_side(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t width = shape->cols;
        const matrix table = random_matrix(on, 5, width, 1), ids = random_ids(on, shape->rows, 2, table.rows);
        const matrix y = blank_matrix(on, ids.rows, 2 * width);
        assert_ok(mgpt_gather(on->queue, table.tensor, ids.tensor, y.tensor));
        FOR_EACH_ELEMENT(y, row, col) AT(y, row, col) = AT(table, (size_t)AT(ids, row, col / width), col % width);
        assert_matrix(on, y, 0);
    }
}

static void scatter_sums_the_gradients_of_repeated_ids(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t width = shape->cols;
        const matrix dtable = random_matrix(on, 3, width, 1), ids = random_ids(on, shape->rows, 4, dtable.rows);
        const matrix dy = random_matrix(on, ids.rows, 4 * width, 1 / sqrt((double)ids.rows));
        assert_ok(mgpt_scatter_add(on->queue, ids.tensor, dy.tensor, dtable.tensor));
        FOR_EACH_ELEMENT(dy, row, col) AT(dtable, (size_t)AT(ids, row, col / width), col % width) += AT(dy, row, col);
        assert_matrix(on, dtable, 2);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(multiply_in_every_form),
    cmocka_unit_test(matmul_overwrites_and_matmul_add_adds),
    cmocka_unit_test(multiply_and_gather_read_narrow_weights),
    cmocka_unit_test(combine_repeats_the_rows_of_b),
    cmocka_unit_test(copy_and_clear_overwrite),
    cmocka_unit_test(row_sums_add_to_what_is_there),
    cmocka_unit_test(collect_sums_clears_and_measures),
    cmocka_unit_test(collect_shows_a_nan_or_an_infinity_anywhere),
    cmocka_unit_test(gather_sets_rows_side_by_side),
    cmocka_unit_test(scatter_sums_the_gradients_of_repeated_ids),
};

const op_tests product_tests = {tests, COUNT_OF(tests)};
