/* Linux's table of mounts. On other systems it is empty. */
#ifndef MINIGPT_CORE_POSIX_MOUNTS_H
#define MINIGPT_CORE_POSIX_MOUNTS_H

#include <stdbool.h>

typedef struct mgi_mount {
    const char *subtree; /* The part of the file system that is mounted, as a path within it. */
    const char *point;   /* The path at which it appears. */
    const char *type;    /* The file system's type, such as "cgroup2". */
    const char *options; /* The file system's options, separated by commas. */
} mgi_mount;

/* Calls `visit` with each mount of this process. `root` is "", or in tests a folder that stands for "/". */
void mgi_visit_mounts(const char *root, void (*visit)(void *user, const mgi_mount *mount), void *user);

/* `path` is absolute and has no links in it. */
bool mgi_is_mount_point(const char *path);

#endif
