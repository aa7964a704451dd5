/* The threads of core/os.h, on Windows. */
#include "core/os.h"

#include <math.h>
#include <process.h>
#include <windows.h>

bool mgi_has_threads(void) { return true; }

static unsigned __stdcall thread_main(void *argument) {
    const mgi_thread *thread = argument;
    thread->run(thread->user);
    return 0;
}

bool mgi_thread_start(mgi_thread *thread, void (*run)(void *user), void *user) {
    thread->run = run;
    thread->user = user;
    thread->handle = (HANDLE)_beginthreadex(NULL, 0, thread_main, thread, 0, NULL);
    return thread->handle != NULL;
}

void mgi_thread_join(mgi_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void mgi_yield(void) { SwitchToThread(); }
void mgi_sleep(double seconds) { Sleep((DWORD)ceil(1000 * seconds)); }

void mgi_mutex_init(mgi_mutex *mutex) { InitializeSRWLock((SRWLOCK *)mutex); }
void mgi_mutex_destroy(mgi_mutex *mutex) { (void)mutex; }
void mgi_mutex_lock(mgi_mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
void mgi_mutex_unlock(mgi_mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }

void mgi_condition_init(mgi_condition *condition) { InitializeConditionVariable((CONDITION_VARIABLE *)condition); }
void mgi_condition_destroy(mgi_condition *condition) { (void)condition; }
void mgi_condition_wake_one(mgi_condition *condition) { WakeConditionVariable((CONDITION_VARIABLE *)condition); }
void mgi_condition_wake_all(mgi_condition *condition) { WakeAllConditionVariable((CONDITION_VARIABLE *)condition); }

void mgi_condition_wait(mgi_condition *condition, mgi_mutex *mutex) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void mgi_call_once(mgi_once *flag, void (*run)(void)) {
    BOOL is_first = FALSE;
    InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL);
    if (!is_first) return;
    run();
    InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
}

void mgi_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}
