/* What exports, what does not, and what a failure leaves. peers.py gives the results to transformers and llama.cpp. */
#include "formats/exchange/language_models.h"
#include "support/allocator.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const mgpt_export_options QUANTIZE = {.quantize = true};

static void an_exported_folder_gives_the_same_logits(void **state) {
    mgpt_gpt_options cases[] = {tiny_options(MGPT_GPT2),  tiny_options(MGPT_GPT2),   tiny_options(MGPT_GPT2),
                                tiny_options(MGPT_LLAMA), tiny_options(MGPT_LLAMA),  tiny_options(MGPT_QWEN2),
                                tiny_options(MGPT_QWEN3), tiny_options(MGPT_GEMMA3), tiny_options(MGPT_BERT)};
    cases[1].no_bias = true;
    cases[1].activation = MGPT_RELU;
    cases[1].norm_epsilon = cases[3].norm_epsilon = 0.01;
    cases[2].lora = cases[4].lora = (mgpt_lora_options){.rank = 3, .scale = 0.7};
    cases[2].head = cases[3].head = MGPT_HEAD_OWN;
    cases[3].kv_heads = 1;
    cases[3].head_size = 6;
    cases[3].rotary_base = 77;
    cases[4].rope_scaling = (mgpt_rope_scaling){8, 1, 4, 16};
    cases[5].kv_heads = cases[7].kv_heads = 1;
    cases[7].window = cases[7].full_every = 2;
    cases[7].query_scalar = 3;
    cases[7].window_rotary_base = 9;
    cases[7].rope_scaling.factor = 2;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_language_model *model = tiny_language_model(*state, cases[i]), *back = NULL;
        assert_ok(mgpt_export_hugging_face(model, "model", NULL));
        assert_ok(mgpt_language_model_open(*state, "model", NULL, &back));
        assert_near(logit_distance(model, back), 0, 1e-4);
        assert_int_equal(mgpt_language_model_get_info(back).end_token, mgpt_language_model_get_info(model).end_token);
        mgpt_language_model_destroy(back);
        mgpt_language_model_destroy(model);
    }
}

/* Where `text` ends in a GGUF file, which spells a name's length just before it. */
static const char *after_name(contents file, const char *text) {
    const uint64_t length = strlen(text);
    for (const char *at = file.data; at + 8 + length <= file.data + file.size; at++)
        if (memcmp(at, &length, 8) == 0 && memcmp(at + 8, text, length) == 0) return at + 8 + length;
    fail_test("the file lacks %s", text);
}

/* A tensor's description is its rank, its sizes, its type, and where it starts among the data. */
static const char *find_matrix(contents file, const char *name, uint32_t type) {
    const char *description = after_name(file, name);
    const size_t header = (size_t)(after_name(file, "output_norm.weight") - file.data) + 4 + 8 + 4 + 8;
    uint64_t offset;
    memcpy(&offset, description + 24, sizeof offset);
    assert_memory_equal(description + 20, &type, sizeof type);
    return file.data + (header + 31) / 32 * 32 + offset;
}

/* llama.cpp aborts at a position that the table lacks, and goes past a short stated context. */
static void gguf_has_every_position_that_llama_cpp_takes_by_default(void **state) {
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_GPT2));
    assert_ok(mgpt_export_gguf(model, "model.gguf", NULL));
    const contents file = read_contents("model.gguf");
    assert_memory_equal(after_name(file, "gpt2.context_length") + 4, &(uint32_t){1024}, sizeof(uint32_t));
    assert_memory_equal(after_name(file, "position_embd.weight") + 12, &(uint64_t){1024}, sizeof(uint64_t));
    free(file.data);
    mgpt_language_model_destroy(model);
}

static void gguf_has_rotary_pairs_side_by_side(void **state) {
    enum { WIDTH = 32, F32 = 0, Q4_0 = 2, Q8_0 = 8 };
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_LLAMA));
    const mgpt_model *network = mgpt_language_model_get_info(model).network;
    float qkv[3 * WIDTH][WIDTH], row[WIDTH];
    assert_ok(mgpt_model_read(network, mgpt_model_find(network, "block1.attention.qkv.weight"), MGPT_F32, qkv));
    assert_ok(mgpt_export_gguf(model, "exact.gguf", NULL));
    assert_ok(mgpt_export_gguf(model, "small.gguf", &QUANTIZE));
    const contents exact = read_contents("exact.gguf"), small = read_contents("small.gguf");
    assert_memory_equal(exact.data, "GGUF\3\0\0\0\24\0\0\0\0\0\0\0", 16);

    /* Their row 19 is the second of pair 1 of the second head of 16: our row 16 + 8 + 1. */
    assert_memory_equal(find_matrix(exact, "blk.1.attn_k.weight", F32) + 19 * sizeof row, qkv[WIDTH + 25], sizeof row);
    assert_memory_equal(find_matrix(exact, "blk.1.attn_v.weight", F32) + 19 * sizeof row, qkv[2 * WIDTH + 19],
                        sizeof row);
    assert_ok(mgpt_convert(MGPT_Q8_0, find_matrix(small, "blk.1.attn_q.weight", Q8_0) + 19 * 34, MGPT_F32, row, WIDTH));
    for (size_t i = 0; i < WIDTH; i++) assert_near(row[i], qkv[25][i], 0.5 / 200);
    find_matrix(small, "blk.1.ffn_down.weight", F32); /* Its rows of 24 make no whole block. */
    after_name(small, "[PAD269]");
    assert_ok(mgpt_export_gguf(model, "smaller.gguf", &(mgpt_export_options){.quantize = true, .bits = 4}));
    const contents smaller = read_contents("smaller.gguf");
    find_matrix(smaller, "blk.1.attn_q.weight", Q4_0);
    find_matrix(smaller, "token_embd.weight", Q8_0);
    free(smaller.data);
    free(exact.data);
    free(small.data);
    mgpt_language_model_destroy(model);
}

static void a_refusal_says_what_does_export(void **state) {
    struct {
        mgpt_description description;
        mgpt_tokenizer_kind tokens;
        const char *cause;
    } cases[] = {{{.gpt = tiny_options(MGPT_MODERN)}, MGPT_TOKENIZER_BPE, "modern architecture"},
                 {{.gpt = tiny_options(MGPT_LLAMA)}, MGPT_TOKENIZER_CHAR, "--arch llama --tokenizer bpe"},
                 {{.kind = MGPT_MLP, .mlp.vocabulary = VOCABULARY}, MGPT_TOKENIZER_BPE, "mlp model"},
                 {{.gpt = tiny_options(MGPT_GPT2)}, MGPT_TOKENIZER_BPE, "kv_heads"},
                 {{.gpt = tiny_options(MGPT_LLAMA)}, MGPT_TOKENIZER_BPE, "no activation relu"},
                 {{.gpt = tiny_options(MGPT_LLAMA)}, MGPT_TOKENIZER_BPE, "no qk_norm on"}};
    cases[5].description.gpt.qk_norm = MGPT_ON;
    cases[3].description.gpt.kv_heads = 1;
    cases[4].description.gpt.activation = MGPT_RELU;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_language_model *model = NULL;
        assert_ok(make_language_model(*state, &cases[i].description, cases[i].tokens, &model));
        assert_fails(mgpt_export_hugging_face(model, "model", NULL), MGPT_ERROR_UNSUPPORTED, cases[i].cause);
        assert_fails(mgpt_export_gguf(model, "model.gguf", NULL), MGPT_ERROR_UNSUPPORTED, cases[i].cause);
        mgpt_language_model_destroy(model);
    }
    mgpt_gpt_options gpt = tiny_options(MGPT_GPT2);
    gpt.activation = MGPT_RELU;
    mgpt_language_model *model = tiny_language_model(*state, gpt);
    assert_fails(mgpt_export_gguf(model, "model.gguf", NULL), MGPT_ERROR_UNSUPPORTED, "only gelu");
    assert_fails(mgpt_export_hugging_face(model, "model", &QUANTIZE), MGPT_ERROR_ARGUMENT, "Q8_0");
    assert_fails(mgpt_export_hugging_face(model, "absent/model", NULL), MGPT_ERROR_IO, "cannot make the folder");
    mgpt_language_model_destroy(model);
    assert_int_equal(count_files("."), 0);
}

static void a_description_that_is_not_the_networks_is_refused(void **state) {
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_GPT2));
    assert_ok(mgpt_language_model_save(model, "model.safetensors", NULL));
    mgpt_language_model_destroy(model);
    replace_in("model.safetensors", "gpt.hidden\":\"24", "gpt.hidden\":\"12");
    assert_ok(
        mgpt_language_model_open(*state, "model.safetensors", &(mgpt_load_options){.skip_checksum = true}, &model));
    assert_fails(mgpt_export_gguf(model, "model.gguf", NULL), MGPT_ERROR_ARGUMENT, "block0.feed_forward.up.weight");
    mgpt_language_model_destroy(model);
}

static void a_model_with_a_nan_neither_saves_nor_exports(void **state) {
    mgpt_gpt_options gpt = tiny_options(MGPT_LLAMA);
    gpt.lora.rank = 1;
    const char *const names[] = {"norm.gain", "block1.attention.output.lora_up"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        mgpt_language_model *model = tiny_language_model(*state, gpt);
        mgpt_model *network = (mgpt_model *)mgpt_language_model_get_info(model).network;
        const float values[32] = {[31] = i ? INFINITY : NAN};
        assert_ok(mgpt_model_write(network, mgpt_model_find(network, names[i]), MGPT_F32, values));
        const char *cause = i ? "block1.attention.output" : names[i];
        assert_fails(mgpt_language_model_save(model, "saved", NULL), MGPT_ERROR_NUMERIC, cause);
        assert_fails(mgpt_model_save(network, "saved", &(mgpt_save_options){.quantize = true}), MGPT_ERROR_NUMERIC,
                     cause);
        assert_fails(mgpt_export_gguf(model, "saved", &QUANTIZE), MGPT_ERROR_NUMERIC, cause);
        assert_fails(mgpt_export_hugging_face(model, "saved", NULL), MGPT_ERROR_NUMERIC, cause);
        if (i) assert_fails(mgpt_export_adapter(model, "saved", NULL), MGPT_ERROR_NUMERIC, cause);
        mgpt_language_model_destroy(model);
    }
    assert_int_equal(count_files("."), 0);
}

static void a_full_disk_replaces_no_file(void **state) {
    export_tiny(*state, MGPT_LLAMA);
    write_text("model.gguf", "old");
    const contents config = read_contents("model/config.json");
    mgpt_language_model *model = tiny_language_model(*state, tiny_options(MGPT_GPT2));
    for (size_t room = 10; room < 80000; room = 3 * room / 2) {
        limit_file_size(room);
        const mgpt_status statuses[] = {mgpt_export_hugging_face(model, "model", NULL),
                                        mgpt_export_hugging_face(model, "new", NULL),
                                        mgpt_export_gguf(model, "model.gguf", NULL)};
        limit_file_size(SIZE_MAX);
        for (size_t i = 0; i < COUNT_OF(statuses); i++) assert_fails(statuses[i], MGPT_ERROR_IO, "cannot write");
    }
    assert_holds("model/config.json", config.data);
    assert_holds("model.gguf", "old");
    assert_int_equal(count_files(".") + count_files("model"), 2 + 5);
    free(config.data);
    mgpt_language_model_destroy(model);
}

static mgpt_status export_both(mgpt_context *context, void *user) {
    (void)user;
    mgpt_language_model *model = NULL;
    MGPT_TRY(mgpt_language_model_open(context, "model.safetensors", NULL, &model));
    mgpt_status status = mgpt_export_gguf(model, "model.gguf", &QUANTIZE);
    if (status == MGPT_OK) status = mgpt_export_hugging_face(model, "model", NULL);
    mgpt_language_model_destroy(model);
    return status;
}

static void save_adapted(mgpt_context *context) {
    mgpt_gpt_options gpt = tiny_options(MGPT_GPT2);
    gpt.blocks = 1;
    gpt.norm_epsilon = 0.125;
    gpt.lora = (mgpt_lora_options){.rank = 2, .scale = 0.5};
    mgpt_language_model *model = tiny_language_model(context, gpt);
    assert_ok(mgpt_language_model_save(model, "model.safetensors", NULL));
    mgpt_language_model_destroy(model);
}

static void any_allocation_may_fail(void **state) {
    save_adapted(*state);
    assert_true(fail_each_allocation(NULL, export_both, NULL) > 20);
}

static void a_decimal_comma_changes_no_file(void **state) {
    save_adapted(*state);
    assert_ok(export_both(*state, NULL));
    assert_int_equal(rename("model", "plain") | rename("model.gguf", "plain.gguf"), 0);
    assert_int_equal(rename("model.safetensors", "plain.safetensors"), 0);
    use_a_decimal_comma();
    mgpt_language_model *model = NULL;
    save_adapted(*state);
    assert_ok(export_both(*state, NULL));
    assert_ok(mgpt_import_hugging_face(*state, "model", &model));
    setlocale(LC_NUMERIC, "C");
    assert_near(mgpt_language_model_get_info(model).description.gpt.norm_epsilon, 0.125, 0);
    assert_true(same_contents("model.safetensors", "plain.safetensors") && same_contents("model.gguf", "plain.gguf"));
    assert_true(same_contents("model/config.json", "plain/config.json"));
    mgpt_language_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_exported_folder_gives_the_same_logits),
        scratch_test(gguf_has_every_position_that_llama_cpp_takes_by_default),
        scratch_test(gguf_has_rotary_pairs_side_by_side),
        scratch_test(a_refusal_says_what_does_export),
        scratch_test(a_description_that_is_not_the_networks_is_refused),
        scratch_test(a_model_with_a_nan_neither_saves_nor_exports),
        scratch_test(a_full_disk_replaces_no_file),
        scratch_test(any_allocation_may_fail),
        scratch_test(a_decimal_comma_changes_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
