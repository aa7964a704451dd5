/* What every test needs: cmocka, the library, and assertions that print the library's message. */
#ifndef MINIGPT_TESTS_SUPPORT_H
#define MINIGPT_TESTS_SUPPORT_H

#include <minigpt/minigpt.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#ifdef _WIN32
#include "support/missing_on_windows.h"
#else
#define aligned_free free
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Ends the test as failed. Unlike cmocka's own, it is known not to return. */
_Noreturn void fail_at(const char *file, int line, const char *format, ...) MGPT_PRINTF(3);
#define fail_test(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)

#define assert_ok(call) ((call) == MGPT_OK ? (void)0 : fail_test("%s failed: %s", #call, mgpt_last_error()))

/* `call` gives `status`, with a message that contains `words`. */
#define assert_fails(call, status, words) check_failure((call), (status), (words), __FILE__, __LINE__)
void check_failure(mgpt_status actual, mgpt_status expected, const char *words, const char *file, int line);

/* |actual − expected| ≤ tolerance. A NaN never passes. */
#define assert_near(actual, expected, tolerance) check_near((actual), (expected), (tolerance), __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* The path of a file in $MINIGPT_DATA_DIR, valid until the next call. Skips the test if the variable is not set. */
const char *data_path(const char *name);

/* These skip the test on WebAssembly, which has no file locks and cannot start a thread. */
void skip_without_locks(void);
void skip_without_threads(void);

/* Skips the test on Windows and WebAssembly, where no other program can change a file that is mapped. */
void skip_unless_mapped_files_can_change(void);

/* Sets LC_NUMERIC to a locale that writes 0,5. Skips the test if there is none. */
void use_a_decimal_comma(void);

/* mkdir, on any system. False if it fails. */
bool create_folder(const char *path);

/* Uniform in [−1, 1), from a generator that shares nothing with the library's. */
double test_uniform(uint64_t *state);

/* Uniform from 0 to `limit` − 1. */
size_t test_below(uint64_t *state, size_t limit);

/* calloc that fails the test if it cannot. */
void *checked_calloc(size_t count, size_t size);

#endif
