/* Groups form trees. Version 2 has one; version 1 has one for each controller, such as "cpu" or "memory".
 * A line of /proc/self/cgroup, "ID:CONTROLLERS:PATH", gives the process's group in one tree, and a group is a folder
 * wherever its tree is mounted. */
#include "core/posix/control_groups.h"

#include "core/os.h"
#include "core/posix/mounts.h"
#include "core/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    const char *root;
    mgi_group_limits limits;
} reader;

static FILE *open_in(const char *folder, const char *name) {
    char path[MGI_OS_PATH_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < MGI_OS_PATH_SIZE ? fopen(path, "re") : NULL;
}

/* The number at `index` in a file of one line, or SIZE_MAX if there is none: "max" and -1 both mean no limit. */
static size_t read_number(const char *folder, const char *name, int index) {
    char text[64];
    FILE *file = open_in(folder, name);
    if (!file) return SIZE_MAX;
    char *next = fgets(text, sizeof text, file);
    fclose(file);
    long long number = 0;
    for (int i = 0; next && i <= index; i++) number = strtoll(next, &next, 10);
    return number > 0 && (unsigned long long)number < SIZE_MAX ? (size_t)number : SIZE_MAX;
}

static void limit_cores(mgi_group_limits *limits, size_t quota, size_t period) {
    if (quota < SIZE_MAX && period < SIZE_MAX) limits->cores = size_min(limits->cores, size_divide_up(quota, period));
}

static void read_group(mgi_group_limits *limits, const char *folder) {
    limit_cores(limits, read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
    limit_cores(limits, read_number(folder, "cpu.cfs_quota_us", 0), read_number(folder, "cpu.cfs_period_us", 0));
    limits->memory = size_min(limits->memory, read_number(folder, "memory.max", 0));
    limits->memory = size_min(limits->memory, read_number(folder, "memory.limit_in_bytes", 0));
}

static bool lists(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = strstr(list, word); at; at = strstr(at + 1, word)) {
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0')) return true;
    }
    return false;
}

/* Whether a mount shows the tree that has these controllers, and that tree can limit cores or memory. */
static bool shows_tree(const mgi_mount *mount, const char *controllers) {
    if (strcmp(mount->type, "cgroup2") == 0) return controllers[0] == '\0';
    return (lists(controllers, "cpu") && lists(mount->options, "cpu")) ||
           (lists(controllers, "memory") && lists(mount->options, "memory"));
}

/* The group's path below the mount point. A container often sees only its own subtree, under whatever name. */
static const char *below_mount(const mgi_mount *mount, const char *group) {
    const size_t length = strcmp(mount->subtree, "/") == 0 ? 0 : strlen(mount->subtree);
    const bool within = strncmp(group, mount->subtree, length) == 0 && group[length] == '/' && !strstr(group, "/..");
    return within ? group + length : "";
}

static void read_group_and_parents(reader *self, const mgi_mount *mount, const char *group) {
    char folder[MGI_OS_PATH_SIZE];
    const size_t top = strlen(self->root) + strlen(mount->point);
    if (snprintf(folder, sizeof folder, "%s%s%s", self->root, mount->point, below_mount(mount, group)) >=
        MGI_OS_PATH_SIZE)
        return;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        read_group(&self->limits, folder);
    }
}

static void read_mount(void *user, const mgi_mount *mount) {
    reader *self = user;
    if (strcmp(mount->type, "cgroup") != 0 && strcmp(mount->type, "cgroup2") != 0) return;
    FILE *groups = open_in(self->root, "proc/self/cgroup");
    if (!groups) return;
    char line[MGI_OS_PATH_SIZE];
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *first_colon = strchr(line, ':'), *second_colon = first_colon ? strchr(first_colon + 1, ':') : NULL;
        if (!second_colon) continue;
        *second_colon = '\0';
        if (shows_tree(mount, first_colon + 1)) read_group_and_parents(self, mount, second_colon + 1);
    }
    fclose(groups);
}

mgi_group_limits mgi_read_group_limits(const char *root) {
    reader self = {root, {SIZE_MAX, SIZE_MAX}};
    mgi_visit_mounts(root, read_mount, &self);
    return self.limits;
}
