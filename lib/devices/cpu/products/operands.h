/* Rounds the operands of a microkernel to the forms that it reads, and widens panels back to floats. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_OPERANDS_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_OPERANDS_H

#include "devices/cpu/kernels/rows.h"
#include "devices/cpu/products/dots.h"
#include "devices/cpu/products/microkernel.h"

enum { VECS = 2, PANEL = VECS * LANES, WORD_ROW = PANEL * sizeof(uint32_t) };

/* Given a count, clang would unroll each loop 32 times before inlining has made its bound a constant. */
#if defined(MINIGPT_SANITIZED)
#define UNROLLED
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

FORMULA uvec load_words(const char *from) {
    uvec words;
    memcpy(&words, from, sizeof words);
    return words;
}

FORMULA void store_words(char *to, uvec words) { memcpy(to, &words, sizeof words); }

FORMULA uvec splat_word(const char *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word + (uvec){0};
}

/* ---- float32 and bfloat16 ---- */

static size_t bf16_row_bytes(size_t depth) { return size_round_up(depth, MGI_GROUP) * sizeof(uint16_t); }

static void pack_bf16_row(char *packed, const float *row, size_t depth) {
    for (size_t i = 0; i < depth; i += 2 * LANES, packed += sizeof(vec)) {
        const vec second = i + LANES < depth ? load(row + i + LANES, depth - i - LANES) : splat(0);
        store_words(packed, round_to_bf16(load(row + i, depth - i), second));
    }
}

/* Rows `term` and `term` + 1 of floats (depth, cols), as one word for each column. Rows past the end are 0. */
FORMULA uvec pair_terms(const float *floats, size_t stride, size_t term, size_t depth, size_t cols) {
    const vec even = term < depth ? load(floats + term * stride, cols) : splat(0);
    const vec odd = term + 1 < depth ? load(floats + (term + 1) * stride, cols) : splat(0);
    return round_to_bf16(zip(even, odd, 0), zip(even, odd, LANES / 2));
}

FORMULA void pack_bf16_square(char *packed, size_t packed_stride, const float *floats, size_t stride, size_t depth,
                              size_t rows) {
    vec square[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) square[i] = (vec)pair_terms(floats, stride, 2 * i, depth, rows);
    transpose_square(square);
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        if (i < rows) store_words(packed + i * packed_stride, (uvec)square[i]);
    }
}

/* Goes along the rows of `floats`, which is how memory delivers them fastest. */
static void pack_bf16_columns(char *packed, size_t packed_stride, const float *floats, size_t stride, size_t depth,
                              size_t rows) {
    for (size_t term = 0; term < depth; term += 2 * LANES) {
        for (size_t row = 0; row < rows; row += LANES) {
            char *to = packed + row * packed_stride + term * sizeof(uint16_t);
            const float *from = floats + term * stride + row;
            if (depth - term >= 2 * LANES && rows - row >= LANES) { /* The same call, with no tests for tails. */
                pack_bf16_square(to, packed_stride, from, stride, 2 * LANES, LANES);
            } else {
                pack_bf16_square(to, packed_stride, from, stride, depth - term, rows - row);
            }
        }
    }
}

static void pack_f32_panel(char *panel, const float *floats, size_t stride, size_t depth) {
    for (size_t term = 0; term < depth; term++) memcpy(panel + term * WORD_ROW, floats + term * stride, WORD_ROW);
}

static void pack_bf16_panel(char *panel, const float *floats, size_t stride, size_t depth) {
    for (size_t term = 0; term < depth; term += 2) {
        for (size_t col = 0; col < PANEL; col += LANES, panel += sizeof(vec))
            store_words(panel, pair_terms(floats + col, stride, term, depth, LANES));
    }
}

static void widen_bf16_panel(float *floats, const char *panel, size_t depth) {
    for (size_t term = 0; term < depth; term += 2) {
        for (size_t col = 0; col < PANEL; col += LANES, panel += sizeof(vec)) {
            store(floats + term * PANEL + col, (vec)(load_words(panel) << 16), LANES);
            store(floats + (term + 1) * PANEL + col, (vec)(load_words(panel) & 0xFFFF0000), LANES);
        }
    }
}

/* ---- Integers. `bits` is that of the weights, 8 or 4. ---- */

FORMULA size_t words_in_group(int bits) { return MGI_GROUP * (size_t)bits / 32; }
FORMULA size_t group_bytes(int bits) { return words_in_group(bits) * WORD_ROW + PANEL * sizeof(uint16_t); }

/* What has been added to a weight, to store it without a sign. */
FORMULA int32_t weight_offset(int bits) { return bits == 8 ? Q8_OFFSET : 8; }

/* Terms 4·step to 4·step + 3 of a group, one in each byte, for vector `v` of the panel. */
FORMULA uvec load_weights(int bits, const char *group, size_t step, size_t v) {
    if (bits == 8) return load_words(group + step * WORD_ROW + v * sizeof(vec));
    const uvec nibbles = load_words(group + step % 4 * WORD_ROW + v * sizeof(vec));
    return nibbles >> (step & 4) & 0x0F0F0F0F;
}

FORMULA vec load_scales(int bits, const char *group, size_t v) {
    return load_f16(group + words_in_group(bits) * WORD_ROW + v * sizeof(half_vec));
}

/* Term i of a group, as floats that the scales have yet to multiply. */
FORMULA vec load_term(int bits, const char *group, size_t i, size_t v) {
    const uvec bytes = load_weights(bits, group, i / 4, v) ^ (bits == 8 && Q8_OFFSET != 0 ? 0x80808080 : 0);
    return __builtin_convertvector(((ivec)(bytes << (24 - i % 4 * 8)) >> 24) - (bits == 8 ? 0 : weight_offset(4)), vec);
}

FORMULA void widen_integer_panel(int bits, float *floats, const char *group, size_t depth) {
    for (size_t term = 0; term < depth; term += MGI_GROUP, group += group_bytes(bits)) {
        for (size_t v = 0; v < VECS; v++) {
            const vec scale = load_scales(bits, group, v);
            UNROLLED for (size_t i = 0; i < MGI_GROUP; i++)
                store(floats + (term + i) * PANEL + v * LANES, scale * load_term(bits, group, i, v), LANES);
        }
    }
}

static void widen_q8_panel(float *floats, const char *panel, size_t depth) {
    widen_integer_panel(8, floats, panel, depth);
}
static void widen_q4_panel(float *floats, const char *panel, size_t depth) {
    widen_integer_panel(4, floats, panel, depth);
}

FORMULA uvec four_bytes(const uvec steps[4]) {
    return (steps[0] & 255) | (steps[1] & 255) << 8 | (steps[2] & 255) << 16 | steps[3] << 24;
}

/* Activations are rounded to 8 bits in runs, each with its own scale, so that an outlier coarsens only its neighbours.
 * A record holds LANES runs of a row, one in each lane: a vector for each step of four terms, a vector of scales, and a
 * vector of the sums to start from, which cancel the weights' offset. */
FORMULA size_t run_length(int bits) { return SHORT_SUMS && bits == 8 ? MGI_GROUP / 2 : MGI_GROUP; }
FORMULA size_t scales_at(int bits) { return run_length(bits) / 4 * sizeof(vec); }
FORMULA size_t starts_at(int bits) { return scales_at(bits) + sizeof(vec); }
FORMULA size_t record_bytes(int bits) { return starts_at(bits) + sizeof(vec); }

/* A packed row starts with its outliers, which are multiplied as floats and stand as zeros in the records that follow.
 * GPT-2 has activations that are hundreds of times the rest, whose runs would otherwise round to almost nothing. */
enum { MOST_OUTLIERS = 7, OUTLIER_RATIO = 16 };

typedef struct outliers {
    uint32_t count, terms[MOST_OUTLIERS];
    float values[MOST_OUTLIERS + 1];
} outliers;

FORMULA size_t integer_row_bytes(int bits, size_t depth) {
    return sizeof(outliers) + size_divide_up(depth, LANES * run_length(bits)) * record_bytes(bits);
}

static size_t q8_row_bytes(size_t depth) { return integer_row_bytes(8, depth); }
static size_t q4_row_bytes(size_t depth) { return integer_row_bytes(4, depth); }

/* Lists the values above `limit` in size, if there is room for them all. */
static bool list_outliers(outliers *found, const float *row, size_t depth, float limit) {
    found->count = 0;
    for (size_t first = 0; first < depth; first += MGI_GROUP) {
        uint32_t above = 0;
        UNROLLED for (size_t i = 0; i < MGI_GROUP; i += LANES) above |=
            lane_bits(vec_abs(load(row + first + i, LANES)) > limit) << i;
        for (; above != 0; above &= above - 1) {
            if (found->count == MOST_OUTLIERS) return false;
            const size_t term = first + (size_t)__builtin_ctz(above);
            found->terms[found->count] = (uint32_t)term;
            found->values[found->count++] = row[term];
        }
    }
    return true;
}

/* Copies a row, with zeros up to `padded` and in place of its outliers: values far above the row's mean size. */
static void take_outliers(outliers *found, float *rest, const float *row, size_t depth, size_t padded) {
    vec sizes[2] = {{0}};
    for (size_t i = 0; i < padded; i += 2 * LANES) {
        UNROLLED for (size_t v = 0, at = i; v < 2; v++, at += LANES) {
            const vec x = at < depth ? load(row + at, depth - at) : splat(0);
            store(rest + at, x, LANES);
            sizes[v] += vec_abs(x);
        }
    }
    float limit = OUTLIER_RATIO * (vec_sum(sizes[0] + sizes[1]) / (float)depth) + 1e-33F;
    while (!list_outliers(found, rest, depth, limit)) limit *= 2;
    for (size_t i = 0; i < found->count; i++) rest[found->terms[i]] = 0;
}

/* The finest step for the runs x. It is NaN for one that is not finite.
 *
 * Short sums of 8-bit weights set two more limits. A pair's products are added with saturation, and 255·128 fits, so a
 * pair may add up to 128 steps. A whole sum must fit once the offset has cancelled, and 128·255 does, so its terms may
 * have 255 steps between them. Rounding may add half a step to each term. */
FORMULA vec finest_step(int bits, const vec x[MGI_GROUP]) {
    vec largest = splat(1e-33F), sizes[2] = {{0}};
    UNROLLED for (size_t i = 0; i < run_length(bits); i += 2) {
        const vec both = vec_abs(x[i]) + vec_abs(x[i + 1]);
        vec peak = at_least(vec_abs(x[i]), vec_abs(x[i + 1]));
        if (SHORT_SUMS && bits == 8) peak = at_least(vec_abs(x[i] + x[i + 1]), peak);
        largest = at_least(peak, largest);
        sizes[i / 2 % 2] += both;
    }
    const float share = SHORT_SUMS && bits == 8 ? 1 / (255 - (float)run_length(bits) / 4) : 0;
    return at_least(at_least(sizes[0], sizes[1]) * share, largest * (1.F / 127)) + (sizes[0] + sizes[1]) * 0;
}

FORMULA void round_runs(int bits, char *record, const vec x[MGI_GROUP]) {
    const vec step = finest_step(bits, x), inverse = 1 / step;
    uvec sums[2] = {{0}};
    UNROLLED for (size_t first = 0; first < run_length(bits); first += 4) {
        uvec steps[4];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            steps[i] = (uvec)vec_round(x[first + i] * inverse);
            sums[i / 2] += steps[i];
        }
        store_words(record + first / 4 * sizeof(vec), four_bytes(steps));
    }
    const uint32_t cancel = (uint32_t)-weight_offset(bits);
    store_words(record + scales_at(bits), (uvec)step);
    store_words(record + starts_at(bits),
                SHORT_SUMS ? (sums[0] * cancel & 0xFFFF) | (sums[1] * cancel) << 16 : (sums[0] + sums[1]) * cancel);
}

FORMULA void pack_integer_row(int bits, char *packed, const float *row, size_t depth) {
    const size_t run = run_length(bits);
    float rest[MGI_MOST_TERMS];
    take_outliers((outliers *)(void *)packed, rest, row, depth, size_round_up(depth, LANES * run));
    char *record = packed + sizeof(outliers);
    for (size_t first = 0; first < depth; first += LANES * run, record += record_bytes(bits)) {
        vec x[MGI_GROUP];
        for (size_t i = 0; i < run; i += LANES)
            transpose_block((float *)(x + i), LANES, rest + first + i, run, LANES, LANES);
        round_runs(bits, record, x);
    }
}

static void pack_q8_row(char *packed, const float *row, size_t depth) { pack_integer_row(8, packed, row, depth); }
static void pack_q4_row(char *packed, const float *row, size_t depth) { pack_integer_row(4, packed, row, depth); }

#endif
