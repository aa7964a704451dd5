/* The gradient check on whole networks, as the builders make them. */
#include "support/texts.h"

static void check_and_destroy(mgpt_model *model, size_t length) {
    const mgpt_model_info info = mgpt_model_get_info(model);
    const mgpt_gradcheck_options options = {.input = info.input, .length = length, .loss = MGPT_CROSS_ENTROPY};
    mgpt_gradcheck_report report;
    assert_ok(mgpt_check_gradients(info.layers, &options, &report));
    assert_true(report.checked >= info.trainable_weights);
    mgpt_model_destroy(model);
}

static void mlp_has_the_true_gradient(void **state) {
    (void)state;
    mgpt_model *model = NULL;
    assert_ok(mgpt_mlp_create(context, &(mgpt_mlp_options){.vocabulary = 5, .context = 4, .width = 3, .hidden = 7},
                              NULL, &model));
    check_and_destroy(model, 1);
}

static void each_gpt_has_the_true_gradient(void **state) {
    (void)state;
    for (mgpt_architecture architecture = MGPT_MODERN; architecture <= MGPT_LLAMA; architecture++) {
        const mgpt_gpt_options options = {.architecture = architecture,
                                          .vocabulary = 5,
                                          .context = 4,
                                          .width = 6,
                                          .blocks = 2,
                                          .heads = 2,
                                          .kv_heads = architecture == MGPT_LLAMA ? 1 : 2,
                                          .head_size = 4,
                                          .hidden = 7,
                                          .dropout = 0.1};
        mgpt_model *model = NULL;
        assert_ok(mgpt_gpt_create(context, &options, NULL, &model));
        check_and_destroy(model, 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlp_has_the_true_gradient),
        cmocka_unit_test(each_gpt_has_the_true_gradient),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
