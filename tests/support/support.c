#include "support/support.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_failure(mgpt_status actual, mgpt_status expected, const char *words, const char *file, int line) {
    const char *message = actual == MGPT_OK ? "" : mgpt_last_error();
    if (actual != expected) fail_at(file, line, "status %d (%s), but expected %d", actual, message, expected);
    if (!strstr(message, words)) fail_at(file, line, "the message \"%s\" lacks \"%s\"", message, words);
}

void check_near(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance))
        fail_at(file, line, "%.17g is not within %g of %.17g", actual, tolerance, expected);
}

const char *data_path(const char *name) {
    static char path[4096];
    const char *folder = getenv("MINIGPT_DATA_DIR");
    if (!folder || !*folder) {
        print_message("skipped: it reads %s, and MINIGPT_DATA_DIR is not set\n", name);
        skip();
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void skip_on_webassembly(const char *missing) {
#ifdef __EMSCRIPTEN__
    print_message("skipped: WebAssembly has no %s\n", missing);
    skip();
#else
    (void)missing;
#endif
}

void skip_unless_mapped_files_can_change(void) {
#if defined(_WIN32) || defined(__EMSCRIPTEN__)
    print_message("this system does not let a mapped file change\n");
    skip();
#endif
}

void skip_without_locks(void) { skip_on_webassembly("file locks"); }
void skip_without_threads(void) { skip_on_webassembly("threads"); }

/* musl, and so Emscripten, accepts any locale's name and keeps its point. */
void use_a_decimal_comma(void) {
    if (setlocale(LC_NUMERIC, "de_DE") && *localeconv()->decimal_point == ',') return;
    print_message(
        "skipped: no locale has a decimal comma; with glibc, install \"locales\" and run this through ctest\n");
    skip();
}

bool create_folder(const char *path) {
#ifdef _WIN32
    return mkdir(path) == 0;
#else
    return mkdir(path, 0777) == 0;
#endif
}

double test_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-52 - 1;
}

size_t test_below(uint64_t *state, size_t limit) { return (size_t)((test_uniform(state) + 1) / 2 * (double)limit); }

void *checked_calloc(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) fail_test("out of memory");
    return memory;
}
