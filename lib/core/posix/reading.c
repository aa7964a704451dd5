/* Reading and mapping files. */
#define _GNU_SOURCE
#include "core/os.h"
#include "core/posix/errors.h"
#include "core/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

mgpt_status mgi_os_open(const char *path, mgi_os_reader *reader) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return mgi_file_error("read", path, errno);
    struct stat facts;
    const bool sized = fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    if (sized && (uintmax_t)facts.st_size >= SIZE_MAX) {
        close(descriptor);
        return mgi_file_error("read", path, EFBIG);
    }
    *reader = (mgi_os_reader){path, descriptor, sized ? (size_t)facts.st_size : 0};
    return MGPT_OK;
}

void mgi_os_close(const mgi_os_reader *reader) { close(reader->descriptor); }

mgpt_status mgi_os_read(const mgi_os_reader *reader, void *data, size_t size, size_t *count) {
    ssize_t got;
    do {
        got = read(reader->descriptor, data, size_min(size, MGI_MOST_BYTES_A_CALL));
    } while (got < 0 && errno == EINTR);
    if (got < 0) return mgi_file_error("read", reader->path, errno);
    *count = (size_t)got;
    return MGPT_OK;
}

mgpt_status mgi_os_read_at(const mgi_os_reader *reader, size_t offset, void *data, size_t size, size_t *count) {
    ssize_t got;
    do {
        got = pread(reader->descriptor, data, size_min(size, MGI_MOST_BYTES_A_CALL), (off_t)offset);
    } while (got < 0 && errno == EINTR);
    if (got < 0) return mgi_file_error("read", reader->path, errno);
    *count = (size_t)got;
    return MGPT_OK;
}

uint64_t mgi_os_write_time(const mgi_os_reader *reader) {
    struct stat facts;
    if (fstat(reader->descriptor, &facts) != 0) return 0;
#ifdef __APPLE__
    const struct timespec time = facts.st_mtimespec;
#else
    const struct timespec time = facts.st_mtim;
#endif
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

mgpt_status mgi_os_map(const mgi_os_reader *reader, void **data) {
    void *mapping = mmap(NULL, reader->size, PROT_READ, MAP_PRIVATE, reader->descriptor, 0);
    if (mapping == MAP_FAILED) return mgi_file_error("map", reader->path, errno);
    *data = mapping;
    return MGPT_OK;
}

void mgi_os_unmap(void *data, size_t size) { munmap(data, size); }

void mgi_os_evict(const void *data, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (page - (uintptr_t)data % page) % page;
    if (size >= before + page) madvise((char *)data + before, (size - before) / page * page, MADV_DONTNEED);
}
