#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE /* mkdtemp */
#include "formats/scratch.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A test that is skipped halfway has had no chance to free what it made. */
static bool was_skipped;

#if defined(_WIN32) || defined(__EMSCRIPTEN__)
void limit_file_size(size_t bytes) {
    if (bytes == SIZE_MAX) return;
    print_message("skipped: this system cannot limit the size of a file\n");
    was_skipped = true;
    skip();
}
#else
#include <sys/resource.h>

void limit_file_size(size_t bytes) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
#endif

static char folder[4096];
static size_t memory_at_start;

static size_t memory_used(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.memory_used;
}

static bool create_unique_folder(void) {
#ifdef _WIN32
    snprintf(folder, sizeof folder, "%s/minigpt-%d-%.0f", getenv("TEMP"), getpid(), 1e6 * mgpt_seconds());
    return create_folder(folder);
#else
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/minigpt-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(folder) != NULL;
#endif
}

int scratch_enter(void **state) {
    if (!create_unique_folder() || chdir(folder) != 0) return -1;
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    memory_at_start = memory_used(context);
    was_skipped = false;
    *state = context;
    return 0;
}

static int remove_one(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)place;
    return kind == FTW_DP ? rmdir(path) : unlink(path);
}

int scratch_leave(void **state) {
    const size_t leaked = memory_used(*state) - memory_at_start;
    mgpt_context_destroy(*state);
    limit_file_size(SIZE_MAX);
    if (chdir("..") != 0 || nftw(strrchr(folder, '/') + 1, remove_one, 8, FTW_DEPTH | FTW_PHYS) != 0) return -1;
    if (!was_skipped) assert_int_equal(leaked, 0);
    return 0;
}

contents read_contents(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream) fail_test("cannot read %s", path);
    fseek(stream, 0, SEEK_END);
    const size_t size = (size_t)ftell(stream);
    rewind(stream);
    char *data = checked_calloc(size + 1, 1);
    assert_int_equal(fread(data, 1, size, stream), size);
    fclose(stream);
    return (contents){data, size};
}

void write_contents(const char *path, const void *data, size_t size) {
    FILE *stream = fopen(path, "wb");
    if (!stream) fail_test("cannot write %s", path);
    assert_int_equal(fwrite(data, 1, size, stream), size);
    assert_int_equal(fclose(stream), 0);
}

void write_text(const char *path, const char *text) { write_contents(path, text, strlen(text)); }

void assert_holds(const char *path, const char *text) {
    const contents file = read_contents(path);
    assert_string_equal(file.data, text);
    free(file.data);
}

bool same_contents(const char *first, const char *second) {
    const contents a = read_contents(first), b = read_contents(second);
    const bool same = a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    free(a.data);
    free(b.data);
    return same;
}

size_t count_files(const char *path) {
    DIR *listing = opendir(path);
    if (!listing) fail_test("cannot list %s", path);
    size_t count = 0;
    while (readdir(listing)) count++;
    closedir(listing);
    return count - 2;
}

void write_safetensors(const char *path, const char *header, const void *data, size_t size) {
    const uint64_t length = strlen(header);
    char *bytes = checked_calloc(sizeof length + length + size + 1, 1);
    memcpy(bytes, &length, sizeof length);
    memcpy(bytes + sizeof length, header, length + 1);
    if (data) memcpy(bytes + sizeof length + length, data, size);
    write_contents(path, bytes, sizeof length + length + size);
    free(bytes);
}

void replace_in(const char *path, const char *old, const char *replacement) {
    const contents file = read_contents(path);
    const bool is_text = strcmp(strrchr(path, '.'), ".safetensors") != 0;
    uint64_t length = file.size;
    if (!is_text) memcpy(&length, file.data, sizeof length);
    const char *text = file.data + (is_text ? 0 : sizeof length), *found = strstr(text, old), *end = text + length;
    if (!found || found >= end) fail_test("%s does not hold %s", path, old);
    const char *rest = found + strlen(old);
    char *changed = checked_calloc(length + strlen(replacement) + 1, 1);
    sprintf(changed, "%.*s%s%.*s", (int)(found - text), text, replacement, (int)(end - rest), rest);
    if (is_text) {
        write_text(path, changed);
    } else {
        write_safetensors(path, changed, end, (size_t)(file.data + file.size - end));
    }
    free(changed);
    free(file.data);
}
