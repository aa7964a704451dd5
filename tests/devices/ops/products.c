/* Matrix products of real operands. */
#include "devices/ops/ops.h"

#include <math.h>
#include <minigpt/device.h>

typedef struct product_shape {
    size_t m, n, k;
} product_shape;

static const product_shape product_shapes[] = {
    {1, 1, 1},     {1, 7, 5},      {1, 131, 67},   {5, 1, 9},      {4, 6, 1},     {2, 3, 4},
    {7, 17, 9},    {33, 65, 31},   {96, 64, 32},   {101, 131, 70}, {3, 300, 270}, {610, 17, 33},
    {20, 19, 800}, {15, 35, 1100}, {37, 45, 1571}, {311, 5, 767},
};

/* A (rows, cols) operand, stored as its transpose if asked. */
static matrix operand(bench *on, size_t rows, size_t cols, bool transposed, double scale) {
    return transposed ? random_matrix(on, cols, rows, scale) : random_matrix(on, rows, cols, scale);
}

static mgpt_tensor turned(mgpt_tensor x, bool transposed) { return transposed ? mgpt_transposed(x) : x; }

static void check_product(bench *on, product_shape shape, bool turn_a, bool turn_b, double beta, bool has_bias) {
    const double alpha = has_bias ? 1 : -0.75;
    const matrix a = operand(on, shape.m, shape.k, turn_a, 1);
    const matrix b = operand(on, shape.k, shape.n, turn_b, 1 / sqrt((double)shape.k));
    const matrix c = beta == 0 ? blank_matrix(on, shape.m, shape.n) : random_matrix(on, shape.m, shape.n, 1);
    const matrix bias = random_matrix(on, 1, shape.n, 1);
    if (on->queue->precision == MGPT_PRECISION_BF16) round_values(a, MGPT_BF16), round_values(b, MGPT_BF16);
    FOR_BOTH_SIDES(side) {
        assert_ok(mgpt_multiply(QUEUE, &(mgpt_product){.a = turned(ON(a), turn_a),
                                                       .b = turned(ON(b), turn_b),
                                                       .c = ON(c),
                                                       .bias = has_bias ? ON(bias) : mgpt_absent(),
                                                       .alpha = alpha,
                                                       .beta = beta}));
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

static void mixed_precision_rounds_both_operands_and_nothing_else(void **state) {
    bench *on = *state;
    require_host_float32(on);
    assert_ok(mgpt_queue_set_precision(on->queue, MGPT_PRECISION_BF16));
    for (size_t i = 0; i < COUNT_OF(product_shapes); i++)
        for (int form = 0; form < 4; form++) check_product(on, product_shapes[i], form & 1, form & 2, form % 3, i % 2);
}

static void a_product_may_overrule_its_queue(void **state) {
    bench *on = *state;
    assert_ok(mgpt_queue_set_precision(on->queue, MGPT_PRECISION_BF16));
    const matrix a = random_matrix(on, 7, 9, 1), b = random_matrix(on, 9, 5, 1), c = blank_matrix(on, 7, 5);
    FOR_BOTH_SIDES(side) {
        assert_ok(
            mgpt_multiply(QUEUE, &(mgpt_product){ON(a), ON(b), ON(c), .alpha = 1, .precision = MGPT_PRECISION_F32}));
    }
    assert_matrix(on, c, 2);
    assert_fails(mgpt_queue_set_precision(on->queue, (mgpt_precision)9), MGPT_ERROR_ARGUMENT, "precision 9");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(multiply_in_every_form),
    cmocka_unit_test(matmul_overwrites_and_matmul_add_adds),
    cmocka_unit_test(mixed_precision_rounds_both_operands_and_nothing_else),
    cmocka_unit_test(a_product_may_overrule_its_queue),
};

const op_tests product_tests = {tests, COUNT_OF(tests)};
