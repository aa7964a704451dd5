/* Reading tokenizer.json: a small file, and that file with one change at a time. */
#include "common.h"

#include <stdio.h>

/* ` stands for a double quote. */
static const char sample[] =
    "{`version`:`1.0`,`truncation`:null,`normalizer`:null,`post_processor`:null,`decoder`:{`type`:`ByteLevel`},"
    "`added_tokens`:[{`id`:10,`content`:`<|endoftext|>`,`special`:true,`lstrip`:false}],"
    "`pre_tokenizer`:{`type`:`ByteLevel`,`add_prefix_space`:false},"
    "`model`:{`dropout`:null,`continuing_subword_prefix`:``,"
    "`vocab`:{`a`:0,`b`:1,`c`:2,`Ġ`:3,`1`:4,`bc`:5,`ab`:6,`Ġa`:7,`11`:8,`ĠĠ`:9},"
    "`merges`:[`b c`,[`a`,`b`],`Ġ a`,`1 1`,`Ġ Ġ`]}}";

static const char *changed(const char *from, const char *to) {
    static char json[4000];
    const char *at = strstr(sample, from);
    assert_non_null(at);
    snprintf(json, sizeof json, "%.*s%s%s", (int)(at - sample), sample, to, at + strlen(from));
    return with_quotes(json);
}

static mgpt_tokenizer *read_changed(mgpt_context *context, const char *from, const char *to) {
    mgpt_tokenizer *tokenizer;
    assert_ok(read_json(context, changed(from, to), &tokenizer));
    return through_json(context, tokenizer);
}

static void the_lowest_rank_merges_first(void **state) {
    mgpt_tokenizer *tokenizer = read_changed(*state, "", "");
    assert_ids(tokenizer, "abc ab a111<|endoftext|>", 0, 5, 3, 6, 7, 8, 4, 10);
    assert_int_equal(info_of(tokenizer).end_of_text, 10);
    mgpt_tokenizer_destroy(tokenizer);

    tokenizer = read_changed(*state, "`1 1`", "`b c`");
    assert_ids(tokenizer, "abc", 6, 2);
    mgpt_tokenizer_destroy(tokenizer);
}

static void a_byte_that_the_vocabulary_lacks_is_shown(void **state) {
    mgpt_tokenizer *tokenizer = read_changed(*state, "", "");
    int32_t *ids;
    size_t count;
    assert_fails(mgpt_tokenizer_encode(tokenizer, "ab\x04", 3, &ids, &count), MGPT_ERROR_ARGUMENT,
                 "'\\x04' (U+0004) at offset 2");
    assert_fails(mgpt_tokenizer_encode(tokenizer, "<|endoftext|>a€", 17, &ids, &count), MGPT_ERROR_ARGUMENT,
                 "'€' (U+20AC) at offset 14 is not in the model's vocabulary: it has no token for the byte 0xE2");
    mgpt_tokenizer_destroy(tokenizer);
}

enum { LETTERS = 2, MERGES = 24, NAME_SIZE = 12 };

typedef struct random_merges {
    char names[LETTERS + MERGES][NAME_SIZE];
    int32_t ranked[MERGES][3]; /* Left, right and result. */
} random_merges;

/* With `shuffled`, a merge may rank before those that make its parts, as in a file that was edited. */
static void draw_merges(uint64_t *seed, bool shuffled, random_merges *drawn, char *json) {
    *drawn = (random_merges){.names = {"a", "b"}};
    for (int32_t id = LETTERS; id < LETTERS + MERGES;) {
        const int32_t left = (int32_t)test_below(seed, id), right = (int32_t)test_below(seed, id);
        char name[2 * NAME_SIZE];
        bool usable = snprintf(name, sizeof name, "%s%s", drawn->names[left], drawn->names[right]) < NAME_SIZE / 2;
        for (int32_t other = 0; other < id; other++) usable = usable && strcmp(name, drawn->names[other]) != 0;
        if (!usable) continue;
        stpcpy(drawn->names[id], name);
        const size_t last = id - LETTERS, rank = shuffled ? test_below(seed, last + 1) : last;
        memmove(drawn->ranked[last], drawn->ranked[rank], sizeof *drawn->ranked);
        memcpy(drawn->ranked[rank], (int32_t[]){left, right, id++}, sizeof *drawn->ranked);
    }
    json = stpcpy(json, "{\"pre_tokenizer\":{\"type\":\"ByteLevel\"},\"model\":{\"vocab\":{");
    for (int id = 0; id < LETTERS + MERGES; id++) json += sprintf(json, "\"%s\":%d,", drawn->names[id], id);
    json = stpcpy(json - 1, "},\"merges\":[");
    for (size_t rank = 0; rank < MERGES; rank++) {
        json += sprintf(json, "\"%s %s\",", drawn->names[drawn->ranked[rank][0]], drawn->names[drawn->ranked[rank][1]]);
    }
    stpcpy(json - 1, "]}}");
}

/* Merges the leftmost pair of the lowest rank, if there is one. */
static bool merge_once(const random_merges *merges, int32_t *ids, size_t *count) {
    for (size_t rank = 0; rank < MERGES; rank++) {
        for (size_t at = 0; at + 1 < *count; at++) {
            if (ids[at] != merges->ranked[rank][0] || ids[at + 1] != merges->ranked[rank][1]) continue;
            ids[at] = merges->ranked[rank][2];
            memmove(ids + at + 1, ids + at + 2, (--*count - at - 1) * sizeof *ids);
            return true;
        }
    }
    return false;
}

static void long_words_follow_the_definition_under_any_merges(void **state) {
    uint64_t seed = 4;
    for (size_t round = 0; round < 60; round++) {
        random_merges merges;
        char json[2000], word[900] = "";
        int32_t ids[sizeof word];
        size_t count = 0;
        draw_merges(&seed, round % 2, &merges, json);
        for (size_t i = 0; i + 1 < sizeof word; i++) {
            word[i] = "ab"[test_below(&seed, 2)];
            ids[count++] = word[i] - 'a';
        }
        while (merge_once(&merges, ids, &count)) continue;
        mgpt_tokenizer *tokenizer;
        assert_ok(read_json(*state, json, &tokenizer));
        check_ids(tokenizer, word, ids, count);
        mgpt_tokenizer_destroy(tokenizer);
    }
}

static void digits_may_be_words_of_their_own(void **state) {
    mgpt_tokenizer *tokenizer = read_changed(
        *state, "{`type`:`ByteLevel`,`add_prefix_space`:false}",
        "{`type`:`Sequence`,`pretokenizers`:[{`type`:`Digits`,`individual_digits`:true},{`type`:`ByteLevel`}]}");
    assert_string_equal(info_of(tokenizer).pre_tokenizer, "smollm");
    assert_ids(tokenizer, "11  1  a", 4, 4, 9, 4, 3, 7);
    mgpt_tokenizer_destroy(tokenizer);
}

static void the_longest_marker_wins_and_normalized_ones_come_last(void **state) {
    mgpt_tokenizer *tokenizer = read_changed(*state, "false}]",
                                             "false},{`id`:11,`content`:`ca`},{`id`:12,`content`:`cab 1`},"
                                             "{`id`:14,`content`:`1c`,`normalized`:true},{`id`:8,`content`:`11`}]");
    assert_ids(tokenizer, "cab 1cab1ca1cb111", 12, 11, 1, 4, 11, 14, 1, 8, 4);
    assert_int_equal(mgpt_tokenizer_token(tokenizer, 12).type, MGPT_TOKEN_ADDED);
    assert_int_equal(mgpt_tokenizer_token(tokenizer, 13).type, MGPT_TOKEN_UNUSED);
    assert_decodes_to_itself(tokenizer, "cab 1<|endoftext|>", 18);
    assert_int_equal(mgpt_tokenizer_cut(tokenizer, "a cab ", 6), 1);
    mgpt_tokenizer_destroy(tokenizer);
}

static void the_caller_may_name_the_end_of_text(void **state) {
    const char *json = changed("", "");
    mgpt_tokenizer *tokenizer;
    assert_fails(mgpt_tokenizer_from_json(*state, json, strlen(json), 11, &tokenizer), MGPT_ERROR_FORMAT, "id 11");
    assert_ok(mgpt_tokenizer_from_json(*state, json, strlen(json), 0, &tokenizer));
    tokenizer = through_json(*state, tokenizer);
    assert_int_equal(info_of(tokenizer).end_of_text, 0);
    mgpt_tokenizer_destroy(tokenizer);
}

static void harmless_variants_give_the_same_ids(void **state) {
    static const char *const variants[][2] = {
        {"{", "\xEF\xBB\xBF{\r\n"},
        {"`truncation`:null", "`truncation`:{`max_length`:2},`padding`:{`pad_id`:0}"},
        {"`dropout`:null", "`dropout`:0.0,`type`:`BPE`,`ignore_merges`:false"},
        {"`post_processor`:null", "`post_processor`:{`type`:`Sequence`,`processors`:[{`type`:`ByteLevel`},"
                                  "{`type`:`TemplateProcessing`,`single`:[{`Sequence`:{`id`:`A`}}]}]}"},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        mgpt_tokenizer *tokenizer = read_changed(*state, variants[i][0], variants[i][1]);
        assert_ids(tokenizer, "abc a", 0, 5, 7);
        mgpt_tokenizer_destroy(tokenizer);
    }
}

static void a_name_that_spells_no_bytes_decodes_as_itself(void **state) {
    mgpt_tokenizer *tokenizer = read_changed(*state, "`11`:8,`ĠĠ`:9},`merges`:[`b c`,[`a`,`b`],`Ġ a`,`1 1`,`Ġ Ġ`]",
                                             "`日 `:8,`日 a`:9},`merges`:[[`日 `,`a`]]");
    assert_string_equal(mgpt_tokenizer_token(tokenizer, 9).bytes, "日 a");
    mgpt_tokenizer_destroy(tokenizer);
}

static void settings_that_are_not_implemented_are_refused_by_name(void **state) {
    static const char *const cases[][3] = {
        {"`normalizer`:null", "`normalizer`:{`type`:`NFKC`}", "normalizer is \"NFKC\""},
        {"`normalizer`:null", "`normalizer`:{`type`:`BertNormalizer`}", "normalizer is \"BertNormalizer\""},
        {"`truncation`:null", "`future`:1", "future is 1"},
        {"`dropout`:null", "`dropout`:0.5", "model.dropout is 0.5"},
        {"`dropout`:null", "`type`:`Unigram`", "model.type is \"Unigram\""},
        {"`dropout`:null", "`byte_fallback`:true", "model.byte_fallback"},
        {"`dropout`:null", "`unk_token`:`a`", "model.unk_token"},
        {"prefix`:``", "prefix`:`##`", "model.continuing_subword_prefix"},
        {"`lstrip`:false", "`lstrip`:true", "added_tokens.lstrip"},
        {"`add_prefix_space`:false", "`add_prefix_space`:true", "pre_tokenizer.add_prefix_space"},
        {"`add_prefix_space`:false", "`use_regex`:false", "pre_tokenizer.use_regex"},
        {"`ByteLevel`,", "`Whitespace`,", "pre_tokenizer is \"Whitespace\""},
        {"`ByteLevel`,",
         "`Sequence`,`pretokenizers`:[{`type`:`Split`,`behavior`:`Isolated`,`pattern`:{`Regex`:`a+`}},{}],",
         "pre_tokenizer.pattern is {\"Regex\": \"a+\"}"},
        {"`ByteLevel`,", "`Sequence`,`pretokenizers`:[{`type`:`Digits`},{}],", "individual_digits is missing"},
        {"`ByteLevel`}", "`WordPiece`}", "decoder is \"WordPiece\""},
        {"`post_processor`:null", "`post_processor`:{`type`:`TemplateProcessing`,`single`:[{`SpecialToken`:{}},{}]}",
         "post_processor is \"TemplateProcessing\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_tokenizer *none;
        assert_fails(read_json(*state, changed(cases[i][0], cases[i][1]), &none), MGPT_ERROR_UNSUPPORTED, cases[i][2]);
    }
}

static void damage_is_refused(void **state) {
    char long_name[MGPT_MAX_TOKEN_NAME + 2] = "";
    memset(long_name, 'c', MGPT_MAX_TOKEN_NAME + 1);
    const char *const cases[][3] = {
        {"`b`:1", "`b`:0", "two tokens have the id 0"},
        {"`b`:1", "`a`:1", "duplicate"},
        {"`b`:1", "`b`:-1", "the id of \"b\""},
        {"`b`:1", "`b`:1.5", "the id of \"b\""},
        {"`b`:1", "`b`:2000000", "below 276"},
        {"`b`:1", "``:1", "has 0 bytes"},
        {"ĠĠ", long_name, "has 1025 bytes"},
        {"`vocab`", "`fuse_unk`", "no tokens"},
        {"`merges`", "`fuse_unk`", "merges is not a list"},
        {"`b c`", "`bc`", "merge 0 is not a pair"},
        {"[`a`,`b`]", "[`a`,1]", "merge 1 is not a pair"},
        {"`b c`", "`c c`", "needs \"cc\""},
        {"`id`:10", "`id`:9", "cannot have the id 9"},
        {"<|endoftext|>", "ab", "cannot have the id 10"},
        {"<|endoftext|>", "a\\u0000b", "not valid JSON"},
        {"`content`:`<|endoftext|>`,", "", "no content"},
        {"false}]", "false},{`id`:11,`content`:`<|endoftext|>`}]", "added twice"},
        {"`dropout`:null", "`end_of_text`:12", "end_of_text is 12"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_tokenizer *none;
        assert_fails(read_json(*state, changed(cases[i][0], cases[i][1]), &none), MGPT_ERROR_FORMAT, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_rank_merges_first),
        cmocka_unit_test(a_byte_that_the_vocabulary_lacks_is_shown),
        cmocka_unit_test(long_words_follow_the_definition_under_any_merges),
        cmocka_unit_test(digits_may_be_words_of_their_own),
        cmocka_unit_test(the_longest_marker_wins_and_normalized_ones_come_last),
        cmocka_unit_test(the_caller_may_name_the_end_of_text),
        cmocka_unit_test(harmless_variants_give_the_same_ids),
        cmocka_unit_test(a_name_that_spells_no_bytes_decodes_as_itself),
        cmocka_unit_test(settings_that_are_not_implemented_are_refused_by_name),
        cmocka_unit_test(damage_is_refused),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
