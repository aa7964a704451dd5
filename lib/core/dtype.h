/* The table of element types, and the layouts of those with low precision. A new type is a name in minigpt/tensor.h and
 * a row in dtype.c. The CPU also needs a kernel for it; see docs/architecture.md. */
#ifndef MINIGPT_CORE_DTYPE_H
#define MINIGPT_CORE_DTYPE_H

#include <math.h>
#include <minigpt/tensor.h>
#include <string.h>

typedef struct mgi_element_type {
    const char *name;
    size_t block, block_bytes; /* Elements are stored `block` at a time: a power of 2, up to MGPT_Q8_BLOCK. */
    bool is_low_precision;     /* A float32 model can compute with weights that stay in this type. */
    const char *safetensors;   /* A type with blocks is stored as bytes, with a last dimension of `block_bytes`. */
    int gguf, gguf_file_type;  /* The id of a tensor of this type, and of a file that mostly holds it; or −1. */
    /* Convert `count` elements, in whole blocks. The stored ones may have any alignment. NULL for ids. */
    void (*to_floats)(const void *stored, float *values, size_t count);
    void (*from_floats)(const float *values, void *stored, size_t count);
} mgi_element_type;

/* NULL for a number that names no type. They run from 0 with no gaps. */
const mgi_element_type *mgi_element_type_of(mgpt_dtype dtype);

/* Fails unless the type is known, and `count` elements are whole blocks of it. */
mgpt_status mgi_check_blocks(mgpt_dtype dtype, size_t count);

static inline bool dtype_is_real(mgpt_dtype dtype) { return dtype == MGPT_F32 || dtype == MGPT_F64; }

static inline bool dtype_is_low_precision(mgpt_dtype dtype) {
    return dtype != MGPT_F32 && mgi_element_type_of(dtype) && mgi_element_type_of(dtype)->is_low_precision;
}

/* Value i is scale · values[i]. */
typedef struct q8_block {
    uint16_t scale; /* float16 */
    int8_t values[MGPT_Q8_BLOCK];
} q8_block;

/* Value i is scale · (n − 8). For the first 16 values n is the low half of byte i, and for the rest the high half. */
typedef struct q4_block {
    uint16_t scale; /* float16 */
    uint8_t nibbles[MGPT_Q8_BLOCK / 2];
} q4_block;

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Drops the low `shift` bits, rounding to the nearest and ties to even. */
static inline uint32_t round_off_bits(uint32_t bits, unsigned shift) {
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static inline float float_from_bf16(uint16_t half) { return float_from_bits((uint32_t)half << 16); }

static inline uint16_t bf16_from_float(float value) {
    return isnan(value) ? 0x7FC0 : (uint16_t)round_off_bits(bits_of_float(value), 16);
}

static inline float float_from_f16(uint16_t half) {
    const uint32_t exponent = half >> 10 & 0x1FU, mantissa = half & 0x3FFU;
    const float magnitude = exponent == 0    ? (float)mantissa * 0x1p-24F
                            : exponent == 31 ? float_from_bits(0x7F800000U | mantissa << 13)
                                             : float_from_bits((exponent + 112) << 23 | mantissa << 13);
    return half & 0x8000U ? -magnitude : magnitude;
}

enum { MGI_LARGEST_F16 = 65504 };

static inline uint16_t f16_from_float(float value) {
    const float size = fabsf(value);
    const uint32_t magnitude = isnan(value)      ? 0x7E00
                               : size >= 65520   ? 0x7C00
                               : size < 0x1p-14F ? (uint32_t)rintf(size * 0x1p24F)
                                                 : round_off_bits(bits_of_float(size) - (112U << 23), 13);
    return (uint16_t)((bits_of_float(value) >> 16 & 0x8000) | magnitude);
}

#endif
