/* The types of the threads of core/os.h, on POSIX threads. Include that header and not this one. */
#ifndef MINIGPT_CORE_POSIX_THREAD_TYPES_H
#define MINIGPT_CORE_POSIX_THREAD_TYPES_H

#include <pthread.h>

typedef struct mgi_thread {
    pthread_t handle;        /* The system's thread. */
    void (*run)(void *user); /* The function that it runs. */
    void *user;              /* That function's argument. */
} mgi_thread;

typedef pthread_mutex_t mgi_mutex;
typedef pthread_cond_t mgi_condition;
typedef pthread_once_t mgi_once;

#define MGI_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define MGI_ONCE_INIT PTHREAD_ONCE_INIT

#endif
