/* The state that a thread needs while it computes, and the host's own, which it gets back afterwards. */
#ifndef MINIGPT_DEVICES_CPU_THREAD_STATE_H
#define MINIGPT_DEVICES_CPU_THREAD_STATE_H

#include <stdbool.h>

/* They nest. `leads` is false on a thread that helps one that has already entered. */
void mgi_thread_enter(bool leads);
void mgi_thread_leave(void);

#endif
