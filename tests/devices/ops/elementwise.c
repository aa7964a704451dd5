/* Activations, dropout and Adam's update. */
#include "devices/ops/ops.h"

#include <math.h>

/* The gradient goes to a tensor of its own, and then, unless it is wider, over dy. */
static void check_activation(bench *on, mgpt_activation f, matrix x) {
    const size_t width = mgpt_activation_is_gated(f) ? x.cols / 2 : x.cols;
    const matrix y = blank_matrix(on, x.rows, width), dx = blank_matrix(on, x.rows, x.cols);
    const matrix dy = random_matrix(on, x.rows, width, 1);
    FOR_BOTH_SIDES(side) {
        assert_ok(mgpt_activate(QUEUE, f, ON(x), ON(y)));
        assert_ok(mgpt_activate_gradient(QUEUE, f, ON(x), ON(dy), ON(dx)));
        if (width == x.cols) assert_ok(mgpt_activate_gradient(QUEUE, f, ON(x), ON(dy), ON(dy)));
    }
    assert_matrix(on, y, width == x.cols ? 1 : 2);
    assert_matrix(on, dx, 2);
    assert_matrix(on, dy, 2);
}

static void activations_and_their_slopes(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 6);
        const matrix halves = random_matrix(on, shape->rows, 2 * shape->cols, 4);
        for (mgpt_activation f = MGPT_IDENTITY; f <= MGPT_GEGLU; f++) {
            if (x.rows * x.cols <= 1000 || f == MGPT_GELU || f == MGPT_SWIGLU)
                check_activation(on, f, mgpt_activation_is_gated(f) ? halves : x);
        }
    }
}

static void activations_are_finite_at_the_extremes(void **state) {
    bench *on = *state;
    const double sizes[] = {0, 1e-30, 1e-6, 9, 17, 44, 87, 88.5, 89, 104, 709, 710, 746, 1e4, 1e13, 1e30};
    const matrix x = random_matrix(on, 1, 2 * COUNT_OF(sizes), 1);
    for (size_t i = 0; i < x.cols; i++) x.values[i] = i % 2 ? -sizes[i / 2] : sizes[i / 2];
    upload(x);
    const mgpt_activation functions[] = {MGPT_TANH, MGPT_SIGMOID, MGPT_RELU, MGPT_GELU, MGPT_GELU_ERF, MGPT_SWISH};
    for (size_t i = 0; i < COUNT_OF(functions); i++) check_activation(on, functions[i], x);
}

static void activations_keep_a_nan_and_saturate_at_infinity(void **state) {
    bench *on = *state;
    const matrix x = blank_matrix(on, 1, 3), y = random_matrix(on, 1, 3, 1);
    x.values[1] = INFINITY;
    x.values[2] = -INFINITY;
    upload(x);
    for (mgpt_activation f = MGPT_IDENTITY; f <= MGPT_SWISH; f++) {
        assert_ok(mgpt_activate(on->queue, f, x.tensor, y.tensor));
        download(y);
        if (!isnan(y.values[0])) fail_test("%s hides a NaN", mgpt_activation_names[f - 1]);
        if (f != MGPT_TANH && f != MGPT_SIGMOID) continue;
        assert_near(y.values[1], 1, on->tolerance);
        assert_near(y.values[2], f == MGPT_TANH ? -1 : 0, on->tolerance);
    }
}

static matrix dropped(bench *on, matrix x, double probability, mgpt_noise noise) {
    const matrix y = blank_matrix(on, x.rows, x.cols);
    assert_ok(mgpt_drop(on->queue, probability, noise, x.tensor, y.tensor));
    download(y);
    return y;
}

static void dropout_zeroes_its_share_and_scales_the_rest(void **state) {
    bench *on = *state;
    const matrix x = random_matrix(on, 201, 203, 1);
    const matrix y = dropped(on, x, 0.25, (mgpt_noise){7, 0}), other = dropped(on, x, 0.25, (mgpt_noise){8, 0});
    double zeros = 0, in_both = 0, also_below = 0, also_beside = 0;
    FOR_EACH_ELEMENT(y, row, col) {
        if (AT(y, row, col) != 0) {
            AT(y, row, col) = AT(x, row, col) / 0.75;
            continue;
        }
        zeros++;
        in_both += AT(other, row, col) == 0;
        also_below += AT(y, (row + 1) % y.rows, col) == 0;
        also_beside += AT(y, row, (col + 1) % y.cols) == 0;
    }
    assert_matrix(on, y, 1);
    assert_near(zeros / (double)(y.rows * y.cols), 0.25, 0.01);
    assert_near(in_both / zeros, 0.25, 0.02);
    assert_near(also_below / zeros, 0.25, 0.02);
    assert_near(also_beside / zeros, 0.25, 0.02);
}

/* The reference is given the rows one at a time. */
static void dropout_masks_depend_on_key_and_row_alone(void **state) {
    bench *on = *state;
    const uint64_t key = UINT64_MAX - 5, first_row = 5000000000;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 1);
        const matrix y = dropped(on, x, 0.5, (mgpt_noise){key, first_row});
        for (size_t row = 0; row < x.rows; row++) {
            assert_ok(mgpt_drop(on->reference_queue, 0.5, (mgpt_noise){key, first_row + row},
                                mgpt_rows(x.exact, row, 1), mgpt_rows(y.exact, row, 1)));
        }
        assert_matrix(on, y, 1);
    }
}

static void adam_moves_the_weight_and_clears_the_gradient(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t rows = shape->rows, cols = shape->cols;
        const matrix weight = dense_matrix(on, rows, cols, 1), gradient = dense_matrix(on, rows, cols, 1);
        const matrix mean = dense_matrix(on, rows, cols, 1), square = dense_matrix(on, rows, cols, 1);
        for (size_t i = 0; i < rows * cols; i++) square.values[i] += 1.5;
        /* A weight that has never had a gradient must not become 0/0. */
        gradient.values[0] = mean.values[0] = square.values[0] = 0;
        upload(gradient), upload(mean), upload(square);

        FOR_BOTH_SIDES(side) {
            const mgpt_adam_update update = {ON(weight), ON(gradient), ON(mean), ON(square), 0.5,
                                             0.9,        0.95,         0.01,     0.3,        0.98};
            assert_ok(mgpt_apply_adam(QUEUE, &update));
        }
        assert_matrix(on, weight, 1);
        assert_matrix(on, mean, 1);
        assert_matrix(on, square, 1);
        assert_matrix(on, gradient, 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(activations_and_their_slopes),
    cmocka_unit_test(activations_are_finite_at_the_extremes),
    cmocka_unit_test(activations_keep_a_nan_and_saturate_at_infinity),
    cmocka_unit_test(dropout_zeroes_its_share_and_scales_the_rest),
    cmocka_unit_test(dropout_masks_depend_on_key_and_row_alone),
    cmocka_unit_test(adam_moves_the_weight_and_clears_the_gradient),
};

const op_tests elementwise_tests = {tests, COUNT_OF(tests)};
