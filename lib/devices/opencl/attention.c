/* Attention: whole sequences in one launch, and streams one by one, since each has a buffer of its own. */
#include "devices/opencl/queue.h"

static size_t heads_of(const mgpt_attention *a) { return a->q.cols / a->head_size; }
static size_t group_of(const mgpt_attention *a) { return a->q.cols / a->k.cols; }

/* The work-groups that my_share in attention.cl deals out. */
static size_t count_shares(const mgpt_queue *queue, const mgpt_attention *a, size_t heads) {
    const size_t tile = 4 * program_of(queue)->side;
    return a->sequences.count * heads * size_divide_up(a->sequences.length, tile) * size_divide_up(a->head_size, tile);
}

/* The arguments that SHAPE names in attention.cl. */
#define SHAPE(a, keys)                                                                                                 \
    u32((a)->sequences.length), u32(heads_of(a)), u32((a)->head_size), u32(group_of(a)),                               \
        u32((a)->window ? size_min((a)->window, keys) : (keys)), u32((a)->bidirectional), f32(attention_scale(a))

/* A KV cache of no blocks means that k and v are plain rows. */
static mgpt_status attend_tiles(mgpt_queue *queue, const mgpt_attention *a, mgpt_ring cache) {
    return mgi_cl_run_groups(queue, "attend_tiles", count_shares(queue, a, heads_of(a)),
                             ARGUMENTS(SHAPE(a, cache.seen + a->sequences.length), u32(cache.blocks), u32(cache.seen),
                                       matrix(a->q), matrix(cache.keys), matrix(cache.values), matrix(a->output),
                                       matrix(a->log_sums)));
}

static mgpt_status attend_tiles_gradient(mgpt_queue *queue, const mgpt_attention *a, mgpt_tensor doutput,
                                         mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    const size_t heads = heads_of(a), length = a->sequences.length;
    mgpt_tensor sum_p_dp;
    MGPT_TRY(mgi_cl_scratch(queue, FOR_KERNELS, a->q.rows, heads, &sum_p_dp));
    MGPT_TRY(mgi_cl_run_rows(queue, "dot_heads", a->q.rows * heads, a->head_size,
                             ARGUMENTS(u32(heads), matrix(doutput), matrix(a->output), matrix(sum_p_dp))));
    MGPT_TRY(mgi_cl_run_groups(queue, "attend_query_gradient", count_shares(queue, a, heads),
                               ARGUMENTS(SHAPE(a, length), matrix(a->q), matrix(a->k), matrix(a->v),
                                         matrix(a->log_sums), matrix(sum_p_dp), matrix(doutput), matrix(dq))));
    return mgi_cl_run_groups(queue, "attend_key_gradient", count_shares(queue, a, heads / group_of(a)),
                             ARGUMENTS(SHAPE(a, length), matrix(a->q), matrix(a->k), matrix(a->v), matrix(a->log_sums),
                                       matrix(sum_p_dp), matrix(doutput), matrix(dk), matrix(dv)));
}

/* One stream's part of an attention. */
typedef struct streamed {
    mgpt_attention a;
    mgpt_ring cache;
    size_t slot, filled; /* Where its first row goes, and the slots in use once that is there. */
} streamed;

static streamed stream_of(const mgpt_attention *attention, size_t index) {
    const size_t length = attention->sequences.length;
    streamed one = {.a = *attention, .cache = mgpt_stream_ring(attention->sequences.streams[index], attention->ring)};
    mgpt_tensor *tensors[] = {&one.a.q, &one.a.k, &one.a.v, &one.a.output, &one.a.log_sums};
    for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++)
        *tensors[i] = mgpt_rows(*tensors[i], index * length, length);
    one.a.sequences.count = 1;
    one.slot = next_slot(&one.cache);
    one.filled = keys_before(&one.cache) + 1;
    return one;
}

/* Gives a row of `scores` for each head. With `doutput` these are the softmax, and `dscores` is their gradient. */
static mgpt_status score_slots(mgpt_queue *queue, const streamed *one, mgpt_tensor doutput, mgpt_tensor *scores,
                               mgpt_tensor *dscores) {
    const mgpt_attention *a = &one->a;
    const size_t heads = heads_of(a);
    const size_t first_slot = first_visible(a, one->filled - 1);
    mgpt_tensor both;
    MGPT_TRY(mgi_cl_scratch(queue, FOR_KERNELS, 2 * heads, one->cache.slots, &both));
    *scores = mgpt_rows(both, 0, heads);
    *dscores = mgpt_rows(both, heads, heads);
    return mgi_cl_run_elements(queue, "score_slots", heads, one->filled,
                               ARGUMENTS(u32(a->head_size), u32(one->cache.blocks), u32(group_of(a)), u32(first_slot),
                                         f32(attention_scale(a)), matrix(a->q), matrix(one->cache.keys),
                                         matrix(*scores), matrix(doutput), matrix(one->cache.values), matrix(a->output),
                                         matrix(a->log_sums), matrix(*dscores)));
}

static mgpt_status mix_slots(mgpt_queue *queue, const streamed *one, mgpt_tensor weights, mgpt_tensor slots,
                             mgpt_tensor y, mgpt_tensor log_sums) {
    return mgi_cl_run_rows(queue, "mix_slots", y.cols, one->filled,
                           ARGUMENTS(u32(one->a.head_size), u32(one->cache.blocks), u32(group_of(&one->a)),
                                     matrix(weights), matrix(slots), matrix(y), matrix(log_sums)));
}

static mgpt_status attend_stream(mgpt_queue *queue, streamed one) {
    const mgpt_attention *a = &one.a;
    MGPT_TRY(mgi_cl_run_elements(queue, "write_kv_cache", a->k.cols, a->k.rows,
                                 ARGUMENTS(u32(a->head_size), u32(one.cache.blocks), u32(one.slot), matrix(a->k),
                                           matrix(a->v), matrix(one.cache.keys), matrix(one.cache.values))));
    if (a->sequences.length > 1) return attend_tiles(queue, a, one.cache);
    mgpt_tensor scores, unused;
    MGPT_TRY(score_slots(queue, &one, mgpt_absent(), &scores, &unused));
    return mix_slots(queue, &one, scores, one.cache.values, a->output, a->log_sums);
}

static mgpt_status attend_stream_gradient(mgpt_queue *queue, streamed one, mgpt_tensor doutput, mgpt_tensor dq,
                                          mgpt_tensor dk, mgpt_tensor dv) {
    const mgpt_attention *a = &one.a;
    mgpt_tensor p, dscores;
    MGPT_TRY(score_slots(queue, &one, doutput, &p, &dscores));
    MGPT_TRY(mix_slots(queue, &one, dscores, one.cache.keys, dq, mgpt_absent()));
    return mgi_cl_run_elements(queue, "slot_gradient", a->k.cols / a->head_size, a->head_size,
                               ARGUMENTS(u32(group_of(a)), u32(one.slot), matrix(p), matrix(dscores), matrix(a->q),
                                         matrix(doutput), matrix(dk), matrix(dv)));
}

mgpt_status mgi_cl_attend(mgpt_queue *queue, const mgpt_attention *attention) {
    if (!attention->sequences.streams)
        return attend_tiles(queue, attention, (mgpt_ring){.keys = attention->k, .values = attention->v});
    for (size_t i = 0; i < attention->sequences.count; i++) MGPT_TRY(attend_stream(queue, stream_of(attention, i)));
    return MGPT_OK;
}

mgpt_status mgi_cl_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                   mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    if (!attention->sequences.streams) return attend_tiles_gradient(queue, attention, doutput, dq, dk, dv);
    for (size_t i = 0; i < attention->sequences.count; i++) {
        MGPT_TRY(attend_stream_gradient(queue, stream_of(attention, i), mgpt_rows(doutput, i, 1), mgpt_rows(dq, i, 1),
                                        mgpt_rows(dk, i, 1), mgpt_rows(dv, i, 1)));
    }
    return MGPT_OK;
}
