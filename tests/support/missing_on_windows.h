/* What tests use of POSIX and C11, and Windows lacks. support.h includes it there. */
#ifndef MINIGPT_TESTS_MISSING_ON_WINDOWS_H
#define MINIGPT_TESTS_MISSING_ON_WINDOWS_H

#include <stdlib.h>
#include <string.h>

#define setenv(name, value, overwrite) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#define aligned_alloc(alignment, size) _aligned_malloc(size, alignment)
#define aligned_free _aligned_free

static inline char *stpcpy(char *to, const char *from) {
    const size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

#endif
