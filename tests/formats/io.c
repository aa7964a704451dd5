/* Reading whole files, and replacing them. */
#define _GNU_SOURCE
#include "formats/scratch.h"
#include "support/allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The library's calls to these four reach this program first, so that each can be made to fail. */
static enum { NONE, SYNC, LINK, RENAME } failing_call;
static bool without_proc;

static int fail_with(int error) {
    errno = error;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones. */
int fsync(int descriptor) { return failing_call == SYNC ? fail_with(ENOSPC) : (int)syscall(SYS_fsync, descriptor); }

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return failing_call == LINK ? fail_with(ENOSPC) : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return failing_call == RENAME ? fail_with(ENOSPC) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int access(const char *path, int mode) { return without_proc ? fail_with(ENOENT) : faccessat(AT_FDCWD, path, mode, 0); }
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static unsigned char *pattern(size_t size) {
    unsigned char *bytes = checked_calloc(size + 1, 1);
    for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)(1 + i % 251);
    return bytes;
}

static void assert_reads(mgpt_context *context, const char *path, const unsigned char *expected, size_t size) {
    mgpt_input *input = NULL;
    assert_ok(mgpt_input_open(context, path, &input));
    const mgpt_bytes bytes = mgpt_input_bytes(input);
    assert_true(bytes.data && (uintptr_t)bytes.data % 64 == 0);
    assert_int_equal(bytes.size, size);
    /* Evicting changes nothing, whether the memory is the file's or the caller's. */
    mgpt_input_evict(input, bytes);
    mgpt_input_evict(input, (mgpt_bytes){expected, size});
    assert_true(bytes.data && memcmp(bytes.data, expected, size) == 0);
    mgpt_input_destroy(input);
}

static void files_of_any_size_are_read_whole(void **state) {
    const size_t sizes[] = {0, 1, 4096, 65536, (16 << 20) + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        unsigned char *bytes = pattern(sizes[i]);
        write_contents("file", bytes, sizes[i]);
        assert_reads(*state, "file", bytes, sizes[i]);
        free(bytes);
    }
}

static void pieces_of_any_size_are_written_in_order(void **state) {
    const size_t sizes[] = {0, 3, 65533, 1, 65536, 70000, 5, 65535}, total = 266613;
    unsigned char *bytes = pattern(total);
    mgpt_output *output = NULL;
    assert_ok(mgpt_output_create(*state, "file", &output));
    for (size_t i = 0, at = 0; i < COUNT_OF(sizes); at += sizes[i++])
        assert_ok(mgpt_output_write(output, bytes + at, sizes[i]));
    assert_int_equal(mgpt_path_get_kind("file"), MGPT_PATH_MISSING);
    assert_ok(mgpt_output_commit(output));
    assert_fails(mgpt_output_write(output, "x", 1), MGPT_ERROR_ARGUMENT, "already been committed");
    mgpt_output_destroy(output);
    assert_reads(*state, "file", bytes, total);
    free(bytes);
}

enum { PIPED = 200000 };

static void *feed_pipe(void *context) {
    unsigned char *bytes = pattern(PIPED);
    const mgpt_status status = mgpt_write_file(context, "pipe", bytes, PIPED);
    free(bytes);
    return status == MGPT_OK ? context : NULL;
}

static void a_pipe_is_written_and_read(void **state) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_ok(mgpt_check_writable(*state, "pipe")); /* It must not wait for a reader. */
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, feed_pipe, *state), 0);
    unsigned char *bytes = pattern(PIPED);
    assert_reads(*state, "pipe", bytes, PIPED);
    void *succeeded = NULL;
    pthread_join(writer, &succeeded);
    assert_non_null(succeeded);
    assert_int_equal(mgpt_path_get_kind("pipe"), MGPT_PATH_OTHER);
    free(bytes);
}

static void a_pipe_that_closes_is_an_error_and_not_a_signal(void **state) {
    assert_int_equal(mkfifo("pipe", 0600), 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    mgpt_output *output = NULL;
    assert_ok(mgpt_output_create(*state, "pipe", &output));
    close(reader);
    assert_ok(mgpt_output_write(output, "x", 1));
    assert_fails(mgpt_output_commit(output), MGPT_ERROR_IO, "cannot write pipe: Broken pipe");
    mgpt_output_destroy(output);
}

static void a_redirected_stream_is_appended_to(void **state) {
    write_text("log", "first ");
    const int stream = open("log", O_WRONLY | O_APPEND);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", stream);
    assert_ok(mgpt_write_file(*state, path, "second", 6));
    close(stream);
    assert_holds("log", "first second");
}

static void a_replacement_keeps_links_and_permissions(void **state) {
    assert_int_equal(mkdir("folder", 0700) | symlink("../file", "folder/link") | symlink("folder/link", "link"), 0);
    assert_ok(mgpt_write_file(*state, "link", "old", 3));
    assert_int_equal(chmod("file", 0640), 0);
    assert_ok(mgpt_write_file(*state, "link", "new", 3));
    assert_holds("file", "new");
    struct stat facts;
    assert_true(stat("file", &facts) == 0 && (facts.st_mode & 0777) == 0640);
    assert_true(lstat("link", &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_int_equal(count_files(".") + count_files("folder"), 4);
}

static void the_longest_name_can_be_replaced(void **state) {
    char name[256] = {0};
    memset(name, 'n', 255);
    assert_ok(mgpt_write_file(*state, name, "new", 3));
    assert_holds(name, "new");
}

static void assert_old_file_survives_each_failure(mgpt_context *context) {
    write_text("file", "old");
    mgpt_output *output = NULL;
    assert_ok(mgpt_output_create(context, "file", &output));
    assert_ok(mgpt_output_write(output, "abandoned", 9));
    mgpt_output_destroy(output);

    limit_file_size(2);
    const mgpt_status status = mgpt_write_file(context, "file", "new", 3);
    limit_file_size(SIZE_MAX);
    assert_fails(status, MGPT_ERROR_IO, "cannot write file: File too large");
    for (failing_call = SYNC; failing_call <= RENAME; failing_call++)
        if (failing_call != LINK || !without_proc)
            assert_fails(mgpt_write_file(context, "file", "new", 3), MGPT_ERROR_IO, "No space left");
    failing_call = NONE;
    assert_holds("file", "old");
    assert_ok(mgpt_write_file(context, "file", "new", 3));
    assert_holds("file", "new");
    assert_int_equal(count_files("."), 1);
}

static void a_failed_replacement_leaves_the_old_file_and_nothing_else(void **state) {
    assert_old_file_survives_each_failure(*state);
    without_proc = true;
    assert_old_file_survives_each_failure(*state);
    without_proc = false;
}

static void the_first_failure_is_repeated(void **state) {
    mgpt_output *output = NULL;
    assert_ok(mgpt_output_create(*state, "file", &output));
    assert_fails(mgpt_output_write(output, NULL, 7), MGPT_ERROR_ARGUMENT, "7 bytes");
    mgpt_set_error("another failure");
    assert_fails(mgpt_output_write(output, "x", 1), MGPT_ERROR_ARGUMENT, "7 bytes");
    assert_fails(mgpt_output_commit(output), MGPT_ERROR_ARGUMENT, "7 bytes");
    mgpt_output_destroy(output);
    assert_int_equal(count_files("."), 0);
}

static void paths_that_cannot_work_say_why(void **state) {
    char long_path[5000] = {0};
    memset(long_path, 'n', sizeof long_path - 1);
    write_text("file", "old");
    assert_int_equal(symlink("loop", "loop"), 0);
    const char *const cases[][2] = {{"absent/file", "absent/file: No such file"},
                                    {".", "Is a directory"},
                                    {"", "an empty path"},
                                    {"file/file", "Not a directory"},
                                    {"loop", strerror(ELOOP)},
                                    {long_path, "too long"}};
    mgpt_input *input = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(mgpt_check_writable(*state, cases[i][0]), MGPT_ERROR_IO, cases[i][1]);
        assert_fails(mgpt_write_file(*state, cases[i][0], "x", 1), MGPT_ERROR_IO, cases[i][1]);
        assert_fails(mgpt_input_open(*state, cases[i][0], &input), MGPT_ERROR_IO, cases[i][1]);
    }
    assert_fails(mgpt_input_open(*state, NULL, &input), MGPT_ERROR_ARGUMENT, "a path");
    assert_ok(mgpt_check_writable(*state, "file"));
    assert_ok(mgpt_check_writable(*state, "new"));
    assert_holds("file", "old");
    assert_int_equal(count_files("."), 2);
}

static void a_read_only_file_is_not_replaced(void **state) {
    write_text("file", "old");
    assert_int_equal(chmod("file", 0444) | chmod(".", 0777), 0);
    const uid_t user = geteuid(), nobody = 65534;
    if (user == 0 && seteuid(nobody) != 0) {
        print_message("root may write any file, and cannot become another user here\n");
        skip();
    }
    const mgpt_status status = mgpt_write_file(*state, "file", "new", 3);
    assert_int_equal(seteuid(user), 0);
    assert_fails(status, MGPT_ERROR_IO, "Permission denied");
    assert_holds("file", "old");
}

static void a_c_array_has_the_bytes_and_a_safe_name(void **state) {
    const mgpt_bytes bytes = {"\0\11\12\143\144\377", 6};
    assert_ok(mgpt_write_c_array(*state, "array.c", "in", bytes));
    const contents source = read_contents("array.c");
    assert_non_null(strstr(source.data, "in_size = 6;"));
    assert_non_null(strstr(source.data, "in[] = {\n0,9,10,99,100,255,\n};"));
    free(source.data);
    const char *const names[] = {"", "9lives", "a-b", "x;int y", "int", "модель"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_fails(mgpt_write_c_array(*state, "bad.c", names[i], bytes), MGPT_ERROR_ARGUMENT, "cannot name");
}

static mgpt_status write_and_read(mgpt_context *context, void *user) {
    (void)user;
    mgpt_input *input = NULL;
    MGPT_TRY(mgpt_write_c_array(context, "array.c", "name", (mgpt_bytes){NULL, 0}));
    MGPT_TRY(mgpt_input_open(context, "array.c", &input));
    mgpt_input_destroy(input);
    return MGPT_OK;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, write_and_read, NULL) >= 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(files_of_any_size_are_read_whole),
        scratch_test(pieces_of_any_size_are_written_in_order),
        scratch_test(a_pipe_is_written_and_read),
        scratch_test(a_pipe_that_closes_is_an_error_and_not_a_signal),
        scratch_test(a_redirected_stream_is_appended_to),
        scratch_test(a_replacement_keeps_links_and_permissions),
        scratch_test(the_longest_name_can_be_replaced),
        scratch_test(a_failed_replacement_leaves_the_old_file_and_nothing_else),
        scratch_test(the_first_failure_is_repeated),
        scratch_test(paths_that_cannot_work_say_why),
        scratch_test(a_read_only_file_is_not_replaced),
        scratch_test(a_c_array_has_the_bytes_and_a_safe_name),
        scratch_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
