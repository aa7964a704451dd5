/* The layout of the narrow element types. */
#ifndef MINIGPT_CORE_DTYPE_H
#define MINIGPT_CORE_DTYPE_H

#include <math.h>
#include <minigpt/tensor.h>
#include <string.h>

typedef struct q8_block {
    uint16_t scale; /* float16 */
    int8_t values[MGPT_Q8_BLOCK];
} q8_block;

static inline bool dtype_is_real(mgpt_dtype dtype) { return dtype == MGPT_F32 || dtype == MGPT_F64; }

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float float_from_f16(uint16_t half) {
    const uint32_t exponent = half >> 10 & 0x1FU, mantissa = half & 0x3FFU;
    const float magnitude = exponent == 0    ? (float)mantissa * 0x1p-24F
                            : exponent == 31 ? float_from_bits(0x7F800000U | mantissa << 13)
                                             : float_from_bits((exponent + 112) << 23 | mantissa << 13);
    return half & 0x8000U ? -magnitude : magnitude;
}

#endif
