/* Products of TILE × TILE tiles, for attention. A work-group is a square of SIDE × SIDE items, and each keeps a patch
 * of 4 × 4 results in registers. Operands pass through local memory, SIDE terms of each sum at a time. */
#define TILE (4 * SIDE)
#define PITCH (SIDE + 1) /* Of local rows, in float4: one more, so that a column spreads over the banks. */
#define FOR_PATCH_ROWS(r) _Pragma("unroll") for (uint r = 0; r < 4; r++)

typedef struct patch {
    float4 rows[4];
} patch;

typedef struct staging {
    float4 a[SIDE * PITCH], b[SIDE * PITCH], weights[TILE * PITCH];
} staging;

/* The first row and column of this item's patch in a tile. */
FORMULA uint patch_row(void) { return (uint)get_local_id(0) / SIDE * 4; }
FORMULA uint patch_col(void) { return (uint)get_local_id(0) % SIDE * 4; }

FORMULA patch zero_patch(void) {
    patch zero;
    FOR_PATCH_ROWS(r) zero.rows[r] = 0;
    return zero;
}

/* A matrix in global memory. Beyond its rows and columns it reads as zeros. */
typedef struct operand {
    global float *data;
    uint rows, cols, row_step, col_step;
} operand;

FORMULA operand flipped(operand x) {
    const operand result = {x.data, x.cols, x.rows, x.col_step, x.row_step};
    return result;
}

FORMULA operand from_col(operand x, uint col) {
    x.data += col * x.col_step;
    x.cols -= col;
    return x;
}

/* Copies SIDE rows from `first`, and TILE columns. Neighbouring items read whichever way the memory runs. */
FORMULA void stage(local float4 *to, operand x, uint first) {
    FOR_PATCH_ROWS(turn) {
        const uint at = turn * GROUP + (uint)get_local_id(0);
        const uint row = x.col_step == 1 ? at / TILE : at % SIDE, col = x.col_step == 1 ? at % TILE : at / SIDE;
        const bool inside = first + row < x.rows && col < x.cols;
        ((local float *)to)[row * 4 * PITCH + col] = inside ? x.data[(first + row) * x.row_step + col * x.col_step] : 0;
    }
}

/* sums + aᵀ·b, for the SIDE rows of each. */
FORMULA patch add_staged(patch sums, local const float4 *a, local const float4 *b) {
    for (uint row = 0; row < SIDE; row++) {
        const float4 left = a[row * PITCH + patch_row() / 4], right = b[row * PITCH + patch_col() / 4];
        sums.rows[0] += left.s0 * right;
        sums.rows[1] += left.s1 * right;
        sums.rows[2] += left.s2 * right;
        sums.rows[3] += left.s3 * right;
    }
    return sums;
}

/* a·bᵀ, for the first TILE rows of each. */
FORMULA patch row_products(operand a, operand b, local staging *shared) {
    patch sums = zero_patch();
    for (uint col = 0; col < a.cols; col += SIDE) {
        stage(shared->a, flipped(a), col);
        stage(shared->b, flipped(b), col);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums = add_staged(sums, shared->a, shared->b);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sums;
}

/* sums + weights·x, for the first TILE rows and columns of x. */
FORMULA patch add_weighted(patch sums, patch weights, operand x, local staging *shared) {
    local float4 *column = shared->weights + patch_col() * PITCH + patch_row() / 4;
    const float4 *w = weights.rows;
    column[0 * PITCH] = (float4)(w[0].s0, w[1].s0, w[2].s0, w[3].s0);
    column[1 * PITCH] = (float4)(w[0].s1, w[1].s1, w[2].s1, w[3].s1);
    column[2 * PITCH] = (float4)(w[0].s2, w[1].s2, w[2].s2, w[3].s2);
    column[3 * PITCH] = (float4)(w[0].s3, w[1].s3, w[2].s3, w[3].s3);
    for (uint row = 0; row < min(x.rows, (uint)TILE); row += SIDE) {
        stage(shared->b, x, row);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums = add_staged(sums, shared->weights + row * PITCH, shared->b);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sums;
}

/* For each of a patch's four rows, the sum or the largest of the elements in that row of the whole tile. */
FORMULA float4 reduce_rows(patch x, bool largest, local staging *shared) {
    float own[4];
    FOR_PATCH_ROWS(r) {
        const float2 two = largest ? fmax(x.rows[r].lo, x.rows[r].hi) : x.rows[r].lo + x.rows[r].hi;
        own[r] = largest ? fmax(two.x, two.y) : two.x + two.y;
    }
    local float4 *all = shared->a + patch_row() / 4 * PITCH;
    all[patch_col() / 4] = (float4)(own[0], own[1], own[2], own[3]);
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 result = all[0];
    for (uint i = 1; i < SIDE; i++) result = largest ? fmax(result, all[i]) : result + all[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

FORMULA float component(float4 x, uint i) { return i == 0 ? x.s0 : i == 1 ? x.s1 : i == 2 ? x.s2 : x.s3; }

FORMULA float element(operand x, uint row, uint col) {
    return row < x.rows && col < x.cols ? x.data[row * x.row_step + col * x.col_step] : 0;
}

/* Writes the part of the patch that lies inside `to`. */
FORMULA void store_patch(operand to, patch x) {
    FOR_PATCH_ROWS(r) FOR_PATCH_ROWS(c) {
        const uint row = patch_row() + r, col = patch_col() + c;
        if (row < to.rows && col < to.cols) to.data[row * to.row_step + col * to.col_step] = component(x.rows[r], c);
    }
}
