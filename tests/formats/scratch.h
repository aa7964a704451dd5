/* A scratch folder to work in, and plain ways to read and write the files in it. */
#ifndef MINIGPT_TESTS_SCRATCH_H
#define MINIGPT_TESTS_SCRATCH_H

#include "support/support.h"

/* A test's set-up and tear-down. Between them the current folder is a new one, and `*state` is a context, whose memory
 * must all have been freed by the end. */
int scratch_enter(void **state);
int scratch_leave(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

/* A NUL follows the bytes. The caller frees them. */
typedef struct contents {
    char *data;
    size_t size;
} contents;

contents read_contents(const char *path);
void write_contents(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);
void assert_holds(const char *path, const char *text);
bool same_contents(const char *first, const char *second);

/* Hidden ones too. */
size_t count_files(const char *path);

/* A safetensors file with this header, and `size` bytes of data that are zeros if `data` is NULL. */
void write_safetensors(const char *path, const char *header, const void *data, size_t size);

/* Replaces the first `old` in a text file, or in the header of a .safetensors file. */
void replace_in(const char *path, const char *old, const char *replacement);

/* From now on, a write past this many bytes of a file fails, as on a full disk. SIZE_MAX lifts the limit. */
void limit_file_size(size_t bytes);

#endif
