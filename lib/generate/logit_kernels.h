/* Compiles the kernels of logit_blocks.h into the table that the including file names as LOGIT_KERNELS. */
#include "core/vec.h"
#include "generate/logit_blocks.h"

#include <math.h>

/* A weight below exp(NEGLIGIBLE) becomes 0, which keeps slow denormal numbers out of the sums. */
static const float NEGLIGIBLE = -69;

static float highest_of_block(const float *logits) {
    vec highest = splat(-INFINITY), nans = {0};
    for (size_t at = 0; at < MGI_LOGIT_BLOCK; at += LANES) {
        const vec x = load(logits + at, LANES);
        highest = at_least(highest, x);
        nans += pick(x >= -INFINITY, splat(0), splat(1));
    }
    return vec_sum(nans) > 0 ? NAN : vec_largest(highest);
}

static float weigh_block(const float *logits, float highest, float scale, float *weights) {
    vec sum = {0};
    for (size_t at = 0; at < MGI_LOGIT_BLOCK; at += LANES) {
        const vec x = (load(logits + at, LANES) - highest) * scale;
        const vec weight = pick(x > NEGLIGIBLE, vec_exp(at_least(x, splat(NEGLIGIBLE))), splat(0));
        store(weights + at, weight, LANES);
        sum += weight;
    }
    return vec_sum(sum);
}

const mgi_logit_kernels LOGIT_KERNELS = {highest_of_block, weigh_block};
