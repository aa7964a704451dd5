/* Weights in bfloat16 and Q8_0, for which BLAS has no routine. Only the float32 kernels ever meet them. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_NARROW_H
#define MINIGPT_DEVICES_CPU_KERNELS_NARROW_H

#include "devices/cpu/kernels/rows.h"

/* Reading weights is all that one token costs, so ask for them well before they are needed. */
enum { PREFETCH_BYTES = 8192 };

/* q8_products multiplies a block's values by 32 others; the sum of its lanes is their dot product. */
#if defined(VEC_AVX512)
FORMULA vec q8_scale(const q8_block *block) { return _mm512_cvtph_ps(_mm256_set1_epi16((short)block->scale)); }
FORMULA vec load_int8(const int8_t *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from)));
}
FORMULA vec load_bf16(const uint16_t *from) {
    return (vec)((uvec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)) << 16);
}

FORMULA vec q8_products(const q8_block *block, const int16_t *x) {
    const __m512i weights = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)block->values));
    return _mm512_cvtepi32_ps(_mm512_madd_epi16(weights, _mm512_loadu_si512(x)));
}
#elif defined(VEC_AVX2)
FORMULA vec q8_scale(const q8_block *block) { return _mm256_cvtph_ps(_mm_set1_epi16((short)block->scale)); }
FORMULA vec load_int8(const int8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from)));
}
FORMULA vec load_bf16(const uint16_t *from) {
    return (vec)((uvec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)) << 16);
}

FORMULA __m256i half_products(const int8_t *weights, const int16_t *x) {
    return _mm256_madd_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)weights)),
                             _mm256_loadu_si256((const void *)x));
}

FORMULA vec q8_products(const q8_block *block, const int16_t *x) {
    return _mm256_cvtepi32_ps(
        _mm256_add_epi32(half_products(block->values, x), half_products(block->values + 16, x + 16)));
}
#else
FORMULA vec q8_scale(const q8_block *block) { return splat(float_from_f16(block->scale)); }

FORMULA vec load_int8(const int8_t *from) {
    vec x = {0};
    for (size_t lane = 0; lane < LANES; lane++) x[lane] = from[lane];
    return x;
}

FORMULA vec load_bf16(const uint16_t *from) {
    vec x = {0};
    for (size_t lane = 0; lane < LANES; lane++) x[lane] = float_from_bits((uint32_t)from[lane] << 16);
    return x;
}

FORMULA vec q8_products(const q8_block *block, const int16_t *x) {
    int32_t sum = 0;
    for (size_t i = 0; i < MGPT_Q8_BLOCK; i++) sum += block->values[i] * x[i];
    return (vec){(real)sum};
}
#endif

/* A `line` is a row as it is stored, whether or not the tensor is transposed. */
FORMULA const uint16_t *bf16_line(const mgpt_tensor *weights, size_t line) {
    return (const uint16_t *)weights->buffer->handle + weights->offset + line * weights->stride;
}

FORMULA const q8_block *q8_line(const mgpt_tensor *weights, size_t line) {
    return (const q8_block *)weights->buffer->handle + (weights->offset + line * weights->stride) / MGPT_Q8_BLOCK;
}

/* Converts `n` weights of a line, from `first` on. For Q8_0 both are multiples of the block. */
static void widen_row(real *y, const mgpt_tensor *weights, size_t line, size_t first, size_t n) {
    if (weights->dtype == MGPT_Q4_0) {
        const size_t at = mgpt_dtype_bytes(weights->dtype, weights->offset + line * weights->stride + first);
        mgi_element_type_of(weights->dtype)->to_floats((const char *)weights->buffer->handle + at, y, n);
        return;
    }
    if (weights->dtype == MGPT_BF16) {
        const uint16_t *from = bf16_line(weights, line) + first;
        size_t i = 0;
        for (; i + LANES <= n; i += LANES) store(y + i, load_bf16(from + i), LANES);
        for (; i < n; i++) y[i] = float_from_bits((uint32_t)from[i] << 16);
        return;
    }
    const q8_block *block = q8_line(weights, line) + first / MGPT_Q8_BLOCK;
    for (const real *end = y + n; y < end; y += MGPT_Q8_BLOCK, block++) {
        const vec scale = q8_scale(block);
        for (size_t i = 0; i < MGPT_Q8_BLOCK; i += LANES) store(y + i, scale * load_int8(block->values + i), LANES);
    }
}

/* This and dot_q8 leave the sum of the lanes to the caller. */
FORMULA vec dot_bf16(const uint16_t *weights, const real *x, size_t n) {
    vec even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES) {
        __builtin_prefetch((const char *)(weights + i) + PREFETCH_BYTES, 0, 2);
        even += load_bf16(weights + i) * load(x + i, LANES);
        odd += load_bf16(weights + i + LANES) * load(x + i + LANES, LANES);
    }
    real tail = 0;
    for (; i < n; i++) tail += float_from_bits((uint32_t)weights[i] << 16) * x[i];
    return even + odd + (vec){tail};
}

/* Rounds x to 16-bit multiples of the step that it returns, which is NaN if x is not finite. */
static real round_to_steps(int16_t *steps, const real *x, size_t n) {
    typedef int16_t short_vec __attribute__((vector_size(LANES * sizeof(int16_t))));
    vec largest = splat((real)1e-30), check = {0};
    for (size_t i = 0; i < n; i += LANES) {
        const vec value = load(x + i, LANES);
        largest = at_least(at_least(value, -value), largest);
        check += value * 0;
    }
    const real step = vec_largest(largest) / INT16_MAX + vec_sum(check);
    for (size_t i = 0; i < n; i += LANES) {
        const vec exact = isnan(step) ? splat(0) : load(x + i, LANES) * (1 / step);
        const ivec nearest = __builtin_convertvector(exact + pick(exact < (real)0, splat(-0.5F), splat(0.5F)), ivec);
        const short_vec rounded = __builtin_convertvector(nearest, short_vec);
        memcpy(steps + i, &rounded, sizeof rounded);
    }
    return step;
}

FORMULA vec dot_q8(const q8_block *blocks, const int16_t *x, size_t n) {
    vec even = {0}, odd = {0};
    const q8_block *end = blocks + n / MGPT_Q8_BLOCK;
    for (; blocks + 1 < end; blocks += 2, x += 2 * MGPT_Q8_BLOCK) {
        __builtin_prefetch((const char *)blocks + PREFETCH_BYTES, 0, 2);
        even += q8_scale(blocks) * q8_products(blocks, x);
        odd += q8_scale(blocks + 1) * q8_products(blocks + 1, x + MGPT_Q8_BLOCK);
    }
    if (blocks < end) even += q8_scale(blocks) * q8_products(blocks, x);
    return even + odd;
}

enum { FEW_ROWS = 4 };

FORMULA bool suits_narrow_dots(const mgpt_product *product) {
    return product->b.dtype != MGPT_Q4_0 && product->c.rows <= FEW_ROWS && product->b.transposed &&
           !product->a.transposed && product->a.cols * FEW_ROWS * sizeof(int16_t) <= MGI_SCRATCH_BYTES;
}

/* c += alpha·a·b for a few rows, reading each weight once and in order. */
static void add_narrow_dots(const mgpt_product *product, int16_t *steps) {
    const mgpt_tensor a = product->a, b = product->b, c = product->c;
    const size_t depth = a.cols;
    real scales[FEW_ROWS];
    for (size_t r = 0; r < c.rows; r++) {
        const real step = b.dtype == MGPT_Q8_0 ? round_to_steps(steps + r * depth, row_of(&a, r), depth) : 1;
        scales[r] = (real)product->alpha * step;
    }
    vec dots[LANES] = {{0}};
    for (size_t col = 0; col < c.cols; col += LANES) {
        const size_t left = c.cols - col;
        for (size_t r = 0; r < c.rows; r++) {
            for (size_t i = 0; i < size_min(left, LANES); i++) {
                dots[i] = b.dtype == MGPT_Q8_0 ? dot_q8(q8_line(&b, col + i), steps + r * depth, depth)
                                               : dot_bf16(bf16_line(&b, col + i), row_of(&a, r), depth);
            }
            real *sums = row_of(&c, r) + col;
            store(sums, load(sums, left) + scales[r] * sum_each(dots), left);
        }
    }
}

#endif
