#include "data/packed.h"

#include <xxhash.h>

mgi_packed mgi_packed_make(mgpt_context *context, uint64_t largest) {
    size_t width = 1;
    while (width < sizeof largest && largest >> (8 * width)) width *= 2;
    return (mgi_packed){.context = context, .width = width};
}

void mgi_packed_free(mgi_packed *array) {
    for (size_t first = 0; first < array->count; first += MGI_PACKED_BLOCK) {
        mgpt_free(array->blocks[first / MGI_PACKED_BLOCK]);
    }
    mgpt_free(array->blocks);
}

static mgpt_status add_block(mgi_packed *array) {
    const size_t used = array->count / MGI_PACKED_BLOCK;
    /* The list of blocks is full whenever its length is a power of two. */
    if ((used & (used - 1)) == 0) {
        void **blocks = mgpt_reallocate(array->context, array->blocks, used ? 2 * used : 1, sizeof *blocks);
        if (!blocks) return MGPT_ERROR_MEMORY;
        array->blocks = blocks;
    }
    array->blocks[used] = mgpt_allocate(array->context, MGI_PACKED_BLOCK, array->width);
    return array->blocks[used] ? MGPT_OK : MGPT_ERROR_MEMORY;
}

static inline void store(void *block, size_t width, size_t at, uint64_t value) {
    switch (width) {
    case 1: ((uint8_t *)block)[at] = (uint8_t)value; break;
    case 2: ((uint16_t *)block)[at] = (uint16_t)value; break;
    case 4: ((uint32_t *)block)[at] = (uint32_t)value; break;
    default: ((uint64_t *)block)[at] = value;
    }
}

mgpt_status mgi_packed_push(mgi_packed *array, uint64_t value) {
    const size_t at = array->count % MGI_PACKED_BLOCK;
    if (at == 0) MGPT_TRY(add_block(array));
    store(array->blocks[array->count++ / MGI_PACKED_BLOCK], array->width, at, value);
    return MGPT_OK;
}

mgpt_status mgi_packed_push_ids(mgi_packed *array, const int32_t *ids, size_t count) {
    const size_t width = array->width;
    while (count > 0) {
        const size_t at = array->count % MGI_PACKED_BLOCK;
        if (at == 0) MGPT_TRY(add_block(array));
        void *block = array->blocks[array->count / MGI_PACKED_BLOCK];
        const size_t fits = count < MGI_PACKED_BLOCK - at ? count : MGI_PACKED_BLOCK - at;
        for (size_t index = 0; index < fits; index++) store(block, width, at + index, (uint64_t)ids[index]);
        array->count += fits;
        ids += fits;
        count -= fits;
    }
    return MGPT_OK;
}

uint64_t mgi_packed_hash(const mgi_packed *array, uint64_t seed) {
    for (size_t first = 0; first < array->count; first += MGI_PACKED_BLOCK) {
        const size_t used = array->count - first < MGI_PACKED_BLOCK ? array->count - first : MGI_PACKED_BLOCK;
        seed = XXH3_64bits_withSeed(array->blocks[first / MGI_PACKED_BLOCK], used * array->width, seed);
    }
    return seed;
}
