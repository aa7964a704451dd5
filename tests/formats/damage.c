/* Damaged and foreign files are refused, with the cause. */
#include "formats/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char PATH[] = "model.safetensors";
static const mgpt_load_options UNCHECKED = {.skip_checksum = true};

static mgpt_status try_loading(mgpt_context *context, const mgpt_load_options *options) {
    mgpt_model *model = NULL;
    const mgpt_status status = mgpt_model_load(context, PATH, options, &model);
    assert_true((model != NULL) == (status == MGPT_OK));
    mgpt_model_destroy(model);
    return status;
}

/* From a block of exactly this size, so that a sanitizer sees any read past it. */
static mgpt_status try_opening(mgpt_context *context, const char *data, size_t size) {
    char *copy = memcpy(checked_calloc(size ? size : 1, 1), data, size);
    mgpt_file *file = NULL;
    const mgpt_status status = mgpt_file_open_memory(context, copy, size, NULL, &file);
    mgpt_file_destroy(file);
    free(copy);
    return status;
}

static void every_truncation_is_refused(void **state) {
    save_model(*state, 2);
    const contents file = read_contents(PATH);
    for (size_t size = 0; size < file.size; size++)
        assert_fails(try_opening(*state, file.data, size), MGPT_ERROR_FORMAT, size ? "is truncated" : "is empty");
    assert_ok(try_opening(*state, file.data, file.size));
    assert_fails(try_opening(*state, file.data, file.size + 1), MGPT_ERROR_FORMAT, "1 bytes follow its last tensor");
    free(file.data);
}

static void every_changed_bit_and_byte_is_refused(void **state) {
    save_model(*state, 2);
    const contents file = read_contents(PATH);
    const unsigned char changes[] = {1, 2, 4, 8, 16, 32, 64, 128, 255, ' ' ^ '\n'};
    unsigned char *bytes = (unsigned char *)file.data;
    for (size_t at = 0; at < file.size; at++) {
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            bytes[at] ^= changes[i];
            /* A longer length, in the first bytes, looks the same as a shorter file. */
            assert_fails(try_opening(*state, file.data, file.size), MGPT_ERROR_FORMAT, at < 8 ? "" : "damaged");
            bytes[at] ^= changes[i];
        }
    }
    bytes[file.size - 1] ^= 1;
    write_contents(PATH, file.data, file.size);
    assert_fails(try_loading(*state, NULL), MGPT_ERROR_FORMAT, "model.safetensors is damaged: its checksum");
    assert_ok(try_loading(*state, &UNCHECKED));
    free(file.data);
}

static void foreign_files_are_named(void **state) {
    const char *const cases[][2] = {
        {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 548105171\n", "Git LFS pointer"},
        {"PK\3\4..archive/data.pkl", "PyTorch's pickle"},
        {"\x80\2\x8a\nl\xfc\x9c"
         "F\xf9 j\xa8P\x19.",
         "Python pickle"},
        {"GGUF\3.......", "GGUF"},
        {"\x1f\x8b\b\b........", "gzip"},
        {"<!DOCTYPE html>", "web page"},
        {"First Citizen:\nBefore we proceed", "not a safetensors file"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(PATH, cases[i][0]);
        assert_fails(try_loading(*state, NULL), MGPT_ERROR_FORMAT, cases[i][1]);
    }
    /* The length of this header starts with the two bytes of a pickle. */
    char header[0x280 + 1];
    snprintf(header, sizeof header, "%-*s", 0x280, "{\"__metadata__\":{\"format\":\"pt\"}}");
    write_safetensors(PATH, header, NULL, 0);
    assert_fails(try_loading(*state, NULL), MGPT_ERROR_FORMAT, "not a minigpt model");
}

static void a_newer_version_is_named(void **state) {
    write_safetensors(PATH, "{\"__metadata__\":{\"minigpt.version\":\"2\"}}", NULL, 0);
    assert_fails(try_loading(*state, NULL), MGPT_ERROR_UNSUPPORTED, "format version 2");
}

static void a_rewritten_file_loads_only_unchecked(void **state) {
    save_model(*state, 2);
    replace_in(PATH, "{\"minigpt.checksum", "{\"format\":\"pt\",\"minigpt.checksum");
    assert_fails(try_loading(*state, NULL), MGPT_ERROR_FORMAT, "rewritten");
    assert_ok(try_loading(*state, &UNCHECKED));
}

#define TENSOR(name, type, shape, offsets)                                                                             \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"

static void broken_containers_are_refused(void **state) {
    const char *const cases[][2] = {
        {"{" TENSOR("a", "U8", "4", "0,4") "," TENSOR("b", "U8", "6", "2,8") "}", "\"b\" overlaps"},
        {"{" TENSOR("a", "U8", "4", "4,8") "}", "follows a gap"},
        {"{" TENSOR("a", "U8", "4", "0,4") "," TENSOR("a", "U8", "4", "4,8") "}", "duplicate"},
        {"{" TENSOR("a", "F32", "3", "0,8") "}", "do not match"},
        {"{" TENSOR("a", "U8", "8", "8,0") "}", "do not match"},
        {"{" TENSOR("a", "U8", "-8", "0,8") "}", "impossible shape"},
        {"{" TENSOR("a", "F64", "2305843009213693953", "0,8") "}", "impossible shape"},
        {"{" TENSOR("a", "U8", "1,1,1,1,1,1,1,1,8", "0,8") "}", "8 dimensions"},
        {"{" TENSOR("a", "F5", "2", "0,8") "}", "dtype"},
        {"{" TENSOR("a", "U8", "80000000000", "0,80000000000") "}",
         SIZE_MAX > UINT32_MAX ? "truncated" : "impossible shape"},
        {"{\"a\":3}", "no dtype"},
        {"{\"__metadata__\":[]}", "not an object"},
        {"{\"__metadata__\":{\"a\":1}}", "not a string"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_safetensors(PATH, cases[i][0], NULL, 8);
        assert_fails(try_loading(*state, &UNCHECKED), MGPT_ERROR_FORMAT, cases[i][1]);
    }
}

static void a_header_past_the_limit_is_not_parsed(void **state) {
    enum { SIZE = (64 << 20) + 1 };
    char *header = checked_calloc(SIZE + 1, 1);
    write_safetensors(PATH, memset(header, '{', SIZE), NULL, 0);
    free(header);
    assert_fails(try_loading(*state, NULL), MGPT_ERROR_FORMAT, "the limit is 67108864");
}

/* A string of the architecture, which is JSON inside a JSON string. */
#define Q(text) "\\\"" text "\\\""

static void what_lies_behind_the_checksum_is_checked_too(void **state) {
    const struct {
        const char *old, *replacement, *cause;
        bool is_newer;
    } cases[] = {
        {"version\":\"1", "version\":\"0", "its version", false},
        {"minigpt.architecture", "minigpt.other", "minigpt.architecture", false},
        {Q("input") ":{", Q("input") ":", "not valid JSON", false},
        {Q("symbols") ":5", Q("symbols") ":-5", "malformed input", false},
        {Q("F32"), Q("F16"), "malformed dtype", false},
        {Q("layers"), Q("other"), "list of layers", false},
        {Q("parts"), Q("other"), "malformed layer", false},
        {Q("outputs") ":2", Q("outputs") ":2.5", "malformed outputs", false},
        {Q("outputs") ":2", Q("outputs") ":0", "outputs", false},
        {Q("outputs") ":2", Q("outputs") ":1000000000", "is 2 x 2, and should be 1000000000 x 2", false},
        {Q("outputs") ":2", Q("outputs") ":2," Q("no_bias") ":true", "has 5 parameters, but its layers have 4", false},
        {Q("outputs") ":2", Q("outputs") ":2," Q("tied_to") ":1", "malformed tied_to", false},
        {Q("frozen") ":[]", Q("frozen") ":[" Q("absent") "]", "absent", false},
        {Q("frozen") ":[]", Q("frozen") ":0", "frozen", false},
        {"\"head.bias\"", "\"head.other\"", "tensor \"head.bias\"", false},
        {"\"dtype\":\"F32\"", "\"dtype\":\"I32\"", "no valid tensor", false},
        {Q("outputs") ":2", Q("outputs") ":2," Q("sparsity") ":2", "setting \"sparsity\" of linear", true},
        {Q("tanh") "}", Q("mish") "}", "choice \"mish\"", true},
        {Q("linear"), Q("convolution"), "layer type \"convolution\"", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save_model(*state, 2);
        replace_in(PATH, cases[i].old, cases[i].replacement);
        assert_fails(try_loading(*state, &UNCHECKED), cases[i].is_newer ? MGPT_ERROR_UNSUPPORTED : MGPT_ERROR_FORMAT,
                     cases[i].cause);
    }
    mgpt_context_info info;
    mgpt_context_get_info(*state, &info);
    assert_true(info.memory_peak < 8 << 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_truncation_is_refused),
        scratch_test(every_changed_bit_and_byte_is_refused),
        scratch_test(foreign_files_are_named),
        scratch_test(a_newer_version_is_named),
        scratch_test(a_rewritten_file_loads_only_unchecked),
        scratch_test(broken_containers_are_refused),
        scratch_test(a_header_past_the_limit_is_not_parsed),
        scratch_test(what_lies_behind_the_checksum_is_checked_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
