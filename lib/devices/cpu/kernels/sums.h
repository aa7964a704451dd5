/* Adding, clearing and summing tensors. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_SUMS_H
#define MINIGPT_DEVICES_CPU_KERNELS_SUMS_H

#include "devices/cpu/kernels/rows.h"

typedef struct combination {
    mgpt_tensor a, b, y;
    real alpha, beta;
} combination;

static void combine_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const combination job = *(const combination *)shared;
    if (!job.b.buffer) {
        for (size_t r = first; r < end; r++) scale_row(row_of(&job.y, r), job.alpha, row_of(&job.a, r), job.y.cols);
        return;
    }
    for (size_t r = first, b_row = first % job.b.rows; r < end; r++, b_row = b_row + 1 < job.b.rows ? b_row + 1 : 0) {
        combine_row(row_of(&job.y, r), job.alpha, row_of(&job.a, r), job.beta, row_of(&job.b, b_row), job.y.cols);
    }
}

static mgpt_status combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y) {
    return mgi_cpu_split(queue, y.rows, y.cols, combine_rows, &(combination){a, b, y, (real)alpha, (real)beta});
}

static void clear_rows(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const mgpt_tensor y = *(const mgpt_tensor *)shared;
    for (size_t r = first; r < end; r++) fill_row(row_of(&y, r), 0, y.cols);
}

static mgpt_status clear(mgpt_queue *queue, mgpt_tensor y) {
    return mgi_cpu_split(queue, y.rows, y.cols, clear_rows, &y);
}

/* Split by columns, so that each sum keeps its order. */
static void add_row_sums_in_strips(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const combination job = *(const combination *)shared;
    const size_t col = first * STRIP, width = size_min(end * STRIP, job.y.cols) - col;
    for (size_t r = 0, y_row = 0; r < job.a.rows; r++, y_row = y_row + 1 < job.y.rows ? y_row + 1 : 0) {
        real *sums = row_of(&job.y, y_row) + col;
        combine_row(sums, 1, sums, 1, row_of(&job.a, r) + col, width);
    }
}

static mgpt_status add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums) {
    return mgi_cpu_split(queue, size_divide_up(x.cols, STRIP), x.rows * STRIP, add_row_sums_in_strips,
                         &(combination){.a = x, .y = sums});
}

/* Squares are summed in `real` over a chunk, and in double beyond. Segments do not depend on the thread count. */
enum { COLLECT_CHUNK = 2048, COLLECT_SEGMENTS = 256 };

typedef struct collection {
    mgpt_tensor total;
    const mgpt_tensor *others;
    size_t count, segment_size;
    double *segment_sums;
} collection;

static void collect_segments(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const collection job = *(const collection *)shared;
    for (size_t segment = first; segment < end; segment++) {
        const size_t stop = size_min((segment + 1) * job.segment_size, job.total.cols);
        double sum = 0;
        for (size_t at = segment * job.segment_size; at < stop; at += COLLECT_CHUNK) {
            const size_t n = size_min(COLLECT_CHUNK, stop - at);
            real *total = row_of(&job.total, 0) + at;
            for (size_t other = 0; other < job.count; other++) {
                real *part = row_of(&job.others[other], 0) + at;
                combine_row(total, 1, total, 1, part, n);
                fill_row(part, 0, n);
            }
            sum += dot_row(total, total, n);
        }
        job.segment_sums[segment] = sum;
    }
}

static mgpt_status collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                           double *sum_of_squares) {
    double sums[COLLECT_SEGMENTS];
    const size_t size = size_round_up(size_divide_up(total.cols, COLLECT_SEGMENTS), COLLECT_CHUNK);
    const size_t segments = size_divide_up(total.cols, size);
    mgi_cpu_split(queue, segments, size / 4 + size * count, collect_segments,
                  &(collection){total, others, count, size, sums});
    for (size_t segment = 0; segment < segments; segment++) *sum_of_squares += sums[segment];
    return MGPT_OK;
}

#endif
