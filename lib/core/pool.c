/* Each member is dealt the same run of tasks every time, so that its data stays in its cache. One that finishes takes
 * what the others have not begun: nobody waits for a thread that is asleep, or whose core is busy. */
#include "core/pool.h"

#include "core/os.h"
#include "core/sizes.h"

#include <stdalign.h>
#include <stdatomic.h>

/* A thread with nothing to do spins for some microseconds, yields for about a millisecond, and then sleeps. */
enum { SPINS = 400, YIELDS = 2000, CACHE_LINE = 64 };

typedef struct member {
    alignas(CACHE_LINE) atomic_size_t left; /* The fields below are read only by a thread that has taken a task. */
    size_t end;
    mgi_pool_task task;
    void *user;
    mgi_pool *pool;
    mgi_thread thread;
} member;

struct mgi_pool {
    size_t size, started;
    unsigned forks;
    mgi_mutex lock;
    mgi_condition wake;
    atomic_flag busy;
    alignas(CACHE_LINE) atomic_size_t sleepers;
    atomic_bool stopping;
    alignas(CACHE_LINE) atomic_size_t unfinished;
    member members[];
};

static atomic_uint forks;

static void count_fork(void) { forks++; }
static void watch_forks(void) { mgi_on_fork(NULL, NULL, count_fork); }

static void reset(mgi_pool *pool) {
    pool->forks = forks;
    pool->started = 1;
    pool->sleepers = 0;
    mgi_mutex_init(&pool->lock);
    mgi_condition_init(&pool->wake);
}

static void wait_a_little(size_t attempt) {
    if (attempt >= SPINS) {
        mgi_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Runs the tasks of member `self`, and then any that are left of the others'. */
static void work(mgi_pool *pool, size_t self) {
    for (size_t turn = 0; turn < pool->size; turn++) {
        member *owner = &pool->members[(self + turn) % pool->size];
        size_t left = owner->left, finished = 0;
        while (left > 0) {
            if (!atomic_compare_exchange_weak(&owner->left, &left, left - 1)) continue;
            owner->task(owner->user, owner->end - left, self);
            finished++;
            left--;
        }
        if (finished) pool->unfinished -= finished;
    }
}

static void serve(void *argument) {
    member *self = argument;
    mgi_pool *pool = self->pool;
    for (size_t attempt = 0; !pool->stopping; attempt++) {
        if (self->left > 0) {
            work(pool, (size_t)(self - pool->members));
            attempt = 0;
        } else if (attempt < SPINS + YIELDS) {
            wait_a_little(attempt);
        } else {
            mgi_mutex_lock(&pool->lock);
            pool->sleepers++;
            if (self->left == 0 && !pool->stopping) mgi_condition_wait(&pool->wake, &pool->lock);
            pool->sleepers--;
            mgi_mutex_unlock(&pool->lock);
            attempt = 0;
        }
    }
}

static void wake_all(mgi_pool *pool) {
    mgi_mutex_lock(&pool->lock);
    mgi_condition_wake_all(&pool->wake);
    mgi_mutex_unlock(&pool->lock);
}

/* If a thread cannot start, the others do its share. */
static void start_threads(mgi_pool *pool, size_t wanted) {
    for (; pool->started < wanted; pool->started++) {
        member *next = &pool->members[pool->started];
        next->pool = pool;
        if (!mgi_thread_start(&next->thread, serve, next)) break;
    }
}

void mgi_pool_run(mgi_pool *pool, size_t count, mgi_pool_task task, void *user) {
    const size_t team = size_min(count, pool->size);
    if (team <= 1 || atomic_flag_test_and_set(&pool->busy)) {
        for (size_t index = 0; index < count; index++) task(user, index, 0);
        return;
    }
    if (pool->forks != forks) reset(pool); /* A child process has none of its parent's threads. */
    if (pool->started < team) start_threads(pool, team);

    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    for (size_t index = team; index-- > 0;) {
        member *next = &pool->members[index];
        next->task = task;
        next->user = user;
        next->end = size_share(count, team, index + 1);
        /* A wake-up that this misses loses no task: the caller takes it. */
        atomic_store_explicit(&next->left, next->end - size_share(count, team, index), memory_order_release);
    }
    if (pool->sleepers > 0) wake_all(pool);
    work(pool, 0);
    for (size_t attempt = 0; pool->unfinished > 0; attempt++) wait_a_little(attempt);
    atomic_flag_clear_explicit(&pool->busy, memory_order_release);
}

mgpt_status mgi_pool_create(mgpt_context *context, size_t threads, mgi_pool **pool) {
    static mgi_once once = MGI_ONCE_INIT;
    mgi_call_once(&once, watch_forks);
    mgi_pool *self = mgpt_allocate(context, 1, sizeof *self + threads * sizeof(member));
    if (!self) return MGPT_ERROR_MEMORY;
    self->size = threads;
    atomic_flag_clear(&self->busy);
    reset(self);
    *pool = self;
    return MGPT_OK;
}

void mgi_pool_destroy(mgi_pool *pool) {
    if (!pool) return;
    if (pool->forks != forks) reset(pool);
    pool->stopping = true;
    wake_all(pool);
    for (size_t index = 1; index < pool->started; index++) mgi_thread_join(&pool->members[index].thread);
    mgi_condition_destroy(&pool->wake);
    mgi_mutex_destroy(&pool->lock);
    mgpt_free(pool);
}
