/* Training, splitting and merging, against naive versions and worked examples. */
#include "common.h"

#include <stdlib.h>

static mgpt_tokenizer *train(mgpt_context *context, const char *text, size_t vocabulary) {
    return build(context, (mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE, .vocabulary = vocabulary}, text);
}

static void random_text(uint64_t *seed, const char *const *parts, size_t part_count, size_t count, char *text) {
    for (*text = '\0'; count > 0; count--) {
        text = stpcpy(text, parts[test_below(seed, part_count)]);
    }
}

/* The textbook step, on a text of letters and single spaces. Gives the new count. */
static size_t merge_naively(int32_t *ids, size_t count, int32_t left, int32_t right, int32_t merged) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const bool joins = i + 1 < count && ids[i] == left && ids[i + 1] == right;
        ids[kept++] = joins ? merged : ids[i];
        i += joins;
    }
    return kept;
}

static size_t count_pair(const int32_t *ids, size_t count, int32_t left, int32_t right) {
    size_t found = 0;
    for (size_t i = 0; i + 1 < count; i++) found += ids[i] == left && ids[i + 1] == right;
    return found;
}

/* A space starts a word, so no pair ends with a token that starts with one. */
static size_t count_best_pair(const mgpt_tokenizer *tokenizer, const int32_t *ids, size_t count) {
    size_t most = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        if (mgpt_tokenizer_token(tokenizer, ids[i + 1]).bytes[0] == ' ') continue;
        const size_t found = count_pair(ids, count, ids[i], ids[i + 1]);
        if (found > most) most = found;
    }
    return most;
}

static void each_merge_is_of_a_most_frequent_pair_and_encoding_replays_them(void **state) {
    static const char *const parts[] = {"a", "a", "a", "b", "b", "c", " a", " b"};
    for (uint64_t seed = 1, round = 0; round < 8; round++) {
        char text[1000];
        int32_t ids[sizeof text];
        random_text(&seed, parts, round % 2 ? COUNT_OF(parts) : 5, 300, text);
        mgpt_tokenizer *tokenizer = train(*state, text, 1000);
        size_t count = strlen(text);
        for (size_t i = 0; i < count; i++) ids[i] = (unsigned char)text[i];
        assert_true(info_of(tokenizer).merges > 10);
        for (size_t rank = 0; rank < info_of(tokenizer).merges; rank++) {
            int32_t left, right;
            assert_ok(mgpt_tokenizer_merge(tokenizer, rank, &left, &right));
            assert_true(count_pair(ids, count, left, right) >= 2);
            assert_int_equal(count_pair(ids, count, left, right), count_best_pair(tokenizer, ids, count));
            count = merge_naively(ids, count, left, right, (int32_t)(256 + rank));
        }
        assert_true(count_best_pair(tokenizer, ids, count) < 2);
        tokenizer = through_json(*state, tokenizer);
        check_ids(tokenizer, text, ids, count);
        mgpt_tokenizer_destroy(tokenizer);
    }
}

static void training_stops_at_the_vocabulary(void **state) {
    mgpt_tokenizer *tokenizer = train(*state, "low low low lower<|endoftext|><|endoftext|> lowest", 260), *none;
    const mgpt_tokenizer_info info = info_of(tokenizer);
    assert_true(info.vocabulary == 260 && info.merges == 3 && info.end_of_text == 259);
    assert_string_equal(info.pre_tokenizer, "gpt-2");
    assert_string_equal(mgpt_tokenizer_token(tokenizer, 258).name, "Ġlow");
    assert_string_equal(mgpt_tokenizer_token(tokenizer, '\n').name, "Ċ");
    assert_string_equal(mgpt_tokenizer_token(tokenizer, 0x7F).name, "ġ");
    assert_string_equal(mgpt_tokenizer_token(tokenizer, 0xAD).name, "Ń");
    assert_ids(tokenizer, "low lows<|endoftext|>lo", 257, 258, 's', 259, 256);
    mgpt_tokenizer_destroy(tokenizer);

    const mgpt_tokenizer_options too_small = {.kind = MGPT_TOKENIZER_BPE, .vocabulary = 256};
    assert_fails(mgpt_tokenizer_create(*state, &too_small, "a", 1, &none), MGPT_ERROR_ARGUMENT, "from 257");
    tokenizer = train(*state, "a", 0);
    assert_int_equal(info_of(tokenizer).vocabulary, 257);
    mgpt_tokenizer_destroy(tokenizer);
}

/* Trained to the end on a text that comes twice, a tokenizer has one token for each word. */
static void check_words(mgpt_context *context, const char *words) {
    char text[200] = "", twice[500], joined[200] = "";
    for (const char *at = words; *at; at++) {
        if (*at != '|') strncat(text, at, 1);
    }
    stpcpy(stpcpy(stpcpy(twice, text), "<|endoftext|>"), text);
    mgpt_tokenizer *tokenizer = train(context, twice, 0);
    int32_t *ids;
    size_t count;
    assert_ok(mgpt_tokenizer_encode(tokenizer, text, strlen(text), &ids, &count));
    char *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? "|" : ""), mgpt_tokenizer_token(tokenizer, ids[i]).bytes);
    assert_string_equal(joined, words);
    mgpt_free(ids);
    mgpt_tokenizer_destroy(tokenizer);
}

static void words_are_split_as_gpt2_splits_them(void **state) {
    check_words(*state, "a|   | b|\t|c|  ");
    check_words(*state, "one|\r|\n|two|\r\n\r|\n|three|\r\n");
    check_words(*state, "I|'ll| don|'t| we|'ve| I|'|LL| DON|'|T| '|s");
    check_words(*state, "x|2024| 3|.|14| ½|?!| (|да|)| 日本語|。");
    check_words(*state, "hi|😀👍🏽| 👩\u200D💻|x|\u0301");
    check_words(*state, "日\U00031350本|.|1\U00011F50|."); /* A letter and a digit of Unicode 15. */
    check_words(*state, "a|\u00A0|b|\u3000\u3000|\u3000|c|\u180E.");
}

static void pieces_between_cuts_give_the_ids_of_the_whole(void **state) {
    static const char *const parts[] = {"a",  "b", " ", " ",      "\n",     "\r\n",
                                        "'s", "1", "é", "\u00A0", "\u2028", "<|endoftext|>"};
    char text[8000];
    int32_t ids[sizeof text];
    uint64_t seed = 2;
    random_text(&seed, parts, COUNT_OF(parts), 600, text);
    mgpt_tokenizer *tokenizer = train(*state, text, 400);
    const size_t size = strlen(text);
    size_t total = 0, cuts = 0;
    for (size_t start = 0, end = 1; start < size; end++) {
        const size_t piece = end >= size ? size - start : mgpt_tokenizer_cut(tokenizer, text + start, end - start);
        size_t count;
        assert_ok(mgpt_tokenizer_encode_piece(tokenizer, text + start, piece, start, ids + total, &count));
        total += count;
        start += piece;
        cuts += piece > 0;
    }
    assert_true(cuts > 50);
    check_ids(tokenizer, text, ids, total);
    mgpt_tokenizer_destroy(tokenizer);
}

static void the_form_and_the_pieces_of_a_text_do_not_change_its_tokenizer(void **state) {
    static const char decomposed[] = "cafe\u0301 the\u0301 cafe\u0301s\nthe\u0301 cafe\u0301";
    mgpt_tokenizer *whole = train(*state, "café thé cafés\nthé café", 0), *pieced;
    mgpt_tokenizer_builder *builder;
    assert_ok(mgpt_tokenizer_builder_create(*state, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE}, &builder));
    for (size_t at = 0, size = 0; decomposed[at]; at += size) {
        size = (unsigned char)decomposed[at] < 0x80 ? 1 : 2;
        assert_ok(mgpt_tokenizer_builder_add(builder, decomposed + at, size, at));
    }
    assert_ok(mgpt_tokenizer_builder_finish(builder, &pieced));
    char *expected, *actual;
    assert_ok(mgpt_tokenizer_to_json(whole, &expected));
    assert_ok(mgpt_tokenizer_to_json(pieced, &actual));
    assert_string_equal(actual, expected);
    assert_ids(pieced, "cafe\u0301", mgpt_tokenizer_find(whole, "café", 5));
    mgpt_free(expected);
    mgpt_free(actual);
    mgpt_tokenizer_builder_destroy(builder);
    mgpt_tokenizer_destroy(whole);
    mgpt_tokenizer_destroy(pieced);
}

/* NFC spells U+0958 as two characters, of three bytes each. */
static void a_piece_never_overruns_its_room(void **state) {
    mgpt_tokenizer *tokenizer = train(*state, "aaaaaaaa aaaaaaaa", 0);
    int32_t ids[12] = {[3] = -7, [11] = -7};
    size_t count;
    assert_fails(mgpt_tokenizer_encode_piece(tokenizer, "\u0958", 3, 0, ids, &count), MGPT_ERROR_ARGUMENT,
                 "give 6 tokens");
    assert_int_equal(ids[3], -7);
    assert_ok(mgpt_tokenizer_encode_piece(tokenizer, "\u0958aaaaaaaa", 11, 0, ids, &count));
    assert_true(count == 7 && ids[0] == 0xE0 && ids[5] == 0xBC && ids[11] == -7);
    mgpt_tokenizer_destroy(tokenizer);
}

/* A quadratic step would take hours here. */
static void a_megabyte_with_no_space_trains_and_encodes(void **state) {
    enum { SIZE = 1 << 20 };
    char *text = checked_calloc(SIZE + 1, 1);
    for (const char *byte = "a "; *byte; byte++) {
        memset(text, *byte, SIZE);
        mgpt_tokenizer *tokenizer = train(*state, text, 0);
        assert_int_equal(info_of(tokenizer).longest_token, 128);
        assert_int_equal(assert_decodes_to_itself(tokenizer, text, SIZE), SIZE / 128);
        mgpt_tokenizer_destroy(tokenizer);
    }
    free(text);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, use_tokenizer, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE}) > 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_merge_is_of_a_most_frequent_pair_and_encoding_replays_them),
        cmocka_unit_test(training_stops_at_the_vocabulary),
        cmocka_unit_test(words_are_split_as_gpt2_splits_them),
        cmocka_unit_test(pieces_between_cuts_give_the_ids_of_the_whole),
        cmocka_unit_test(the_form_and_the_pieces_of_a_text_do_not_change_its_tokenizer),
        cmocka_unit_test(a_piece_never_overruns_its_room),
        cmocka_unit_test(a_megabyte_with_no_space_trains_and_encodes),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
