/* The list of operations, from which every device makes its table, and what the devices share of their meaning. */
#ifndef MINIGPT_CORE_OPERATIONS_H
#define MINIGPT_CORE_OPERATIONS_H

#include <math.h>
#include <minigpt/device.h>

/* X(member of mgpt_device_type, a tensor in the operation's real type, parameters, the same as arguments) */
// clang-format off
#define MGI_EACH_OPERATION(X) \
    X(multiply, product->c, (mgpt_queue *queue, const mgpt_product *product), (queue, product)) \
    X(combine, y, (mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y), \
      (queue, alpha, a, beta, b, y)) \
    X(clear, y, (mgpt_queue *queue, mgpt_tensor y), (queue, y)) \
    X(add_row_sums, sums, (mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums), (queue, x, sums)) \
    X(collect, total, \
      (mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count, double *sum_of_squares), \
      (queue, total, others, count, sum_of_squares)) \
    X(activate, y, (mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y), (queue, f, x, y)) \
    X(activate_gradient, dx, (mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy, mgpt_tensor dx), \
      (queue, f, x, dy, dx)) \
    X(drop, y, (mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y), \
      (queue, probability, noise, x, y)) \
    X(normalize, y, (mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y), (queue, norm, y)) \
    X(normalize_gradient, dx, (mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy, mgpt_tensor dx), \
      (queue, norm, dy, dx)) \
    X(add_gain_gradient, dy, (mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy, mgpt_tensor dgain), \
      (queue, norm, dy, dgain)) \
    X(rotate, y, (mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y), \
      (queue, rotation, x, y)) \
    X(attend, attention->q, (mgpt_queue *queue, const mgpt_attention *attention), (queue, attention)) \
    X(attend_gradient, dq, (mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput, mgpt_tensor dq, \
                            mgpt_tensor dk, mgpt_tensor dv), (queue, attention, doutput, dq, dk, dv)) \
    X(gather, y, (mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y), (queue, table, ids, y)) \
    X(scatter_add, dy, (mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable), \
      (queue, ids, dy, dtable)) \
    X(score, y, \
      (mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses, mgpt_tensor dy), \
      (queue, loss, y, targets, losses, dy)) \
    X(apply_adam, update->weight, (mgpt_queue *queue, const mgpt_adam_update *update), (queue, update))
// clang-format on

/* Fails unless a device has all that is called without a check. An operation that it lacks fails when it is used. */
mgpt_status mgi_check_device_type(const mgpt_device_type *type);

mgpt_status mgi_check_loss_is_known(mgpt_loss loss);

static inline double scaled_frequency(const mgpt_rope_scaling *scaling, double frequency) {
    if (scaling->factor == 0) return frequency;
    const double turns = (double)scaling->original_context * frequency / 6.283185307179586;
    const double low = scaling->low_frequency_factor, high = scaling->high_frequency_factor;
    const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
    return kept * frequency + (1 - kept) * frequency / scaling->factor;
}

/* The angle by which RoPE turns pair i for each position: base^(−2i/head_size), before any scaling. */
static inline void mgi_rope_frequencies(const mgpt_rotation *rotation, double frequencies[MGPT_MAX_HEAD_SIZE / 2]) {
    const double ratio = pow(rotation->base, -2 / (double)rotation->head_size);
    double frequency = 1;
    for (size_t i = 0; i < rotation->head_size / 2; i++) {
        frequencies[i] = scaled_frequency(&rotation->scaling, frequency);
        frequency *= ratio;
    }
}

/* What q·k is multiplied by, before the softmax. */
static inline double attention_scale(const mgpt_attention *attention) {
    return attention->scale != 0 ? attention->scale : 1 / sqrt((double)attention->head_size);
}

/* The first key that is within the window of a query, where `own` is the number of the query's own key. */
static inline size_t first_visible(const mgpt_attention *attention, size_t own) {
    return attention->window && own >= attention->window ? own - attention->window + 1 : 0;
}

/* One past the last key that a query sees. Under causal attention, that is its own. */
static inline size_t end_of_visible(const mgpt_attention *attention, size_t own) {
    return attention->bidirectional ? attention->sequences.length : own + 1;
}

/* The keys that a KV cache holds besides those of this call. In a full one, the new key replaces the oldest. */
static inline size_t keys_before(const mgpt_ring *cache) {
    return cache->seen < cache->slots ? (size_t)cache->seen : cache->slots - 1;
}

/* Where the first key of this call goes. */
static inline size_t next_slot(const mgpt_ring *cache) { return (size_t)(cache->seen % cache->slots); }

#endif
