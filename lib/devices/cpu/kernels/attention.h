/* Attention in the manner of FlashAttention: a tile of queries at a time and with a running softmax, so that no T × T
 * matrix exists. Scores are held as (keys, queries). Each query then has a lane, and the softmax needs no sums across
 * lanes. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ATTENTION_H
#define MINIGPT_DEVICES_CPU_KERNELS_ATTENTION_H

#include "devices/cpu/kernels/kv_cache.h"
#include "devices/cpu/products/blocking.h"

enum { MAX_QUERIES = 128, MAX_KEYS = 256, QUERY_SPACE = 16384, QUERY_UNIT = 16 };

typedef struct attention_job {
    const mgpt_queue *queue;
    const mgpt_attention *attention;
    size_t queries, keys; /* In a tile. */
    attention_gradients gradients;
} attention_job;

typedef struct attention_scratch {
    real scores[MAX_KEYS * MAX_QUERIES]; /* (keys, queries) */
    union {
        real dscores[MAX_KEYS * MAX_QUERIES];     /* (keys, queries) */
        real widened[MGPT_MAX_HEAD_SIZE * BLOCK]; /* One block of a 16-bit KV cache. */
    };
    real q[QUERY_SPACE], doutput[QUERY_SPACE], sums[QUERY_SPACE]; /* (head_size, queries) */
    real largest[MAX_QUERIES], total[MAX_QUERIES];                /* Of each query's scores. */
    real log_sum[MAX_QUERIES], sum_p_dp[MAX_QUERIES];             /* log Σ exp(score), and doutput·output. */
    char blocking[MGI_BLOCKING_BYTES];
} attention_scratch;

_Static_assert(sizeof(attention_scratch) <= MGI_SCRATCH_BYTES, "a thread's scratch holds a tile");

/* One head of one sequence. */
typedef struct head {
    const attention_job *job;
    size_t size, row, length;
    size_t index, q_col, kv_col;
    real scale;
    cached_head cache;
} head;

static head head_at(const attention_job *job, size_t sequence, size_t index) {
    const mgpt_attention *attention = job->attention;
    const size_t size = attention->head_size, kv_head = index / (attention->q.cols / attention->k.cols);
    return (head){.job = job,
                  .size = size,
                  .row = sequence * attention->sequences.length,
                  .length = attention->sequences.length,
                  .index = index,
                  .q_col = index * size,
                  .kv_col = kv_head * size,
                  .scale = (real)attention_scale(attention),
                  .cache = cached_head_of(attention, sequence, kv_head)};
}

/* c (m, n) = alpha·a (m, k)·b (k, n) + beta·c. The blocks of a 16-bit KV cache are widened into the first-level cache,
 * where a microkernel needs no copy of them and BLAS would make one. */
static void multiply_in_tile(const head *h, attention_scratch *s, size_t m, size_t n, size_t k, real alpha,
                             mgi_operand a, mgi_operand b, real beta, real *c, size_t c_stride) {
    const mgi_cpu_products *by = mgi_cpu_products_of(h->job->queue);
    const bool rounds = h->job->queue->precision == MGPT_PRECISION_BF16;
    if (by->uses_blas && !rounds && !h->cache.is_half) {
        gemm(m, n, k, alpha, a, b, beta, c, c_stride);
    } else {
        const mgi_dense p = {m, n, k, alpha, beta, a, b, c, c_stride, NULL};
        mgi_multiply_blocked(
            &(mgi_blocked){by->microkernels, rounds ? MGI_BF16_BY_BF16 : MGI_F32_BY_F32, p, NULL, NULL}, s->blocking);
    }
}

/* Queries `first` to `first + count` − 1 of a head, padded to `width`, and the keys that they see. */
typedef struct tile {
    size_t first, count, width;
    size_t first_key, end_key;
} tile;

static tile tile_at(const head *h, size_t first) {
    const size_t count = size_min(h->job->queries, h->length - first), position = h->cache.past + first;
    const size_t first_key = first_visible(h->job->attention, position);
    return (tile){first, count, size_round_up(count, QUERY_UNIT), h->cache.keys ? first_key / BLOCK * BLOCK : first_key,
                  end_of_visible(h->job->attention, position + count - 1)};
}

/* (keys, head_size) from key `first` on: one block of `cache` if there is one, and otherwise rows of `x`. */
static mgi_operand keys_from(const head *h, const char *cache, const mgpt_tensor *x, size_t first,
                             attention_scratch *s) {
    if (!cache) return plain(row_of(x, h->row + first) + h->kv_col, x->stride);
    const size_t block = slot_index(h->size, first);
    if (!h->cache.is_half) return flipped(plain((const real *)(const void *)cache + block, BLOCK));
    for (size_t i = 0; i < h->size * BLOCK; i += LANES)
        store(s->widened + i, load_cached(cache, true, block + i), LANES);
    return flipped(plain(s->widened, BLOCK));
}

FORMULA real *queries_of(const head *h, const mgpt_tensor *x, size_t first) {
    return row_of(x, h->row + first) + h->q_col;
}

static void gather_queries(real *to, const head *h, tile t, const mgpt_tensor *x) {
    if (t.count < t.width) fill_row(to, 0, h->size * t.width);
    transpose(to, t.width, queries_of(h, x, t.first), x->stride, t.count, h->size);
}

/* scores = scale·k·qᵀ, masked where a key is later than the query or has left its window. */
static void score_keys(const head *h, tile t, size_t key, size_t count, attention_scratch *s) {
    const mgpt_attention *attention = h->job->attention;
    multiply_in_tile(h, s, count, t.width, h->size, h->scale, keys_from(h, h->cache.keys, &attention->k, key, s),
                     plain(s->q, t.width), 0, s->scores, t.width);
    if (attention->bidirectional) return;
    const size_t position = h->cache.past + t.first, window = attention->window ? attention->window : SIZE_MAX;
    for (size_t j = key; j < key + count; j++) {
        real *scores = s->scores + (j - key) * t.width;
        const size_t too_late = size_max(size_add(j, window), position) - position;
        if (j > position) fill_row(scores, MASKED, j - position);
        if (too_late < t.count) fill_row(scores + too_late, MASKED, t.count - too_late);
    }
}

/* Turns scores into exp(score − largest so far), and rescales what was summed under the earlier largest. */
static void extend_softmax(const head *h, tile t, size_t count, bool is_first, attention_scratch *s) {
    for (size_t i = 0; i < t.width; i += LANES) {
        const vec before = is_first ? splat(MASKED / 2) : load(s->largest + i, LANES);
        vec largest = before, total = {0};
        for (size_t j = 0; j < count; j++) largest = at_least(load(s->scores + j * t.width + i, LANES), largest);
        for (real *score = s->scores + i; score < s->scores + count * t.width; score += t.width) {
            const vec weight = vec_exp(load(score, LANES) - largest);
            store(score, weight, LANES);
            total += weight;
        }
        if (!is_first) {
            const vec fade = vec_exp(before - largest);
            total += fade * load(s->total + i, LANES);
            for (size_t c = 0; c < h->size; c++)
                store(s->sums + c * t.width + i, fade * load(s->sums + c * t.width + i, LANES), LANES);
        }
        store(s->largest + i, largest, LANES);
        store(s->total + i, total, LANES);
    }
}

static void attend_tile(const head *h, tile t, attention_scratch *s) {
    const mgpt_attention *attention = h->job->attention;
    const size_t step = h->cache.keys ? BLOCK : h->job->keys;
    gather_queries(s->q, h, t, &attention->q);
    for (size_t key = t.first_key; key < t.end_key; key += step) {
        const size_t count = size_min(step, t.end_key - key);
        score_keys(h, t, key, count, s);
        extend_softmax(h, t, count, key == t.first_key, s);
        multiply_in_tile(h, s, h->size, t.width, count, 1,
                         flipped(keys_from(h, h->cache.values, &attention->v, key, s)), plain(s->scores, t.width),
                         key == t.first_key ? 0 : 1, s->sums, t.width);
    }
    for (size_t i = 0; i < t.width; i += LANES) {
        const vec total = load(s->total + i, LANES), share = 1 / total;
        store(s->log_sum + i, load(s->largest + i, LANES) + vec_log(total), LANES);
        for (size_t c = 0; c < h->size; c++)
            store(s->sums + c * t.width + i, share * load(s->sums + c * t.width + i, LANES), LANES);
    }
    transpose(queries_of(h, &attention->output, t.first), attention->output.stride, s->sums, t.width, h->size, t.count);
    for (size_t i = 0; i < t.count; i++) row_of(&attention->log_sums, h->row + t.first + i)[h->index] = s->log_sum[i];
}

/* p = exp(score − log_sum), and dscore = p ⊙ (dp − doutput·output), each in place. */
static void softmax_gradient(tile t, size_t count, attention_scratch *s) {
    for (size_t i = 0; i < t.width; i += LANES) {
        const vec log_sum = load(s->log_sum + i, LANES), sum_p_dp = load(s->sum_p_dp + i, LANES);
        for (size_t at = i; at < count * t.width; at += t.width) {
            const vec p = vec_exp(load(s->scores + at, LANES) - log_sum);
            store(s->scores + at, p, LANES);
            store(s->dscores + at, p * (load(s->dscores + at, LANES) - sum_p_dp), LANES);
        }
    }
}

/* dv += pᵀ·doutput, dk += dscoreᵀ·q / √head_size and dq = dscore·k / √head_size. */
static void attend_tile_gradient(const head *h, tile t, attention_scratch *s) {
    const attention_job *job = h->job;
    const mgpt_attention *attention = job->attention;
    const mgi_operand q = plain(queries_of(h, &attention->q, t.first), attention->q.stride);
    const mgi_operand doutput = plain(queries_of(h, &job->gradients.doutput, t.first), job->gradients.doutput.stride);
    gather_queries(s->q, h, t, &attention->q);
    gather_queries(s->doutput, h, t, &job->gradients.doutput);
    gather_queries(s->sums, h, t, &attention->output);
    for (size_t i = 0; i < t.width; i++) {
        s->log_sum[i] = i < t.count ? row_of(&attention->log_sums, h->row + t.first + i)[h->index] : 0;
    }
    for (size_t i = 0; i < t.width; i += LANES) {
        vec sum_p_dp = {0};
        for (size_t at = i; at < h->size * t.width; at += t.width)
            sum_p_dp += load(s->doutput + at, LANES) * load(s->sums + at, LANES);
        store(s->sum_p_dp + i, sum_p_dp, LANES);
    }
    for (size_t key = t.first_key; key < t.end_key; key += job->keys) {
        const size_t count = size_min(job->keys, t.end_key - key);
        const mgi_operand p = plain(s->scores, t.width), dscores = plain(s->dscores, t.width);
        score_keys(h, t, key, count, s);
        multiply_in_tile(h, s, count, t.width, h->size, 1, keys_from(h, NULL, &attention->v, key, s),
                         plain(s->doutput, t.width), 0, s->dscores, t.width);
        softmax_gradient(t, count, s);
        multiply_in_tile(h, s, count, h->size, t.count, 1, p, doutput, 1,
                         row_of(&job->gradients.dv, h->row + key) + h->kv_col, job->gradients.dv.stride);
        multiply_in_tile(h, s, count, h->size, t.count, h->scale, dscores, q, 1,
                         row_of(&job->gradients.dk, h->row + key) + h->kv_col, job->gradients.dk.stride);
        multiply_in_tile(h, s, h->size, t.width, count, h->scale, flipped(keys_from(h, NULL, &attention->k, key, s)),
                         dscores, key == t.first_key ? 0 : 1, s->sums, t.width);
    }
    transpose(queries_of(h, &job->gradients.dq, t.first), job->gradients.dq.stride, s->sums, t.width, h->size, t.count);
}

static attention_job plan_tiles(const mgpt_queue *queue, const mgpt_attention *attention) {
    const size_t size = attention->head_size, length = attention->sequences.length;
    attention_job job = {.queue = queue, .attention = attention};
    /* Half of a tile on the diagonal is masked, so short sequences take narrow tiles. */
    job.queries = length <= 128                                                             ? 32
                  : length <= 512 || mgi_blas_likes_tiles() || attention->sequences.streams ? 64
                                                                                            : MAX_QUERIES;
    job.queries = size_min(job.queries, QUERY_SPACE / size / QUERY_UNIT * QUERY_UNIT);
    job.keys = mgi_blas_likes_tiles() && queue->precision != MGPT_PRECISION_BF16
                   ? size_min(64, MGI_BLAS_TILE / (job.queries * size))
                   : MAX_KEYS;
    return job;
}

static size_t cost_of_a_head(const mgpt_attention *attention) {
    return size_multiply((attention->sequences.length / 4 + 2) * attention->head_size, most_keys(attention));
}

/* An item is one KV head of one sequence. */
static void write_caches(const void *shared, size_t first, size_t end, void *scratch) {
    (void)scratch;
    const mgpt_attention *attention = shared;
    const size_t kv_heads = attention->k.cols / attention->head_size;
    for (size_t item = first; item < end; item++) {
        const cached_head cache = cached_head_of(attention, item / kv_heads, item % kv_heads);
        write_cache(attention, &cache, item / kv_heads, item % kv_heads);
    }
}

/* An item is one tile of one head of one sequence. */
static void attend_tiles(const void *shared, size_t first, size_t end, void *scratch) {
    const attention_job *job = shared;
    const size_t heads = job->attention->log_sums.cols;
    const size_t tiles = size_divide_up(job->attention->sequences.length, job->queries);
    for (size_t item = first; item < end; item++) {
        const head h = head_at(job, item / tiles / heads, item / tiles % heads);
        attend_tile(&h, tile_at(&h, item % tiles * job->queries), scratch);
    }
}

static mgpt_status attend(mgpt_queue *queue, const mgpt_attention *attention) {
    const size_t count = attention->sequences.count, length = attention->sequences.length, size = attention->head_size;
    if (attention->sequences.streams && length == 1) return decode(queue, attention);
    if (attention->sequences.streams)
        mgi_cpu_split(queue, count * (attention->k.cols / size), 8 * length * size, write_caches, attention);
    const attention_job job = plan_tiles(queue, attention);
    const size_t tiles = size_divide_up(length, job.queries);
    return mgi_cpu_split(queue, count * attention->log_sums.cols * tiles, cost_of_a_head(attention) / tiles,
                         attend_tiles, &job);
}

/* An item is one KV head of one sequence, since all the heads that share it add to its dk and dv. */
static void attend_gradient_heads(const void *shared, size_t first, size_t end, void *scratch) {
    const attention_job *job = shared;
    const mgpt_attention *attention = job->attention;
    const size_t size = attention->head_size, length = attention->sequences.length;
    const size_t kv_heads = attention->k.cols / size, group = attention->q.cols / attention->k.cols;
    for (size_t item = first; item < end; item++) {
        const size_t sequence = item / kv_heads, kv_head = item % kv_heads;
        for (size_t row = sequence * length; row < (sequence + 1) * length; row++) {
            fill_row(row_of(&job->gradients.dk, row) + kv_head * size, 0, size);
            fill_row(row_of(&job->gradients.dv, row) + kv_head * size, 0, size);
        }
        for (size_t index = kv_head * group; index < (kv_head + 1) * group; index++) {
            if (attention->sequences.streams) {
                decode_gradient(attention, &job->gradients, sequence, index, scratch);
                continue;
            }
            const head h = head_at(job, sequence, index);
            for (size_t query = 0; query < length; query += job->queries)
                attend_tile_gradient(&h, tile_at(&h, query), scratch);
        }
    }
}

static mgpt_status attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                   mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    attention_job job = plan_tiles(queue, attention);
    job.gradients = (attention_gradients){doutput, dq, dk, dv};
    return mgi_cpu_split(queue, attention->sequences.count * (attention->k.cols / attention->head_size),
                         size_multiply(cost_of_a_head(attention), attention->q.cols / attention->k.cols),
                         attend_gradient_heads, &job);
}

#endif
