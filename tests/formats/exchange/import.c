/* Folders as people have them: each gives the model, or a message that names the cause. peers.py checks the numbers
 * against transformers. */
#include "formats/exchange/language_models.h"
#include "support/allocator.h"

#include <stdio.h>
#include <stdlib.h>

static const char CONFIG[] = "model/config.json", WEIGHTS[] = "model/model.safetensors",
                  INDEX[] = "model/model.safetensors.index.json";

static mgpt_status try_import(mgpt_context *context, void *user) {
    (void)user;
    mgpt_language_model *model = NULL;
    const mgpt_status status = mgpt_language_model_open(context, "model/", NULL, &model);
    mgpt_language_model_destroy(model);
    return status;
}

static void assert_is_tiny(mgpt_context *context, mgpt_architecture architecture) {
    mgpt_language_model *expected = tiny_language_model(context, tiny_options(architecture)), *model = NULL;
    assert_ok(mgpt_import_hugging_face(context, "model", &model));
    assert_near(logit_distance(model, expected), 0, 1e-5);
    mgpt_language_model_destroy(model);
    mgpt_language_model_destroy(expected);
}

/* `setting` replaces the one that starts with `old`, whose value goes to a name that nothing reads. */
static void change_setting(const char *old, const char *setting) {
    char replacement[256];
    snprintf(replacement, sizeof replacement, "%s%s, \"_old\"%s", old ? "" : "{", setting, old ? "" : ": 0,");
    replace_in(CONFIG, old ? old : "{", replacement);
}

static void settings_that_are_not_implemented_are_named(void **state) {
    const struct {
        mgpt_architecture architecture;
        const char *old, *setting, *cause;
    } cases[] = {
        {MGPT_GPT2, "\"model_type\"", "\"model_type\": \"mamba\"", "\"model_type\" is \"mamba\""},
        {MGPT_GPT2, "\"architectures\"", "\"architectures\": [\"GPT2ForTokenClassification\"]", "architectures"},
        {MGPT_GPT2, "\"activation_function\"", "\"activation_function\": \"mish\"",
         "activation_function\" is \"mish\""},
        {MGPT_GPT2, NULL, "\"scale_attn_weights\": false", "scale_attn_weights\" is false"},
        {MGPT_GPT2, NULL, "\"scale_attn_by_inverse_layer_idx\": true", "scale_attn_by_inverse_layer_idx"},
        {MGPT_GPT2, NULL, "\"add_cross_attention\": true", "add_cross_attention"},
        {MGPT_GPT2, NULL, "\"pruned_heads\": {\"0\": [1]}", "pruned_heads"},
        {MGPT_GPT2, NULL, "\"rope_theta\": 500", "rope_theta"},
        {MGPT_LLAMA, "\"hidden_act\"", "\"hidden_act\": \"relu\"", "hidden_act"},
        {MGPT_LLAMA, NULL, "\"rope_scaling\": {\"rope_type\": \"llama3\", \"factor\": 8}", "rope_scaling"},
        {MGPT_LLAMA, NULL, "\"rope_parameters\": {\"rope_type\": \"yarn\"}", "rope_parameters"},
        {MGPT_LLAMA, NULL, "\"attention_bias\": true", "attention_bias"},
        {MGPT_LLAMA, NULL, "\"mlp_bias\": true", "mlp_bias"},
        {MGPT_LLAMA, NULL, "\"sliding_window\": 4", "config.json: \"sliding_window\" is 4"},
        {MGPT_LLAMA, NULL, "\"quantization_config\": {\"bits\": 4}", "quantization_config"},
        {MGPT_LLAMA, NULL, "\"auto_map\": {\"AutoModel\": \"own.Model\"}", "auto_map"},
        {MGPT_LLAMA, NULL, "\"partial_rotary_factor\": 0.5", "partial_rotary_factor"},
        {MGPT_LLAMA, NULL, "\"is_causal\": false", "is_causal"},
        {MGPT_QWEN2, NULL, "\"use_sliding_window\": true", "use_sliding_window"},
        {MGPT_QWEN3, NULL, "\"layer_types\": [\"full_attention\", \"sliding_attention\"]", "layer_types"},
        {MGPT_GEMMA3, NULL, "\"final_logit_softcapping\": 30.0", "final_logit_softcapping"},
        {MGPT_GEMMA3, "\"layer_types\"", "\"layer_types\": [\"full_attention\", \"sliding_attention\"]", "layer_types"},
        {MGPT_BERT, NULL, "\"position_embedding_type\": \"relative_key\"", "position_embedding_type"},
        {MGPT_BERT, NULL, "\"is_decoder\": true", "is_decoder"},
        {MGPT_LLAMA, "\"num_hidden_layers\"", "\"num_hidden_layers\": 1", "model.layers.1."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        export_tiny(*state, cases[i].architecture);
        change_setting(cases[i].old, cases[i].setting);
        assert_fails(try_import(*state, NULL), MGPT_ERROR_UNSUPPORTED, cases[i].cause);
    }
}

static void every_refusal_is_in_one_message(void **state) {
    export_tiny(*state, MGPT_LLAMA);
    change_setting("\"hidden_act\"",
                   "\"hidden_act\": \"relu\", \"mlp_bias\": true, \"rope_scaling\": {\"type\": \"yarn\"}");
    const char *const causes[] = {"hidden_act", "mlp_bias", "rope_scaling"};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        assert_fails(try_import(*state, NULL), MGPT_ERROR_UNSUPPORTED, causes[i]);
}

static void notes_that_other_tools_leave_change_nothing(void **state) {
    export_tiny(*state, MGPT_GPT2);
    change_setting(NULL, "\"n_special\": 0, \"predict_special_tokens\": true, \"loss_type\": \"ForCausalLM\"");
    replace_in(CONFIG, "\"eos_token_id\"", "\"eos_token_id\": 50256, \"attn_implementation\": \"sdpa\", \"run\"");
    replace_in("model/tokenizer_config.json", "length\": 8", "length\": 1000000000000000019884624838656");
    replace_in("model/generation_config.json", "\"eos_token_id\"", "\"eos_token_id\": 50256, \"_old\"");
    assert_is_tiny(*state, MGPT_GPT2);
}

static void assert_end_tokens(mgpt_context *context, const char *path, const int32_t *ids, size_t count) {
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_language_model_open(context, path, NULL, &model));
    const mgpt_tokenizer *tokenizer = mgpt_language_model_get_info(model).tokenizer;
    mgpt_tokenizer_info info;
    mgpt_tokenizer_get_info(tokenizer, &info);
    assert_int_equal(info.end_token_count, count);
    for (size_t i = 0; i < count; i++) assert_true(mgpt_tokenizer_is_end(tokenizer, ids[i]));
    assert_string_equal(info.chat_template, "{{ messages[0].content }}\n!");
    assert_ok(mgpt_language_model_save(model, "saved.safetensors", NULL));
    assert_ok(mgpt_export_hugging_face(model, "exported", NULL));
    mgpt_language_model_destroy(model);
}

static void the_template_and_all_end_tokens_survive_saving_and_exporting(void **state) {
    export_tiny(*state, MGPT_LLAMA);
    change_setting("\"eos_token_id\"", "\"eos_token_id\": [7, 8]");
    write_text("model/generation_config.json", "{\"eos_token_id\": [8, 9]}");
    write_text("model/chat_template.jinja", "{{ messages[0].content }}\r\n!");
    const int32_t ids[] = {7, 8, 9, 259}; /* The last is the tokenizer's own. */
    assert_end_tokens(*state, "model", ids, COUNT_OF(ids));
    assert_end_tokens(*state, "saved.safetensors", ids, COUNT_OF(ids));
    assert_end_tokens(*state, "exported", ids, COUNT_OF(ids));
}

static void an_encoder_keeps_its_pooling_and_does_not_generate(void **state) {
    export_tiny(*state, MGPT_BERT);
    assert_true(create_folder("model/pool"));
    write_text(
        "model/modules.json",
        "[{\"type\": \"m.Transformer\"}, {\"type\": \"m.Pooling\", \"path\": \"pool\"}, {\"type\": \"m.Normalize\"}]");
    write_text("model/sentence_bert_config.json", "{\"max_seq_length\": 6, \"do_lower_case\": false}");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "has no pool/config.json");
    write_text("model/pool/config.json", "{\"pooling_mode_mean_tokens\": false, \"pooling_mode_cls_token\": true}");
    mgpt_language_model *model = NULL, *loaded = NULL;
    assert_ok(mgpt_import_hugging_face(*state, "model", &model));
    assert_ok(mgpt_language_model_save(model, "saved.safetensors", NULL));
    assert_ok(mgpt_language_model_load(*state, "saved.safetensors", NULL, &loaded));
    const mgpt_sentence_options sentence = mgpt_language_model_get_info(loaded).description.sentence;
    assert_true(sentence.pooling == MGPT_POOL_FIRST && sentence.normalize && sentence.max_tokens == 6);
    assert_near(logit_distance(model, loaded), 0, 0);

    mgpt_generation *text = NULL;
    assert_fails(mgpt_generate(loaded, NULL, &text), MGPT_ERROR_ARGUMENT, "encoder");
    const mgpt_source source = {.text = "the cat and the hat and the bat and the cat and the hat", .size = 55};
    assert_fails(mgpt_train(*state, &(mgpt_training_options){.sources = &source, .from = loaded}, NULL, NULL),
                 MGPT_ERROR_ARGUMENT, "encoder");
    assert_fails(mgpt_export_hugging_face(loaded, "exported", NULL), MGPT_ERROR_UNSUPPORTED, "pooling");
    mgpt_language_model_destroy(loaded);
    mgpt_language_model_destroy(model);

    replace_in("model/pool/config.json", "mean_tokens\": false", "max_tokens\": true");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_UNSUPPORTED, "pooling_mode_max_tokens");
    replace_in("model/modules.json", "m.Transformer", "m.Dense");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_UNSUPPORTED, "m.Dense");
}

static void wrong_settings_are_refused_before_anything_large_is_allocated(void **state) {
    const char *const cases[][3] = {
        {"\"model_type\"", "\"model_type\": null", "\"model_type\" is missing"},
        {"\"n_embd\"", "\"n_embd\": \"32\"", "\"n_embd\" is \"32\""},
        {"\"n_embd\"", "\"n_embd\": 0", "\"n_embd\" is 0"},
        {"\"n_embd\"", "\"n_embd\": 1e99", "n_embd"},
        {"\"vocab_size\"", "\"vocab_size\": 1000000000",
         "is 270 x 32 in F32, but config.json makes it 1000000000 x 32"},
        {"\"n_head\"", "\"n_head\": 5", "heads"},
        {"\"n_layer\"", "\"n_layer\": 3", "no tensor transformer.h.2.ln_1.weight"},
        {"\"n_layer\"", "\"n_layer\": 1000000000", "config.json"},
        {"\"layer_norm_epsilon\"", "\"layer_norm_epsilon\": -1", "layer_norm_epsilon"},
        {"\"tie_word_embeddings\"", "\"tie_word_embeddings\": 1", "tie_word_embeddings"},
        {"\"tie_word_embeddings\"", "\"tie_word_embeddings\": false", "no tensor lm_head.weight"},
        {"\"eos_token_id\"", "\"eos_token_id\": -1", "eos_token_id"},
        {NULL, "\"n_embd\": 32", "duplicate"},
        {NULL, "n_embd: 32", "config.json is not valid JSON at line 1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        export_tiny(*state, MGPT_GPT2);
        change_setting(cases[i][0], cases[i][1]);
        assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, cases[i][2]);
    }
    mgpt_context_info info;
    mgpt_context_get_info(*state, &info);
    assert_true(info.memory_peak < 64 << 20);
}

static void harmless_differences_give_the_same_model(void **state) {
    export_tiny(*state, MGPT_LLAMA);
    change_setting("\"rope_theta\"", "\"rope_parameters\": {\"rope_type\": \"default\", \"rope_theta\": 10000}");
    replace_in(CONFIG, "{",
               "\xEF\xBB\xBF{\r\n\"sliding_window\": null, \"pruned_heads\": {}, \"mlp_bias\": false,\r\n");
    replace_in("model/tokenizer.json", "{", "\xEF\xBB\xBF{");
    replace_in(WEIGHTS, "model.norm.weight", "norm.weight");
    replace_in(WEIGHTS, "model.embed_tokens.weight", "lm_head.weight");
    replace_in(WEIGHTS, "{",
               "{\"layers.0.rotary_emb.inv_freq\":{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[0,0]},");
    assert_is_tiny(*state, MGPT_LLAMA);
}

static void a_head_that_is_said_to_be_tied_must_be(void **state) {
    mgpt_gpt_options gpt = tiny_options(MGPT_LLAMA);
    gpt.head = MGPT_HEAD_OWN;
    mgpt_language_model *model = tiny_language_model(*state, gpt);
    assert_ok(mgpt_export_hugging_face(model, "model", NULL));
    mgpt_language_model_destroy(model);
    change_setting("\"tie_word_embeddings\"", "\"tie_word_embeddings\": true");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "lm_head.weight differs");
}

static void missing_and_foreign_files_are_named(void **state) {
    static const char POINTER[] = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 548105171\n";
    mgpt_language_model *model = NULL;
    assert_fails(mgpt_import_hugging_face(*state, "model", &model), MGPT_ERROR_IO, "model is not a folder");
    assert_true(create_folder("model"));
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "has no config.json");
    write_text(CONFIG, "[]");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "not a JSON object");

    export_tiny(*state, MGPT_GPT2);
    assert_fails(mgpt_language_model_open(*state, WEIGHTS, NULL, &model), MGPT_ERROR_FORMAT, "give its folder");
    write_text("model/tokenizer.json", POINTER);
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "model/tokenizer.json is a Git LFS pointer");
    remove("model/tokenizer.json");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "has no tokenizer.json");
    export_tiny(*state, MGPT_GPT2);
    replace_in(WEIGHTS, "F32", "I32");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_UNSUPPORTED, "transformer.wte.weight holds I32");
    const contents weights = read_contents(WEIGHTS);
    write_contents(WEIGHTS, weights.data, weights.size - 1);
    free(weights.data);
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "model.safetensors is truncated");
    write_text(WEIGHTS, POINTER);
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "model/model.safetensors is a Git LFS pointer");
    assert_int_equal(rename(WEIGHTS, "model/pytorch_model.bin"), 0);
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "pickle");
}

static void shards_are_found_through_their_index(void **state) {
    export_tiny(*state, MGPT_GPT2);
    assert_int_equal(rename(WEIGHTS, "model/b.safetensors"), 0);
    write_safetensors("model/a.safetensors",
                      "{\"h.0.attn.bias\":{\"dtype\":\"BOOL\",\"shape\":[1,1,2,2],\"data_offsets\":[0,4]}}", NULL, 4);
    write_text(INDEX,
               "{\"weight_map\": {\"x\": \"a.safetensors\", \"y\": \"b.safetensors\", \"z\": \"a.safetensors\"}}");
    assert_is_tiny(*state, MGPT_GPT2);
    assert_true(fail_each_allocation(NULL, try_import, NULL) > 20);

    write_text(INDEX, "{\"weight_map\": {\"x\": \"b.safetensors\", \"y\": \"a.safetensors\"}}");
    replace_in("model/a.safetensors", "h.0.attn.bias", "transformer.ln_f.bias");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "transformer.ln_f.bias in two shards");
    remove("model/a.safetensors");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_IO, "model/a.safetensors");
    replace_in(INDEX, "a.safetensors", "../model/b.safetensors");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "no file of that folder");
    replace_in(INDEX, "../model/", "..\\\\model\\\\"); /* Windows would follow this out of the folder. */
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "no file of that folder");
    write_text(INDEX, "{}");
    assert_fails(try_import(*state, NULL), MGPT_ERROR_FORMAT, "weight_map");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(settings_that_are_not_implemented_are_named),
        scratch_test(every_refusal_is_in_one_message),
        scratch_test(notes_that_other_tools_leave_change_nothing),
        scratch_test(the_template_and_all_end_tokens_survive_saving_and_exporting),
        scratch_test(an_encoder_keeps_its_pooling_and_does_not_generate),
        scratch_test(wrong_settings_are_refused_before_anything_large_is_allocated),
        scratch_test(harmless_differences_give_the_same_model),
        scratch_test(a_head_that_is_said_to_be_tied_must_be),
        scratch_test(missing_and_foreign_files_are_named),
        scratch_test(shards_are_found_through_their_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
