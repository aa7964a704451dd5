/* What every kernel starts from: vectors, the formulas, and loops over one row. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ROWS_H
#define MINIGPT_DEVICES_CPU_KERNELS_ROWS_H

#include "core/sizes.h"
#include "core/vec.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu.h"

#include "core/formulas.h"

enum {
    SCRATCH_SIZE = MGI_SCRATCH_BYTES / sizeof(real),
    STRIP = 64 /* Work that is split by columns is split in strips, so that threads share no cache line. */
};

FORMULA real *row_of(const mgpt_tensor *tensor, size_t row) {
    return (real *)tensor->buffer->handle + tensor->offset + row * tensor->stride;
}

FORMULA const int32_t *ids_of(const mgpt_tensor *tensor, size_t row) {
    return (const int32_t *)tensor->buffer->handle + tensor->offset + row * tensor->stride;
}

FORMULA void fill_row(real *y, real value, size_t n) {
    for (size_t i = 0; i < n; i += LANES) store(y + i, splat(value), n - i);
}

/* y = alpha·a */
FORMULA void scale_row(real *y, real alpha, const real *a, size_t n) {
    for (size_t i = 0; i < n; i += LANES) store(y + i, alpha * load(a + i, n - i), n - i);
}

/* y = alpha·a + beta·b */
FORMULA void combine_row(real *y, real alpha, const real *a, real beta, const real *b, size_t n) {
    for (size_t i = 0; i < n; i += LANES) store(y + i, alpha * load(a + i, n - i) + beta * load(b + i, n - i), n - i);
}

/* The sum of its lanes is a·b. Four sums take turns, so that no addition waits for the one before. */
FORMULA vec products_of_rows(const real *a, const real *b, size_t n) {
    vec sums[4] = {{0}};
    size_t i = 0;
    for (; i + 4 * LANES <= n; i += 4 * LANES) {
        for (size_t j = 0; j < 4; j++) sums[j] += load(a + i + j * LANES, LANES) * load(b + i + j * LANES, LANES);
    }
    for (; i < n; i += LANES) sums[0] += load(a + i, n - i) * load(b + i, n - i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

FORMULA real dot_row(const real *a, const real *b, size_t n) { return vec_sum(products_of_rows(a, b, n)); }

FORMULA real largest_of_row(const real *x, size_t n) {
    vec largest = splat(-INFINITY);
    for (size_t i = 0; i < n; i += LANES) largest = at_least(fill_tail(load(x + i, n - i), n - i, -INFINITY), largest);
    return vec_largest(largest);
}

/* Gives Σ exp(x − shift), and writes the terms to y unless it is NULL. */
FORMULA real exp_row(real *y, const real *x, real shift, size_t n) {
    vec sum = {0};
    for (size_t i = 0; i < n; i += LANES) {
        const vec term = vec_exp(load(x + i, n - i) - shift);
        if (y) store(y + i, term, n - i);
        sum += fill_tail(term, n - i, 0);
    }
    return vec_sum(sum);
}

FORMULA void transpose_block(real *to, size_t to_stride, const real *from, size_t from_stride, size_t rows,
                             size_t cols) {
    vec square[LANES];
#pragma GCC unroll 16
    for (size_t i = 0; i < LANES; i++) square[i] = i < rows ? load(from + i * from_stride, cols) : splat(0);
    transpose_square(square);
#pragma GCC unroll 16
    for (size_t i = 0; i < LANES; i++) {
        if (i < cols) store(to + i * to_stride, square[i], rows);
    }
}

/* to (cols, rows) = from (rows, cols)ᵀ */
static void transpose(real *to, size_t to_stride, const real *from, size_t from_stride, size_t rows, size_t cols) {
    for (size_t row = 0; row < rows; row += LANES) {
        for (size_t col = 0; col < cols; col += LANES) {
            real *target = to + col * to_stride + row;
            const real *source = from + row * from_stride + col;
            if (rows - row >= LANES && cols - col >= LANES) { /* The same call, compiled with no tests for tails. */
                transpose_block(target, to_stride, source, from_stride, LANES, LANES);
            } else {
                transpose_block(target, to_stride, source, from_stride, rows - row, cols - col);
            }
        }
    }
}

FORMULA void gemm(size_t m, size_t n, size_t k, real alpha, mgi_operand a, mgi_operand b, real beta, real *c,
                  size_t c_stride) {
    /* Outside its path for tiles, BLAS clears c in a pass of its own, which is slower than this one. */
    if (beta == 0 && !mgi_blas_likes_tiles()) {
        for (size_t row = 0; row < m; row++) fill_row(c + row * c_stride, 0, n);
        beta = 1;
    }
    mgi_blas_multiply(MGPT_F32, m, n, k, alpha, a, b, beta, c, c_stride);
}

FORMULA mgi_operand plain(const real *data, size_t stride) { return (mgi_operand){data, stride, false}; }
FORMULA mgi_operand flipped(mgi_operand x) { return (mgi_operand){x.data, x.stride, !x.transposed}; }

/* The part of x that starts at (row, col). */
FORMULA mgi_operand operand_from(mgi_operand x, size_t row, size_t col) {
    x.data = (const real *)x.data + (x.transposed ? col * x.stride + row : row * x.stride + col);
    return x;
}

FORMULA mgi_operand operand_of(const mgpt_tensor *x) { return (mgi_operand){row_of(x, 0), x->stride, x->transposed}; }

#endif
