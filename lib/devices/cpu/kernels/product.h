/* Matrix products. BLAS does the arithmetic in float32, and the microkernels of products/ do the rest. This file
 * decides in which pieces, and on which threads. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_PRODUCT_H
#define MINIGPT_DEVICES_CPU_KERNELS_PRODUCT_H

#include "devices/cpu/kernels/rows.h"
#include "devices/cpu/products/blocking.h"

enum {
    PANEL = 64,        /* Columns of b and c in a tile: what the BLAS kernel holds in registers. */
    PANEL_DEPTH = 128, /* Rows of b in a tile, so that they stay in the first-level cache. */
    TILE_ROWS = 48,    /* A multiple of the kernel's 6 rows that keeps its part of a and c there too. */
    BLOCK_ROWS = 600,  /* With BLOCK_DEPTH, the part of `a` that every panel meets while it is in cache. */
    BLOCK_DEPTH = 768,
    DOT_ROWS = 12,        /* Up to this many rows of a, transposing b costs more than it saves. */
    FEW_ROWS = 4,         /* Up to this many, any copying of b does. */
    MOST_SHARED_ROWS = 48 /* Up to this many, a is packed once and the threads divide the weights. */
};

typedef mgi_dense dense;

/* The product's rows and columns from (row, col) on, and its terms from `term` on. Later terms add to earlier ones. */
FORMULA dense dense_part(dense p, size_t row, size_t m, size_t col, size_t n, size_t term, size_t k) {
    p.m = size_min(m, p.m - row), p.n = size_min(n, p.n - col), p.k = size_min(k, p.k - term);
    p.a = operand_from(p.a, row, term);
    p.b = operand_from(p.b, term, col);
    p.c += row * p.c_stride + col;
    p.bias = p.bias && term == 0 ? p.bias + col : NULL;
    if (term > 0) p.beta = 1;
    return p;
}

/* c = beta·c + bias, after which the product only has to add. */
static void start_sums(dense *p) {
    for (size_t r = 0; r < p->m && (p->bias || p->beta != 1); r++) {
        real *c = p->c + r * p->c_stride;
        if (p->beta == 0 && p->bias) scale_row(c, 1, p->bias, p->n);
        if (p->beta == 0 && !p->bias) fill_row(c, 0, p->n);
        if (p->beta != 0 && p->bias) combine_row(c, p->beta, c, 1, p->bias, p->n);
        if (p->beta != 0 && !p->bias) scale_row(c, p->beta, c, p->n);
    }
    p->beta = 1;
    p->bias = NULL;
}

FORMULA void multiply_whole(dense p) {
    if (p.bias || p.m == 1) start_sums(&p);
    gemm(p.m, p.n, p.k, p.alpha, p.a, p.b, p.beta, p.c, p.c_stride);
}

/* Copies b to rows that follow one another, padded with zeros to `width`. */
static void pack_panel(real *panel, size_t width, mgi_operand b, size_t k, size_t n) {
    for (size_t i = 0; i < k && n < width; i++) fill_row(panel + i * width + width - MGI_BLAS_LANES, 0, MGI_BLAS_LANES);
    if (b.transposed) {
        transpose(panel, width, b.data, b.stride, n, k);
    } else {
        for (size_t i = 0; i < k; i++) scale_row(panel + i * width, 1, (const real *)b.data + i * b.stride, n);
    }
}

/* For at most BLOCK_ROWS rows and PANEL columns. A ragged panel is summed in padded rows of scratch. */
static void multiply_panel(dense p, real *scratch) {
    const size_t n = p.n, width = size_round_up(n, MGI_BLAS_LANES);
    real *panel = scratch;
    dense result = p;
    if (n < width) {
        p.c = scratch + PANEL * PANEL_DEPTH, p.c_stride = width;
        p.beta = 0, p.bias = NULL;
    }
    const size_t depth = size_round_up(size_divide_up(p.k, size_divide_up(p.k, PANEL_DEPTH)), MGI_BLAS_LANES);
    for (size_t term = 0; term < p.k; term += depth) {
        dense slice = dense_part(p, 0, p.m, 0, n, term, depth);
        if (p.b.transposed || n < width || (p.m > TILE_ROWS && p.b.stride > PANEL)) {
            pack_panel(panel, width, slice.b, slice.k, n);
            slice.b = plain(panel, width), slice.n = width;
        }
        for (size_t row = 0; row < p.m; row += TILE_ROWS) {
            multiply_whole(dense_part(slice, row, TILE_ROWS, 0, width, 0, depth));
        }
    }
    if (n == width) return;
    start_sums(&result);
    for (size_t r = 0; r < p.m; r++) {
        real *c = result.c + r * result.c_stride;
        combine_row(c, 1, c, 1, p.c + r * width, n);
    }
}

static void multiply_in_tiles(dense p, real *scratch) {
    const size_t rows = size_divide_up(p.m, size_divide_up(p.m, BLOCK_ROWS));
    for (size_t term = 0; term < p.k; term += BLOCK_DEPTH) {
        for (size_t row = 0; row < p.m; row += rows) {
            for (size_t col = 0; col < p.n; col += PANEL) {
                multiply_panel(dense_part(p, row, rows, col, PANEL, term, BLOCK_DEPTH), scratch);
            }
        }
    }
}

/* Too few rows to pay for copying b: each row goes over a piece of it while that is in cache. */
static void multiply_row_by_row(dense p) {
    const size_t cols = p.b.transposed ? 16 : p.n, terms = p.b.transposed ? p.k : 16;
    for (size_t col = 0; col < p.n; col += cols) {
        for (size_t term = 0; term < p.k; term += terms) {
            for (size_t row = 0; row < p.m; row++) multiply_whole(dense_part(p, row, 1, col, cols, term, terms));
        }
    }
}

/* For a few rows and a transposed b, each of whose rows is read once and in order. */
static void multiply_in_dots(dense p) {
    const size_t cols = size_min(MGI_BLAS_DOTS / p.m, MGI_BLAS_TILE / (p.m * p.k)) / 4 * 4;
    for (size_t col = 0; col < p.n; col += cols) multiply_whole(dense_part(p, 0, p.m, col, cols, 0, p.k));
}

static void multiply_dense(dense p, real *scratch) {
    const bool suits_dots =
        p.m <= DOT_ROWS && p.b.transposed && p.k >= MGI_BLAS_DOT_DEPTH && p.k <= MGI_BLAS_TILE / (4 * DOT_ROWS);
    const bool has_vector = p.m == 1 || p.k == 1;
    if (suits_dots && mgi_blas_likes_tiles()) {
        multiply_in_dots(p);
    } else if (!has_vector && p.m <= FEW_ROWS) {
        multiply_row_by_row(p);
    } else if (!has_vector && mgi_blas_likes_tiles()) {
        multiply_in_tiles(p, scratch);
    } else {
        multiply_whole(p);
    }
}

/* Without BLAS: c += alpha·a·b for a few rows and a transposed b, as dot products of rows that are read in order. */
static void add_dot_products(dense p) {
    for (size_t col = 0; col < p.n; col += LANES) {
        const size_t left = p.n - col;
        for (size_t row = 0; row < p.m; row++) {
            const real *a = operand_from(p.a, row, 0).data;
            vec dots[LANES] = {{0}};
            for (size_t i = 0; i < size_min(left, LANES); i++)
                dots[i] = products_of_rows(a, operand_from(p.b, 0, col + i).data, p.k);
            real *c = p.c + row * p.c_stride + col;
            store(c, load(c, left) + p.alpha * sum_each(dots), left);
        }
    }
}

/* Threads share the cells of a grid over c. Columns are cut between strips. */
typedef struct product_job {
    const mgpt_product *product;
    const mgi_cpu_products *by;
    mgi_microkernel_kind kind;
    char *packed_a; /* The whole of a, if it has been packed for all the cells. */
    size_t grid_rows, grid_cols;
} product_job;

static mgi_blocked blocked_form(const product_job *job, const mgpt_product *product) {
    const bool is_dense = product->b.dtype == MGPT_F32;
    const dense p = {.m = product->c.rows,
                     .n = product->c.cols,
                     .k = product->a.cols,
                     .alpha = (real)product->alpha,
                     .beta = (real)product->beta,
                     .a = operand_of(&product->a),
                     .b = is_dense ? operand_of(&product->b) : plain(NULL, 0),
                     .c = row_of(&product->c, 0),
                     .c_stride = product->c.stride,
                     .bias = product->bias.buffer ? row_of(&product->bias, 0) : NULL};
    return (mgi_blocked){job->by->microkernels, job->kind, p, is_dense ? NULL : &product->b, job->packed_a};
}

static void multiply_cell(const product_job *job, const mgpt_product *cell, real *scratch) {
    mgi_blocked blocked = blocked_form(job, cell);
    const bool is_float32 = !blocked.weights && job->kind == MGI_F32_BY_F32;
    if (is_float32 && job->by->uses_blas) {
        multiply_dense(blocked.p, scratch);
    } else if (is_float32 && cell->c.rows <= FEW_ROWS && cell->b.transposed && !cell->a.transposed) {
        start_sums(&blocked.p);
        add_dot_products(blocked.p);
    } else {
        mgi_multiply_blocked(&blocked, scratch);
    }
}

static void multiply_cells(const void *shared, size_t first, size_t end, void *scratch) {
    const product_job *job = shared;
    for (size_t cell = first; cell < end; cell++) {
        mgpt_product part = *job->product;
        const size_t i = cell / job->grid_cols, j = cell % job->grid_cols;
        const size_t blocks = size_divide_up(part.c.cols, MGI_STRIP);
        const size_t row = size_share(part.c.rows, job->grid_rows, i);
        const size_t rows = size_share(part.c.rows, job->grid_rows, i + 1) - row;
        const size_t col = size_share(blocks, job->grid_cols, j) * MGI_STRIP;
        const size_t stop = size_min(size_share(blocks, job->grid_cols, j + 1) * MGI_STRIP, part.c.cols);
        if (rows == 0 || stop <= col) continue;
        part.a = mgpt_rows(part.a, row, rows);
        part.b = mgpt_cols(part.b, col, stop - col);
        part.c = mgpt_cols(mgpt_rows(part.c, row, rows), col, stop - col);
        part.bias = mgpt_cols(part.bias, col, stop - col);
        multiply_cell(job, &part, scratch);
    }
}

/* Narrower cells let a thread that is ahead take over from one that is behind. But one row needs long stretches of
 * packed weights, since reading them takes a while to reach full speed. */
static void narrow_the_cells(product_job *job) {
    const mgpt_product *product = job->product;
    const bool is_one_row = product->c.rows == 1 && mgpt_present(product->b.buffer->packed);
    job->grid_cols *= size_max(size_min(product->c.cols / job->grid_cols / ((is_one_row ? 32 : 2) * PANEL), 6), 1);
}

/* The squarest cells read, and pack, the least of a and b. Weights that were packed once cost nothing to share. */
static void choose_grid(product_job *job, size_t threads) {
    const size_t m = job->product->c.rows, n = job->product->c.cols;
    const bool is_packed = mgpt_present(job->product->b.buffer->packed) && job->product->b.transposed;
    const size_t row_weight = is_packed ? 16 : 1;
    job->grid_cols = threads;
    for (size_t rows = 2; rows <= size_min(threads, m); rows++) {
        const size_t cols = threads / rows;
        if (rows * cols == threads &&
            row_weight * m / rows + n / cols <= row_weight * m / job->grid_rows + n / job->grid_cols)
            job->grid_rows = rows, job->grid_cols = cols;
    }
    const bool copies_nothing = job->kind == MGI_F32_BY_F32 && job->by->uses_blas && mgi_blas_likes_tiles();
    if (m <= FEW_ROWS || copies_nothing) narrow_the_cells(job);
}

static void pack_rows_of_a(const void *shared, size_t first, size_t end, void *scratch) {
    const product_job *job = shared;
    const mgi_blocked whole = blocked_form(job, job->product);
    mgi_pack_a(&whole, first, end, job->packed_a, scratch);
}

static mgpt_status multiply(mgpt_queue *queue, const mgpt_product *product) {
    const size_t m = product->c.rows, n = product->c.cols, k = product->a.cols;
    const size_t cost = size_multiply(m * n, k) / 16 + (n * k + m * n) / 2, threads = mgi_cpu_threads_for(queue, cost);
    const mgi_cpu_products *by = mgi_cpu_products_of(queue);
    product_job job = {product, by, mgi_choose_microkernel(by->microkernels, product), NULL, 1, 1};
    if (threads == 1) {
        multiply_cell(&job, product, queue->handle);
        return MGPT_OK;
    }
    const mgi_blocked whole = blocked_form(&job, product);
    if (m <= MOST_SHARED_ROWS && mgi_packed_a_bytes(&whole) <= MGI_SHARED_BYTES) {
        job.packed_a = mgi_cpu_shared(queue);
        mgi_cpu_split(queue, m, 8 * k, pack_rows_of_a, &job);
        job.grid_cols = threads;
        narrow_the_cells(&job);
    } else {
        choose_grid(&job, threads);
    }
    const size_t cells = job.grid_rows * job.grid_cols;
    return mgi_cpu_split(queue, cells, size_divide_up(cost, cells), multiply_cells, &job);
}

#endif
