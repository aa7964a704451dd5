/* Arithmetic on sizes. What overflows becomes SIZE_MAX, which no allocation or limit accepts. */
#ifndef MINIGPT_CORE_SIZES_H
#define MINIGPT_CORE_SIZES_H

#include <minigpt/status.h>

static inline size_t size_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }

static inline size_t size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }
static inline size_t size_round_up(size_t a, size_t unit) { return size_multiply(size_divide_up(a, unit), unit); }

/* The size of the first of the fewest parts, of at most `most` items and all about equal, that hold `count` above 0. */
static inline size_t size_even_part(size_t count, size_t most) {
    return size_divide_up(count, size_divide_up(count, most));
}

/* Where share `index` starts, when `count` items are dealt out in `shares` runs that differ by at most one. */
static inline size_t size_share(size_t count, size_t shares, size_t index) {
    return index * (count / shares) + size_min(index, count % shares);
}

#endif
