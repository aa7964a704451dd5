/* The microkernels, for the instruction set that this is compiled for, in the table that MICROKERNEL_TABLE names.
 *
 * Each goes down its panel once for every tile: a few rows of c, whose sums stay in registers. A tile of one row may
 * instead go down several panels, p[0] to p[panels − 1], which share its a. */
#include "devices/cpu/products/turning.h"

enum { MOST_ROWS = 8, CACHE_LINE = 64 };

/* b comes from memory. The tiles of one panel share the fetching of the next, a few cache lines with each group: in
 * bursts it would hold up their own loads. */
typedef struct fetcher {
    const char *next, *end; /* What is left of the current run. */
    size_t step;            /* The bytes to fetch with each group. */
    size_t runs_left;
} fetcher;

FORMULA fetcher start_fetching(const mgi_panel_product *p, size_t tile_rows) {
    const mgi_runs runs = p->next_b;
    if (runs.count == 0) return (fetcher){0};
    const size_t groups = size_divide_up(p->depth, MGI_GROUP) * size_divide_up(p->rows, tile_rows);
    const size_t lines = size_divide_up(runs.count * size_divide_up(runs.bytes, CACHE_LINE), groups);
    return (fetcher){runs.first, runs.first + runs.bytes, lines * CACHE_LINE, runs.count - 1};
}

/* One group's share, as far as the current run goes. */
FORMULA void fetch_within_run(fetcher *f) {
    if (f->next == f->end) return;
    const size_t bytes = size_min(f->step, (size_t)(f->end - f->next));
    for (size_t at = 0; at < bytes; at += CACHE_LINE) __builtin_prefetch(f->next + at, 0, 2);
    f->next += bytes;
}

/* Goes on to the next run if the current one is done, and says whether it did. */
FORMULA bool start_next_run(fetcher *f, const mgi_panel_product *p) {
    if (f->next != f->end || f->runs_left == 0) return false;
    f->runs_left--, f->end += p->next_b.stride, f->next = f->end - p->next_b.bytes;
    return true;
}

FORMULA void fetch_some(fetcher *f, const mgi_panel_product *p) {
    size_t covered = 0;
    do fetch_within_run(f);
    while (start_next_run(f, p) && (covered += p->next_b.bytes) < f->step);
}

/* Out of line, so that the fetcher takes no register from the loop that follows. */
static __attribute__((noinline)) void fetch_for_all_groups(fetcher *f, const mgi_panel_product *p) {
    for (size_t term = 0; term < p->depth && f->next != f->end; term += MGI_GROUP) fetch_some(f, p);
}

/* A tile of c is seldom in cache, and has all the time of its sums to get there. */
FORMULA void fetch_tile(size_t rows, const mgi_panel_product *p, size_t row) {
    UNROLLED for (size_t r = 0; r < rows; r++) {
        const float *c = p->c + (row + r) * p->c_stride;
        __builtin_prefetch(c, 1);
        if (PANEL * sizeof *c > CACHE_LINE) __builtin_prefetch(c + p->cols - 1, 1);
    }
}

FORMULA void store_tile_with(size_t rows, size_t cols, const mgi_panel_product *p, size_t row,
                             vec sums[MOST_ROWS][VECS]) {
    const float alpha = p->alpha, beta = p->beta;
    const size_t stride = p->c_stride;
    float *const c = p->c + row * stride;
    UNROLLED for (size_t v = 0; v < VECS; v++) {
        if (v * LANES >= cols) break;
        const size_t col = v * LANES, left = cols - col;
        const vec bias = p->bias ? load(p->bias + col, left) : splat(0);
        UNROLLED for (size_t r = 0; r < rows; r++) {
            const vec before = beta == 0 ? bias : beta * load(c + r * stride + col, left) + bias;
            store(c + r * stride + col, alpha * sums[r][v] + before, left);
        }
    }
}

static __attribute__((noinline)) void store_ragged_row(const mgi_panel_product *p, size_t row, vec left, vec right) {
    store_tile_with(1, p->cols, p, row, (vec[MOST_ROWS][VECS]){{left, right}});
}

/* c = alpha·sums + beta·c + bias, from `row` on. */
FORMULA void store_tile(size_t rows, const mgi_panel_product *p, size_t row, vec sums[MOST_ROWS][VECS]) {
    if (p->cols == PANEL) {
        store_tile_with(rows, PANEL, p, row, sums);
    } else {
        UNROLLED for (size_t r = 0; r < rows; r++) store_ragged_row(p, row + r, sums[r][0], sums[r][1]);
    }
}

FORMULA void clear_tiles(size_t rows, size_t panels, vec sums[MGI_ABREAST][MOST_ROWS][VECS]) {
    UNROLLED for (size_t i = 0; i < panels; i++) {
        UNROLLED for (size_t r = 0; r < rows; r++) sums[i][r][0] = sums[i][r][1] = splat(0);
    }
}

/* The place in panel i that matches `b` in the first. */
FORMULA const char *beside(const mgi_panel_product *p, size_t i, const char *b) { return b + (p[i].b - p->b); }

/* Adds one term: a column of a, which is floats, times a row of the panel. */
FORMULA void add_term(size_t rows, vec sums[MOST_ROWS][VECS], const char *a, size_t a_stride, uvec left, uvec right) {
    UNROLLED for (size_t r = 0; r < rows; r++) {
        const vec x = splat(*(const float *)(const void *)(a + r * a_stride));
        sums[r][0] += x * (vec)left, sums[r][1] += x * (vec)right;
    }
}

FORMULA void f32_tile(size_t rows, size_t panels, const mgi_panel_product *p, size_t row, fetcher *ahead) {
    (void)panels; /* Float32 weights are never packed, so there is one. */
    fetch_for_all_groups(ahead, p);
    vec sums[MGI_ABREAST][MOST_ROWS][VECS];
    clear_tiles(rows, 1, sums);
    const char *a = p->a + row * p->a_stride, *b = p->b;
#pragma GCC unroll 2
    for (size_t term = 0; term < p->depth; term++, a += p->a_step, b += p->b_stride)
        add_term(rows, sums[0], a, p->a_stride, load_words(b), load_words(b + sizeof(vec)));
    store_tile(rows, p, row, sums[0]);
}

/* A word of a bfloat16 panel is two terms, and each becomes a float by a shift or a mask. */
FORMULA void add_even_term(size_t rows, vec sums[MOST_ROWS][VECS], const char *a, size_t a_stride, const char *b) {
    add_term(rows, sums, a, a_stride, load_words(b) << 16, load_words(b + sizeof(vec)) << 16);
}

FORMULA void add_odd_term(size_t rows, vec sums[MOST_ROWS][VECS], const char *a, size_t a_stride, const char *b) {
    add_term(rows, sums, a, a_stride, load_words(b) & 0xFFFF0000, load_words(b + sizeof(vec)) & 0xFFFF0000);
}

FORMULA void widening_tile(size_t rows, size_t panels, const mgi_panel_product *p, size_t row, fetcher *ahead) {
    vec sums[MGI_ABREAST][MOST_ROWS][VECS];
    /* A small tile sums its odd terms apart, or each addition would wait for the last. */
    const size_t odd = panels == 1 && rows <= 2;
    clear_tiles(rows, panels + odd, sums);
    const char *a = p->a + row * p->a_stride, *b = p->b;
    for (size_t pairs = p->depth / 2; pairs > 0;) {
        fetch_within_run(ahead);
        for (const size_t stop = pairs - size_min(pairs, MGI_GROUP / 2); pairs > stop; pairs--, a += 8, b += WORD_ROW) {
            UNROLLED for (size_t i = 0; i < panels; i++) {
                add_even_term(rows, sums[i], a, p->a_stride, beside(p, i, b));
                READ_AGAIN(b);
                UNROLLED for (size_t r = 0; r < rows; r++) {
                    SETTLE(sums[i][r][0]);
                    SETTLE(sums[i][r][1]);
                }
                add_odd_term(rows, sums[i + odd], a + 4, p->a_stride, beside(p, i, b));
            }
        }
    }
    UNROLLED for (size_t r = 0; r < odd * rows; r++) sums[0][r][0] += sums[1][r][0], sums[0][r][1] += sums[1][r][1];
    UNROLLED for (size_t i = 0; i < panels; i++) {
        if (p->depth % 2) add_even_term(rows, sums[i], a, p->a_stride, beside(p, i, b));
        store_tile(rows, &p[i], row, sums[i]);
    }
}

FORMULA void bf16_tile(size_t rows, size_t panels, const mgi_panel_product *p, size_t row, fetcher *ahead) {
    vec sums[MGI_ABREAST][MOST_ROWS][VECS];
    clear_tiles(rows, panels, sums);
    const char *a = p->a + row * p->a_stride, *b = p->b;
    for (size_t pairs = (p->depth + 1) / 2; pairs > 0;) {
        fetch_some(ahead, p);
        for (const size_t stop = pairs - size_min(pairs, MGI_GROUP / 2); pairs > stop; pairs--, a += 4, b += WORD_ROW) {
            UNROLLED for (size_t i = 0; i < panels; i++) {
                const uvec left = load_words(beside(p, i, b)), right = load_words(beside(p, i, b) + sizeof(vec));
                UNROLLED for (size_t r = 0; r < rows; r++) {
                    const uvec x = splat_word(a + r * p->a_stride);
                    sums[i][r][0] = add_bf16_dots(sums[i][r][0], left, x);
                    sums[i][r][1] = add_bf16_dots(sums[i][r][1], right, x);
                }
            }
        }
    }
    UNROLLED for (size_t i = 0; i < panels; i++) store_tile(rows, &p[i], row, sums[i]);
}

/* Adds one run of activations, in `lane` of the records `a`, times the group's weights from `first_step` on: exactly,
 * and then scaled. */
FORMULA void add_run(int bits, size_t rows, vec sums[MOST_ROWS][VECS], const char *a[MOST_ROWS], size_t lane,
                     const char *group, size_t first_step) {
    ivec dots[MOST_ROWS][VECS];
    UNROLLED for (size_t step = 0; step < run_length(bits) / 4; step++) {
        READ_AGAIN(group);
        const uvec left = load_weights(bits, group, first_step + step, 0);
        const uvec right = load_weights(bits, group, first_step + step, 1);
        UNROLLED for (size_t r = 0; r < rows; r++) {
            if (step == 0) dots[r][0] = dots[r][1] = (ivec)splat_word(a[r] + lane * 4 + starts_at(bits));
            const uvec x = splat_word(a[r] + lane * 4 + step * sizeof(vec));
            dots[r][0] = add_dots(dots[r][0], left, x), dots[r][1] = add_dots(dots[r][1], right, x);
            SETTLE(dots[r][0]);
            SETTLE(dots[r][1]);
        }
    }
    const vec scales[VECS] = {load_scales(bits, group, 0), load_scales(bits, group, 1)};
    UNROLLED for (size_t r = 0; r < rows; r++) {
        const vec step = (vec)splat_word(a[r] + lane * 4 + scales_at(bits));
        UNROLLED for (size_t v = 0; v < VECS; v++) sums[r][v] +=
            __builtin_convertvector(whole_sums(dots[r][v]), vec) * (step * scales[v]);
    }
}

FORMULA void add_outliers(int bits, vec sums[VECS], const outliers *list, const char *panel) {
    for (size_t i = 0; i < list->count; i++) {
        const char *group = panel + list->terms[i] / MGI_GROUP * group_bytes(bits);
        UNROLLED for (size_t v = 0; v < VECS; v++) sums[v] +=
            list->values[i] * load_scales(bits, group, v) * load_term(bits, group, list->terms[i] % MGI_GROUP, v);
    }
}

/* Registers are scarce on AVX2, and the order of these loops is worth a tenth: run bench/products after any change. */
FORMULA void integer_tile(int bits, size_t rows, size_t panels, const mgi_panel_product *p, size_t row,
                          fetcher *ahead) {
    vec sums[MGI_ABREAST][MOST_ROWS][VECS];
    clear_tiles(rows, panels, sums);
    start_next_run(ahead, p); /* Its runs are long, and this is too costly for the loop. */
    const size_t runs = MGI_GROUP / run_length(bits), a_stride = p->a_stride;
    const char *a = p->a + row * a_stride, *group = p->b;
    for (size_t run = 0; run * run_length(bits) < p->depth; run += runs, group += group_bytes(bits)) {
        const char *record = a + sizeof(outliers) + run / LANES * record_bytes(bits) + run % LANES * sizeof(uint32_t);
        const char *records[MOST_ROWS];
        UNROLLED for (size_t r = 0; r < rows; r++) {
            records[r] = record + r * a_stride;
            READ_AGAIN(records[r]);
        }
        fetch_within_run(ahead);
        UNROLLED for (size_t lane = 0; lane < runs; lane++) {
            UNROLLED for (size_t i = 0; i < panels; i++)
                add_run(bits, rows, sums[i], records, lane, beside(p, i, group), lane * run_length(bits) / 4);
        }
    }
    UNROLLED for (size_t i = 0; i < panels; i++) {
        UNROLLED for (size_t r = 0; r < rows; r++)
            add_outliers(bits, sums[i][r], (const void *)(a + r * a_stride), p[i].b);
        store_tile(rows, &p[i], row, sums[i]);
    }
}

FORMULA void q8_tile(size_t rows, size_t panels, const mgi_panel_product *p, size_t row, fetcher *ahead) {
    integer_tile(8, rows, panels, p, row, ahead);
}
FORMULA void q4_tile(size_t rows, size_t panels, const mgi_panel_product *p, size_t row, fetcher *ahead) {
    integer_tile(4, rows, panels, p, row, ahead);
}

/* Defines a microkernel, which calls `tile` with a constant number of rows: `most` while they last, then 4, 2 or 1. */
#define DEFINE_MICROKERNEL(name, tile, most)                                                                           \
    static void name(const mgi_panel_product *p) {                                                                     \
        fetcher ahead = start_fetching(p, most);                                                                       \
        size_t row = 0;                                                                                                \
        for (; row + (most) <= p->rows; row += (most)) fetch_tile(most, p, row), tile(most, 1, p, row, &ahead);        \
        if ((most) > 4 && row + 4 <= p->rows) tile(4, 1, p, row, &ahead), row += 4;                                    \
        if (row + 2 <= p->rows) tile(2, 1, p, row, &ahead), row += 2;                                                  \
        if (row < p->rows) tile(1, 1, p, row, &ahead);                                                                 \
    }

/* Also defines its form for one row and several panels. */
#define DEFINE_WITH_ABREAST(name, tile, most)                                                                          \
    DEFINE_MICROKERNEL(name, tile, most)                                                                               \
    static void name##_abreast(const mgi_panel_product p[MGI_ABREAST]) { tile(1, MGI_ABREAST, p, 0, &(fetcher){0}); }

DEFINE_MICROKERNEL(multiply_f32, f32_tile, FLOAT_ROWS)
DEFINE_WITH_ABREAST(multiply_widening, widening_tile, WIDENING_ROWS)
DEFINE_WITH_ABREAST(multiply_bf16, bf16_tile, FLOAT_ROWS)
DEFINE_WITH_ABREAST(multiply_q8, q8_tile, INTEGER_ROWS)
DEFINE_WITH_ABREAST(multiply_q4, q4_tile, INTEGER_ROWS)

const mgi_microkernels MICROKERNEL_TABLE = {
    .panel = PANEL,
    .q8_flip = Q8_OFFSET * 0x01010101U,
    .has_fast_bf16 = FAST_BF16,
    .transpose = transpose,
    .of[MGI_F32_BY_F32] = {.b_type = MGPT_F32, .multiply = multiply_f32, .pack_panel = pack_f32_panel},
    .of[MGI_F32_BY_BF16] = {.b_type = MGPT_BF16,
                            .multiply = multiply_widening,
                            .multiply_abreast = multiply_widening_abreast,
                            .widen_panel = widen_bf16_panel,
                            .turn_group = turn_bf16},
    .of[MGI_BF16_BY_BF16] = {.b_type = MGPT_BF16,
                             .multiply = multiply_bf16,
                             .multiply_abreast = multiply_bf16_abreast,
                             .widen_panel = widen_bf16_panel,
                             .turn_group = turn_bf16,
                             .pack_row = pack_bf16_row,
                             .row_bytes = bf16_row_bytes,
                             .pack_columns = pack_bf16_columns,
                             .pack_panel = pack_bf16_panel},
    .of[MGI_INT8_BY_Q8] = {.b_type = MGPT_Q8_0,
                           .multiply = multiply_q8,
                           .multiply_abreast = multiply_q8_abreast,
                           .widen_panel = widen_q8_panel,
                           .turn_group = turn_q8,
                           .pack_row = pack_q8_row,
                           .row_bytes = q8_row_bytes},
    .of[MGI_INT8_BY_Q4] = {.b_type = MGPT_Q4_0,
                           .multiply = multiply_q4,
                           .multiply_abreast = multiply_q4_abreast,
                           .widen_panel = widen_q4_panel,
                           .turn_group = turn_q4,
                           .pack_row = pack_q4_row,
                           .row_bytes = q4_row_bytes}};
