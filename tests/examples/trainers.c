/* train_mlp and train_gpt, run as the tutorial runs them. */
#include "cli/shell.h"

#include <stdlib.h>
#include <string.h>

/* In "aabb" repeated, one letter says nothing of the next and two say everything. So the bigram's loss is ln 2, and a
 * network's is far less. The newline that ends every text adds ln(900) / 400 = 0.017 to the bigram's. */
static void assert_learns(const char *program, const char *flags) {
    succeeds("yes aabb | head -n 1000 | tr -d '\\n' > pairs.txt");
    const outcome run = succeeds("%s pairs.txt %s", program, flags);
    assert_contains(run.err, "training loss");
    assert_contains(run.out, "aabbaabbaabb");
    assert_contains(run.out, "\nvalidation loss ");
    char *rest = strstr(run.out, "\nvalidation loss ") + strlen("\nvalidation loss ");
    assert_true(strtod(rest, &rest) < 0.35);
    assert_memory_equal(rest, " (bigram ", strlen(" (bigram "));
    assert_near(strtod(rest + strlen(" (bigram "), &rest), 0.6931 + 0.017, 0.005);
    assert_string_equal(rest, ")\n");
}

static void train_mlp_learns_what_a_bigram_cannot(void **state) {
    (void)state;
    assert_learns("train_mlp", "--context 4 --embed 8 --hidden 16 --steps 400");
}

static void train_gpt_learns_what_a_bigram_cannot(void **state) {
    (void)state;
    assert_learns("train_gpt", "--steps 60");
}

static void both_refuse_a_wrong_call_and_a_missing_text(void **state) {
    (void)state;
    refuses(2, "usage", "train_mlp story.txt --steps 0");
    refuses(2, "usage", "train_gpt story.txt --steps");
    refuses(1, "absent.txt", "train_mlp absent.txt");
    refuses(1, "absent.txt", "train_gpt absent.txt");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(train_mlp_learns_what_a_bigram_cannot),
        cmocka_unit_test(train_gpt_learns_what_a_bigram_cannot),
        cmocka_unit_test(both_refuse_a_wrong_call_and_a_missing_text),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
