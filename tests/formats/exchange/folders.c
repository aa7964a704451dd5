/* Which files an export may replace or remove, and that a loaded model does not depend on its files. */
#include "formats/exchange/language_models.h"
#include "support/locks.h"

#include <stdio.h>
#include <stdlib.h>

static const mgpt_output_rules KEEP = {0}, OVERWRITE = {.overwrite = true};

static mgpt_status export_under(const mgpt_language_model *model, const char *folder, const mgpt_output_rules *rules) {
    return mgpt_export_hugging_face(model, folder, &(mgpt_export_options){.rules = rules});
}

static void files_that_are_not_an_earlier_export_are_kept(void **state) {
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_LLAMA));
    const char *const names[] = {"model.safetensors", "tokenizer.json", "vocab.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_text(names[i], "mine");
        assert_fails(export_under(model, ".", NULL), MGPT_ERROR_IO, names[i]);
        assert_holds(names[i], "mine");
        assert_int_equal(count_files("."), 1);
        remove(names[i]);
    }
    assert_ok(export_under(model, "model", &KEEP));
    assert_fails(export_under(model, "model", &KEEP), MGPT_ERROR_IO, "config.json");
    write_text("model.gguf", "mine");
    assert_fails(mgpt_export_gguf(model, "model.gguf", &(mgpt_export_options){.rules = &KEEP}), MGPT_ERROR_IO,
                 "exists");
    mgpt_language_model_destroy(model);
}

static void an_input_is_never_replaced(void **state) {
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_LLAMA));
    const char *const inputs[] = {"model.safetensors"};
    write_text(inputs[0], "the checkpoint");
    const mgpt_output_rules rules = {.overwrite = true, .inputs = inputs, .input_count = 1};
    assert_fails(export_under(model, ".", &rules), MGPT_ERROR_ARGUMENT, "model.safetensors");
    assert_holds(inputs[0], "the checkpoint");
    assert_int_equal(count_files("."), 1);
    mgpt_language_model_destroy(model);
}

static void a_file_that_another_run_will_write_is_left_to_it(void **state) {
    skip_without_locks();
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_LLAMA));
    mgpt_claim *claim = NULL;
    assert_ok(mgpt_claim_create(*state, "model.safetensors", NULL, &claim));
    assert_fails(export_under(model, ".", &OVERWRITE), MGPT_ERROR_IO, "in use by another run");
    mgpt_claim_destroy(claim);
    assert_int_equal(count_files("."), 0);
    mgpt_language_model_destroy(model);
}

static void a_folder_keeps_how_prompts_are_read(void **state) {
    for (int flags = 0; flags < 3; flags++) {
        const mgpt_description description = {
            .gpt = tiny_options(MGPT_LLAMA), .lines = flags == 1, .pairs = flags == 2};
        mgpt_language_model *model = NULL, *back = NULL;
        assert_ok(make_language_model(*state, &description, MGPT_TOKENIZER_BPE, &model));
        assert_ok(export_under(model, "m", &OVERWRITE));
        assert_ok(mgpt_import_hugging_face(*state, "m", &back));
        assert_int_equal(mgpt_language_model_get_info(back).description.lines, description.lines);
        assert_int_equal(mgpt_language_model_get_info(back).description.pairs, description.pairs);
        mgpt_language_model_destroy(back);
        mgpt_language_model_destroy(model);
    }
}

static void nothing_of_an_earlier_model_stays_and_nothing_else_goes(void **state) {
    const char *const earlier[] = {"m/model-00001-of-00002.safetensors", "m/model.safetensors.index.json",
                                   "m/generation_config.json", "m/special_tokens_map.json", "m/chat_template.jinja"};
    const char *const others[] = {"m/README.md", "m/model-final.safetensors", "m/vocab.json.bak"};
    assert_true(create_folder("m"));
    for (size_t i = 0; i < COUNT_OF(earlier); i++) write_text(earlier[i], "{\"eos_token_id\": 5}");
    for (size_t i = 0; i < COUNT_OF(others); i++) write_text(others[i], "mine");
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_LLAMA)), *back = NULL;
    assert_ok(export_under(model, "m", &OVERWRITE));
    for (size_t i = 0; i < COUNT_OF(others); i++) assert_holds(others[i], "mine");
    assert_int_equal(count_files("m"), 5 + COUNT_OF(others));
    assert_ok(mgpt_import_hugging_face(*state, "m", &back));
    assert_false(mgpt_tokenizer_is_end(mgpt_language_model_get_info(back).tokenizer, 5));
    mgpt_language_model_destroy(back);
    mgpt_language_model_destroy(model);
}

/* Over 16 MB, from which a file is mapped, with nearly all of that in the table of positions. */
static mgpt_language_model *large_model(mgpt_context *context) {
    mgpt_gpt_options gpt = tiny_options(MGPT_GPT2);
    gpt.context = 140000;
    mgpt_language_model *model = tiny_language_model(context, gpt);
    assert_ok(mgpt_language_model_save(model, "live.safetensors", NULL));
    assert_ok(mgpt_export_hugging_face(model, "live", NULL));
    return model;
}

static size_t memory_used(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.memory_used;
}

static void a_loaded_model_survives_its_file_being_overwritten_unless_it_is_mapped(void **state) {
    mgpt_language_model *original = large_model(*state);
    const char *const paths[][2] = {{"live.safetensors", "live.safetensors"}, {"live", "live/model.safetensors"}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        mgpt_language_model *model = NULL;
        const size_t before = memory_used(*state);
        assert_ok(mgpt_language_model_open(*state, paths[i][0], &(mgpt_load_options){.map = true}, &model));
        assert_true(memory_used(*state) - before < 4 << 20);
        assert_near(logit_distance(model, original), 0, 0);
        mgpt_language_model_destroy(model);

        assert_ok(mgpt_language_model_open(*state, paths[i][0], NULL, &model));
        write_text(paths[i][1], "cut short in place, as cp does");
        assert_near(logit_distance(model, original), 0, 0);
        mgpt_language_model_destroy(model);
    }
    mgpt_language_model_destroy(original);
}

static mgpt_dtype type_of(const mgpt_language_model *model, const char *name) {
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    return mgpt_model_parameter(network, mgpt_model_find(network, name)).weight.dtype;
}

static void quantizing_while_loading_equals_loading_a_quantized_file(void **state) {
    mgpt_gpt_options gpt = tiny_options(MGPT_QWEN3);
    gpt.head = MGPT_HEAD_OWN;
    mgpt_language_model *model = tiny_language_model(*state, gpt);
    assert_ok(mgpt_language_model_save(model, "exact", NULL));
    assert_ok(mgpt_export_hugging_face(model, "folder", NULL));
    for (unsigned bits = 4; bits <= 8; bits += 4) {
        mgpt_language_model *saved = NULL;
        assert_ok(mgpt_language_model_save(model, "small", &(mgpt_save_options){.quantize = true, .bits = bits}));
        assert_ok(mgpt_language_model_open(*state, "small", NULL, &saved));
        assert_int_equal(type_of(saved, "block0.attention.qkv.weight"), bits == 4 ? MGPT_Q4_0 : MGPT_Q8_0);
        assert_true(type_of(saved, "embedding.table") == MGPT_Q8_0 && type_of(saved, "head.weight") == MGPT_Q8_0);
        for (size_t i = 0; i < 2; i++) {
            mgpt_language_model *loaded = NULL;
            const mgpt_load_options options = {.quantize = true, .bits = bits};
            assert_ok(mgpt_language_model_open(*state, i ? "folder" : "exact", &options, &loaded));
            assert_near(logit_distance(loaded, saved), 0, 0);
            mgpt_language_model_destroy(loaded);
        }
        mgpt_language_model_destroy(saved);
    }
    assert_fails(mgpt_language_model_save(model, "small", &(mgpt_save_options){.quantize = true, .bits = 5}),
                 MGPT_ERROR_ARGUMENT, "8 or 4");
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(files_that_are_not_an_earlier_export_are_kept),
        scratch_test(an_input_is_never_replaced),
        scratch_test(a_file_that_another_run_will_write_is_left_to_it),
        scratch_test(a_folder_keeps_how_prompts_are_read),
        scratch_test(nothing_of_an_earlier_model_stays_and_nothing_else_goes),
        scratch_test(a_loaded_model_survives_its_file_being_overwritten_unless_it_is_mapped),
        scratch_test(quantizing_while_loading_equals_loading_a_quantized_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
