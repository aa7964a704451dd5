#include "tokenizer/containers.h"

#include <minigpt/tokenizer.h>
#include <string.h>

mgpt_status mgi_pair_map_reserve(mgpt_context *context, mgi_pair_map *map, size_t count) {
    if (map->slots && 2 * count <= map->capacity) return MGPT_OK;
    mgi_pair_map grown = {.count = map->count, .capacity = 64};
    while (grown.capacity < 2 * count) grown.capacity *= 2;
    grown.slots = mgpt_allocate(context, grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; map->slots && i < map->capacity; i++) {
        if (map->slots[i].key) *mgi_pair_map_probe(&grown, map->slots[i].key) = map->slots[i];
    }
    mgpt_free(map->slots);
    *map = grown;
    return MGPT_OK;
}

mgpt_status mgi_pair_map_insert(mgpt_context *context, mgi_pair_map *map, uint32_t left, uint32_t right, uint32_t index,
                                mgi_pair_slot **slot) {
    MGPT_TRY(mgi_pair_map_reserve(context, map, map->count + 1));
    const uint64_t key = mgi_pair_key(left, right);
    *slot = mgi_pair_map_probe(map, key);
    if (!(*slot)->key) {
        **slot = (mgi_pair_slot){key, index, MGPT_NO_TOKEN};
        map->count++;
    }
    return MGPT_OK;
}
