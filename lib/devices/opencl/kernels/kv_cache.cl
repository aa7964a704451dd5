/* A stream's KV cache, and attention from one query to it. Neighbouring items take neighbouring slots, which the
 * cache stores side by side. `group` heads of the query share one head of the cache. */

#define IN_CACHE(cache, head, slot, i)                                                                                 \
    AT(cache, ((head) * blocks + (slot) / MGPT_RING_BLOCK) * head_size + (i), (slot) % MGPT_RING_BLOCK)

KERNEL write_kv_cache(uint cols, uint rows, uint head_size, uint blocks, uint first_slot, MATRIX(k), MATRIX(v),
                      MATRIX(keys), MATRIX(values)) {
    FOR_MY_ELEMENT(col, row, cols, rows) {
        IN_CACHE(keys, col / head_size, first_slot + row, col % head_size) = AT(k, row, col);
        IN_CACHE(values, col / head_size, first_slot + row, col % head_size) = AT(v, row, col);
    }
}

/* scores(head, slot) = scale·q·k. With `doutput` it goes on to the backward pass: the scores become
 * p = exp(score − log_sum), and dscores = scale·p·(doutput·v − doutput·output). */
KERNEL score_slots(uint heads, uint filled, uint head_size, uint blocks, uint group, uint first_slot, float scale,
                   MATRIX(q), MATRIX(keys), MATRIX(scores), MATRIX(doutput), MATRIX(values), MATRIX(output),
                   MATRIX(log_sums), MATRIX(dscores)) {
    FOR_MY_ELEMENT(head, slot, heads, filled) {
        const uint first = head * head_size;
        float score = 0, dp = 0;
        for (uint i = 0; i < head_size; i++) score += AT(q, 0, first + i) * IN_CACHE(keys, head / group, slot, i);
        score = slot < first_slot ? -INFINITY : score * scale; /* Earlier slots have left the window. */
        if (doutput) {
            for (uint i = 0; i < head_size; i++) {
                dp += AT(doutput, 0, first + i) * (IN_CACHE(values, head / group, slot, i) - AT(output, 0, first + i));
            }
            score = exp(at_most(score - AT(log_sums, 0, head), 0));
            AT(dscores, head, slot) = score * dp * scale;
        }
        AT(scores, head, slot) = score;
    }
}

/* y = Σ weights·slots, with a crew for each element of y. With `log_sums`, the weights go through a softmax first. */
KERNEL mix_slots(uint width, uint filled, uint lanes, uint head_size, uint blocks, uint group, MATRIX(weights),
                 MATRIX(cache), MATRIX(y), MATRIX(log_sums)) {
    local float shared[GROUP];
    const crew us = my_crew(width, filled, lanes);
    const uint head = us.row / head_size, i = us.row % head_size;
    float largest = -INFINITY, total = 0, sum = 0;
    FOR_MY_COLS(slot, us) largest = fmax(largest, AT(weights, head, slot));
    largest = crew_largest(us, largest, shared);
    FOR_MY_COLS(slot, us) {
        const float weight = log_sums ? exp(AT(weights, head, slot) - largest) : AT(weights, head, slot);
        total += weight;
        sum += weight * IN_CACHE(cache, head / group, slot, i);
    }
    total = crew_sum(us, total, shared);
    sum = crew_sum(us, sum, shared);
    if (us.cols && us.lane == 0) {
        AT(y, 0, us.row) = log_sums ? sum / total : sum;
        if (log_sums && i == 0) AT(log_sums, 0, head) = largest + log(total);
    }
}

/* The past is held constant, so only the current slot has a gradient: dk = dscore·q, and dv = p·doutput. */
KERNEL slot_gradient(uint kv_heads, uint head_size, uint group, uint slot, MATRIX(p), MATRIX(dscores), MATRIX(q),
                     MATRIX(doutput), MATRIX(dk), MATRIX(dv)) {
    FOR_MY_ELEMENT(kv_head, i, kv_heads, head_size) {
        float key = 0, value = 0;
        for (uint head = kv_head * group; head < (kv_head + 1) * group; head++) {
            key += AT(dscores, head, slot) * AT(q, 0, head * head_size + i);
            value += AT(p, head, slot) * AT(doutput, 0, head * head_size + i);
        }
        AT(dk, 0, kv_head * head_size + i) = key;
        AT(dv, 0, kv_head * head_size + i) = value;
    }
}
