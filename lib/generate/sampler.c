/* Drawing a token in time linear in the vocabulary. Nothing is sorted: top-k and top-p each find their last token by
 * selection, among the few that a cheap bound leaves. */
#include "core/checks.h"
#include "core/os.h"
#include "devices/cpu/features.h"
#include "generate/logit_blocks.h"

#include <float.h>
#include <math.h>
#include <minigpt/generate.h>
#include <minigpt/random.h>
#include <string.h>

enum { BLOCK = MGI_LOGIT_BLOCK, DEFAULT_REPEAT_WINDOW = 64 };

static const double GREEDY_BELOW = 1e-20;

/* Logits are always on the host, whatever the context's device, so the sampler chooses its own kernels. */
static const mgi_logit_kernels *kernels = &mgi_logit_kernels_baseline;
static mgi_once kernels_chosen = MGI_ONCE_INIT;

static void choose_kernels(void) {
#ifdef __x86_64__
    if (mgi_cpu_features() & MGI_HAS_AVX2) kernels = &mgi_logit_kernels_avx2;
#endif
}

struct mgpt_sampler {
    mgpt_sampling_options options;
    size_t vocabulary, blocks;
    float *logits;         /* The logits after the penalty, with −∞ to fill the last block. */
    float *weights;        /* exp((logit − highest) / temperature) */
    int32_t *block_orders; /* The order of the highest logit in each block of BLOCK tokens. */
    float *block_weights;  /* The sum of the weights in each block. */
    uint64_t *candidates;  /* The ranks of the tokens that top-k and top-p may still keep. */
};

mgpt_status mgpt_sampler_create(mgpt_context *context, const mgpt_sampling_options *options, size_t vocabulary,
                                mgpt_sampler **sampler) {
    MGPT_REQUIRE(context && sampler, "a sampler needs a context and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_sampling_options settled = options ? *options : (mgpt_sampling_options){0};
    MGPT_REQUIRE(vocabulary >= 1 && vocabulary <= INT32_MAX - BLOCK, "vocabulary is %zu; it must be from 1 to %d",
                 vocabulary, INT32_MAX - BLOCK);
    MGPT_REQUIRE(isfinite(settled.temperature) && settled.temperature >= 0,
                 "temperature is %g; it must be finite, and 0 or more", settled.temperature);
    MGPT_REQUIRE(isfinite(settled.top_p) && settled.top_p >= 0 && settled.top_p <= 1,
                 "top_p is %g; it must be from 0 to 1", settled.top_p);
    if (settled.repeat_penalty == 0) settled.repeat_penalty = 1;
    MGPT_REQUIRE(isfinite(settled.repeat_penalty) && settled.repeat_penalty >= 1e-6 && settled.repeat_penalty <= 1e6,
                 "repeat_penalty is %g; it must be from 1e-6 to 1e6, and 1 is none", settled.repeat_penalty);
    if (settled.repeat_window == 0) settled.repeat_window = DEFAULT_REPEAT_WINDOW;
    if (settled.temperature == 0) settled.temperature = 1;
    if (settled.top_k == 0) settled.top_k = vocabulary;
    if (settled.top_p == 0) settled.top_p = 1;

    mgi_call_once(&kernels_chosen, choose_kernels);
    const size_t blocks = (vocabulary + BLOCK - 1) / BLOCK, padded = blocks * BLOCK;
    mgpt_sampler *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_sampler){.options = settled,
                           .vocabulary = vocabulary,
                           .blocks = blocks,
                           .logits = mgpt_allocate(context, padded, sizeof(float)),
                           .weights = mgpt_allocate(context, padded, sizeof(float)),
                           .block_orders = mgpt_allocate(context, blocks, sizeof(int32_t)),
                           .block_weights = mgpt_allocate(context, blocks, sizeof(float)),
                           .candidates = mgpt_allocate(context, padded, sizeof(uint64_t))};
    if (!self->logits || !self->weights || !self->block_orders || !self->block_weights || !self->candidates) {
        mgpt_sampler_destroy(self);
        return MGPT_ERROR_MEMORY;
    }
    for (size_t id = vocabulary; id < padded; id++) self->logits[id] = -INFINITY;
    *sampler = self;
    return MGPT_OK;
}

void mgpt_sampler_destroy(mgpt_sampler *sampler) {
    if (!sampler) return;
    mgpt_free(sampler->logits);
    mgpt_free(sampler->weights);
    mgpt_free(sampler->block_orders);
    mgpt_free(sampler->block_weights);
    mgpt_free(sampler->candidates);
    mgpt_free(sampler);
}

/* ---- Orders and ranks: logits as integers, so that a tie always breaks the same way ---- */

/* A logit's order is an integer that rises with it. It is the same for both zeros, and a NaN's lies beyond the infinity
 * of its sign. */
static inline int32_t order_of(float logit) {
    int32_t bits;
    memcpy(&bits, &logit, sizeof bits);
    return bits < 0 ? INT32_MIN - bits : bits;
}

/* A token's rank joins its order and its id: it is higher for the likelier token, and never the same for two. */
static inline uint64_t rank_of(int32_t order, size_t id) {
    return (uint64_t)((uint32_t)order ^ 0x80000000U) << 32 | (uint32_t)~id;
}

static inline int32_t id_of(uint64_t rank) { return (int32_t) ~(uint32_t)rank; }

/* A rank below that of every token whose logit has at least this order. */
static inline uint64_t rank_bound(int32_t order) { return rank_of(order, UINT32_MAX); }

/* ---- Passes over the whole vocabulary ---- */

static mgpt_status penalize(mgpt_sampler *self, const float *logits, const int32_t *history, size_t count) {
    const double penalty = self->options.repeat_penalty;
    if (penalty == 1) return MGPT_OK;
    for (size_t i = count > self->options.repeat_window ? count - self->options.repeat_window : 0; i < count; i++) {
        const int32_t id = history[i];
        MGPT_REQUIRE(id >= 0 && (size_t)id < self->vocabulary, "the history has id %d, but ids run from 0 to %zu",
                     (int)id, self->vocabulary - 1);
        const double logit = logits[id];
        if (!isfinite(logit)) continue;
        self->logits[id] = (float)(logit > 0 ? fmin(logit / penalty, FLT_MAX) : fmax(logit * penalty, -FLT_MAX));
    }
    return MGPT_OK;
}

static mgpt_status find_likeliest(mgpt_sampler *self, int32_t *token) {
    const int32_t infinity = order_of(INFINITY);
    size_t best = 0;
    for (size_t block = 0; block < self->blocks; block++) {
        self->block_orders[block] = order_of(kernels->highest(self->logits + block * BLOCK));
        if (self->block_orders[block] > self->block_orders[best]) best = block;
    }
    const int32_t highest = self->block_orders[best];
    if (highest >= infinity || highest == -infinity) {
        return MGPT_FAIL(MGPT_ERROR_NUMERIC, "no token can be drawn: a logit is NaN or infinite, so the model's "
                                             "weights may have diverged");
    }
    for (*token = (int32_t)(best * BLOCK); order_of(self->logits[*token]) != highest;) ++*token;
    return MGPT_OK;
}

static bool block_reaches(const mgpt_sampler *self, size_t block, uint64_t rank) {
    return rank_of(self->block_orders[block], block * BLOCK) >= rank;
}

/* Weighs the blocks that may hold a token of at least this rank, and gives their sum. */
static double weigh(mgpt_sampler *self, float highest, uint64_t least) {
    const float scale = (float)(1 / fmin(self->options.temperature, 1e30));
    double total = 0;
    for (size_t block = 0; block < self->blocks; block++) {
        if (!block_reaches(self, block, least)) continue;
        const size_t first = block * BLOCK;
        self->block_weights[block] = kernels->weigh(self->logits + first, highest, scale, self->weights + first);
        total += self->block_weights[block];
    }
    return total;
}

/* The index whose weight `*point` falls in, when the weights lie end to end; `*point` becomes its offset there.
 * Rounding can put it past the end, and never gives a weight of 0. */
static size_t locate(const float *weights, size_t count, double *point) {
    size_t index = 0;
    double before = 0, sum = 0;
    for (size_t i = 0; i < count && sum <= *point; i++) {
        if (weights[i] == 0) continue;
        index = i;
        before = sum;
        sum += weights[i];
    }
    *point -= before;
    return index;
}

/* ---- Top-k and top-p ---- */

/* Lists the tokens of at least this rank, by id, and gives their count. */
static size_t gather(mgpt_sampler *self, uint64_t least) {
    size_t count = 0;
    for (size_t block = 0; block < self->blocks; block++) {
        if (!block_reaches(self, block, least)) continue;
        for (size_t id = block * BLOCK; id < (block + 1) * BLOCK; id++) {
            const uint64_t rank = self->candidates[count] = rank_of(order_of(self->logits[id]), id);
            count += rank >= least;
        }
    }
    return count;
}

static double measure(const uint64_t *ranks, size_t count, const float *weights) {
    if (!weights) return (double)count;
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += weights[id_of(ranks[i])];
    return sum;
}

/* Quickselect: the rank at which, going down, the weights first add up to `needed`. With no weights, each is 1. */
static uint64_t select_rank(uint64_t *ranks, size_t count, const float *weights, double needed) {
    while (count > 1) {
        const size_t chosen = (size_t)mgpt_random_below(0, count, count);
        const uint64_t pivot = ranks[chosen];
        ranks[chosen] = ranks[--count];
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            const uint64_t rank = ranks[i];
            ranks[i] = ranks[above];
            ranks[above] = rank;
            above += rank > pivot;
        }
        const double sum = measure(ranks, above, weights);
        if (above > 0 && sum >= needed) {
            count = above;
            continue;
        }
        needed -= sum + measure(&pivot, 1, weights);
        if (needed <= 0 || above == count) return pivot;
        ranks += above;
        count -= above;
    }
    return ranks[0];
}

/* The k highest blocks hold k tokens at least as likely as the best of the k-th. */
static uint64_t last_of_top_k(mgpt_sampler *self) {
    const size_t k = self->options.top_k;
    uint64_t least = 0;
    if (k <= self->blocks) {
        for (size_t block = 0; block < self->blocks; block++) {
            self->candidates[block] = rank_of(self->block_orders[block], block * BLOCK + BLOCK - 1);
        }
        least = select_rank(self->candidates, self->blocks, NULL, (double)k);
    }
    return select_rank(self->candidates, gather(self, least), NULL, (double)k);
}

/* Tokens that each weigh under (1 − p)·total / vocabulary cannot together be needed. */
static uint64_t bound_of_top_p(const mgpt_sampler *self, float highest, double total) {
    const double weight = 0.99 * (1 - self->options.top_p) * total / (double)self->vocabulary;
    const double logit = highest + fmin(self->options.temperature, 1e30) * log(weight);
    return rank_bound(order_of((float)fmax(logit, -FLT_MAX)) - 1);
}

static int32_t draw_from_top(mgpt_sampler *self, float highest, double uniform) {
    const bool has_top_k = self->options.top_k < self->vocabulary;
    const uint64_t least = has_top_k ? last_of_top_k(self) : 0;
    const double total = weigh(self, highest, least);
    uint64_t *candidates = self->candidates;
    size_t count = gather(self, has_top_k ? least : bound_of_top_p(self, highest, total));
    if (self->options.top_p < 1) {
        const double needed = self->options.top_p * (has_top_k ? measure(candidates, count, self->weights) : total);
        count = gather(self, select_rank(candidates, count, self->weights, needed));
    }
    /* The kept weights move to the front, which overwrites none that is still to move: the ids rise. */
    double point = uniform * measure(candidates, count, self->weights);
    for (size_t i = 0; i < count; i++) self->weights[i] = self->weights[id_of(candidates[i])];
    return id_of(candidates[locate(self->weights, count, &point)]);
}

mgpt_status mgpt_sample(mgpt_sampler *sampler, const float *logits, const int32_t *history, size_t count,
                        double uniform, int32_t *token) {
    MGPT_REQUIRE(sampler && logits && token && (history || count == 0), "sampling needs a sampler, logits and a token");
    MGPT_REQUIRE(isfinite(uniform) && uniform >= 0 && uniform < 1, "uniform is %g; it must be in [0, 1)", uniform);
    memcpy(sampler->logits, logits, sampler->vocabulary * sizeof *logits);
    MGPT_TRY(penalize(sampler, logits, history, count));
    MGPT_TRY(find_likeliest(sampler, token));
    if (sampler->options.temperature < GREEDY_BELOW) return MGPT_OK;

    const float highest = sampler->logits[*token];
    if (sampler->options.top_k < sampler->vocabulary || sampler->options.top_p < 1) {
        *token = draw_from_top(sampler, highest, uniform);
        return MGPT_OK;
    }
    double point = uniform * weigh(sampler, highest, 0);
    const size_t first = BLOCK * locate(sampler->block_weights, sampler->blocks, &point);
    *token = (int32_t)(first + locate(sampler->weights + first, BLOCK, &point));
    return MGPT_OK;
}
