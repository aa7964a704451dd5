/* A lock on a path. Each save puts a new file there, so the lock is held on a hidden file beside it. */
#define _GNU_SOURCE
#include "core/os.h"
#include "core/posix/errors.h"
#include "core/posix/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* NFS locks only a file that is open for writing, but another user's lock file may only be readable. */
static int open_lock_file(const char *path) {
    const int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    return descriptor < 0 && errno == EACCES ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : descriptor;
}

static bool is_still_named(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

mgpt_status mgi_os_lock_path(const char *path, mgi_os_lock *lock) {
    char target[MGI_OS_PATH_SIZE];
    lock->descriptor = -1;
    int error = mgi_follow_links(path, target);
    if (error) return mgi_file_error("write", path, error);
    const int folder = mgi_folder_length(target);
    if (snprintf(lock->path, sizeof lock->path, "%.*s.%.230s.minigpt-lock", folder, target, target + folder) >=
        MGI_OS_PATH_SIZE)
        return mgi_file_error("write", path, ENAMETOOLONG);

    /* A holder removes the file as it lets go. Whoever had opened that file by then must start again. */
    enum { MOST_ATTEMPTS = 100 };
    for (int attempt = 0; !error && attempt < MOST_ATTEMPTS; attempt++) {
        const int descriptor = open_lock_file(lock->path);
        if (descriptor < 0) return mgi_file_error("lock", path, errno);
        error = flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        if (!error && is_still_named(descriptor, lock->path)) {
            lock->descriptor = descriptor;
            return MGPT_OK;
        }
        close(descriptor);
    }
    if (error == EWOULDBLOCK) {
        return MGPT_FAIL(MGPT_ERROR_IO, "%.300s is in use by another run; wait for that to end, or give another path",
                         path);
    }
    /* Some network file systems have no locks, which is no reason to refuse the work. */
    unlink(lock->path);
    return MGPT_OK;
}

void mgi_os_unlock_path(mgi_os_lock *lock) {
    if (lock->descriptor < 0) return;
    /* After a change of the working folder, the same name may be another's lock. */
    if (is_still_named(lock->descriptor, lock->path)) unlink(lock->path);
    close(lock->descriptor);
    lock->descriptor = -1;
}
