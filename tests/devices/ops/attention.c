/* Rotary positions and attention over whole sequences. runtime/streams.c compares streams with these. */
#include "devices/ops/ops.h"

#include <math.h>
#include <stdlib.h>

static void rotation_turns_split_halves_by_position(void **state) {
    bench *on = *state;
    const size_t head_sizes[] = {2, 6, 8, 18, 32, 34, 64, 130}, length = 37;
    for (size_t i = 0; i < COUNT_OF(head_sizes); i++, bench_clear(on)) {
        const size_t size = head_sizes[i], half = size / 2;
        const matrix x = random_matrix(on, 2 * length, 3 * size, 1), y = blank_matrix(on, x.rows, x.cols);
        mgpt_rotation rotation = {.sequences = {2, length, NULL}, .head_size = size, .base = i % 2 ? 1e4 : 50};
        assert_ok(mgpt_rotate(on->queue, &rotation, x.tensor, y.tensor));
        FOR_EACH_ELEMENT(x, row, col) {
            if (col % size >= half) continue;
            const double angle = (double)(row % length) * pow(rotation.base, -(double)(col % size) / (double)half);
            AT(y, row, col) = AT(x, row, col) * cos(angle) - AT(x, row, col + half) * sin(angle);
            AT(y, row, col + half) = AT(x, row, col) * sin(angle) + AT(x, row, col + half) * cos(angle);
        }
        assert_matrix(on, y, 2);

        rotation.backwards = true;
        assert_ok(mgpt_rotate(on->queue, &rotation, y.tensor, y.tensor));
        FOR_EACH_ELEMENT(x, row, col) AT(y, row, col) = AT(x, row, col);
        assert_matrix(on, y, 2);
    }
}

typedef struct attention_shape {
    size_t sequences, length, heads, kv_heads, head_size, window;
} attention_shape;

typedef struct attention_case {
    attention_shape shape;
    matrix q, k, v, output, log_sums, doutput, dq, dk, dv;
} attention_case;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static void expect_query(const attention_case *c, size_t row, size_t head, double *p) {
    const attention_shape shape = c->shape;
    const size_t size = shape.head_size, own = head * size, shared = head / (shape.heads / shape.kv_heads) * size;
    const size_t position = row % shape.length;
    const size_t first = row - (shape.window && position >= shape.window ? shape.window - 1 : position);
    const double scale = 1 / sqrt((double)size);

    double largest = -INFINITY, sum = 0;
    for (size_t key = first; key <= row; key++) {
        p[key] = scale * dot(&AT(c->q, row, own), &AT(c->k, key, shared), size);
        largest = fmax(largest, p[key]);
    }
    for (size_t key = first; key <= row; key++) sum += p[key] = exp(p[key] - largest);
    AT(c->log_sums, row, head) = largest + log(sum);
    for (size_t key = first; key <= row; key++) {
        p[key] /= sum;
        for (size_t i = 0; i < size; i++) AT(c->output, row, own + i) += p[key] * AT(c->v, key, shared + i);
    }

    const double *doutput = &AT(c->doutput, row, own), mean_dp = dot(doutput, &AT(c->output, row, own), size);
    for (size_t key = first; key <= row; key++) {
        const double dscore = scale * p[key] * (dot(doutput, &AT(c->v, key, shared), size) - mean_dp);
        for (size_t i = 0; i < size; i++) {
            AT(c->dq, row, own + i) += dscore * AT(c->k, key, shared + i);
            AT(c->dk, key, shared + i) += dscore * AT(c->q, row, own + i);
            AT(c->dv, key, shared + i) += p[key] * doutput[i];
        }
    }
}

/* The tensor holds NaN, and the values are zeros to add to. */
static matrix result_matrix(bench *on, size_t rows, size_t cols) {
    const matrix m = blank_matrix(on, rows, cols);
    FOR_EACH_ELEMENT(m, row, col) AT(m, row, col) = 0;
    return m;
}

static attention_case attend(bench *on, attention_shape shape, double query_scale) {
    const size_t rows = shape.sequences * shape.length;
    const size_t width = shape.heads * shape.head_size, kv_width = shape.kv_heads * shape.head_size;
    attention_case c = {.shape = shape};
    c.q = random_matrix(on, rows, width, query_scale), c.doutput = random_matrix(on, rows, width, 1);
    c.k = random_matrix(on, rows, kv_width, 2), c.v = random_matrix(on, rows, kv_width, 1);
    c.output = result_matrix(on, rows, width), c.log_sums = result_matrix(on, rows, shape.heads);
    c.dq = result_matrix(on, rows, width);
    c.dk = result_matrix(on, rows, kv_width), c.dv = result_matrix(on, rows, kv_width);
    const mgpt_attention attention = {.sequences = {shape.sequences, shape.length, NULL},
                                      .q = c.q.tensor,
                                      .k = c.k.tensor,
                                      .v = c.v.tensor,
                                      .output = c.output.tensor,
                                      .log_sums = c.log_sums.tensor,
                                      .head_size = shape.head_size,
                                      .window = shape.window};
    assert_ok(mgpt_attend(on->queue, &attention));
    assert_ok(mgpt_attend_gradient(on->queue, &attention, c.doutput.tensor, c.dq.tensor, c.dk.tensor, c.dv.tensor));

    double *p = checked_calloc(rows, sizeof *p);
    FOR_EACH_ELEMENT(c.log_sums, row, head) expect_query(&c, row, head, p);
    free(p);
    return c;
}

static void attention_and_its_gradient(void **state) {
    bench *on = *state;
    const attention_shape shapes[] = {
        {1, 1, 1, 1, 1, 0},   {3, 1, 2, 1, 5, 0},
        {2, 7, 3, 3, 5, 0},   {2, 9, 6, 2, 3, 4},
        {1, 5, 1, 1, 4, 1},   {3, 16, 2, 2, 16, 0},
        {2, 33, 4, 1, 17, 0}, {2, 64, 2, 2, 32, 0},
        {1, 65, 2, 1, 8, 64}, {1, 131, 2, 2, 9, 0},
        {1, 300, 1, 1, 7, 0}, {1, 301, 2, 1, 6, 70},
        {1, 600, 1, 1, 4, 3}, {1, 6, 1, 1, MGPT_MAX_HEAD_SIZE, 9},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++, bench_clear(on)) {
        const attention_case c = attend(on, shapes[i], 2);
        assert_matrix(on, c.output, 2);
        assert_matrix(on, c.log_sums, 2);
        assert_matrix(on, c.dq, 5);
        assert_matrix(on, c.dk, 5);
        assert_matrix(on, c.dv, 5);
    }
}

static void assert_finite(matrix m) {
    download(m);
    FOR_EACH_ELEMENT(m, row, col) assert_true(isfinite(AT(m, row, col)));
}

static void attention_is_finite_for_huge_scores(void **state) {
    bench *on = *state;
    const double scales[] = {1e4, 1e30};
    for (size_t i = 0; i < COUNT_OF(scales); i++, bench_clear(on)) {
        const attention_case c = attend(on, (attention_shape){1, 70, 2, 2, 8, 0}, scales[i]);
        assert_matrix(on, c.output, 1e4);
        assert_finite(c.dq), assert_finite(c.dk), assert_finite(c.dv);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(rotation_turns_split_halves_by_position),
    cmocka_unit_test(attention_and_its_gradient),
    cmocka_unit_test(attention_is_finite_for_huge_scores),
};

const op_tests attention_tests = {tests, COUNT_OF(tests)};
