/* The builders: their parameters, their defaults and what they refuse. */
#include "support/texts.h"

#include <math.h>

static mgpt_model *outline_of(mgpt_gpt_options options) {
    mgpt_model *model = NULL;
    assert_ok(mgpt_gpt_create(context, &options, &(mgpt_model_options){.no_weights = true}, &model));
    return model;
}

static void assert_shape(const mgpt_model *model, const char *name, size_t rows, size_t cols) {
    const mgpt_parameter_info info = mgpt_model_parameter(model, mgpt_model_find(model, name));
    if (!info.name || info.weight.rows != rows || info.weight.cols != cols)
        fail_test("%s is not (%zu, %zu)", name, rows, cols);
}

static void gpt2_has_its_published_size(void **state) {
    (void)state;
    mgpt_model *model = outline_of((mgpt_gpt_options){
        .architecture = MGPT_GPT2, .vocabulary = 50257, .context = 1024, .width = 768, .blocks = 12, .heads = 12});
    assert_int_equal(mgpt_model_get_info(model).weights, 124439808);
    assert_shape(model, "positions.table", 1024, 768);
    assert_shape(model, "block11.attention.qkv.bias", 1, 2304);
    assert_shape(model, "block0.feed_forward_norm.bias", 1, 768);
    assert_int_equal(mgpt_model_find(model, "head.weight"), 0);
    mgpt_model_destroy(model);
}

static void llama_has_the_published_size_of_smollm2(void **state) {
    (void)state;
    mgpt_model *model = outline_of((mgpt_gpt_options){.architecture = MGPT_LLAMA,
                                                      .vocabulary = 49152,
                                                      .context = 8192,
                                                      .width = 576,
                                                      .blocks = 30,
                                                      .heads = 9,
                                                      .kv_heads = 3});
    assert_int_equal(mgpt_model_get_info(model).weights, 134515008);
    assert_shape(model, "block0.attention.qkv.weight", 960, 576);
    assert_shape(model, "block0.feed_forward.up.weight", 3072, 576);
    assert_shape(model, "block29.feed_forward.down.weight", 576, 1536);
    assert_shape(model, "norm.gain", 1, 576);
    mgpt_model_destroy(model);
}

static void modern_has_only_matrices_and_lora_trains_only_adapters(void **state) {
    (void)state;
    mgpt_model *model = outline_of((mgpt_gpt_options){.vocabulary = 65, .lora.rank = 2});
    const size_t adapters = 4 * 2 * ((128 + 384) + (128 + 128) + 2 * (128 + 512));
    assert_int_equal(mgpt_model_get_info(model).weights, 4 * 12 * 128 * 128 + 2 * 65 * 128 + adapters);
    assert_int_equal(mgpt_model_get_info(model).trainable_weights, adapters);
    assert_shape(model, "head.weight", 65, 128);
    assert_shape(model, "block3.attention.output.lora_up", 128, 2);
    mgpt_model_destroy(model);
}

static void mlp_has_the_sizes_of_the_lesson(void **state) {
    (void)state;
    mgpt_model *model = NULL;
    assert_ok(mgpt_mlp_create(context, &(mgpt_mlp_options){.vocabulary = 65}, NULL, &model));
    assert_shape(model, "embedding.table", 65, 24);
    assert_shape(model, "hidden.weight", 128, 8 * 24);
    assert_shape(model, "head.bias", 1, 65);
    mgpt_model_destroy(model);
}

static void default_heads_suit_any_even_width(void **state) {
    (void)state;
    const size_t expected[][2] = {{2, 1}, {48, 2}, {50, 1}, {96, 3}, {100, 2}, {768, 24}};
    for (size_t index = 0; index < COUNT_OF(expected); index++) {
        mgpt_gpt_options options = {.vocabulary = 2, .width = expected[index][0]};
        assert_ok(mgpt_gpt_fill_defaults(&options));
        assert_int_equal(options.heads, expected[index][1]);
    }
}

static void sizes_that_cannot_work_are_refused(void **state) {
    (void)state;
    const struct {
        mgpt_gpt_options options;
        const char *words;
    } cases[] = {
        {{.vocabulary = 0}, "vocabulary is 0"},
        {{.vocabulary = 9, .heads = 5}, "5 heads do not divide a width of 128"},
        {{.vocabulary = 9, .heads = 4, .kv_heads = 3}, "3 key and value heads"},
        {{.vocabulary = 9, .width = 6, .heads = 2}, "even head size"},
        {{.vocabulary = 9, .width = SIZE_MAX}, "width is"},
        {{.vocabulary = 9, .blocks = SIZE_MAX}, "blocks is"},
        {{.vocabulary = 9, .dropout = 1}, "dropout is 1"},
        {{.vocabulary = 9, .dropout = NAN}, "dropout is"},
        {{.vocabulary = 9, .architecture = 40}, "architecture is 40"},
        {{.vocabulary = 9, .head = 4}, "head is 4"},
        {{.vocabulary = 9, .architecture = MGPT_GPT2, .rotary_base = 10}, "rotary_base"},
    };
    mgpt_model *model = NULL;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_fails(mgpt_gpt_create(context, &cases[index].options, NULL, &model), MGPT_ERROR_ARGUMENT,
                     cases[index].words);
    }
    assert_fails(mgpt_mlp_create(context, NULL, NULL, &model), MGPT_ERROR_ARGUMENT, "vocabulary is 0");
    assert_null(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpt2_has_its_published_size),
        cmocka_unit_test(llama_has_the_published_size_of_smollm2),
        cmocka_unit_test(modern_has_only_matrices_and_lora_trains_only_adapters),
        cmocka_unit_test(mlp_has_the_sizes_of_the_lesson),
        cmocka_unit_test(default_heads_suit_any_even_width),
        cmocka_unit_test(sizes_that_cannot_work_are_refused),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
