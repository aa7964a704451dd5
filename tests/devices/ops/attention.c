/* RoPE, and attention over whole sequences and to a KV cache. */
#include "devices/ops/ops.h"

#include <math.h>
#include <minigpt/device.h>

static void rotation_turns_split_halves_by_position(void **state) {
    bench *on = *state;
    const size_t head_sizes[] = {2, 6, 8, 18, 32, 34, 64, 130}, length = 37;
    for (size_t i = 0; i < COUNT_OF(head_sizes); i++, bench_clear(on)) {
        const size_t size = head_sizes[i];
        const matrix x = random_matrix(on, 2 * length, 3 * size, 1), y = blank_matrix(on, x.rows, x.cols);
        mgpt_rotation rotation = {.sequences = {2, length, NULL}, .head_size = size, .base = i % 2 ? 1e4 : 50};
        if (i % 3 == 2) rotation.scaling = (mgpt_rope_scaling){8, 1, 4, 64};
        FOR_BOTH_SIDES(side) assert_ok(mgpt_rotate(QUEUE, &rotation, ON(x), ON(y)));
        assert_matrix(on, y, 2);

        rotation.backwards = true;
        assert_ok(mgpt_rotate(on->queue, &rotation, y.tensor, y.tensor));
        FOR_EACH_ELEMENT(x, row, col) AT(y, row, col) = AT(x, row, col);
        assert_matrix(on, y, 2);
    }
}

/* The rows are wide enough for threads to share them, and a share may start within a sequence. */
static void each_stream_rotates_from_its_own_position(void **state) {
    bench *on = *state;
    mgpt_stream_view views[] = {{.position = 0}, {.position = 90}, {.position = 5}, {.position = 5},
                                {.position = 5}, {.position = 5},  {.position = 0}};
    mgpt_stream *streams[COUNT_OF(views)];
    for (size_t i = 0; i < COUNT_OF(views); i++) streams[i] = (mgpt_stream *)(void *)&views[i];
    const op_shape shapes[] = {{1, 18}, {1, 18000}, {2, 18}, {37, 360}}; /* Of one sequence. */
    for (size_t i = 0; i < COUNT_OF(shapes); i++, bench_clear(on)) {
        const matrix x = random_matrix(on, COUNT_OF(views) * shapes[i].rows, shapes[i].cols, 1);
        const mgpt_rotation rotation = {
            .sequences = {COUNT_OF(views), shapes[i].rows, streams}, .head_size = 18, .base = 1e4};
        FOR_BOTH_SIDES(side) assert_ok(mgpt_rotate(QUEUE, &rotation, ON(x), ON(x)));
        assert_matrix(on, x, 2);
    }
}

typedef struct attention_shape {
    size_t sequences, length, heads, kv_heads, head_size, window;
} attention_shape;

typedef struct attention_case {
    attention_shape shape;
    matrix q, k, v, output, log_sums, doutput, dq, dk, dv;
} attention_case;

static attention_case make_case(bench *on, attention_shape shape, double query_scale) {
    const size_t rows = shape.sequences * shape.length;
    const size_t width = shape.heads * shape.head_size, kv_width = shape.kv_heads * shape.head_size;
    attention_case c = {.shape = shape};
    c.q = random_matrix(on, rows, width, query_scale), c.doutput = random_matrix(on, rows, width, 1);
    c.k = random_matrix(on, rows, kv_width, 2), c.v = random_matrix(on, rows, kv_width, 1);
    c.output = blank_matrix(on, rows, width), c.log_sums = blank_matrix(on, rows, shape.heads);
    c.dq = blank_matrix(on, rows, width), c.dk = blank_matrix(on, rows, kv_width),
    c.dv = blank_matrix(on, rows, kv_width);
    return c;
}

/* `options` may have streams, a scale or no mask. */
static void attend_on(bench *on, int side, const attention_case *c, mgpt_attention options) {
    options.sequences.count = c->shape.sequences, options.sequences.length = c->shape.length;
    options.head_size = c->shape.head_size, options.window = c->shape.window;
    options.q = ON(c->q), options.k = ON(c->k), options.v = ON(c->v);
    options.output = ON(c->output), options.log_sums = ON(c->log_sums);
    assert_ok(mgpt_attend(QUEUE, &options));
    if (!options.sequences.streams || c->shape.length == 1)
        assert_ok(mgpt_attend_gradient(QUEUE, &options, ON(c->doutput), ON(c->dq), ON(c->dk), ON(c->dv)));
}

static attention_case attend(bench *on, attention_shape shape, double query_scale, mgpt_attention options) {
    const attention_case c = make_case(on, shape, query_scale);
    FOR_BOTH_SIDES(side) attend_on(on, side, &c, options);
    return c;
}

static void check_results(bench *on, attention_case c, double slack) {
    assert_matrix(on, c.output, 2 * slack);
    assert_matrix(on, c.log_sums, 2 * slack);
    assert_matrix(on, c.dq, 5 * slack);
    assert_matrix(on, c.dk, 5 * slack);
    assert_matrix(on, c.dv, 5 * slack);
    bench_clear(on);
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
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        check_results(on, attend(on, shapes[i], 2, (mgpt_attention){.scale = 0}), 1);
        if (!shapes[i].window && i % 3 == 0)
            check_results(on, attend(on, shapes[i], 2, (mgpt_attention){.scale = 0.15, .bidirectional = true}), 1);
    }
}

static void attention_in_mixed_precision_is_as_near_as_bfloat16(void **state) {
    bench *on = *state;
    require_host_float32(on);
    assert_ok(mgpt_queue_set_precision(on->queue, MGPT_PRECISION_BF16));
    const attention_shape shapes[] = {{2, 7, 3, 3, 5, 0}, {1, 70, 2, 1, 33, 0}, {1, 290, 1, 1, 8, 270}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_results(on, attend(on, shapes[i], 1, (mgpt_attention){.scale = 0}), 0x1p-8 / on->tolerance);
}

/* The keys or the values of a KV cache, with NaN in the slots that are not filled. */
static void fill_cache(bench *on, attention_shape shape, mgpt_ring ring, mgpt_dtype dtype, mgpt_tensor *tested,
                       mgpt_tensor *exact) {
    const matrix m = dense_matrix(on, shape.kv_heads * ring.blocks * shape.head_size, MGPT_RING_BLOCK, 1);
    FOR_EACH_ELEMENT(m, row, col) {
        const size_t slot = row / shape.head_size % ring.blocks * MGPT_RING_BLOCK + col;
        if (slot >= ring.seen || slot >= ring.slots) AT(m, row, col) = NAN;
    }
    upload(m);
    *tested = dtype == MGPT_F16 ? narrowed(on, m, dtype) : m.tensor;
    *exact = m.exact;
}

/* The first sequence has `seen` elements in a cache of `slots`, and a second has a third of that. */
static void check_kv_cache(bench *on, attention_shape shape, size_t slots, size_t seen, mgpt_dtype dtype) {
    const attention_case c = make_case(on, shape, 2);
    round_values(c.k, dtype), round_values(c.v, dtype);
    mgpt_ring rings[2][2];
    mgpt_stream_view views[2][2];
    mgpt_stream *streams[2][2];
    for (size_t i = 0; i < shape.sequences; i++) {
        const mgpt_ring ring = {
            .slots = slots, .blocks = (slots + MGPT_RING_BLOCK - 1) / MGPT_RING_BLOCK, .seen = i ? seen / 3 : seen};
        FOR_BOTH_SIDES(side) {
            rings[side][i] = ring;
            views[side][i] = (mgpt_stream_view){.seen = ring.seen, .rings = &rings[side][i], .ring_count = 1};
            streams[side][i] = (mgpt_stream *)(void *)&views[side][i];
        }
        fill_cache(on, shape, ring, dtype, &rings[TESTED][i].keys, &rings[EXACT][i].keys);
        fill_cache(on, shape, ring, dtype, &rings[TESTED][i].values, &rings[EXACT][i].values);
    }
    FOR_BOTH_SIDES(side) attend_on(on, side, &c, (mgpt_attention){.sequences.streams = streams[side]});
    check_results(on, c, 1);
}

static void check_kv_caches(bench *on, mgpt_dtype dtype) {
    const struct {
        attention_shape shape;
        size_t slots, seen;
    } cases[] = {
        {{1, 1, 1, 1, 1, 0}, 1, 0},
        {{2, 1, 2, 1, 5, 0}, 70, 64},
        {{2, 1, 6, 2, 17, 60}, 60, 1000},
        {{1, 1, 4, 1, 64, 0}, 700, 650},
        {{2, 1, 7, 1, 8, 0}, 400, 130},
        {{2, 1, 3, 1, 9, 300}, 600, 555},
        {{1, 1, 2, 2, 6, 5}, 200, 130},
        {{1, 1, 3, 1, 4, 0}, 300, 777},
        {{2, 9, 3, 1, 5, 0}, 80, 60},
        {{1, 150, 2, 1, 18, 0}, 200, 3},
        {{2, 70, 2, 2, 8, 20}, 300, 200},
        {{1, 40, 1, 1, 33, 100}, 256, 216},
        {{2, 37, 2, 2, MGPT_MAX_HEAD_SIZE, 0}, 100, 45},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_kv_cache(on, cases[i].shape, cases[i].slots, cases[i].seen, dtype);
}

static void attention_reads_a_kv_cache_within_its_window(void **state) {
    check_kv_caches(*state, ((bench *)*state)->dtype);
}

static void a_kv_cache_may_be_float16(void **state) {
    require_host_float32(*state);
    check_kv_caches(*state, MGPT_F16);
}

/* One row past whole vectors, so that slots are written both together and singly. */
static void a_float16_kv_cache_holds_large_values_at_its_limit(void **state) {
    bench *on = *state;
    require_host_float32(on);
    const attention_case c = make_case(on, (attention_shape){1, 17, 1, 1, 8, 0}, 1);
    FOR_EACH_ELEMENT(c.v, row, col) AT(c.v, row, col) = col % 2 ? 1e6 : -1e6;
    FOR_EACH_ELEMENT(c.output, row, col) AT(c.output, row, col) = col % 2 ? 65504 : -65504;
    upload(c.v);
    mgpt_ring ring = {.slots = MGPT_RING_BLOCK, .blocks = 1};
    mgpt_tensor unused;
    fill_cache(on, c.shape, ring, MGPT_F16, &ring.keys, &unused);
    fill_cache(on, c.shape, ring, MGPT_F16, &ring.values, &unused);
    mgpt_stream_view view = {.rings = &ring, .ring_count = 1};
    mgpt_stream *stream = (mgpt_stream *)(void *)&view;
    attend_on(on, TESTED, &c, (mgpt_attention){.sequences.streams = &stream});
    assert_matrix(on, c.output, 2);
}

static void assert_finite(matrix m) {
    download(m);
    FOR_EACH_ELEMENT(m, row, col) assert_true(isfinite(AT(m, row, col)));
}

static void attention_is_finite_for_huge_scores(void **state) {
    bench *on = *state;
    const double scales[] = {1e4, 1e30};
    for (size_t i = 0; i < COUNT_OF(scales); i++, bench_clear(on)) {
        const attention_case c =
            attend(on, (attention_shape){1, 70, 2, 2, 8, 0}, scales[i], (mgpt_attention){.scale = 0});
        assert_matrix(on, c.output, 1e4);
        assert_finite(c.dq), assert_finite(c.dk), assert_finite(c.dv);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(rotation_turns_split_halves_by_position),
    cmocka_unit_test(each_stream_rotates_from_its_own_position),
    cmocka_unit_test(attention_and_its_gradient),
    cmocka_unit_test(attention_in_mixed_precision_is_as_near_as_bfloat16),
    cmocka_unit_test(attention_reads_a_kv_cache_within_its_window),
    cmocka_unit_test(a_kv_cache_may_be_float16),
    cmocka_unit_test(a_float16_kv_cache_holds_large_values_at_its_limit),
    cmocka_unit_test(attention_is_finite_for_huge_scores),
};

const op_tests attention_tests = {tests, COUNT_OF(tests)};
