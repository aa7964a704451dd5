#include <minigpt/random.h>

#include "core/splitmix.h"

#include <math.h>

uint64_t mgpt_random(uint64_t key, uint64_t index) { return splitmix(key, index); }

uint64_t mgpt_random_below(uint64_t key, uint64_t index, uint64_t limit) {
    return limit ? mgpt_random(key, index) % limit : 0;
}

double mgpt_random_uniform(uint64_t key, uint64_t index) { return (double)(mgpt_random(key, index) >> 11) * 0x1p-53; }

/* Box and Muller's transform, of the two halves of one draw. */
double mgpt_random_normal(uint64_t key, uint64_t index) {
    const uint64_t bits = mgpt_random(key, index);
    const double radius = sqrt(-2 * log(((double)(bits >> 32) + 0.5) * 0x1p-32));
    return radius * cos(6.283185307179586 * ((double)(uint32_t)bits + 0.5) * 0x1p-32);
}
