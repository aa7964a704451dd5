/* Reading text, lines and JSON Lines as people save them. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_corpus *corpus_of(const char *text, mgpt_corpus_format format) {
    const mgpt_source source = source_of(text);
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &source, 1, &(mgpt_corpus_options){.format = format}, &corpus));
    return corpus;
}

static mgpt_status refusal_of(mgpt_source source, const mgpt_corpus_options *options) {
    mgpt_corpus *corpus = NULL;
    const mgpt_status status = mgpt_corpus_create(context, &source, 1, options, &corpus);
    assert_null(corpus);
    return status;
}

/* Checks the corpus's text, with | for a character tokenizer's end-of-text token, and destroys it. */
static void assert_reads_as(mgpt_corpus *corpus, const char *expected) {
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    mgpt_tokenizer_info tokenizer;
    mgpt_tokenizer_get_info(info.tokenizer, &tokenizer);
    for (size_t at = 0; at < info.tokens; at++) {
        int32_t id = 0;
        assert_ok(mgpt_corpus_read(corpus, at, 1, &id));
        const char *bytes = id == tokenizer.end_of_text ? "|" : mgpt_tokenizer_token(info.tokenizer, id).bytes;
        if (strncmp(expected, bytes, strlen(bytes)) != 0) fail_test("token %zu is \"%s\"", at, bytes);
        expected += strlen(bytes);
    }
    assert_string_equal(expected, "");
    mgpt_corpus_destroy(corpus);
}

static void assert_same_corpus(const char *const *forms, size_t count, mgpt_corpus_format format,
                               const char *expected) {
    mgpt_corpus *clean = corpus_of(forms[0], format);
    for (size_t form = 0; form < count; form++) {
        mgpt_corpus *corpus = corpus_of(forms[form], format);
        assert_int_equal(mgpt_corpus_get_info(corpus).identity, mgpt_corpus_get_info(clean).identity);
        assert_int_equal(mgpt_corpus_get_info(corpus).vocabulary, mgpt_corpus_get_info(clean).vocabulary);
        assert_reads_as(corpus, expected);
    }
    mgpt_corpus_destroy(clean);
}

static void text_is_the_same_however_it_was_saved(void **state) {
    (void)state;
    const char *const forms[] = {"olá \n\nмир\n", "\xEF\xBB\xBFolá \n\nмир\n", "olá \r\n\r\nмир\r\n", "olá \r\rмир\r",
                                 "olá \n\r\nмир"};
    assert_same_corpus(forms, COUNT_OF(forms), MGPT_CORPUS_TEXT, forms[0]);
}

static void lines_are_the_same_however_they_were_saved(void **state) {
    (void)state;
    const char *const forms[] = {"ana\njo ão\n", "\uFEFFana\r\njo ão\r\n", "\n\nana\n \t\n\njo ão\n\n",
                                 "ana \rjo ão\t"};
    assert_same_corpus(forms, COUNT_OF(forms), MGPT_CORPUS_LINES, "|ana|jo ão|");
    mgpt_corpus *corpus = corpus_of(forms[2], MGPT_CORPUS_LINES);
    assert_int_equal(mgpt_corpus_get_info(corpus).examples, 2);
    assert_int_equal(mgpt_corpus_get_info(corpus).longest_example, 6);
    mgpt_corpus_destroy(corpus);
}

static void pairs_are_the_same_however_they_were_written(void **state) {
    (void)state;
    const char *const forms[] = {
        "{\"prompt\":\"é?\\n\",\"completion\":\"sim\"}\n{\"prompt\":\"\",\"completion\":\"não\"}\n",
        "\xEF\xBB\xBF{ \"completion\": \"sim\", \"id\": 99999999999999999999, \"prompt\": \"\\u00e9?\\n\" }\r\n\r\n"
        "  {\"prompt\": \"\", \"completion\": \"n\\u00E3o\", \"tags\": [null]}"};
    assert_same_corpus(forms, COUNT_OF(forms), MGPT_CORPUS_PAIRS, "|é?\nsim|não|");
}

static void every_usual_name_of_json_lines_gives_pairs(void **state) {
    (void)state;
    const char *const names[] = {"a.jsonl", "a.JSONL", "a.ndjson", "a.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        mgpt_source source = source_of("{\"prompt\":\"a\",\"completion\":\"b\"}");
        source.path = names[i];
        mgpt_corpus *corpus = NULL;
        assert_ok(mgpt_corpus_create(context, &source, 1, NULL, &corpus));
        assert_reads_as(corpus, "|ab|");
    }
}

static void a_completion_may_spell_its_own_end(void **state) {
    (void)state;
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
    const char *const forms[] = {
        "{\"prompt\":\"a\",\"completion\":\"b\"}\n{\"prompt\":\"c<|endoftext|>\",\"completion\":\"\"}",
        "{\"prompt\":\"a\",\"completion\":\"b<|endoftext|>\"}\n"
        "{\"prompt\":\"c<|endoftext|>\",\"completion\":\"<|endoftext|>\"}"};
    const mgpt_corpus_options options = {.format = MGPT_CORPUS_PAIRS, .tokenizer_options.kind = MGPT_TOKENIZER_BPE};
    uint64_t identities[COUNT_OF(forms)];
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        const mgpt_source source = source_of(forms[form]);
        mgpt_corpus *corpus = NULL;
        assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
        identities[form] = mgpt_corpus_get_info(corpus).identity;
        assert_reads_as(corpus, "|ab|c||");
    }
    assert_int_equal(identities[0], identities[1]);
}

static void identity_tells_where_a_prompt_ends(void **state) {
    (void)state;
    mgpt_corpus *early = corpus_of("{\"prompt\":\"a\",\"completion\":\"bc\"}", MGPT_CORPUS_PAIRS);
    mgpt_corpus *late = corpus_of("{\"prompt\":\"ab\",\"completion\":\"c\"}", MGPT_CORPUS_PAIRS);
    assert_int_not_equal(mgpt_corpus_get_info(early).identity, mgpt_corpus_get_info(late).identity);
    mgpt_corpus_destroy(late);
    mgpt_corpus_destroy(early);
}

static void sources_follow_one_another_and_names_choose_the_format(void **state) {
    (void)state;
    assert_ok(mgpt_write_file(context, "second.txt", "\xEF\xBB\xBFtwo\r\n", 8));
    mgpt_source sources[] = {source_of("one"), source_of(""), {.path = "second.txt"}};
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, sources, 3, &(mgpt_corpus_options){.validation_share = MGPT_ZERO}, &corpus));
    assert_reads_as(corpus, "one\ntwo\n");

    sources[0] = source_of("{\"prompt\":\"a\",\"completion\":\"b\"}");
    sources[0].path = "pairs.jsonl";
    assert_ok(mgpt_corpus_create(context, sources, 1, NULL, &corpus));
    assert_reads_as(corpus, "|ab|");
    assert_fails(mgpt_corpus_create(context, sources, 3, NULL, &corpus), MGPT_ERROR_ARGUMENT,
                 "only one of pairs.jsonl");
    assert_int_equal(remove("second.txt"), 0);
    assert_fails(mgpt_corpus_create(context, &sources[2], 1, NULL, &corpus), MGPT_ERROR_IO, "second.txt");
}

static void other_encodings_are_refused_with_the_offset(void **state) {
    (void)state;
    assert_fails(refusal_of(source_of("one\r\ntwo\r\nol\xE1 x"), NULL), MGPT_ERROR_FORMAT, "12");
    assert_fails(refusal_of((mgpt_source){"wide.txt", "h\0i\0", 4}, NULL), MGPT_ERROR_FORMAT,
                 "wide.txt: a NUL at offset 1");

    const mgpt_source latin = source_of("ol\xE1\r\n");
    const mgpt_corpus_options bytes = {.tokenizer_options.kind = MGPT_TOKENIZER_BYTE};
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &latin, 1, &bytes, &corpus));
    assert_reads_as(corpus, "ol\xE1\n");
}

static void a_given_tokenizer_must_cover_the_text(void **state) {
    (void)state;
    mgpt_corpus *known = corpus_of("ab", MGPT_CORPUS_TEXT);
    mgpt_corpus_options options = {.tokenizer = mgpt_corpus_get_info(known).tokenizer};
    assert_fails(refusal_of(source_of("ab\r\nba\r\naЖ"), &options), MGPT_ERROR_FORMAT, "line 3");
    assert_non_null(strstr(mgpt_last_error(), "Ж"));
    options.format = MGPT_CORPUS_LINES;
    assert_fails(refusal_of(source_of("ab"), &options), MGPT_ERROR_ARGUMENT, "no end-of-text token");
    mgpt_corpus_destroy(known);
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    assert_fails(refusal_of(source_of("\xEF\xBB\xBF"), NULL), MGPT_ERROR_FORMAT, "0 tokens");
    assert_fails(refusal_of((mgpt_source){0}, NULL), MGPT_ERROR_ARGUMENT, "neither a path nor a text");
    assert_fails(refusal_of(source_of("a"), &(mgpt_corpus_options){.format = 9}), MGPT_ERROR_ARGUMENT, "format is 9");
    assert_fails(refusal_of(source_of("a"), &(mgpt_corpus_options){.validation_share = 1}), MGPT_ERROR_ARGUMENT,
                 "validation_share is 1");

    char *line = checked_calloc(MGPT_MAX_EXAMPLE_SIZE + 2, 1);
    memset(line, 'a', MGPT_MAX_EXAMPLE_SIZE + 1);
    assert_fails(refusal_of(source_of(line), &(mgpt_corpus_options){.format = MGPT_CORPUS_LINES}), MGPT_ERROR_FORMAT,
                 "at most 16777216");
    free(line);

    mgpt_corpus *corpus = corpus_of("abc", MGPT_CORPUS_TEXT);
    int32_t ids[2];
    assert_fails(mgpt_corpus_read(corpus, 3, 2, ids), MGPT_ERROR_ARGUMENT, "has 4 tokens");
    mgpt_corpus_destroy(corpus);
}

/* A text is read a megabyte at a time. Whatever the shift, some cut falls inside a character or a CRLF. */
static void pieces_of_a_long_text_join_up(void **state) {
    (void)state;
    enum { LINES = 300000 };
    char *saved = checked_calloc(LINES + 1, 5), *clean = checked_calloc(LINES + 1, 4);
    for (size_t shift = 0; shift < 4; shift++) {
        memset(saved, 'x', shift);
        memset(clean, 'x', shift);
        for (size_t line = 0; line < LINES; line++) {
            memcpy(saved + shift + 5 * line, "€\r\n", 6);
            memcpy(clean + shift + 4 * line, "€\n", 5);
        }
        assert_reads_as(corpus_of(saved, MGPT_CORPUS_TEXT), clean);
    }
    free(clean);
    free(saved);
}

static void bpe_in_pieces_gives_the_ids_of_the_whole(void **state) {
    (void)state;
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
    char *text = random_lines(100000, 1);
    const mgpt_source source = source_of(text);
    assert_true(source.size > 1 << 20);
    const mgpt_corpus_options options = {.tokenizer_options = {.kind = MGPT_TOKENIZER_BPE, .vocabulary = 280}};
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));

    int32_t *whole = NULL;
    size_t count = 0;
    assert_ok(mgpt_tokenizer_encode(mgpt_corpus_get_info(corpus).tokenizer, text, source.size, &whole, &count));
    assert_int_equal(mgpt_corpus_get_info(corpus).tokens, count);
    int32_t *read = checked_calloc(count, sizeof *read);
    assert_ok(mgpt_corpus_read(corpus, 0, count, read));
    assert_memory_equal(read, whole, count * sizeof *read);
    free(read);
    mgpt_free(whole);
    mgpt_corpus_destroy(corpus);
    free(text);
}

static void a_corpus_keeps_one_byte_for_each_character(void **state) {
    (void)state;
    char *text = random_lines(200000, 2);
    mgpt_context_info before, after;
    mgpt_context_get_info(context, &before);
    mgpt_corpus *corpus = corpus_of(text, MGPT_CORPUS_TEXT);
    mgpt_context_get_info(context, &after);
    const size_t tokens = mgpt_corpus_get_info(corpus).tokens;
    assert_in_range(after.memory_used - before.memory_used, tokens, tokens + tokens / 10);
    mgpt_corpus_destroy(corpus);
    free(text);
}

static void bigram_adds_one_to_each_count(void **state) {
    (void)state;
    /* Of 30 tokens, 27 train: a is followed 13 times by b, and b 13 times by a. Then come b, a and a newline. */
    mgpt_corpus *corpus = corpus_of("ababababababababababababababa\n", MGPT_CORPUS_TEXT);
    assert_int_equal(mgpt_corpus_get_info(corpus).training_tokens, 27);
    double loss = 0;
    assert_ok(mgpt_corpus_bigram_loss(corpus, &loss));
    assert_near(loss, -(log(14.0 / 16) + log(1.0 / 16)) / 2, 1e-12);
    mgpt_corpus_destroy(corpus);
}

static void the_bigram_loss_needs_no_table_of_all_pairs(void **state) {
    (void)state;
    /* Ten lines of the same 10,000 ideographs: each pair that validates has been seen nine times. */
    enum { CHARACTERS = 10000, LINE = 3 * CHARACTERS + 1 };
    static char text[10 * LINE + 1];
    for (char *at = text; at < text + sizeof text - 1; *at++ = '\n') {
        for (int code = 0x4E00; code < 0x4E00 + CHARACTERS; code++) {
            *at++ = (char)(0xE0 | code >> 12);
            *at++ = (char)(0x80 | (code >> 6 & 0x3F));
            *at++ = (char)(0x80 | (code & 0x3F));
        }
    }
    mgpt_context *small = NULL;
    mgpt_corpus *corpus = NULL;
    const mgpt_source source = source_of(text);
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .memory_limit = 32 << 20}, &small));
    assert_ok(mgpt_corpus_create(small, &source, 1, NULL, &corpus));
    double loss = 0;
    assert_ok(mgpt_corpus_bigram_loss(corpus, &loss));
    assert_near(loss, -log(10.0 / (9 + CHARACTERS + 1)), 1e-9);
    mgpt_corpus_destroy(corpus);
    mgpt_context_destroy(small);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_the_same_however_it_was_saved),
        cmocka_unit_test(lines_are_the_same_however_they_were_saved),
        cmocka_unit_test(pairs_are_the_same_however_they_were_written),
        cmocka_unit_test(every_usual_name_of_json_lines_gives_pairs),
        cmocka_unit_test(a_completion_may_spell_its_own_end),
        cmocka_unit_test(identity_tells_where_a_prompt_ends),
        cmocka_unit_test(sources_follow_one_another_and_names_choose_the_format),
        cmocka_unit_test(other_encodings_are_refused_with_the_offset),
        cmocka_unit_test(a_given_tokenizer_must_cover_the_text),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(pieces_of_a_long_text_join_up),
        cmocka_unit_test(bpe_in_pieces_gives_the_ids_of_the_whole),
        cmocka_unit_test(a_corpus_keeps_one_byte_for_each_character),
        cmocka_unit_test(bigram_adds_one_to_each_count),
        cmocka_unit_test(the_bigram_loss_needs_no_table_of_all_pairs),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
