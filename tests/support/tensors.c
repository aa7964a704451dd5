#include "support/tensors.h"

#include <math.h>
#include <minigpt/device.h>
#include <stdlib.h>

enum { BORDER = 12345 };

void bench_open(bench *on, const char *name, const mgpt_context_options *options, mgpt_dtype dtype) {
    *on = (bench){.name = name, .dtype = dtype, .tolerance = dtype == MGPT_F64 ? 1e-13 : 2e-6, .random = 1};
    assert_ok(mgpt_context_create(options, &on->context));
    assert_ok(mgpt_queue_create(on->context, 0, &on->queue));
    assert_ok(
        mgpt_context_create(&(mgpt_context_options){.device = mgpt_reference_device(), .threads = 1}, &on->reference));
    assert_ok(mgpt_queue_create(on->reference, 0, &on->reference_queue));
}

void bench_clear(bench *on) {
    for (; on->count; on->count--) {
        const matrix *m = &on->matrices[on->count - 1];
        mgpt_buffer_destroy(m->whole.buffer);
        mgpt_buffer_destroy(m->exact.buffer);
        if (m->exact.dtype == MGPT_I32) free(m->values);
    }
    while (on->narrow_count) mgpt_buffer_destroy(on->narrow[--on->narrow_count]);
}

void bench_close(bench *on) {
    bench_clear(on);
    mgpt_queue_destroy(on->queue);
    mgpt_context_destroy(on->context);
    mgpt_queue_destroy(on->reference_queue);
    mgpt_context_destroy(on->reference);
}

static void write_doubles(mgpt_tensor tensor, double *values) {
    const size_t count = tensor.rows * tensor.cols;
    void *typed = checked_calloc(count, sizeof(double));
    for (size_t i = 0; i < count; i++) {
        if (tensor.dtype == MGPT_F64) ((double *)typed)[i] = values[i];
        if (tensor.dtype == MGPT_F32) values[i] = ((float *)typed)[i] = (float)values[i];
        if (tensor.dtype == MGPT_I32) ((int32_t *)typed)[i] = (int32_t)values[i];
    }
    assert_ok(mgpt_tensor_write(tensor, typed));
    free(typed);
}

double *read_doubles(mgpt_tensor tensor) {
    const size_t count = tensor.rows * tensor.cols;
    double *values = checked_calloc(count, sizeof *values);
    void *typed = checked_calloc(count, sizeof(double));
    assert_ok(mgpt_tensor_read(tensor, typed));
    for (size_t i = 0; i < count; i++) {
        if (tensor.dtype == MGPT_F64) values[i] = ((double *)typed)[i];
        if (tensor.dtype == MGPT_F32) values[i] = ((float *)typed)[i];
        if (tensor.dtype == MGPT_I32) values[i] = ((int32_t *)typed)[i];
    }
    free(typed);
    return values;
}

void upload(matrix m) {
    write_doubles(m.tensor, m.values);
    if (m.exact.dtype == MGPT_I32) write_doubles(m.exact, m.values);
}

/* The caller frees the bytes. */
static void *round_to_bytes(matrix m, mgpt_dtype dtype) {
    void *bytes = checked_calloc(mgpt_dtype_bytes(dtype, m.rows * m.cols), 1);
    assert_ok(mgpt_convert(MGPT_F64, m.values, dtype, bytes, m.rows * m.cols));
    assert_ok(mgpt_convert(dtype, bytes, MGPT_F64, m.values, m.rows * m.cols));
    return bytes;
}

void round_values(matrix m, mgpt_dtype dtype) { free(round_to_bytes(m, dtype)); }

mgpt_tensor narrowed(bench *on, matrix m, mgpt_dtype dtype) {
    void *bytes = round_to_bytes(m, dtype);
    mgpt_tensor tensor;
    assert_ok(mgpt_tensor_create(on->context, dtype, m.rows, m.cols, &tensor));
    on->narrow[on->narrow_count++] = tensor.buffer;
    assert_ok(mgpt_tensor_write(tensor, bytes));
    free(bytes);
    return tensor;
}

void download(matrix m) {
    double *values = read_doubles(m.tensor);
    for (size_t i = 0; i < m.rows * m.cols; i++) m.values[i] = values[i];
    free(values);
}

/* The border is a row above the window, and `margin` columns between its rows. */
static matrix new_matrix(bench *on, mgpt_dtype dtype, size_t rows, size_t cols, size_t margin) {
    if (on->count == MAX_MATRICES) fail_test("too many matrices; call bench_clear");
    matrix m = {.rows = rows, .cols = cols};
    assert_ok(mgpt_tensor_create(on->reference, dtype == MGPT_I32 ? MGPT_I32 : MGPT_F64, rows, cols, &m.exact));
    m.values = dtype == MGPT_I32 ? checked_calloc(rows * cols, sizeof(double)) : m.exact.buffer->handle;
    assert_ok(mgpt_tensor_create(on->context, dtype, rows + 1, cols + margin, &m.whole));
    m.tensor = mgpt_cols(mgpt_rows(m.whole, 1, rows), margin, cols);

    const size_t count = m.whole.rows * m.whole.cols;
    double *border = checked_calloc(count, sizeof *border);
    for (size_t i = 0; i < count; i++) border[i] = BORDER;
    write_doubles(m.whole, border);
    free(border);
    return on->matrices[on->count++] = m;
}

static matrix randomized(bench *on, matrix m, double scale) {
    for (size_t i = 0; i < m.rows * m.cols; i++) m.values[i] = scale * test_uniform(&on->random);
    upload(m);
    return m;
}

matrix random_matrix(bench *on, size_t rows, size_t cols, double scale) {
    return randomized(on, new_matrix(on, on->dtype, rows, cols, 3), scale);
}

matrix dense_matrix(bench *on, size_t rows, size_t cols, double scale) {
    return randomized(on, new_matrix(on, on->dtype, rows, cols, 0), scale);
}

matrix blank_matrix(bench *on, size_t rows, size_t cols) { return random_matrix(on, rows, cols, NAN); }

matrix random_ids(bench *on, size_t rows, size_t cols, size_t limit) {
    const matrix m = new_matrix(on, MGPT_I32, rows, cols, 0);
    for (size_t i = 0; i < rows * cols; i++) m.values[i] = (double)test_below(&on->random, limit);
    upload(m);
    return m;
}

static bool agrees(double actual, double expected, double tolerance) {
    if (isnan(expected)) return isnan(actual);
    return actual == expected || (isfinite(expected) && fabs(actual - expected) <= tolerance * fmax(1, fabs(expected)));
}

void check_matrix(const bench *on, matrix m, double slack, const char *name, const char *file, int line) {
    double *whole = read_doubles(m.whole);
    const size_t margin = m.whole.cols - m.cols;
    for (size_t row = 0; row < m.whole.rows; row++) {
        for (size_t col = 0; col < m.whole.cols; col++) {
            const bool inside = row >= 1 && col >= margin;
            const double actual = whole[row * m.whole.cols + col];
            const double expected = inside ? AT(m, row - 1, col - margin) : BORDER;
            if (!agrees(actual, expected, inside ? slack * on->tolerance : 0))
                fail_at(file, line, "on %s, %s (%zu, %zu) holds %.10g at (%td, %td), not %.10g", on->name, name, m.rows,
                        m.cols, actual, (ptrdiff_t)row - 1, (ptrdiff_t)(col - margin), expected);
        }
    }
    free(whole);
}
