/* dx = dy·W sums over the lines of W, and a stored panel has its terms along them. These turn one square of weights,
 * MGI_GROUP on a side, without going through floats. `from` has its group in each panel of lines, and `to` takes its
 * group in each panel of columns. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_TURNING_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_TURNING_H

#include "devices/cpu/products/operands.h"

enum { LINE_VECS = MGI_GROUP / LANES };

/* A word holds two columns of a line, and must come to hold two lines of a column. */
static void turn_bf16(char *to, size_t to_stride, const char *const *from) {
    for (size_t col = 0; col < MGI_GROUP; col += PANEL, to += to_stride) {
        for (size_t v = 0; v < LINE_VECS; v++) {
            vec lines[LANES];
            UNROLLED for (size_t i = 0; i < LANES; i++) lines[i] =
                (vec)load_words(from[v / VECS] + (col / 2 + i) * WORD_ROW + v % VECS * sizeof(vec));
            transpose_square(lines);
            UNROLLED for (size_t i = 0; i < LANES; i += 2) {
                const uvec first = (uvec)lines[i], second = (uvec)lines[i + 1];
                const vec even = (vec)((first & 0xFFFF) | second << 16),
                          odd = (vec)(first >> 16 | (second & 0xFFFF0000));
                char *words = to + (v * LANES + i) / 2 * WORD_ROW;
                store_words(words, (uvec)zip(even, odd, 0));
                store_words(words + sizeof(vec), (uvec)zip(even, odd, LANES / 2));
            }
        }
    }
}

/* Four words of four bytes. */
FORMULA void transpose_bytes(char *to, const void *from) {
    uint8_t before[16], after[16];
    memcpy(before, from, sizeof before);
    UNROLLED for (size_t i = 0; i < 16; i++) after[i] = before[i % 4 * 4 + i / 4];
    memcpy(to, after, sizeof after);
}

/* Each line has a scale of its own, and an integer sum can have only one. So the square is rounded again, to 8 bits and
 * the largest of those scales. */
FORMULA void turn_integers(int bits, char *to, size_t to_stride, const char *const *from) {
    vec scales[LINE_VECS], largest = {0}, check = {0};
    UNROLLED for (size_t v = 0; v < LINE_VECS; v++) {
        scales[v] = load_scales(bits, from[v / VECS], v % VECS);
        largest = at_least(vec_abs(scales[v]), largest), check += scales[v];
    }
    /* The margins outweigh the scale's own rounding, so that no value takes more than 127 steps. A NaN, which
     * the steps cannot hold, goes on in the scale. */
    const float most_steps = (float)(1 << (bits - 1));
    const float scale = vec_largest(largest) * (most_steps * 1.001F / 127) + 0x1p-24F + vec_sum(check) * 0;
    const half_vec shared = round_to_f16(splat(scale));
    const vec inverse = 1 / load_f16(&shared);

    uint32_t words[MGI_GROUP / 4][MGI_GROUP]; /* Four columns of each line. */
    for (size_t v = 0; v < LINE_VECS; v++) {
        const vec ratio = scales[v] * inverse;
        const char *group = from[v / VECS];
        UNROLLED for (size_t col = 0; col < MGI_GROUP; col += 4) {
            uvec steps[4];
            UNROLLED for (size_t i = 0; i < 4; i++) steps[i] =
                (uvec)vec_round(ratio * load_term(bits, group, col + i, v % VECS));
            store_words((char *)&words[col / 4][v * LANES], four_bytes(steps) ^ Q8_OFFSET * 0x01010101U);
        }
    }
    for (size_t col = 0; col < MGI_GROUP; col += 4) {
        char *group = to + col / PANEL * to_stride;
        UNROLLED for (size_t line = 0; line < MGI_GROUP; line += 4)
            transpose_bytes(group + line / 4 * WORD_ROW + col % PANEL * sizeof(uint32_t), &words[col / 4][line]);
        memcpy(group + words_in_group(8) * WORD_ROW + col % PANEL * sizeof(uint16_t), &shared, 4 * sizeof(uint16_t));
    }
}

static void turn_q8(char *to, size_t to_stride, const char *const *from) { turn_integers(8, to, to_stride, from); }
static void turn_q4(char *to, size_t to_stride, const char *const *from) { turn_integers(4, to, to_stride, from); }

#endif
