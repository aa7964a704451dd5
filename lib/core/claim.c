/* The one rule for the path of a job's output, and the lock that keeps a second job off it. */
#include "core/checks.h"
#include "core/os.h"

#include <string.h>

struct mgpt_claim {
    mgi_os_lock lock;
};

/* A folder that is being searched, in a chain up to the input, so that a link back to one of them is not followed. */
typedef struct ancestor {
    mgi_os_entry folder;
    const struct ancestor *parent;
} ancestor;

/* Looks for `file` by its identity and not its path: a folder of Hugging Face's cache holds only links. */
static mgpt_status search_folder(mgpt_context *context, const char *path, const ancestor *chain, mgi_os_entry file,
                                 bool *found) {
    for (const ancestor *above = chain->parent; above; above = above->parent) {
        if (mgi_os_is_same_entry(above->folder, chain->folder)) return MGPT_OK;
    }
    char **paths = NULL;
    size_t count = 0;
    mgpt_status status = mgpt_folder_list(context, path, &paths, &count);
    if (status == MGPT_ERROR_IO) return MGPT_OK; /* The job cannot read that folder either. */
    for (size_t i = 0; i < count && status == MGPT_OK && !*found; i++) {
        const ancestor next = {mgi_os_examine(paths[i]), chain};
        *found = mgi_os_is_same_entry(next.folder, file);
        if (next.folder.kind == MGPT_PATH_FOLDER) status = search_folder(context, paths[i], &next, file, found);
    }
    mgpt_free(paths);
    return status;
}

static mgpt_status check_input(mgpt_context *context, const char *path, mgi_os_entry file, bool is_own,
                               const char *input) {
    const bool is_standard = strcmp(input, "-") == 0;
    const mgi_os_entry entry = is_standard ? mgi_os_examine_standard_input() : mgi_os_examine(input);
    MGPT_REQUIRE(!mgi_os_is_same_entry(entry, file),
                 "%.300s is %s, and an input is never replaced; give the output another name", path,
                 is_standard ? "the file on standard input" : "also read");
    if (entry.kind != MGPT_PATH_FOLDER || is_standard || is_own) return MGPT_OK;
    bool found = false;
    MGPT_TRY(search_folder(context, input, &(ancestor){entry, NULL}, file, &found));
    MGPT_REQUIRE(!found,
                 "%.200s is in the input folder %.200s, and an input is never replaced; give the output another name",
                 path, input);
    return MGPT_OK;
}

static bool starts_with(const char *path, const char *signature) {
    mgi_os_reader reader;
    if (!signature || !*signature || mgi_os_open(path, &reader) != MGPT_OK) return false;
    char byte = 0;
    size_t count = 0;
    while (*signature && mgi_os_read(&reader, &byte, 1, &count) == MGPT_OK && count && byte == *signature) signature++;
    mgi_os_close(&reader);
    return *signature == '\0';
}

static mgpt_status check_existing_file(mgpt_context *context, const char *path, mgi_os_entry file,
                                       const mgpt_output_rules *rules) {
    const bool is_own = rules->resume || starts_with(path, rules->signature);
    for (size_t i = 0; i < rules->input_count; i++) {
        if (rules->inputs[i]) MGPT_TRY(check_input(context, path, file, is_own, rules->inputs[i]));
    }
    /* With `> file`, the shell has just made or emptied the file behind /dev/stdout. */
    if (is_own || rules->overwrite || (file.is_stream && file.size == 0)) return MGPT_OK;
    return MGPT_FAIL(MGPT_ERROR_IO, "%.300s exists; %s", path,
                     rules->remedy ? rules->remedy : "allow it to be overwritten, or give another path");
}

mgpt_status mgpt_check_output(mgpt_context *context, const char *path, const mgpt_output_rules *rules) {
    const mgpt_output_rules chosen = rules ? *rules : (mgpt_output_rules){0};
    MGPT_REQUIRE(context && path, "checking an output needs a context and a path");
    MGPT_TRY(MGI_CHECK_RESERVED(rules));
    MGPT_REQUIRE(chosen.inputs || !chosen.input_count, "inputs is NULL, but input_count is %zu", chosen.input_count);
    MGPT_REQUIRE(path[0], "the name of a file to write is empty");
    const mgi_os_entry entry = mgi_os_examine(path);
    MGPT_REQUIRE(chosen.allow_stream || !entry.is_stream,
                 "%.300s is a pipe or an open stream, but this output must be a file; give the path of one", path);
    if (entry.kind == MGPT_PATH_FILE) MGPT_TRY(check_existing_file(context, path, entry, &chosen));
    return mgpt_check_writable(context, path);
}

static mgpt_status lock_and_check(mgpt_context *context, const char *path, const mgpt_output_rules *rules,
                                  mgpt_claim *claim) {
    /* Nothing replaces a device or a stream, so there is no work in one to lose. */
    const mgi_os_entry entry = mgi_os_examine(path);
    if (path[0] && !entry.is_stream && (entry.kind == MGPT_PATH_FILE || entry.kind == MGPT_PATH_MISSING)) {
        MGPT_TRY(mgpt_check_writable(context, path)); /* Its message is clearer than the lock's would be. */
        MGPT_TRY(mgi_os_lock_path(path, &claim->lock));
    }
    /* This comes second, so that it sees the file of a run that has only just ended. */
    return mgpt_check_output(context, path, rules);
}

mgpt_status mgpt_claim_create(mgpt_context *context, const char *path, const mgpt_output_rules *rules,
                              mgpt_claim **claim) {
    MGPT_REQUIRE(context && path && claim, "claiming an output needs a context, a path and a place for the result");
    mgpt_claim *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    self->lock.descriptor = -1;
    const mgpt_status status = lock_and_check(context, path, rules, self);
    if (status != MGPT_OK) {
        mgpt_claim_destroy(self);
        return status;
    }
    *claim = self;
    return MGPT_OK;
}

void mgpt_claim_destroy(mgpt_claim *claim) {
    if (claim) mgi_os_unlock_path(&claim->lock);
    mgpt_free(claim);
}
