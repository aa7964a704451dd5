/* Reading rows of a table by id, and adding to them. An id outside the table reads as zeros and adds nothing. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_EMBEDDING_H
#define MINIGPT_DEVICES_CPU_KERNELS_EMBEDDING_H

#include "devices/cpu/kernels/rows.h"
#include "devices/cpu/products/packing.h"

typedef struct lookup_job {
    mgpt_tensor table, ids, y;
    const mgi_microkernels *microkernels; /* They set the layout of a packed table. */
} lookup_job;

static void widen_row(const lookup_job *job, size_t id, real *y, void *scratch) {
    enum { PIECE = 4096 };
    const mgpt_tensor *table = &job->table;
    for (size_t first = 0; first < table->cols; first += PIECE) {
        const size_t count = size_min(PIECE, table->cols - first), start = table->offset + id * table->stride + first;
        mgi_read_unpacked(job->microkernels, table->buffer, mgpt_dtype_bytes(table->dtype, start),
                          mgpt_dtype_bytes(table->dtype, count), scratch);
        mgi_element_type_of(table->dtype)->to_floats(scratch, y + first, count);
    }
}

static void gather_rows(const void *shared, size_t first, size_t end, void *scratch) {
    const lookup_job job = *(const lookup_job *)shared;
    const size_t width = job.table.cols;
    for (size_t r = first; r < end; r++) {
        for (size_t i = 0; i < job.ids.cols; i++) {
            const size_t id = (size_t)ids_of(&job.ids, r)[i];
            real *y = row_of(&job.y, r) + i * width;
            if (id >= job.table.rows) {
                fill_row(y, 0, width);
            } else if (job.table.dtype == MGPT_F32) {
                scale_row(y, 1, row_of(&job.table, id), width);
            } else {
                widen_row(&job, id, y, scratch);
            }
        }
    }
}

static mgpt_status gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y) {
    return mgi_cpu_split(queue, y.rows, y.cols, gather_rows,
                         &(lookup_job){table, ids, y, mgi_cpu_products_of(queue)->microkernels});
}

/* Split by columns, since an id may occur in any number of rows. */
static void scatter_strips(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const lookup_job job = *(const lookup_job *)shared;
    const size_t col = first * STRIP, width = size_min(end * STRIP, job.table.cols) - col;
    for (size_t r = 0; r < job.ids.rows; r++) {
        for (size_t i = 0; i < job.ids.cols; i++) {
            const size_t id = (size_t)ids_of(&job.ids, r)[i];
            if (id >= job.table.rows) continue;
            real *sums = row_of(&job.table, id) + col;
            combine_row(sums, 1, sums, 1, row_of(&job.y, r) + i * job.table.cols + col, width);
        }
    }
}

static mgpt_status scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable) {
    return mgi_cpu_split(queue, size_divide_up(dtable.cols, STRIP), ids.rows * ids.cols * STRIP, scatter_strips,
                         &(lookup_job){dtable, ids, dy, NULL});
}

#endif
