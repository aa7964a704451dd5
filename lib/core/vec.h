/* `real` and `vec`: all that a kernel knows of the instruction set that it is compiled for.
 *
 * Loads and stores take how many elements are `left` in the row, and touch no more. Lanes past the end load as 0. */
#ifndef MINIGPT_CORE_VEC_H
#define MINIGPT_CORE_VEC_H

#include "core/dtype.h"

/* With a sanitizer's checks in every inlined copy, the kernels would take minutes to compile. */
#ifdef MINIGPT_SANITIZED
#define FORMULA static inline
#else
#define FORMULA static inline __attribute__((always_inline))
#endif

#if defined(__AVX512F__)
#define VEC_AVX512
#define LANES 16
#define ZIP(from) ZIP_4(from), ZIP_4((from) + 4)
#elif defined(__AVX2__)
#define VEC_AVX2
#define LANES 8
#define ZIP(from) ZIP_4(from)
#else
#define LANES 4
#define ZIP(from) from, (from) + 4, (from) + 1, (from) + 5
#endif
#define ZIP_4(from)                                                                                                    \
    from, (from) + LANES, (from) + 1, (from) + 1 + LANES, (from) + 2, (from) + 2 + LANES, (from) + 3, (from) + 3 + LANES

#if defined(VEC_AVX512) || defined(VEC_AVX2)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

typedef float real;
typedef int32_t mask __attribute__((vector_size(LANES * sizeof(real))));
typedef real vec __attribute__((vector_size(LANES * sizeof(real))));
typedef uint32_t uvec __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef int32_t ivec __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef uint16_t half_vec __attribute__((vector_size(LANES * sizeof(uint16_t))));

/* The lanes with the given numbers, where those of b follow those of a. */
#ifdef __clang__
#define shuffle(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define shuffle(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif

/* The lanes of a and b in turn, starting at lane `from` of each. */
#define zip(a, b, from) shuffle(a, b, ZIP(from))

FORMULA vec splat(real value) { return value - (vec){0}; }
FORMULA vec vec_from_bits(uvec bits) { return __builtin_convertvector((ivec)bits, vec); }

/* 0, 1, 2, … */
FORMULA uvec lane_numbers(void) {
    static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uvec lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

FORMULA vec pick_by_mask(mask which, vec if_true, vec if_false) {
    return (vec)((which & (mask)if_true) | (~which & (mask)if_false));
}
#define pick(comparison, if_true, if_false) pick_by_mask((mask)(comparison), if_true, if_false)

#if defined(VEC_AVX512)
FORMULA __mmask16 first_lanes(size_t count) { return (__mmask16)((1U << count) - 1); }
FORMULA vec load_some(const real *from, size_t count) { return _mm512_maskz_loadu_ps(first_lanes(count), from); }
FORMULA void store_some(real *to, vec x, size_t count) { _mm512_mask_storeu_ps(to, first_lanes(count), x); }
FORMULA vec at_least(vec x, vec low) { return _mm512_max_ps(low, x); }
FORMULA vec at_most(vec x, vec high) { return _mm512_min_ps(high, x); }
FORMULA vec vec_sqrt(vec x) { return _mm512_sqrt_ps(x); }
#elif defined(VEC_AVX2)
FORMULA __m256i first_lanes(size_t count) { return (__m256i)((ivec)lane_numbers() < (int32_t)count); }
FORMULA vec load_some(const real *from, size_t count) { return _mm256_maskload_ps(from, first_lanes(count)); }
FORMULA void store_some(real *to, vec x, size_t count) { _mm256_maskstore_ps(to, first_lanes(count), x); }
FORMULA vec at_least(vec x, vec low) { return _mm256_max_ps(low, x); }
FORMULA vec at_most(vec x, vec high) { return _mm256_min_ps(high, x); }
FORMULA vec vec_sqrt(vec x) { return _mm256_sqrt_ps(x); }
#else
FORMULA vec load_some(const real *from, size_t count) {
    vec x = {0};
    for (size_t lane = 0; lane < count; lane++) x[lane] = from[lane];
    return x;
}

FORMULA void store_some(real *to, vec x, size_t count) {
    for (size_t lane = 0; lane < count; lane++) to[lane] = x[lane];
}

FORMULA vec at_least(vec x, vec low) { return pick(x < low, low, x); }
FORMULA vec at_most(vec x, vec high) { return pick(x > high, high, x); }

FORMULA vec vec_sqrt(vec x) {
    for (size_t lane = 0; lane < LANES; lane++) x[lane] = (real)sqrt(x[lane]);
    return x;
}
#endif

FORMULA vec load(const real *from, size_t left) {
    if (__builtin_expect(left < LANES, 0)) return load_some(from, left);
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

FORMULA void store(real *to, vec x, size_t left) {
    if (__builtin_expect(left < LANES, 0)) {
        store_some(to, x, left);
    } else {
        memcpy(to, &x, sizeof x);
    }
}

/* x, with `filler` in the lanes past the end. */
FORMULA vec fill_tail(vec x, size_t left, real filler) {
    return left >= LANES ? x : pick(vec_from_bits(lane_numbers()) < (real)left, x, splat(filler));
}

/* After these folds every lane holds the result. */
FORMULA real vec_sum(vec x) {
#pragma GCC unroll 4
    for (size_t width = LANES; width > 1; width /= 2) x = zip(x, x, 0) + zip(x, x, LANES / 2);
    return x[0];
}

FORMULA real vec_largest(vec x) {
#pragma GCC unroll 4
    for (size_t width = LANES; width > 1; width /= 2) x = at_least(zip(x, x, 0), zip(x, x, LANES / 2));
    return x[0];
}

/* Lane i of the result is the sum of the lanes of rows[i]. */
FORMULA vec sum_each(vec rows[LANES]) {
#pragma GCC unroll 4
    for (size_t half = LANES / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
        for (size_t i = 0; i < half; i++)
            rows[i] = zip(rows[i], rows[i + half], 0) + zip(rows[i], rows[i + half], LANES / 2);
    }
    return rows[0];
}

#if defined(VEC_AVX2)
/* A zip across both halves of a register takes two instructions here, so the halves are only exchanged at the end. */
FORMULA void transpose_square(vec rows[LANES]) {
    vec pairs[LANES], fours[LANES];
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i += 2) {
        pairs[i] = shuffle(rows[i], rows[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[i + 1] = shuffle(rows[i], rows[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i += 2) {
        const size_t from = i / 4 * 4 + i % 4 / 2;
        fours[i] = shuffle(pairs[from], pairs[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[i + 1] = shuffle(pairs[from], pairs[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES / 2; i++) {
        rows[i] = shuffle(fours[i], fours[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        rows[i + 4] = shuffle(fours[i], fours[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}
#else
/* Each round of zips moves one bit of an element's row number into its column number. */
FORMULA void transpose_square(vec rows[LANES]) {
#pragma GCC unroll 4
    for (size_t round = 1; round < LANES; round *= 2) {
        vec zipped[LANES];
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = zip(rows[i], rows[i + LANES / 2], 0);
            zipped[2 * i + 1] = zip(rows[i], rows[i + LANES / 2], LANES / 2);
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}
#endif

FORMULA vec vec_log1p(vec x) {
    for (size_t lane = 0; lane < LANES; lane++) x[lane] = (real)log1p(x[lane]);
    return x;
}

/* exp(x) = 2ⁿ·exp(r), where n is the whole number nearest x / ln 2, and so r is small enough for seven Taylor terms.
 * At the ends of the range, the bits of 2ⁿ are those of 0 and of ∞. */
FORMULA vec vec_exp(vec x) {
    const float rounder = 0x1.8p23F + 127; /* Adding it leaves n + 127, the exponent of 2ⁿ, in the low bits. */
    const float ln2_high = 0x1.63p-1F, ln2_low = -2.12194440e-4F;
    x = at_most(at_least(x, splat(-88)), splat(89));
    const vec shifted = x * 1.44269504F + rounder, n = shifted - rounder;
    const vec r = x - n * ln2_high - n * ln2_low;
    const vec series = 1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
    return series * (vec)((uvec)shifted << 23);
}

/* For x above 0: log(2ⁿ·m) = n·ln 2 + 2·atanh(z), with m between √½ and √2, and z = (m − 1) / (m + 1). */
FORMULA vec vec_log(vec x) {
    const ivec n = ((ivec)x - (ivec)splat(0.70710678F)) >> 23;
    const vec m = (vec)((uvec)x - ((uvec)n << 23)), z = (m - 1) / (m + 1), square = z * z;
    const vec series = 2 + square * (2.F / 3 + square * (2.F / 5 + square * (2.F / 7)));
    return __builtin_convertvector(n, vec) * 0.69314718F + z * series + x * 0; /* The last term keeps a NaN. */
}

/* LANES float16 values. */
FORMULA vec load_f16(const void *from) {
#if defined(VEC_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
#elif defined(VEC_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
#elif defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
#else
    half_vec halves;
    memcpy(&halves, from, sizeof halves);
    const uvec bits = __builtin_convertvector(halves, uvec), size = bits & 0x7FFF;
    const uvec normal = ((size << 13) + (112U << 23)) | ((uvec)((ivec)size >= 0x7C00) & 0x7F800000);
    return (vec)((uvec)pick((ivec)size < 0x400, vec_from_bits(size) * 0x1p-24F, (vec)normal) | (bits ^ size) << 16);
#endif
}

/* Rounds to the nearest. What is too large becomes infinite. */
FORMULA half_vec round_to_f16(vec x) {
#if defined(VEC_AVX512)
    return (half_vec)_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(VEC_AVX2)
    return (half_vec)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
#else
    half_vec halves = {0};
    for (size_t lane = 0; lane < LANES; lane++) halves[lane] = f16_from_float(x[lane]);
    return halves;
#endif
}

/* Bit i says whether the comparison holds in lane i. */
FORMULA uint32_t lane_bits_of(mask which) {
#if defined(VEC_AVX512)
    return _mm512_movepi32_mask((__m512i)which);
#elif defined(VEC_AVX2)
    return (uint32_t)_mm256_movemask_ps((vec)which);
#else
    const uvec bits = (uvec)which & (uvec){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}
#define lane_bits(comparison) lane_bits_of((mask)(comparison))

FORMULA vec vec_abs(vec x) { return (vec)((uvec)x & 0x7FFFFFFF); }

/* The nearest whole numbers, for x below 2^22 in size. Adding the constant leaves them in the low bits. */
FORMULA ivec vec_round(vec x) { return (ivec)((uvec)(x + 0x1.8p23F) - (uvec)splat(0x1.8p23F)); }

#endif
