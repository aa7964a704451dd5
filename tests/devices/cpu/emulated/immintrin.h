/* Stands in for the compiler's header, with plain loops that follow Intel's definition of each instruction. Through it
 * the kernels for AVX-512, VNNI and BF16 compile for, and are tested on, any CPU. */
#ifndef MINIGPT_TESTS_EMULATED_IMMINTRIN_H
#define MINIGPT_TESTS_EMULATED_IMMINTRIN_H

#include "core/dtype.h"

#define VECTOR(name, type, bytes) typedef type name __attribute__((vector_size(bytes)))
#define EMULATED static __attribute__((noinline, unused))
#define EACH_LANE(count) for (int i = 0; i < (count); i++)

VECTOR(__m128i, long long, 16);
VECTOR(__m256i, long long, 32);
VECTOR(__m512i, long long, 64);
VECTOR(__m512bh, short, 64);
VECTOR(__m256, float, 32);
VECTOR(__m512, float, 64);
typedef uint16_t __mmask16;

enum { _MM_FROUND_TO_NEAREST_INT = 0 };

/* One register, as each instruction sees it. */
typedef union any_register {
    __m128i m128i;
    __m256i m256i;
    __m512i m512i;
    __m512bh m512bh;
    uint8_t u8[64];
    int8_t i8[64];
    uint16_t u16[32];
    int16_t i16[32];
    uint32_t u32[16];
} any_register;

/* The instructions that have both widths. max and min give their second operand if either is a NaN. */
#define DEFINE_FOR_WIDTH(bits, count, half_bits, dpbusd)                                                               \
    EMULATED __m##bits _mm##bits##_max_ps(__m##bits a, __m##bits b) {                                                  \
        EACH_LANE(count) a[i] = a[i] > b[i] ? a[i] : b[i];                                                             \
        return a;                                                                                                      \
    }                                                                                                                  \
    EMULATED __m##bits _mm##bits##_min_ps(__m##bits a, __m##bits b) {                                                  \
        EACH_LANE(count) a[i] = a[i] < b[i] ? a[i] : b[i];                                                             \
        return a;                                                                                                      \
    }                                                                                                                  \
    EMULATED __m##bits _mm##bits##_sqrt_ps(__m##bits a) {                                                              \
        EACH_LANE(count) a[i] = sqrtf(a[i]);                                                                           \
        return a;                                                                                                      \
    }                                                                                                                  \
    EMULATED __m##bits _mm##bits##_cvtph_ps(__m##half_bits##i halves) {                                                \
        const any_register in = {.m##half_bits##i = halves};                                                           \
        __m##bits out = {0};                                                                                           \
        EACH_LANE(count) out[i] = float_from_f16(in.u16[i]);                                                           \
        return out;                                                                                                    \
    }                                                                                                                  \
    EMULATED __m##half_bits##i _mm##bits##_cvtps_ph(__m##bits a, int rounding) {                                       \
        any_register out = {.u8 = {0}};                                                                                \
        EACH_LANE(count) out.u16[i] = rounding == _MM_FROUND_TO_NEAREST_INT ? f16_from_float(a[i]) : 0;                \
        return out.m##half_bits##i;                                                                                    \
    }                                                                                                                  \
    EMULATED __m##bits##i dpbusd(__m##bits##i sums, __m##bits##i unsigned_bytes, __m##bits##i signed_bytes) {          \
        const any_register a = {.m##bits##i = unsigned_bytes}, b = {.m##bits##i = signed_bytes};                       \
        any_register out = {.m##bits##i = sums};                                                                       \
        EACH_LANE(4 * (count)) out.u32[i / 4] += (uint32_t)(a.u8[i] * b.i8[i]);                                        \
        return out.m##bits##i;                                                                                         \
    }

DEFINE_FOR_WIDTH(256, 8, 128, _mm256_dpbusd_avx_epi32)
DEFINE_FOR_WIDTH(512, 16, 256, _mm512_dpbusd_epi32)

EMULATED __m128i _mm_loadu_si128(const void *from) {
    __m128i out;
    memcpy(&out, from, sizeof out);
    return out;
}

EMULATED __m256i _mm256_loadu_si256(const void *from) {
    __m256i out;
    memcpy(&out, from, sizeof out);
    return out;
}

EMULATED __m256 _mm256_maskload_ps(const float *from, __m256i mask) {
    const any_register which = {.m256i = mask};
    __m256 out = {0};
    EACH_LANE(8) out[i] = which.u32[i] >> 31 ? from[i] : 0;
    return out;
}

EMULATED void _mm256_maskstore_ps(float *to, __m256i mask, __m256 a) {
    const any_register which = {.m256i = mask};
    EACH_LANE(8) if (which.u32[i] >> 31) to[i] = a[i];
}

EMULATED int _mm256_movemask_ps(__m256 a) {
    int mask = 0;
    EACH_LANE(8) mask |= (int)(bits_of_float(a[i]) >> 31) << i;
    return mask;
}

EMULATED __mmask16 _mm512_movepi32_mask(__m512i a) {
    const any_register in = {.m512i = a};
    __mmask16 mask = 0;
    EACH_LANE(16) mask |= (__mmask16)(in.u32[i] >> 31 << i);
    return mask;
}

EMULATED __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const float *from) {
    __m512 out = {0};
    EACH_LANE(16) out[i] = mask >> i & 1 ? from[i] : 0;
    return out;
}

EMULATED void _mm512_mask_storeu_ps(float *to, __mmask16 mask, __m512 a) {
    EACH_LANE(16) if (mask >> i & 1) to[i] = a[i];
}

EMULATED __m256i _mm512_maskz_cvtps_ph(__mmask16 mask, __m512 a, int rounding) {
    EACH_LANE(16) a[i] = mask >> i & 1 ? a[i] : 0;
    return _mm512_cvtps_ph(a, rounding);
}

EMULATED __m512i _mm512_maddubs_epi16(__m512i unsigned_bytes, __m512i signed_bytes) {
    const any_register a = {.m512i = unsigned_bytes}, b = {.m512i = signed_bytes};
    any_register out;
    EACH_LANE(32) {
        const int sum = a.u8[2 * i] * b.i8[2 * i] + a.u8[2 * i + 1] * b.i8[2 * i + 1];
        out.i16[i] = (int16_t)(sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum);
    }
    return out.m512i;
}

EMULATED __m512i _mm512_madd_epi16(__m512i left, __m512i right) {
    const any_register a = {.m512i = left}, b = {.m512i = right};
    any_register out = {.u8 = {0}};
    EACH_LANE(32) out.u32[i / 2] += (uint32_t)(a.i16[i] * b.i16[i]);
    return out.m512i;
}

EMULATED __m512bh _mm512_cvtne2ps_pbh(__m512 high, __m512 low) {
    any_register out;
    EACH_LANE(32) out.u16[i] = bf16_from_float(i < 16 ? low[i] : high[i - 16]);
    return out.m512bh;
}

EMULATED __m512 _mm512_dpbf16_ps(__m512 sums, __m512bh left, __m512bh right) {
    const any_register a = {.m512bh = left}, b = {.m512bh = right};
    EACH_LANE(32) sums[i / 2] += float_from_bf16(a.u16[i ^ 1]) * float_from_bf16(b.u16[i ^ 1]);
    return sums;
}

#endif
