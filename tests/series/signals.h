/* Made-up series whose best forecast is known, and what the tests of both models share. */
#ifndef MINIGPT_TESTS_SIGNALS_H
#define MINIGPT_TESTS_SIGNALS_H

#include "support/support.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* A wave with a period of 12 rows. Repeating its last value has a mean squared error of 1 − cos 30° = 0.134. */
static inline double wave(size_t row) { return sin((double)row * acos(-1) / 6); }

/* Uniform, with a variance of 1. */
static inline double noise(uint64_t *seed) { return sqrt(3) * test_uniform(seed); }

static inline double square(double value) { return value * value; }

/* The floating-point exceptions that a host might trap. WebAssembly has none. */
#ifdef FE_INVALID
enum { TRAPPED_EXCEPTIONS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
#else
enum { TRAPPED_EXCEPTIONS = 0 };
#endif

static inline void clear_exceptions(void) {
    if (!TRAPPED_EXCEPTIONS) {
        print_message("skipped: this system has no floating-point exceptions\n");
        skip();
    }
    feclearexcept(FE_ALL_EXCEPT);
}

static inline void assert_no_exceptions(void) { assert_int_equal(fetestexcept(TRAPPED_EXCEPTIONS), 0); }

/* A group's state. */
typedef struct fixture {
    mgpt_context *context;
    char path[32]; /* A file that tests may replace. */
} fixture;

static inline int open_fixture(void **state) {
    static fixture self = {.path = "series-XXXXXX"};
    const int file = mkstemp(self.path);
    *state = &self;
    return file < 0 || close(file) || mgpt_context_create(&(mgpt_context_options){.threads = 1}, &self.context);
}

static inline int close_fixture(void **state) {
    fixture *self = *state;
    mgpt_context_destroy(self->context);
    return unlink(self->path);
}

#endif
