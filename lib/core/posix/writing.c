/* Replacing a file atomically: the new one is written beside it, and then renamed over it. */
#define _GNU_SOURCE
#include "core/os.h"
#include "core/posix/errors.h"
#include "core/posix/mounts.h"
#include "core/posix/paths.h"
#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char DESCRIPTORS[] = "/proc/self/fd/";

static int open_folder(const mgi_os_writer *writer, int flags) {
    char folder[MGI_OS_PATH_SIZE];
    snprintf(folder, sizeof folder, "%.*s.", mgi_folder_length(writer->target), writer->target);
    return open(folder, flags | O_CLOEXEC, 0666);
}

/* Names the new file beside its target, and creates it if it is not yet open. Leaves errno set on failure. */
static bool name_temporary(mgi_os_writer *writer) {
    static atomic_uint serial;
    char opened[sizeof DESCRIPTORS + 16];
    snprintf(opened, sizeof opened, "%s%d", DESCRIPTORS, writer->descriptor);
    bool named;
    do {
        snprintf(writer->temporary, sizeof writer->temporary, "%.*s.minigpt-%ld-%u.tmp",
                 mgi_folder_length(writer->target), writer->target, (long)getpid(), serial++);
        if (writer->descriptor >= 0) {
            named = linkat(AT_FDCWD, opened, AT_FDCWD, writer->temporary, AT_SYMLINK_FOLLOW) == 0;
        } else {
            writer->descriptor = open(writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            named = writer->descriptor >= 0;
        }
    } while (!named && errno == EEXIST);
    if (!named) writer->temporary[0] = '\0';
    return named;
}

static bool open_replacement(mgi_os_writer *writer, const struct stat *old) {
#ifdef O_TMPFILE
    /* A file with no name leaves nothing behind when the process is killed. */
    if (access(DESCRIPTORS, X_OK) == 0) writer->descriptor = open_folder(writer, O_TMPFILE | O_WRONLY);
#endif
    if (writer->descriptor < 0 && !name_temporary(writer)) return false;
    /* Some file systems have no permissions to set, which is no reason to lose a model. */
    if (old) fchmod(writer->descriptor, old->st_mode & 0777);
    return true;
}

/* Finds now what would make the final rename fail, although the file and its folder are both writable. */
static mgpt_status check_replaceable(const mgi_os_writer *writer, const struct stat *old) {
    char path[MGI_OS_PATH_SIZE];
    if (realpath(writer->target, path) && mgi_is_mount_point(path)) {
        return MGPT_FAIL(MGPT_ERROR_IO,
                         "cannot replace %.300s: the file is mounted by itself; mount its folder instead",
                         writer->path);
    }
    struct stat folder;
    const uid_t user = geteuid();
    snprintf(path, sizeof path, "%.*s.", mgi_folder_length(writer->target), writer->target);
    const bool sticky = stat(path, &folder) == 0 && (folder.st_mode & S_ISVTX);
    if (sticky && user != 0 && user != old->st_uid && user != folder.st_uid) {
        return MGPT_FAIL(MGPT_ERROR_IO, "cannot replace %.300s: in this folder only a file's owner may", writer->path);
    }
    return MGPT_OK;
}

mgpt_status mgi_os_create(const char *path, bool trial, mgi_os_writer *writer) {
    *writer = (mgi_os_writer){.descriptor = -1};
    const int error = mgi_follow_links(path, writer->target);
    if (error) return mgi_file_error("write", path, error);
    snprintf(writer->path, sizeof writer->path, "%s", path);

    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT) return mgi_file_error("write", path, errno);
    if (exists && S_ISDIR(old.st_mode)) return mgi_file_error("write", path, EISDIR);
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return mgi_file_error("write", path, errno);

    /* What is behind a descriptor is open elsewhere, so it must not be replaced even if it is a file. */
    writer->direct = exists && (!S_ISREG(old.st_mode) || mgi_names_descriptor(writer->target));
    if (exists && !writer->direct) MGPT_TRY(check_replaceable(writer, &old));
    if (!writer->direct)
        return open_replacement(writer, exists ? &old : NULL) ? MGPT_OK : mgi_file_error("write", path, errno);
    if (trial) return MGPT_OK;
    writer->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return writer->descriptor >= 0 ? MGPT_OK : mgi_file_error("write", path, errno);
}

/* Returns 0 or an errno. */
static int write_all(int descriptor, const char *data, size_t size) {
    while (size > 0) {
        const ssize_t written = write(descriptor, data, size_min(size, MGI_MOST_BYTES_A_CALL));
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return written < 0 ? errno : ENOSPC;
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

/* A closed pipe and a limit on file sizes each raise a signal that would end the host, so those are held and taken. */
mgpt_status mgi_os_write(const mgi_os_writer *writer, const void *data, size_t size) {
    sigset_t fatal, before, pending;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    const int error = write_all(writer->descriptor, data, size);
    int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if (error && sigpending(&pending) == 0 && sigismember(&pending, raised)) sigwait(&fatal, &raised);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? mgi_file_error("write", writer->path, error) : MGPT_OK;
}

mgpt_status mgi_os_sync(const mgi_os_writer *writer) {
    if (writer->direct || fsync(writer->descriptor) == 0 || errno == EINVAL) return MGPT_OK;
    return mgi_file_error("write", writer->path, errno);
}

mgpt_status mgi_os_replace(mgi_os_writer *writer) {
    if (writer->direct) return MGPT_OK;
    if (!writer->temporary[0] && !name_temporary(writer)) return mgi_file_error("write", writer->path, errno);
    if (rename(writer->temporary, writer->target) != 0) return mgi_file_error("replace", writer->path, errno);
    writer->temporary[0] = '\0';
    /* Makes the new name survive a power cut. If it cannot, the file is still whole under one name or the other. */
    const int folder = open_folder(writer, O_RDONLY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return MGPT_OK;
}

void mgi_os_discard(mgi_os_writer *writer) {
    if (writer->descriptor >= 0) close(writer->descriptor);
    if (writer->temporary[0]) unlink(writer->temporary);
    writer->descriptor = -1;
    writer->temporary[0] = '\0';
}
