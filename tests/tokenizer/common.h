/* What the tokenizer tests share. The state of each test is a context. */
#ifndef MINIGPT_TESTS_TOKENIZER_COMMON_H
#define MINIGPT_TESTS_TOKENIZER_COMMON_H

#include "support/allocator.h"
#include "support/context.h"
#include "support/support.h"

#include <string.h>

static inline mgpt_tokenizer *build(mgpt_context *context, mgpt_tokenizer_options options, const char *text) {
    mgpt_tokenizer *tokenizer;
    assert_ok(mgpt_tokenizer_create(context, &options, text, strlen(text), &tokenizer));
    return tokenizer;
}

static inline mgpt_status read_json(mgpt_context *context, const char *json, mgpt_tokenizer **tokenizer) {
    return mgpt_tokenizer_from_json(context, json, strlen(json), MGPT_NO_TOKEN, tokenizer);
}

static inline mgpt_tokenizer_info info_of(const mgpt_tokenizer *tokenizer) {
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    return info;
}

static inline void check_ids_with(const mgpt_tokenizer *tokenizer, mgpt_encode_options options, const char *text,
                                  const int32_t *expected, size_t count) {
    int32_t *ids;
    size_t actual;
    assert_ok(mgpt_tokenizer_encode_with(tokenizer, text, strlen(text), &options, &ids, &actual));
    assert_int_equal(actual, count);
    assert_memory_equal(ids, expected, count * sizeof *ids);
    mgpt_free(ids);
}

static inline void check_ids(const mgpt_tokenizer *tokenizer, const char *text, const int32_t *expected, size_t count) {
    check_ids_with(tokenizer, (mgpt_encode_options){0}, text, expected, count);
}

#define IDS(...) (const int32_t[]){__VA_ARGS__}, COUNT_OF(((const int32_t[]){__VA_ARGS__}))
#define assert_ids(tokenizer, text, ...) check_ids(tokenizer, text, IDS(__VA_ARGS__))

/* Turns each ` into a double quote, so that JSON can be read in a C string. */
static inline char *with_quotes(char *json) {
    for (char *quote = json; (quote = strchr(quote, '`'));) *quote = '"';
    return json;
}

/* Gives the count of tokens. */
static inline size_t assert_decodes_to_itself(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    int32_t *ids;
    char *decoded;
    size_t count, decoded_size;
    assert_ok(mgpt_tokenizer_encode(tokenizer, text, size, &ids, &count));
    assert_ok(mgpt_tokenizer_decode(tokenizer, ids, count, &decoded, &decoded_size));
    assert_int_equal(decoded_size, size);
    assert_true(memcmp(decoded, text, size) == 0 && decoded[size] == '\0');
    mgpt_free(ids);
    mgpt_free(decoded);
    return count;
}

/* Replaces a tokenizer by what its JSON reads as, which must have the same tokens and the same JSON. */
static inline mgpt_tokenizer *through_json(mgpt_context *context, mgpt_tokenizer *original) {
    char *json, *again;
    mgpt_tokenizer *copy;
    assert_ok(mgpt_tokenizer_to_json(original, &json));
    assert_ok(read_json(context, json, &copy));
    assert_ok(mgpt_tokenizer_to_json(copy, &again));
    assert_string_equal(again, json);
    assert_int_equal(info_of(copy).vocabulary, info_of(original).vocabulary);
    assert_int_equal(info_of(copy).end_of_text, info_of(original).end_of_text);
    for (int32_t id = 0; (size_t)id < info_of(copy).vocabulary; id++) {
        const mgpt_token before = mgpt_tokenizer_token(original, id), after = mgpt_tokenizer_token(copy, id);
        assert_true(after.type == before.type && after.size == before.size);
        assert_memory_equal(after.bytes, before.bytes, before.size + 1);
    }
    mgpt_free(json);
    mgpt_free(again);
    mgpt_tokenizer_destroy(original);
    return copy;
}

/* A test_job that builds, writes, reads, encodes and decodes. `user` is the options. */
static inline mgpt_status use_tokenizer(mgpt_context *context, void *user) {
    static const char text[] = "the theme, then thé 日本語 <|endoftext|> the end of the theme";
    mgpt_tokenizer *built = NULL, *read = NULL;
    char *json = NULL, *decoded = NULL;
    int32_t *ids = NULL;
    size_t count = 0;
    mgpt_status status = mgpt_tokenizer_create(context, user, text, strlen(text), &built);
    if (status == MGPT_OK) status = mgpt_tokenizer_to_json(built, &json);
    if (status == MGPT_OK) status = read_json(context, json, &read);
    if (status == MGPT_OK) status = mgpt_tokenizer_encode(read, text, strlen(text), &ids, &count);
    if (status == MGPT_OK) status = mgpt_tokenizer_decode(built, ids, count, &decoded, NULL);
    if (status == MGPT_OK) assert_string_equal(decoded, text);
    mgpt_free(json);
    mgpt_free(decoded);
    mgpt_free(ids);
    mgpt_tokenizer_destroy(built);
    mgpt_tokenizer_destroy(read);
    return status;
}

#endif
