#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* Programs such as timeout(1) deliver one signal twice, which must not count as a user's second Ctrl-C. */
enum { ECHO_SECONDS = 2 };

static atomic_int caught_signal;
static atomic_long caught_at;

static void on_signal(int number) {
    const long now = (long)time(NULL);
    if (!caught_signal) {
        caught_at = now;
        caught_signal = number;
    } else if (now - caught_at >= ECHO_SECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void cli_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int cli_interrupted(void) { return caught_signal; }
