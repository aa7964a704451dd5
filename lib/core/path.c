/* What a path leads to, and what a folder holds. */
#include "core/array.h"
#include "core/os.h"

#include <stdlib.h>
#include <string.h>

mgpt_path_kind mgpt_path_get_kind(const char *path) { return path ? mgi_os_examine(path).kind : MGPT_PATH_MISSING; }

bool mgpt_path_is_same(const char *path, const char *other) {
    if (!path || !other) return false;
    const mgi_os_entry entry = mgi_os_examine(path);
    if (entry.kind != MGPT_PATH_MISSING) return mgi_os_is_same_entry(entry, mgi_os_examine(other));
    char folders[2][MGI_OS_PATH_SIZE], names[2][MGI_OS_PATH_SIZE];
    return mgi_os_split_path(path, folders[0], names[0]) && mgi_os_split_path(other, folders[1], names[1]) &&
           strcmp(names[0], names[1]) == 0 &&
           mgi_os_is_same_entry(mgi_os_examine(folders[0]), mgi_os_examine(folders[1]));
}

typedef struct listing {
    mgpt_context *context;
    const char *folder;
    mgi_array text; /* The paths so far, each with its terminator. */
    size_t count;
} listing;

static mgpt_status add_path(void *user, const char *name) {
    listing *self = user;
    const size_t length = strlen(self->folder);
    self->count++;
    MGPT_TRY(mgi_array_append(self->context, &self->text, self->folder, length, 1));
    if (self->folder[length - 1] != '/') MGPT_TRY(mgi_array_append(self->context, &self->text, "/", 1, 1));
    return mgi_array_append(self->context, &self->text, name, strlen(name) + 1, 1);
}

static int compare_paths(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* One block holds the pointers and, after them, the text that they point to. */
static mgpt_status pack(const listing *self, char ***paths, size_t *count) {
    char **block = mgpt_allocate(self->context, (self->count + 1) * sizeof *block + self->text.count, 1);
    if (!block) return MGPT_ERROR_MEMORY;
    char *text = (char *)(block + self->count + 1);
    if (self->count) memcpy(text, self->text.items, self->text.count);
    for (size_t i = 0; i < self->count; i++, text += strlen(text) + 1) block[i] = text;
    qsort(block, self->count, sizeof *block, compare_paths);
    *paths = block;
    *count = self->count;
    return MGPT_OK;
}

mgpt_status mgpt_folder_list(mgpt_context *context, const char *folder, char ***paths, size_t *count) {
    MGPT_REQUIRE(context && folder && paths && count,
                 "listing a folder needs a context, a path and places for the results");
    listing self = {.context = context, .folder = folder};
    mgpt_status status = mgi_os_visit_folder(folder, add_path, &self);
    if (status == MGPT_OK) status = pack(&self, paths, count);
    mgpt_free(self.text.items);
    return status;
}
