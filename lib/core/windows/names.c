#include "core/windows/names.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

static bool fail_with(DWORD error) {
    SetLastError(error);
    return false;
}

/* Takes the result of a call that fills a buffer of `size` characters, or else says how many it needs. */
static bool fits(DWORD length, DWORD size) {
    return length > 0 && (length < size || fail_with(ERROR_FILENAME_EXCED_RANGE));
}

bool mgi_widen_path(const char *path, mgi_wide_path *wide) {
    enum { LONGEST_PREFIX = 8, ROOM = MGI_OS_PATH_SIZE - LONGEST_PREFIX };
    wchar_t full[ROOM];
    if (!*path) return fail_with(ERROR_FILE_NOT_FOUND);
    if (strlen(path) >= MGI_OS_PATH_SIZE) return fail_with(ERROR_FILENAME_EXCED_RANGE);
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide->text, MGI_OS_PATH_SIZE)) return false;
    if (!fits(GetFullPathNameW(wide->text, ROOM, full, NULL), ROOM)) return false;

    /* C:\a becomes \\?\C:\a, and \\server\a becomes \\?\UNC\server\a. */
    const bool has_prefix = wcsncmp(full, L"\\\\?\\", 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0;
    const bool is_remote = !has_prefix && full[0] == L'\\';
    wcscpy(wide->text, has_prefix ? L"" : is_remote ? L"\\\\?\\UNC" : L"\\\\?\\");
    wcscat(wide->text, full + is_remote);
    return true;
}

bool mgi_narrow_path(const wchar_t *wide, char path[MGI_OS_PATH_SIZE]) {
    return WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, path, MGI_OS_PATH_SIZE, NULL, NULL) > 0;
}

HANDLE mgi_open_shared(const char *path, DWORD access, DWORD flags) {
    mgi_wide_path wide;
    if (!mgi_widen_path(path, &wide)) return INVALID_HANDLE_VALUE;
    return CreateFileW(wide.text, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
                       flags, NULL);
}

bool mgi_is_device(const char *target) {
    return strncmp(target, "\\\\.\\", 4) == 0 && !(target[4] && target[5] == ':');
}

bool mgi_find_target(const char *path, char target[MGI_OS_PATH_SIZE]) {
    mgi_wide_path wide;
    if (!mgi_widen_path(path, &wide) || !mgi_narrow_path(wide.text, target)) return false;
    const DWORD attributes = mgi_is_device(target) ? INVALID_FILE_ATTRIBUTES : GetFileAttributesW(wide.text);
    if (attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_REPARSE_POINT)) return true;

    const HANDLE file = mgi_open_shared(target, 0, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) return false;
    const bool found = fits(GetFinalPathNameByHandleW(file, wide.text, MGI_OS_PATH_SIZE, 0), MGI_OS_PATH_SIZE);
    CloseHandle(file);
    return found && mgi_narrow_path(wide.text, target);
}

int mgi_folder_length(const char *target) { return (int)(strrchr(target, '\\') - target) + 1; }

/* The commonest reasons get the words that they have on other systems. */
static const char *usual_reason(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND: return strerror(ENOENT);
    case ERROR_ACCESS_DENIED: return strerror(EACCES);
    case ERROR_DISK_FULL: return strerror(ENOSPC);
    case ERROR_FILE_TOO_LARGE: return strerror(EFBIG);
    case MGI_ERROR_IS_FOLDER: return strerror(EISDIR);
    case ERROR_NO_UNICODE_TRANSLATION: return "the name is not UTF-8";
    default: return NULL;
    }
}

mgpt_status mgi_file_error(const char *verb, const char *path) {
    const DWORD error = GetLastError();
    const char *reason = usual_reason(error);
    char text[MGI_OS_PATH_SIZE];
    if (!reason) {
        wchar_t wide[MGPT_MESSAGE_SIZE];
        DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, error, 0, wide,
                                      MGPT_MESSAGE_SIZE, NULL);
        while (length > 0 && wcschr(L". \r\n", wide[length - 1])) length--;
        wide[length] = L'\0';
        if (!length || !mgi_narrow_path(wide, text))
            return MGPT_FAIL(MGPT_ERROR_IO, "cannot %s %.300s: Windows error %lu", verb, path, error);
        reason = text;
    }
    return MGPT_FAIL(MGPT_ERROR_IO, "cannot %s %.300s: %s", verb, *path ? path : "an empty path", reason);
}
