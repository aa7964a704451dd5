/* The one loop around the microkernels. It cuts a product into blocks that stay in the caches, and packs each. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_BLOCKING_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_BLOCKING_H

#include "devices/cpu/blas.h"
#include "devices/cpu/products/microkernel.h"

#include <minigpt/ops.h>

/* c (m, n) = alpha·a (m, k)·b (k, n) + beta·c + bias, in float32. */
typedef struct mgi_dense {
    size_t m, n, k;
    float alpha, beta;
    mgi_operand a, b;
    float *c;
    size_t c_stride;
    const float *bias;
} mgi_dense;

typedef struct mgi_blocked {
    const mgi_microkernels *set;
    mgi_microkernel_kind kind;
    mgi_dense p;
    const mgpt_tensor *weights; /* Takes the place of `p.b` if that has low precision, and is otherwise NULL. */
    const char *packed_a;       /* From mgi_pack_a, or NULL. */
} mgi_blocked;

/* The fastest microkernel that rounds no more than the product allows. */
mgi_microkernel_kind mgi_choose_microkernel(const mgi_microkernels *set, const mgpt_product *product);

/* Threads that each take some columns can share one packed copy of a. This is its size, or SIZE_MAX if the microkernel
 * reads a as it is. */
size_t mgi_packed_a_bytes(const mgi_blocked *product);

/* Writes some rows of that copy. The scratch is as for mgi_multiply_blocked. */
void mgi_pack_a(const mgi_blocked *product, size_t first_row, size_t end_row, char *packed_a, void *scratch);

enum { MGI_BLOCKING_BYTES = 672 << 10 };

/* Runs on the calling thread, in MGI_BLOCKING_BYTES of scratch. */
void mgi_multiply_blocked(const mgi_blocked *product, void *scratch);

#endif
