/* Causal attention, a tile of queries at a time and with a running softmax, so that no T × T matrix exists.
 *
 * Scores are held as (keys, queries). Each query then has a lane, and the softmax needs no sums across lanes. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_ATTENTION_H
#define MINIGPT_DEVICES_CPU_KERNELS_ATTENTION_H

#include "devices/cpu/kernels/ring.h"

enum { MAX_QUERIES = 128, MAX_KEYS = 256, QUERY_SPACE = 16384, QUERY_UNIT = 16 };

/* Lower than any score, and finite, so that a query whose keys are all masked so far meets no ∞ − ∞. */
#define MASKED ((real)-3e38)

typedef struct attention_job {
    const mgpt_attention *attention;
    mgpt_tensor doutput, dq, dk, dv; /* Absent in the forward pass. */
    size_t queries, keys;            /* In a tile. */
} attention_job;

typedef struct attention_scratch {
    real scores[MAX_KEYS * MAX_QUERIES], dscores[MAX_KEYS * MAX_QUERIES]; /* (keys, queries) */
    real q[QUERY_SPACE], doutput[QUERY_SPACE], sums[QUERY_SPACE];         /* (head_size, queries) */
    real largest[MAX_QUERIES], total[MAX_QUERIES];                        /* Of each query's scores. */
    real log_sum[MAX_QUERIES], along[MAX_QUERIES];                        /* log Σ exp(score), and doutput·output. */
} attention_scratch;

_Static_assert(sizeof(attention_scratch) <= MGI_SCRATCH_BYTES && 2 * MGPT_MAX_RING_SLOTS <= SCRATCH_SIZE, "scratch");

/* One head of one sequence. */
typedef struct head {
    const attention_job *job;
    size_t size, row, length;
    size_t index, q_col, kv_col;
    real scale;
    real *ring_keys, *ring_values; /* NULL without a stream. */
    size_t past, slot;             /* Keys in the ring before this call's own, and where the first of those goes. */
} head;

/* Queries `first` to `first + count` − 1 of a head, padded to `width`, and the keys that they see. */
typedef struct tile {
    size_t first, count, width;
    size_t first_key, end_key;
} tile;

static tile tile_at(const head *h, size_t first) {
    const size_t count = size_min(h->job->queries, h->length - first), window = h->job->attention->window;
    const size_t first_key = !h->ring_keys && window && first >= window ? first - window + 1 : 0;
    return (tile){first, count, size_round_up(count, QUERY_UNIT), first_key, h->past + first + count};
}

/* (keys, head_size) from key `first` on: in the ring if there is one, and otherwise in `x`. */
FORMULA mgi_operand keys_from(const head *h, const real *ring, const mgpt_tensor *x, size_t first) {
    return ring ? flipped(plain(ring_slot(ring, h->size, first), BLOCK))
                : plain(row_of(x, h->row + first) + h->kv_col, x->stride);
}

FORMULA real *queries_of(const head *h, const mgpt_tensor *x, size_t first) {
    return row_of(x, h->row + first) + h->q_col;
}

static void gather_queries(real *to, const head *h, tile t, const mgpt_tensor *x) {
    if (t.count < t.width) fill_row(to, 0, h->size * t.width);
    transpose(to, t.width, queries_of(h, x, t.first), x->stride, t.count, h->size);
}

/* scores = k·qᵀ / √head_size, masked where a key is later than the query or has left its window. */
static void score_keys(const head *h, tile t, size_t key, size_t count, attention_scratch *s) {
    const mgpt_attention *attention = h->job->attention;
    gemm(count, t.width, h->size, h->scale, keys_from(h, h->ring_keys, &attention->k, key), plain(s->q, t.width), 0,
         s->scores, t.width);
    const size_t position = h->past + t.first, window = attention->window ? attention->window : SIZE_MAX;
    for (size_t j = key; j < key + count; j++) {
        real *scores = s->scores + (j - key) * t.width;
        const size_t too_late = size_add(j, window) - position;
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
    const size_t step = h->ring_keys ? BLOCK : h->job->keys;
    gather_queries(s->q, h, t, &attention->q);
    for (size_t key = t.first_key; key < t.end_key; key += step) {
        const size_t count = size_min(step, t.end_key - key);
        score_keys(h, t, key, count, s);
        extend_softmax(h, t, count, key == t.first_key, s);
        gemm(h->size, t.width, count, 1, flipped(keys_from(h, h->ring_values, &attention->v, key)),
             plain(s->scores, t.width), key == t.first_key ? 0 : 1, s->sums, t.width);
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
        const vec log_sum = load(s->log_sum + i, LANES), along = load(s->along + i, LANES);
        for (size_t at = i; at < count * t.width; at += t.width) {
            const vec p = vec_exp(load(s->scores + at, LANES) - log_sum);
            store(s->scores + at, p, LANES);
            store(s->dscores + at, p * (load(s->dscores + at, LANES) - along), LANES);
        }
    }
}

/* dv += pᵀ·doutput, dk += dscoreᵀ·q / √head_size and dq = dscore·k / √head_size. */
static void attend_tile_gradient(const head *h, tile t, attention_scratch *s) {
    const attention_job *job = h->job;
    const mgpt_attention *attention = job->attention;
    const mgi_operand q = plain(queries_of(h, &attention->q, t.first), attention->q.stride);
    const mgi_operand doutput = plain(queries_of(h, &job->doutput, t.first), job->doutput.stride);
    gather_queries(s->q, h, t, &attention->q);
    gather_queries(s->doutput, h, t, &job->doutput);
    gather_queries(s->sums, h, t, &attention->output);
    for (size_t i = 0; i < t.width; i++) {
        s->log_sum[i] = i < t.count ? row_of(&attention->log_sums, h->row + t.first + i)[h->index] : 0;
    }
    for (size_t i = 0; i < t.width; i += LANES) {
        vec along = {0};
        for (size_t at = i; at < h->size * t.width; at += t.width)
            along += load(s->doutput + at, LANES) * load(s->sums + at, LANES);
        store(s->along + i, along, LANES);
    }
    for (size_t key = t.first_key; key < t.end_key; key += job->keys) {
        const size_t count = size_min(job->keys, t.end_key - key);
        const mgi_operand p = plain(s->scores, t.width), dscores = plain(s->dscores, t.width);
        score_keys(h, t, key, count, s);
        gemm(count, t.width, h->size, 1, keys_from(h, NULL, &attention->v, key), plain(s->doutput, t.width), 0,
             s->dscores, t.width);
        softmax_gradient(t, count, s);
        gemm(count, h->size, t.count, 1, p, doutput, 1, row_of(&job->dv, h->row + key) + h->kv_col, job->dv.stride);
        gemm(count, h->size, t.count, h->scale, dscores, q, 1, row_of(&job->dk, h->row + key) + h->kv_col,
             job->dk.stride);
        gemm(h->size, t.width, count, h->scale, flipped(keys_from(h, NULL, &attention->k, key)), dscores,
             key == t.first_key ? 0 : 1, s->sums, t.width);
    }
    transpose(queries_of(h, &job->dq, t.first), job->dq.stride, s->sums, t.width, h->size, t.count);
}

static void attend_one(const head *h, real *p) {
    const mgpt_attention *attention = h->job->attention;
    const size_t filled = h->past + 1;
    dot_slots(p, h->ring_keys, h->size, filled, queries_of(h, &attention->q, 0), h->scale);
    const real largest = largest_of_row(p, filled), total = exp_row(p, p, largest, filled);
    mix_slots(queries_of(h, &attention->output, 0), h->ring_values, h->size, filled, p, 1 / total);
    row_of(&attention->log_sums, h->row)[h->index] = largest + real_log(total);
}

/* The same derivative for one query, with the past held constant: only the current slot gets a dk and a dv. */
static void attend_one_gradient(const head *h, real *p) {
    const attention_job *job = h->job;
    const size_t filled = h->past + 1;
    const real *q = queries_of(h, &job->attention->q, 0), *doutput = queries_of(h, &job->doutput, 0);
    const real along = dot_row(doutput, queries_of(h, &job->attention->output, 0), h->size);
    const real log_sum = row_of(&job->attention->log_sums, h->row)[h->index];
    real *dscores = p + size_round_up(filled, BLOCK);
    dot_slots(p, h->ring_keys, h->size, filled, q, h->scale);
    dot_slots(dscores, h->ring_values, h->size, filled, doutput, 1);
    for (size_t i = 0; i < filled; i += LANES) {
        store(p + i, vec_exp(load(p + i, LANES) - log_sum), LANES);
        store(dscores + i, load(p + i, LANES) * (load(dscores + i, LANES) - along), LANES);
    }
    mix_slots(queries_of(h, &job->dq, 0), h->ring_keys, h->size, filled, dscores, h->scale);
    real *dk = row_of(&job->dk, h->row) + h->kv_col, *dv = row_of(&job->dv, h->row) + h->kv_col;
    combine_row(dk, 1, dk, h->scale * dscores[h->slot], q, h->size);
    combine_row(dv, 1, dv, p[h->slot], doutput, h->size);
}

/* Finds the keys and values of a head, and either adds the new ones to the ring or clears their gradients. */
static head open_head(const attention_job *job, size_t sequence, size_t kv_head) {
    const mgpt_attention *attention = job->attention;
    const size_t size = attention->head_size, length = attention->sequences.length;
    head h = {.job = job,
              .size = size,
              .row = sequence * length,
              .length = length,
              .kv_col = kv_head * size,
              .scale = (real)(1 / sqrt((double)size))};
    if (attention->sequences.streams) {
        const mgpt_ring ring = mgpt_stream_ring(attention->sequences.streams[sequence], attention->ring);
        h.ring_keys = row_of(&ring.keys, h.kv_col * ring.blocks);
        h.ring_values = row_of(&ring.values, h.kv_col * ring.blocks);
        h.past = ring.seen < ring.slots ? (size_t)ring.seen : ring.slots - 1;
        h.slot = (size_t)(ring.seen % ring.slots);
    }
    if (job->dq.buffer) {
        for (size_t r = h.row; r < h.row + length; r++) {
            fill_row(row_of(&job->dk, r) + h.kv_col, 0, size);
            fill_row(row_of(&job->dv, r) + h.kv_col, 0, size);
        }
    } else if (h.ring_keys) {
        write_ring(h.ring_keys, size, h.slot, row_of(&attention->k, h.row) + h.kv_col, attention->k.stride, length);
        write_ring(h.ring_values, size, h.slot, row_of(&attention->v, h.row) + h.kv_col, attention->v.stride, length);
    }
    return h;
}

/* An item is one head of keys and values in one sequence, with the heads of queries that share it. */
static void attend_heads(const void *shared, size_t first, size_t end, void *scratch) {
    const attention_job *job = shared;
    const mgpt_attention *attention = job->attention;
    const size_t kv_heads = attention->k.cols / attention->head_size, group = attention->q.cols / attention->k.cols;
    const bool backwards = job->dq.buffer != NULL;
    for (size_t item = first; item < end; item++) {
        const size_t kv_head = item % kv_heads;
        head h = open_head(job, item / kv_heads, kv_head);
        for (h.index = kv_head * group; h.index < (kv_head + 1) * group; h.index++) {
            h.q_col = h.index * h.size;
            if (h.ring_keys && h.length == 1) {
                (backwards ? attend_one_gradient : attend_one)(&h, scratch);
                continue;
            }
            for (size_t query = 0; query < h.length; query += job->queries) {
                (backwards ? attend_tile_gradient : attend_tile)(&h, tile_at(&h, query), scratch);
            }
        }
    }
}

static mgpt_status attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                   mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    const size_t size = attention->head_size, length = attention->sequences.length;
    attention_job job = {attention, doutput, dq, dk, dv, .queries = 0};
    /* Half of a tile on the diagonal is masked, so short sequences take narrow tiles. */
    job.queries = length <= 128 ? 32 : length <= 512 || blas_likes_tiles() ? 64 : MAX_QUERIES;
    job.queries = size_min(job.queries, QUERY_SPACE / size / QUERY_UNIT * QUERY_UNIT);
    job.keys = blas_likes_tiles() ? size_min(64, MGI_BLAS_TILE / (job.queries * size)) : MAX_KEYS;

    size_t keys = length;
    if (attention->sequences.streams) {
        const mgpt_ring ring = mgpt_stream_ring(attention->sequences.streams[0], attention->ring);
        keys += ring.seen < ring.slots ? (size_t)ring.seen : ring.slots;
    }
    const size_t kv_heads = attention->k.cols / size;
    return mgi_cpu_split(queue, attention->sequences.count * kv_heads,
                         (length / 4 + 2) * keys * (attention->q.cols / kv_heads), attend_heads, &job);
}

static mgpt_status attend(mgpt_queue *queue, const mgpt_attention *attention) {
    return attend_gradient(queue, attention, mgpt_absent(), mgpt_absent(), mgpt_absent(), mgpt_absent());
}

#endif
