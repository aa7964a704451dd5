/* Replacing a file atomically: the new one is written beside it, and then renamed over it. */
#include "core/sizes.h"
#include "core/windows/names.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* A virus scanner or an indexer may hold a file for a moment, so a rename is tried again. After PATIENT_ATTEMPTS the
 * old file is moved aside, and after MOST_ATTEMPTS the save fails. */
enum { PATIENT_ATTEMPTS = 10, MOST_ATTEMPTS = 200, MILLISECONDS_BETWEEN = 10 };

static bool name_temporary(const char *target, char name[MGI_OS_PATH_SIZE], mgi_wide_path *wide) {
    static atomic_uint serial;
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return snprintf(name, MGI_OS_PATH_SIZE, "%.*s.minigpt-%lu-%u.tmp", mgi_folder_length(target), target,
                    GetCurrentProcessId(), serial++) < MGI_OS_PATH_SIZE &&
           mgi_widen_path(name, wide);
}

/* The new file gets the old one's permissions. Some file systems have none, which is no reason to lose a model. */
static bool open_replacement(mgi_os_writer *writer) {
    mgi_wide_path wide;
    DWORD permissions[4096], size = 0;
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    if (!mgi_widen_path(writer->target, &wide)) return false;
    if (GetFileSecurityW(wide.text, DACL_SECURITY_INFORMATION, permissions, sizeof permissions, &size))
        security.lpSecurityDescriptor = permissions;
    while (name_temporary(writer->target, writer->temporary, &wide)) {
        writer->descriptor = mgi_descriptor(CreateFileW(wide.text, GENERIC_WRITE, 0, &security, CREATE_NEW, 0, NULL));
        if (writer->descriptor != -1) return true;
        if (GetLastError() != ERROR_FILE_EXISTS) break;
    }
    writer->temporary[0] = '\0';
    return false;
}

/* Finds now what would make the final rename fail: a read-only file, or a program that lets nobody replace it. */
static bool is_replaceable(const char *target) {
    mgi_wide_path wide;
    if (!mgi_widen_path(target, &wide)) return false;
    const DWORD attributes = GetFileAttributesW(wide.text);
    if (attributes == INVALID_FILE_ATTRIBUTES) return GetLastError() == ERROR_FILE_NOT_FOUND;
    SetLastError(attributes & FILE_ATTRIBUTE_DIRECTORY ? MGI_ERROR_IS_FOLDER : ERROR_ACCESS_DENIED);
    if (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) return false;
    for (int attempt = 1;; attempt++) {
        const HANDLE file = mgi_open_shared(target, DELETE, 0);
        if (file != INVALID_HANDLE_VALUE) return CloseHandle(file);
        if (GetLastError() != ERROR_SHARING_VIOLATION || attempt == MOST_ATTEMPTS) return false;
        Sleep(MILLISECONDS_BETWEEN);
    }
}

mgpt_status mgi_os_create(const char *path, bool trial, mgi_os_writer *writer) {
    *writer = (mgi_os_writer){.descriptor = -1};
    if (!mgi_find_target(path, writer->target)) return mgi_file_error("write", path);
    snprintf(writer->path, sizeof writer->path, "%s", path);
    writer->direct = mgi_is_device(writer->target);
    if (!writer->direct)
        return is_replaceable(writer->target) && open_replacement(writer) ? MGPT_OK : mgi_file_error("write", path);
    if (trial) return MGPT_OK;
    writer->descriptor = mgi_descriptor(mgi_open_shared(path, GENERIC_WRITE, 0));
    return writer->descriptor != -1 ? MGPT_OK : mgi_file_error("write", path);
}

mgpt_status mgi_os_write(const mgi_os_writer *writer, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        DWORD written = 0;
        const DWORD count = (DWORD)size_min(size - done, MGI_MOST_BYTES_A_CALL);
        SetLastError(ERROR_DISK_FULL);
        if (!WriteFile(mgi_handle(writer->descriptor), (const char *)data + done, count, &written, NULL) || !written)
            return mgi_file_error("write", writer->path);
        done += written;
    }
    return MGPT_OK;
}

mgpt_status mgi_os_sync(const mgi_os_writer *writer) {
    if (writer->direct || FlushFileBuffers(mgi_handle(writer->descriptor))) return MGPT_OK;
    return mgi_file_error("write", writer->path);
}

static void close_file(int *descriptor) {
    if (*descriptor != -1) CloseHandle(mgi_handle(*descriptor));
    *descriptor = -1;
}

/* Windows renames nothing over a file that is open or mapped, as a loaded model is. It does let that file be renamed,
 * and removes it when its last user has gone. */
static bool move_old_file_aside(const char *target, const mgi_wide_path *from, const mgi_wide_path *to) {
    char name[MGI_OS_PATH_SIZE];
    mgi_wide_path aside;
    if (!name_temporary(target, name, &aside) || !MoveFileExW(to->text, aside.text, 0)) return false;
    const bool replaced = MoveFileExW(from->text, to->text, MOVEFILE_WRITE_THROUGH);
    const DWORD error = GetLastError();
    /* If another save has taken the path meanwhile, that one has replaced the old file. */
    if (replaced || (!MoveFileExW(aside.text, to->text, 0) && GetLastError() == ERROR_ALREADY_EXISTS)) {
        int old = mgi_descriptor(mgi_open_shared(name, DELETE, FILE_FLAG_DELETE_ON_CLOSE));
        close_file(&old);
    }
    SetLastError(error);
    return replaced;
}

mgpt_status mgi_os_replace(mgi_os_writer *writer) {
    if (writer->direct) return MGPT_OK;
    close_file(&writer->descriptor);
    mgi_wide_path from, to;
    if (!mgi_widen_path(writer->temporary, &from) || !mgi_widen_path(writer->target, &to))
        return mgi_file_error("replace", writer->path);
    for (int attempt = 1; !MoveFileExW(from.text, to.text, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
         attempt++) {
        const bool is_held = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
        if (!is_held || !is_replaceable(writer->target)) return mgi_file_error("replace", writer->path);
        /* Moving the old file aside is not atomic, so its reader first gets a moment in which to finish. */
        if (attempt >= PATIENT_ATTEMPTS && move_old_file_aside(writer->target, &from, &to)) break;
        if (attempt == MOST_ATTEMPTS) return mgi_file_error("replace", writer->path);
        Sleep(MILLISECONDS_BETWEEN);
    }
    writer->temporary[0] = '\0';
    return MGPT_OK;
}

void mgi_os_discard(mgi_os_writer *writer) {
    mgi_wide_path wide;
    close_file(&writer->descriptor);
    if (writer->temporary[0] && mgi_widen_path(writer->temporary, &wide)) DeleteFileW(wide.text);
    writer->temporary[0] = '\0';
}

/* Each save puts a new file at the path, so the lock is a hidden file beside it, which nobody else may open. */
mgpt_status mgi_os_lock_path(const char *path, mgi_os_lock *lock) {
    char target[MGI_OS_PATH_SIZE];
    lock->descriptor = -1;
    if (!mgi_find_target(path, target)) return mgi_file_error("write", path);
    const int folder = mgi_folder_length(target);
    enum { LONGEST_KEPT = 230 }; /* With its dot and its ending, the lock's name must stay within 255 characters. */
    int kept = (int)strnlen(target + folder, LONGEST_KEPT);
    while ((target[folder + kept] & 0xC0) == 0x80) kept--; /* A name cut within a character would not be UTF-8. */
    mgi_wide_path wide;
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    if (snprintf(lock->path, sizeof lock->path, "%.*s.%.*s.minigpt-lock", folder, target, kept, target + folder) >=
            MGI_OS_PATH_SIZE ||
        !mgi_widen_path(lock->path, &wide))
        return mgi_file_error("write", path);
    lock->descriptor = mgi_descriptor(CreateFileW(wide.text, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS,
                                                  FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE, NULL));
    if (lock->descriptor != -1) return MGPT_OK;
    if (GetLastError() != ERROR_SHARING_VIOLATION) return mgi_file_error("lock", path);
    return MGPT_FAIL(MGPT_ERROR_IO, "%.300s is in use by another run; wait for that to end, or give another path",
                     path);
}

void mgi_os_unlock_path(mgi_os_lock *lock) { close_file(&lock->descriptor); }
