/* Random numbers from a counter: a value depends on its key and index alone, never on threads, ranks or the device. */
#ifndef MINIGPT_RANDOM_H
#define MINIGPT_RANDOM_H

#include <minigpt/status.h>

MGPT_BEGIN_DECLS

/** 64 random bits. Use the result as a key to split a stream: `mgpt_random(mgpt_random(seed, step), row)`. */
MGPT_API uint64_t mgpt_random(uint64_t key, uint64_t index);

/** Uniform over 0 to `limit` − 1, for a `limit` above 0. */
MGPT_API uint64_t mgpt_random_below(uint64_t key, uint64_t index, uint64_t limit);

/** Uniform over [0, 1). */
MGPT_API double mgpt_random_uniform(uint64_t key, uint64_t index);

/** Normal, with mean 0 and deviation 1. */
MGPT_API double mgpt_random_normal(uint64_t key, uint64_t index);

MGPT_END_DECLS

#endif
