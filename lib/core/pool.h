/* The context's threads. */
#ifndef MINIGPT_CORE_POOL_H
#define MINIGPT_CORE_POOL_H

#include <minigpt/context.h>

typedef struct mgpt_pool mgpt_pool;

/* `member` is 0 on the caller's thread, and from 1 on the pool's own. */
typedef void (*mgpt_pool_task)(void *user, size_t index, size_t member);

/* `threads` counts the caller. The others start when they are first needed. */
mgpt_status mgpt_pool_create(mgpt_context *context, size_t threads, mgpt_pool **pool);
void mgpt_pool_destroy(mgpt_pool *pool);

/* Runs tasks 0 to `count` − 1 and waits. If the pool is at work already, the caller runs them all. */
void mgpt_pool_run(mgpt_pool *pool, size_t count, mgpt_pool_task task, void *user);

#endif
