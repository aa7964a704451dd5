/* Paths and folders. */
#include "core/windows/names.h"

#include <stdio.h>
#include <string.h>

static uint64_t join_halves(DWORD high, DWORD low) { return (uint64_t)high << 32 | low; }

static mgi_os_entry entry_of(HANDLE file) {
    BY_HANDLE_FILE_INFORMATION facts;
    const DWORD type = GetFileType(file);
    if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE)
        return (mgi_os_entry){.kind = MGPT_PATH_OTHER, .is_stream = type == FILE_TYPE_PIPE};
    if (!GetFileInformationByHandle(file, &facts)) return (mgi_os_entry){.kind = MGPT_PATH_MISSING};
    return (mgi_os_entry){.kind = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? MGPT_PATH_FOLDER : MGPT_PATH_FILE,
                          .size = join_halves(facts.nFileSizeHigh, facts.nFileSizeLow),
                          .volume = facts.dwVolumeSerialNumber,
                          .number = join_halves(facts.nFileIndexHigh, facts.nFileIndexLow)};
}

/* A device has no file number, so a hash of its name, in lower case, stands in for one. */
static mgi_os_entry entry_of_device(const char *target) {
    uint64_t number = 0;
    for (const char *letter = target; *letter; letter++) number = number * 131 + (uint8_t)(*letter | 0x20);
    return (mgi_os_entry){
        .kind = MGPT_PATH_OTHER, .is_stream = _strnicmp(target, "\\\\.\\pipe\\", 9) == 0, .number = number};
}

mgi_os_entry mgi_os_examine(const char *path) {
    char target[MGI_OS_PATH_SIZE];
    if (mgi_find_target(path, target) && mgi_is_device(target)) return entry_of_device(target);
    const HANDLE file = mgi_open_shared(path, 0, FILE_FLAG_BACKUP_SEMANTICS);
    if (file == INVALID_HANDLE_VALUE) return (mgi_os_entry){.kind = MGPT_PATH_MISSING};
    const mgi_os_entry entry = entry_of(file);
    CloseHandle(file);
    return entry;
}

mgi_os_entry mgi_os_examine_standard_input(void) { return entry_of(GetStdHandle(STD_INPUT_HANDLE)); }

/* The name comes in capitals, since names that differ only in case are one file. */
bool mgi_os_split_path(const char *path, char folder[MGI_OS_PATH_SIZE], char name[MGI_OS_PATH_SIZE]) {
    wchar_t wide[MGI_OS_PATH_SIZE], capitals[MGI_OS_PATH_SIZE];
    if (!mgi_find_target(path, folder)) return false;
    char *last = folder + mgi_folder_length(folder);
    MultiByteToWideChar(CP_UTF8, 0, last, -1, wide, MGI_OS_PATH_SIZE);
    *last = '\0';
    return LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE, wide, -1, capitals, MGI_OS_PATH_SIZE) &&
           mgi_narrow_path(capitals, name);
}

static mgpt_status visit_names(HANDLE search, WIN32_FIND_DATAW *found, const char *path, mgi_os_visitor visit,
                               void *user) {
    do {
        char name[MGI_OS_PATH_SIZE];
        if (!mgi_narrow_path(found->cFileName, name)) return mgi_file_error("read a file in", path);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) MGPT_TRY(visit(user, name));
    } while (FindNextFileW(search, found));
    return GetLastError() == ERROR_NO_MORE_FILES ? MGPT_OK : mgi_file_error("read", path);
}

mgpt_status mgi_os_visit_folder(const char *path, mgi_os_visitor visit, void *user) {
    char pattern[MGI_OS_PATH_SIZE + 2];
    snprintf(pattern, sizeof pattern, "%s%s", path, *path ? "\\*" : "");
    mgi_wide_path wide;
    if (!mgi_widen_path(pattern, &wide)) return mgi_file_error("read", path);
    WIN32_FIND_DATAW found;
    const HANDLE search = FindFirstFileW(wide.text, &found);
    if (search == INVALID_HANDLE_VALUE) return mgi_file_error("read", path);
    const mgpt_status status = visit_names(search, &found, path, visit, user);
    FindClose(search);
    return status;
}

mgpt_status mgi_os_make_folder(const char *path) {
    mgi_wide_path wide;
    const bool made = mgi_widen_path(path, &wide) && CreateDirectoryW(wide.text, NULL);
    return made ? MGPT_OK : mgi_file_error("make the folder", path);
}

void mgi_os_remove_folder(const char *path) {
    mgi_wide_path wide;
    if (mgi_widen_path(path, &wide)) RemoveDirectoryW(wide.text);
}

mgpt_status mgi_os_remove_file(const char *path) {
    mgi_wide_path wide;
    if (mgi_widen_path(path, &wide) && DeleteFileW(wide.text)) return MGPT_OK;
    const bool is_missing = GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND;
    return is_missing ? MGPT_OK : mgi_file_error("remove", path);
}
