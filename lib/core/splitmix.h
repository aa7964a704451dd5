/* SplitMix64 as a counter, so that every device draws the same numbers. It is both C and OpenCL C.
 * Whoever includes it has defined uint64_t. */
#ifndef MINIGPT_CORE_SPLITMIX_H
#define MINIGPT_CORE_SPLITMIX_H

static inline uint64_t splitmix_finish(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
    return x ^ (x >> 31);
}

static inline uint64_t splitmix(uint64_t key, uint64_t index) {
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    return splitmix_finish(splitmix_finish(key + golden) + (index + 1) * golden);
}

#endif
