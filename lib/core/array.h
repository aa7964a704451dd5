/* The growing array. Zeroed, it is empty. */
#ifndef MINIGPT_CORE_ARRAY_H
#define MINIGPT_CORE_ARRAY_H

#include <minigpt/context.h>

typedef struct mgi_array {
    void *items;     /* The elements, which move when the array grows. Free them with mgpt_free. */
    size_t count;    /* The number of elements in use. */
    size_t capacity; /* The number of elements that there is room for. */
} mgi_array;

/* Makes room for `count` items of `size` bytes in all, at least doubling the array when it grows. */
mgpt_status mgi_array_reserve(mgpt_context *context, mgi_array *array, size_t count, size_t size);
mgpt_status mgi_array_append(mgpt_context *context, mgi_array *array, const void *items, size_t count, size_t size);

#endif
