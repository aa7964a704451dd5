/* The one interface to the operating system. Each system implements it, and mgpt_seconds, in a folder of its own:
 * posix/ or windows/. No other file of the library includes a system's headers. */
#ifndef MINIGPT_CORE_OS_H
#define MINIGPT_CORE_OS_H

#include <minigpt/io.h>

#if defined(MINIGPT_NO_THREADS)
#include "core/no_threads/thread_types.h"
#elif defined(_WIN32)
#include "core/windows/thread_types.h"
#else
#include "core/posix/thread_types.h"
#endif

/* ---- Threads. The OpenCL and MPI libraries may use these too. In a build with no threads, none ever starts. ---- */

bool mgi_has_threads(void);

/* Runs `run(user)` on a new thread, to which no signal is delivered. `thread` must stay in place until it is joined. */
bool mgi_thread_start(mgi_thread *thread, void (*run)(void *user), void *user);
void mgi_thread_join(mgi_thread *thread);
void mgi_yield(void);
void mgi_sleep(double seconds);

/* A static mutex starts as MGI_MUTEX_INIT, and needs neither of the first two calls. */
void mgi_mutex_init(mgi_mutex *mutex);
void mgi_mutex_destroy(mgi_mutex *mutex);
void mgi_mutex_lock(mgi_mutex *mutex);
void mgi_mutex_unlock(mgi_mutex *mutex);

/* A condition variable. A wait may end for no reason. */
void mgi_condition_init(mgi_condition *condition);
void mgi_condition_destroy(mgi_condition *condition);
void mgi_condition_wait(mgi_condition *condition, mgi_mutex *mutex);
void mgi_condition_wake_one(mgi_condition *condition);
void mgi_condition_wake_all(mgi_condition *condition);

/* Only the first call with a flag runs `run`, and the others wait for it. The flag starts as MGI_ONCE_INIT. */
void mgi_call_once(mgi_once *flag, void (*run)(void));

/* Registers functions to run around every fork, on systems that have one. Any of them may be NULL. */
void mgi_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* ---- The machine ---- */

/* The cores and the bytes of memory that this process may use. */
size_t mgi_os_cores(void);
size_t mgi_os_memory(void);

/* Whether a limit on the process, such as `ulimit -v`, can make a mapping fail while memory is free. */
bool mgi_os_limits_address_space(void);

/* Whether the CPU is an ARM with the instructions for dot products of bytes, which only the system may ask it. */
bool mgi_os_has_arm_dot_product(void);

/* The default allocator. Blocks are zeroed and aligned to 64 bytes; a large one costs nothing until it is used. */
void *mgi_os_allocate(void *user, size_t bytes);
void mgi_os_release(void *user, void *memory, size_t bytes);

/* A function of a library that the process has already loaded, or NULL. */
typedef void (*mgi_os_function)(void);
mgi_os_function mgi_os_find_function(const char *name);

/* ---- Files. A failure is MGPT_ERROR_IO, with a message that names the path and the system's reason. ---- */

enum { MGI_OS_PATH_SIZE = 4096 };

/* A file, a pipe or a device that is open for reading. */
typedef struct mgi_os_reader {
    const char *path; /* The caller's string, kept for messages. */
    int descriptor;   /* The system's handle. */
    size_t size;      /* The file's size in bytes, or 0 if it is not known, as for a pipe. */
} mgi_os_reader;

mgpt_status mgi_os_open(const char *path, mgi_os_reader *reader);
void mgi_os_close(const mgi_os_reader *reader);

/* Reads at most `size` bytes. `*count` is 0 only at the end. */
mgpt_status mgi_os_read(const mgi_os_reader *reader, void *data, size_t size, size_t *count);

/* The same from `offset` on, in a file that has a size. Several threads may call it at once. */
mgpt_status mgi_os_read_at(const mgi_os_reader *reader, size_t offset, void *data, size_t size, size_t *count);

/* When the file's contents were last written, in the system's own unit; 0 if it cannot say. */
uint64_t mgi_os_write_time(const mgi_os_reader *reader);

/* Maps the whole file for reading. The mapping outlives the reader. */
mgpt_status mgi_os_map(const mgi_os_reader *reader, void **data);
void mgi_os_unmap(void *data, size_t size);

/* Drops the whole pages within a part of a mapping from this process's memory. */
void mgi_os_evict(const void *data, size_t size);

/* A file that will take another's place, or else a pipe or a device. */
typedef struct mgi_os_writer {
    int descriptor;                   /* The system's handle, or -1. */
    bool direct;                      /* Whether the bytes go straight to `path`, with nothing to replace. */
    char path[MGI_OS_PATH_SIZE];      /* The path as the caller gave it. */
    char target[MGI_OS_PATH_SIZE];    /* `path` with its links followed. */
    char temporary[MGI_OS_PATH_SIZE]; /* The new file's name until it is in place; empty while it has none. */
} mgi_os_writer;

/* Call mgi_os_discard afterwards, whatever happens. With `trial`, a pipe or a device is checked and not opened. */
mgpt_status mgi_os_create(const char *path, bool trial, mgi_os_writer *writer);
mgpt_status mgi_os_write(const mgi_os_writer *writer, const void *data, size_t size);

/* Waits until what was written is on the disk. */
mgpt_status mgi_os_sync(const mgi_os_writer *writer);
mgpt_status mgi_os_replace(mgi_os_writer *writer);
void mgi_os_discard(mgi_os_writer *writer);

/* The exclusive right to write a path, among all who ask for it. It ends with the process, however that ends. */
typedef struct mgi_os_lock {
    int descriptor;              /* The system's handle, or -1 if nothing is held. */
    char path[MGI_OS_PATH_SIZE]; /* The file that holds the lock. */
} mgi_os_lock;

/* Fails at once if another has the lock. On a file system that has no locks it succeeds, and holds nothing. */
mgpt_status mgi_os_lock_path(const char *path, mgi_os_lock *lock);
void mgi_os_unlock_path(mgi_os_lock *lock);

/* ---- Paths and folders ---- */

/* What a path leads to, through any links. */
typedef struct mgi_os_entry {
    mgpt_path_kind kind;     /* If it is MGPT_PATH_MISSING, the other members are zero. */
    bool is_stream;          /* Whether it can only be appended to: a pipe, a socket, or a name such as /dev/stdout. */
    uint64_t size;           /* A file's size in bytes. */
    uint64_t volume, number; /* Together these identify it, whatever its names. */
} mgi_os_entry;

mgi_os_entry mgi_os_examine(const char *path);
mgi_os_entry mgi_os_examine_standard_input(void);

static inline bool mgi_os_is_same_entry(mgi_os_entry a, mgi_os_entry b) {
    return a.kind != MGPT_PATH_MISSING && a.kind == b.kind && a.volume == b.volume && a.number == b.number;
}

/* Gives the folder in which a write to `path` would put its file, and the file's name. False if there is none. */
bool mgi_os_split_path(const char *path, char folder[MGI_OS_PATH_SIZE], char name[MGI_OS_PATH_SIZE]);

/* Calls `visit` with each name in a folder, other than "." and "..", in no particular order, until a call fails. */
typedef mgpt_status (*mgi_os_visitor)(void *user, const char *name);
mgpt_status mgi_os_visit_folder(const char *path, mgi_os_visitor visit, void *user);

mgpt_status mgi_os_make_folder(const char *path);

/* Does nothing to a folder that is not empty. */
void mgi_os_remove_folder(const char *path);

/* Removes a file, or a link and not its target. A path that is missing is no failure. */
mgpt_status mgi_os_remove_file(const char *path);

/* ---- The calendar ---- */

typedef struct mgi_date {
    int year, month, day; /* The month and the day count from 1. */
    int hour, minute, second;
} mgi_date;

/* The date in the local time zone at `seconds` since 1970, or now if that is 0. */
mgpt_status mgi_os_local_date(int64_t seconds, mgi_date *date);

#endif
