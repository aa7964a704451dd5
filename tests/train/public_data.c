/* The losses that docs/training.md promises for the short runs. */
#include "support/texts.h"

static mgpt_training_report report_of(const char *name, mgpt_training_settings settings) {
    const mgpt_source source = {.path = data_path(name)};
    mgpt_training_report report;
    assert_ok(mgpt_train(context, &(mgpt_training_options){.sources = &source, .settings = settings}, NULL, &report));
    return report;
}

static void bigram_and_mlp_reach_their_known_losses(void **state) {
    (void)state;
    assert_near(report_of("tinyshakespeare.txt", (mgpt_training_settings){.model.kind = MGPT_BIGRAM}).val_loss, 2.4819,
                5e-5);
    assert_near(
        report_of("tinyshakespeare.txt", (mgpt_training_settings){.model.kind = MGPT_MLP, .seed = 1234}).val_loss, 2.27,
        0.03);
}

static void quick_beats_the_recipe_of_nanogpt(void **state) {
    (void)state;
    assert_true(report_of("tinyshakespeare.txt", (mgpt_training_settings){.preset = MGPT_PRESET_QUICK}).val_loss <=
                1.88);
}

static void quick_learns_names(void **state) {
    (void)state;
    const mgpt_training_settings settings = {.preset = MGPT_PRESET_QUICK, .model.lines = true};
    assert_true(report_of("names.txt", settings).val_loss <= 2.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bigram_and_mlp_reach_their_known_losses),
        cmocka_unit_test(quick_beats_the_recipe_of_nanogpt),
        cmocka_unit_test(quick_learns_names),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
