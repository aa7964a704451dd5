/* Weights in bfloat16, Q8_0 and Q4_0: the products of a Linear layer, the embedding, and packing. */
#include "devices/ops/ops.h"

#include <math.h>
#include <minigpt/device.h>
#include <stdlib.h>
#include <string.h>

static const mgpt_dtype TYPES[] = {MGPT_BF16, MGPT_Q8_0, MGPT_Q4_0};

/* The error that rounding to 8 bits may leave in a sum whose size is about 1. One wrong term leaves more. */
static const double ROUNDING = 0.02;

typedef struct layer_shape {
    size_t rows, outputs, inputs;
} layer_shape;

/* y = x·Wᵀ + b, dx += 2·dy·W and W[ids], where W is the part of `all` from (line, first) on. */
static void check_layer(bench *on, layer_shape shape, mgpt_dtype dtype, bool packs, size_t line, size_t first) {
    const matrix x = random_matrix(on, shape.rows, shape.inputs, 1), y = blank_matrix(on, shape.rows, shape.outputs);
    const matrix all = dense_matrix(on, line + shape.outputs, first + shape.inputs, 1 / sqrt((double)shape.inputs));
    const matrix dy =
        random_matrix(on, shape.rows, shape.outputs, fmin(1, sqrt((double)shape.inputs / (double)shape.outputs)) / 2);
    const matrix dx = random_matrix(on, shape.rows, shape.inputs, 1), bias = random_matrix(on, 1, shape.outputs, 1);
    const matrix ids = random_ids(on, shape.rows, 1, shape.outputs), found = blank_matrix(on, shape.rows, shape.inputs);
    const mgpt_tensor narrow = narrowed(on, all, dtype);
    if (packs) assert_ok(mgpt_pack_weights(narrow));
    const bool may_round = on->queue->precision != MGPT_PRECISION_F32;
    if (may_round && dtype == MGPT_BF16) round_values(x, dtype), round_values(dy, dtype), upload(x), upload(dy);
    FOR_BOTH_SIDES(side) {
        const mgpt_tensor w =
            mgpt_cols(mgpt_rows(side == EXACT ? all.exact : narrow, line, shape.outputs), first, shape.inputs);
        assert_ok(mgpt_multiply(QUEUE, &(mgpt_product){ON(x), mgpt_transposed(w), ON(y), ON(bias), .alpha = 1}));
        assert_ok(mgpt_multiply(QUEUE, &(mgpt_product){ON(dy), w, ON(dx), .alpha = 2, .beta = 1}));
        assert_ok(mgpt_gather(QUEUE, w, ON(ids), ON(found)));
    }
    const double slack = may_round && dtype != MGPT_BF16 ? ROUNDING / on->tolerance : 2;
    assert_matrix(on, y, slack);
    assert_matrix(on, dx, slack);
    assert_matrix(on, found, 0);
    bench_clear(on);
}

static const layer_shape SHAPES[] = {{1, 1, 32},    {1, 7, 96},     {2, 33, 64},   {7, 9, 160},   {1, 701, 288},
                                     {15, 64, 544}, {37, 131, 96},  {3, 40, 2208}, {53, 35, 608}, {5, 530, 64},
                                     {131, 33, 32}, {1, 293, 2144}, {3, 1571, 64}, {50, 1536, 96}};

static void bfloat16_weights_of_any_shape(void **state) {
    bench *on = *state;
    if (on->dtype == MGPT_F64) require_host_float32(on);
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        assert_ok(mgpt_queue_set_precision(on->queue, (mgpt_precision)(i % 3)));
        check_layer(on, (layer_shape){SHAPES[i].rows, SHAPES[i].outputs, SHAPES[i].inputs - 3 * i}, MGPT_BF16, true, 0,
                    0);
    }
}

static void a_device_that_lacks_quantized_weights_says_so(void **state) {
    bench *on = *state;
    if (on->dtype == MGPT_F64) require_host_float32(on);
    const matrix x = random_matrix(on, 2, 32, 1), y = blank_matrix(on, 2, 2), ids = random_ids(on, 2, 1, 2);
    for (mgpt_dtype dtype = MGPT_Q8_0; dtype <= MGPT_Q4_0; dtype++) {
        const mgpt_tensor w = narrowed(on, dense_matrix(on, 2, 32, 1), dtype);
        const mgpt_status expected = on->queue->type->runs_on_host ? MGPT_OK : MGPT_ERROR_UNSUPPORTED;
        assert_int_equal(mgpt_matmul(on->queue, x.tensor, mgpt_transposed(w), y.tensor), expected);
        assert_int_equal(mgpt_gather(on->queue, w, ids.tensor, x.tensor), expected);
        if (expected != MGPT_OK) assert_non_null(strstr(mgpt_last_error(), mgpt_dtype_name(dtype)));
    }
}

static void check_every_shape(bench *on, bool packs) {
    for (size_t t = 0; t < COUNT_OF(TYPES); t++)
        for (size_t i = 0; i < COUNT_OF(SHAPES); i++) check_layer(on, SHAPES[i], TYPES[t], packs, 0, 0);
}

static void packed_and_plain_weights_give_the_product(void **state) {
    require_host_float32(*state);
    check_every_shape(*state, true);
    check_every_shape(*state, false);
}

static void precision_f32_rounds_no_activation(void **state) {
    bench *on = *state;
    require_host_float32(on);
    assert_ok(mgpt_queue_set_precision(on->queue, MGPT_PRECISION_F32));
    check_every_shape(on, true);
}

static void any_part_of_packed_weights_is_an_operand(void **state) {
    require_host_float32(*state);
    for (size_t t = 0; t < COUNT_OF(TYPES); t++) {
        check_layer(*state, (layer_shape){5, 70, 64}, TYPES[t], true, 32, 32);
        check_layer(*state, (layer_shape){5, 70, 64}, TYPES[t], true, 3, 64);
    }
    check_layer(*state, (layer_shape){5, 70, 59}, MGPT_BF16, true, 32, 5);
}

static void packed_weights_read_and_write_as_before(void **state) {
    bench *on = *state;
    require_host_float32(on);
    for (size_t t = 0; t < COUNT_OF(TYPES); t++) {
        const mgpt_tensor w = narrowed(on, dense_matrix(on, 75, 96, 1), TYPES[t]);
        const size_t row_bytes = mgpt_dtype_bytes(w.dtype, w.cols);
        char *before = checked_calloc(w.rows, row_bytes), *after = checked_calloc(w.rows, row_bytes);
        assert_ok(mgpt_tensor_read(w, before));
        assert_ok(mgpt_pack_weights(w));
        assert_int_equal(mgpt_present(w.buffer->packed), on->queue->type->pack_weights != NULL);
        assert_ok(mgpt_tensor_read(mgpt_rows(w, 5, 70), after));
        assert_memory_equal(after, before + 5 * row_bytes, 70 * row_bytes);

        assert_ok(mgpt_tensor_write(mgpt_rows(w, 9, 1), before));
        memcpy(before + 9 * row_bytes, before, row_bytes);
        assert_ok(mgpt_tensor_read(w, after));
        assert_memory_equal(after, before, w.rows * row_bytes);
        free(before), free(after);
    }
}

static void multiply_on_both_sides(bench *on, matrix x, mgpt_tensor narrow, matrix weights, matrix y) {
    assert_ok(mgpt_pack_weights(narrow));
    assert_ok(mgpt_matmul(on->queue, x.tensor, mgpt_transposed(narrow), y.tensor));
    assert_ok(mgpt_matmul(on->reference_queue, x.exact, mgpt_transposed(weights.exact), y.exact));
}

/* Each row of x, and each of the weights, is one pattern of four at its largest, which is where sums would overflow. */
static void integer_sums_hold_the_largest_products(void **state) {
    bench *on = *state;
    require_host_float32(on);
    for (mgpt_dtype dtype = MGPT_Q8_0; dtype <= MGPT_Q4_0; dtype++, bench_clear(on)) {
        const matrix x = random_matrix(on, 81, 64, 1), weights = dense_matrix(on, 16, 64, 1),
                     y = blank_matrix(on, 81, 16);
        const size_t thirds[] = {1, 3, 9, 27}, block_bytes = mgpt_dtype_bytes(dtype, MGPT_Q8_BLOCK);
        FOR_EACH_ELEMENT(x, row, col) AT(x, row, col) = col < 36 ? ((double)(row / thirds[col % 4] % 3) - 1) * 256 : 0;
        upload(x);
        uint8_t blocks[32 * (2 + MGPT_Q8_BLOCK)];
        const uint8_t lowest = dtype == MGPT_Q8_0 ? 0x80 : 0, highest = dtype == MGPT_Q8_0 ? 0x7F : 0xFF;
        for (size_t block = 0; block < 32; block++) {
            memcpy(blocks + block * block_bytes, &(uint16_t){0x3C00}, 2); /* A scale of 1. */
            for (size_t i = 0; i + 2 < block_bytes; i++)
                blocks[block * block_bytes + 2 + i] = block / 2 >> i % 4 & 1 ? highest : lowest;
        }
        const mgpt_tensor narrow = narrowed(on, weights, dtype);
        assert_ok(mgpt_tensor_write(narrow, blocks));
        assert_ok(mgpt_convert(dtype, blocks, MGPT_F64, weights.values, weights.rows * weights.cols));
        multiply_on_both_sides(on, x, narrow, weights, y);
        const double *actual = read_doubles(y.tensor), largest = 36 * 256 * (dtype == MGPT_Q8_0 ? 128 : 8);
        for (size_t i = 0; i < y.rows * y.cols; i++) assert_near(actual[i], y.values[i], ROUNDING * largest);
        free((void *)actual);
    }
}

/* As in GPT-2, whose largest activations meet small weights. Rounded with their neighbours, they would swamp them. */
static void outliers_leave_their_neighbours_exact(void **state) {
    bench *on = *state;
    require_host_float32(on);
    for (mgpt_dtype dtype = MGPT_Q8_0; dtype <= MGPT_Q4_0; dtype++, bench_clear(on)) {
        const matrix x = random_matrix(on, 64, 256, 1), weights = dense_matrix(on, 40, 256, 1. / 16);
        const matrix y = blank_matrix(on, x.rows, weights.rows);
        for (size_t row = 0; row < x.rows; row++) AT(x, row, row) = 300, AT(x, row, 255 - 2 * row) = -100;
        upload(x);
        multiply_on_both_sides(on, x, narrowed(on, weights, dtype), weights, y);
        assert_matrix(on, y, ROUNDING / on->tolerance);
    }
}

static void rounded_activations_keep_their_range_and_a_nan(void **state) {
    bench *on = *state;
    require_host_float32(on);
    const double sizes[] = {0, 1e-20, 1e30, NAN, INFINITY};
    for (size_t t = 0; t < COUNT_OF(TYPES); t++, bench_clear(on)) {
        const matrix x = random_matrix(on, COUNT_OF(sizes), 96, 1), weights = dense_matrix(on, 35, 96, 0.1);
        const matrix y = blank_matrix(on, x.rows, weights.rows);
        FOR_EACH_ELEMENT(x, row, col) AT(x, row, col) *= isfinite(sizes[row]) || col == 70 ? sizes[row] : 1;
        upload(x);
        multiply_on_both_sides(on, x, narrowed(on, weights, TYPES[t]), weights, y);
        double *actual = read_doubles(y.tensor);
        FOR_EACH_ELEMENT(y, row, col) {
            if (isfinite(sizes[row])) assert_near(actual[row * y.cols + col], AT(y, row, col), ROUNDING * sizes[row]);
            assert_int_equal(!isfinite(actual[row * y.cols + col]), !isfinite(sizes[row]));
        }
        free(actual);
    }
}

/* dx = dy·W, where W is the first lines of `narrow`. */
static void multiply_backwards(bench *on, matrix dy, mgpt_tensor narrow, matrix weights, matrix dx) {
    assert_ok(mgpt_pack_weights(narrow));
    assert_ok(mgpt_matmul(on->queue, dy.tensor, mgpt_rows(narrow, 0, dy.cols), dx.tensor));
    assert_ok(mgpt_matmul(on->reference_queue, dy.exact, mgpt_rows(weights.exact, 0, dy.cols), dx.exact));
}

/* Quantized lines share a scale in runs of 32. It must hold the largest of them, and not coarsen the other runs. */
static void the_backward_product_takes_lines_of_any_size(void **state) {
    bench *on = *state;
    require_host_float32(on);
    for (size_t t = 0; t < COUNT_OF(TYPES); t++, bench_clear(on)) {
        const matrix dy = random_matrix(on, 9, 96, 0.5), weights = dense_matrix(on, dy.cols, 64, 0.1);
        const matrix dx = blank_matrix(on, dy.rows, weights.cols);
        FOR_EACH_ELEMENT(weights, line, col) AT(weights, line, col) *= line / 32 == 1 ? 1000 : line % 3 ? 1 : 0.001;
        FOR_EACH_ELEMENT(dy, row, line) AT(dy, row, line) *= line / 32 == 1 ? 0.001 : 1;
        upload(dy);
        multiply_backwards(on, dy, narrowed(on, weights, TYPES[t]), weights, dx);
        assert_matrix(on, dx, ROUNDING / on->tolerance);
    }
}

static void the_backward_product_ignores_the_lines_after_a_view(void **state) {
    bench *on = *state;
    require_host_float32(on);
    for (size_t t = 0; t < COUNT_OF(TYPES); t++, bench_clear(on)) {
        const matrix dy = random_matrix(on, 5, 35, 0.5), weights = dense_matrix(on, 64, 64, 0.1);
        const matrix dx = blank_matrix(on, dy.rows, weights.cols);
        for (size_t col = 0; col < weights.cols; col++) AT(weights, dy.cols, col) = TYPES[t] == MGPT_BF16 ? NAN : 1000;
        multiply_backwards(on, dy, narrowed(on, weights, TYPES[t]), weights, dx);
        assert_matrix(on, dx, ROUNDING / on->tolerance);
    }
}

static void the_backward_product_keeps_a_nan_of_the_weights(void **state) {
    bench *on = *state;
    require_host_float32(on);
    const size_t side = MGPT_Q8_BLOCK;
    for (size_t i = 0; i < COUNT_OF(TYPES) * side; i++, bench_clear(on)) {
        const matrix dy = random_matrix(on, 1, side, 1), dx = blank_matrix(on, 1, side);
        const mgpt_tensor w = narrowed(on, dense_matrix(on, side, side, 1), TYPES[i / side]);
        const uint16_t line[MGPT_Q8_BLOCK] = {0x7FFF}; /* NaN, as a first weight or as the scale of a block. */
        assert_ok(mgpt_tensor_write(mgpt_rows(w, i % side, 1), line));
        assert_ok(mgpt_matmul(on->queue, dy.tensor, w, dx.tensor));
        download(dx);
        assert_true(isnan(AT(dx, 0, 0)));
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(bfloat16_weights_of_any_shape),
    cmocka_unit_test(a_device_that_lacks_quantized_weights_says_so),
    cmocka_unit_test(packed_and_plain_weights_give_the_product),
    cmocka_unit_test(precision_f32_rounds_no_activation),
    cmocka_unit_test(any_part_of_packed_weights_is_an_operand),
    cmocka_unit_test(packed_weights_read_and_write_as_before),
    cmocka_unit_test(integer_sums_hold_the_largest_products),
    cmocka_unit_test(outliers_leave_their_neighbours_exact),
    cmocka_unit_test(rounded_activations_keep_their_range_and_a_nan),
    cmocka_unit_test(the_backward_product_takes_lines_of_any_size),
    cmocka_unit_test(the_backward_product_ignores_the_lines_after_a_view),
    cmocka_unit_test(the_backward_product_keeps_a_nan_of_the_weights),
};

const op_tests low_precision_tests = {tests, COUNT_OF(tests)};
