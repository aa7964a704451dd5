#include "support/allocator.h"

#include "support/support.h"
#include <stdlib.h>
#include <string.h>

static void *allocate(void *user, size_t bytes) {
    test_heap *heap = user;
    if (++heap->calls == heap->failing_call) return NULL;
    void *memory = aligned_alloc(64, bytes);
    if (!memory) return NULL;
    heap->live_bytes += bytes;
    return memset(memory, 0xFF, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
    test_heap *heap = user;
    heap->live_bytes -= bytes;
    aligned_free(memory);
}

mgpt_allocator test_allocator(test_heap *heap) { return (mgpt_allocator){allocate, release, heap}; }

size_t fail_each_allocation(const mgpt_context_options *options, test_job job, void *user) {
    for (size_t call = 1;; call++) {
        test_heap heap = {0};
        mgpt_context_options counted = options ? *options : (mgpt_context_options){.threads = 1};
        counted.allocator = test_allocator(&heap);
        mgpt_context *context = NULL;
        assert_ok(mgpt_context_create(&counted, &context));
        heap.failing_call = heap.calls + call;
        mgpt_set_error("%s", "");
        const mgpt_status status = job(context, user);
        mgpt_context_destroy(context);

        const bool reached = heap.calls >= heap.failing_call;
        if (status != MGPT_OK && !(reached && status == MGPT_ERROR_MEMORY && *mgpt_last_error()))
            fail_test("with allocation %zu failing: status %d, \"%s\"", call, status, mgpt_last_error());
        if (heap.live_bytes) fail_test("with allocation %zu failing, %zu bytes leaked", call, (size_t)heap.live_bytes);
        if (!reached) return call - 1;
    }
}
