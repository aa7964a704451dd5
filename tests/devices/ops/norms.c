/* LayerNorm and RMSNorm. */
#include "devices/ops/ops.h"

#include <math.h>

#define EPSILON 0.01

typedef struct norm_case {
    matrix x, gain, bias, dy; /* Without `affine`, the gain is 1 and the bias is 0. */
    matrix y, dx, dgain;
    size_t groups;
    bool centred, affine;
} norm_case;

static void expect_group(const norm_case *c, size_t row, size_t first, size_t end) {
    const double n = (double)(end - first);
    double mean = 0, variance = 0, mean_g = 0, mean_gx = 0;
    for (size_t col = first; c->centred && col < end; col++) mean += AT(c->x, row, col) / n;
    for (size_t col = first; col < end; col++) variance += pow(AT(c->x, row, col) - mean, 2) / n;
    const double deviation = sqrt(variance + EPSILON);

    for (size_t col = first; col < end; col++) {
        const double unit = (AT(c->x, row, col) - mean) / deviation, gain = c->affine ? c->gain.values[col] : 1;
        const double g = AT(c->dx, row, col) = AT(c->dy, row, col) * gain;
        AT(c->y, row, col) = unit * gain + (c->affine ? c->bias.values[col] : 0);
        c->dgain.values[col] += AT(c->dy, row, col) * unit;
        mean_g += c->centred ? g / n : 0;
        mean_gx += g * unit / n;
    }
    for (size_t col = first; col < end; col++) {
        const double unit = (AT(c->x, row, col) - mean) / deviation;
        AT(c->dx, row, col) = (AT(c->dx, row, col) - mean_g - unit * mean_gx) / deviation;
    }
}

static void check_norm(bench *on, matrix x, size_t groups, bool centred, bool affine, double slack) {
    norm_case c = {.x = x, .groups = groups, .centred = centred, .affine = affine};
    c.gain = random_matrix(on, 1, x.cols, 2), c.bias = random_matrix(on, 1, x.cols, 1);
    c.dy = random_matrix(on, x.rows, x.cols, 1 / sqrt((double)x.rows)), c.dgain = random_matrix(on, 1, x.cols, 1);
    c.y = blank_matrix(on, x.rows, x.cols), c.dx = blank_matrix(on, x.rows, x.cols);
    const mgpt_normalization norm = {.x = x.tensor,
                                     .gain = affine ? c.gain.tensor : mgpt_absent(),
                                     .bias = affine ? c.bias.tensor : mgpt_absent(),
                                     .statistics = blank_matrix(on, x.rows, 2 * groups).tensor,
                                     .groups = groups,
                                     .epsilon = EPSILON,
                                     .centred = centred};
    assert_ok(mgpt_normalize(on->queue, &norm, c.y.tensor));
    assert_ok(mgpt_normalize_gradient(on->queue, &norm, c.dy.tensor, c.dx.tensor));
    if (groups == 1) assert_ok(mgpt_add_gain_gradient(on->queue, &norm, c.dy.tensor, c.dgain.tensor));

    const size_t width = x.cols / groups;
    for (size_t row = 0; row < x.rows; row++)
        for (size_t first = 0; first < x.cols; first += width) expect_group(&c, row, first, first + width);
    assert_matrix(on, c.y, slack);
    assert_matrix(on, c.dx, slack);
    if (groups == 1) assert_matrix(on, c.dgain, slack);
}

static void norms_and_their_gradients(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 2);
        for (int form = x.rows * x.cols > 1000 ? 3 : 0; form < 4; form++) check_norm(on, x, 1, form & 1, form & 2, 5);
    }
}

static void groups_are_normalised_apart(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        if (shape->rows * shape->cols > 1000) continue;
        const matrix x = random_matrix(on, shape->rows, 3 * shape->cols, 2);
        check_norm(on, x, 3, false, false, 5);
        check_norm(on, x, 3, true, true, 5);
    }
}

static void a_constant_row_stays_finite(void **state) {
    bench *on = *state;
    const matrix x = random_matrix(on, 2, 37, 1);
    FOR_EACH_ELEMENT(x, row, col) AT(x, row, col) = row ? 0 : 3;
    upload(x);
    check_norm(on, x, 1, true, true, 20);
    check_norm(on, x, 1, false, true, 20);
}

/* E[x²] − E[x]² would lose every digit here. */
static void a_large_mean_does_not_swamp_the_variance(void **state) {
    bench *on = *state;
    const matrix x = random_matrix(on, 3, 100, 1);
    FOR_EACH_ELEMENT(x, row, col) AT(x, row, col) += 3000;
    upload(x);
    check_norm(on, x, 1, true, true, 3000);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(norms_and_their_gradients),
    cmocka_unit_test(groups_are_normalised_apart),
    cmocka_unit_test(a_constant_row_stays_finite),
    cmocka_unit_test(a_large_mean_does_not_swamp_the_variance),
};

const op_tests norm_tests = {tests, COUNT_OF(tests)};
