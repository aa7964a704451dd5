/* Everything that depends on the operating system, other than POSIX threads. */
#ifndef MINIGPT_CORE_OS_H
#define MINIGPT_CORE_OS_H

#include <minigpt/status.h>

/* The cores and the bytes of memory that this process may use. */
size_t mgpt_os_cores(void);
size_t mgpt_os_memory(void);

/* The default allocator. Its memory is aligned to 64 bytes and zeroed; pages of a large block cost nothing until used.
 */
void *mgpt_os_allocate(void *user, size_t bytes);
void mgpt_os_release(void *user, void *memory, size_t bytes);

/* A function of a library that the process has already loaded, or NULL. */
typedef void (*mgpt_os_function)(void);
mgpt_os_function mgpt_os_find_function(const char *name);

#endif
