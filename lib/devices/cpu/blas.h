/* The only way to BLAS. Call the products between mgi_blas_enter and mgi_blas_leave. */
#ifndef MINIGPT_DEVICES_CPU_BLAS_H
#define MINIGPT_DEVICES_CPU_BLAS_H

#include <minigpt/tensor.h>

/* Element (row, col) is at `row · stride + col`, or if transposed at `col · stride + row`. */
typedef struct mgi_operand {
    const void *data;
    size_t stride;
    bool transposed;
} mgi_operand;

/* c (m, n) = alpha·a (m, k)·b (k, n) + beta·c */
void mgi_blas_multiply(mgpt_dtype dtype, size_t m, size_t n, size_t k, double alpha, mgi_operand a, mgi_operand b,
                       double beta, void *c, size_t c_stride);

/* Whether small float32 products, or tiles, run straight from their operands. Several are then faster than one large
 * product, which first copies both. */
bool mgi_blas_likes_tiles(void);

enum {
    MGI_BLAS_TILE = 1000000, /* The most multiplications in a tile. */
    MGI_BLAS_LANES = 16,     /* BLAS may allocate memory for a tile whose width is not a multiple of this. */
    MGI_BLAS_DOTS = 1200,    /* If b is transposed, a tile has at most this many results, */
    MGI_BLAS_DOT_DEPTH = 32  /* each of at least this many terms. */
};

/* NULL if BLAS should do the products of a context with these threads, and otherwise the reason why it should not. */
const char *mgi_blas_objection(size_t threads, bool has_avx2);

/* The library and the kernel in use. */
void mgi_blas_describe(char *text, size_t size);

/* Keep BLAS on the calling thread, and then put the host's setting back. They do not nest. `leads` is false on a thread
 * that helps one that has already entered. */
int mgi_blas_enter(bool leads);
void mgi_blas_leave(int entered);

/* Call once or more, before all else. */
void mgi_blas_start(void);

#endif
