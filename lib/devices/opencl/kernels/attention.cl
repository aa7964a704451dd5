/* FlashAttention: a tile at a time and with a running softmax, so that no T × T matrix exists. Tiles that are wholly
 * masked are skipped, and each result has one owner, so there are no atomics.
 *
 * A work-group has TILE rows of one head of one sequence, and TILE of the head's columns in its result. */

/* Lower than any score, and finite, so that a query whose keys are all masked so far meets no ∞ − ∞. */
#define MASKED (-3e38f)

/* `group` heads of q share one of k and v. `window` is at most the number of keys. */
#define SHAPE uint length, uint heads, uint head_size, uint group, uint window, uint bidirectional, float scale

typedef struct share {
    uint sequence, head, row, col;
} share;

FORMULA share my_share(uint length, uint heads, uint head_size) {
    const uint tiles = (length + TILE - 1) / TILE, strips = (head_size + TILE - 1) / TILE;
    const uint index = (uint)get_group_id(0), head = index / (strips * tiles);
    const share result = {head / heads, head % heads, index / strips % tiles * TILE, index % strips * TILE};
    return result;
}

FORMULA operand operand_at(global float *data, uint rows, uint cols, uint row_step, uint col_step) {
    const operand result = {data, rows, cols, row_step, col_step};
    return result;
}

/* The sequence's rows from `first` on, in part `index` of a tensor whose rows have parts of `size`. */
#define PART(x, first, index, size)                                                                                    \
    operand_at(&AT(x, mine.sequence * length + (first), (index) * (size)), length - (first), size, x##_stride, 1)
#define HEAD(x, first, index) PART(x, first, index, head_size)

/* The same, of keys or values that may be in a KV cache. TILE divides MGPT_RING_BLOCK, so a tile is in one block. */
#define KEYS(x, first, index)                                                                                          \
    (blocks ? operand_at(&IN_CACHE(x, index, first, 0), past + length - (first), head_size, 1, x##_stride)             \
            : HEAD(x, first, index))

FORMULA uint4 four_from(uint first) { return first + (uint4)(0, 1, 2, 3); }

/* Under causal attention, a key that comes after its query wraps round to a huge distance. */
#define IS_SEEN(query, key) (bidirectional ? (uint4)(key) < length : (uint4)(query) - (uint4)(key) < window)

FORMULA uint first_key_tile(uint query, uint window) { return query < window ? 0 : (query - window + 1) / TILE * TILE; }

/* With `blocks`, k and v are a KV cache that holds `past` rows before those of this call. */
KERNEL attend_tiles(SHAPE, uint blocks, uint past, MATRIX(q), MATRIX(k), MATRIX(v), MATRIX(output), MATRIX(log_sums)) {
    local staging shared;
    const share mine = my_share(length, heads, head_size);
    const uint query = past + mine.row, end = bidirectional ? length : past + min(mine.row + TILE, length);

    patch sums = zero_patch(), totals = zero_patch();
    float4 largest = MASKED / 2;
    for (uint key = first_key_tile(query, window); key < end; key += TILE) {
        patch p = row_products(HEAD(q, mine.row, mine.head), KEYS(k, key, mine.head / group), &shared);
        FOR_PATCH_ROWS(r) {
            const int4 seen = IS_SEEN(query + patch_row() + r, four_from(key + patch_col()));
            p.rows[r] = select((float4)MASKED, scale * p.rows[r], seen);
        }
        const float4 before = largest;
        largest = fmax(largest, reduce_rows(p, true, &shared));
        const float4 fade = exp(before - largest);
        FOR_PATCH_ROWS(r) {
            p.rows[r] = exp(p.rows[r] - component(largest, r));
            totals.rows[r] = component(fade, r) * totals.rows[r] + p.rows[r];
            sums.rows[r] *= component(fade, r);
        }
        sums = add_weighted(sums, p, from_col(KEYS(v, key, mine.head / group), mine.col), &shared);
    }

    const float4 total = reduce_rows(totals, false, &shared), log_sum = largest + log(total);
    patch logs;
    FOR_PATCH_ROWS(r) {
        sums.rows[r] /= component(total, r);
        logs.rows[r] = component(log_sum, r);
    }
    store_patch(from_col(HEAD(output, mine.row, mine.head), mine.col), sums);
    if (mine.col == 0) store_patch(PART(log_sums, mine.row, mine.head, 1), logs);
}

/* p = exp(score − log_sum). Rounding must not take it above 1, which for huge scores would mean ∞. */
FORMULA float4 softmax_again(float4 score, float4 log_sum, int4 seen) {
    const float4 gap = score - log_sum;
    return select((float4)0, exp(select(gap, (float4)0, gap > 0)), seen);
}

/* dq = scale·dscore·k, with dscore = p ⊙ (doutput·vᵀ − sum_p_dp). `sum_p_dp` holds each doutput·output. */
KERNEL attend_query_gradient(SHAPE, MATRIX(q), MATRIX(k), MATRIX(v), MATRIX(log_sums), MATRIX(sum_p_dp), MATRIX(doutput),
                             MATRIX(dq)) {
    local staging shared;
    const share mine = my_share(length, heads, head_size);
    const uint kv_head = mine.head / group, end = bidirectional ? length : mine.row + 1;

    patch sums = zero_patch();
    for (uint key = first_key_tile(mine.row, window); key < end; key += TILE) {
        const patch scores = row_products(HEAD(q, mine.row, mine.head), HEAD(k, key, kv_head), &shared);
        patch dscores = row_products(HEAD(doutput, mine.row, mine.head), HEAD(v, key, kv_head), &shared);
        FOR_PATCH_ROWS(r) {
            const uint row = patch_row() + r;
            const float log_sum = element(PART(log_sums, mine.row, mine.head, 1), row, 0);
            const int4 seen = IS_SEEN(mine.row + row, four_from(key + patch_col()));
            dscores.rows[r] -= element(PART(sum_p_dp, mine.row, mine.head, 1), row, 0);
            dscores.rows[r] *= scale * softmax_again(scale * scores.rows[r], log_sum, seen);
        }
        sums = add_weighted(sums, dscores, from_col(HEAD(k, key, kv_head), mine.col), &shared);
    }
    store_patch(from_col(HEAD(dq, mine.row, mine.head), mine.col), sums);
}

FORMULA float4 four_rows(operand x, uint row) {
    return (float4)(element(x, row, 0), element(x, row + 1, 0), element(x, row + 2, 0), element(x, row + 3, 0));
}

/* dv = pᵀ·doutput and dk = scale·dscoreᵀ·q. Here the share is of keys, and a tile is (keys, queries). */
KERNEL attend_key_gradient(SHAPE, MATRIX(q), MATRIX(k), MATRIX(v), MATRIX(log_sums), MATRIX(sum_p_dp), MATRIX(doutput),
                           MATRIX(dk), MATRIX(dv)) {
    local staging shared;
    const share mine = my_share(length, heads / group, head_size);
    const uint first_query = bidirectional ? 0 : mine.row;
    const uint tiles = (min(mine.row + TILE - 1 + window, length) - first_query + TILE - 1) / TILE;

    patch key_sums = zero_patch(), value_sums = zero_patch();
    for (uint turn = 0; turn < group * tiles; turn++) {
        const uint head = mine.head * group + turn / tiles, query = first_query + turn % tiles * TILE;
        patch p = row_products(HEAD(k, mine.row, mine.head), HEAD(q, query, head), &shared);
        patch dscores = row_products(HEAD(v, mine.row, mine.head), HEAD(doutput, query, head), &shared);
        const float4 log_sum = four_rows(PART(log_sums, query, head, 1), patch_col());
        const float4 sums_p_dp = four_rows(PART(sum_p_dp, query, head, 1), patch_col());
        FOR_PATCH_ROWS(r) {
            const int4 seen = IS_SEEN(four_from(query + patch_col()), mine.row + patch_row() + r);
            p.rows[r] = softmax_again(scale * p.rows[r], log_sum, seen);
            dscores.rows[r] = scale * p.rows[r] * (dscores.rows[r] - sums_p_dp);
        }
        value_sums = add_weighted(value_sums, p, from_col(HEAD(doutput, query, head), mine.col), &shared);
        key_sums = add_weighted(key_sums, dscores, from_col(HEAD(q, query, head), mine.col), &shared);
    }
    store_patch(from_col(HEAD(dk, mine.row, mine.head), mine.col), key_sums);
    store_patch(from_col(HEAD(dv, mine.row, mine.head), mine.col), value_sums);
}
