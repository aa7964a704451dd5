/* A growing array of unsigned numbers, each in as few bytes as the largest needs. It grows a block at a time, so
 * nothing is ever copied and at most one block is spare. */
#ifndef MINIGPT_DATA_PACKED_H
#define MINIGPT_DATA_PACKED_H

#include "core/array.h"

enum { MGI_PACKED_BLOCK = 1 << 16 };

typedef struct mgi_packed {
    mgpt_context *context;
    mgi_array blocks; /* Pointers to blocks of MGI_PACKED_BLOCK numbers. */
    size_t count;
    size_t width; /* Bytes in a number: 1, 2, 4 or 8. */
} mgi_packed;

/* An empty array for numbers up to `largest`. */
mgi_packed mgi_packed_make(mgpt_context *context, uint64_t largest);
void mgi_packed_free(mgi_packed *array);

mgpt_status mgi_packed_push(mgi_packed *array, uint64_t value);
mgpt_status mgi_packed_push_ids(mgi_packed *array, const int32_t *ids, size_t count);

/* Replaces a number that has been pushed. */
void mgi_packed_set(mgi_packed *array, size_t index, uint64_t value);

uint64_t mgi_packed_hash(const mgi_packed *array, uint64_t seed);

static inline void *mgi_packed_block(const mgi_packed *array, size_t index) {
    return ((void **)array->blocks.items)[index / MGI_PACKED_BLOCK];
}

static inline size_t mgi_packed_at(const mgi_packed *array, size_t index) {
    const void *block = mgi_packed_block(array, index);
    const size_t at = index % MGI_PACKED_BLOCK;
    switch (array->width) {
    case 1: return ((const uint8_t *)block)[at];
    case 2: return ((const uint16_t *)block)[at];
    case 4: return ((const uint32_t *)block)[at];
    default: return (size_t)((const uint64_t *)block)[at];
    }
}

#endif
