/* The limits that Linux's control groups put on this process, as a container or systemd sets them. */
#ifndef MINIGPT_CORE_POSIX_CONTROL_GROUPS_H
#define MINIGPT_CORE_POSIX_CONTROL_GROUPS_H

#include <stddef.h>

typedef struct mgi_group_limits {
    size_t cores;  /* The CPU quota, rounded up to whole cores, or SIZE_MAX if there is none. */
    size_t memory; /* The limit on memory in bytes, or SIZE_MAX if there is none. */
} mgi_group_limits;

/* The tightest limits of the process's groups and of the groups above them, under versions 1 and 2 alike.
 * `root` is "", or in tests a folder that stands for "/". */
mgi_group_limits mgi_read_group_limits(const char *root);

#endif
