/* Adding, clearing and summing tensors. */
#include "devices/reference/reference.h"

/* y = alpha·a + beta·b, where the rows of b repeat. */
mgpt_status mgi_reference_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b,
                                  mgpt_tensor y) {
    (void)queue;
    for (size_t row = 0; row < y.rows; row++)
        for (size_t i = 0; i < y.cols; i++)
            set(y, row, i, alpha * get(a, row, i) + (mgpt_present(b) ? beta * get(b, row % b.rows, i) : 0));
    return MGPT_OK;
}

/* Forward: y[row] = a[row] + b[row mod b.rows]. A row of b, such as a bias, went into many rows of y, so its gradient
 * is the sum of theirs. Here x is dy, and `sums` is db. */
mgpt_status mgi_reference_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums) {
    (void)queue;
    for (size_t row = 0; row < x.rows; row++)
        for (size_t i = 0; i < x.cols; i++) add(sums, row % sums.rows, i, get(x, row, i));
    return MGPT_OK;
}

mgpt_status mgi_reference_clear(mgpt_queue *queue, mgpt_tensor y) {
    (void)queue;
    for (size_t row = 0; row < y.rows; row++)
        for (size_t i = 0; i < y.cols; i++) set(y, row, i, 0);
    return MGPT_OK;
}

/* Moves the gradients of the other replicas into `total`, and measures it for clipping. */
mgpt_status mgi_reference_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                                  double *sum_of_squares) {
    (void)queue;
    for (size_t i = 0; i < total.cols; i++) {
        for (size_t other = 0; other < count; other++) {
            add(total, 0, i, get(others[other], 0, i));
            set(others[other], 0, i, 0);
        }
        *sum_of_squares += get(total, 0, i) * get(total, 0, i);
    }
    return MGPT_OK;
}
