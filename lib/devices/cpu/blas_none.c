/* Takes the place of blas.c in a build with no BLAS. The objection sends every product elsewhere. */
#include "devices/cpu/blas.h"

#include <stdio.h>

void mgi_blas_start(void) {}
bool mgi_blas_likes_tiles(void) { return false; }
void mgi_blas_describe(char *text, size_t size) { snprintf(text, size, "no BLAS"); }

const char *mgi_blas_objection(size_t threads, bool has_avx2) {
    (void)threads, (void)has_avx2;
    return "built with no BLAS";
}

int mgi_blas_enter(bool leads) { return leads; }
void mgi_blas_leave(int entered) { (void)entered; }

void mgi_blas_multiply(mgpt_dtype dtype, size_t m, size_t n, size_t k, double alpha, mgi_operand a, mgi_operand b,
                       double beta, void *c, size_t c_stride) {
    (void)dtype, (void)m, (void)n, (void)k, (void)alpha, (void)a, (void)b, (void)beta, (void)c, (void)c_stride;
}
