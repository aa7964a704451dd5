/* As in BLIS: for each block of rows of a, for each block of terms, for each panel of b, call the microkernel. The
 * panel stays in the first-level cache while the rows, which are in the second, go past it. */
#include "devices/cpu/products/blocking.h"

#include "core/sizes.h"
#include "devices/cpu/products/packing.h"

#include <string.h>

enum {
    FLOAT_DEPTH = 256,     /* The terms in a block of float32, and */
    CONVERTED_DEPTH = 768, /* in one that is converted on the way. Weights that are read as they lie take the most. */
    ROW_BYTES = 448 << 10, /* The room for a block of a. */
    ROW_UNIT = 24,         /* Rows that are whole tiles for every microkernel. */
    TURNED_ROWS = 16,      /* A transposed a is turned this many rows at a time. */
    NEAR = 64              /* Floats whose rows are no further apart than this are as good as packed. */
};

typedef struct workspace {
    char rows[ROW_BYTES];
    char strip[MGI_MOST_TERMS * MGI_STRIP * sizeof(uint16_t)]; /* A panel, or all those of a strip. */
    float floats[CONVERTED_DEPTH * TURNED_ROWS];               /* A float32 panel, or rows that are being turned. */
    char stored[MGI_GROUP * MGI_STRIP * sizeof(uint16_t)];     /* A square of weights that did not lie ready. */
} workspace;

_Static_assert(CONVERTED_DEPTH / FLOAT_DEPTH * TURNED_ROWS >= MGI_STRIP, "a float32 panel fits");
_Static_assert(sizeof(workspace) <= MGI_BLOCKING_BYTES, "the scratch holds a workspace");

/* The microkernel that reads each type of weights as it is stored, and rounds a for speed if it does at all. */
static mgi_microkernel_kind native_kind(const mgi_microkernels *set, mgpt_dtype dtype) {
    switch (dtype) {
    case MGPT_BF16: return set->has_fast_bf16 ? MGI_BF16_BY_BF16 : MGI_F32_BY_BF16;
    case MGPT_Q8_0: return MGI_INT8_BY_Q8;
    case MGPT_Q4_0: return MGI_INT8_BY_Q4;
    case MGPT_F32:
    case MGPT_F64:
    case MGPT_I32:
    case MGPT_F16: break; /* With no default, the compiler points here when a new type lacks a microkernel. */
    }
    return MGI_F32_BY_F32;
}

mgi_microkernel_kind mgi_choose_microkernel(const mgi_microkernels *set, const mgpt_product *product) {
    const mgpt_tensor b = product->b;
    mgi_microkernel_kind kind = native_kind(set, b.dtype);
    if (product->precision == MGPT_PRECISION_F32) kind = b.dtype == MGPT_BF16 ? MGI_F32_BY_BF16 : MGI_F32_BY_F32;
    if (product->precision == MGPT_PRECISION_BF16 && (b.dtype == MGPT_F32 || b.dtype == MGPT_BF16))
        kind = MGI_BF16_BY_BF16;
    /* Many rows share the cost of widening each panel once, and then the float32 microkernel is faster. */
    if (kind == MGI_F32_BY_BF16 && product->c.rows >= 2 * ROW_UNIT) return MGI_F32_BY_F32;
    if (b.transposed) return kind;
    /* In dx = dy·W the weights are turned. Rounding them again to 4 bits would lose too much. */
    return kind == MGI_INT8_BY_Q4 ? MGI_INT8_BY_Q8 : kind == MGI_F32_BY_BF16 ? MGI_F32_BY_F32 : kind;
}

static const mgi_microkernel *kernel_of(const mgi_blocked *job) { return &job->set->of[job->kind]; }

static bool reads_weights_as_stored(const mgi_blocked *job) {
    return job->weights && job->weights->transposed && job->weights->dtype == kernel_of(job)->b_type;
}

static const float *element_of(mgi_operand x, size_t row, size_t col) {
    return (const float *)x.data + (x.transposed ? col * x.stride + row : row * x.stride + col);
}

static size_t block_depth(const mgi_blocked *job) {
    const bool in_place = reads_weights_as_stored(job) && !job->p.a.transposed &&
                          (job->p.m < ROW_UNIT || job->weights->dtype != MGPT_BF16);
    const size_t most = in_place ? MGI_MOST_TERMS : job->kind == MGI_F32_BY_F32 ? FLOAT_DEPTH : CONVERTED_DEPTH;
    return size_round_up(size_divide_up(job->p.k, size_divide_up(job->p.k, most)), MGI_GROUP);
}

static size_t row_bytes(const mgi_microkernel *kernel, size_t depth) {
    return kernel->pack_row ? kernel->row_bytes(depth) : depth * sizeof(float);
}

/* Puts a block of a, from (row, term) on, in the form that the microkernel reads. */
static void pack_rows(const mgi_blocked *job, size_t row, size_t rows, size_t term, size_t depth, char *packed,
                      size_t stride, workspace *work) {
    const mgi_microkernel *kernel = kernel_of(job);
    const mgi_operand a = job->p.a;
    if (a.transposed && kernel->pack_columns) {
        kernel->pack_columns(packed, stride, element_of(a, row, term), a.stride, depth, rows);
        return;
    }
    for (size_t first = 0; first < rows; first += TURNED_ROWS, packed += TURNED_ROWS * stride) {
        const size_t count = size_min(TURNED_ROWS, rows - first);
        mgi_operand some = {element_of(a, row + first, term), a.stride, false};
        if (a.transposed) {
            float *turned = kernel->pack_row ? work->floats : (float *)(void *)packed;
            job->set->transpose(turned, depth, some.data, a.stride, depth, count);
            some = (mgi_operand){turned, depth, false};
        }
        for (size_t i = 0; i < count && kernel->pack_row; i++)
            kernel->pack_row(packed + i * stride, element_of(some, i, 0), depth);
    }
}

size_t mgi_packed_a_bytes(const mgi_blocked *product) {
    if (!kernel_of(product)->pack_row) return SIZE_MAX;
    const size_t depth = block_depth(product);
    return size_multiply(product->p.m * kernel_of(product)->row_bytes(depth), size_divide_up(product->p.k, depth));
}

/* All the rows of the first block of terms come first, then those of the second, and so on. */
void mgi_pack_a(const mgi_blocked *product, size_t first_row, size_t end_row, char *packed_a, void *scratch) {
    const mgi_dense *p = &product->p;
    const size_t depth = block_depth(product), stride = kernel_of(product)->row_bytes(depth);
    for (size_t term = 0; term < p->k; term += depth, packed_a += p->m * stride)
        pack_rows(product, first_row, end_row - first_row, term, size_min(depth, p->k - term),
                  packed_a + first_row * stride, stride, scratch);
}

/* Points `part` at its rows of a, from (row, term) on. */
static void prepare_rows(const mgi_blocked *job, size_t row, size_t term, mgi_panel_product *part, workspace *work) {
    const mgi_microkernel *kernel = kernel_of(job);
    const mgi_operand a = job->p.a;
    part->a_step = sizeof(float);
    if (job->packed_a) {
        const size_t depth = block_depth(job);
        part->a_stride = kernel->row_bytes(depth);
        part->a = job->packed_a + (term / depth * job->p.m + row) * part->a_stride;
    } else if (!kernel->pack_row && (!a.transposed || (a.stride <= NEAR && job->kind == MGI_F32_BY_F32))) {
        part->a = (const char *)element_of(a, row, term);
        part->a_stride = sizeof(float) * (a.transposed ? 1 : a.stride);
        part->a_step = sizeof(float) * (a.transposed ? a.stride : 1);
    } else {
        part->a = work->rows;
        part->a_stride = row_bytes(kernel, part->depth);
        pack_rows(job, row, part->rows, term, part->depth, work->rows, part->a_stride, work);
    }
}

static void skip_panels(mgi_ready_panels *ready, size_t count) {
    ready->count -= count;
    ready->first = ready->count ? ready->first + count * ready->stride : NULL;
}

/* Takes the first of the panels that are ready. If there is none, it packs the one at `place` into `room`. */
static const char *take_panel(const mgi_blocked *job, mgi_ready_panels *ready, mgi_panel_place place, char *room) {
    if (ready->count == 0) {
        mgi_make_panel(job->set, job->weights, place, room);
        return room;
    }
    const char *panel = ready->first;
    skip_panels(ready, 1);
    return panel;
}

static size_t panel_bytes(const mgi_blocked *job, mgpt_dtype dtype, size_t depth) {
    return mgpt_dtype_bytes(dtype, size_round_up(depth, MGI_GROUP) * job->set->panel);
}

/* The microkernel that knows the form in which the weights are stored. */
static const mgi_microkernel *reader_of(const mgi_blocked *job) {
    return &job->set->of[native_kind(job->set, job->weights->dtype)];
}

/* For y = x·Wᵀ, where the lines of a stored panel are columns of b. */
static void panel_from_lines(const mgi_blocked *job, mgi_ready_panels *ready, size_t term, size_t col,
                             mgi_panel_product *part, workspace *work) {
    part->b = take_panel(job, ready, (mgi_panel_place){col, term, part->depth}, work->strip);
    part->next_b = (mgi_runs){ready->first, ready->count > 0, panel_bytes(job, job->weights->dtype, part->depth), 0};
    if (reads_weights_as_stored(job)) return;
    reader_of(job)->widen_panel(work->floats, part->b, size_round_up(part->depth, MGI_GROUP));
    part->b = (const char *)work->floats;
}

/* As turn_group, for the float32 microkernel. */
static void widen_and_turn(const mgi_blocked *job, char *to, size_t to_stride, const char *const *from, float *floats) {
    const size_t panel = job->set->panel;
    for (size_t line = 0; line < MGI_GROUP; line += panel) {
        reader_of(job)->widen_panel(floats, *from++, MGI_GROUP);
        for (size_t col = 0; col < MGI_STRIP; col += panel)
            job->set->transpose((float *)(void *)(to + col / panel * to_stride) + line * panel, panel,
                                floats + col * panel, panel, panel, panel);
    }
}

/* For dx = dy·W, where the lines are terms: makes all the panels of a strip, a group at a time. */
static void turn_strip(const mgi_blocked *job, size_t term, size_t depth, size_t col, workspace *work) {
    const size_t panel = job->set->panel, cols = size_min(MGI_STRIP, job->p.n - col);
    const size_t stored_bytes = panel_bytes(job, job->weights->dtype, MGI_GROUP);
    const size_t group_bytes = panel_bytes(job, kernel_of(job)->b_type, MGI_GROUP);
    const size_t to_stride = size_divide_up(depth, MGI_GROUP) * group_bytes;
    mgi_ready_panels ready = mgi_find_panels(job->set, job->weights, (mgi_panel_place){term, col, cols});
    ready.count = size_min(ready.count, depth / panel); /* The lines after a view must not be mixed with its own. */
    for (size_t line = 0, at = 0; line < depth; at += group_bytes) {
        const char *from[MGI_STRIP / MGI_NARROWEST_PANEL] = {NULL};
        for (size_t i = 0; i * panel < MGI_GROUP; i++, line += panel) {
            char *room = work->stored + i * stored_bytes;
            from[i] = line < depth ? take_panel(job, &ready, (mgi_panel_place){term + line, col, cols}, room)
                                   : memset(room, 0, stored_bytes);
        }
        if (job->kind == MGI_F32_BY_F32) widen_and_turn(job, work->strip + at, to_stride, from, work->floats);
        if (job->kind != MGI_F32_BY_F32) reader_of(job)->turn_group(work->strip + at, to_stride, from);
    }
}

static void panel_from_terms(const mgi_blocked *job, size_t term, size_t col, mgi_panel_product *part,
                             workspace *work) {
    const size_t panel = job->set->panel;
    part->b = work->strip + col % MGI_STRIP / panel * panel_bytes(job, kernel_of(job)->b_type, part->depth);
    if (col % MGI_STRIP != 0) return;
    turn_strip(job, term, part->depth, col, work);
    if (col + MGI_STRIP >= job->p.n) return;
    const mgi_ready_panels next =
        mgi_find_panels(job->set, job->weights, (mgi_panel_place){term, col + MGI_STRIP, MGI_STRIP});
    part->next_b = (mgi_runs){next.first, size_min(next.count, size_divide_up(part->depth, panel)),
                              panel_bytes(job, job->weights->dtype, MGI_STRIP), next.stride};
}

/* Copies b (depth, cols) to rows that are a whole panel wide. */
static void copy_floats(const mgi_microkernels *set, mgi_operand b, size_t depth, size_t cols, float *floats) {
    if (cols < set->panel) memset(floats, 0, depth * set->panel * sizeof *floats);
    if (b.transposed) set->transpose(floats, set->panel, b.data, b.stride, cols, depth);
    for (size_t i = 0; i < depth && !b.transposed; i++)
        memcpy(floats + i * set->panel, element_of(b, i, 0), cols * sizeof *floats);
}

static mgi_runs runs_of(mgi_operand x, size_t row, size_t rows, size_t col, size_t cols) {
    return (mgi_runs){(const char *)element_of(x, row, col), x.transposed ? cols : rows,
                      (x.transposed ? rows : cols) * sizeof(float), x.stride * sizeof(float)};
}

static void panel_from_floats(const mgi_blocked *job, size_t term, size_t col, mgi_panel_product *part,
                              workspace *work) {
    const size_t panel = job->set->panel, next = col + panel;
    const mgi_operand b = {element_of(job->p.b, term, col), job->p.b.stride, job->p.b.transposed};
    const bool is_whole = !b.transposed && part->cols == panel;
    part->b_stride = panel * sizeof(float);
    if (is_whole && job->kind == MGI_F32_BY_F32 && (b.stride <= NEAR || part->rows < ROW_UNIT)) {
        part->b = b.data, part->b_stride = b.stride * sizeof(float);
        return;
    }
    if (next < job->p.n && b.stride > NEAR)
        part->next_b = runs_of(job->p.b, term, part->depth, next, size_min(panel, job->p.n - next));
    part->b = work->strip;
    if (is_whole) {
        kernel_of(job)->pack_panel(work->strip, b.data, b.stride, part->depth);
    } else if (job->kind == MGI_F32_BY_F32) {
        copy_floats(job->set, b, part->depth, part->cols, (float *)(void *)work->strip);
    } else {
        const size_t group_bytes = panel_bytes(job, kernel_of(job)->b_type, MGI_GROUP);
        for (size_t first = 0; first < part->depth; first += MGI_GROUP) {
            const size_t terms = size_min(MGI_GROUP, part->depth - first);
            copy_floats(job->set, (mgi_operand){element_of(b, first, 0), b.stride, b.transposed}, terms, part->cols,
                        work->floats);
            kernel_of(job)->pack_panel(work->strip + first / MGI_GROUP * group_bytes, work->floats, panel, terms);
        }
    }
}

/* Points `part` at its panel of b, from (term, col) on, and at the memory that the next one will need. */
static void prepare_panel(const mgi_blocked *job, mgi_ready_panels *ready, size_t term, size_t col,
                          mgi_panel_product *part, workspace *work) {
    part->next_b.count = 0;
    if (!job->weights) {
        panel_from_floats(job, term, col, part, work);
    } else if (job->weights->transposed) {
        panel_from_lines(job, ready, term, col, part, work);
    } else {
        panel_from_terms(job, term, col, part, work);
    }
}

static void aim_at_columns(const mgi_blocked *job, size_t row, size_t term, size_t col, mgi_panel_product *part) {
    part->cols = size_min(job->set->panel, job->p.n - col);
    part->bias = job->p.bias && term == 0 ? job->p.bias + col : NULL;
    part->c = job->p.c + row * job->p.c_stride + col;
}

/* One row waits only for memory, so the ready panels are cut into stretches that are read side by side. Returns the
 * columns that are done. */
static size_t multiply_one_row(const mgi_blocked *job, size_t term, const mgi_panel_product *part,
                               mgi_ready_panels *ready) {
    const size_t panel = job->set->panel, length = size_min(ready->count, job->p.n / panel) / MGI_ABREAST;
    mgi_panel_product parts[MGI_ABREAST];
    for (size_t i = 0; i < MGI_ABREAST; i++) parts[i] = *part;
    for (size_t step = 0; step < length; step++) {
        for (size_t i = 0; i < MGI_ABREAST; i++) {
            aim_at_columns(job, 0, term, (i * length + step) * panel, &parts[i]);
            parts[i].b = ready->first + (i * length + step) * ready->stride;
        }
        kernel_of(job)->multiply_abreast(parts);
    }
    skip_panels(ready, length * MGI_ABREAST);
    return length * MGI_ABREAST * panel;
}

void mgi_multiply_blocked(const mgi_blocked *product, void *scratch) {
    const mgi_dense *p = &product->p;
    const size_t depth = block_depth(product), panel = product->set->panel;
    const size_t most_rows = size_max(ROW_BYTES / row_bytes(kernel_of(product), depth) / ROW_UNIT, 1) * ROW_UNIT;
    const size_t rows = size_round_up(size_divide_up(p->m, size_divide_up(p->m, most_rows)), ROW_UNIT);
    for (size_t row = 0; row < p->m; row += rows) {
        for (size_t term = 0; term < p->k; term += depth) {
            mgi_panel_product part = {.rows = size_min(rows, p->m - row),
                                      .depth = size_min(depth, p->k - term),
                                      .b_stride = panel * sizeof(float),
                                      .alpha = p->alpha,
                                      .beta = term == 0 ? p->beta : 1,
                                      .c_stride = p->c_stride};
            prepare_rows(product, row, term, &part, scratch);
            mgi_ready_panels ready = {NULL, 0, 0};
            if (product->weights && product->weights->transposed)
                ready = mgi_find_panels(product->set, product->weights, (mgi_panel_place){0, term, part.depth});
            const bool is_one_row = p->m == 1 && reads_weights_as_stored(product);
            size_t col = is_one_row ? multiply_one_row(product, term, &part, &ready) : 0;
            for (; col < p->n; col += panel) {
                aim_at_columns(product, row, term, col, &part);
                prepare_panel(product, &ready, term, col, &part, scratch);
                kernel_of(product)->multiply(&part);
            }
        }
    }
}
