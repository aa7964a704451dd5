/* Turns the folders among a list of sources into their files. */
#include "core/array.h"
#include "data/document.h"

#include <string.h>

enum { DEEPEST_FOLDER = 32 }; /* A link that leads back to its own folder ends here. */

typedef struct listing {
    mgpt_context *context;
    mgi_array files; /* Of mgpt_source. A file that was found in a folder has neither a path nor a text yet. */
    mgi_array paths; /* The paths of those files in order, each with its NUL. */
} listing;

static mgpt_status add_found_file(listing *self, const char *path) {
    MGPT_TRY(mgi_array_append(self->context, &self->paths, path, strlen(path) + 1, 1));
    return mgi_array_append(self->context, &self->files, &(mgpt_source){0}, 1, sizeof(mgpt_source));
}

static mgpt_status add_folder(listing *self, const char *folder, size_t depth) {
    if (depth > DEEPEST_FOLDER) {
        return MGPT_FAIL(MGPT_ERROR_IO, "folders are nested more than %d deep, as when a link leads back, at %s",
                         DEEPEST_FOLDER, folder);
    }
    char **paths = NULL;
    size_t count = 0;
    mgpt_status status = mgpt_folder_list(self->context, folder, &paths, &count);
    for (size_t index = 0; status == MGPT_OK && index < count; index++) {
        const char *path = paths[index];
        /* A job may save its model and its plot among its texts, and must find the same texts the next time. */
        if (strrchr(path, '/')[1] == '.' || mgi_has_suffix(path, ".safetensors") || mgi_has_suffix(path, ".svg"))
            continue;
        const mgpt_path_kind kind = mgpt_path_get_kind(path);
        if (kind == MGPT_PATH_FOLDER) status = add_folder(self, path, depth + 1);
        /* A broken link is kept, so that reading it fails by name. A pipe would wait for ever. */
        if (kind == MGPT_PATH_FILE || kind == MGPT_PATH_MISSING) status = add_found_file(self, path);
    }
    mgpt_free(paths);
    return status;
}

static mgpt_status add_source(listing *self, const mgpt_source *source) {
    if (source->text || mgpt_path_get_kind(source->path) != MGPT_PATH_FOLDER) {
        return mgi_array_append(self->context, &self->files, source, 1, sizeof *source);
    }
    const size_t before = self->files.count;
    MGPT_TRY(add_folder(self, source->path, 1));
    if (self->files.count > before) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "the folder %s has no files to read", source->path);
}

/* Puts the paths behind the list, so that one block holds both. */
static mgpt_status join(const listing *self, mgpt_source **files) {
    const size_t list_bytes = self->files.count * sizeof **files;
    mgpt_source *joined = mgpt_allocate(self->context, list_bytes + self->paths.count, 1);
    if (!joined) return MGPT_ERROR_MEMORY;
    memcpy(joined, self->files.items, list_bytes);
    char *path = (char *)joined + list_bytes;
    if (self->paths.count) memcpy(path, self->paths.items, self->paths.count);
    for (mgpt_source *file = joined; file < joined + self->files.count; file++) {
        if (file->path || file->text) continue;
        file->path = path;
        path += strlen(path) + 1;
    }
    *files = joined;
    return MGPT_OK;
}

mgpt_status mgpt_sources_expand(mgpt_context *context, const mgpt_source *sources, size_t count, mgpt_source **files,
                                size_t *file_count) {
    MGPT_REQUIRE(context && files && file_count, "context, files or file_count is NULL");
    MGPT_REQUIRE(sources && count > 0, "there are no sources of text; give at least one");
    for (size_t index = 0; index < count; index++) {
        MGPT_REQUIRE(sources[index].path || sources[index].text, "source %zu has neither a path nor a text", index);
    }
    listing self = {.context = context};
    mgpt_status status = MGPT_OK;
    for (size_t index = 0; status == MGPT_OK && index < count; index++) status = add_source(&self, &sources[index]);
    if (status == MGPT_OK) status = join(&self, files);
    if (status == MGPT_OK) *file_count = self.files.count;
    mgpt_free(self.paths.items);
    mgpt_free(self.files.items);
    return status;
}
