/* minigpt eval, info, tokenize and embed. */
#include "shell.h"

#include "projection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first nine tenths of ab.txt are "ab\n" 90 times. With one added to each of the three counts in a row, 'b' follows
 * 'a', and a newline follows 'b', with probability 91/93. */
static void eval_gives_the_loss_that_the_counts_do(void **state) {
    (void)state;
    succeeds("yes ab | head -n 100 > ab.txt && minigpt train --data ab.txt --model bigram --out ab");
    const json_t *result = json_from("echo ab | minigpt eval ab --data - --json");
    assert_near(number_at(result, "loss"), -log(91.0 / 93), 1e-6);
    assert_near(number_at(result, "tokens"), 2, 0);
    assert_string_equal(succeeds("echo ab | minigpt eval ab --data -").out,
                        "loss 0.0217 (perplexity 1.02) over 2 tokens\n");
    refuses(1, "z", "echo abz | minigpt eval ab --data -");
}

static void eval_covers_the_whole_text_and_a_short_context_does_worse(void **state) {
    (void)state;
    const double characters = strtod(succeeds("sed s/é/e/ story.txt | wc -c").out, NULL);
    const json_t *result = json_from("minigpt eval story --data story.txt --json");
    assert_near(number_at(result, "tokens"), characters - 1, 0);
    const double loss = number_at(result, "loss");
    assert_true(number_at(json_from("minigpt eval story --data story.txt --context 1 --json"), "loss") > loss + 0.3);
}

static void eval_reads_lines_for_a_model_of_lines(void **state) {
    (void)state;
    succeeds("minigpt train --data words.txt --lines --model bigram --out words");
    assert_near(number_at(json_from("printf 'maria\\n\\njodos' | minigpt eval words --data - --json"), "tokens"), 12,
                0);
}

static void info_gives_what_train_was_told(void **state) {
    (void)state;
    const json_t *facts = json_from("minigpt info story --json --tensors");
    assert_near(number_at(facts, "embed"), 32, 0);
    assert_near(number_at(facts, "context"), 16, 0);
    assert_near(number_at(facts, "bytes"), 4 * number_at(facts, "parameters"), 0);
    assert_true(json_is_true(json_object_get(facts, "resumable")));
    assert_int_equal(json_array_size(json_object_get(facts, "tensors")), 6);
    const char *text = succeeds("minigpt info story --tensors").out;
    assert_contains(text, "gpt, modern: context 16, embed 32, heads 2, blocks 1\n");
    assert_contains(text, "block0.attention.qkv.weight");
}

static void the_picture_labels_every_symbol_as_text(void **state) {
    (void)state;
    const double symbols = number_at(json_from("minigpt info story --embeddings e.svg --json"), "vocab");
    const char *picture = succeeds("cat e.svg").out;
    assert_int_equal(count_of(picture, "<circle"), (size_t)symbols);
    static const char *const labels[] = {">é<", ">␣<", ">\\n<", ">&#60;<", ">&#38;<", ">principal component 2"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) assert_contains(picture, labels[i]);
    refuses(2, ".svg or .csv", "minigpt info story --embeddings story.txt");
}

static void stray_bytes_are_spelled_out_and_a_table_2_wide_is_not_projected(void **state) {
    (void)state;
    succeeds("minigpt train --data story.txt --model mlp --embed 2 --tokenizer byte --steps 1 --out flat");
    const char *picture = succeeds("minigpt info flat --embeddings e.svg >&2 && cat e.svg").out;
    assert_contains(picture, ">\\xE9<");
    assert_contains(picture, ">\\x00<");
    assert_null(strstr(picture, "principal"));
    assert_ok(mgpt_utf8_check(picture, strlen(picture), 0));
}

static void the_csv_holds_the_table_and_no_formula(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    mgpt_model *model = NULL;
    float table[64 * 32];
    assert_ok(mgpt_context_create(NULL, &context));
    assert_ok(mgpt_model_load(context, "story", NULL, &model));
    assert_ok(mgpt_model_read(model, mgpt_model_find(model, "embedding.table"), MGPT_F32, table));
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
    const char *csv = succeeds("minigpt info story --embeddings e.csv >&2 && cat e.csv").out;
    assert_contains(csv, "id,token,e0,e1,");
    assert_contains(csv, ",\"'=\",");
    assert_contains(csv, ",\"\"\"\",");
    assert_contains(csv, "\n1,\"␣\",");
    assert_near(strtof(strstr(csv, "␣\",") + strlen("␣\","), NULL), table[32], 0);
}

/* Four points around (5, 5, 5): ±3·(2, 1, 2) and ±(1, 2, −2), which are at right angles, with lengths 9 and 3. */
static void projection_finds_the_two_widest_directions(void **state) {
    (void)state;
    double points[] = {11, 8, 11, -1, 2, -1, 6, 7, 3, 4, 3, 7};
    double x[4];
    double y[4];
    double shares[2];
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(NULL, &context));
    assert_ok(cli_project(context, points, 4, 3, x, y, shares));
    mgpt_context_destroy(context);
    for (size_t i = 0; i < 4; i++) {
        assert_near(fabs(x[i]), i < 2 ? 9 : 0, 1e-4);
        assert_near(fabs(y[i]), i < 2 ? 0 : 3, 1e-4);
    }
    assert_near(shares[0], 0.9, 1e-6);
    assert_near(shares[1], 0.1, 1e-6);
}

static void tokenize_takes_its_input_byte_for_byte(void **state) {
    (void)state;
    succeeds("minigpt train --data story.txt --model bigram --tokenizer byte --out bytes");
    assert_string_equal(succeeds("printf '\\357\\273\\277a\\0\\r\\n' | minigpt tokenize bytes").out,
                        "239 187 191 97 0 13 10\n");
    assert_string_equal(succeeds("printf '\\351' | minigpt tokenize bytes --encoding latin1").out, "195 169\n");
    assert_string_equal(succeeds("minigpt tokenize bytes").out, "\n");
    assert_string_equal(succeeds("printf ' \\n' | minigpt tokenize story").out, "1 0\n");
    assert_int_equal(json_array_size(json_object_get(json_from("echo ab | minigpt tokenize bytes --json"), "ids")), 3);
    refuses(1, "Ж", "echo Ж | minigpt tokenize story");
    refuses(1, "--encoding", "printf 'a\\351' | minigpt tokenize story");
}

static void embed_gives_one_vector_for_each_line_however_it_ends(void **state) {
    (void)state;
    assert_int_equal(count_of(succeeds("printf 'rain\\n\\nsnow\\n' | minigpt embed story | tee clean").out, "\n"), 3);
    succeeds("printf '\\357\\273\\277rain\\r\\n\\r\\nsnow' | minigpt embed story | cmp - clean");
    succeeds("printf 'rain\\r\\r\\357\\273\\277snow\\r' | minigpt embed story | cmp - clean");
    /* The input comes in reads of 65,536 bytes, so one of its CRLFs is cut in two. */
    succeeds("(printf a; yes '' | head -n 33000 | sed 's/$/\\r/') > long && minigpt embed story < long | wc -l | "
             "grep -x 33000");
    refuses(1, "line 2: the text is not UTF-8", "printf 'rain\\ncaf\\351\\n' | minigpt embed story");
}

static int train_models(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds("minigpt train --data story.txt --out story --steps 150 " TINY);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_gives_the_loss_that_the_counts_do),
        cmocka_unit_test(eval_covers_the_whole_text_and_a_short_context_does_worse),
        cmocka_unit_test(eval_reads_lines_for_a_model_of_lines),
        cmocka_unit_test(info_gives_what_train_was_told),
        cmocka_unit_test(the_picture_labels_every_symbol_as_text),
        cmocka_unit_test(stray_bytes_are_spelled_out_and_a_table_2_wide_is_not_projected),
        cmocka_unit_test(the_csv_holds_the_table_and_no_formula),
        cmocka_unit_test(projection_finds_the_two_widest_directions),
        cmocka_unit_test(tokenize_takes_its_input_byte_for_byte),
        cmocka_unit_test(embed_gives_one_vector_for_each_line_however_it_ends),
    };
    return cmocka_run_group_tests(tests, train_models, shell_close);
}
