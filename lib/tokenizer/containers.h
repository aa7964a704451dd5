/* The containers that tokenizers need: a map from pairs, and a heap. Zeroed, each is empty. */
#ifndef MINIGPT_TOKENIZER_CONTAINERS_H
#define MINIGPT_TOKENIZER_CONTAINERS_H

#include "core/array.h"

typedef struct mgi_pair_slot {
    uint64_t key; /* 0 in an empty slot. */
    uint32_t index;
    int32_t id;
} mgi_pair_slot;

/* From two numbers below 2³¹ to an index and an id. Free `slots` with mgpt_free. */
typedef struct mgi_pair_map {
    mgi_pair_slot *slots;
    size_t count, capacity; /* The capacity is a power of two. */
} mgi_pair_map;

mgpt_status mgi_pair_map_reserve(mgpt_context *context, mgi_pair_map *map, size_t count);

/* Gives the slot of a pair, which holds `index` and MGPT_NO_TOKEN if it is new. It moves at the next insertion. */
mgpt_status mgi_pair_map_insert(mgpt_context *context, mgi_pair_map *map, uint32_t left, uint32_t right, uint32_t index,
                                mgi_pair_slot **slot);

static inline uint64_t mgi_pair_key(uint32_t left, uint32_t right) { return ((uint64_t)left + 1) << 32 | right; }

/* The slot that holds `key`, or the empty one where it belongs. */
static inline mgi_pair_slot *mgi_pair_map_probe(const mgi_pair_map *map, uint64_t key) {
    size_t at = (size_t)((key ^ key >> 19) * 0x9E3779B97F4A7C15U >> 32) & (map->capacity - 1);
    while (map->slots[at].key && map->slots[at].key != key) at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static inline const mgi_pair_slot *mgi_pair_map_find(const mgi_pair_map *map, uint32_t left, uint32_t right) {
    if (!map->count) return NULL;
    const mgi_pair_slot *slot = mgi_pair_map_probe(map, mgi_pair_key(left, right));
    return slot->key ? slot : NULL;
}

/* A heap is an array of uint64_t with the least first. The caller reserves room before it pushes. */
static inline void mgi_heap_push(mgi_array *heap, uint64_t key) {
    uint64_t *keys = heap->items;
    size_t at = heap->count++;
    for (; at > 0 && keys[(at - 1) / 2] > key; at = (at - 1) / 2) keys[at] = keys[(at - 1) / 2];
    keys[at] = key;
}

static inline uint64_t mgi_heap_pop(mgi_array *heap) {
    uint64_t *keys = heap->items;
    const size_t count = --heap->count;
    const uint64_t least = keys[0], last = keys[count];
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += keys[child + 1] < keys[child]; /* At worst that is `last`, which ends the loop. */
        if (keys[child] >= last) break;
        keys[at] = keys[child];
    }
    keys[at] = last;
    return least;
}

#endif
