/* Which files an export may replace or remove, and that a loaded model does not depend on its files. */
#include "formats/exchange/language_models.h"
#include "support/allocator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    const char *const earlier[] = {
        "m/model-00001-of-00002.safetensors", "m/model.safetensors.index.json", "m/generation_config.json",
        "m/special_tokens_map.json",          "m/chat_template.jinja",          "m/modules.json"};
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

/* An allocator that cuts a file short in place, as cp does, at one of its calls. */
typedef struct saboteur {
    const char *path;
    size_t calls, fatal_call;
    mgpt_allocator heap;
} saboteur;

static void *allocate_and_cut(void *user, size_t size) {
    saboteur *self = user;
    FILE *file = ++self->calls == self->fatal_call ? fopen(self->path, "wb") : NULL;
    if (file) fclose(file);
    return self->heap.allocate(self->heap.user, size);
}

static void release(void *user, void *memory, size_t size) {
    const saboteur *self = user;
    self->heap.release(self->heap.user, memory, size);
}

/* A model that loads all the same must be the original. */
static mgpt_status load_under(saboteur *cutter, const char *path, const mgpt_language_model *original) {
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    const mgpt_context_options options = {
        .threads = 1, .allocator = {.allocate = allocate_and_cut, .release = release, .user = cutter}};
    cutter->calls = 0;
    assert_ok(mgpt_context_create(&options, &context));
    const mgpt_status status = mgpt_language_model_open(context, path, NULL, &model);
    const size_t calls = cutter->calls;
    if (status == MGPT_OK) assert_near(logit_distance(model, original), 0, 1e-3);
    cutter->calls = calls;
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status;
}

static void a_file_that_is_cut_short_during_its_load_gives_a_status(void **state) {
    skip_unless_mapped_files_can_change();
    mgpt_language_model *original = large_model(*state);
    const char *const paths[][2] = {{"live.safetensors", "live.safetensors"}, {"live", "live/model.safetensors"}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        test_heap heap = {0};
        saboteur cutter = {.path = paths[i][1], .heap = test_allocator(&heap)};
        const contents whole = read_contents(cutter.path);
        assert_ok(load_under(&cutter, paths[i][0], original));
        const size_t calls = cutter.calls;
        size_t noticed = 0;
        for (cutter.fatal_call = calls; cutter.fatal_call > calls / 10; cutter.fatal_call -= calls / 10) {
            const mgpt_status status = load_under(&cutter, paths[i][0], original);
            assert_true(status == MGPT_OK || status == MGPT_ERROR_IO || status == MGPT_ERROR_FORMAT);
            noticed += status == MGPT_ERROR_IO && strstr(mgpt_last_error(), "overwritten");
            write_contents(cutter.path, whole.data, whole.size);
        }
        assert_true(noticed > 0);
        free(whole.data);
    }
    mgpt_language_model_destroy(original);
}

static void an_open_file_never_gives_the_weights_of_another(void **state) {
    skip_unless_mapped_files_can_change();
    mgpt_language_model *model = large_model(*state);
    mgpt_language_model_destroy(model);
    mgpt_file *file = NULL;
    mgpt_bytes tokenizer;
    const contents other = read_contents("live.safetensors");
    other.data[other.size / 2] ^= 1;
    assert_ok(mgpt_file_open(*state, "live.safetensors", NULL, &file));
    assert_ok(mgpt_file_export(file, "copy", NULL));
    assert_ok(mgpt_language_model_load(*state, "copy", NULL, &model));
    mgpt_language_model_destroy(model);

    write_text("live.safetensors", "");
    assert_ok(mgpt_file_get_bytes(file, "tokenizer", &tokenizer));
    assert_int_equal(*(const char *)tokenizer.data, '{');
    write_contents("live.safetensors", other.data, other.size);
    assert_fails(mgpt_language_model_load_file(file, &model), MGPT_ERROR_IO, "overwritten");
    assert_fails(mgpt_file_export(file, "copy", NULL), MGPT_ERROR_IO, "overwritten");
    mgpt_file_destroy(file);
    free(other.data);
}

static size_t memory_peak(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info.memory_peak;
}

static void exports_merge_adapters_one_weight_at_a_time(void **state) {
    mgpt_gpt_options gpt = tiny_options(MGPT_LLAMA);
    gpt.width = 128;
    gpt.blocks = 24;
    gpt.lora.rank = 2;
    mgpt_language_model *model = tiny_language_model(*state, gpt);
    const size_t loaded = memory_used(*state);
    const mgpt_save_options in_8_bits = {.quantize = true};
    assert_ok(mgpt_language_model_save_merged(model, "streamed", &in_8_bits));
    assert_ok(mgpt_export_gguf(model, "streamed.gguf", &(mgpt_export_options){.quantize = true}));
    assert_true(memory_peak(*state) - loaded < loaded * 6 / 10);

    assert_ok(mgpt_language_model_merge_lora(model));
    assert_ok(mgpt_language_model_save(model, "whole", &in_8_bits));
    assert_ok(mgpt_export_gguf(model, "whole.gguf", &(mgpt_export_options){.quantize = true}));
    assert_true(same_contents("streamed", "whole") && same_contents("streamed.gguf", "whole.gguf"));
    mgpt_language_model_destroy(model);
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
        mgpt_language_model *again = NULL;
        assert_ok(mgpt_language_model_save(saved, "again", &(mgpt_save_options){.quantize = true, .bits = 8}));
        assert_ok(mgpt_language_model_open(*state, "again", NULL, &again));
        assert_int_equal(type_of(again, "block0.attention.qkv.weight"), MGPT_Q8_0);
        mgpt_language_model_destroy(again);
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
        scratch_test(a_file_that_is_cut_short_during_its_load_gives_a_status),
        scratch_test(an_open_file_never_gives_the_weights_of_another),
        scratch_test(exports_merge_adapters_one_weight_at_a_time),
        scratch_test(quantizing_while_loading_equals_loading_a_quantized_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
