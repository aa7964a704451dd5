/* The operations that kernels/elements.cl carries out. */
#include "devices/opencl/queue.h"

enum {
    SERIAL_TERMS = 32, /* A longer sum down a column is split, to give the device more items. */
    MAX_PARTS = 128,
    SCATTER_OWNERS = 64
};

mgpt_status mgi_cl_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y) {
    return mgi_cl_run_elements(queue, "combine", y.rows, y.cols,
                               ARGUMENTS(f32(alpha), matrix(a), f32(beta), matrix(b), u32(b.rows), matrix(y)));
}

mgpt_status mgi_cl_clear(mgpt_queue *queue, mgpt_tensor y) {
    return mgi_cl_combine(queue, 0, mgpt_absent(), 0, mgpt_absent(), y);
}

static mgpt_status fold(mgpt_queue *queue, mgpt_tensor terms, const mgpt_normalization *norm, mgpt_tensor sums,
                        bool adds) {
    return mgi_cl_run_elements(queue, "fold_rows", sums.rows, sums.cols,
                               ARGUMENTS(matrix(terms), u32(terms.rows), matrix(norm ? norm->x : mgpt_absent()),
                                         matrix(norm ? norm->statistics : mgpt_absent()), matrix(sums), u32(adds)));
}

/* sums[row mod sums.rows] += terms[row], times the x̂ of `norm` unless that is NULL. */
static mgpt_status add_folded(mgpt_queue *queue, mgpt_tensor terms, const mgpt_normalization *norm, mgpt_tensor sums) {
    const size_t parts = size_min(terms.rows / sums.rows / SERIAL_TERMS, MAX_PARTS);
    if (parts < 2) return fold(queue, terms, norm, sums, true);
    mgpt_tensor partial;
    MGPT_TRY(mgi_cl_scratch(queue, FOR_KERNELS, parts * sums.rows, sums.cols, &partial));
    MGPT_TRY(fold(queue, terms, norm, partial, false));
    return fold(queue, partial, NULL, sums, true);
}

mgpt_status mgi_cl_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums) {
    return add_folded(queue, x, NULL, sums);
}

mgpt_status mgi_cl_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                     mgpt_tensor dgain) {
    return add_folded(queue, dy, norm, dgain);
}

mgpt_status mgi_cl_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    return mgi_cl_run_elements(queue, "activate", y.rows, y.cols, ARGUMENTS(u32(f), matrix(x), matrix(y)));
}

mgpt_status mgi_cl_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                     mgpt_tensor dx) {
    return mgi_cl_run_elements(queue, "activate_gradient", dy.rows, dy.cols,
                               ARGUMENTS(u32(f), matrix(x), matrix(dy), matrix(dx)));
}

mgpt_status mgi_cl_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y) {
    return mgi_cl_run_elements(queue, "drop", y.rows, y.cols,
                               ARGUMENTS(f32(probability), u64(noise.key), u64(noise.first_row), matrix(x), matrix(y)));
}

mgpt_status mgi_cl_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y) {
    return mgi_cl_run_elements(queue, "gather", y.rows, y.cols,
                               ARGUMENTS(matrix(table), u32(table.rows), u32(table.cols), u32(table.dtype == MGPT_BF16),
                                         matrix(ids), matrix(y)));
}

mgpt_status mgi_cl_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable) {
    return mgi_cl_run_elements(
        queue, "scatter_add", SCATTER_OWNERS, dtable.cols,
        ARGUMENTS(matrix(ids), u32(ids.rows), u32(ids.cols), matrix(dy), matrix(dtable), u32(dtable.rows)));
}

mgpt_status mgi_cl_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update) {
    return mgi_cl_run_elements(queue, "apply_adam", update->weight.rows, update->weight.cols,
                               ARGUMENTS(f32(update->gradient_scale), f32(1 - update->beta1), f32(1 - update->beta2),
                                         f32(update->epsilon), f32(update->rate), f32(update->keep),
                                         matrix(update->weight), matrix(update->gradient), matrix(update->mean),
                                         matrix(update->square)));
}
