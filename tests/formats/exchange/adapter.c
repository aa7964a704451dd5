/* Adapters as files. families.py gives them to peft, and takes peft's own. */
#include "formats/exchange/language_models.h"
#include "support/allocator.h"

#include <stdlib.h>
#include <string.h>

static const char CONFIG[] = "adapter/adapter_config.json", WEIGHTS[] = "adapter/adapter_model.safetensors";

static void copy_base_weights(const mgpt_language_model *from, mgpt_language_model *to) {
    const mgpt_model *source = mgpt_language_model_get_info(from).network;
    mgpt_model *target = (mgpt_model *)mgpt_language_model_get_info(to).network;
    for (mgpt_parameter p = 1; p <= mgpt_model_get_info(source).parameter_count; p++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(source, p);
        float *values = checked_calloc(parameter.weight.rows * parameter.weight.cols, sizeof *values);
        assert_ok(mgpt_model_read(source, p, MGPT_F32, values));
        assert_ok(mgpt_model_write(target, mgpt_model_find(target, parameter.name), MGPT_F32, values));
        free(values);
    }
}

/* The base with random adapters, which it also exports to `folder`. */
static mgpt_language_model *tune(mgpt_context *context, const mgpt_language_model *base, size_t rank,
                                 const char *folder) {
    mgpt_description description = mgpt_language_model_get_info(base).description;
    description.gpt.lora = (mgpt_lora_options){.rank = rank, .scale = 0.7};
    description.pairs = true;
    mgpt_language_model *tuned = NULL;
    assert_ok(make_language_model(context, &description, MGPT_TOKENIZER_BPE, &tuned));
    copy_base_weights(base, tuned);
    assert_ok(mgpt_export_adapter(tuned, folder, NULL));
    return tuned;
}

static void several_adapters_share_one_base(void **state) {
    const mgpt_architecture families[] = {MGPT_GPT2, MGPT_QWEN2};
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        mgpt_language_model *base = tiny_language_model(*state, tiny_options(families[f])), *opened[2] = {0};
        mgpt_language_model *tuned[] = {tune(*state, base, 1, "first"), tune(*state, base, 3, "second")};
        for (size_t i = 0; i < 2; i++)
            assert_ok(mgpt_language_model_open_adapter(base, i ? "second" : "first", &opened[i]));
        const mgpt_tensor table = mgpt_model_parameter(mgpt_language_model_get_info(base).network, 1).weight;
        for (size_t i = 0; i < 2; i++) {
            const mgpt_language_model_info info = mgpt_language_model_get_info(opened[i]);
            assert_ptr_equal(mgpt_model_parameter(info.network, 1).weight.buffer, table.buffer);
            assert_int_equal(info.description.gpt.lora.rank, i ? 3 : 1);
            assert_true(info.description.pairs);
            assert_near(logit_distance(opened[i], tuned[i]), 0, 1e-4);
            assert_true(logit_distance(opened[i], base) > 0.01);
            /* Merging one must leave the base, and so the other, as they are. */
            assert_ok(mgpt_language_model_merge_lora(opened[i]));
            assert_near(logit_distance(opened[i], tuned[i]), 0, 1e-4);
            mgpt_language_model_destroy(opened[i]);
            mgpt_language_model_destroy(tuned[i]);
        }
        mgpt_language_model_destroy(base);
    }
}

static void what_is_not_plain_lora_for_this_base_is_named(void **state) {
    const struct {
        const char *file, *old, *replacement;
        mgpt_status status;
        const char *cause;
    } cases[] = {
        {CONFIG, "\"LORA\"", "\"IA3\"", MGPT_ERROR_UNSUPPORTED, "IA3"},
        {CONFIG, "{", "{\"use_dora\": true,", MGPT_ERROR_UNSUPPORTED, "use_dora"},
        {CONFIG, "{", "{\"init_lora_weights\": \"pissa\",", MGPT_ERROR_UNSUPPORTED, "pissa"},
        {CONFIG, "lora_alpha", "alpha", MGPT_ERROR_FORMAT, "\"lora_alpha\" is absent"},
        {WEIGHTS, "q_proj.lora_B", "q_proj.lora_C", MGPT_ERROR_FORMAT, "q_proj.lora_A"},
        {WEIGHTS, "[2,32]", "[4,16]", MGPT_ERROR_FORMAT, "not a pair"},
        {WEIGHTS, "{", "{\"lm_head.weight\":{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[0,0]},",
         MGPT_ERROR_UNSUPPORTED, "lm_head.weight"},
    };
    mgpt_gpt_options gpt = tiny_options(MGPT_LLAMA);
    mgpt_language_model *base = tiny_language_model(*state, gpt), *model = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_language_model_destroy(tune(*state, base, 2, "adapter"));
        replace_in(cases[i].file, cases[i].old, cases[i].replacement);
        assert_fails(mgpt_language_model_open_adapter(base, "adapter", &model), cases[i].status, cases[i].cause);
    }
    assert_fails(mgpt_export_adapter(base, "none", NULL), MGPT_ERROR_UNSUPPORTED, "no adapter");
    assert_fails(mgpt_language_model_open(*state, "adapter", NULL, &model), MGPT_ERROR_FORMAT, "is an adapter");

    mgpt_language_model_destroy(tune(*state, base, 2, "adapter"));
    gpt.hidden = 40;
    mgpt_language_model *other = tiny_language_model(*state, gpt);
    assert_fails(mgpt_language_model_open_adapter(other, "adapter", &model), MGPT_ERROR_FORMAT, "another model");
    mgpt_language_model_destroy(other);
    mgpt_language_model_destroy(base);
}

static mgpt_status open_and_export(mgpt_context *context, void *user) {
    (void)user;
    mgpt_language_model *base = NULL, *model = NULL;
    mgpt_status status = mgpt_language_model_load(context, "base", NULL, &base);
    if (status == MGPT_OK) status = mgpt_language_model_open_adapter(base, "adapter", &model);
    if (status == MGPT_OK) status = mgpt_export_adapter(model, "again", NULL);
    mgpt_language_model_destroy(model);
    mgpt_language_model_destroy(base);
    return status;
}

static void any_allocation_may_fail(void **state) {
    mgpt_gpt_options gpt = tiny_options(MGPT_LLAMA);
    gpt.blocks = 1;
    mgpt_language_model *base = tiny_language_model(*state, gpt);
    assert_ok(mgpt_language_model_save(base, "base", NULL));
    mgpt_language_model_destroy(tune(*state, base, 2, "adapter"));
    mgpt_language_model_destroy(base);
    assert_true(fail_each_allocation(NULL, open_and_export, NULL) > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(several_adapters_share_one_base),
        scratch_test(what_is_not_plain_lora_for_this_base_is_named),
        scratch_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
