/* LayerNorm and RMSNorm. */
#include "devices/ops/ops.h"

#include <math.h>

/* `form` has the norm's options, and no tensors. */
static void check_form(bench *on, matrix x, mgpt_normalization form, bool affine, double slack) {
    const size_t width = form.shares_gain ? x.cols / form.groups : x.cols;
    const matrix gain = random_matrix(on, 1, width, 2), bias = random_matrix(on, 1, width, 1);
    const matrix dy = random_matrix(on, x.rows, x.cols, 1 / sqrt((double)x.rows)),
                 dgain = random_matrix(on, 1, width, 1);
    const matrix y = blank_matrix(on, x.rows, x.cols), dx = blank_matrix(on, x.rows, x.cols);
    const matrix statistics = blank_matrix(on, x.rows, 2 * form.groups);
    FOR_BOTH_SIDES(side) {
        form.x = ON(x), form.statistics = ON(statistics), form.epsilon = 0.01;
        if (affine) form.gain = ON(gain), form.bias = ON(bias);
        assert_ok(mgpt_normalize(QUEUE, &form, ON(y)));
        assert_ok(mgpt_normalize_gradient(QUEUE, &form, ON(dy), ON(dx)));
        if (form.groups == 1) assert_ok(mgpt_add_gain_gradient(QUEUE, &form, ON(dy), ON(dgain)));
    }
    assert_matrix(on, y, slack);
    assert_matrix(on, dx, slack);
    assert_matrix(on, dgain, slack);
}

static void check_norm(bench *on, matrix x, size_t groups, bool centred, bool affine, double slack) {
    check_form(on, x, (mgpt_normalization){.groups = groups, .centred = centred}, affine, slack);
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
        check_form(on, x, (mgpt_normalization){.groups = 3, .shares_gain = true, .gain_offset = 1}, true, 5);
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
