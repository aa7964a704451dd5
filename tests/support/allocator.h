/* An allocator that counts, and fails when told to. */
#ifndef MINIGPT_TESTS_ALLOCATOR_H
#define MINIGPT_TESTS_ALLOCATOR_H

#include <minigpt/context.h>
#include <stdatomic.h>

typedef struct test_heap {
    atomic_size_t calls, live_bytes;
    atomic_size_t failing_call; /* The call, counted from 1, that gives NULL. 0: none. */
} test_heap;

/* Its memory is filled with a pattern, so that code which forgets to zero it is seen. */
mgpt_allocator test_allocator(test_heap *heap);

/* Makes what it needs from `context`, and destroys it all before it returns. */
typedef mgpt_status (*test_job)(mgpt_context *context, void *user);

/* Runs `job` in a new context again and again, failing its first allocation, then its second, until none is left to
 * fail. Each run must end in MGPT_ERROR_MEMORY, or survive, with nothing leaked. `options` may be NULL: one thread.
 * Returns the number of allocations that the job makes. */
size_t fail_each_allocation(const mgpt_context_options *options, test_job job, void *user);

#endif
