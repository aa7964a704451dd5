/* What the files of this folder share: paths in the system's own form, handles and messages. */
#ifndef MINIGPT_CORE_WINDOWS_NAMES_H
#define MINIGPT_CORE_WINDOWS_NAMES_H

#include "core/os.h"

#include <windows.h>

enum {
    MGI_MOST_BYTES_A_CALL = 1 << 30,
    MGI_ERROR_IS_FOLDER = 336 /* ERROR_DIRECTORY_NOT_SUPPORTED, which older MinGW headers lack. */
};

typedef struct mgi_wide_path {
    wchar_t text[MGI_OS_PATH_SIZE]; /* Absolute, in UTF-16, with the prefix that lifts the limit of 260 characters. */
} mgi_wide_path;

/* A function below that fails leaves its reason for GetLastError. These two convert between UTF-8 and UTF-16. */
bool mgi_widen_path(const char *path, mgi_wide_path *wide);
bool mgi_narrow_path(const wchar_t *wide, char path[MGI_OS_PATH_SIZE]);

/* CreateFile, for a path in UTF-8. While it is open, others may read, write, rename and remove the file. */
HANDLE mgi_open_shared(const char *path, DWORD access, DWORD flags);

/* The absolute path of the file that a write to `path` would replace or create: links are followed. */
bool mgi_find_target(const char *path, char target[MGI_OS_PATH_SIZE]);

/* The length of the part of a target that names its folder, with the last backslash. */
int mgi_folder_length(const char *target);

/* Whether a target is a named pipe, or a device such as NUL. Even looking at a pipe would connect to it. */
bool mgi_is_device(const char *target);

/* Fails with a message such as "cannot read a.txt: Permission denied", for the reason that GetLastError gives. */
mgpt_status mgi_file_error(const char *verb, const char *path);

/* Windows promises that a handle has only 32 bits that matter. */
static inline int mgi_descriptor(HANDLE handle) { return HandleToLong(handle); }
static inline HANDLE mgi_handle(int descriptor) { return LongToHandle(descriptor); }

#endif
