/* Attention, for one head of one row at a time. q and output are (rows, heads·size); k and v are (rows, kv_heads·size).
 *
 *     score[j] = scale · q·k[j]        p = softmax(score)        output = Σ p[j]·v[j]
 *
 * where j runs over the keys that the row may see. */
#include "devices/reference/reference.h"

/* One head of one slot of a KV cache, which is a column in the layout that device.h describes. */
static mgpt_tensor cached(mgpt_tensor all, size_t blocks, size_t size, size_t kv_head, size_t slot) {
    return mgpt_cols(mgpt_rows(all, (kv_head * blocks + slot / MGPT_RING_BLOCK) * size, size), slot % MGPT_RING_BLOCK,
                     1);
}

static void write_to_kv_caches(const mgpt_attention *a) {
    const size_t size = a->head_size, length = a->sequences.length;
    for (size_t row = 0; row < a->k.rows; row++) {
        const mgpt_ring cache = mgpt_stream_ring(a->sequences.streams[row / length], a->ring);
        const size_t slot = next_slot(&cache) + row % length;
        for (size_t i = 0; i < a->k.cols; i++) {
            set(cached(cache.keys, cache.blocks, size, i / size, slot), i % size, 0, get(a->k, row, i));
            set(cached(cache.values, cache.blocks, size, i / size, slot), i % size, 0, get(a->v, row, i));
        }
    }
}

/* One head of one row, and the keys that it sees: rows of its sequence, or else slots of its KV cache. */
typedef struct query {
    const mgpt_attention *a;
    size_t row, head, kv_head;
    size_t first_key, end_key;
    size_t first_row; /* Of its sequence. */
    mgpt_ring cache;  /* Has no slots without a stream. */
} query;

static query query_at(const mgpt_attention *a, size_t row, size_t head) {
    const size_t length = a->sequences.length, heads_per_kv_head = a->q.cols / a->k.cols;
    query at = {.a = a, .row = row, .head = head, .kv_head = head / heads_per_kv_head, .first_row = row - row % length};
    size_t own = row % length;
    if (a->sequences.streams) {
        at.cache = mgpt_stream_ring(a->sequences.streams[row / length], a->ring);
        own += keys_before(&at.cache);
    }
    at.first_key = first_visible(a, own);
    at.end_key = end_of_visible(a, own);
    return at;
}

/* One head of one row of x, as a row vector. */
static mgpt_tensor head_of(const query *at, mgpt_tensor x, size_t row, size_t head) {
    return mgpt_cols(mgpt_rows(x, row, 1), head * at->a->head_size, at->a->head_size);
}

static mgpt_tensor key_or_value(const query *at, mgpt_tensor rows, mgpt_tensor cache, size_t j) {
    if (!at->cache.slots) return head_of(at, rows, at->first_row + j, at->kv_head);
    return mgpt_transposed(cached(cache, at->cache.blocks, at->a->head_size, at->kv_head, j));
}

static mgpt_tensor key(const query *at, size_t j) { return key_or_value(at, at->a->k, at->cache.keys, j); }
static mgpt_tensor value(const query *at, size_t j) { return key_or_value(at, at->a->v, at->cache.values, j); }

static double dot(mgpt_tensor x, mgpt_tensor y) {
    double sum = 0;
    for (size_t i = 0; i < x.cols; i++) sum += get(x, 0, i) * get(y, 0, i);
    return sum;
}

/* y += factor·x */
static void add_scaled(mgpt_tensor y, double factor, mgpt_tensor x) {
    for (size_t i = 0; i < y.cols; i++) add(y, 0, i, factor * get(x, 0, i));
}

static double score(const query *at, size_t j) {
    return attention_scale(at->a) * dot(head_of(at, at->a->q, at->row, at->head), key(at, j));
}

/* p[j] = exp(score[j] − largest) / total. Taking away the largest score changes no p, and keeps exp from overflowing.
 */
typedef struct softmax {
    double largest, total;
} softmax;

static softmax softmax_of(const query *at) {
    softmax s = {-INFINITY, 0};
    for (size_t j = at->first_key; j < at->end_key; j++) s.largest = fmax(s.largest, score(at, j));
    for (size_t j = at->first_key; j < at->end_key; j++) s.total += exp(score(at, j) - s.largest);
    return s;
}

mgpt_status mgi_reference_attend(mgpt_queue *queue, const mgpt_attention *attention) {
    if (attention->sequences.streams) write_to_kv_caches(attention);
    MGPT_TRY(mgi_reference_clear(queue, attention->output));
    for (size_t row = 0; row < attention->q.rows; row++) {
        for (size_t head = 0; head < attention->log_sums.cols; head++) {
            const query at = query_at(attention, row, head);
            const softmax s = softmax_of(&at);
            for (size_t j = at.first_key; j < at.end_key; j++) {
                const double p = exp(score(&at, j) - s.largest) / s.total;
                add_scaled(head_of(&at, attention->output, row, head), p, value(&at, j));
            }
            set(attention->log_sums, row, head, s.largest + log(s.total));
        }
    }
    return MGPT_OK;
}

/* Forward: output = Σ p[j]·v[j],        so dv[j] += p[j]·doutput, and dp[j] = doutput·v[j].
 * Forward: p = softmax(score),          so dscore[j] = p[j]·(dp[j] − Σ p·dp), where Σ p·dp = doutput·output.
 * Forward: score[j] = scale · q·k[j],   so dq += scale·dscore[j]·k[j], and dk[j] += scale·dscore[j]·q. */
static void add_gradients(const query *at, mgpt_tensor doutputs, mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    const mgpt_tensor q = head_of(at, at->a->q, at->row, at->head), doutput = head_of(at, doutputs, at->row, at->head);
    const double sum_p_dp = dot(doutput, head_of(at, at->a->output, at->row, at->head)), scale = attention_scale(at->a);
    const softmax s = softmax_of(at);
    for (size_t j = at->first_key; j < at->end_key; j++) {
        const double p = exp(score(at, j) - s.largest) / s.total;
        const double dscore = p * (dot(doutput, value(at, j)) - sum_p_dp);
        add_scaled(head_of(at, dq, at->row, at->head), scale * dscore, key(at, j));
        if (at->cache.slots && j != next_slot(&at->cache)) continue; /* A stream's past counts as a constant. */
        const size_t key_row = at->cache.slots ? at->row : at->first_row + j;
        add_scaled(head_of(at, dk, key_row, at->kv_head), scale * dscore, q);
        add_scaled(head_of(at, dv, key_row, at->kv_head), p, doutput);
    }
}

mgpt_status mgi_reference_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                          mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    MGPT_TRY(mgi_reference_clear(queue, dq));
    MGPT_TRY(mgi_reference_clear(queue, dk));
    MGPT_TRY(mgi_reference_clear(queue, dv));
    for (size_t row = 0; row < attention->q.rows; row++) {
        for (size_t head = 0; head < attention->log_sums.cols; head++) {
            const query at = query_at(attention, row, head);
            add_gradients(&at, doutput, dq, dk, dv);
        }
    }
    return MGPT_OK;
}
