/* The arithmetic on single elements, written once for every device. It is both C and OpenCL C.
 *
 * Whoever includes it has defined `real`; `vec` and `uvec`, which hold one or several reals and 32-bit unsigned
 * integers; FORMULA, which qualifies a function; the MGPT_ activations and losses; and, on each element of a `vec`:
 * splat(value), pick(comparison, if_true, if_false), at_least(x, low) and at_most(x, high), which both keep a NaN,
 * vec_exp, vec_log1p, vec_sqrt and vec_from_bits, which converts a `uvec` below 2^24. */
#ifndef MINIGPT_CORE_FORMULAS_H
#define MINIGPT_CORE_FORMULAS_H

FORMULA vec sigmoid(vec x) { return 1 / (1 + vec_exp(-x)); }

/* Beyond ±limit the curves below are flat or straight, and larger values would only make 0·∞. */
FORMULA vec held_within(vec x, real limit) { return at_most(at_least(x, splat(-limit)), splat(limit)); }

/* GELU(x) = x·(1 + tanh u) / 2 = x·sigmoid(2u), with 2u = GELU_LINEAR·x + GELU_CUBIC·x³. */
#define GELU_LINEAR ((real)1.5957691216057308)
#define GELU_CUBIC ((real)0.07135481627260025)

FORMULA vec gelu_gate(vec x) { return sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x)); }

FORMULA vec gelu_slope(vec x) {
    const vec near = held_within(x, 20), gate = gelu_gate(near);
    return gate + near * gate * (1 - gate) * (GELU_LINEAR + 3 * GELU_CUBIC * near * near);
}

/* Φ(x), the normal distribution function, to within 1e-7 (Abramowitz and Stegun, 7.1.26). */
FORMULA vec normal_cdf(vec x) {
    const vec t = 1 / (1 + (real)0.23164189 * at_least(x, -x));
    const vec higher = (real)1.421413741 + t * ((real)-1.453152027 + t * (real)1.061405429);
    const vec tail = t * ((real)0.254829592 + t * ((real)-0.284496736 + t * higher)) * vec_exp(-x * x / 2) / 2;
    return pick(x > (real)0, 1 - tail, tail);
}

/* (x·Φ(x))′ = Φ(x) + x·exp(−x²/2) / √(2π) */
FORMULA vec exact_gelu_slope(vec x) {
    const vec near = held_within(x, 20);
    return normal_cdf(near) + near * vec_exp(-near * near / 2) * (real)0.3989422804014327;
}

FORMULA vec swish_slope(vec x) {
    const vec near = held_within(x, 1000), gate = sigmoid(near);
    return gate + near * gate * (1 - gate);
}

FORMULA vec hyperbolic_tangent(vec x) {
    const vec series = x - x * x * x * ((real)(1.0 / 3) - (real)(2.0 / 15) * x * x); /* Where 2σ − 1 would cancel. */
    return pick(x * x < (real)1e-4, series, 2 * sigmoid(2 * x) - 1);
}

FORMULA bool is_gated(int f) { return f == MGPT_SWIGLU || f == MGPT_GEGLU; }

/* f(x). For a gated activation, that of the gate. */
FORMULA vec activation_value(int f, vec x) {
    if (f == MGPT_TANH) return hyperbolic_tangent(x);
    if (f == MGPT_SIGMOID) return sigmoid(x);
    if (f == MGPT_RELU) return at_least(x, splat(0));
    if (f == MGPT_RELU_SQUARED) return at_least(x, splat(0)) * at_least(x, splat(0));
    if (f == MGPT_GELU || f == MGPT_GEGLU) return at_least(x, splat(-20)) * gelu_gate(x);
    if (f == MGPT_GELU_ERF) return at_least(x, splat(-20)) * normal_cdf(held_within(x, 20));
    if (f == MGPT_SWISH || f == MGPT_SWIGLU) return at_least(x, splat(-1000)) * sigmoid(x);
    return x;
}

/* f′(x) */
FORMULA vec activation_slope(int f, vec x) {
    if (f == MGPT_TANH) return 4 * sigmoid(2 * x) * (1 - sigmoid(2 * x)); /* 1 − tanh² */
    if (f == MGPT_SIGMOID) return sigmoid(x) * (1 - sigmoid(x));
    if (f == MGPT_RELU) return pick(x > (real)0, splat(1), splat(0));
    if (f == MGPT_RELU_SQUARED) return 2 * at_least(x, splat(0));
    if (f == MGPT_GELU || f == MGPT_GEGLU) return gelu_slope(x);
    if (f == MGPT_GELU_ERF) return exact_gelu_slope(x);
    if (f == MGPT_SWISH || f == MGPT_SWIGLU) return swish_slope(x);
    return splat(1);
}

/* The losses that have a real target for each output. */
FORMULA vec loss_value(int loss, vec y, vec target) {
    if (loss == MGPT_MSE) return (y - target) * (y - target);
    if (loss == MGPT_MAE) return at_least(y - target, target - y);
    return at_least(y, splat(0)) - y * target + vec_log1p(vec_exp(at_most(y, -y)));
}

FORMULA vec loss_slope(int loss, vec y, vec target) {
    if (loss == MGPT_MSE) return 2 * (y - target);
    if (loss == MGPT_MAE) return pick(y > target, splat(1), pick(y < target, splat(-1), splat(0)));
    return sigmoid(y) - target;
}

FORMULA uvec scramble(uvec x) {
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;
    return x ^ (x >> 16);
}

/* `row_key` is the low 32 bits of mgpt_random(noise.key, noise.first_row + row). */
FORMULA vec dropped(vec x, unsigned row_key, uvec column, real probability) {
    const vec draw = vec_from_bits(scramble(row_key + column * 0x9E3779B9U) >> 8);
    return pick(draw < probability * 16777216, splat(0), x * (1 / (1 - probability)));
}

/* The members of mgpt_adam_update; rest1 is 1 − beta1 and rest2 is 1 − beta2, taken before rounding. */
typedef struct adam_rule {
    real gradient_scale, rest1, rest2, epsilon, rate, keep;
} adam_rule;

FORMULA vec adam_step(adam_rule rule, vec weight, vec gradient, vec *mean, vec *square) {
    const vec g = rule.gradient_scale * gradient;
    *mean += rule.rest1 * (g - *mean);
    *square += rule.rest2 * (g * g - *square);
    return rule.keep * weight - rule.rate * *mean / (vec_sqrt(*square) + rule.epsilon);
}

#endif
