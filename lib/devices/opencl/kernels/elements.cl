/* The kernels in which each item works alone. The first two arguments are the shape that the items cover. */

/* y = alpha·a + beta·b, where an absent operand counts as 0 and `b` has `period` rows. */
KERNEL combine(uint rows, uint cols, float alpha, MATRIX(a), float beta, MATRIX(b), uint period, MATRIX(y)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        float value = a ? alpha * AT(a, row, col) : 0;
        if (b) value += beta * AT(b, row % period, col);
        AT(y, row, col) = value;
    }
}

/* sums[row] gets the rows of `terms` that equal `row` modulo `rows`, each times x̂ if x is present. */
KERNEL fold_rows(uint rows, uint cols, MATRIX(terms), uint term_rows, MATRIX(x), MATRIX(statistics), MATRIX(sums),
                 uint adds) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        float sum = 0;
        for (uint r = row; r < term_rows; r += rows) {
            sum += AT(terms, r, col) * (x ? (AT(x, r, col) - AT(statistics, r, 0)) * AT(statistics, r, 1) : 1);
        }
        AT(sums, row, col) = adds ? AT(sums, row, col) + sum : sum;
    }
}

KERNEL activate(uint rows, uint cols, uint f, MATRIX(x), MATRIX(y)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        const float value = activation_value(f, AT(x, row, col));
        AT(y, row, col) = is_gated(f) ? value * AT(x, row, cols + col) : value;
    }
}

KERNEL activate_gradient(uint rows, uint cols, uint f, MATRIX(x), MATRIX(dy), MATRIX(dx)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        const float input = AT(x, row, col), gradient = AT(dy, row, col);
        float slope = activation_slope(f, input);
        if (is_gated(f)) {
            slope *= AT(x, row, cols + col);
            AT(dx, row, cols + col) = gradient * activation_value(f, input);
        }
        AT(dx, row, col) = gradient * slope;
    }
}

KERNEL drop(uint rows, uint cols, float probability, ulong key, ulong first_row, MATRIX(x), MATRIX(y)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        AT(y, row, col) = dropped(AT(x, row, col), (uint)splitmix(key, first_row + row), col, probability);
    }
}

/* An item turns one pair. `turns` holds each pair's angle for one position, where 2^64 is a full circle, so the
 * product with a position wraps exactly and needs no doubles. */
KERNEL rotate_pairs(uint rows, uint pairs, global const ulong *turns, uint half_size, ulong position, uint length,
                    float direction, MATRIX(x), MATRIX(y)) {
    FOR_MY_ELEMENT(row, pair, rows, pairs) {
        const uint i = pair % half_size, col = 2 * (pair - i) + i;
        const float half_turns = (float)as_int((uint)(((position + row % length) * turns[i]) >> 32)) * 0x1p-31f;
        const float c = cospi(half_turns), s = direction * sinpi(half_turns);
        const float first = AT(x, row, col), second = AT(x, row, col + half_size);
        AT(y, row, col) = first * c - second * s;
        AT(y, row, col + half_size) = first * s + second * c;
    }
}

/* With `ids` absent, row r is that of the table, which widens a whole matrix of bfloat16. */
KERNEL gather(uint rows, uint cols, MATRIX(table), uint table_rows, uint width, uint is_bfloat16, TENSOR(int, ids),
              MATRIX(y)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        const uint id = ids ? (uint)AT(ids, row, col / width) : row;
        const uint at = table_offset + id * table_stride + col % width;
        AT(y, row, col) = id >= table_rows ? 0
                          : is_bfloat16    ? as_float((uint)((global const ushort *)table)[at] << 16)
                                           : table[at];
    }
}

/* An item owns one column of the table's rows that equal `owner` modulo `owners`, a power of two. It meets the ids
 * in order, so the sums need no atomics and are the same every time. */
KERNEL scatter_add(uint owners, uint width, TENSOR(int, ids), uint id_rows, uint id_cols, MATRIX(dy), MATRIX(table),
                   uint table_rows) {
    FOR_MY_ELEMENT(owner, col, owners, width) {
        for (uint row = 0; row < id_rows; row++) {
            for (uint i = 0; i < id_cols; i++) {
                const uint id = (uint)AT(ids, row, i);
                if ((id & (owners - 1)) == owner && id < table_rows) AT(table, id, col) += AT(dy, row, i * width + col);
            }
        }
    }
}

KERNEL apply_adam(uint rows, uint cols, float gradient_scale, float rest1, float rest2, float epsilon, float rate,
                  float keep, MATRIX(weight), MATRIX(gradient), MATRIX(mean), MATRIX(square)) {
    FOR_MY_ELEMENT(row, col, rows, cols) {
        const adam_rule rule = {gradient_scale, rest1, rest2, epsilon, rate, keep};
        float m = AT(mean, row, col), s = AT(square, row, col);
        AT(weight, row, col) = adam_step(rule, AT(weight, row, col), AT(gradient, row, col), &m, &s);
        AT(gradient, row, col) = 0;
        AT(mean, row, col) = m;
        AT(square, row, col) = s;
    }
}
