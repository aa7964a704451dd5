#define _GNU_SOURCE
#include "core/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <minigpt/io.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { ALIGNMENT = 64, MAPPED_FROM = 256 << 10, HUGE_PAGE = 2 << 20 };

/* The first or the second number in a small file, or 0 if there is none: a container's limit is "max" or -1 then. */
static size_t read_limit(const char *path, bool second) {
    char text[64] = "", *end = text;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return 0;
    const bool got = read(descriptor, text, sizeof text - 1) > 0;
    close(descriptor);
    long long number = got ? strtoll(text, &end, 10) : 0;
    if (second) number = strtoll(end, NULL, 10);
    return number > 0 && (unsigned long long)number <= SIZE_MAX ? (size_t)number : 0;
}

static size_t within(size_t value, size_t limit) { return limit && limit < value ? limit : value; }

static size_t cores_in_quota(size_t quota, size_t period) { return period ? (quota + period - 1) / period : 0; }

static size_t allowed_cores(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

/* A container sees all of its host's cores and memory, and its own share in the control groups of version 2 or 1. */
size_t mgi_os_cores(void) {
    static const char BOTH[] = "/sys/fs/cgroup/cpu.max";
    const size_t cores = within(allowed_cores(), cores_in_quota(read_limit(BOTH, false), read_limit(BOTH, true)));
    return within(cores, cores_in_quota(read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", false),
                                        read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us", false)));
}

size_t mgi_os_memory(void) {
    const size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return within(within(installed, read_limit("/sys/fs/cgroup/memory.max", false)),
                  read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", false));
}

void *mgi_os_allocate(void *user, size_t bytes) {
    (void)user;
    if (bytes < MAPPED_FROM) {
        void *memory = aligned_alloc(ALIGNMENT, bytes);
        return memory ? memset(memory, 0, bytes) : NULL;
    }
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    /* Products stride through memory, and with small pages they miss the TLB on almost every row. */
    if (bytes >= HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void mgi_os_release(void *user, void *memory, size_t bytes) {
    (void)user;
    if (bytes < MAPPED_FROM) {
        free(memory);
    } else {
        munmap(memory, bytes);
    }
}

mgi_os_function mgi_os_find_function(const char *name) {
    const void *address = dlsym(RTLD_DEFAULT, name);
    mgi_os_function function = NULL;
    memcpy(&function, &address, sizeof function);
    return function;
}

double mgpt_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* ---- Reading files ---- */

enum { MOST_LINKS = 40, MOST_BYTES_A_CALL = 1 << 30 };

static mgpt_status fail(const char *verb, const char *path, int error) {
    return MGPT_FAIL(MGPT_ERROR_IO, "cannot %s %.300s: %s", verb, *path ? path : "an empty path", strerror(error));
}

static size_t for_one_call(size_t size) { return size < MOST_BYTES_A_CALL ? size : MOST_BYTES_A_CALL; }

mgpt_path_kind mgpt_path_get_kind(const char *path) {
    struct stat facts;
    if (!path || stat(path, &facts) != 0) return MGPT_PATH_MISSING;
    if (S_ISREG(facts.st_mode)) return MGPT_PATH_FILE;
    return S_ISDIR(facts.st_mode) ? MGPT_PATH_FOLDER : MGPT_PATH_OTHER;
}

mgpt_status mgi_os_open(const char *path, mgi_os_reader *reader) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail("read", path, errno);
    struct stat facts;
    const bool sized = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    *reader = (mgi_os_reader){path, descriptor, sized ? (size_t)facts.st_size : 0};
    return MGPT_OK;
}

void mgi_os_close(const mgi_os_reader *reader) { close(reader->descriptor); }

mgpt_status mgi_os_read(const mgi_os_reader *reader, void *data, size_t size, size_t *count) {
    ssize_t got;
    do {
        got = read(reader->descriptor, data, for_one_call(size));
    } while (got < 0 && errno == EINTR);
    if (got < 0) return fail("read", reader->path, errno);
    *count = (size_t)got;
    return MGPT_OK;
}

mgpt_status mgi_os_map(const mgi_os_reader *reader, void **data) {
    void *mapping = mmap(NULL, reader->size, PROT_READ, MAP_PRIVATE, reader->descriptor, 0);
    if (mapping == MAP_FAILED) return fail("map", reader->path, errno);
    *data = mapping;
    return MGPT_OK;
}

void mgi_os_unmap(void *data, size_t size) { munmap(data, size); }

void mgi_os_evict(const void *data, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (page - (uintptr_t)data % page) % page;
    if (size >= before + page) madvise((char *)data + before, (size - before) / page * page, MADV_DONTNEED);
}

/* ---- Replacing files ---- */

static const char DESCRIPTORS[] = "/proc/self/fd/";

/* With its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Where /dev/stdout leads. What is behind it is open elsewhere, so it must not be replaced even if it is a file. */
static bool names_descriptor(const char *path) {
    return strncmp(path, DESCRIPTORS, strlen(DESCRIPTORS)) == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

/* Unlike realpath, this accepts a link to a file that does not exist yet. Returns 0 or an errno. */
static int follow_links(char path[MGI_OS_PATH_SIZE]) {
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[MGI_OS_PATH_SIZE];
        const ssize_t size = names_descriptor(path) ? -1 : readlink(path, next, sizeof next);
        if (size <= 0) return 0;
        const int kept = next[0] == '/' ? 0 : folder_length(path);
        if (kept + size >= MGI_OS_PATH_SIZE) return ENAMETOOLONG;
        memcpy(path + kept, next, (size_t)size);
        path[kept + size] = '\0';
    }
    return ELOOP;
}

static int open_folder(const mgi_os_writer *writer, int flags) {
    char folder[MGI_OS_PATH_SIZE];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(writer->target), writer->target);
    return open(folder, flags | O_CLOEXEC, 0666);
}

/* Names the new file beside its target, and creates it if it is not yet open. Leaves errno set on failure. */
static bool name_temporary(mgi_os_writer *writer) {
    static atomic_uint serial;
    char opened[sizeof DESCRIPTORS + 16];
    snprintf(opened, sizeof opened, "%s%d", DESCRIPTORS, writer->descriptor);
    bool named;
    do {
        snprintf(writer->temporary, sizeof writer->temporary, "%.*s.minigpt-%ld-%u.tmp", folder_length(writer->target),
                 writer->target, (long)getpid(), serial++);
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

mgpt_status mgi_os_create(const char *path, bool trial, mgi_os_writer *writer) {
    *writer = (mgi_os_writer){.descriptor = -1};
    const size_t length = strlen(path);
    if (length == 0 || length >= MGI_OS_PATH_SIZE) return fail("write", path, length ? ENAMETOOLONG : ENOENT);
    memcpy(writer->path, path, length);
    memcpy(writer->target, path, length);
    const int error = follow_links(writer->target);
    if (error) return fail("write", path, error);

    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT) return fail("write", path, errno);
    if (exists && S_ISDIR(old.st_mode)) return fail("write", path, EISDIR);
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) return fail("write", path, errno);

    writer->direct = exists && (!S_ISREG(old.st_mode) || names_descriptor(writer->target));
    if (!writer->direct) return open_replacement(writer, exists ? &old : NULL) ? MGPT_OK : fail("write", path, errno);
    if (trial) return MGPT_OK;
    writer->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return writer->descriptor >= 0 ? MGPT_OK : fail("write", path, errno);
}

/* Returns 0 or an errno. */
static int write_all(int descriptor, const char *data, size_t size) {
    while (size > 0) {
        const ssize_t written = write(descriptor, data, for_one_call(size));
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
    return error ? fail("write", writer->path, error) : MGPT_OK;
}

mgpt_status mgi_os_sync(const mgi_os_writer *writer) {
    if (writer->direct || fsync(writer->descriptor) == 0 || errno == EINVAL) return MGPT_OK;
    return fail("write", writer->path, errno);
}

mgpt_status mgi_os_replace(mgi_os_writer *writer) {
    if (writer->direct) return MGPT_OK;
    if (!writer->temporary[0] && !name_temporary(writer)) return fail("write", writer->path, errno);
    if (rename(writer->temporary, writer->target) != 0) return fail("replace", writer->path, errno);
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

mgpt_status mgi_os_make_folder(const char *path) {
    return mkdir(path, 0777) == 0 ? MGPT_OK : fail("make the folder", path, errno);
}

void mgi_os_remove_folder(const char *path) { rmdir(path); }
