/* The types of the threads of core/os.h, on Windows. Include that header and not this one.
 * Each pointer stands for one of the system's types, so that windows.h and its macros stay out of the library. */
#ifndef MINIGPT_CORE_WINDOWS_THREAD_TYPES_H
#define MINIGPT_CORE_WINDOWS_THREAD_TYPES_H

typedef struct mgi_thread {
    void *handle;            /* The system's thread. */
    void (*run)(void *user); /* The function that it runs. */
    void *user;              /* That function's argument. */
} mgi_thread;

typedef void *mgi_mutex;     /* An SRWLOCK. */
typedef void *mgi_condition; /* A CONDITION_VARIABLE. */
typedef void *mgi_once;      /* An INIT_ONCE. */

#define MGI_MUTEX_INIT NULL
#define MGI_ONCE_INIT NULL

#endif
