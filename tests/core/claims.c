/* The rule for outputs, their lock, and the calls on paths that they stand on. */
#include "formats/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(path, ...) mgpt_check_output(*state, path, &(mgpt_output_rules){__VA_ARGS__})
#define READS(input) .inputs = (const char *[]){NULL, input}, .input_count = 2

static void a_file_is_replaced_only_when_the_rules_allow_it(void **state) {
    assert_ok(mgpt_check_output(*state, "new", NULL));
    write_text("old", "<mine> text");
    assert_fails(mgpt_check_output(*state, "old", NULL), MGPT_ERROR_IO, "old exists");
    assert_fails(CHECK("old", .remedy = "say so"), MGPT_ERROR_IO, "old exists; say so");
    assert_fails(CHECK("old", .signature = "<mind>"), MGPT_ERROR_IO, "exists");
    assert_fails(CHECK("old", .signature = "<mine> text and more"), MGPT_ERROR_IO, "exists");
    assert_ok(CHECK("old", .signature = "<mine>"));
    assert_ok(CHECK("old", .overwrite = true));
    assert_ok(CHECK("old", .resume = true));
    assert_fails(CHECK("", .overwrite = true), MGPT_ERROR_ARGUMENT, "empty");
    assert_fails(CHECK("absent/new", .overwrite = true), MGPT_ERROR_IO, "cannot write absent/new");
    assert_holds("old", "<mine> text");
    assert_int_equal(count_files("."), 1);
}

static void an_input_is_never_replaced_under_any_of_its_names(void **state) {
    write_text("text", "x");
    assert_int_equal(symlink("text", "soft") | link("text", "hard"), 0);
    const char *const names[] = {"text", "./text", "soft", "hard"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(CHECK(names[i], .overwrite = true, .resume = true, READS("text")), MGPT_ERROR_ARGUMENT, "never");
    }
    const int saved = dup(STDIN_FILENO);
    assert_non_null(freopen("text", "r", stdin));
    assert_fails(CHECK("text", .overwrite = true, READS("-")), MGPT_ERROR_ARGUMENT, "standard input");
    dup2(saved, STDIN_FILENO);
    close(saved);
}

static void an_input_folder_protects_its_files_and_those_that_it_links_to(void **state) {
    assert_int_equal(mkdir("in", 0777) | mkdir("in/deep", 0777), 0);
    assert_int_equal(symlink("..", "in/deep/back") | symlink(".", "in/again") | symlink("../blob", "in/weights"), 0);
    write_text("in/deep/text", "x");
    write_text("blob", "x");
    write_text("apart", "x");
    assert_fails(CHECK("in/deep/text", .overwrite = true, READS("in")), MGPT_ERROR_ARGUMENT, "input folder in");
    assert_fails(CHECK("blob", .overwrite = true, READS("in/")), MGPT_ERROR_ARGUMENT, "input folder");
    assert_ok(CHECK("apart", .overwrite = true, READS("in")));
    assert_ok(CHECK("in/new", READS("in")));
    assert_ok(CHECK("in/deep/text", .resume = true, READS("in")));
}

static void a_stream_is_refused_without_being_opened(void **state) {
    assert_int_equal(mkfifo("pipe", 0666), 0);
    assert_fails(CHECK("pipe", .overwrite = true), MGPT_ERROR_ARGUMENT, "must be a file");
    assert_fails(CHECK("/dev/stdout", .overwrite = true), MGPT_ERROR_ARGUMENT, "must be a file");
    assert_ok(CHECK("pipe", .allow_stream = true));
    assert_ok(mgpt_check_output(*state, "/dev/null", NULL));
}

static void a_path_has_one_claim_at_a_time_across_saves_and_links(void **state) {
    const mgpt_output_rules force = {.overwrite = true};
    mgpt_claim *first = NULL, *second = NULL;
    assert_int_equal(symlink("model", "alias"), 0);
    assert_ok(mgpt_claim_create(*state, "model", NULL, &first));
    assert_fails(mgpt_claim_create(*state, "alias", &force, &second), MGPT_ERROR_IO, "in use by another run");
    assert_ok(mgpt_write_file(*state, "model", "x", 1));
    assert_fails(mgpt_claim_create(*state, "./model", &force, &second), MGPT_ERROR_IO, "in use by another run");
    assert_ok(mgpt_claim_create(*state, "other", NULL, &second));
    mgpt_claim_destroy(second);
    mgpt_claim_destroy(first);
    assert_fails(mgpt_claim_create(*state, "model", NULL, &second), MGPT_ERROR_IO, "exists");
    assert_ok(mgpt_claim_create(*state, "model", &force, &second));
    mgpt_claim_destroy(second);
    assert_int_equal(count_files("."), 2);
}

static void the_claim_of_a_process_that_died_is_no_obstacle(void **state) {
    mgpt_claim *claim = NULL;
    const pid_t child = fork();
    if (child == 0) _exit((int)mgpt_claim_create(*state, "model", NULL, &claim));
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(count_files("."), 1);
    assert_ok(mgpt_claim_create(*state, "model", NULL, &claim));
    mgpt_claim_destroy(claim);
    assert_int_equal(count_files("."), 0);
}

static void paths_are_the_same_before_their_file_exists(void **state) {
    (void)state;
    assert_int_equal(mkdir("folder", 0777) | symlink("new", "alias"), 0);
    assert_true(mgpt_path_is_same("new", "folder/../new"));
    assert_true(mgpt_path_is_same("alias", "new"));
    assert_false(mgpt_path_is_same("new", "folder/new"));
    assert_false(mgpt_path_is_same("new", "newer"));
}

static void a_folder_is_listed_in_order(void **state) {
    char **paths = NULL;
    size_t count = 1;
    assert_ok(mgpt_folder_list(*state, ".", &paths, &count));
    assert_true(count == 0 && !paths[0]);
    mgpt_free(paths);
    const char *const sorted[] = {"./.hidden", "./B", "./a", "./b"};
    for (size_t i = 0; i < COUNT_OF(sorted); i++) write_text(sorted[(3 * i + 2) % 4], "");
    assert_ok(mgpt_folder_list(*state, "./", &paths, &count));
    assert_int_equal(count, COUNT_OF(sorted));
    for (size_t i = 0; i < COUNT_OF(sorted); i++) assert_string_equal(paths[i], sorted[i]);
    mgpt_free(paths);
    assert_fails(mgpt_folder_list(*state, "a", &paths, &count), MGPT_ERROR_IO, "cannot read a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_is_replaced_only_when_the_rules_allow_it),
        scratch_test(an_input_is_never_replaced_under_any_of_its_names),
        scratch_test(an_input_folder_protects_its_files_and_those_that_it_links_to),
        scratch_test(a_stream_is_refused_without_being_opened),
        scratch_test(a_path_has_one_claim_at_a_time_across_saves_and_links),
        scratch_test(the_claim_of_a_process_that_died_is_no_obstacle),
        scratch_test(paths_are_the_same_before_their_file_exists),
        scratch_test(a_folder_is_listed_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
