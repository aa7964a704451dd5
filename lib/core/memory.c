/* Memory from the context's allocator, counted against its limit. */
#include "core/context.h"
#include "core/os.h"
#include "core/sizes.h"

#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 64 };

/* Lies ALIGNMENT bytes before each block, so that freeing needs only the address. */
typedef struct header {
    mgpt_context *context;
    size_t total, asked;
} header;

static header *header_of(void *memory) { return (header *)((char *)memory - ALIGNMENT); }

typedef struct amount {
    char text[32];
} amount;

static amount describe(size_t bytes) {
    amount result = {"an overflowing amount"};
    if (bytes < 10000000) {
        snprintf(result.text, sizeof result.text, "%zu bytes", bytes);
    } else if (bytes < SIZE_MAX) {
        snprintf(result.text, sizeof result.text, "%zu MB", size_divide_up(bytes, 1000000));
    }
    return result;
}

static mgpt_status check_room(const mgpt_context *context, size_t used, size_t bytes, const char *purpose) {
    const size_t limit = context->options.memory_limit;
    if (bytes < SIZE_MAX && size_add(used, bytes) <= limit) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_MEMORY, "%s needs %s of memory, but the limit is %s, with %s in use", purpose,
                     describe(bytes).text, describe(limit).text, describe(used).text);
}

mgpt_status mgpt_check_memory(const mgpt_context *context, size_t bytes, const char *purpose) {
    return check_room(context, context->memory_used, bytes, purpose);
}

void *mgpt_allocate(mgpt_context *context, size_t count, size_t size) {
    const size_t asked = size_multiply(count, size), total = size_add(size_round_up(asked, ALIGNMENT), ALIGNMENT);
    size_t used = context->memory_used;
    do {
        if (check_room(context, used, total, "the job") != MGPT_OK) return NULL;
    } while (!atomic_compare_exchange_weak(&context->memory_used, &used, used + total));

    const mgpt_allocator *allocator = &context->options.allocator;
    char *block = allocator->allocate(allocator->user, total);
    if (!block) {
        context->memory_used -= total;
        mgpt_set_error("out of memory: the allocator refused %s", describe(total).text);
        return NULL;
    }
    size_t peak = context->memory_peak;
    while (peak < used + total && !atomic_compare_exchange_weak(&context->memory_peak, &peak, used + total)) continue;

    if (allocator->allocate != mgi_os_allocate) memset(block, 0, total);
    *(header *)block = (header){context, total, asked};
    return block + ALIGNMENT;
}

void *mgpt_reallocate(mgpt_context *context, void *memory, size_t count, size_t size) {
    void *moved = mgpt_allocate(context, count, size);
    if (moved && memory) {
        memcpy(moved, memory, size_min(header_of(memory)->asked, count * size));
        mgpt_free(memory);
    }
    return moved;
}

void mgpt_free(void *memory) {
    if (!memory) return;
    const header block = *header_of(memory);
    const mgpt_allocator *allocator = &block.context->options.allocator;
    allocator->release(allocator->user, header_of(memory), block.total);
    block.context->memory_used -= block.total;
}
