/* The matrix product. A Linear layer uses it three times: y = x·Wᵀ + b, dx = dy·W, and dW += dyᵀ·x. */
#include "devices/reference/reference.h"

/* Mixed precision rounds the operands. The sum stays wide. */
static double rounded(const mgpt_product *product, double x) {
    const bool rounds = product->precision == MGPT_PRECISION_BF16 && product->c.dtype == MGPT_F32;
    return rounds ? float_from_bf16(bf16_from_float((float)x)) : x;
}

/* c (m, n) = alpha · a (m, k) · b (k, n) + beta · c + bias (1, n) */
mgpt_status mgi_reference_multiply(mgpt_queue *queue, const mgpt_product *product) {
    (void)queue;
    const mgpt_tensor a = product->a, b = product->b, c = product->c;
    for (size_t row = 0; row < c.rows; row++) {
        for (size_t col = 0; col < c.cols; col++) {
            double sum = 0;
            for (size_t i = 0; i < a.cols; i++)
                sum += rounded(product, get(a, row, i)) * rounded(product, get(b, i, col));
            sum *= product->alpha;
            if (product->beta != 0) sum += product->beta * get(c, row, col);
            if (mgpt_present(product->bias)) sum += get(product->bias, 0, col);
            set(c, row, col, sum);
        }
    }
    return MGPT_OK;
}
