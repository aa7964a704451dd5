/* Activations, dropout and Adam's update. */
#include "devices/ops/ops.h"

#include <math.h>

typedef struct curve {
    double value, slope;
} curve;

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static curve activation_at(mgpt_activation f, double x) {
    const double s = sigmoid(x), root_2_over_pi = sqrt(2 / acos(-1));
    const double t = tanh(root_2_over_pi * (x + 0.044715 * x * x * x));
    switch (f) {
    case MGPT_TANH: return (curve){tanh(x), 1 - tanh(x) * tanh(x)};
    case MGPT_SIGMOID: return (curve){s, s * (1 - s)};
    case MGPT_RELU: return (curve){fmax(x, 0), x > 0};
    case MGPT_RELU_SQUARED: return (curve){fmax(x, 0) * x, 2 * fmax(x, 0)};
    case MGPT_GELU:
        return (curve){x * (1 + t) / 2, (1 + t) / 2 + x * (1 - t * t) * root_2_over_pi * (1 + 0.134145 * x * x) / 2};
    case MGPT_SWISH: return (curve){x * s, s + x * s * (1 - s)};
    default: return (curve){x, 1};
    }
}

static void check_activation(bench *on, mgpt_activation f, matrix x) {
    const matrix y = blank_matrix(on, x.rows, x.cols), dx = blank_matrix(on, x.rows, x.cols);
    const matrix dy = random_matrix(on, x.rows, x.cols, 1);
    assert_ok(mgpt_activate(on->queue, f, x.tensor, y.tensor));
    assert_ok(mgpt_activate_gradient(on->queue, f, x.tensor, dy.tensor, dx.tensor));
    assert_ok(mgpt_activate_gradient(on->queue, f, x.tensor, dy.tensor, dy.tensor));
    FOR_EACH_ELEMENT(x, row, col) {
        const curve at = activation_at(f, AT(x, row, col));
        AT(y, row, col) = at.value;
        AT(dx, row, col) = AT(dy, row, col) *= at.slope;
    }
    assert_matrix(on, y, 1);
    assert_matrix(on, dx, 2);
    assert_matrix(on, dy, 2);
}

static void activations_and_their_slopes(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 6);
        const bool large = x.rows * x.cols > 1000;
        for (mgpt_activation f = large ? MGPT_GELU : MGPT_IDENTITY; f <= (large ? MGPT_GELU : MGPT_SWISH); f++)
            check_activation(on, f, x);
    }
}

static void activations_are_finite_at_the_extremes(void **state) {
    bench *on = *state;
    const double sizes[] = {0, 1e-30, 1e-6, 9, 17, 44, 87, 88.5, 89, 104, 709, 710, 746, 1e4, 1e13, 1e30};
    const matrix x = random_matrix(on, 1, 2 * COUNT_OF(sizes), 1);
    for (size_t i = 0; i < x.cols; i++) x.values[i] = i % 2 ? -sizes[i / 2] : sizes[i / 2];
    upload(x);
    const mgpt_activation functions[] = {MGPT_TANH, MGPT_SIGMOID, MGPT_RELU, MGPT_GELU, MGPT_SWISH};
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

static void swiglu_gates_the_right_half_by_the_left(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t half = shape->cols;
        const matrix x = random_matrix(on, shape->rows, 2 * half, 4), dx = blank_matrix(on, x.rows, x.cols);
        const matrix y = blank_matrix(on, x.rows, half), dy = random_matrix(on, x.rows, half, 1);
        assert_ok(mgpt_activate(on->queue, MGPT_SWIGLU, x.tensor, y.tensor));
        assert_ok(mgpt_activate_gradient(on->queue, MGPT_SWIGLU, x.tensor, dy.tensor, dx.tensor));
        FOR_EACH_ELEMENT(y, row, col) {
            const curve gate = activation_at(MGPT_SWISH, AT(x, row, col));
            AT(y, row, col) = gate.value * AT(x, row, half + col);
            AT(dx, row, col) = AT(dy, row, col) * gate.slope * AT(x, row, half + col);
            AT(dx, row, half + col) = AT(dy, row, col) * gate.value;
        }
        assert_matrix(on, y, 2);
        assert_matrix(on, dx, 2);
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

/* The reference is the CPU's baseline, on one thread and in float64, given the rows one at a time. */
static void dropout_masks_depend_on_key_and_row_alone(void **state) {
    bench *on = *state, reference;
    bench_open(&reference, "the reference", &(mgpt_context_options){.threads = 1, .isa = "baseline"}, MGPT_F64);
    const uint64_t key = UINT64_MAX - 5, first_row = 5000000000;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 1);
        const matrix y = dropped(on, x, 0.5, (mgpt_noise){key, first_row});
        for (size_t row = 0; row < x.rows; row++, bench_clear(&reference)) {
            const matrix ones = random_matrix(&reference, 1, x.cols, 1);
            const matrix mask = dropped(&reference, ones, 0.5, (mgpt_noise){key, first_row + row});
            for (size_t col = 0; col < x.cols; col++) AT(y, row, col) = mask.values[col] == 0 ? 0 : 2 * AT(x, row, col);
        }
        assert_matrix(on, y, 1);
    }
    bench_close(&reference);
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

        const mgpt_adam_update update = {
            weight.tensor, gradient.tensor, mean.tensor, square.tensor, 0.5, 0.9, 0.95, 0.01, 0.3, 0.98};
        assert_ok(mgpt_apply_adam(on->queue, &update));
        for (size_t i = 0; i < rows * cols; i++) {
            const double g = 0.5 * gradient.values[i];
            mean.values[i] = 0.9 * mean.values[i] + 0.1 * g;
            square.values[i] = 0.95 * square.values[i] + 0.05 * g * g;
            weight.values[i] = 0.98 * weight.values[i] - 0.3 * mean.values[i] / (sqrt(square.values[i]) + 0.01);
            gradient.values[i] = 0;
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
    cmocka_unit_test(swiglu_gates_the_right_half_by_the_left),
    cmocka_unit_test(dropout_zeroes_its_share_and_scales_the_rest),
    cmocka_unit_test(dropout_masks_depend_on_key_and_row_alone),
    cmocka_unit_test(adam_moves_the_weight_and_clears_the_gradient),
};

const op_tests elementwise_tests = {tests, COUNT_OF(tests)};
