/* system.h, for Linux, macOS, the BSDs and Emscripten. */
#define _GNU_SOURCE
#include "system.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Under node, Emscripten takes every standard stream for a terminal, and crashes if it is asked more about one. */
#ifdef __EMSCRIPTEN__
static const bool knows_its_streams = false;
#else
static const bool knows_its_streams = true;
#endif

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/resource.h>

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Before main, OpenBLAS has started a thread for each core, and each maps 128 MiB. One that a limit refuses tries for
 * ever, and the process can then never exit. The library uses none of them, so start again without them. */
static void shed_blas_threads(char **argv) {
    static const char name[] = "OPENBLAS_NUM_THREADS";
    const char *threads = getenv(name);
    if ((!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) || (threads && strcmp(threads, "1") == 0)) return;
    const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    if (program && setenv(name, "1", 1) == 0) execv(program, argv);
}
#else
static void shed_blas_threads(char **argv) { (void)argv; }
#endif

void cli_start(int *argc, char ***argv) {
    (void)argc;
    shed_blas_threads(*argv);
}

/* ---- Requests to stop ---- */

/* Programs such as timeout(1) deliver one signal twice, which must not count as a user's second Ctrl-C. */
enum { ECHO_SECONDS = 2 };

static atomic_int caught_signal;
static atomic_long caught_at;

static void on_signal(int number) {
    const long now = (long)time(NULL);
    if (!caught_signal) {
        caught_at = now;
        caught_signal = number;
    } else if (number != SIGHUP && now - caught_at >= ECHO_SECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void cli_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, NULL);
}

int cli_interrupted(void) { return caught_signal; }

void cli_survive_closed_pipes(void) { signal(SIGPIPE, SIG_IGN); }

/* ---- Terminals and standard streams ---- */

bool cli_is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return knows_its_streams && isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

int cli_terminal_columns(FILE *stream) {
    struct winsize size = {0};
    return knows_its_streams && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool cli_standard_input_is_file(void) {
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
}

bool cli_is_standard_output(const char *path) {
    struct stat named, output;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 && !S_ISCHR(output.st_mode) &&
           named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

bool cli_discard_standard_output(void) { return freopen("/dev/null", "w", stdout) != NULL; }

char *cli_print_to_memory(void (*print)(FILE *file, const void *user), const void *user, size_t *size) {
    char *text = NULL;
    FILE *file = open_memstream(&text, size);
    if (!file) return NULL;
    print(file, user);
    const bool lost = ferror(file) != 0;
    if (fclose(file) == 0 && !lost) return text;
    free(text);
    return NULL;
}

/* ---- Input ---- */

int cli_handle_open(const char *path) { return path ? open(path, O_RDONLY) : dup(STDIN_FILENO); }

void cli_handle_close(int handle) { close(handle); }

bool cli_handle_wait(int handle, double seconds) {
    struct pollfd input = {.fd = handle, .events = POLLIN};
    return !knows_its_streams || poll(&input, 1, (int)(1000 * seconds)) > 0;
}

ptrdiff_t cli_handle_read(int handle, void *data, size_t size) { return read(handle, data, size); }

/* ---- The process ---- */

uint64_t cli_fresh_seed(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return (nanoseconds ^ (uint64_t)getpid() << 31) % (UINT64_C(1) << 53);
}

void cli_sleep(double seconds) { poll(NULL, 0, (int)(1000 * seconds)); }

void cli_set_default_variable(const char *name, const char *value) { setenv(name, value, 0); }

void cli_find_allowed_cores(int *allowed, int cores) {
    for (int core = 0; core < cores; core++) allowed[core] = 1;
#ifdef __linux__
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0) return;
    for (int core = 0; core < cores; core++) allowed[core] = CPU_ISSET(core, &set) != 0;
#endif
}
