/* Everything that depends on the operating system, other than POSIX threads. */
#ifndef MINIGPT_CORE_OS_H
#define MINIGPT_CORE_OS_H

#include <minigpt/status.h>

/* The cores and the bytes of memory that this process may use. */
size_t mgi_os_cores(void);
size_t mgi_os_memory(void);

/* The default allocator. Its memory is aligned to 64 bytes and zeroed; pages of a large block cost nothing until used.
 */
void *mgi_os_allocate(void *user, size_t bytes);
void mgi_os_release(void *user, void *memory, size_t bytes);

/* A function of a library that the process has already loaded, or NULL. */
typedef void (*mgi_os_function)(void);
mgi_os_function mgi_os_find_function(const char *name);

/* ---- Files. A failure is MGPT_ERROR_IO, with a message that names the path and the system's reason. ---- */

enum { MGI_OS_PATH_SIZE = 4096 };

typedef struct mgi_os_reader {
    const char *path;
    int descriptor;
    size_t size; /* 0 if it is not known, as for a pipe. */
} mgi_os_reader;

mgpt_status mgi_os_open(const char *path, mgi_os_reader *reader);
void mgi_os_close(const mgi_os_reader *reader);

/* Reads at most `size` bytes. `*count` is 0 only at the end. */
mgpt_status mgi_os_read(const mgi_os_reader *reader, void *data, size_t size, size_t *count);

/* Maps the whole file for reading. The mapping outlives the reader. */
mgpt_status mgi_os_map(const mgi_os_reader *reader, void **data);
void mgi_os_unmap(void *data, size_t size);

/* Drops the whole pages within a part of a mapping from this process's memory. */
void mgi_os_evict(const void *data, size_t size);

/* A file that will take another's place, or else a pipe or a device. */
typedef struct mgi_os_writer {
    int descriptor;
    bool direct;
    char path[MGI_OS_PATH_SIZE];
    char target[MGI_OS_PATH_SIZE];    /* `path` with its links followed. */
    char temporary[MGI_OS_PATH_SIZE]; /* Empty while the new file has no name. */
} mgi_os_writer;

/* Call mgi_os_discard afterwards, whatever happens. With `trial`, a pipe or a device is checked and not opened. */
mgpt_status mgi_os_create(const char *path, bool trial, mgi_os_writer *writer);
mgpt_status mgi_os_write(const mgi_os_writer *writer, const void *data, size_t size);

/* Waits until what was written is on the disk. */
mgpt_status mgi_os_sync(const mgi_os_writer *writer);
mgpt_status mgi_os_replace(mgi_os_writer *writer);
void mgi_os_discard(mgi_os_writer *writer);

mgpt_status mgi_os_make_folder(const char *path);

/* Does nothing to a folder that is not empty. */
void mgi_os_remove_folder(const char *path);

#endif
