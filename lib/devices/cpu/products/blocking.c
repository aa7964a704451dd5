/* As in BLIS: for each block of rows of a, for each block of terms, for each panel of b, call the microkernel. The
 * panel stays in the first-level cache while the rows, which are in the second, go past it. */
#include "devices/cpu/products/blocking.h"

#include "core/sizes.h"
#include "devices/cpu/products/packing.h"

#include <string.h>

enum {
    FLOAT_DEPTH = 256,     /* The terms in a block of float32, and */
    CONVERTED_DEPTH = 512, /* in one that is converted on the way. Weights that are read as they lie take the most. */
    ROW_BYTES = 384 << 10, /* The room for a block of a. */
    ROW_UNIT = 24,         /* Rows that are whole tiles for every microkernel. */
    TURNED_ROWS = 16,      /* A transposed a is turned this many rows at a time. */
    NEAR = 64              /* Floats whose rows are no further apart than this are as good as packed. */
};

typedef struct workspace {
    char rows[ROW_BYTES];
    char panel[MGI_MOST_TERMS * MGI_STRIP * sizeof(uint16_t)];
    float floats[CONVERTED_DEPTH * MGI_STRIP]; /* The panels of one strip, each (depth, panel). */
    float turned[CONVERTED_DEPTH * TURNED_ROWS];
} workspace;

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
    /* In dx = dy·W the weights are widened and turned. Rounding them again to 4 bits would lose too much. */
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

/* All the rows of the first block of terms come first, then those of the second, and so on. */
const char *mgi_pack_all_rows(const mgi_blocked *product, void *room, size_t bytes) {
    const mgi_microkernel *kernel = kernel_of(product);
    const mgi_dense *p = &product->p;
    if (!kernel->pack_row || p->a.transposed) return NULL;
    const size_t depth = block_depth(product), stride = kernel->row_bytes(depth);
    if (size_multiply(p->m * stride, size_divide_up(p->k, depth)) > bytes) return NULL;
    char *packed = room;
    for (size_t term = 0; term < p->k; term += depth) {
        for (size_t row = 0; row < p->m; row++, packed += stride)
            kernel->pack_row(packed, element_of(p->a, row, term), size_min(depth, p->k - term));
    }
    return room;
}

static size_t row_bytes(const mgi_microkernel *kernel, size_t depth) {
    return kernel->pack_row ? kernel->row_bytes(depth) : depth * sizeof(float);
}

/* Points `part` at its rows of a, from (row, term) on, in the form that the microkernel reads. */
static void prepare_rows(const mgi_blocked *job, size_t row, size_t term, mgi_panel_product *part, workspace *work) {
    const mgi_microkernel *kernel = kernel_of(job);
    const mgi_operand a = job->p.a;
    part->a_step = sizeof(float);
    if (job->packed_a) {
        const size_t depth = block_depth(job);
        part->a_stride = kernel->row_bytes(depth);
        part->a = job->packed_a + (term / depth * job->p.m + row) * part->a_stride;
        return;
    }
    if (!kernel->pack_row && (!a.transposed || (a.stride <= NEAR && job->kind == MGI_F32_BY_F32))) {
        part->a = (const char *)element_of(a, row, term);
        part->a_stride = sizeof(float) * (a.transposed ? 1 : a.stride);
        part->a_step = sizeof(float) * (a.transposed ? a.stride : 1);
        return;
    }
    part->a = work->rows;
    part->a_stride = row_bytes(kernel, part->depth);
    for (size_t first = 0; first < part->rows; first += TURNED_ROWS) {
        const size_t count = size_min(TURNED_ROWS, part->rows - first);
        char *packed = work->rows + first * part->a_stride;
        mgi_operand rows = {element_of(a, row + first, term), a.stride, false};
        if (a.transposed) {
            float *turned = kernel->pack_row ? work->turned : (float *)(void *)packed;
            job->set->transpose(turned, part->depth, rows.data, a.stride, part->depth, count);
            rows = (mgi_operand){turned, part->depth, false};
        }
        for (size_t i = 0; i < count && kernel->pack_row; i++)
            kernel->pack_row(packed + i * part->a_stride, element_of(rows, i, 0), part->depth);
    }
}

static void skip_panels(mgi_ready_panels *ready, size_t count) {
    ready->count -= count;
    ready->first = ready->count ? ready->first + count * ready->stride : NULL;
}

/* Takes the first of the panels that are ready. If there is none, it packs the one at `place`. */
static const char *take_panel(const mgi_blocked *job, mgi_ready_panels *ready, mgi_panel_place place, workspace *work) {
    if (ready->count == 0) {
        mgi_make_panel(job->set, job->weights, place, work->panel);
        return work->panel;
    }
    const char *panel = ready->first;
    skip_panels(ready, 1);
    return panel;
}

static void widen(const mgi_blocked *job, const char *panel, size_t depth, float *floats) {
    job->set->of[native_kind(job->set, job->weights->dtype)].widen_panel(floats, panel,
                                                                         size_round_up(depth, MGI_GROUP));
}

/* Where the floats of a strip's panel go. */
static float *floats_for(size_t col, workspace *work) { return work->floats + col % MGI_STRIP * CONVERTED_DEPTH; }

/* For dx = dy·W, where b is W as it is stored: widens a strip of its columns, and turns each group into the panels. */
static void widen_and_turn(const mgi_blocked *job, size_t term, size_t depth, size_t col, workspace *work) {
    const size_t panel = job->set->panel, cols = size_min(MGI_STRIP, job->p.n - col);
    mgi_ready_panels ready = mgi_find_panels(job->set, job->weights, (mgi_panel_place){term, col, cols});
    for (size_t line = 0; line < depth; line += panel) {
        widen(job, take_panel(job, &ready, (mgi_panel_place){term + line, col, cols}, work), cols, work->turned);
        for (size_t first = 0; first < cols; first += panel)
            job->set->transpose(floats_for(first, work) + line * panel, panel, work->turned + first * panel, panel,
                                panel, panel);
    }
}

/* The part of b from (term, col) on, as floats whose rows are a whole panel wide. Transposed weights come as the
 * panel that `part` points at. */
static mgi_operand floats_of_panel(const mgi_blocked *job, size_t term, size_t col, const mgi_panel_product *part,
                                   workspace *work) {
    const size_t panel = job->set->panel;
    const mgi_operand b = job->p.b;
    float *floats = floats_for(col, work);
    if (job->weights && job->weights->transposed) {
        widen(job, part->b, part->depth, floats);
    } else if (job->weights) {
        if (col % MGI_STRIP == 0) widen_and_turn(job, term, part->depth, col, work);
    } else if (!b.transposed && part->cols == panel) {
        return (mgi_operand){element_of(b, term, col), b.stride, false};
    } else {
        if (part->cols < panel) memset(floats, 0, part->depth * panel * sizeof *floats);
        if (b.transposed)
            job->set->transpose(floats, panel, element_of(b, term, col), b.stride, part->cols, part->depth);
        for (size_t i = 0; i < part->depth && !b.transposed; i++)
            memcpy(floats + i * panel, element_of(b, term + i, col), part->cols * sizeof *floats);
    }
    return (mgi_operand){floats, panel, false};
}

/* Points `part` at its panel of b, from (term, col) on. */
static void prepare_panel(const mgi_blocked *job, mgi_ready_panels *ready, size_t term, size_t col,
                          mgi_panel_product *part, workspace *work) {
    if (job->weights && job->weights->transposed)
        part->b = take_panel(job, ready, (mgi_panel_place){col, term, part->depth}, work);
    if (reads_weights_as_stored(job)) {
        part->next_b = ready->first;
        return;
    }
    const mgi_operand floats = floats_of_panel(job, term, col, part, work);
    const bool will_do = job->kind == MGI_F32_BY_F32 && (floats.stride <= NEAR || part->rows < ROW_UNIT);
    if (!will_do) kernel_of(job)->pack_panel(work->panel, floats.data, floats.stride, part->depth);
    part->b = will_do ? floats.data : work->panel;
    part->b_stride = sizeof(float) * (will_do ? floats.stride : job->set->panel);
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
