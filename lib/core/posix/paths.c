/* Paths and folders. */
#include "core/posix/paths.h"

#include "core/posix/errors.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

int mgi_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

bool mgi_names_descriptor(const char *path) {
    return strstr(path, "/proc/self/fd/") == path || strstr(path, "/dev/fd/") == path;
}

int mgi_follow_links(const char *path, char target[MGI_OS_PATH_SIZE]) {
    if (!*path) return ENOENT;
    if (snprintf(target, MGI_OS_PATH_SIZE, "%s", path) >= MGI_OS_PATH_SIZE) return ENAMETOOLONG;
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[MGI_OS_PATH_SIZE];
        const ssize_t size = mgi_names_descriptor(target) ? -1 : readlink(target, next, sizeof next);
        if (size <= 0) return 0;
        const int kept = next[0] == '/' ? 0 : mgi_folder_length(target);
        if (kept + size >= MGI_OS_PATH_SIZE) return ENAMETOOLONG;
        memcpy(target + kept, next, (size_t)size);
        target[kept + size] = '\0';
    }
    return ELOOP;
}

static mgpt_path_kind kind_of(const struct stat *facts) {
    if (S_ISREG(facts->st_mode)) return MGPT_PATH_FILE;
    return S_ISDIR(facts->st_mode) ? MGPT_PATH_FOLDER : MGPT_PATH_OTHER;
}

static mgi_os_entry entry_of(const struct stat *facts) {
    return (mgi_os_entry){.kind = kind_of(facts),
                          .is_stream = S_ISFIFO(facts->st_mode) || S_ISSOCK(facts->st_mode),
                          .size = (uint64_t)facts->st_size,
                          .volume = (uint64_t)facts->st_dev,
                          .number = (uint64_t)facts->st_ino};
}

mgi_os_entry mgi_os_examine(const char *path) {
    struct stat facts;
    char target[MGI_OS_PATH_SIZE];
    if (stat(path, &facts) != 0) return (mgi_os_entry){.kind = MGPT_PATH_MISSING};
    mgi_os_entry entry = entry_of(&facts);
    if (mgi_follow_links(path, target) == 0 && mgi_names_descriptor(target)) entry.is_stream = true;
    return entry;
}

mgi_os_entry mgi_os_examine_standard_input(void) {
    struct stat facts;
    return fstat(STDIN_FILENO, &facts) == 0 ? entry_of(&facts) : (mgi_os_entry){.kind = MGPT_PATH_MISSING};
}

bool mgi_os_split_path(const char *path, char folder[MGI_OS_PATH_SIZE], char name[MGI_OS_PATH_SIZE]) {
    char target[MGI_OS_PATH_SIZE];
    if (mgi_follow_links(path, target) != 0) return false;
    const int length = mgi_folder_length(target);
    snprintf(name, MGI_OS_PATH_SIZE, "%s", target + length);
    return snprintf(folder, MGI_OS_PATH_SIZE, "%.*s.", length, target) < MGI_OS_PATH_SIZE;
}

static mgpt_status visit_names(DIR *folder, const char *path, mgi_os_visitor visit, void *user) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) return errno ? mgi_file_error("read", path, errno) : MGPT_OK;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) MGPT_TRY(visit(user, entry->d_name));
    }
}

mgpt_status mgi_os_visit_folder(const char *path, mgi_os_visitor visit, void *user) {
    DIR *folder = opendir(path);
    if (!folder) return mgi_file_error("read", path, errno);
    const mgpt_status status = visit_names(folder, path, visit, user);
    closedir(folder);
    return status;
}

mgpt_status mgi_os_make_folder(const char *path) {
    return mkdir(path, 0777) == 0 ? MGPT_OK : mgi_file_error("make the folder", path, errno);
}

void mgi_os_remove_folder(const char *path) { rmdir(path); }

mgpt_status mgi_os_remove_file(const char *path) {
    return unlink(path) == 0 || errno == ENOENT ? MGPT_OK : mgi_file_error("remove", path, errno);
}
