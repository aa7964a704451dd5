/* The losses and their gradients. */
#include "devices/ops/ops.h"

#include <math.h>

/* With no gradient, with one, and last with the gradient in place of y. */
static void check_loss(bench *on, mgpt_loss loss, matrix y, matrix targets) {
    const matrix dy = blank_matrix(on, y.rows, y.cols), gradients[] = {{.rows = 0}, dy, y};
    for (size_t i = 0; i < COUNT_OF(gradients); i++) {
        const matrix losses = blank_matrix(on, y.rows, 1);
        assert_matrix(on, y, 0);
        FOR_BOTH_SIDES(side) assert_ok(mgpt_score(QUEUE, loss, ON(y), ON(targets), ON(losses), ON(gradients[i])));
        assert_matrix(on, losses, 4);
    }
    assert_matrix(on, dy, 1);
    assert_matrix(on, y, 1);
}

static void cross_entropy_leaves_out_unscored_rows(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix targets = random_ids(on, shape->rows, 1, shape->cols);
        for (size_t row = 1; row < targets.rows; row += 3) targets.values[row] = MGPT_UNSCORED;
        targets.values[0] = (double)shape->cols - 1;
        upload(targets);
        check_loss(on, MGPT_CROSS_ENTROPY, random_matrix(on, shape->rows, shape->cols, 5), targets);
    }
}

static matrix real_targets(bench *on, size_t rows, size_t cols) {
    const matrix targets = random_matrix(on, rows, cols, 0.5);
    for (size_t i = 0; i < rows * cols; i++) targets.values[i] = i % 5 == 3 ? NAN : targets.values[i] + 0.5;
    upload(targets);
    return targets;
}

static void real_losses_leave_out_missing_targets(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix targets = real_targets(on, shape->rows, shape->cols);
        for (mgpt_loss loss = MGPT_MSE; loss <= MGPT_BINARY_CROSS_ENTROPY; loss++)
            check_loss(on, loss, random_matrix(on, shape->rows, shape->cols, 3), targets);
    }
}

static void losses_on_logits_are_finite_at_the_extremes(void **state) {
    bench *on = *state;
    const double scales[] = {100, 1e4, 1e30};
    for (size_t i = 0; i < COUNT_OF(scales); i++, bench_clear(on)) {
        check_loss(on, MGPT_CROSS_ENTROPY, random_matrix(on, 9, 21, scales[i]), random_ids(on, 9, 1, 21));
        check_loss(on, MGPT_BINARY_CROSS_ENTROPY, random_matrix(on, 9, 21, scales[i]), real_targets(on, 9, 21));
    }
}

static void a_nan_output_gives_a_nan_loss(void **state) {
    bench *on = *state;
    for (mgpt_loss loss = MGPT_CROSS_ENTROPY; loss <= MGPT_BINARY_CROSS_ENTROPY; loss++) {
        const matrix y = random_matrix(on, 19, 19, 1), losses = random_matrix(on, 19, 1, 1);
        const matrix targets = loss == MGPT_CROSS_ENTROPY ? random_ids(on, 19, 1, 19) : random_matrix(on, 19, 19, 0);
        for (size_t row = 0; row < y.rows; row++) AT(y, row, row) = losses.values[row] = NAN;
        upload(y);
        assert_ok(mgpt_score(on->queue, loss, y.tensor, targets.tensor, losses.tensor, mgpt_absent()));
        assert_matrix(on, losses, 0);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(cross_entropy_leaves_out_unscored_rows),
    cmocka_unit_test(real_losses_leave_out_missing_targets),
    cmocka_unit_test(losses_on_logits_are_finite_at_the_extremes),
    cmocka_unit_test(a_nan_output_gives_a_nan_loss),
};

const op_tests loss_tests = {tests, COUNT_OF(tests)};
