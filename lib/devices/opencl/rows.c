/* The operations that kernels/rows.cl carries out. */
#include "devices/opencl/queue.h"

/* One row gives work to only one work-group, so a long one is cut into runs. */
enum { SHORTEST_RUN = 4096, RUNS_FOR_UNIT = 8 };

/* The squares of one row: `sums` gets a row for each run of `*run` elements. */
static mgpt_status sum_squares(mgpt_queue *queue, mgpt_tensor x, size_t *run, mgpt_tensor *sums) {
    const size_t most_runs = RUNS_FOR_UNIT * program_of(queue)->info.compute_units;
    *run = size_round_up(size_divide_up(x.cols, most_runs), SHORTEST_RUN);
    MGPT_TRY(mgi_cl_scratch(queue, FOR_KERNELS, size_divide_up(x.cols, *run), 1, sums));
    return mgi_cl_run_rows(queue, "sum_squares", sums->rows, *run, ARGUMENTS(matrix(x), u32(x.cols), matrix(*sums)));
}

mgpt_status mgi_cl_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                           double *sum_of_squares) {
    for (size_t i = 0; i < count; i++) {
        MGPT_TRY(mgi_cl_combine(queue, 1, total, 1, others[i], total));
        MGPT_TRY(mgi_cl_clear(queue, others[i]));
    }
    size_t run = 0;
    mgpt_tensor sums;
    mgpt_view view;
    MGPT_TRY(sum_squares(queue, total, &run, &sums));
    MGPT_TRY(mgpt_map(sums, MGPT_READ, &view));
    for (size_t row = 0; row < sums.rows; row++) *sum_of_squares += mgpt_get(view, row, 0);
    return mgpt_unmap(view);
}

/* This is how Muon scales a whole matrix. */
static mgpt_status normalize_long_row(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    size_t run = 0;
    mgpt_tensor sums;
    MGPT_TRY(sum_squares(queue, norm->x, &run, &sums));
    return mgi_cl_run_rows(
        queue, "normalize_runs", sums.rows, run,
        ARGUMENTS(f32(norm->epsilon), matrix(norm->x), u32(y.cols), matrix(sums), matrix(norm->statistics), matrix(y)));
}

static size_t gain_step(const mgpt_normalization *norm) { return norm->shares_gain ? 0 : norm->x.cols / norm->groups; }

mgpt_status mgi_cl_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    const size_t rows = y.rows * norm->groups;
    const bool is_plain = !norm->centred && !mgpt_present(norm->gain) && !mgpt_present(norm->bias);
    if (is_plain && rows == 1 && y.cols > SHORTEST_RUN) return normalize_long_row(queue, norm, y);
    return mgi_cl_run_rows(queue, "normalize_rows", rows, y.cols / norm->groups,
                           ARGUMENTS(u32(norm->groups), u32(norm->centred), f32(norm->epsilon), u32(gain_step(norm)),
                                     f32(norm->gain_offset), matrix(norm->x), matrix(norm->gain), matrix(norm->bias),
                                     matrix(norm->statistics), matrix(y)));
}

mgpt_status mgi_cl_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                      mgpt_tensor dx) {
    return mgi_cl_run_rows(queue, "normalize_gradient", dy.rows * norm->groups, dy.cols / norm->groups,
                           ARGUMENTS(u32(norm->groups), u32(norm->centred), u32(gain_step(norm)),
                                     f32(norm->gain_offset), matrix(norm->x), matrix(norm->gain),
                                     matrix(norm->statistics), matrix(dy), matrix(dx)));
}

mgpt_status mgi_cl_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                         mgpt_tensor dy) {
    if (loss == MGPT_CROSS_ENTROPY) {
        return mgi_cl_run_rows(queue, "cross_entropy", y.rows, y.cols,
                               ARGUMENTS(matrix(y), matrix(targets), matrix(losses), matrix(dy)));
    }
    return mgi_cl_run_rows(queue, "elementwise_loss", y.rows, y.cols,
                           ARGUMENTS(u32(loss), matrix(y), matrix(targets), matrix(losses), matrix(dy)));
}
