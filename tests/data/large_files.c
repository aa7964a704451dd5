/* Texts and tables so large that they are read a part at a time, and what happens if they change meanwhile. */
#include "formats/scratch.h"
#include "support/allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MEGABYTE = 1 << 20, SIZE = 17 * MEGABYTE, LONG_RECORD = 600000 };

typedef struct form {
    const char *name, *header, *before, *after;
    mgpt_corpus_format format;
} form;

static const form text = {"large.txt", "", "", "", MGPT_CORPUS_TEXT},
                  lines = {"large.txt", "", "", "", MGPT_CORPUS_LINES},
                  json = {"large.jsonl", "", "{\"text\":\r\n\"", "\"}", MGPT_CORPUS_EXAMPLES},
                  table = {"large.csv", "prompt,completion\r\n", "a b,", "", MGPT_CORPUS_EXAMPLES};

/* Writes records that end in CRLF, and gives their bytes. Some are longer than one read. Each megabyte ends between
 * a CR and its LF. */
static mgpt_source write_records(const form *shape) {
    char *bytes = malloc(SIZE + 2 * LONG_RECORD);
    size_t size = (size_t)sprintf(bytes, "%s", shape->header);
    for (size_t record = 0; size < SIZE; record++) {
        size += (size_t)sprintf(bytes + size, "%s", shape->before);
        size_t length = record % 500 == 499 ? LONG_RECORD : 4000 + record % 13;
        const size_t to_the_edge = MEGABYTE - 1 - size % MEGABYTE;
        if (to_the_edge > strlen(shape->after) && to_the_edge < 2 * length) length = to_the_edge - strlen(shape->after);
        memset(bytes + size, 'a' + (int)(record % 26), length);
        size += length;
        size += (size_t)sprintf(bytes + size, "%s\r\n", shape->after);
    }
    write_contents(shape->name, bytes, size);
    return (mgpt_source){shape->name, bytes, size};
}

/* What another program does to a file while it is being read. */
typedef enum change { NOTHING, APPEND, CUT_SHORT, OVERWRITE } change;

static void change_file(const char *path, change how) {
    FILE *file = fopen(path, how == APPEND ? "ab" : "wb");
    assert_non_null(file);
    for (size_t i = 0; i < (how == OVERWRITE ? SIZE / 3000 : 1); i++) fprintf(file, "%4000s\n", "c,d");
    fclose(file);
}

/* An allocator that changes a file while its ids are being stored. */
typedef struct meddler {
    mgpt_allocator heap;
    const char *path;
    change change;
    size_t given; /* Bytes so far. */
} meddler;

static void *meddle(void *user, size_t bytes) {
    meddler *self = user;
    self->given += bytes;
    if (self->given > SIZE && self->change != NOTHING) {
        change_file(self->path, self->change);
        self->change = NOTHING;
    }
    return self->heap.allocate(self->heap.user, bytes);
}

static void release(void *user, void *memory, size_t bytes) {
    const meddler *self = user;
    self->heap.release(self->heap.user, memory, bytes);
}

static mgpt_status find_identity(mgpt_source source, mgpt_corpus_format format, change how, uint64_t *identity) {
    test_heap heap = {0};
    meddler other = {test_allocator(&heap), source.path, how, 0};
    const mgpt_allocator allocator = {.allocate = meddle, .release = release, .user = &other};
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .allocator = allocator}, &context));
    const mgpt_corpus_options options = {.format = format, .tokenizer_options.kind = MGPT_TOKENIZER_BYTE};
    mgpt_corpus *corpus = NULL;
    const mgpt_status status = mgpt_corpus_create(context, &source, 1, &options, &corpus);
    if (status == MGPT_OK) *identity = mgpt_corpus_get_info(corpus).identity;
    assert_int_equal(other.change, NOTHING);
    mgpt_corpus_destroy(corpus);
    mgpt_context_destroy(context);
    return status;
}

static void a_large_file_reads_as_it_does_from_memory(void **state) {
    (void)state;
    const form shapes[] = {text, lines, json, table};
    for (const form *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        const mgpt_source memory = write_records(shape);
        uint64_t expected = 0, identity = 1;
        assert_ok(find_identity(memory, shape->format, NOTHING, &expected));
        assert_ok(find_identity((mgpt_source){.path = shape->name}, shape->format, NOTHING, &identity));
        assert_int_equal(identity, expected);
        free((void *)memory.text);
    }
}

/* The caller frees the text. */
static mgpt_source repeat_line(const char *start, const char *line, size_t count) {
    const size_t first = strlen(start), size = strlen(line);
    char *bytes = checked_calloc(first + count * size + 1, 1);
    memcpy(bytes, start, first + 1);
    for (size_t i = 0; i < count; i++) memcpy(bytes + first + i * size, line, size + 1);
    return (mgpt_source){text.name, bytes, first + count * size};
}

static uint64_t identity_in_characters(mgpt_context *context, mgpt_source source, mgpt_corpus_format format) {
    const mgpt_corpus_options options = {.format = format, .validation_share = MGPT_ZERO};
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
    const uint64_t identity = mgpt_corpus_get_info(corpus).identity;
    mgpt_corpus_destroy(corpus);
    return identity;
}

/* The line has an odd size, so the parts of the file end all over it: in a character, before an accent, after a CR. */
static void a_large_text_reads_alike_with_a_mark_crlf_and_separate_accents(void **state) {
    static const char line[] = "e\u0323\u0302\U0001F63B\u1112\u1161\r\n";
    const size_t count = SIZE / strlen(line);
    const mgpt_source clean = repeat_line("", "\u1EC7\U0001F63B\uD558\n", count),
                      saved = repeat_line("\uFEFF", line, count);
    write_contents(saved.path, saved.text, saved.size);
    for (mgpt_corpus_format format = MGPT_CORPUS_TEXT; format <= MGPT_CORPUS_LINES; format++) {
        assert_int_equal(identity_in_characters(*state, (mgpt_source){.path = saved.path}, format),
                         identity_in_characters(*state, clean, format));
    }
    free((void *)saved.text);
    free((void *)clean.text);
}

static void a_large_text_that_is_overwritten_gives_a_status(void **state) {
    (void)state;
    skip_unless_mapped_files_can_change();
    const form shapes[] = {text, lines, json};
    for (const form *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        for (change how = CUT_SHORT; how <= OVERWRITE; how++) {
            free((void *)write_records(shape).text);
            assert_fails(find_identity((mgpt_source){.path = shape->name}, shape->format, how, &(uint64_t){0}),
                         MGPT_ERROR_IO, "was overwritten");
        }
    }
}

static mgpt_status count_rows(mgpt_context *context, change how, size_t *count) {
    free((void *)write_records(&table).text);
    mgpt_table *rows = NULL;
    assert_ok(mgpt_table_open(context, (mgpt_table_source){.name = table.name},
                              &(mgpt_table_options){.form = MGPT_TABLE_EXAMPLES}, &rows));
    if (how != NOTHING) change_file(table.name, how);
    mgpt_table_row row;
    mgpt_status status;
    while ((status = mgpt_table_next(rows, &row)) == MGPT_OK && row.cells) ++*count;
    mgpt_table_destroy(rows);
    return status;
}

static void a_large_table_may_grow_but_not_be_overwritten(void **state) {
    skip_unless_mapped_files_can_change();
    size_t expected = 0, count = 0;
    assert_ok(count_rows(*state, NOTHING, &expected));
    assert_ok(count_rows(*state, APPEND, &count));
    assert_int_equal(count, expected);
    assert_fails(count_rows(*state, CUT_SHORT, &count), MGPT_ERROR_IO, "was overwritten");
    assert_fails(count_rows(*state, OVERWRITE, &count), MGPT_ERROR_IO, "was overwritten");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_large_file_reads_as_it_does_from_memory),
        scratch_test(a_large_text_reads_alike_with_a_mark_crlf_and_separate_accents),
        scratch_test(a_large_text_that_is_overwritten_gives_a_status),
        scratch_test(a_large_table_may_grow_but_not_be_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
