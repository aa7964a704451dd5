#include "core/dtype.h"

#include "core/sizes.h"

#include <fenv.h>

enum { CHUNK = 8 * MGPT_Q8_BLOCK };

const char *mgpt_dtype_name(mgpt_dtype dtype) {
    static const char *const names[] = {"float32", "float64", "int32", "bfloat16", "float16", "Q8_0"};
    return (size_t)dtype <= MGPT_Q8_0 ? names[dtype] : "unknown";
}

size_t mgpt_dtype_bytes(mgpt_dtype dtype, size_t count) {
    if (dtype == MGPT_Q8_0) return size_multiply(size_divide_up(count, MGPT_Q8_BLOCK), sizeof(q8_block));
    return size_multiply(count, dtype == MGPT_F64 ? 8 : dtype == MGPT_BF16 || dtype == MGPT_F16 ? 2 : 4);
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Drops the low `shift` bits, rounding to the nearest and ties to even. */
static uint32_t round_off(uint32_t bits, unsigned shift) {
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static uint16_t bf16_from_float(float value) { return isnan(value) ? 0x7FC0 : (uint16_t)round_off(bits_of(value), 16); }

static uint16_t f16_from_float(float value) {
    const float size = fabsf(value);
    const uint32_t magnitude = isnan(value)      ? 0x7E00
                               : size >= 65520   ? 0x7C00
                               : size < 0x1p-14F ? (uint32_t)rintf(size * 0x1p24F)
                                                 : round_off(bits_of(size) - (112U << 23), 13);
    return (uint16_t)((bits_of(value) >> 16 & 0x8000) | magnitude);
}

static q8_block quantize(const float *values) {
    float largest = 0, check = 0;
    for (size_t i = 0; i < MGPT_Q8_BLOCK; i++) {
        largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
        check += values[i] * 0; /* NaN unless every value is finite. */
    }
    q8_block block = {.scale = f16_from_float(largest / 127 + check)};
    const float scale = float_from_f16(block.scale);
    if (scale == 0 || !isfinite(scale)) return block;
    for (size_t i = 0; i < MGPT_Q8_BLOCK; i++) {
        const float steps = values[i] / scale, held = steps > 127 ? 127 : steps < -127 ? -127 : steps;
        block.values[i] = (int8_t)(held + copysignf(0.5F, held));
    }
    return block;
}

/* Up to CHUNK elements of any real type, aligned. */
typedef union chunk {
    float f32[CHUNK];
    double f64[CHUNK];
    uint16_t half[CHUNK];
    q8_block q8[CHUNK / MGPT_Q8_BLOCK];
} chunk;

static void widen(mgpt_dtype from, const chunk *in, float *restrict out, size_t count) {
    if (from == MGPT_F32) memcpy(out, in->f32, count * sizeof *out);
    for (size_t i = 0; from == MGPT_F64 && i < count; i++) out[i] = (float)in->f64[i];
    for (size_t i = 0; from == MGPT_BF16 && i < count; i++) out[i] = float_from_bits((uint32_t)in->half[i] << 16);
    for (size_t i = 0; from == MGPT_F16 && i < count; i++) out[i] = float_from_f16(in->half[i]);
    for (size_t i = 0; from == MGPT_Q8_0 && i < count; i++) {
        const q8_block *block = &in->q8[i / MGPT_Q8_BLOCK];
        out[i] = float_from_f16(block->scale) * (float)block->values[i % MGPT_Q8_BLOCK];
    }
}

static void narrow(mgpt_dtype to, const float *restrict in, chunk *out, size_t count) {
    if (to == MGPT_F32) memcpy(out->f32, in, count * sizeof *in);
    for (size_t i = 0; to == MGPT_F64 && i < count; i++) out->f64[i] = in[i];
    for (size_t i = 0; to == MGPT_BF16 && i < count; i++) out->half[i] = bf16_from_float(in[i]);
    for (size_t i = 0; to == MGPT_F16 && i < count; i++) out->half[i] = f16_from_float(in[i]);
    for (size_t i = 0; to == MGPT_Q8_0 && i < count / MGPT_Q8_BLOCK; i++) out->q8[i] = quantize(in + i * MGPT_Q8_BLOCK);
}

mgpt_status mgpt_convert(mgpt_dtype from, const void *source, mgpt_dtype to, void *target, size_t count) {
    MGPT_REQUIRE(from != MGPT_I32 && to != MGPT_I32 && (size_t)from <= MGPT_Q8_0 && (size_t)to <= MGPT_Q8_0,
                 "cannot convert %s to %s: both must be real types", mgpt_dtype_name(from), mgpt_dtype_name(to));
    MGPT_REQUIRE((from != MGPT_Q8_0 && to != MGPT_Q8_0) || count % MGPT_Q8_BLOCK == 0,
                 "Q8_0 holds multiples of %d values, not %zu", MGPT_Q8_BLOCK, count);
    if (count == 0) return MGPT_OK;
    MGPT_REQUIRE(source && target, "source or target is NULL");
    if (from == to) {
        memmove(target, source, mgpt_dtype_bytes(from, count));
        return MGPT_OK;
    }
    fenv_t host;
    feholdexcept(&host); /* Values may overflow or be NaN, and the host may trap that. */
    chunk stored = {0};
    float values[CHUNK] = {0};
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t now = size_min(CHUNK, count - done);
        memcpy(&stored, (const char *)source + mgpt_dtype_bytes(from, done), mgpt_dtype_bytes(from, now));
        widen(from, &stored, values, now);
        narrow(to, values, &stored, now);
        memcpy((char *)target + mgpt_dtype_bytes(to, done), &stored, mgpt_dtype_bytes(to, now));
    }
    fesetenv(&host);
    return MGPT_OK;
}
