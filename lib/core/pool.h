/* The context's threads. */
#ifndef MINIGPT_CORE_POOL_H
#define MINIGPT_CORE_POOL_H

#include <minigpt/context.h>

typedef struct mgi_pool mgi_pool;

/* `member` is 0 on the caller's thread, and from 1 on the pool's own. */
typedef void (*mgi_pool_task)(void *user, size_t index, size_t member);

/* `threads` counts the caller. The others start when they are first needed. */
mgpt_status mgi_pool_create(mgpt_context *context, size_t threads, mgi_pool **pool);
void mgi_pool_destroy(mgi_pool *pool);

/* Runs tasks 0 to `count` − 1 and waits. If the pool is at work already, the caller runs them all. */
void mgi_pool_run(mgi_pool *pool, size_t count, mgi_pool_task task, void *user);

#endif
