/* Examples as people have them, and which of their tokens are scored. */
#include "support/texts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* JSON is written here with ' for ". */
static mgpt_source json(const char *name, const char *text) {
    static char buffers[4][1024];
    static size_t next;
    char *buffer = buffers[next++ % COUNT_OF(buffers)], *end = buffer;
    for (; *text; text++) *end++ = (char)(*text == '\'' ? '"' : *text);
    return (mgpt_source){name, buffer, (size_t)(end - buffer)};
}

static mgpt_corpus_info info_of(mgpt_source source, mgpt_corpus_options options) {
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    mgpt_corpus_destroy(corpus);
    return info;
}

#define TURNS "[{'role':'user','content':'Add.\\n\\n1, 2'},{'role':'assistant','content':'3'}]"

static void every_layout_of_a_conversation_gives_the_same_ids(void **state) {
    (void)state;
    const char *const forms[][2] = {
        {"a.jsonl", "{'messages':" TURNS "}\n"},
        {"a.json", "\xEF\xBB\xBF[\r\n  {\r\n 'id': 1, 'system': null, 'messages': " TURNS "\r\n }\r\n]"},
        {"standard input", "{'conversations':[{'from':'human','value':'Add.\\n\\n1, 2'},{'from':'gpt','value':'3'}]}"},
        {"a.txt", "[{'instruction':'Add.','input':'1, 2','output':'3','text':'the same again'}]"},
        {"a.jsonl", "{'instruction':'Add.\\n\\n1, 2','input':'','output':'3'}"},
        {"a.jsonl", "{'prompt':[{'role':'user','content':[{'type':'text','text':'Add.\\n'},{'text':'\\n1, 2'}]}],"
                    "'completion':[{'role':'assistant','content':'3'},{'role':'user','content':'1'}]}"},
        {"a.csv", "instruction,input,output\r\nAdd.,'1, 2',3\r\n"},
        {"/dev/fd/63", "Output;id;Instruction;Input\n3;7;Add.;1, 2\n"},
        {"a.CSV", "messages\n'[{''role'':''user'',''content'':''Add.\\n\\n1, 2''},"
                  "{''role'':''assistant'',''content'':''3''}]'\n"},
    };
    const uint64_t identity = info_of(json(forms[0][0], forms[0][1]), (mgpt_corpus_options){0}).identity;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const mgpt_corpus_info info = info_of(json(forms[i][0], forms[i][1]), (mgpt_corpus_options){.lines = i % 2});
        if (info.identity != identity || info.chat_examples != 1) fail_test("form %zu differs", i);
    }
}

static void the_format_is_found_and_can_be_overruled(void **state) {
    (void)state;
    const struct {
        const char *name, *text;
        mgpt_corpus_options options;
        mgpt_corpus_format format;
    } cases[] = {
        {"standard input", "{'prompt':'a','completion':'b'}", {0}, MGPT_CORPUS_EXAMPLES},
        {"pairs.csv", "prompt,completion\na,b\n", {0}, MGPT_CORPUS_EXAMPLES},
        {"texts.tsv", "text\tlabel\na b\t1\n", {.lines = true}, MGPT_CORPUS_EXAMPLES},
        {"texts", "text\nhello\n", {.format = MGPT_CORPUS_EXAMPLES}, MGPT_CORPUS_EXAMPLES},
        {"a.jsonl", "{'prompt':'a','completion':'b'}", {.format = MGPT_CORPUS_TEXT}, MGPT_CORPUS_TEXT},
        {"a.jsonl", "{'prompt':'a','completion':'b'}", {.format = MGPT_CORPUS_LINES}, MGPT_CORPUS_LINES},
        {"names.csv", "ana\nbia\n", {.lines = true}, MGPT_CORPUS_LINES},
        {"words", "text\nprompt\ncompletion\n", {0}, MGPT_CORPUS_TEXT},
        {"log.txt", "{'level':3}\n", {0}, MGPT_CORPUS_TEXT},
        {"play", "[Enter the king]\n{aside}\n", {0}, MGPT_CORPUS_TEXT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (info_of(json(cases[i].name, cases[i].text), cases[i].options).format != cases[i].format)
            fail_test("case %zu has another format", i);
    }
}

static void a_bad_record_is_named_by_its_line(void **state) {
    (void)state;
    const char *const cases[][3] = {
        {"a.jsonl", "{'prompt':'a','completion':'b'}\r\n\r\n{'prompt':'a'}", "line 3: it has no string \"completion\""},
        {"a.jsonl", "{'prompt':1,'completion':'b'}", "a.jsonl: line 1: it has no string \"prompt\""},
        {"a.jsonl", "{'text':'a','text':'c'}", "duplicate"},
        {"a.jsonl", "{'text':'a'}\n{'text':'a'\n{'text':'a'}\n", "line 2: the record that starts here"},
        {"a.jsonl", "{'text':'a'}\n{'text':'a','score':NaN}\n", "line 2: NaN and Infinity are not JSON"},
        {"a.json", "[{'text':'a',\n'score':-Infinity}]", "line 2: NaN and Infinity are not JSON"},
        {"a.json", "[\n{'text':'a'},\n{'text':'b'},\n", "cut short"},
        {"a.json", "[\n'a'\n]", "line 2: an example must be a JSON object"},
        {"a.jsonl", "{'text':'a\\u0000'}", "\\u0000"},
        {"standard input", "{'question':'a'}", "choose the format text"},
        {"a.jsonl", "{'messages':[]}", "must be a list"},
        {"a.jsonl", "{'messages':[{'role':'user','content':'a'}]}", "no assistant's turn"},
        {"a.jsonl", "{'messages':[{'role':'user','content':'a'},{'role':'robot'}]}",
         "message 2 of \"messages\": its role"},
        {"a.jsonl", "{'messages':[{'role':'assistant','tool_calls':[1]}]}", "tool_calls"},
        {"a.jsonl",
         "{'messages':[{'role':'user','content':'a','weight':0},{'role':'assistant','content':'b','weight':0}]}",
         "message 2 of \"messages\": its \"weight\" is 0"},
        {"a.jsonl", "{'messages':[{'role':'user','content':[{'type':'image'}]}]}", "part 1 of its content"},
        {"a.csv", "prompt,completion\n'a\nb',c\nd,e,f\n", "line 4"},
        {"a.csv", "question,answer\nwhy,because\n", "an example needs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const mgpt_source source = json(cases[i][0], cases[i][1]);
        mgpt_corpus *corpus = NULL;
        assert_fails(mgpt_corpus_create(context, &source, 1, NULL, &corpus), MGPT_ERROR_FORMAT, cases[i][2]);
    }
}

static void a_program_gets_the_examples_as_text(void **state) {
    (void)state;
    const mgpt_source sources[] = {json("a.jsonl", "{'system':'Be brief.','instruction':'Hi'}\n\n{'text':'é'}"),
                                   json("b.csv", "prompt,completion\n'two\nlines ',x\ny,z\n")};
    mgpt_example *examples = NULL;
    size_t count = 0;
    assert_ok(mgpt_examples_read(context, sources, 2, &examples, &count));
    char text[256], *end = text;
    for (const mgpt_example *example = examples; example < examples + count; example++) {
        end += sprintf(end, "|%s:%zu %d%s", example->source, example->line, example->kind, example->literal ? "L" : "");
        for (size_t i = 0; i < example->count; i++)
            end += sprintf(end, " %s=%s", example->messages[i].role, example->messages[i].content);
    }
    assert_string_equal(text, "|a.jsonl:1 3 system=Be brief. user=Hi|a.jsonl:3 1 assistant=é"
                              "|b.csv:2 2L user=two\nlines  assistant=x|b.csv:4 2L user=y assistant=z");
    mgpt_free(examples);
    const mgpt_source empty = json("c.json", "[]");
    assert_fails(mgpt_examples_read(context, &empty, 1, &examples, &count), MGPT_ERROR_FORMAT,
                 "c.json has no examples");
}

/* ---- Chat models ---- */

static const char two_turns[] = "{'messages':[{'role':'system','content':'abc'},{'role':'user','content':'a'},"
                                "{'role':'assistant','content':'XY'},{'role':'user','content':'bcbcbcbcbcbcbcbcbcbc'},"
                                "{'role':'assistant','content':'ZYZ'}]}";

static void require_bpe(void) {
#ifndef MINIGPT_BPE
    print_message("this build has no BPE\n");
    skip();
#endif
}

/* It learns from conversations, so it has ChatML. Its tokens are the bytes and the markers. */
static mgpt_language_model *chat_model(mgpt_network_kind kind) {
    require_bpe();
    const mgpt_source source = json("a.jsonl", two_turns);
    mgpt_training_options options = tiny_job(&source);
    options.settings.model.kind = kind;
    options.settings.model.gpt.context = 0;
    options.settings.tokenizer = (mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BPE, .vocabulary = 257};
    options.settings.validation_share = MGPT_ZERO;
    return trained(&options, NULL);
}

static mgpt_loss_total loss_on(const mgpt_language_model *model, mgpt_source source, size_t window) {
    mgpt_corpus *corpus = NULL;
    mgpt_loss_total total = {0};
    const mgpt_corpus_options options = {.tokenizer = mgpt_language_model_get_info(model).tokenizer};
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
    assert_ok(mgpt_language_model_evaluate(model, corpus, &(mgpt_evaluation_options){.context = window}, &total));
    mgpt_corpus_destroy(corpus);
    return total;
}

static void every_assistant_turn_is_scored_and_nothing_else(void **state) {
    (void)state;
    const char text[] = "<|im_start|>system\nabc<|im_end|>\n<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n"
                        "XY<|im_end|>\n<|im_start|>user\nbcbcbcbcbcbcbcbcbcbc<|im_end|>\n<|im_start|>assistant\n"
                        "ZYZ<|im_end|>";
    for (mgpt_network_kind kind = MGPT_GPT; kind <= MGPT_MLP; kind++) {
        mgpt_language_model *model = chat_model(kind);
        const mgpt_tokenizer *tokenizer = mgpt_language_model_get_info(model).tokenizer;
        int32_t *ids = NULL;
        size_t count = 0;
        assert_ok(mgpt_tokenizer_encode(tokenizer, text, strlen(text), &ids, &count));
        /* Only the assistant writes capitals; each, and the token after the last, is scored. */
        double sum = 0;
        for (size_t at = 1; at < count; at++) {
            if (strchr("XYZ", *mgpt_tokenizer_token(tokenizer, ids[at]).bytes) ||
                strchr("XYZ", *mgpt_tokenizer_token(tokenizer, ids[at - 1]).bytes))
                sum += loss_of_next(model, ids, at);
        }
        const mgpt_loss_total total = loss_on(model, json("a.jsonl", two_turns), 0);
        assert_int_equal(total.count, 7);
        assert_near(total.sum, sum, 1e-3);
        if (kind == MGPT_GPT) assert_int_equal(loss_on(model, json("a.jsonl", two_turns), 4).count, 7);
        mgpt_free(ids);
        mgpt_language_model_destroy(model);
    }
}

static void a_window_within_a_users_turn_is_never_drawn(void **state) {
    (void)state;
    const mgpt_source source = json("a.jsonl", two_turns);
    mgpt_training_options options = tiny_job(&source);
    options.settings.batch = 1;
    options.settings.steps = 40;
    options.settings.validation_share = MGPT_ZERO;
    assert_ok(mgpt_train(context, &options, NULL, NULL));
}

static void bare_pairs_become_turns_unless_they_hold_the_markers(void **state) {
    (void)state;
    mgpt_language_model *model = chat_model(MGPT_GPT);
    const char *const forms[][2] = {
        {"a.jsonl", "{'messages':[{'role':'user','content':'ab'},{'role':'assistant','content':'X'}]}"},
        {"a.jsonl", "{'prompt':'ab','completion':'X'}"},
        {"a.csv", "prompt,completion\nab,X"},
        {"a.jsonl",
         "{'prompt':'<|im_start|>user\\nab<|im_end|>\\n<|im_start|>assistant\\n','completion':'X<|im_end|>'}"},
        {"a.jsonl",
         "{'prompt':'<|im_start|>user\\nab<|im_end|>\\n<|im_start|>assistant\\n','completion':'X<|im_end|>\\n'}"},
    };
    const double expected = loss_on(model, json(forms[0][0], forms[0][1]), 0).sum;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const mgpt_loss_total total = loss_on(model, json(forms[i][0], forms[i][1]), 0);
        assert_int_equal(total.count, 2);
        assert_near(total.sum, expected, 1e-5);
    }
    mgpt_language_model_destroy(model);
}

static size_t count_ends(mgpt_source source, mgpt_corpus_options options) {
    mgpt_corpus *corpus = NULL;
    options.tokenizer_options.kind = MGPT_TOKENIZER_BPE;
    assert_ok(mgpt_corpus_create(context, &source, 1, &options, &corpus));
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    size_t count = 0;
    for (size_t at = 0; at < info.tokens; at++) {
        int32_t id = 0;
        assert_ok(mgpt_corpus_read(corpus, at, 1, &id));
        count += mgpt_tokenizer_is_end(info.tokenizer, id);
    }
    mgpt_corpus_destroy(corpus);
    return count;
}

static void a_spelled_marker_is_a_token_only_where_authors_mean_it(void **state) {
    (void)state;
    require_bpe();
    const struct {
        const char *name, *text;
        bool lines;
        size_t bounds, spelled; /* End tokens that the corpus adds, and that the text's own marker gives. */
    } cases[] = {
        {"a.txt", "a<|endoftext|>b", false, 0, 1},
        {"a.jsonl", "{'prompt':'a<|endoftext|>b','completion':'c'}", false, 2, 1},
        {"a.jsonl", "{'text':'a<|endoftext|>b'}", false, 2, 1},
        {"a.txt", "a<|endoftext|>b", true, 2, 0},
        {"a.csv", "prompt,completion\na<|endoftext|>b,c", false, 2, 0},
        {"a.jsonl", "{'instruction':'a<|im_end|><|endoftext|>b','output':'c'}", false, 3, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const mgpt_source source = json(cases[i].name, cases[i].text);
        assert_int_equal(count_ends(source, (mgpt_corpus_options){.lines = cases[i].lines}),
                         cases[i].bounds + cases[i].spelled);
        assert_int_equal(count_ends(source, (mgpt_corpus_options){.lines = cases[i].lines, .literal = true}),
                         cases[i].bounds);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_of_a_conversation_gives_the_same_ids),
        cmocka_unit_test(the_format_is_found_and_can_be_overruled),
        cmocka_unit_test(a_bad_record_is_named_by_its_line),
        cmocka_unit_test(a_program_gets_the_examples_as_text),
        cmocka_unit_test(every_assistant_turn_is_scored_and_nothing_else),
        cmocka_unit_test(a_window_within_a_users_turn_is_never_drawn),
        cmocka_unit_test(bare_pairs_become_turns_unless_they_hold_the_markers),
        cmocka_unit_test(a_spelled_marker_is_a_token_only_where_authors_mean_it),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
