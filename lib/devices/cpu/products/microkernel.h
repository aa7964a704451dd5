/* Microkernels: the products that BLAS has no routine for, and float32 ones where BLAS cannot be used.
 *
 * Each multiplies rows of a by one panel of b: as many columns as two vectors hold, stored so that they are read in
 * order. tiles.h is the one source of them all, and blocking.c is the loop around them. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_MICROKERNEL_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_MICROKERNEL_H

#include <minigpt/tensor.h>

enum {
    MGI_GROUP = MGPT_Q8_BLOCK, /* A panel is a run of groups, each of this many terms. packing.h has their layout. */
    MGI_STRIP = 32, /* Columns that are whole panels on every instruction set, and whole blocks of weights. */
    MGI_NARROWEST_PANEL = 8,
    MGI_ABREAST = 4,      /* The panels that one row reads at once, since memory then delivers faster. */
    MGI_MOST_TERMS = 2048 /* The largest depth that a microkernel is given. */
};

/* Memory that is `count` runs of `bytes` each, which start `stride` bytes apart. */
typedef struct mgi_runs {
    const char *first;
    size_t count, bytes, stride;
} mgi_runs;

/* c (rows, cols) = alpha·a (rows, depth)·b (depth, cols) + beta·c + bias, for at most a panel of columns. */
typedef struct mgi_panel_product {
    size_t rows, cols, depth;
    const char *a;
    size_t a_stride; /* The bytes from one row of a to the next, */
    size_t a_step;   /* and from one term to the next, which only the float32 microkernel heeds. */
    const char *b;
    size_t b_stride; /* The bytes from one term of a float32 panel to the next. */
    mgi_runs next_b; /* The next panel, or what it will be made from, to fetch from memory meanwhile. */
    float alpha, beta;
    const float *bias;
    float *c;
    size_t c_stride;
} mgi_panel_product;

typedef struct mgi_microkernel {
    mgpt_dtype b_type; /* What its panels hold. */
    void (*multiply)(const mgi_panel_product *product);
    /* The same for one row of a and several panels, which it reads side by side. NULL for float32. */
    void (*multiply_abreast)(const mgi_panel_product products[MGI_ABREAST]);
    /* Converts a row of a to the form that `multiply` reads, of `row_bytes(depth)`. NULL if it reads floats as they
     * are. */
    void (*pack_row)(char *packed, const float *row, size_t depth);
    size_t (*row_bytes)(size_t depth);
    /* The same for all the rows of a transposed a, straight from its floats (depth, rows). It may be NULL. */
    void (*pack_columns)(char *packed, size_t packed_stride, const float *floats, size_t stride, size_t depth,
                         size_t rows);
    /* Makes a panel from floats (depth, panel). NULL for a microkernel that only reads stored weights. */
    void (*pack_panel)(char *panel, const float *floats, size_t stride, size_t depth);
    /* These two read stored weights. The first gives floats (depth, panel), and turning.h describes the second. */
    void (*widen_panel)(float *floats, const char *panel, size_t depth);
    void (*turn_group)(char *to, size_t to_stride, const char *const *from);
} mgi_microkernel;

typedef enum mgi_microkernel_kind {
    MGI_F32_BY_F32,
    MGI_F32_BY_BF16,
    MGI_BF16_BY_BF16,
    MGI_INT8_BY_Q8,
    MGI_INT8_BY_Q4,
    MGI_MICROKERNEL_KINDS
} mgi_microkernel_kind;

/* The table of one instruction set. */
typedef struct mgi_microkernels {
    size_t panel;       /* The columns in a panel. */
    uint32_t q8_flip;   /* Is XORed into packed Q8_0 values, where the instructions want them unsigned. */
    bool has_fast_bf16; /* MGI_BF16_BY_BF16 has instructions of its own. */
    void (*transpose)(float *to, size_t to_stride, const float *from, size_t from_stride, size_t rows, size_t cols);
    mgi_microkernel of[MGI_MICROKERNEL_KINDS];
} mgi_microkernels;

extern const mgi_microkernels mgi_microkernels_baseline, mgi_microkernels_neon_dot, mgi_microkernels_avx2,
    mgi_microkernels_avx2_vnni, mgi_microkernels_avx512, mgi_microkernels_avx512_vnni, mgi_microkernels_avx512_bf16;

#endif
