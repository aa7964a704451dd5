/* Which part of the data trains, which validates, and in what order. */
#include "support/texts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mgpt_corpus *corpus_of(const mgpt_source *sources, size_t count, mgpt_corpus_options options) {
    mgpt_corpus *corpus = NULL;
    assert_ok(mgpt_corpus_create(context, sources, count, &options, &corpus));
    return corpus;
}

/* Checks a plain text, in which | stands where the validation part starts, and destroys the corpus. */
static void assert_split_as(mgpt_corpus *corpus, const char *expected) {
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    char text[100] = "";
    for (size_t at = 0; at < info.tokens; at++) {
        int32_t id = 0;
        assert_ok(mgpt_corpus_read(corpus, at, 1, &id));
        text[at + (at >= info.training_tokens)] = mgpt_tokenizer_token(info.tokenizer, id).bytes[0];
    }
    text[info.training_tokens] = '|';
    assert_string_equal(text, expected);
    mgpt_corpus_destroy(corpus);
}

static void each_text_gives_its_end_to_validation(void **state) {
    (void)state;
    const mgpt_source sources[] = {source_of("abcdefghijklmno"), source_of("XYZ"), source_of("1234567")};
    assert_split_as(corpus_of(sources, 3, (mgpt_corpus_options){.validation_share = 0.25}),
                    "abcdefghijklXYZ123456|mno\n\n7\n");
    assert_split_as(corpus_of(sources, 2, (mgpt_corpus_options){.validation_share = MGPT_ZERO}),
                    "abcdefghijklmno\nXYZ\n|");
    assert_split_as(corpus_of(sources, 2, (mgpt_corpus_options){.validation_sources = &sources[2]}),
                    "abcdefghijklmno\nXYZ\n|1234567\n");
    mgpt_corpus *corpus = NULL;
    const mgpt_corpus_options both = {.validation_share = 0.5, .validation_sources = sources};
    assert_fails(mgpt_corpus_create(context, sources, 1, &both, &corpus), MGPT_ERROR_ARGUMENT, "only one of the two");
}

static void a_folder_gives_its_files_in_order(void **state) {
    (void)state;
    const char *const files[][2] = {{"texts/b.txt", "b"},    {"texts/a/z.txt", "z"},    {"texts/c", "c"},
                                    {"texts/.hidden", "no"}, {"texts/empty.jsonl", ""}, {"texts/m.safetensors", "no"},
                                    {"texts/loss.svg", "no"}};
    create_folder("texts");
    create_folder("texts/a");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(mgpt_write_file(context, files[i][0], files[i][1], strlen(files[i][1])));
    }
    const mgpt_source sources[] = {source_of("first"), {.path = "texts"}};
    assert_split_as(corpus_of(sources, 2, (mgpt_corpus_options){.validation_share = MGPT_ZERO}), "first\nz\nb\nc\n|");
    for (size_t i = 0; i < COUNT_OF(files); i++) assert_int_equal(remove(files[i][0]), 0);
    mgpt_corpus *corpus = NULL;
    assert_fails(mgpt_corpus_create(context, sources, 2, NULL, &corpus), MGPT_ERROR_FORMAT, "texts has no files");
    remove("texts/a");
    remove("texts");
}

/* Line n, from `first` up to `end`, has 2ⁿ tokens. So the count of tokens in a part says which lines it has. */
static char *lines_of_powers(size_t first, size_t end, size_t copies) {
    char *text = checked_calloc(copies << end, 1), *at = text;
    for (size_t copy = 0; copy < copies; copy++) {
        for (size_t n = first; n < end; n++) {
            memset(at, 'a', ((size_t)1 << n) - 1);
            at += (size_t)1 << n;
            at[-1] = '\n';
        }
    }
    return text;
}

static size_t held_out_tokens(const mgpt_source *sources, size_t count, double share, uint64_t seed) {
    mgpt_corpus *corpus =
        corpus_of(sources, count, (mgpt_corpus_options){.lines = true, .validation_share = share, .seed = seed});
    const mgpt_corpus_info info = mgpt_corpus_get_info(corpus);
    mgpt_corpus_destroy(corpus);
    return info.tokens - 1 - info.training_tokens;
}

static void equal_examples_fall_on_one_side(void **state) {
    (void)state;
    char *text = lines_of_powers(1, 11, 7), *once = lines_of_powers(1, 11, 1);
    const mgpt_source sources[] = {source_of(text), source_of(once), source_of(once), source_of(once)};
    size_t chosen = 0;
    for (uint64_t seed = 0; seed < 10; seed++) {
        /* One line of the ten validates, with all seven of its copies. */
        const size_t tokens = held_out_tokens(sources, 1, 0.1, seed);
        assert_true(tokens % 7 == 0 && __builtin_popcountll(tokens / 7) == 1);
        chosen |= tokens / 7;
        /* The same holds for copies in other sources, and when the share is smaller than any line's copies. */
        assert_int_equal(held_out_tokens(sources + 1, 3, 0.1, seed), tokens / 7 * 3);
        assert_int_equal(held_out_tokens(sources, 1, 0.01, seed), tokens);
    }
    assert_true(__builtin_popcountll(chosen) > 2);
    free(once);
    free(text);
}

static void each_source_of_examples_gives_its_share(void **state) {
    (void)state;
    char *large = lines_of_powers(1, 9, 1), *small = lines_of_powers(9, 13, 1);
    const mgpt_source sources[] = {source_of(large), source_of(small)};
    const mgpt_source single[] = {source_of("a"), source_of("aaa"), source_of("aaaaaaa")};
    for (uint64_t seed = 0; seed < 20; seed++) {
        const size_t lines = held_out_tokens(sources, 2, 0.25, seed);
        assert_true(__builtin_popcountll(lines % 512) == 2 && __builtin_popcountll(lines / 512) == 1);
        assert_int_equal(__builtin_popcountll(held_out_tokens(single, 3, 0.1, seed)), 1);
    }
    free(small);
    free(large);
}

enum { PASSES = 4, PASS_STEPS = 24 };

static bool note_loss(void *losses, const mgpt_progress *progress) {
    ((double *)losses)[progress->step - 1] = progress->loss;
    return true;
}

/* The weights do not move, so a step's loss shows which window or line it took. The text can be cut at only two
 * offsets, so of four passes some share an offset, and differ only if their order does. */
static void every_pass_has_a_new_order(void **state) {
    (void)state;
    const mgpt_source sources[] = {source_of("abcdefghijklmnopqrstuvwxy"),
                                   source_of("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\nn\no\np\nq\nr\ns\nt\nu\nv\nw\nx")};
    for (int lines = 0; lines < 2; lines++) {
        double losses[PASSES][PASS_STEPS];
        const mgpt_training_options options = {
            .sources = &sources[lines],
            .settings = {.model = {.kind = MGPT_MLP, .lines = lines, .mlp.context = 1},
                         .validation_share = MGPT_ZERO,
                         .steps = sizeof losses / sizeof **losses,
                         .batch = 1,
                         .optimizer = {.type = mgpt_sgd(), .learning_rate = MGPT_ZERO}},
            .progress = note_loss,
            .user = losses};
        assert_ok(mgpt_train(context, &options, NULL, NULL));
        for (size_t pass = 1; pass < PASSES; pass++) {
            for (size_t earlier = 0; earlier < pass; earlier++) {
                size_t in_place = 0, anywhere = 0;
                for (size_t i = 0; i < PASS_STEPS; i++) {
                    in_place += losses[pass][i] == losses[earlier][i];
                    for (size_t j = 0; j < PASS_STEPS; j++) anywhere += losses[pass][i] == losses[earlier][j];
                }
                assert_true(in_place < PASS_STEPS / 3 && anywhere >= PASS_STEPS - 1);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_text_gives_its_end_to_validation),
        cmocka_unit_test(a_folder_gives_its_files_in_order),
        cmocka_unit_test(equal_examples_fall_on_one_side),
        cmocka_unit_test(each_source_of_examples_gives_its_share),
        cmocka_unit_test(every_pass_has_a_new_order),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
