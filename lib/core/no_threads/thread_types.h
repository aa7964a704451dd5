/* The types of the threads of core/os.h, in a build that has none. Include that header and not this one. */
#ifndef MINIGPT_CORE_NO_THREADS_THREAD_TYPES_H
#define MINIGPT_CORE_NO_THREADS_THREAD_TYPES_H

#include <stdatomic.h>
#include <stdbool.h>

typedef char mgi_thread;
typedef char mgi_condition;
typedef atomic_bool mgi_mutex;

typedef struct mgi_once {
    mgi_mutex lock; /* Held while the function runs. */
    bool done;      /* Whether it has run. */
} mgi_once;

#define MGI_MUTEX_INIT false
#define MGI_ONCE_INIT                                                                                                  \
    { MGI_MUTEX_INIT, false }

#endif
