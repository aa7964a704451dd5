/* What core/os.h must do alike on every system. It uses only the library's own calls, so that it runs on all. */
#include "formats/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAPPED_SIZE = 17 << 20 };

static void assert_reads(mgpt_context *context, const char *path, const char *text) {
    mgpt_input *input = NULL;
    assert_ok(mgpt_input_open(context, path, &input));
    assert_int_equal(mgpt_input_bytes(input).size, strlen(text));
    assert_memory_equal(mgpt_input_bytes(input).data, text, strlen(text));
    mgpt_input_destroy(input);
}

static void a_save_replaces_the_file_whole_or_not_at_all(void **state) {
    static const char old[] = "old\r\n\x1A\n";
    mgpt_output *output = NULL;
    assert_ok(mgpt_write_file(*state, "a", old, strlen(old)));
    char *large = checked_calloc(1 << 20, 1);
    assert_ok(mgpt_output_create(*state, "a", &output));
    assert_ok(mgpt_output_write(output, large, 1 << 20));
    free(large);
    assert_reads(*state, "a", old);
    mgpt_output_destroy(output);
    assert_reads(*state, "a", old);
    assert_ok(mgpt_write_file(*state, "a", "new", 3));
    assert_holds("a", "new");
    assert_int_equal(count_files("."), 1);
}

static void a_mapped_file_is_replaced_and_its_reader_keeps_the_old_bytes(void **state) {
    char *bytes = memset(checked_calloc(MAPPED_SIZE, 1), 'x', MAPPED_SIZE);
    assert_ok(mgpt_write_file(*state, "model", bytes, MAPPED_SIZE));
    mgpt_input *input = NULL;
    assert_ok(mgpt_input_open(*state, "model", &input));
    assert_ok(mgpt_write_file(*state, "model", "new", 3));
    mgpt_input_evict(input, mgpt_input_bytes(input));
    assert_true(memcmp(mgpt_input_bytes(input).data, bytes, MAPPED_SIZE) == 0);
    mgpt_input_destroy(input);
    free(bytes);
    assert_holds("model", "new");
    assert_int_equal(count_files("."), 1);
}

static void failures_name_their_cause(void **state) {
    mgpt_input *input = NULL;
    assert_true(create_folder("folder"));
    assert_fails(mgpt_input_open(*state, "none", &input), MGPT_ERROR_IO, "none: No such file");
    assert_fails(mgpt_input_open(*state, "folder", &input), MGPT_ERROR_IO, "Is a directory");
    assert_fails(mgpt_check_writable(*state, "folder"), MGPT_ERROR_IO, "Is a directory");
    assert_fails(mgpt_check_writable(*state, "none/a"), MGPT_ERROR_IO, "No such file");
    assert_fails(mgpt_check_writable(*state, ""), MGPT_ERROR_IO, "an empty path");
}

static void an_input_is_known_by_any_of_its_names(void **state) {
    assert_true(create_folder("folder"));
    write_text("folder/a", "text");
    write_text("b", "text");
    assert_true(mgpt_path_is_same("folder/a", "./folder/../folder/a"));
    assert_true(mgpt_path_is_same("folder/new", "folder/./new"));
    assert_false(mgpt_path_is_same("folder/a", "b"));
    assert_false(mgpt_path_is_same("folder/new", "new"));
    const char *const inputs[] = {"folder"};
    const mgpt_output_rules rules = {.inputs = inputs, .input_count = 1, .overwrite = true};
    assert_fails(mgpt_check_output(*state, "folder/a", &rules), MGPT_ERROR_ARGUMENT, "is in the input folder");
    assert_ok(mgpt_check_output(*state, "b", &rules));
}

static void a_second_claim_is_refused_until_the_first_ends(void **state) {
    skip_without_locks();
    mgpt_claim *first = NULL, *second = NULL;
    assert_ok(mgpt_claim_create(*state, "out", NULL, &first));
    assert_fails(mgpt_claim_create(*state, "./out", NULL, &second), MGPT_ERROR_IO, "in use by another run");
    mgpt_claim_destroy(first);
    assert_ok(mgpt_claim_create(*state, "out", NULL, &second));
    mgpt_claim_destroy(second);
    assert_int_equal(count_files("."), 0);
}

/* The file is sparse. Cut to 32 bits, its size would be 3. */
static void a_file_over_4_gb_is_read_to_its_end_or_refused(void **state) {
    const int64_t size = ((int64_t)1 << 32) + 3;
    FILE *file = fopen("large", "wb");
    assert_non_null(file);
    assert_int_equal(fseeko(file, size - 3, SEEK_SET), 0);
    assert_true(fputs("end", file) >= 0);
    assert_int_equal(fclose(file), 0);
    mgpt_input *input = NULL;
    if (sizeof(size_t) < sizeof size) {
        assert_fails(mgpt_input_open(*state, "large", &input), MGPT_ERROR_IO, "too large");
        return;
    }
    assert_ok(mgpt_input_open(*state, "large", &input));
    const mgpt_bytes bytes = mgpt_input_bytes(input);
    assert_int_equal(bytes.size, size);
    assert_memory_equal((const char *)bytes.data + bytes.size - 3, "end", 3);
    mgpt_input_destroy(input);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_save_replaces_the_file_whole_or_not_at_all),
        scratch_test(a_mapped_file_is_replaced_and_its_reader_keeps_the_old_bytes),
        scratch_test(failures_name_their_cause),
        scratch_test(an_input_is_known_by_any_of_its_names),
        scratch_test(a_second_claim_is_refused_until_the_first_ends),
        scratch_test(a_file_over_4_gb_is_read_to_its_end_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
