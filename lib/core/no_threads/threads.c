/* The threads of core/os.h, in a build that starts none. The host may still call from several threads of its own, so a
 * mutex must still exclude: it spins. */
#include "core/os.h"

bool mgi_has_threads(void) { return false; }

bool mgi_thread_start(mgi_thread *thread, void (*run)(void *user), void *user) {
    (void)thread, (void)run, (void)user;
    return false;
}

void mgi_thread_join(mgi_thread *thread) { (void)thread; }
void mgi_yield(void) {}

/* Only the MPI library sleeps, and briefly. C11 has no way to do it without threads. */
void mgi_sleep(double seconds) {
    const double end = mgpt_seconds() + seconds;
    while (mgpt_seconds() < end) continue;
}

void mgi_mutex_init(mgi_mutex *mutex) { atomic_init(mutex, false); }
void mgi_mutex_destroy(mgi_mutex *mutex) { (void)mutex; }
void mgi_mutex_unlock(mgi_mutex *mutex) { atomic_store(mutex, false); }

void mgi_mutex_lock(mgi_mutex *mutex) {
    while (atomic_exchange(mutex, true)) continue;
}

void mgi_condition_init(mgi_condition *condition) { (void)condition; }
void mgi_condition_destroy(mgi_condition *condition) { (void)condition; }
void mgi_condition_wake_one(mgi_condition *condition) { (void)condition; }
void mgi_condition_wake_all(mgi_condition *condition) { (void)condition; }

/* A wait may end for no reason, so it is enough to let another thread take the mutex. */
void mgi_condition_wait(mgi_condition *condition, mgi_mutex *mutex) {
    (void)condition;
    mgi_mutex_unlock(mutex);
    mgi_mutex_lock(mutex);
}

void mgi_call_once(mgi_once *flag, void (*run)(void)) {
    mgi_mutex_lock(&flag->lock);
    if (!flag->done) run();
    flag->done = true;
    mgi_mutex_unlock(&flag->lock);
}

void mgi_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}
