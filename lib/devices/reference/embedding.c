/* The embedding. The table is (symbols, width) and ids is (rows, count); a row of y holds its ids' rows of the table,
 * side by side. An id outside the table reads as zeros, and gets no gradient. */
#include "devices/reference/reference.h"

/* y[row] = table[id] */
mgpt_status mgi_reference_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y) {
    (void)queue;
    const size_t width = table.cols;
    for (size_t row = 0; row < ids.rows; row++) {
        for (size_t place = 0; place < ids.cols; place++) {
            const size_t id = get_id(ids, row, place);
            for (size_t i = 0; i < width; i++) set(y, row, place * width + i, id < table.rows ? get(table, id, i) : 0);
        }
    }
    return MGPT_OK;
}

/* Forward: y[row] = table[id]. An id may occur in many rows, so its gradients add up. With `=` in place of `+=` below,
 * the loss still falls, and only the gradient check notices. */
mgpt_status mgi_reference_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable) {
    (void)queue;
    const size_t width = dtable.cols;
    for (size_t row = 0; row < ids.rows; row++) {
        for (size_t place = 0; place < ids.cols; place++) {
            const size_t id = get_id(ids, row, place);
            for (size_t i = 0; i < width && id < dtable.rows; i++) {
                double gradient = get(dtable, id, i);
                gradient += get(dy, row, place * width + i);
                set(dtable, id, i, gradient);
            }
        }
    }
    return MGPT_OK;
}
