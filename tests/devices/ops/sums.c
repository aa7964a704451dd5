/* Sums and copies of rows, and the embedding. */
#include "devices/ops/ops.h"

#include <math.h>

static void combine_repeats_the_rows_of_b(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix a = random_matrix(on, 2 * shape->rows, shape->cols, 1);
        const matrix b = random_matrix(on, shape->rows, shape->cols, 1), y = blank_matrix(on, a.rows, a.cols);
        FOR_BOTH_SIDES(side) assert_ok(mgpt_combine(QUEUE, 0.5, ON(a), -3, ON(b), ON(y)));
        assert_matrix(on, y, 1);

        FOR_BOTH_SIDES(side) {
            assert_ok(mgpt_add(QUEUE, ON(y), mgpt_rows(ON(b), 0, 1), ON(y)));
            assert_ok(mgpt_combine(QUEUE, 2, ON(y), 1, mgpt_absent(), ON(y)));
        }
        assert_matrix(on, y, 2);
    }
}

static void copy_and_clear_overwrite(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const matrix x = random_matrix(on, shape->rows, shape->cols, 1);
        const matrix copy = blank_matrix(on, x.rows, x.cols), zeros = blank_matrix(on, x.rows, x.cols);
        FOR_BOTH_SIDES(side) {
            assert_ok(mgpt_copy(QUEUE, ON(x), ON(copy)));
            assert_ok(mgpt_clear(QUEUE, ON(zeros)));
        }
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
            FOR_BOTH_SIDES(side) assert_ok(mgpt_add_row_sums(QUEUE, ON(x), ON(sums)));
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
        double squares[] = {-1, -1};
        FOR_BOTH_SIDES(side) {
            const mgpt_tensor tensors[] = {ON(others[0]), ON(others[1])};
            assert_ok(mgpt_collect(QUEUE, ON(total), tensors, count, &squares[side]));
        }
        assert_matrix(on, total, 1);
        assert_matrix(on, others[0], 0);
        assert_matrix(on, others[1], 0);
        assert_near(squares[TESTED], squares[EXACT], 5 * on->tolerance * fmax(1, squares[EXACT]));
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
        FOR_BOTH_SIDES(side) assert_ok(mgpt_gather(QUEUE, ON(table), ON(ids), ON(y)));
        assert_matrix(on, y, 0);
    }
}

static void scatter_sums_the_gradients_of_repeated_ids(void **state) {
    bench *on = *state;
    FOR_EACH_SHAPE(on, shape) {
        const size_t width = shape->cols;
        const matrix dtable = random_matrix(on, 3, width, 1), ids = random_ids(on, shape->rows, 4, dtable.rows);
        const matrix dy = random_matrix(on, ids.rows, 4 * width, 1 / sqrt((double)ids.rows));
        FOR_BOTH_SIDES(side) assert_ok(mgpt_scatter_add(QUEUE, ON(ids), ON(dy), ON(dtable)));
        assert_matrix(on, dtable, 2);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(combine_repeats_the_rows_of_b),
    cmocka_unit_test(copy_and_clear_overwrite),
    cmocka_unit_test(row_sums_add_to_what_is_there),
    cmocka_unit_test(collect_sums_clears_and_measures),
    cmocka_unit_test(collect_shows_a_nan_or_an_infinity_anywhere),
    cmocka_unit_test(gather_sets_rows_side_by_side),
    cmocka_unit_test(scatter_sums_the_gradients_of_repeated_ids),
};

const op_tests sum_tests = {tests, COUNT_OF(tests)};
