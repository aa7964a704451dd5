#include "core/array.h"

#include <string.h>

mgpt_status mgi_array_reserve(mgpt_context *context, mgi_array *array, size_t count, size_t size) {
    if (array->items && count <= array->capacity) return MGPT_OK;
    const size_t capacity = count > 2 * array->capacity + 64 ? count : 2 * array->capacity + 64;
    void *items = mgpt_reallocate(context, array->items, capacity, size);
    if (!items) return MGPT_ERROR_MEMORY;
    array->items = items;
    array->capacity = capacity;
    return MGPT_OK;
}

mgpt_status mgi_array_append(mgpt_context *context, mgi_array *array, const void *items, size_t count, size_t size) {
    MGPT_TRY(mgi_array_reserve(context, array, array->count + count, size));
    memcpy((char *)array->items + array->count * size, items, count * size);
    array->count += count;
    return MGPT_OK;
}
