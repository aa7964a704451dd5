#include "data/packed.h"

#include "core/sizes.h"

#include <xxhash.h>

mgi_packed mgi_packed_make(mgpt_context *context, uint64_t largest) {
    size_t width = 1;
    while (width < sizeof largest && largest >> (8 * width)) width *= 2;
    return (mgi_packed){.context = context, .width = width};
}

void mgi_packed_free(mgi_packed *array) {
    for (size_t first = 0; first < array->count; first += MGI_PACKED_BLOCK) mgpt_free(mgi_packed_block(array, first));
    mgpt_free(array->blocks.items);
}

static mgpt_status add_block(mgi_packed *array) {
    void *block = mgpt_allocate(array->context, MGI_PACKED_BLOCK, array->width);
    if (!block) return MGPT_ERROR_MEMORY;
    const mgpt_status status = mgi_array_append(array->context, &array->blocks, &block, 1, sizeof block);
    if (status != MGPT_OK) mgpt_free(block);
    return status;
}

static inline void store(void *block, size_t width, size_t at, uint64_t value) {
    switch (width) {
    case 1: ((uint8_t *)block)[at] = (uint8_t)value; break;
    case 2: ((uint16_t *)block)[at] = (uint16_t)value; break;
    case 4: ((uint32_t *)block)[at] = (uint32_t)value; break;
    default: ((uint64_t *)block)[at] = value;
    }
}

void mgi_packed_set(mgi_packed *array, size_t index, uint64_t value) {
    store(mgi_packed_block(array, index), array->width, index % MGI_PACKED_BLOCK, value);
}

mgpt_status mgi_packed_push(mgi_packed *array, uint64_t value) {
    MGPT_REQUIRE(array->width == sizeof value || value >> 8 * array->width == 0,
                 "the corpus has too many tokens to number in %zu bytes", array->width);
    if (array->count % MGI_PACKED_BLOCK == 0) MGPT_TRY(add_block(array));
    mgi_packed_set(array, array->count++, value);
    return MGPT_OK;
}

mgpt_status mgi_packed_push_ids(mgi_packed *array, const int32_t *ids, size_t count) {
    const size_t width = array->width;
    while (count > 0) {
        const size_t at = array->count % MGI_PACKED_BLOCK;
        if (at == 0) MGPT_TRY(add_block(array));
        void *block = mgi_packed_block(array, array->count);
        const size_t fits = size_min(count, MGI_PACKED_BLOCK - at);
        for (size_t index = 0; index < fits; index++) store(block, width, at + index, (uint64_t)ids[index]);
        array->count += fits;
        ids += fits;
        count -= fits;
    }
    return MGPT_OK;
}

uint64_t mgi_packed_hash(const mgi_packed *array, uint64_t seed) {
    for (size_t first = 0; first < array->count; first += MGI_PACKED_BLOCK) {
        const size_t used = size_min(array->count - first, MGI_PACKED_BLOCK);
        seed = XXH3_64bits_withSeed(mgi_packed_block(array, first), used * array->width, seed);
    }
    return seed;
}
