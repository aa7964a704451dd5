/* The handles of system.h, for Windows. Files, pipes and the console each have their own way to wait and to read. */
#include "../system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <limits.h>
#include <wchar.h>
#include <windows.h>

enum { PATH_SIZE = 4096, POLL_MILLISECONDS = 10, END_OF_TEXT_KEY = 0x1A /* Ctrl-Z */ };

static HANDLE system_handle(int handle) { return (HANDLE)_get_osfhandle(handle); }

static bool is_console(HANDLE input) {
    DWORD mode = 0;
    return GetConsoleMode(input, &mode);
}

int cli_handle_open(const char *path) {
    if (!path) return _dup(_fileno(stdin));
    enum { LONGEST_PREFIX = 8, ROOM = PATH_SIZE - LONGEST_PREFIX };
    wchar_t wide[PATH_SIZE], full[ROOM];
    errno = ENOENT;
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, PATH_SIZE)) return -1;
    const DWORD length = GetFullPathNameW(wide, ROOM, full, NULL);
    if (length == 0 || length >= ROOM) return -1;

    /* A path of 260 characters or more opens only with a prefix: as \\?\C:\a, or as \\?\UNC\server\a. */
    const bool has_prefix = wcsncmp(full, L"\\\\?\\", 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0;
    const bool is_remote = !has_prefix && full[0] == L'\\';
    wcscpy(wide, has_prefix ? L"" : is_remote ? L"\\\\?\\UNC" : L"\\\\?\\");
    return _wopen(wcscat(wide, full + is_remote), _O_RDONLY | _O_BINARY);
}

void cli_handle_close(int handle) { _close(handle); }

/* A console counts as ready. Its read waits for a line, and Ctrl-C ends that wait. */
bool cli_handle_wait(int handle, double seconds) {
    const HANDLE input = system_handle(handle);
    if (GetFileType(input) != FILE_TYPE_PIPE) return seconds > 0 || !is_console(input);
    const ULONGLONG end = GetTickCount64() + (ULONGLONG)(1000 * seconds);
    DWORD waiting = 0;
    while (PeekNamedPipe(input, NULL, 0, NULL, &waiting, NULL) && waiting == 0) {
        if (GetTickCount64() >= end) return false;
        Sleep(POLL_MILLISECONDS);
    }
    return true;
}

/* What is typed comes as UTF-16, of which each unit makes at most three bytes of UTF-8. */
static ptrdiff_t read_console(HANDLE input, char *data, size_t size) {
    enum { MOST_UNITS = 4096 };
    wchar_t typed[MOST_UNITS];
    DWORD count = 0, more = 0;
    if (size < 6 || !ReadConsoleW(input, typed, (DWORD)min(size / 3, MOST_UNITS) - 1, &count, NULL)) return -1;
    if (count == 0) Sleep(10 * POLL_MILLISECONDS); /* Ctrl-C ends the read just before its handler runs. */
    if (count == 0 || typed[0] == END_OF_TEXT_KEY) return 0;
    if (IS_HIGH_SURROGATE(typed[count - 1])) ReadConsoleW(input, typed + count, 1, &more, NULL);
    return WideCharToMultiByte(CP_UTF8, 0, typed, (int)(count + more), data, (int)min(size, INT_MAX), NULL, NULL);
}

ptrdiff_t cli_handle_read(int handle, void *data, size_t size) {
    const HANDLE input = system_handle(handle);
    errno = EIO;
    if (is_console(input)) return read_console(input, data, size);
    DWORD count = 0;
    if (ReadFile(input, data, (DWORD)min(size, INT_MAX), &count, NULL)) return count;
    return GetLastError() == ERROR_BROKEN_PIPE ? 0 : -1;
}
