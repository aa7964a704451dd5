/* Attention from one new row to a KV cache, which is what each generated token costs. The cache is stored transposed,
 * so vectors run along its slots, and the heads that share a KV head (GQA) read it together. */
#ifndef MINIGPT_DEVICES_CPU_KERNELS_KV_CACHE_H
#define MINIGPT_DEVICES_CPU_KERNELS_KV_CACHE_H

#include "core/operations.h"
#include "devices/cpu/kernels/rows.h"

enum {
    BLOCK = MGPT_RING_BLOCK,
    TOGETHER = 3,    /* Queries that go over the cache at once, */
    SIDE_BY_SIDE = 4 /* and the vectors of sums that each of them keeps in registers. */
};

/* Lower than any score, and finite, so that a query whose keys are all masked so far meets no ∞ − ∞. */
#define MASKED ((real)-3e38)

/* The keys and values of one KV head in one stream. */
typedef struct cached_head {
    char *keys, *values; /* NULL without a stream. */
    bool is_half;        /* They are float16. */
    size_t size;
    size_t past, slot; /* Keys before this call's own, and where the first of those goes. */
} cached_head;

static cached_head cached_head_of(const mgpt_attention *attention, size_t sequence, size_t kv_head) {
    if (!attention->sequences.streams) return (cached_head){.keys = NULL};
    const mgpt_ring ring = mgpt_stream_ring(attention->sequences.streams[sequence], attention->ring);
    const bool is_half = ring.keys.dtype == MGPT_F16;
    const size_t first = kv_head * attention->head_size * ring.blocks * BLOCK, bytes = is_half ? 2 : 4;
    return (cached_head){(char *)ring.keys.buffer->handle + (ring.keys.offset + first) * bytes,
                         (char *)ring.values.buffer->handle + (ring.values.offset + first) * bytes,
                         is_half,
                         attention->head_size,
                         keys_before(&ring),
                         next_slot(&ring)};
}

/* The index of component 0 of a slot; component i is i·BLOCK further on. */
FORMULA size_t slot_index(size_t size, size_t slot) { return slot / BLOCK * BLOCK * size + slot % BLOCK; }

FORMULA vec load_cached(const char *cache, bool is_half, size_t index) {
    return is_half ? load_f16(cache + 2 * index) : load((const real *)(const void *)cache + index, LANES);
}

FORMULA half_vec round_for_cache(vec x) { return round_to_f16(held_within(x, MGI_LARGEST_F16)); }

static void write_slot(const cached_head *head, char *cache, size_t slot, const real *x) {
    const size_t size = head->size, first = slot_index(size, slot);
    /* Each component has a cache line of its own. Stores would wait for those one at a time. */
    for (size_t i = 0; i < size; i++) __builtin_prefetch(cache + (first + i * BLOCK) * (head->is_half ? 2 : 4), 1);
    if (!head->is_half) {
        for (size_t i = 0; i < size; i++) ((real *)(void *)cache)[first + i * BLOCK] = x[i];
        return;
    }
    for (size_t i = 0; i < size; i += LANES) {
        const half_vec halves = round_for_cache(load(x + i, size - i));
        for (size_t lane = 0; lane < size_min(LANES, size - i); lane++)
            ((uint16_t *)(void *)cache)[first + (i + lane) * BLOCK] = halves[lane];
    }
}

/* The same for LANES rows of x, whose slots lie in one block: turned, they fill whole vectors. */
static void write_slots(const cached_head *head, char *cache, size_t slot, const real *x, size_t stride) {
    const size_t size = head->size, first = slot_index(size, slot);
    if (!head->is_half) {
        transpose((real *)(void *)cache + first, BLOCK, x, stride, LANES, size);
        return;
    }
    real turned[MGPT_MAX_HEAD_SIZE * LANES];
    transpose(turned, LANES, x, stride, LANES, size);
    for (size_t i = 0; i < size; i++) {
        const half_vec halves = round_for_cache(load(turned + i * LANES, LANES));
        memcpy(cache + 2 * (first + i * BLOCK), &halves, sizeof halves);
    }
}

static void write_rows(const cached_head *head, char *cache, const real *x, size_t stride, size_t rows) {
    for (size_t i = 0; i < rows;) {
        const size_t slot = head->slot + i;
        const bool fills_vectors = rows - i >= LANES && slot % LANES == 0;
        if (fills_vectors) write_slots(head, cache, slot, x + i * stride, stride);
        if (!fills_vectors) write_slot(head, cache, slot, x + i * stride);
        i += fills_vectors ? LANES : 1;
    }
}

/* Adds this call's keys and values to the cache. */
static void write_cache(const mgpt_attention *attention, const cached_head *head, size_t sequence, size_t kv_head) {
    const size_t length = attention->sequences.length, row = sequence * length, col = kv_head * head->size;
    write_rows(head, head->keys, row_of(&attention->k, row) + col, attention->k.stride, length);
    write_rows(head, head->values, row_of(&attention->v, row) + col, attention->v.stride, length);
}

/* Slots `first` to `end` − 1 of the keys or the values, where `first` starts a block. Each query has a row of `width`
 * numbers, one for each slot. */
typedef struct slot_range {
    const char *cache;
    const char *next; /* The other of the two, which is worth fetching meanwhile. */
    bool is_half;
    size_t size, first, end, width;
} slot_range;

static slot_range range_of(const cached_head *head, bool of_values, size_t first, size_t end) {
    return (slot_range){of_values ? head->values : head->keys,
                        of_values ? head->keys : head->values,
                        head->is_half,
                        head->size,
                        first,
                        end,
                        size_round_up(end - first, BLOCK)};
}

FORMULA void dot_slots_with(size_t queries, bool is_half, slot_range r, real *dots, const real *x, real scale) {
    const size_t bytes = is_half ? 2 : 4;
    for (size_t slot = r.first; slot < r.end; slot += SIDE_BY_SIDE * LANES) {
        vec sums[TOGETHER][SIDE_BY_SIDE] = {{{0}}};
        const size_t to_next_block = slot + BLOCK < r.end ? r.size * BLOCK : 0;
        for (size_t i = 0, at = slot_index(r.size, slot); i < r.size; i++, at += BLOCK) {
            for (size_t line = 0; line < SIDE_BY_SIDE * LANES * bytes; line += 64) {
                __builtin_prefetch(r.cache + (at + to_next_block) * bytes + line, 0, 2);
                __builtin_prefetch(r.next + at * bytes + line, 0, 2);
            }
#pragma GCC unroll 4
            for (size_t v = 0; v < SIDE_BY_SIDE; v++) {
                const vec slots = load_cached(r.cache, is_half, at + v * LANES);
#pragma GCC unroll 3
                for (size_t q = 0; q < queries; q++) sums[q][v] += x[q * r.size + i] * slots;
            }
        }
#pragma GCC unroll 12
        for (size_t s = 0; s < queries * SIDE_BY_SIDE; s++) {
            const size_t q = s / SIDE_BY_SIDE, v = s % SIDE_BY_SIDE;
            store(dots + q * r.width + slot - r.first + v * LANES, scale * sums[q][v], LANES);
        }
    }
}

/* Slots that are not filled may hold anything, so the last vector's are set to 0. */
FORMULA void mix_vector(size_t queries, bool is_half, const slot_range *r, const real *weights, size_t first_component,
                        size_t slot, size_t left, vec sums[TOGETHER][SIDE_BY_SIDE]) {
#pragma GCC unroll 4
    for (size_t i = 0; i < SIDE_BY_SIDE; i++) {
        const size_t at = slot_index(r->size, slot) + size_min(first_component + i, r->size - 1) * BLOCK;
        const vec slots = fill_tail(load_cached(r->cache, is_half, at), left, 0);
#pragma GCC unroll 3
        for (size_t q = 0; q < queries; q++) sums[q][i] += load(weights + q * r->width + slot - r->first, left) * slots;
    }
}

FORMULA void mix_slots_with(size_t queries, bool is_half, slot_range r, real *y, const real *weights, real scale) {
    for (size_t first = 0; first < r.size; first += SIDE_BY_SIDE) {
        vec sums[TOGETHER][SIDE_BY_SIDE] = {{{0}}};
        size_t slot = r.first;
        for (; slot + LANES <= r.end; slot += LANES)
            mix_vector(queries, is_half, &r, weights, first, slot, LANES, sums);
        if (slot < r.end) mix_vector(queries, is_half, &r, weights, first, slot, r.end - slot, sums);
#pragma GCC unroll 12
        for (size_t s = 0; s < queries * SIDE_BY_SIDE; s++) {
            const size_t q = s / SIDE_BY_SIDE, i = s % SIDE_BY_SIDE;
            if (first + i < r.size) y[q * r.size + first + i] = scale * vec_sum(sums[q][i]);
        }
    }
}

/* Calls `function` with the number of queries and the cache's type as constants, so that its sums stay in registers. */
#define WITH_CONSTANT_SHAPE(function, queries, range, ...)                                                             \
    switch (2 * (queries) + (range).is_half) {                                                                         \
    case 2: function(1, false, range, __VA_ARGS__); break;                                                             \
    case 3: function(1, true, range, __VA_ARGS__); break;                                                              \
    case 4: function(2, false, range, __VA_ARGS__); break;                                                             \
    case 5: function(2, true, range, __VA_ARGS__); break;                                                              \
    case 6: function(3, false, range, __VA_ARGS__); break;                                                             \
    default: function(3, true, range, __VA_ARGS__);                                                                    \
    }

/* dots[q][slot] = scale · x[q]·(the slot), for x (queries, size). */
static void dot_slots(size_t queries, slot_range range, real *dots, const real *x, real scale) {
    WITH_CONSTANT_SHAPE(dot_slots_with, queries, range, dots, x, scale);
}

/* y[q] = scale · Σ weights[q][slot]·(the slot), for y (queries, size). */
static void mix_slots(size_t queries, slot_range range, real *y, const real *weights, real scale) {
    WITH_CONSTANT_SHAPE(mix_slots_with, queries, range, y, weights, scale);
}

/* A long cache is cut into parts, so that every core has work even with one KV head. Each part has a softmax of its
 * own, and the log of its sum says how much it weighs among the others. The cuts do not depend on the threads. */
enum { FEWEST_PART_SLOTS = 2 * BLOCK, MOST_ITEMS = 24 };

typedef struct decoding {
    const mgpt_attention *attention;
    size_t parts;
    real *outputs, *log_sums; /* With several parts: (sequences, parts, heads·size) and (sequences, parts, heads). */
} decoding;

_Static_assert(TOGETHER *MGPT_MAX_RING_SLOTS <= SCRATCH_SIZE, "a thread's scratch holds the scores");

static void decode_part(const decoding *job, size_t sequence, size_t kv_head, size_t part, real *p) {
    const mgpt_attention *a = job->attention;
    const cached_head head = cached_head_of(a, sequence, kv_head);
    const size_t size = a->head_size, group = a->q.cols / a->k.cols, place = sequence * job->parts + part;
    real *outputs = job->parts > 1 ? job->outputs + place * a->q.cols : row_of(&a->output, sequence);
    real *log_sums = job->parts > 1 ? job->log_sums + place * a->log_sums.cols : row_of(&a->log_sums, sequence);
    const size_t visible = first_visible(a, head.past), blocks = head.past / BLOCK + 1 - visible / BLOCK;
    const size_t first = (visible / BLOCK + size_share(blocks, job->parts, part)) * BLOCK;
    const size_t end = size_min((visible / BLOCK + size_share(blocks, job->parts, part + 1)) * BLOCK, head.past + 1);
    if (first >= end) {
        fill_row(outputs + kv_head * group * size, 0, group * size);
        fill_row(log_sums + kv_head * group, MASKED, group);
        return;
    }
    if (head.slot >= first && head.slot < end) write_cache(a, &head, sequence, kv_head);

    const slot_range keys = range_of(&head, false, first, end);
    for (size_t h = kv_head * group, left = group, now = 0; left > 0; h += now, left -= now) {
        now = size_divide_up(left, size_divide_up(left, TOGETHER));
        real totals[TOGETHER];
        dot_slots(now, keys, p, row_of(&a->q, sequence) + h * size, (real)attention_scale(a));
        for (size_t q = 0; q < now; q++) {
            real *scores = p + q * keys.width;
            if (visible > first) fill_row(scores, MASKED, visible - first);
            const real largest = largest_of_row(scores, end - first);
            totals[q] = exp_row(scores, scores, largest, end - first);
            log_sums[h + q] = largest + logf(totals[q]);
        }
        mix_slots(now, range_of(&head, true, first, end), outputs + h * size, p, 1);
        for (size_t q = 0; q < now; q++)
            scale_row(outputs + (h + q) * size, 1 / totals[q], outputs + (h + q) * size, size);
    }
}

static void decode_items(const void *shared, size_t first, size_t end, void *scratch) {
    const decoding *job = shared;
    const size_t kv_heads = job->attention->k.cols / job->attention->head_size;
    for (size_t item = first; item < end; item++)
        decode_part(job, item / job->parts / kv_heads, item / job->parts % kv_heads, item % job->parts, scratch);
}

static void join_parts(const decoding *job, size_t sequence, size_t head, real *weights) {
    const mgpt_attention *a = job->attention;
    const size_t first = sequence * job->parts, size = a->head_size;
    real *output = row_of(&a->output, sequence) + head * size;
    for (size_t part = 0; part < job->parts; part++)
        weights[part] = job->log_sums[(first + part) * a->log_sums.cols + head];
    const real largest = largest_of_row(weights, job->parts), total = exp_row(weights, weights, largest, job->parts);
    fill_row(output, 0, size);
    for (size_t part = 0; part < job->parts; part++)
        combine_row(output, 1, output, weights[part] / total, job->outputs + (first + part) * a->q.cols + head * size,
                    size);
    row_of(&a->log_sums, sequence)[head] = largest + logf(total);
}

/* The most keys that a row of this call sees, for an estimate of its cost. */
static size_t most_keys(const mgpt_attention *attention) {
    size_t past = 0;
    for (size_t i = 0; attention->sequences.streams && i < attention->sequences.count; i++) {
        const mgpt_ring ring = mgpt_stream_ring(attention->sequences.streams[i], attention->ring);
        past = size_max(past, keys_before(&ring));
    }
    const size_t keys = past + attention->sequences.length;
    return keys - first_visible(attention, keys - 1);
}

static mgpt_status decode(mgpt_queue *queue, const mgpt_attention *a) {
    const size_t count = a->sequences.count, kv_heads = a->k.cols / a->head_size, keys = most_keys(a);
    const size_t room = MGI_SHARED_BYTES / sizeof(real) / (count * (a->q.cols + a->log_sums.cols));
    const size_t wanted = size_min(keys / FEWEST_PART_SLOTS, MOST_ITEMS / (count * kv_heads));
    decoding job = {a, size_max(size_min(wanted, room), 1), mgi_cpu_shared(queue), NULL};
    if (job.parts > 1) job.log_sums = job.outputs + count * job.parts * a->q.cols;
    mgi_cpu_split(queue, count * kv_heads * job.parts, 2 * keys / job.parts * (a->q.cols / kv_heads), decode_items,
                  &job);
    for (size_t i = 0; job.parts > 1 && i < count * a->log_sums.cols; i++)
        join_parts(&job, i / a->log_sums.cols, i % a->log_sums.cols, queue->handle);
    return MGPT_OK;
}

/* The tensors of attention's backward pass. */
typedef struct attention_gradients {
    mgpt_tensor doutput, dq, dk, dv;
} attention_gradients;

/* The backward pass of one head, with the past held constant: only the new slot adds to dk and dv. */
static void decode_gradient(const mgpt_attention *a, const attention_gradients *g, size_t row, size_t h, real *p) {
    const size_t size = a->head_size, kv_head = h / (a->q.cols / a->k.cols);
    const cached_head head = cached_head_of(a, row, kv_head);
    const size_t visible = first_visible(a, head.past), first = visible / BLOCK * BLOCK, count = head.past + 1 - first;
    const slot_range keys = range_of(&head, false, first, first + count);
    const real *q = row_of(&a->q, row) + h * size, *doutput = row_of(&g->doutput, row) + h * size;
    const real sum_p_dp = dot_row(doutput, row_of(&a->output, row) + h * size, size), scale = (real)attention_scale(a);
    const real log_sum = row_of(&a->log_sums, row)[h];
    real *dscores = p + keys.width;
    dot_slots(1, keys, p, q, scale);
    fill_row(p, MASKED, visible - first);
    dot_slots(1, range_of(&head, true, first, first + count), dscores, doutput, 1);
    for (size_t i = 0; i < count; i += LANES) {
        store(p + i, vec_exp(load(p + i, LANES) - log_sum), LANES);
        store(dscores + i, load(p + i, LANES) * (load(dscores + i, LANES) - sum_p_dp), LANES);
    }
    mix_slots(1, keys, row_of(&g->dq, row) + h * size, dscores, scale);
    real *dk = row_of(&g->dk, row) + kv_head * size, *dv = row_of(&g->dv, row) + kv_head * size;
    combine_row(dk, 1, dk, scale * dscores[head.slot - first], q, size);
    combine_row(dv, 1, dv, p[head.slot - first], doutput, size);
}

#endif
