/* All that the microkernels know of an instruction set, beyond core/vec.h: its dot products in low precision.
 *
 * add_dots(sums, weights, x) adds, in each 32-bit lane, the products of four bytes of weights and four signed bytes of
 * x. Where there is no instruction for that, SHORT_SUMS is 1: a lane is then two 16-bit sums that wrap, one of bytes 0
 * and 1 and one of bytes 2 and 3, and whole_sums adds them at the end. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_DOTS_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_DOTS_H

#include "core/vec.h"

typedef uint16_t ushort_vec __attribute__((vector_size(sizeof(vec))));
typedef int16_t short_vec __attribute__((vector_size(sizeof(vec))));

#if defined(__AVX512VNNI__) && defined(VEC_AVX512)
enum { SHORT_SUMS = 0, Q8_OFFSET = 128 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)x);
}
FORMULA ivec whole_sums(ivec sums) { return sums; }
#elif defined(VEC_AVX512)
enum { SHORT_SUMS = 1, Q8_OFFSET = 128 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    return (ivec)((ushort_vec)sums + (ushort_vec)_mm512_maddubs_epi16((__m512i)weights, (__m512i)x));
}
FORMULA ivec whole_sums(ivec sums) { return (ivec)_mm512_madd_epi16((__m512i)sums, (__m512i)((short_vec){0} + 1)); }
#elif defined(__AVXVNNI__)
enum { SHORT_SUMS = 0, Q8_OFFSET = 128 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)x);
}
FORMULA ivec whole_sums(ivec sums) { return sums; }
#elif defined(VEC_AVX2)
enum { SHORT_SUMS = 1, Q8_OFFSET = 128 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    return (ivec)((ushort_vec)sums + (ushort_vec)_mm256_maddubs_epi16((__m256i)weights, (__m256i)x));
}
FORMULA ivec whole_sums(ivec sums) { return (ivec)_mm256_madd_epi16((__m256i)sums, (__m256i)((short_vec){0} + 1)); }
#elif defined(__ARM_FEATURE_DOTPROD)
enum { SHORT_SUMS = 0, Q8_OFFSET = 0 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    return (ivec)vdotq_s32((int32x4_t)sums, (int8x16_t)weights, (int8x16_t)x);
}
FORMULA ivec whole_sums(ivec sums) { return sums; }
#else
enum { SHORT_SUMS = 1, Q8_OFFSET = 128 };
FORMULA ivec add_dots(ivec sums, uvec weights, uvec x) {
    const ushort_vec low = (ushort_vec)((short_vec)((ushort_vec)x << 8) >> 8), high = (ushort_vec)((short_vec)x >> 8);
    return (ivec)((ushort_vec)sums + ((ushort_vec)weights & 255) * low + ((ushort_vec)weights >> 8) * high);
}
FORMULA ivec whole_sums(ivec sums) { return ((ivec)((uvec)sums << 16) >> 16) + (sums >> 16); }
#endif

/* round_to_bf16(first, second) gives the nearest bfloat16 values to both, in order and two to a lane.
 * add_bf16_dots(sums, weights, x) adds, in each lane, the products of two such weights and two such values of x. */
#if defined(__AVX512BF16__) && defined(VEC_AVX512)
enum { FAST_BF16 = 1 };
FORMULA uvec round_to_bf16(vec first, vec second) { return (uvec)_mm512_cvtne2ps_pbh(second, first); }
FORMULA vec add_bf16_dots(vec sums, uvec weights, uvec x) {
    return _mm512_dpbf16_ps(sums, (__m512bh)weights, (__m512bh)x);
}
#else
enum { FAST_BF16 = 0 };
FORMULA half_vec nearest_bf16(vec x) {
    const uvec bits = (uvec)x, nearest = bits + 0x7FFF + (bits >> 16 & 1);
    return __builtin_convertvector((uvec)pick(x <= INFINITY, (vec)nearest, splat(NAN)) >> 16, half_vec);
}
FORMULA uvec round_to_bf16(vec first, vec second) {
    const half_vec halves[2] = {nearest_bf16(first), nearest_bf16(second)};
    uvec pairs;
    memcpy(&pairs, halves, sizeof pairs);
    return pairs;
}
FORMULA vec add_bf16_dots(vec sums, uvec weights, uvec x) {
    return sums + (vec)(weights << 16) * (vec)(x << 16) + (vec)(weights & 0xFFFF0000) * (vec)(x & 0xFFFF0000);
}
#endif

/* The rows of a tile: as many as leave their sums in registers, of which there are 32 or 16. */
#if defined(VEC_AVX512) || defined(__aarch64__)
enum { FLOAT_ROWS = 8, WIDENING_ROWS = 8, INTEGER_ROWS = 6 };
#else
enum { FLOAT_ROWS = 6, WIDENING_ROWS = 5, INTEGER_ROWS = 4 };
#endif

/* Has the compiler finish x here. It would otherwise reorder a tile's additions, and run out of registers. */
#if defined(__x86_64__) && !defined(EMULATED_INTRINSICS)
#define SETTLE(x) __asm__("" : "+v"(x))
#else
#define SETTLE(x) (void)(x)
#endif

/* Has the compiler load through a pointer anew, rather than hold what it loaded in registers that the sums need. */
#define READ_AGAIN(pointer) __asm__("" : "+r"(pointer))

#endif
