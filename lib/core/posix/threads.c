/* The threads of core/os.h, on POSIX threads. */
#include "core/os.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

bool mgi_has_threads(void) { return true; }

static void *thread_main(void *argument) {
    const mgi_thread *thread = argument;
    thread->run(thread->user);
    return NULL;
}

/* A thread inherits its creator's signal mask, so blocking all for a moment leaves the host's signals to the host. */
bool mgi_thread_start(mgi_thread *thread, void (*run)(void *user), void *user) {
    thread->run = run;
    thread->user = user;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&thread->handle, NULL, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void mgi_thread_join(mgi_thread *thread) { pthread_join(thread->handle, NULL); }
void mgi_yield(void) { sched_yield(); }

void mgi_sleep(double seconds) {
    const time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){.tv_sec = whole, .tv_nsec = (long)(1e9 * (seconds - (double)whole))}, NULL);
}

void mgi_mutex_init(mgi_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
void mgi_mutex_destroy(mgi_mutex *mutex) { pthread_mutex_destroy(mutex); }
void mgi_mutex_lock(mgi_mutex *mutex) { pthread_mutex_lock(mutex); }
void mgi_mutex_unlock(mgi_mutex *mutex) { pthread_mutex_unlock(mutex); }

void mgi_condition_init(mgi_condition *condition) { pthread_cond_init(condition, NULL); }
void mgi_condition_destroy(mgi_condition *condition) { pthread_cond_destroy(condition); }
void mgi_condition_wait(mgi_condition *condition, mgi_mutex *mutex) { pthread_cond_wait(condition, mutex); }
void mgi_condition_wake_one(mgi_condition *condition) { pthread_cond_signal(condition); }
void mgi_condition_wake_all(mgi_condition *condition) { pthread_cond_broadcast(condition); }

void mgi_call_once(mgi_once *flag, void (*run)(void)) { pthread_once(flag, run); }

void mgi_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}
