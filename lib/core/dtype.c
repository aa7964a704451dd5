#include "core/dtype.h"

#include "core/sizes.h"
#include "core/vec.h"

#include <fenv.h>

enum { BLOCK = MGPT_Q8_BLOCK, CHUNK = 8 * BLOCK };

static void f32_to_floats(const void *stored, float *values, size_t count) { memcpy(values, stored, 4 * count); }
static void f32_from_floats(const float *values, void *stored, size_t count) { memcpy(stored, values, 4 * count); }

static void f64_to_floats(const void *stored, float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, (const char *)stored + i * sizeof value, sizeof value);
        values[i] = (float)value;
    }
}

static void f64_from_floats(const float *values, void *stored, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)stored + i * sizeof(double), &(double){values[i]}, sizeof(double));
}

static uint16_t read_half(const void *stored, size_t index) {
    uint16_t half;
    memcpy(&half, (const char *)stored + index * sizeof half, sizeof half);
    return half;
}

static void write_half(void *stored, size_t index, uint16_t half) {
    memcpy((char *)stored + index * sizeof half, &half, sizeof half);
}

static void bf16_to_floats(const void *stored, float *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = float_from_bf16(read_half(stored, i));
}

static void bf16_from_floats(const float *values, void *stored, size_t count) {
    for (size_t i = 0; i < count; i++) write_half(stored, i, bf16_from_float(values[i]));
}

static void f16_to_floats(const void *stored, float *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = float_from_f16(read_half(stored, i));
}

static void f16_from_floats(const float *values, void *stored, size_t count) {
    for (size_t i = 0; i < count; i++) write_half(stored, i, f16_from_float(values[i]));
}

/* The value of a block that is furthest from 0, or NaN unless all are finite. */
static float extreme_of(const float *values) {
    vec high = {0}, low = {0}, check = {0};
    for (size_t i = 0; i < BLOCK; i += LANES) {
        const vec x = load(values + i, LANES);
        high = at_least(x, high), low = at_least(-x, low), check += x * 0;
    }
    const float above = vec_largest(high), below = vec_largest(low);
    return (above > below ? above : -below) + vec_sum(check);
}

/* The nearest whole numbers of steps, from `lowest` to `highest`. */
FORMULA ivec count_steps(vec x, float step, float lowest, float highest) {
    return vec_round(at_most(at_least(x / step, splat(lowest)), splat(highest)));
}

static void q8_to_floats(const void *stored, float *values, size_t count) {
    for (size_t b = 0; b < count / BLOCK; b++, values += BLOCK) {
        q8_block block;
        memcpy(&block, (const char *)stored + b * sizeof block, sizeof block);
        const float scale = float_from_f16(block.scale);
        for (size_t i = 0; i < BLOCK; i++) values[i] = scale * (float)block.values[i];
    }
}

static void q8_from_floats(const float *values, void *stored, size_t count) {
    for (size_t b = 0; b < count / BLOCK; b++, values += BLOCK) {
        q8_block block = {.scale = f16_from_float(fabsf(extreme_of(values)) / 127)};
        const float scale = float_from_f16(block.scale);
        for (size_t i = 0; i < BLOCK && scale != 0 && isfinite(scale); i += LANES) {
            const ivec steps = count_steps(load(values + i, LANES), scale, -127, 127);
            for (size_t lane = 0; lane < LANES; lane++) block.values[i + lane] = (int8_t)steps[lane];
        }
        memcpy((char *)stored + b * sizeof block, &block, sizeof block);
    }
}

static void q4_to_floats(const void *stored, float *values, size_t count) {
    for (size_t b = 0; b < count / BLOCK; b++, values += BLOCK) {
        q4_block block;
        memcpy(&block, (const char *)stored + b * sizeof block, sizeof block);
        const float scale = float_from_f16(block.scale);
        for (size_t i = 0; i < BLOCK / 2; i++) {
            values[i] = scale * (float)((block.nibbles[i] & 15) - 8);
            values[i + BLOCK / 2] = scale * (float)((block.nibbles[i] >> 4) - 8);
        }
    }
}

/* The extreme value takes the level −8, as in llama.cpp. A search for the scale of least squared error gives no better
 * perplexity, since it clips the largest weights. */
static void q4_from_floats(const float *values, void *stored, size_t count) {
    for (size_t b = 0; b < count / BLOCK; b++, values += BLOCK) {
        q4_block block = {.scale = f16_from_float(extreme_of(values) / -8)};
        const float scale = float_from_f16(block.scale);
        memset(block.nibbles, 0x88, sizeof block.nibbles);
        for (size_t i = 0; i < BLOCK / 2 && scale != 0 && isfinite(scale); i += LANES) {
            const ivec low = count_steps(load(values + i, LANES), scale, -8, 7) + 8;
            const ivec both = low | (count_steps(load(values + i + BLOCK / 2, LANES), scale, -8, 7) + 8) << 4;
            for (size_t lane = 0; lane < LANES; lane++) block.nibbles[i + lane] = (uint8_t)both[lane];
        }
        memcpy((char *)stored + b * sizeof block, &block, sizeof block);
    }
}

static const mgi_element_type TYPES[] = {
    [MGPT_F32] = {"float32", 1, 4, false, "F32", 0, 0, f32_to_floats, f32_from_floats},
    [MGPT_F64] = {"float64", 1, 8, false, "F64", 28, -1, f64_to_floats, f64_from_floats},
    [MGPT_I32] = {"int32", 1, 4, false, "I32", 26, -1, NULL, NULL},
    [MGPT_BF16] = {"bfloat16", 1, 2, true, "BF16", 30, 32, bf16_to_floats, bf16_from_floats},
    [MGPT_F16] = {"float16", 1, 2, false, "F16", 1, 1, f16_to_floats, f16_from_floats},
    [MGPT_Q8_0] = {"Q8_0", BLOCK, sizeof(q8_block), true, "U8", 8, 7, q8_to_floats, q8_from_floats},
    [MGPT_Q4_0] = {"Q4_0", BLOCK, sizeof(q4_block), true, "U8", 2, 2, q4_to_floats, q4_from_floats},
};

const mgi_element_type *mgi_element_type_of(mgpt_dtype dtype) {
    return (size_t)dtype < sizeof TYPES / sizeof *TYPES ? &TYPES[dtype] : NULL;
}

const char *mgpt_dtype_name(mgpt_dtype dtype) { return mgi_element_type_of(dtype) ? TYPES[dtype].name : "unknown"; }

size_t mgpt_dtype_bytes(mgpt_dtype dtype, size_t count) {
    const mgi_element_type *type = mgi_element_type_of(dtype);
    if (!type) return SIZE_MAX;
    return size_multiply(type->block == 1 ? count : size_divide_up(count, type->block), type->block_bytes);
}

mgpt_status mgi_check_blocks(mgpt_dtype dtype, size_t count) {
    const mgi_element_type *type = mgi_element_type_of(dtype);
    MGPT_REQUIRE(type, "dtype %d is unknown", (int)dtype);
    MGPT_REQUIRE(count % type->block == 0, "a %s row holds a multiple of %zu values, not %zu", type->name, type->block,
                 count);
    return MGPT_OK;
}

mgpt_status mgpt_convert(mgpt_dtype from, const void *source, mgpt_dtype to, void *target, size_t count) {
    MGPT_TRY(mgi_check_blocks(from, count));
    MGPT_TRY(mgi_check_blocks(to, count));
    MGPT_REQUIRE(TYPES[from].to_floats && TYPES[to].from_floats, "cannot convert %s to %s: both must be real types",
                 TYPES[from].name, TYPES[to].name);
    if (count == 0) return MGPT_OK;
    MGPT_REQUIRE(source && target, "source or target is NULL");
    if (from == to) {
        memmove(target, source, mgpt_dtype_bytes(from, count));
        return MGPT_OK;
    }
    fenv_t host;
    feholdexcept(&host); /* Values may overflow or be NaN, and the host may trap that. */
    fesetround(FE_TONEAREST);
    float values[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t now = size_min(CHUNK, count - done);
        TYPES[from].to_floats((const char *)source + mgpt_dtype_bytes(from, done), values, now);
        TYPES[to].from_floats(values, (char *)target + mgpt_dtype_bytes(to, done), now);
    }
    fesetenv(&host);
    return MGPT_OK;
}
