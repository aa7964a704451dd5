/* Float64 products, through BLAS. The other operations in float64 are the reference device's loops. */
#include "core/sizes.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu.h"

/* Threads take whole bands of rows, so that the result does not depend on their number. */
enum { BAND = 256 };

static double *first_of(mgpt_tensor tensor) { return (double *)tensor.buffer->handle + tensor.offset; }
static mgi_operand operand_of(mgpt_tensor x) { return (mgi_operand){first_of(x), x.stride, x.transposed}; }

static void multiply_bands(const void *job, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const mgpt_product *p = job;
    for (size_t row = first * BAND; row < end * BAND; row += BAND) {
        const size_t rows = size_min(BAND, p->c.rows - row);
        double *c = first_of(mgpt_rows(p->c, row, rows));
        mgi_blas_multiply(MGPT_F64, rows, p->c.cols, p->a.cols, p->alpha, operand_of(mgpt_rows(p->a, row, rows)),
                          operand_of(p->b), p->beta, c, p->c.stride);
        for (size_t r = 0; r < rows && mgpt_present(p->bias); r++) {
            for (size_t col = 0; col < p->c.cols; col++) c[r * p->c.stride + col] += first_of(p->bias)[col];
        }
    }
}

mgpt_status mgi_cpu_multiply_float64(mgpt_queue *queue, const mgpt_product *product) {
    const size_t band_cost = size_multiply(BAND / 8 * product->c.cols, product->a.cols);
    return mgi_cpu_split(queue, size_divide_up(product->c.rows, BAND), band_cost, multiply_bands, product);
}
