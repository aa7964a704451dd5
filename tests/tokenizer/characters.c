#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

static const mgpt_tokenizer_options characters = {.kind = MGPT_TOKENIZER_CHAR}, bytes = {.kind = MGPT_TOKENIZER_BYTE};

static void characters_are_numbered_in_code_point_order(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, characters, "😀bяa\né日b");
    for (int pass = 0; pass < 2; pass++, tokenizer = through_json(*state, tokenizer)) {
        assert_ids(tokenizer, "\nabéя日😀a", 0, 1, 2, 3, 4, 5, 6, 1);
        const mgpt_tokenizer_info info = info_of(tokenizer);
        assert_string_equal(info.name, "char");
        assert_true(info.vocabulary == 7 && info.longest_token == 4 && info.end_of_text == MGPT_NO_TOKEN);
    }
    assert_int_equal(mgpt_tokenizer_find(tokenizer, "я", 2), 4);
    assert_int_equal(mgpt_tokenizer_find(tokenizer, "z", 1), MGPT_NO_TOKEN);
    assert_int_equal(mgpt_tokenizer_token(tokenizer, 7).type, MGPT_TOKEN_UNUSED);
    assert_int_equal(mgpt_tokenizer_token(tokenizer, -1).size, 0);
    assert_int_equal(assert_decodes_to_itself(tokenizer, "", 0), 0);
    mgpt_tokenizer_destroy(tokenizer);
}

static void nul_and_the_signs_of_json_are_characters_too(void **state) {
    static const char text[] = "a\0\"\\\x01\x7F\xF4\x8F\xBF\xBF";
    mgpt_tokenizer *tokenizer;
    assert_ok(mgpt_tokenizer_create(*state, NULL, text, sizeof text - 1, &tokenizer));
    tokenizer = through_json(*state, tokenizer);
    assert_int_equal(assert_decodes_to_itself(tokenizer, text, sizeof text - 1), 7);
    mgpt_tokenizer_destroy(tokenizer);
}

static void an_unknown_character_is_shown(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, characters, "abc");
    int32_t room[8], *ids;
    size_t count;
    assert_fails(mgpt_tokenizer_encode(tokenizer, "ab€", 5, &ids, &count), MGPT_ERROR_ARGUMENT,
                 "'€' (U+20AC) at offset 2");
    assert_fails(mgpt_tokenizer_encode_piece(tokenizer, "a\t", 2, 100, room, &count), MGPT_ERROR_ARGUMENT,
                 "'\\t' (U+0009) at offset 101");
    assert_fails(mgpt_tokenizer_encode(tokenizer, "\x1B", 1, &ids, &count), MGPT_ERROR_ARGUMENT, "'\\x1B' (U+001B)");
    mgpt_tokenizer_destroy(tokenizer);
}

static void invalid_utf8_is_refused_with_its_offset(void **state) {
    static const char *const invalid[] = {
        "0123456789\xE9 Latin-1", "0123456789\x80",         "0123456789\xC0\xAF",         "0123456789\xE2\x82",
        "01234567é\xED\xA0\x80",  "0123456789\xE0\x80\x80", "0123456789\xF4\x90\x80\x80", "0123456789\xFF\xFE"};
    mgpt_tokenizer *tokenizer = build(*state, characters, "0123456789"), *none;
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        const size_t size = strlen(invalid[i]);
        int32_t *ids;
        size_t count;
        assert_fails(mgpt_utf8_check(invalid[i], size, 5000000000), MGPT_ERROR_FORMAT, "offset 5000000010");
        assert_fails(mgpt_tokenizer_create(*state, NULL, invalid[i], size, &none), MGPT_ERROR_FORMAT, "offset 10");
        assert_fails(mgpt_tokenizer_encode(tokenizer, invalid[i], size, &ids, &count), MGPT_ERROR_FORMAT, "offset 10");
    }
    mgpt_tokenizer_destroy(tokenizer);
}

static void bytes_are_their_own_ids(void **state) {
    mgpt_tokenizer *tokenizer = through_json(*state, build(*state, bytes, ""));
    assert_int_equal(info_of(tokenizer).vocabulary, 256);
    assert_ids(tokenizer, "A\xE9é", 65, 0xE9, 0xC3, 0xA9);
    assert_int_equal(assert_decodes_to_itself(tokenizer, "\0\xFF\x80", 3), 3);
    mgpt_tokenizer_destroy(tokenizer);
}

static void no_text_encodes_to_the_end_of_text(void **state) {
    static const char text[] = "<|endoftext|>";
    for (int kind = MGPT_TOKENIZER_CHAR; kind <= MGPT_TOKENIZER_BYTE; kind++) {
        mgpt_tokenizer *tokenizer = build(*state, (mgpt_tokenizer_options){.kind = kind, .end_of_text = true}, text);
        tokenizer = through_json(*state, tokenizer);
        assert_int_equal(info_of(tokenizer).end_of_text, kind == MGPT_TOKENIZER_BYTE ? 256 : 10);
        assert_int_equal(mgpt_tokenizer_token(tokenizer, info_of(tokenizer).end_of_text).type, MGPT_TOKEN_SPECIAL);
        assert_int_equal(assert_decodes_to_itself(tokenizer, text, strlen(text)), strlen(text));
        mgpt_tokenizer_destroy(tokenizer);
    }
}

static void a_cut_falls_between_characters(void **state) {
    (void)state;
    static const size_t cuts[] = {0, 1, 1, 3, 3, 3, 6, 6, 6, 6, 10};
    for (size_t size = 0; size < COUNT_OF(cuts); size++) {
        assert_int_equal(mgpt_tokenizer_cut(NULL, "aé日😀", size), cuts[size]);
    }
}

static void wrong_calls_are_refused(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, characters, "ab"), *none;
    char *text;
    int32_t left, right;
    assert_fails(mgpt_tokenizer_create(*state, NULL, "", 0, &none), MGPT_ERROR_ARGUMENT, "0 characters");
    assert_fails(mgpt_tokenizer_create(*state, NULL, NULL, 1, &none), MGPT_ERROR_ARGUMENT, "NULL");
    assert_fails(mgpt_tokenizer_create(*state, &(mgpt_tokenizer_options){.kind = 9}, "a", 1, &none),
                 MGPT_ERROR_ARGUMENT, "kind is 9");
    assert_fails(mgpt_tokenizer_create(*state, &(mgpt_tokenizer_options){.vocabulary = 500}, "a", 1, &none),
                 MGPT_ERROR_ARGUMENT, "only a bpe tokenizer");
    assert_fails(mgpt_tokenizer_decode(tokenizer, (int32_t[]){0, 2}, 2, &text, NULL), MGPT_ERROR_ARGUMENT, "id 2");
    assert_fails(mgpt_tokenizer_decode(tokenizer, (int32_t[]){-1}, 1, &text, NULL), MGPT_ERROR_ARGUMENT, "id -1");
    assert_fails(mgpt_tokenizer_merge(tokenizer, 0, &left, &right), MGPT_ERROR_ARGUMENT, "no merge 0");
    mgpt_tokenizer_destroy(tokenizer);
}

static void damaged_json_is_refused(void **state) {
    static const char *const cases[][2] = {
        {"", "not valid JSON"},
        {"{\"type\":\"byte\",\"end_of_text\":tr", "not valid JSON"},
        {"{}", "not a tokenizer"},
        {"{\"type\":\"byte\"}", "end_of_text"},
        {"{\"type\":\"byte\",\"end_of_text\":true,\"lowercase\":true}", "lowercase"},
        {"{\"type\":\"char\",\"end_of_text\":true}", "code_points"},
        {"{\"type\":\"char\",\"code_points\":[],\"end_of_text\":true}", "no characters"},
        {"{\"type\":\"char\",\"code_points\":[97,98,97],\"end_of_text\":true}", "token 2"},
        {"{\"type\":\"char\",\"code_points\":[97,55296],\"end_of_text\":true}", "token 1"},
        {"{\"type\":\"char\",\"code_points\":[1114112],\"end_of_text\":true}", "token 0"},
    };
    mgpt_tokenizer *none;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(read_json(*state, cases[i][0], &none), MGPT_ERROR_FORMAT, cases[i][1]);
    }
    assert_fails(read_json(*state, "{\"type\":\"word\"}", &none), MGPT_ERROR_UNSUPPORTED, "\"word\"");
    /* The size alone is enough to refuse it. */
    assert_fails(mgpt_tokenizer_from_json(*state, "{}", 1 << 30, MGPT_NO_TOKEN, &none), MGPT_ERROR_FORMAT, "limit");
}

static void both_forms_of_an_accent_are_one_character(void **state) {
    mgpt_tokenizer *tokenizer = through_json(*state, build(*state, characters, "e\u0301a\u0302\u0323 \u1100\u1161"));
    assert_int_equal(info_of(tokenizer).vocabulary, 4);
    assert_ids(tokenizer, "é e\u0301ậa\u0323\u0302가", 1, 0, 1, 2, 2, 3);
    int32_t *ids;
    size_t count;
    assert_fails(mgpt_tokenizer_encode(tokenizer, "e\u0301e\u0301o\u0301", 9, &ids, &count), MGPT_ERROR_ARGUMENT,
                 "'ó' (U+00F3) at offset 6");
    assert_int_equal(mgpt_tokenizer_cut(tokenizer, "é e", 4), 3);
    assert_int_equal(mgpt_tokenizer_cut(tokenizer, "é e\u0301", 6), 3);
    mgpt_tokenizer_destroy(tokenizer);
}

static void an_accent_in_the_next_piece_joins_its_letter(void **state) {
    for (uint64_t origin = 2; origin <= 3; origin++) {
        mgpt_tokenizer_builder *builder;
        mgpt_tokenizer *tokenizer;
        assert_ok(mgpt_tokenizer_builder_create(*state, NULL, &builder));
        assert_ok(mgpt_tokenizer_builder_add(builder, "te", 2, 0));
        assert_ok(mgpt_tokenizer_builder_add(builder, "\u0301", 2, origin));
        assert_ok(mgpt_tokenizer_builder_finish(builder, &tokenizer));
        assert_int_equal(info_of(tokenizer).vocabulary, origin == 2 ? 2 : 3);
        assert_int_equal(mgpt_tokenizer_find(tokenizer, "é", 2), origin == 2 ? 1 : MGPT_NO_TOKEN);
        mgpt_tokenizer_destroy(tokenizer);
        mgpt_tokenizer_builder_destroy(builder);
    }
}

/* Sorting them one swap at a time would take many minutes. */
static void a_long_run_of_marks_is_normalised(void **state) {
    enum { MARKS = 400000 };
    char *text = checked_calloc(2 * MARKS + 1, 1);
    for (size_t i = 0; i < MARKS; i++) stpcpy(text + 2 * i, i < MARKS / 2 ? "\u0301" : "\u0323");
    mgpt_tokenizer *tokenizer = build(*state, characters, text);
    int32_t *ids;
    size_t count;
    assert_ok(mgpt_tokenizer_encode(tokenizer, text, strlen(text), &ids, &count));
    assert_true(count == MARKS && ids[MARKS / 2 - 1] == 1 && ids[MARKS / 2] == 0);
    mgpt_free(ids);
    mgpt_tokenizer_destroy(tokenizer);
    free(text);
}

static void assert_comes_back_in_nfc(mgpt_context *context, const char *text) {
    mgpt_tokenizer *tokenizer = build(context, characters, text);
    char *expected = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text), *decoded;
    int32_t *ids;
    size_t count;
    assert_ok(mgpt_tokenizer_encode(tokenizer, text, strlen(text), &ids, &count));
    assert_ok(mgpt_tokenizer_decode(tokenizer, ids, count, &decoded, NULL));
    assert_true(strcmp(decoded, expected) == 0);
    mgpt_free(decoded);
    mgpt_free(ids);
    free(expected);
    mgpt_tokenizer_destroy(tokenizer);
}

/* Each mark and each character with parts comes whole and in parts, alone and beside a mark that never composes, after
 * Latin text of any length. */
static void the_quick_check_passes_nothing_that_nfc_would_change(void **state) {
    char *text = calloc(4 << 20, 1), *end = text;
    uint64_t seed = 1;
    for (int32_t code = 0xA0; code < 0x30000; code++) {
        utf8proc_uint8_t whole[5] = {0};
        if (!utf8proc_codepoint_valid(code) || (code > 0xAC40 && code < 0xD7A0)) continue; /* Most of Hangul. */
        utf8proc_encode_char(code, whole);
        char *parts = (char *)utf8proc_NFD(whole);
        if (strcmp(parts, (char *)whole) != 0 || utf8proc_get_property(code)->combining_class) {
            for (size_t i = test_below(&seed, 32); i > 0; i--) end += sprintf(end, "%s", i % 3 ? "a" : "é");
            end += sprintf(end, " %s %s x%s\u0591 x\u0591%s", (char *)whole, parts, (char *)whole, parts);
        }
        free(parts);
    }
    assert_comes_back_in_nfc(*state, text);
    free(text);
}

static void a_file_without_nfc_keeps_its_ids(void **state) {
    static const char json[] = "{\"type\":\"char\",\"code_points\":[101,769],\"end_of_text\":true}";
    mgpt_tokenizer *tokenizer;
    char *written;
    int32_t *ids;
    size_t count;
    assert_ok(read_json(*state, json, &tokenizer));
    assert_ids(tokenizer, "e\u0301", 0, 1);
    assert_fails(mgpt_tokenizer_encode(tokenizer, "é", 2, &ids, &count), MGPT_ERROR_ARGUMENT, "NFD");
    assert_ok(mgpt_tokenizer_to_json(tokenizer, &written));
    assert_string_equal(written, json);
    mgpt_free(written);
    mgpt_tokenizer_destroy(tokenizer);
}

static mgpt_tokenizer *grow(mgpt_context *context, mgpt_tokenizer *base, const char *text) {
    mgpt_tokenizer_builder *builder;
    mgpt_tokenizer *grown;
    assert_ok(mgpt_tokenizer_builder_create_from(base, true, &builder));
    assert_ok(mgpt_tokenizer_builder_add(builder, text, strlen(text), 0));
    assert_ok(mgpt_tokenizer_builder_finish(builder, &grown));
    mgpt_tokenizer_builder_destroy(builder);
    mgpt_tokenizer_destroy(base);
    return through_json(context, grown);
}

static void growing_keeps_the_old_ids(void **state) {
    mgpt_tokenizer *tokenizer = grow(*state, build(*state, characters, "mx"), "zam");
    assert_ids(tokenizer, "mxaz", 0, 1, 2, 3);
    assert_int_equal(info_of(tokenizer).end_of_text, 4);
    tokenizer = grow(*state, tokenizer, "e\u0301ab");
    assert_ids(tokenizer, "mxazbé", 0, 1, 2, 3, 5, 6);
    assert_true(info_of(tokenizer).end_of_text == 4 && info_of(tokenizer).vocabulary == 7);
    mgpt_tokenizer_destroy(tokenizer);
}

static void several_tokens_may_end_a_text(void **state) {
    mgpt_tokenizer *tokenizer = build(*state, bytes, "");
    for (int32_t id = 0; id < 2 * MGPT_MAX_END_TOKENS; id++)
        assert_ok(mgpt_tokenizer_add_end_token(tokenizer, 10 + id / 2));
    assert_fails(mgpt_tokenizer_add_end_token(tokenizer, 0), MGPT_ERROR_ARGUMENT, "16 end tokens");
    assert_fails(mgpt_tokenizer_add_end_token(tokenizer, 256), MGPT_ERROR_ARGUMENT, "id 256");
    tokenizer = through_json(*state, tokenizer);
    assert_true(info_of(tokenizer).end_of_text == 10 && info_of(tokenizer).end_token_count == MGPT_MAX_END_TOKENS);
    assert_true(mgpt_tokenizer_is_end(tokenizer, 25) && !mgpt_tokenizer_is_end(tokenizer, 26));
    mgpt_tokenizer_destroy(tokenizer);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, use_tokenizer, &(mgpt_tokenizer_options){.end_of_text = true}) > 10);
    assert_true(fail_each_allocation(NULL, use_tokenizer, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BYTE}) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_are_numbered_in_code_point_order),
        cmocka_unit_test(nul_and_the_signs_of_json_are_characters_too),
        cmocka_unit_test(an_unknown_character_is_shown),
        cmocka_unit_test(invalid_utf8_is_refused_with_its_offset),
        cmocka_unit_test(bytes_are_their_own_ids),
        cmocka_unit_test(no_text_encodes_to_the_end_of_text),
        cmocka_unit_test(a_cut_falls_between_characters),
        cmocka_unit_test(wrong_calls_are_refused),
        cmocka_unit_test(damaged_json_is_refused),
        cmocka_unit_test(both_forms_of_an_accent_are_one_character),
        cmocka_unit_test(an_accent_in_the_next_piece_joins_its_letter),
        cmocka_unit_test(a_long_run_of_marks_is_normalised),
        cmocka_unit_test(the_quick_check_passes_nothing_that_nfc_would_change),
        cmocka_unit_test(a_file_without_nfc_keeps_its_ids),
        cmocka_unit_test(growing_keeps_the_old_ids),
        cmocka_unit_test(several_tokens_may_end_a_text),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
