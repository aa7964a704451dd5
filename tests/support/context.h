/* Set-up and tear-down for a group of tests whose state is a context with one thread. */
#ifndef MINIGPT_TESTS_CONTEXT_H
#define MINIGPT_TESTS_CONTEXT_H

#include <minigpt/context.h>

static inline int create_context(void **state) {
    mgpt_context *context = NULL;
    const mgpt_status status = mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context);
    *state = context;
    return status != MGPT_OK;
}

static inline int destroy_context(void **state) {
    mgpt_context_destroy(*state);
    return 0;
}

#endif
