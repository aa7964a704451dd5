/* What the readers and the writers of POSIX files share. */
#ifndef MINIGPT_CORE_POSIX_ERRORS_H
#define MINIGPT_CORE_POSIX_ERRORS_H

#include <minigpt/status.h>
#include <string.h>

/* macOS refuses a read or a write of 2 GB or more. */
enum { MGI_MOST_BYTES_A_CALL = 1 << 30 };

/* Fails with a message such as "cannot read a.txt: Permission denied". `error` is an errno. */
static inline mgpt_status mgi_file_error(const char *verb, const char *path, int error) {
    return MGPT_FAIL(MGPT_ERROR_IO, "cannot %s %.300s: %s", verb, *path ? path : "an empty path", strerror(error));
}

#endif
