/* Each family's stages on a vocabulary of a few tokens. The expected ids are worked out from the rules of `tokenizers`.
 */
#include "common.h"

#include <stdio.h>

#define WRAP(start, id)                                                                                                \
    "`post_processor`:{`type`:`TemplateProcessing`,`single`:[{`SpecialToken`:{`id`:`" start                            \
    "`}},{`Sequence`:{}}],`special_tokens`:{`" start "`:{`ids`:[" #id "]}}},"
#define SPACES "{`type`:`Replace`,`pattern`:{`String`:` `},`content`:`▁`}"
#define PIECES                                                                                                             \
    WRAP("<s>", 0)                                                                                                         \
    "`added_tokens`:[{`id`:0,`content`:`<s>`,`special`:true}],`model`:{`byte_fallback`:true,`vocab`:{`<s>`:0,"             \
    "`▁`:1,`a`:2,`é`:3,`▁a`:4,`<0x61>`:5,`<0xC3>`:6,`<0xA0>`:7,`é▁`:8,`<`:9,`s`:10,`>`:11,`s>`:12},`merges`:[`é " \
    "▁`,`▁ a`,`s >`,`< s>`]}}"
#define GPT4(digits)                                                                                                   \
    "`pre_tokenizer`:{`type`:`Sequence`,`pretokenizers`:[{`type`:`Split`,`behavior`:`Isolated`,`pattern`:{`Regex`:`"   \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\\\r\\\\n\\\\p{L}\\\\p{N}]?\\\\p{L}+|\\\\p{N}" digits "| "                        \
    "?[^\\\\s\\\\p{L}\\\\p{N}]+[\\\\r\\\\n]*|\\\\s*[\\\\r\\\\n]+|\\\\s+(?!\\\\S)|\\\\s+`}},{`type`:`ByteLevel`,`use_"  \
    "regex`:false}]},"
#define BYTES                                                                                                          \
    "`vocab`:{`1`:0,`11`:1,`.`:2,`Ċ`:3,`.Ċ`:4,`a`:5,`.a`:6,`aaa`:7,`<`:8,`>`:9,`Ã`:10,`¡`:11},`merges`:[`1 1`,`. " \
    "Ċ`,`. a`]}}"

static const char llama2[] = "{`normalizer`:{`type`:`Sequence`,`normalizers`:[{`type`:`Prepend`,`prepend`:`▁`}," SPACES
                             "]},`decoder`:{`type`:`Strip`,`content`:` `,`start`:1}," PIECES;
static const char metaspace[] =
    "{`pre_tokenizer`:{`type`:`Metaspace`,`replacement`:`▁`,`prepend_scheme`:`first`,`split`:false}," PIECES;
static const char gemma[] =
    "{`normalizer`:" SPACES ",`pre_tokenizer`:{`type`:`Split`,`pattern`:{`String`:` `}}," PIECES;
static const char qwen[] =
    "{`normalizer`:{`type`:`NFC`},`added_tokens`:[{`id`:12,`content`:`<a>`},{`id`:13,`content`:`<>`,`special`:true},{`"
    "id`:14,`content`:`a1`,`normalized`:true}]," GPT4("") "`model`:{" BYTES;
static const char llama3[] = "{" GPT4("{1,3}") "`model`:{`ignore_merges`:true," BYTES;
static const char bert[] =
    "{`normalizer`:{`type`:`BertNormalizer`},`pre_tokenizer`:{`type`:`BertPreTokenizer`},"
    "`added_tokens`:[{`id`:1,`content`:`[CLS]`,`special`:true},{`id`:2,`content`:`[SEP]`,`special`:true}],"
    "`post_processor`:{`type`:`BertProcessing`,`cls`:[`[CLS]`,1],`sep`:[`[SEP]`,2]},"
    "`model`:{`unk_token`:`[UNK]`,`continuing_subword_prefix`:`##`,`max_input_chars_per_word`:6,"
    "`vocab`:{`[UNK]`:0,`[CLS]`:1,`[SEP]`:2,`ca`:3,`caf`:4,`##e`:5,`$`:6,`日`:7,`e`:8}}}";

static const mgpt_encode_options wrapped = {.wrap = true}, literal = {.literal = true};

static mgpt_status read_sample(mgpt_context *context, const char *sample, mgpt_tokenizer **tokenizer) {
    char json[2000];
    snprintf(json, sizeof json, "%s", sample);
    return read_json(context, with_quotes(json), tokenizer);
}

static mgpt_tokenizer *open_sample(mgpt_context *context, const char *sample) {
    mgpt_tokenizer *tokenizer;
    assert_ok(read_sample(context, sample, &tokenizer));
    return through_json(context, tokenizer);
}

static void llama2_puts_a_space_after_each_marker_and_falls_back_to_bytes(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, llama2);
    assert_ids(tokenizer, "a▁aà<s>é a", 4, 4, 6, 7, 0, 1, 8, 2);
    assert_ids(tokenizer, " a", 1, 4);
    check_ids_with(tokenizer, (mgpt_encode_options){.wrap = true, .continues = true}, "a", IDS(2));
    assert_decodes_to_itself(tokenizer, "aà a", 5);
    int32_t *ids;
    size_t count;
    assert_fails(mgpt_tokenizer_encode(tokenizer, "▁▁z", 7, &ids, &count), MGPT_ERROR_ARGUMENT,
                 "'z' (U+007A) at offset 6");
    mgpt_tokenizer_destroy(tokenizer);
}

static void metaspace_and_gemma_put_fewer_spaces(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, metaspace);
    assert_ids(tokenizer, "a<s>a", 4, 0, 2);
    assert_ids(tokenizer, " a", 4);
    mgpt_tokenizer_destroy(tokenizer);
    tokenizer = open_sample(*state, gemma);
    assert_ids(tokenizer, "a aé a", 2, 4, 8, 2);
    assert_int_equal(mgpt_tokenizer_cut(tokenizer, "a aé a", 7), 1);
    mgpt_tokenizer_destroy(tokenizer);
}

static void the_start_token_appears_once(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, gemma);
    assert_true(info_of(tokenizer).adds_start_token && info_of(tokenizer).start_token == 0);
    check_ids_with(tokenizer, wrapped, "a", IDS(0, 2));
    check_ids_with(tokenizer, wrapped, "<s>a", IDS(0, 2));
    check_ids_with(tokenizer, wrapped, "", IDS(0));
    /* The merges could make <s> here, but the text is literal. */
    check_ids_with(tokenizer, (mgpt_encode_options){.wrap = true, .literal = true}, "<s>a", IDS(0, 9, 12, 2));
    mgpt_tokenizer_destroy(tokenizer);
}

static void qwen_and_llama3_split_by_their_patterns(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, qwen);
    assert_string_equal(info_of(tokenizer).pre_tokenizer, "qwen2");
    assert_ids(tokenizer, "11.\n.aaa\u0301", 0, 0, 4, 6, 5, 10, 11);
    assert_int_equal(mgpt_tokenizer_cut(tokenizer, "1.\na.\n", 6), 3);
    mgpt_tokenizer_destroy(tokenizer);
    tokenizer = open_sample(*state, llama3);
    assert_string_equal(info_of(tokenizer).pre_tokenizer, "llama-bpe");
    assert_ids(tokenizer, "1111aaa1aa", 1, 0, 0, 7, 0, 5, 5);
    mgpt_tokenizer_destroy(tokenizer);
}

static void literal_text_spells_added_words_but_no_markers(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, qwen);
    assert_ids(tokenizer, "<a><>a1", 12, 13, 14);
    check_ids_with(tokenizer, literal, "<a><>a1", IDS(8, 5, 9, 8, 9, 14));

    /* The assistant may write a tag, as it does <think>. */
    mgpt_chat_ids *chat;
    assert_ok(mgpt_tokenizer_set_chat_template(tokenizer, "{% for m in messages %}{{ m.content }}<>{% endfor %}"));
    assert_ok(mgpt_chat_encode(tokenizer, (mgpt_message[]){{"user", "<a>"}, {"assistant", "<a><>"}}, 2, NULL, &chat));
    assert_int_equal(chat->count, 8);
    assert_memory_equal(chat->ids, ((int32_t[]){8, 5, 9, 13, 12, 8, 9, 13}), 8 * sizeof(int32_t));
    assert_true(chat->replies[0].first == 4 && chat->replies[0].count == 4);
    mgpt_free(chat);
    mgpt_tokenizer_destroy(tokenizer);
}

static void wordpiece_takes_the_longest_pieces_of_folded_words(void **state) {
    mgpt_tokenizer *tokenizer = open_sample(*state, bert);
    check_ids_with(tokenizer, wrapped, "CAFÉ$e日ca\u200Be cafx 😀", IDS(1, 4, 5, 6, 8, 7, 3, 5, 0, 0, 2));
    assert_ids(tokenizer, "cafeee cafeeee", 4, 5, 5, 5, 0);
    check_ids_with(tokenizer, (mgpt_encode_options){.wrap = true, .max_tokens = 4}, "e e e e", IDS(1, 8, 8, 2));
    check_ids_with(tokenizer, literal, "[SEP]", IDS(0, 0, 0));
    assert_decodes_to_itself(tokenizer, "cafe $ e", 8);
    mgpt_tokenizer_destroy(tokenizer);
}

static mgpt_status use_sample(mgpt_context *context, void *sample) {
    mgpt_tokenizer *tokenizer = NULL, *copy = NULL;
    int32_t *ids = NULL;
    size_t count;
    mgpt_status status = read_sample(context, sample, &tokenizer);
    if (status == MGPT_OK) status = mgpt_tokenizer_copy(tokenizer, &copy);
    if (status == MGPT_OK) status = mgpt_tokenizer_encode_with(copy, "aaaa<>", 6, &wrapped, &ids, &count);
    mgpt_free(ids);
    mgpt_tokenizer_destroy(tokenizer);
    mgpt_tokenizer_destroy(copy);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const char *const samples[] = {llama2, qwen, bert};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_true(fail_each_allocation(NULL, use_sample, (void *)samples[i]) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(llama2_puts_a_space_after_each_marker_and_falls_back_to_bytes),
        cmocka_unit_test(metaspace_and_gemma_put_fewer_spaces),
        cmocka_unit_test(the_start_token_appears_once),
        cmocka_unit_test(qwen_and_llama3_split_by_their_patterns),
        cmocka_unit_test(literal_text_spells_added_words_but_no_markers),
        cmocka_unit_test(wordpiece_takes_the_longest_pieces_of_folded_words),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
