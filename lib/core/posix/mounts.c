/* A line of /proc/self/mountinfo is "ID PARENT DEVICE SUBTREE POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS". */
#include "core/posix/mounts.h"

#include "core/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Cuts the next field off a line, and restores the blanks in it, which the kernel writes in octal, as in "\040". */
static char *take_field(char **line) {
    char *const field = *line, *from = field, *to = field;
    while (*from && *from != ' ' && *from != '\n') {
        const bool escaped = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
        from += escaped ? 4 : 1;
    }
    *line = *from ? from + 1 : from;
    *to = '\0';
    return field;
}

static mgi_mount parse_mount(char *line) {
    mgi_mount mount;
    for (int skipped = 0; skipped < 3; skipped++) take_field(&line);
    mount.subtree = take_field(&line);
    mount.point = take_field(&line);
    while (*line && strcmp(take_field(&line), "-") != 0) continue;
    mount.type = take_field(&line);
    take_field(&line);
    mount.options = take_field(&line);
    return mount;
}

void mgi_visit_mounts(const char *root, void (*visit)(void *user, const mgi_mount *mount), void *user) {
    char path[MGI_OS_PATH_SIZE];
    snprintf(path, sizeof path, "%s/proc/self/mountinfo", root);
    FILE *table = fopen(path, "re");
    if (!table) return;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, table) > 0) {
        const mgi_mount mount = parse_mount(line);
        visit(user, &mount);
    }
    free(line);
    fclose(table);
}

typedef struct search {
    const char *path;
    bool found;
} search;

static void compare_point(void *user, const mgi_mount *mount) {
    search *self = user;
    if (strcmp(mount->point, self->path) == 0) self->found = true;
}

bool mgi_is_mount_point(const char *path) {
    search self = {path, false};
    mgi_visit_mounts("", compare_point, &self);
    return self.found;
}
