#include "containers.h"

#include <minigpt/tokenizer.h>
#include <string.h>

mgpt_status mgpt_array_reserve(mgpt_context *context, mgpt_array *array, size_t count, size_t size) {
    if (array->items && count <= array->capacity) return MGPT_OK;
    const size_t capacity = count > 2 * array->capacity + 64 ? count : 2 * array->capacity + 64;
    void *items = mgpt_reallocate(context, array->items, capacity, size);
    if (!items) return MGPT_ERROR_MEMORY;
    array->items = items;
    array->capacity = capacity;
    return MGPT_OK;
}

mgpt_status mgpt_array_append(mgpt_context *context, mgpt_array *array, const void *items, size_t count, size_t size) {
    MGPT_TRY(mgpt_array_reserve(context, array, array->count + count, size));
    memcpy((char *)array->items + array->count * size, items, count * size);
    array->count += count;
    return MGPT_OK;
}

mgpt_status mgpt_pair_map_reserve(mgpt_context *context, mgpt_pair_map *map, size_t count) {
    if (map->slots && 2 * count <= map->capacity) return MGPT_OK;
    mgpt_pair_map grown = {.count = map->count, .capacity = 64};
    while (grown.capacity < 2 * count) grown.capacity *= 2;
    grown.slots = mgpt_allocate(context, grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; map->slots && i < map->capacity; i++) {
        if (map->slots[i].key) *mgpt_pair_map_probe(&grown, map->slots[i].key) = map->slots[i];
    }
    mgpt_free(map->slots);
    *map = grown;
    return MGPT_OK;
}

mgpt_status mgpt_pair_map_insert(mgpt_context *context, mgpt_pair_map *map, uint32_t left, uint32_t right,
                                 uint32_t index, mgpt_pair_slot **slot) {
    MGPT_TRY(mgpt_pair_map_reserve(context, map, map->count + 1));
    const uint64_t key = mgpt_pair_key(left, right);
    *slot = mgpt_pair_map_probe(map, key);
    if (!(*slot)->key) {
        **slot = (mgpt_pair_slot){key, index, MGPT_NO_TOKEN};
        map->count++;
    }
    return MGPT_OK;
}
